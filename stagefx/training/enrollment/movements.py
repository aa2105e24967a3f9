"""Building movement templates from videos: trimming each example and calibrating each threshold."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress
from pathlib import Path

import numpy as np

from stagefx.camera.video_reader import VideoReader
from stagefx.core.arrays import FloatArray
from stagefx.core.errors import Diagnostic, ErrorCode, StagefxError
from stagefx.core.progress import ProgressCallback
from stagefx.recognition.motion_features import SAMPLE_RATE_HZ, FixedRateResampler, extract_sequence_features
from stagefx.recognition.movement_matcher import (
    MAX_MOVEMENT_THRESHOLD,
    MIN_MOVEMENT_THRESHOLD,
    MovementTemplates,
    compute_feature_weights,
    compute_min_distances,
)
from stagefx.recognition.pose_features import pack_body_keypoints
from stagefx.recognition.rotated_views import create_rotated_examples
from stagefx.show.schema.vision import VisionSettings
from stagefx.storage.formats.pose_file import NO_POSE_LABEL, PoseExample, PoseLibrary
from stagefx.storage.media.containers import MediaError
from stagefx.storage.media.file_types import is_video
from stagefx.training.diagnostics import (
    create_exclusion_warning,
    create_outlier_warning,
    list_damage_warnings,
)
from stagefx.training.example_clips import ExampleClip, ExampleClipSet
from stagefx.training.example_video import create_example_tracker
from stagefx.training.examples import require_examples

MIN_MOVEMENT_DURATION_S = 0.4
MAX_MOVEMENT_DURATION_S = 20
MAX_VIDEO_DURATION_S = 300


@dataclass(frozen=True)
class MovementEnrollmentConfig:
    """Tuning values for trimming movement examples and calibrating their thresholds."""

    min_feature_std: float = 0.1
    """An example whose features vary less is a held pose."""
    speed_lag_samples: int = SAMPLE_RATE_HZ // 5
    """Speed is the change of the features over this many samples."""
    peak_speed_percentile: float = 90
    still_speed_ratio: float = 0.25
    """A sample is still below this fraction of the example's peak speed."""
    padding_samples: int = SAMPLE_RATE_HZ // 2
    """Stillness added at each end, which a slow example needs in order to align with a fast one."""
    intra_class_margin: float = 1.25
    """A threshold is this multiple of the median distance between the movement's own examples."""
    negative_margin: float = 0.85
    """A threshold is at most this fraction of the distance to the nearest negative example."""
    threshold_floor: float = MIN_MOVEMENT_THRESHOLD / 2
    """Negative examples cannot lower a threshold further."""
    view_angles_deg: tuple[float, ...] = (-40.0, 40.0)
    """A movement is also matched as a camera this far to either side would see it."""


_CONFIG = MovementEnrollmentConfig()


def enroll_movements(
    example_set: ExampleClipSet, settings: VisionSettings, is_sided: bool, progress: ProgressCallback
) -> tuple[PoseLibrary, list[Diagnostic]]:
    """Return the movements in the videos of `example_set`, tracked with `settings`, and the warnings.

    Mirror images also match unless `is_sided`. Progress is reported to `progress`.
    """
    examples: list[PoseExample] = []
    diagnostics: list[Diagnostic] = []
    for clip in example_set.clips:
        try:
            samples, damage_warnings = _track_clip(clip, settings, progress)
            diagnostics += (warning for warning in damage_warnings if warning not in diagnostics)
            if clip.label != NO_POSE_LABEL:
                samples = trim_still_samples(samples)
            examples.append(PoseExample(clip.label, example_set.get_source(clip), samples))
        except StagefxError as error:
            reason = error.reason if isinstance(error, MediaError) else error
            diagnostics.append(create_exclusion_warning(clip.path, clip.label, reason, clip.span))
    require_examples(sorted(example_set.labels), examples, diagnostics)
    movements, calibration_warnings = calibrate_movements(examples, is_sided, example_set.directory)
    return movements, diagnostics + calibration_warnings


def _track_clip(
    clip: ExampleClip, settings: VisionSettings, progress: ProgressCallback
) -> tuple[FloatArray, list[Diagnostic]]:
    """Return the body keypoints of `clip` at `SAMPLE_RATE_HZ`, and the damage warnings of its video."""
    if not (clip.span or is_video(clip.path)):
        raise StagefxError("a movement is taught from videos, not images", code=ErrorCode.UNSUPPORTED_FORMAT)
    start_s, end_s = clip.span or (0.0, np.inf)
    if start_s == end_s:
        raise StagefxError(
            "a movement needs a start and an end",
            code=ErrorCode.INVALID_ARGUMENT,
            remedy="mark it like --at turn=0:12-0:15",
        )
    video, resampler = VideoReader(clip.path), FixedRateResampler()
    samples: list[FloatArray] = []
    for frame in create_example_tracker(video, settings).iterate_frames(
        progress, f"Tracking {clip.path.name}"
    ):
        if min(frame.at_s, end_s) - start_s > MAX_VIDEO_DURATION_S:
            raise StagefxError(
                f"it is longer than {MAX_VIDEO_DURATION_S} s", code=ErrorCode.LIMIT_EXCEEDED, remedy="trim it"
            )
        if frame.performers and start_s <= frame.at_s <= end_s:
            samples += resampler.resample_frame(pack_body_keypoints(frame.performers[0]), frame.at_s)
    if len(samples) < MIN_MOVEMENT_DURATION_S * SAMPLE_RATE_HZ:
        raise StagefxError(
            f"nobody is seen for {MIN_MOVEMENT_DURATION_S} s or more",
            code=ErrorCode.INSUFFICIENT_DATA,
            remedy="film the whole dancer, in enough light",
        )
    return np.array(samples), list_damage_warnings(video)


