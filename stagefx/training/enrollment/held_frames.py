"""Selecting the frames of a video that become the examples of a held pose."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stagefx.core.arrays import FloatArray
from stagefx.core.errors import ErrorCode, StagefxError
from stagefx.recognition.gallery import compute_distances
from stagefx.recognition.keypoint_filter import FilteredKeypoints
from stagefx.recognition.pose_features import BODY_FEATURE_SPEC, FeatureSpec
from stagefx.training.dancer_selection import select_dancer
from stagefx.training.example_clips import TimeSpan
from stagefx.training.example_video import VideoSample


@dataclass(frozen=True)
class HeldFrameConfig:
    """The tuning values for finding a hold. Motions are values of `FilteredKeypoints.motion`."""

    max_examples_per_hold: int = 8
    """Taken at even intervals from the frames in which the pose is held."""
    max_voting_frames: int = 300
    """A longer video is sampled more sparsely when its longest hold is searched."""
    same_pose_distance_ratio: float = 0.7
    """Two frames show the same pose within this fraction of the minimum threshold."""
    max_rest_pose_votes: int = 4
    """Dancers stand still before and after, often for longer than they pose, so those votes are capped."""
    mark_tolerance_s: tuple[float, float] = (0.2, 0.4)
    """The stillest frame this long before or after a marked moment is taken for it. Motion lags the image."""
    max_hold_radius_s: float = 2.0
    """Examples lie within this of the marked moment."""
    max_hold_motion: float = 0.015
    max_hold_motion_ratio: float = 1.5
    """A hold extends while its motion is below `max_hold_motion`, or this many times that at the mark."""
    max_hold_offset_ratio: float = 0.15
    """It ends if the joints are this far from those at the mark, relative to the body's size, as at a cut."""
    max_negative_count: int = 3000
    """The most negative examples from one video."""
    negative_interval_samples: int = 3


_CONFIG = HeldFrameConfig()


