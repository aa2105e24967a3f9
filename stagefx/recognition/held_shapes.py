"""The shapes that a run-through holds, and the selection of those that are negative examples of a pose."""

from dataclasses import dataclass

import numpy as np

from stagefx.core.arrays import FloatArray
from stagefx.core.joints import JOINT_NAMES
from stagefx.recognition.gallery import compute_distances
from stagefx.recognition.keypoint_filter import FilteredKeypoints
from stagefx.recognition.pose_features import PoseFeatures


@dataclass(frozen=True)
class HeldShapeConfig:
    """The tuning values for collecting held shapes and for selecting negative examples from them."""

    max_motion: float = 0.015
    """A shape is held while `FilteredKeypoints.motion` is at most this."""
    sample_interval_s: float = 0.4
    """A held shape is sampled after this long, and again at each doubling of its duration."""
    same_pose_ratio: float = 0.5
    """A shape within this fraction of a pose's threshold, plus its spread, is a repeat of the pose."""
    min_clearance_ratio: float = 1.5
    """A negative is at least this many times as far from the best occurrence as that is from the examples."""
    max_relevant_ratio: float = 2.0
    """A shape more than this many thresholds from every pose cannot affect a match, and is dropped."""


_CONFIG = HeldShapeConfig()


class HeldShapeCollector:
    """Samples the shapes in which the performers of a video are still."""

    def __init__(self) -> None:
        self._shapes: list[FloatArray] = []
        self._holds: dict[int, tuple[float, float]] = {}
        """By track ID, the start of the current hold and its duration at the next sample."""

    def add_frame(self, keypoints_by_track: dict[int, FilteredKeypoints], at_s: float) -> None:
        """Add the frame at `at_s`, whose `keypoints_by_track` come from a `KeypointFilter`."""
        previous_holds, self._holds = self._holds, {}
        for track_id, (keypoints, motion) in keypoints_by_track.items():
            if motion <= _CONFIG.max_motion:
                start_s, due_s = previous_holds.get(track_id, (at_s, _CONFIG.sample_interval_s))
                if at_s - start_s >= due_s:
                    self._shapes.append(keypoints)
                    due_s *= 2
                self._holds[track_id] = start_s, due_s

    def stack_shapes(self) -> FloatArray:
        """Return the sampled keypoints as (shape, joint, 6)."""
        return np.array(self._shapes).reshape(-1, len(JOINT_NAMES), 6)


def select_negative_shapes(
    shapes: PoseFeatures, class_distances: FloatArray, thresholds: FloatArray, spreads: FloatArray
) -> np.ndarray:
    """Return a mask of the stacked `shapes` of one run-through that are near a taught pose without being it.

    `class_distances` is (shape, class), and `thresholds` and `spreads` have a value for each class. A
    run-through contains the poses themselves, unlabelled, so the shape nearest to each is taken to be it.
    """
    best_indexes, best_distances = class_distances.argmin(axis=0), class_distances.min(axis=0)
    occurrence_distances = compute_distances(
        shapes.features, shapes.weights, shapes.features[best_indexes, 0], shapes.weights[best_indexes, 0]
    ).min(axis=1)
    repeat_radius = _CONFIG.same_pose_ratio * thresholds + spreads
    clearances = np.maximum(repeat_radius, _CONFIG.min_clearance_ratio * best_distances)
    is_occurrence = (occurrence_distances < clearances) & (best_distances < thresholds)
    is_pose = (is_occurrence | (class_distances < repeat_radius)).any(axis=1)
    return ~is_pose & (class_distances < _CONFIG.max_relevant_ratio * thresholds).any(axis=1)
