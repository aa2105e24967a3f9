"""Runs a show against a recording at full speed, through the live show's own vision and cue code."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from stagefx.camera.video_reader import TimestampedFrame, VideoReader
from stagefx.core.choreography import FollowerKey
from stagefx.core.errors import ErrorCode, StagefxError
from stagefx.core.events import FrameEvent
from stagefx.core.observations import MatchSubject
from stagefx.core.progress import ProgressCallback, ignore_progress
from stagefx.project.loader import LoadedShow
from stagefx.rehearsal.choreography_timing import add_timing_scores
from stagefx.rehearsal.pose_scoring import score_simulation
from stagefx.rehearsal.scores import CueScore
from stagefx.rehearsal.simulation import RehearsalFiredRecord, ShowSimulation
from stagefx.rehearsal.video_analysis import RecordingAlignment, analyze_video
from stagefx.vision.tracking.tracking_stage import TrackedFrame

FrameCallback = Callable[[TimestampedFrame, tuple[MatchSubject, ...], ShowSimulation], None]
"""Called after the cue logic has processed each frame."""


@dataclass(frozen=True)
class RehearsalResult:
    """The fires of one rehearsal, and a score for each cue and trigger."""

    show_name: str
    video_name: str
    duration_s: float
    frame_count: int
    performer_frame_count: int
    fires: tuple[RehearsalFiredRecord, ...]
    scores: tuple[CueScore, ...]
    warnings: tuple[str, ...]
    """The warnings about the whole recording."""


def run_rehearsal(
    loaded_show: LoadedShow,
    video_path: Path,
    progress: ProgressCallback = ignore_progress,
    frame_callback: FrameCallback | None = None,
) -> RehearsalResult:
    """Return the result of running `loaded_show` against `video_path`, reporting to `progress`.

    `frame_callback` is called after each frame.
    """
    simulation, video_reader = ShowSimulation(loaded_show.compiled), VideoReader(video_path)

    def handle_frame(
        event: FrameEvent, frame: TrackedFrame | None, subjects: tuple[MatchSubject, ...]
    ) -> None:
        simulation.process_frame(event)
        if frame_callback and frame and frame.image is not None:
            frame_callback(
                TimestampedFrame(frame.index_in_video, frame.at_s, frame.image), subjects, simulation
            )

    alignments = analyze_video(
        loaded_show, video_reader, progress, handle_frame, with_images=frame_callback is not None
    )
    if not simulation.frames:
        raise StagefxError(
            f"every frame of {video_path} is damaged",
            code=ErrorCode.FILE_DAMAGED,
            remedy="copy it from the camera again",
        )
    result = summarize_simulation(simulation, video_path.name, alignments)
    return replace(result, warnings=(*video_reader.format_damage_warnings(), *result.warnings))


def summarize_simulation(
    simulation: ShowSimulation, video_name: str, alignments: Mapping[FollowerKey, RecordingAlignment]
) -> RehearsalResult:
    """Return the result of `simulation` against the recording `video_name`, with its offline `alignments`."""
    performer_frame_count = sum(bool(frame.subjects) for frame in simulation.frames)
    present_names = {key.choreography for key, alignment in alignments.items() if alignment.is_same_dance}
    absent_names = sorted({key.choreography for key in alignments} - present_names)
    warnings = [f'{video_name} does not show the choreography "{name}"' for name in absent_names]
    return RehearsalResult(
        show_name=simulation.compiled_show.show.name,
        video_name=video_name,
        duration_s=simulation.frames[-1].captured_s,
        frame_count=len(simulation.frames),
        performer_frame_count=performer_frame_count,
        fires=tuple(simulation.fires),
        scores=tuple(add_timing_scores(simulation, score_simulation(simulation), alignments)),
        warnings=tuple(warnings if performer_frame_count else [f"nobody is in view in {video_name}"]),
    )