def select_pose_examples(
    samples: Sequence[VideoSample], span: TimeSpan | None, dancer_index: int | None
) -> list[FloatArray]:
    """Return examples of the pose at the moment `span` of `samples`, or of the longest hold within `span`.

    With no `span`, all samples are searched. `dancer_index` is as in `select_dancer`. Raises StagefxError if
    nobody is seen, or if it is unclear who is meant.
    """
    if span and span.start_s == span.end_s:
        return _select_marked_hold(samples, span.start_s, dancer_index)
    samples = _slice_samples(samples, span)
    samples = samples[:: 1 + len(samples) // _CONFIG.max_voting_frames]
    frames = [keypoints.values for keypoints in _select_dancer_frames(samples, dancer_index).values()]
    return [frames[index] for index in select_longest_hold(frames, BODY_FEATURE_SPEC)]


def select_negative_examples(samples: Sequence[VideoSample], span: TimeSpan | None) -> list[FloatArray]:
    """Return the keypoints of everyone at regular intervals of `span` of `samples`, or of all with None."""
    if span and span.start_s == span.end_s:
        span = TimeSpan(span.start_s - _CONFIG.mark_tolerance_s[0], span.end_s + _CONFIG.mark_tolerance_s[1])
    samples = _slice_samples(samples, span)[:: _CONFIG.negative_interval_samples]
    frames = [person.values for sample in samples for person in sample.people]
    return frames[:: 1 + len(frames) // _CONFIG.max_negative_count]


def select_longest_hold(frames: Sequence[FloatArray], spec: FeatureSpec) -> list[int]:
    """Return the indexes of a few `frames` of the longest hold by `spec`'s features, without transitions."""
    if len(frames) == 1:
        return [0]
    frame_features = [spec.extract_features(frame.reshape(-1, *frame.shape[-2:])[0]) for frame in frames]
    features, weights = (np.array(column) for column in zip(*frame_features, strict=True))
    distances = compute_distances(features, weights, features[:, 0], weights[:, 0]).min(axis=1)
    is_same_pose = distances < _CONFIG.same_pose_distance_ratio * spec.min_threshold
    votes = is_same_pose.sum(axis=0).astype(float)
    if spec.rest_pose is not None:
        rest_features = spec.extract_features(spec.rest_pose)
        rest_distances = compute_distances(*rest_features, features[:, 0], weights[:, 0]).min(axis=0)
        is_rest = rest_distances < spec.max_threshold
        # The fractional term preserves the order among the capped frames.
        votes[is_rest] = np.minimum(votes[is_rest], _CONFIG.max_rest_pose_votes + votes[is_rest] / len(votes))
    return _space_evenly(np.flatnonzero(is_same_pose[:, votes.argmax()]))


def _select_marked_hold(
    samples: Sequence[VideoSample], at_s: float, dancer_index: int | None
) -> list[FloatArray]:
    """Return examples from the interval of `samples` around `at_s` in which the dancer's pixels are still."""
    before_s, after_s = _CONFIG.mark_tolerance_s
    marked_frames = _select_dancer_frames(
        _slice_samples(samples, TimeSpan(at_s - before_s, at_s + after_s)), dancer_index
    )
    anchor_s = min(marked_frames, key=lambda time_s: marked_frames[time_s].motion)
    anchor = marked_frames[anchor_s]
    radius_s = _CONFIG.max_hold_radius_s
    samples = _slice_samples(samples, TimeSpan(anchor_s - radius_s, anchor_s + radius_s))
    # A dancer who holds a pose stays in one position, whoever else is found or lost.
    offsets_px = [
        [np.abs(person.values[:, :2] - anchor.values[:, :2]).mean() for person in sample.people]
        for sample in samples
    ]
    frames = [
        sample.people[int(np.argmin(offsets))] for sample, offsets in zip(samples, offsets_px, strict=True)
    ]
    max_motion = max(_CONFIG.max_hold_motion, _CONFIG.max_hold_motion_ratio * anchor.motion)
    max_offset_px = _CONFIG.max_hold_offset_ratio * np.linalg.norm(np.ptp(anchor.values[:, :2], axis=0))
    is_held = np.array(
        [
            frame.motion <= max_motion and min(offsets) <= max_offset_px
            for frame, offsets in zip(frames, offsets_px, strict=True)
        ]
    )
    interval_ids = np.cumsum(~is_held)
    anchor_id = interval_ids[[sample.at_s for sample in samples].index(anchor_s)]
    return [
        frames[index].values for index in _space_evenly(np.flatnonzero(is_held & (interval_ids == anchor_id)))
    ]


def _slice_samples(samples: Sequence[VideoSample], span: TimeSpan | None) -> list[VideoSample]:
    if not (
        sliced := [sample for sample in samples if not span or span.start_s <= sample.at_s <= span.end_s]
    ):
        raise StagefxError("nobody is seen, or the dancers hide each other", code=ErrorCode.INSUFFICIENT_DATA)
    return sliced


def _select_dancer_frames(
    samples: Sequence[VideoSample], dancer_index: int | None
) -> dict[float, FilteredKeypoints]:
    """Return the selected dancer by time, in those `samples` that show the usual number of dancers.

    A frame in which a partner is lost or a bystander is found would select someone else.
    """
    selections = [
        select_dancer([person.values for person in sample.people], dancer_index) for sample in samples
    ]
    [((usual_count, reason), _)] = Counter(selection[1:] for selection in selections).most_common(1)
    if reason:
        raise StagefxError(reason, code=ErrorCode.INVALID_ARGUMENT)
    return {
        sample.at_s: sample.people[selection.person_index]
        for sample, selection in zip(samples, selections, strict=True)
        if selection.dancer_count == usual_count and not selection.rejection_reason
    }


def _space_evenly(indexes: np.ndarray) -> list[int]:
    chunks = np.array_split(indexes, min(_CONFIG.max_examples_per_hold, len(indexes)))
    return [int(chunk[len(chunk) // 2]) for chunk in chunks]
