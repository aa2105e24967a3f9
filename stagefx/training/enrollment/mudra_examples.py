"""Collecting the examples of mudras from images and videos."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from stagefx.camera.video_reader import VideoReader
from stagefx.core.errors import Diagnostic
from stagefx.core.progress import ProgressCallback
from stagefx.recognition.pose_features import HAND_FEATURE_SPEC, pack_body_keypoints
from stagefx.show.schema.vision import VisionSettings
from stagefx.storage.formats.pose_file import NO_POSE_LABEL, PoseExample
from stagefx.training.dancer_selection import measure_skeleton_size, select_dancer
from stagefx.training.diagnostics import create_exclusion_warning, list_damage_warnings
from stagefx.training.enrollment.held_frames import select_longest_hold
from stagefx.training.example_clips import ExampleClip, ExampleClipSet
from stagefx.training.example_video import create_example_tracker
from stagefx.training.examples import KeypointObservation, iterate_observations, observe_hands
from stagefx.vision.estimators.hands import MIN_HAND_PRESENCE
from stagefx.vision.still_image_estimator import StillImageEstimator
from stagefx.vision.tracking.tracking_stage import TrackedFrame


@dataclass(frozen=True)
class MudraExampleConfig:
    """Tuning values for selecting the examples of a mudra."""

    min_two_hand_fraction: float = 0.7
    """A mudra needs both hands if more than this fraction of its observations show two."""
    mark_radius_s: float = 0.4
    """The frames within this of a marked moment are searched."""
    sample_interval_s: float = 0.1


_CONFIG = MudraExampleConfig()


def collect_mudra_examples(
    example_set: ExampleClipSet,
    settings: VisionSettings,
    dancer_index: int | None,
    progress: ProgressCallback,
    diagnostics: list[Diagnostic],
) -> list[PoseExample]:
    """Return the examples in `example_set`, report to `progress`, and append warnings to `diagnostics`.

    A video with marked times is tracked with `settings`, and `dancer_index` is as in `select_dancer`.
    """
    if example_set.clips[0].span:
        observed = _observe_marked_video(example_set.clips, settings, dancer_index, progress, diagnostics)
    else:
        observed = _observe_files(example_set.clips, progress, diagnostics)
    clips_by_label: dict[str, list[list[PoseExample]]] = defaultdict(list)
    for clip, observations in observed.items():
        frames = [
            PoseExample(clip.label, example_set.get_source(clip), keypoints, views)
            for _, keypoints, _, views in observations
            if keypoints is not None
        ]
        if frames and clip.span and clip.span.start_s == clip.span.end_s:
            # Every frame near a marked moment shows the mudra, and their differences are the model's noise.
            clips_by_label[clip.label] += ([frame] for frame in frames)
        elif frames:
            clips_by_label[clip.label].append(frames)
        else:
            reason = observations[0].rejection_reason if observations else "nobody is seen"
            diagnostics.append(create_exclusion_warning(clip.path, clip.label, reason, clip.span))
    return [example for label, clips in clips_by_label.items() for example in _iterate_examples(label, clips)]


def _observe_files(
    clips: Sequence[ExampleClip], progress: ProgressCallback, diagnostics: list[Diagnostic]
) -> dict[ExampleClip, list[KeypointObservation]]:
    """Return the observations of each of `clips`, which are whole files and may be close-ups of a hand."""
    clips_by_path = {clip.path: clip for clip in clips}
    observations: dict[ExampleClip, list[KeypointObservation]] = {clip: [] for clip in clips}
    for observation in iterate_observations(list(clips_by_path), "hand", progress, diagnostics):
        observations[clips_by_path[observation.path]].append(observation)
    return observations


def _observe_marked_video(
    clips: Sequence[ExampleClip],
    settings: VisionSettings,
    dancer_index: int | None,
    progress: ProgressCallback,
    diagnostics: list[Diagnostic],
) -> dict[ExampleClip, list[KeypointObservation]]:
    """Return the observations of each of `clips`, which are spans of one video, by the live hand tracker."""
    video, estimator = VideoReader(clips[0].path), StillImageEstimator()
    observations: dict[ExampleClip, list[KeypointObservation]] = {clip: [] for clip in clips}
    tracker, sampled_s = create_example_tracker(video, settings, with_hands=True), -math.inf
    for frame in tracker.iterate_frames(progress, f"Tracking {video.path.name}", with_images=True):
        current_clips = [
            clip for clip in clips if clip.span and clip.span.contains_time(frame.at_s, _CONFIG.mark_radius_s)
        ]
        if current_clips and frame.performers and frame.at_s - sampled_s >= _CONFIG.sample_interval_s:
            observation, sampled_s = _observe_dancer(estimator, video.path, frame, dancer_index), frame.at_s
            for clip in current_clips:
                observations[clip].append(observation)
    diagnostics += list_damage_warnings(video)
    return observations


def _observe_dancer(
    estimator: StillImageEstimator, path: Path, frame: TrackedFrame, dancer_index: int | None
) -> KeypointObservation:
    performers = sorted(
        frame.performers, key=lambda performer: -measure_skeleton_size(performer.keypoints.pixels)
    )
    selection = select_dancer(list(map(pack_body_keypoints, performers)), dancer_index)
    hands = [
        hand
        for hand in performers[selection.person_index].keypoints.hands.values()
        if hand.presence_score >= MIN_HAND_PRESENCE
    ]
    if selection.rejection_reason or not hands or frame.image is None:
        reason = selection.rejection_reason or "no hand is seen; the dancer must be about 500 pixels tall"
        return KeypointObservation(path, None, reason)
    return observe_hands(estimator, path, frame.image, sorted(hands, key=lambda hand: -hand.presence_score))


def _iterate_examples(label: str, clips: Sequence[Sequence[PoseExample]]) -> Iterator[PoseExample]:
    """Yield the examples of `label` among the frames of `clips`, with as many hands as it needs."""
    has_two_hands = [len(frame.values) == 2 for frames in clips for frame in frames]
    needs_both_hands = sum(has_two_hands) > _CONFIG.min_two_hand_fraction * len(has_two_hands)
    hands = slice(None if needs_both_hands and label != NO_POSE_LABEL else 1)
    for frames in clips:
        indexes: Sequence[int] = range(len(frames))
        if label != NO_POSE_LABEL:
            indexes = select_longest_hold([frame.values for frame in frames], HAND_FEATURE_SPEC)
        for frame in map(frames.__getitem__, indexes):
            assert frame.views is not None
            yield PoseExample(label, frame.source, frame.values[hands], frame.views[hands])
