"""Checking that each taught pose fires, at default settings, on the examples that it was taught from."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from stagefx.camera.video_reader import VideoReader
from stagefx.core.choreography import format_position
from stagefx.core.errors import Diagnostic
from stagefx.core.events import FrameEvent
from stagefx.core.observations import ACCEPTANCE_THRESHOLD, FrameObservation, PoseKind, VisionRequirements
from stagefx.core.progress import ProgressCallback
from stagefx.cues.compilation.compiler import compile_show
from stagefx.perception.frame_loop import FrameLoop
from stagefx.recognition.mudra_matcher import ImageMatcher
from stagefx.rehearsal.simulation import RehearsalFiredRecord, ShowSimulation
from stagefx.show.schema.root import Show
from stagefx.storage.formats.pose_file import NO_POSE_LABEL, PoseLibrary, read_pose_file
from stagefx.storage.media.file_types import is_video
from stagefx.training.enrollment.poses import EnrollmentOptions
from stagefx.training.example_clips import ExampleClip, TimeSpan, find_examples
from stagefx.training.example_video import create_example_tracker

_CONDITION_KEYS = {"body": "pose", "hand": "mudra", "movement": "movement"}
_MAX_LISTED_TIMES = 6
_MAX_LATENESS_S = 3.0
"""A fire this long after a marked time can still belong to it."""


@dataclass
class ExampleCheckResult:
    """How the pose `name` performs on its examples."""

    name: str
    recognized_images: list[bool] = field(default_factory=list)
    """For each example that is matched as a still image, whether it is recognised."""
    fire_times_s: dict[str, list[float]] = field(default_factory=dict)
    """By the source of each of its videos, the times at which it fires."""
    diagnostics: list[Diagnostic] = field(default_factory=list)

    def describe_result(self) -> str:
        """Return clauses such as "fires in solo.mp4 at 0:04.9"."""
        clauses = [
            f"fires in {source} at {_format_times(times_s)}" if times_s else f"does not fire in {source}"
            for source, times_s in self.fire_times_s.items()
        ]
        if images := self.recognized_images:
            clauses.insert(0, f"recognised in {sum(images)} of {len(images)} pictures")
        return "; ".join(clauses)


def find_trigger_fires(
    names: Iterable[str], kind: PoseKind, observations: Iterable[FrameObservation]
) -> list[RehearsalFiredRecord]:
    """Return the fires in `observations` of a trigger at default settings on each of `names` of `kind`."""
    return _simulate_triggers(names, kind, observations).fires


def check_examples(
    poses_path: Path, examples_path: Path, options: EnrollmentOptions, progress: ProgressCallback
) -> list[ExampleCheckResult]:
    """Return a result for each pose in `poses_path`, which was taught from `examples_path` with `options`.

    A video runs through the frame loop and the cue logic. Progress is reported to `progress`.
    """
    poses, example_set = read_pose_file(poses_path), find_examples(examples_path, options.marks)
    results = {name: ExampleCheckResult(name) for name in poses.thresholds}
    used_sources = {example.source for example in poses.examples}
    clips_by_source: dict[str, list[ExampleClip]] = defaultdict(list)
    for clip in example_set.clips:
        # A close-up of a hand shows no body to track, so its frames are matched as images.
        is_trackable = clip.span or (is_video(clip.path) and poses.part != "hand")
        if is_trackable and example_set.get_source(clip) in used_sources:
            clips_by_source[example_set.get_source(clip)].append(clip)
    for source, clips in clips_by_source.items():
        simulation = _simulate_video(poses_path, poses, clips[0].path, options, progress)
        for name, result in results.items():
            times_s = [fire.at_s for fire in simulation.fires if fire.name == name]
            if any(clip.label == name for clip in clips):
                result.fire_times_s[source] = times_s
            for clip in clips:
                result.diagnostics += _iterate_clip_warnings(name, clip, source, times_s, simulation)
    _match_images(poses, set(clips_by_source), results)
    return list(results.values())


def _simulate_triggers(
    names: Iterable[str], kind: PoseKind, observations: Iterable[FrameObservation]
) -> ShowSimulation:
    pose_kinds = dict.fromkeys(names, kind)
    triggers = [{"name": name, "when": {_CONDITION_KEYS[kind]: name}} for name in pose_kinds]
    simulation = ShowSimulation(compile_show(Show.model_validate({"triggers": triggers}), pose_kinds))
    for observation in observations:
        simulation.process_frame(FrameEvent(observation.captured_s, observation.drop_keypoints()))
    return simulation


def _simulate_video(
    poses_path: Path,
    poses: PoseLibrary,
    video_path: Path,
    options: EnrollmentOptions,
    progress: ProgressCallback,
) -> ShowSimulation:
    settings, with_hands = options.create_vision_settings(poses.part), poses.part == "hand"
    frame_loop = FrameLoop([poses_path], settings, VisionRequirements(hands=with_hands))
    tracker = create_example_tracker(VideoReader(video_path), settings, with_hands)
    frames = frame_loop.process_video(tracker, progress, f"Checking {video_path.name}")
    return _simulate_triggers(poses.thresholds, poses.part, (observation for _, observation in frames))


def _iterate_clip_warnings(
    name: str, clip: ExampleClip, source: str, times_s: Sequence[float], simulation: ShowSimulation
) -> Iterator[Diagnostic]:
    """Yield a warning if the fires of `name`, at `times_s` of `simulation`, contradict `clip` of `source`."""
    location = f"at {clip.span} of {source}" if clip.span else f"in {source}"
    if clip.span:
        start_s = _find_showing_start_s(name, clip.span, simulation)
        lateness_s = _MAX_LATENESS_S if clip.label == name else 0
        times_s = [at_s for at_s in times_s if start_s <= at_s <= clip.span.end_s + lateness_s]
    if clip.label == name and not times_s:
        remedy = "hold it for a second, or cue that moment from a taught choreography"
        yield Diagnostic("example_does_not_fire", f'"{name}" does not fire {location}', remedy, (name,))
    elif clip.label == NO_POSE_LABEL and times_s:
        message = f'"{name}" fires {location}, an example of no pose, at {_format_times(times_s)}'
        yield Diagnostic("negative_example_fires", message, "choose a pose that differs more", (name,))


def _find_showing_start_s(name: str, span: TimeSpan, simulation: ShowSimulation) -> float:
    """Return since when the frames of `simulation` have shown `name` without a release, as `span` starts."""
    start_s = span.start_s
    release_s = simulation.compiled_show.triggers[0].matcher.condition.release
    for frame in reversed(simulation.frames):
        matches = (match for subject in frame.subjects for match in subject.matches)
        is_showing = any(match.name == name and match.score >= ACCEPTANCE_THRESHOLD for match in matches)
        if is_showing and start_s - 2 * release_s <= frame.captured_s < start_s:
            start_s = frame.captured_s
    return start_s


def _match_images(
    poses: PoseLibrary, video_sources: set[str], results: dict[str, ExampleCheckResult]
) -> None:
    """Record in `results` whether each example of `poses` is recognised, except those of `video_sources`."""
    examples = [
        example
        for example in poses.examples
        if example.name in results and example.source not in video_sources
    ]
    if not examples:
        return
    matcher = ImageMatcher(poses)
    for example in examples:
        match = matcher.match_pose(example.values, example.views)
        is_recognized = bool(match and match.name == example.name and match.score >= ACCEPTANCE_THRESHOLD)
        results[example.name].recognized_images.append(is_recognized)


def _format_times(times_s: Sequence[float]) -> str:
    listed = ", ".join(map(format_position, times_s[:_MAX_LISTED_TIMES]))
    return f"{listed} and {len(times_s) - _MAX_LISTED_TIMES} more" if times_s[_MAX_LISTED_TIMES:] else listed