def trim_still_samples(samples: FloatArray) -> FloatArray:
    """Return `samples` without the leading and trailing samples below `still_speed_ratio` of the peak speed.

    Raise StagefxError if there is no movement, or if its duration is outside `MIN_MOVEMENT_DURATION_S` to
    `MAX_MOVEMENT_DURATION_S`.
    """
    sequence_features = extract_sequence_features(samples)
    weights, variance = compute_feature_weights(sequence_features)
    if variance < _CONFIG.min_feature_std**2:
        raise StagefxError(
            "it shows too little movement",
            code=ErrorCode.INSUFFICIENT_DATA,
            remedy="teach a held shape as a pose",
        )
    features, lag = sequence_features.features[:, 0], _CONFIG.speed_lag_samples
    speeds = np.sqrt(np.average((features[lag:] - features[:-lag]) ** 2, 1, weights[lag:]))
    peak_speed = np.percentile(speeds, _CONFIG.peak_speed_percentile)
    moving_indexes = np.flatnonzero(speeds >= _CONFIG.still_speed_ratio * peak_speed)
    trimmed = samples[moving_indexes[0] : moving_indexes[-1] + lag + 1]
    duration_s = len(trimmed) / SAMPLE_RATE_HZ
    if not MIN_MOVEMENT_DURATION_S <= duration_s <= MAX_MOVEMENT_DURATION_S:
        raise StagefxError(
            f"its movement lasts {duration_s:.1f} s,"
            f" and must last from {MIN_MOVEMENT_DURATION_S} to {MAX_MOVEMENT_DURATION_S} s",
            code=ErrorCode.LIMIT_EXCEEDED,
        )
    return trimmed


def calibrate_movements(
    examples: Sequence[PoseExample], is_sided: bool = False, examples_directory: Path = Path()
) -> tuple[PoseLibrary, list[Diagnostic]]:
    """Return a library of `examples`, whose sources are relative to `examples_directory`, and the warnings.

    Each threshold accepts the movement's own examples and rejects the negative examples. Mirror images also
    match unless `is_sided`.
    """
    positives = [example for example in examples if example.name != NO_POSE_LABEL]
    template_examples = positives + create_rotated_examples(positives, _CONFIG.view_angles_deg)
    templates = MovementTemplates([example.values for example in template_examples], is_sided)
    template_labels = np.array([example.name for example in template_examples])
    labels = np.array([example.name for example in examples])
    padding = ((_CONFIG.padding_samples,) * 2, (0, 0), (0, 0))
    distance_matrix = np.array(
        [compute_min_distances(templates, np.pad(example.values, padding, "edge")) for example in examples]
    )
    # Leave one out: an example is not compared with its own template, nor with a rotated one of its name.
    distance_matrix[:, len(positives) :][labels[:, None] == template_labels[len(positives) :]] = np.inf
    distance_matrix[np.flatnonzero(labels != NO_POSE_LABEL), np.arange(len(positives))] = np.inf

    thresholds: dict[str, float] = {}
    diagnostics: list[Diagnostic] = []
    for name in dict.fromkeys(template_labels.tolist()):
        distances = distance_matrix[:, template_labels == name].min(axis=1)
        own_distances = distances[labels == name]
        negative_limit = _CONFIG.negative_margin * distances[labels == NO_POSE_LABEL].min(initial=np.inf)
        threshold = min(_compute_intra_class_threshold(own_distances), float(negative_limit))
        thresholds[name] = max(threshold, _CONFIG.threshold_floor)
        if len(own_distances) == 1:
            message = f'"{name}" has only 1 usable example'
            diagnostics.append(Diagnostic("too_few_examples", message, "three make it dependable", (name,)))
        if negative_limit < _CONFIG.threshold_floor:
            message = f'"{name}" also shows in {NO_POSE_LABEL}, and will be recognised there'
            diagnostics.append(Diagnostic("confusable_with_negatives", message, names=(name,)))
        diagnostics += _iterate_overlap_warnings(name, labels[distances < thresholds[name]].tolist())
        is_outlier = (labels == name) & (distances > _CONFIG.intra_class_margin * MAX_MOVEMENT_THRESHOLD)
        if len(own_distances) > 1:
            diagnostics += (
                create_outlier_warning(examples_directory / example.source, name)
                for example in compress(examples, is_outlier)
            )
    return PoseLibrary(
        "movement", is_sided, thresholds, tuple(examples), view_angles_deg=_CONFIG.view_angles_deg
    ), diagnostics


def _compute_intra_class_threshold(own_distances: FloatArray) -> float:
    if len(own_distances) == 1:
        return MIN_MOVEMENT_THRESHOLD
    threshold = _CONFIG.intra_class_margin * np.median(own_distances)
    return float(np.clip(threshold, MIN_MOVEMENT_THRESHOLD, MAX_MOVEMENT_THRESHOLD))


def _iterate_overlap_warnings(name: str, matched_labels: Sequence[str]) -> Iterator[Diagnostic]:
    """Yield a warning for each other movement among `matched_labels`, whose examples would fire `name`."""
    for other_name in dict.fromkeys(matched_labels):
        if other_name not in (name, NO_POSE_LABEL):
            message = f'"{name}" is too like a part of "{other_name}", and may fire during it'
            yield Diagnostic("confusable_movements", message, "change one", (name, other_name))
