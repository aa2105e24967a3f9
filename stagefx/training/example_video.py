"""Tracking and filtering an example video with the code that a live show runs."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from stagefx.camera.video_reader import VideoReader
from stagefx.core.arrays import FloatArray
from stagefx.core.choreography import MAX_DURATION_S
from stagefx.core.errors import Diagnostic, ErrorCode, StagefxError
from stagefx.core.progress import ProgressCallback
from stagefx.recognition.held_shapes import HeldShapeCollector
from stagefx.recognition.keypoint_filter import FilteredKeypoints, KeypointFilter
from stagefx.show.schema.vision import VisionSettings
from stagefx.training.dancer_selection import measure_skeleton_size
from stagefx.training.diagnostics import list_damage_warnings
from stagefx.vision.tracking.tracking_stage import TrackedFrame
from stagefx.vision.tracking.video_tracking import VideoTracker

DEFAULT_PERFORMER_COUNT = 4


@dataclass(frozen=True)
class ExampleVideoConfig:
    """The tuning values for tracking an example video."""

    search_interval_frames: int = 10
    """The interval between searches for a further performer, which a solo would otherwise run every frame."""
    min_sample_interval_s: float = 0.06
    """Filtered keypoints are retained at most this often, which bounds the memory for a long video."""


_CONFIG = ExampleVideoConfig()


class VideoSample(NamedTuple):
    """The people in one frame, largest first. There is at least one."""

    at_s: float
    people: list[FilteredKeypoints]


class FilteredVideo(NamedTuple):
    """The result of `filter_example_video`."""

    samples: list[VideoSample]
    held_shapes: FloatArray
    diagnostics: list[Diagnostic]


def create_example_tracker(
    video: VideoReader, settings: VisionSettings, with_hands: bool = False
) -> VideoTracker:
    """Return a tracker of `video` with `settings`, and of hands if `with_hands`. Its results are cached."""
    check_video_duration(video.path, video.frame_count / video.fps)
    return VideoTracker(video, settings, with_hands, _CONFIG.search_interval_frames)


def check_video_duration(path: Path, duration_s: float) -> None:
    """Raise StagefxError if `duration_s` of the video `path` exceeds the limit for teaching."""
    if duration_s > MAX_DURATION_S:
        raise StagefxError(
            f"{path} is longer than an hour, the limit for a run-through",
            code=ErrorCode.LIMIT_EXCEEDED,
            remedy="teach it as two pieces",
        )


def iterate_filtered_frames(
    video: VideoReader, settings: VisionSettings, progress: ProgressCallback, collector: HeldShapeCollector
) -> Iterator[tuple[TrackedFrame, dict[int, FilteredKeypoints]]]:
    """Yield each frame of `video`, tracked with `settings`, and its filtered keypoints by track ID.

    `collector` receives the keypoints too, and `progress` the number of frames.
    """
    keypoint_filter, task = KeypointFilter(), f"Tracking {Path(*video.path.parts[-2:])}"
    for frame in create_example_tracker(video, settings).iterate_frames(progress, task):
        check_video_duration(video.path, frame.at_s)
        keypoints_by_track = {}
        if frame.verdict.is_evidence:
            keypoints_by_track = keypoint_filter.filter_performers(frame.performers, frame.at_s)
            collector.add_frame(keypoints_by_track, frame.at_s)
        yield frame, keypoints_by_track


def filter_example_video(path: Path, settings: VisionSettings, progress: ProgressCallback) -> FilteredVideo:
    """Return the filtered keypoints of the video `path`, tracked with `settings`; report to `progress`."""
    video, collector = VideoReader(path), HeldShapeCollector()
    samples: list[VideoSample] = []
    for frame, keypoints_by_track in iterate_filtered_frames(video, settings, progress, collector):
        if keypoints_by_track and (
            not samples or frame.at_s - samples[-1].at_s >= _CONFIG.min_sample_interval_s
        ):
            people = sorted(
                keypoints_by_track.values(), key=lambda person: -measure_skeleton_size(person.values)
            )
            samples.append(VideoSample(frame.at_s, people))
    return FilteredVideo(samples, collector.stack_shapes(), list_damage_warnings(video))
