"""Building choreography references from videos of run-throughs, with warnings about weak stretches."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from stagefx.camera.video_reader import VideoReader
from stagefx.choreography.alignment import MAX_STEP_S, align_recording
from stagefx.choreography.embedding import mirror_joints
from stagefx.choreography.reference import ChoreographyReference, build_reference
from stagefx.choreography.sampling import resample_frames, stack_joints
from stagefx.choreography.unreliable_intervals import find_runs, find_unreliable_intervals
from stagefx.core.arrays import FloatArray
from stagefx.core.choreography import SAMPLE_RATE_HZ, format_position
from stagefx.core.errors import Diagnostic, ErrorCode, StagefxError
from stagefx.core.progress import ProgressCallback
from stagefx.recognition.held_shapes import HeldShapeCollector
from stagefx.show.schema.vision import VisionSettings
from stagefx.storage.formats.pose_file import NO_POSE_LABEL, PoseExample, PoseLibrary
from stagefx.storage.media.file_types import is_video
from stagefx.storage.media.images import find_media_files
from stagefx.training.diagnostics import create_exclusion_warning, list_damage_warnings
from stagefx.training.example_video import check_video_duration, iterate_filtered_frames
from stagefx.training.examples import find_labeled_media, normalize_label


@dataclass(frozen=True)
class ChoreographyEnrollmentConfig:
    """Tuning values for tracking the dancers in a take."""

    min_visible_s: float = 3.0
    """A take in which a dancer is visible for less time is rejected."""
    min_additional_role_s: float = 2.0
    """A track beside another performer that lasts less is probably a false detection."""


_CONFIG = ChoreographyEnrollmentConfig()


def enroll_choreographies(
    examples_path: Path, settings: VisionSettings, progress: ProgressCallback
) -> tuple[PoseLibrary, list[Diagnostic]]:
    """Return the choreographies in `examples_path`, tracked with `settings`, and the warnings.

    A single video is one piece, named after the file. Progress is reported to `progress`.
    """
    directory, paths_by_label = _find_run_throughs(examples_path)
    exclusion_reason = "a choreography is taught from videos, in a directory with the piece's name"
    diagnostics = [
        create_exclusion_warning(path, label, exclusion_reason)
        for label, paths in paths_by_label.items()
        for path in paths
        if label == NO_POSE_LABEL or not is_video(path)
    ]
    # Every file is opened first, so that an unreadable one is rejected before an hour of tracking.
    videos_by_name = {
        label: _open_recordings(label, paths)
        for label, paths in paths_by_label.items()
        if label != NO_POSE_LABEL
    }
    collectors = {video.path: HeldShapeCollector() for videos in videos_by_name.values() for video in videos}
    examples: list[PoseExample] = []
    for name, videos in videos_by_name.items():
        takes = [_track_recording(videos[0], settings, progress, collectors[videos[0].path])]
        reference = build_reference(*takes)
        diagnostics += (
            Diagnostic("weak_stretch", f'"{name}" is hard to follow from {stretch}', names=(name,))
            for stretch in find_unreliable_intervals(reference)
        )
        for video in videos[1:]:
            samples = _track_recording(video, settings, progress, collectors[video.path])
            takes.append(warp_recording(reference, samples, video.path, videos[0].path, progress))
        for video, take in zip(videos, takes, strict=True):
            diagnostics += list_damage_warnings(video)
            source = video.path.relative_to(directory).as_posix()
            examples.append(PoseExample(name, source, np.nan_to_num(take)))
    held_shapes = tuple(collector.stack_shapes() for collector in collectors.values())
    return PoseLibrary("choreography", False, {}, tuple(examples), held_shapes=held_shapes), diagnostics


def _find_run_throughs(examples_path: Path) -> tuple[Path, dict[str, list[Path]]]:
    """Return the directory that sources are relative to, and the files of each piece in `examples_path`."""
    if examples_path.is_file():
        return examples_path.parent, {normalize_label(examples_path.stem): [examples_path]}
    if not any(is_video(path) and path.parent != examples_path for path in find_media_files(examples_path)):
        raise StagefxError(
            f"{examples_path} has no run-through",
            code=ErrorCode.INSUFFICIENT_DATA,
            remedy=f"give each piece a directory of videos, such as {examples_path / 'varnam' / 'take1.mp4'}",
        )
    return examples_path, find_labeled_media(examples_path)


def _open_recordings(name: str, paths: Sequence[Path]) -> list[VideoReader]:
    video_paths = sorted(filter(is_video, paths), key=lambda path: path.name.casefold())
    if not video_paths:
        raise StagefxError(
            f'"{name}" has no video', code=ErrorCode.INSUFFICIENT_DATA, remedy="add a filmed run-through"
        )
    videos = [VideoReader(path) for path in video_paths]
    for video in videos:
        check_video_duration(video.path, video.frame_count / video.fps)
    return videos


def _track_recording(
    video: VideoReader, settings: VisionSettings, progress: ProgressCallback, collector: HeldShapeCollector
) -> FloatArray:
    """Track `video` with `settings`, reporting to `progress`, and return its samples.

    Their shape is (sample, role, joint, 3), with NaN for a role that is not in view. `collector` receives
    the shapes that it holds.
    """

    def iterate_keypoints() -> Iterator[tuple[float, FloatArray]]:
        for frame, _ in iterate_filtered_frames(video, settings, progress, collector):
            pixels_by_number = {
                performer.number: performer.keypoints.pixels for performer in frame.performers
            }
            scale = 1 / frame.size[1]
            yield frame.at_s, stack_joints(pixels_by_number, (scale, scale), settings.performers)

    samples = pack_roles(resample_frames(iterate_keypoints()))
    visible_s = np.count_nonzero(~np.isnan(samples[:, :, 0, 0]).all(axis=1)) / SAMPLE_RATE_HZ
    if not visible_s:
        raise StagefxError(
            f"nobody is in view in {video.path}",
            code=ErrorCode.INSUFFICIENT_DATA,
            remedy="film the whole dancer, in enough light",
        )
    if visible_s < _CONFIG.min_visible_s:
        raise StagefxError(
            f"{video.path} shows a dancer for {visible_s:.1f} s,"
            f" and a choreography needs {_CONFIG.min_visible_s:g} s",
            code=ErrorCode.INSUFFICIENT_DATA,
        )
    return samples


def pack_roles(samples: FloatArray) -> FloatArray:
    """Return `samples` with each continuous appearance moved to the first free role, longest first.

    A soloist whose track is reacquired gets a new performer number, and must not become a second role.
    """
    appearances = [
        (number, slice(start, stop))
        for number in range(samples.shape[1])
        for start, stop in find_runs(~np.isnan(samples[:, number, 0, 0]))
    ]
    packed, role_count = np.full_like(samples, np.nan), 0
    for number, span in sorted(appearances, key=lambda appearance: appearance[1].start - appearance[1].stop):
        free_roles = np.flatnonzero(np.isnan(packed[span, :, 0, 0]).all(axis=0))
        is_brief = span.stop - span.start < _CONFIG.min_additional_role_s * SAMPLE_RATE_HZ
        if len(free_roles) and not (is_brief and free_roles[0]):
            packed[span, free_roles[0]] = samples[span, number]
            role_count = max(role_count, int(free_roles[0]) + 1)
    return packed[:, :role_count]


def warp_recording(
    reference: ChoreographyReference,
    samples: FloatArray,
    path: Path,
    reference_path: Path,
    progress: ProgressCallback,
) -> FloatArray:
    """Return `samples`, from the video `path`, on the time base of `reference`; NaN where unaligned.

    Raise StagefxError, naming `reference_path`, if it shows a different dance. Progress is reported to
    `progress`.
    """
    positions_s, is_mirrored, is_same_dance = align_recording(
        reference, samples, progress, f"Aligning {path.name}"
    )
    if not is_same_dance:
        raise StagefxError(
            f"{path} does not show the same dance as {reference_path.name}",
            code=ErrorCode.INVALID_ARGUMENT,
            remedy="remove it, or give it a directory of its own",
        )
    samples = mirror_joints(samples) if is_mirrored else samples
    warped = np.full((len(reference), *samples.shape[1:]), np.nan, np.float32)
    for start, stop in find_runs(np.abs(np.diff(positions_s)) < MAX_STEP_S):
        indexes = SAMPLE_RATE_HZ * np.maximum.accumulate(positions_s[start : stop + 1])
        targets = np.arange(math.ceil(indexes[0]), math.floor(indexes[-1]) + 1)
        source_indexes = np.rint(np.interp(targets, indexes, np.arange(start, stop + 1))).astype(int)
        warped[targets] = samples[source_indexes]
    return warped


def summarize_choreographies(poses: PoseLibrary) -> Iterator[str]:
    """Yield a line for each choreography of `poses`, with its duration and its takes."""
    for name in dict.fromkeys(example.name for example in poses.examples):
        first, *others = (example for example in poses.examples if example.name == name)
        duration = format_position((len(first.values) - 1) / SAMPLE_RATE_HZ)
        role_count = first.values.shape[1]
        performers = f"{role_count} performer{'s' * (role_count != 1)}"
        yield f"{name}: {duration} long, {performers}; `at` is a time in {first.source}"
        for take in others:
            yield f"    {take.source} covers {take.values.any(axis=(1, 2, 3)).mean():.0%} of it"
