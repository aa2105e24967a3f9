"""Selecting the dancer to teach from, among the people in an image or a video frame."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from stagefx.core.arrays import FloatArray
from stagefx.core.errors import ErrorCode, StagefxError
from stagefx.core.joints import BONES, JOINT_INDEX
from stagefx.core.limits import MAX_PERFORMERS
from stagefx.recognition.gallery import compute_distances
from stagefx.recognition.pose_features import BODY_FEATURE_SPEC


@dataclass(frozen=True)
class DancerSelectionConfig:
    """The tuning values of `select_dancer`."""

    max_bystander_size_ratio: float = 0.65
    """A person whose skeleton is at most this fraction of the most prominent one's is not a dancer."""


_CONFIG = DancerSelectionConfig()
_HIPS = [JOINT_INDEX["left_hip"], JOINT_INDEX["right_hip"]]
_BONE_STARTS, _BONE_ENDS = np.array(BONES).T
_INDEXES_BY_CHOICE = {"left": 0, "right": -1} | {str(index + 1): index for index in range(MAX_PERFORMERS)}


class DancerSelection(NamedTuple):
    """The result of `select_dancer`."""

    person_index: int
    dancer_count: int
    rejection_reason: str | None = None
    """Why the person at `person_index` may not be the intended one."""


def parse_dancer_choice(choice: str) -> int:
    """Return the index from the left of the picture that `choice` names: left, right or a number from 1."""
    if (index := _INDEXES_BY_CHOICE.get(choice.strip().lower())) is None:
        raise StagefxError(
            f'--dancer "{choice}" names nobody',
            code=ErrorCode.INVALID_ARGUMENT,
            remedy=f"write left, right, or a number from 1 to {MAX_PERFORMERS}, counted from the left",
        )
    return index


def measure_skeleton_size(keypoints: FloatArray) -> float:
    """Return the total bone length of `keypoints` in pixels, which a crouch hardly changes."""
    return float(np.linalg.norm(keypoints[_BONE_ENDS, :2] - keypoints[_BONE_STARTS, :2], axis=1).sum())


def select_dancer(people: Sequence[FloatArray], dancer_index: int | None) -> DancerSelection:
    """Select from the packed keypoints `people`, of which the first is the most prominent.

    `dancer_index` counts the dancers from the left, and is ignored for a soloist. Without it, several
    dancers are ambiguous unless they all hold one pose.
    """
    min_size_px = _CONFIG.max_bystander_size_ratio * measure_skeleton_size(people[0])
    indexes = [index for index, person in enumerate(people) if measure_skeleton_size(person) > min_size_px]
    if (count := len(indexes)) <= 1:
        return DancerSelection(0, 1)
    if dancer_index is not None:
        if dancer_index >= count:
            return DancerSelection(0, count, f"it shows {count} dancers, and --dancer is {dancer_index + 1}")
        indexes.sort(key=lambda index: people[index][_HIPS, 0].mean())
        return DancerSelection(indexes[dancer_index], count)
    features, weights = map(
        np.array, zip(*(BODY_FEATURE_SPEC.extract_features(people[index]) for index in indexes), strict=True)
    )
    distances = compute_distances(features, weights, features[:1, 0], weights[:1, 0]).min(axis=1)
    if distances.max() < BODY_FEATURE_SPEC.max_threshold:
        return DancerSelection(0, count)
    reason = f"it shows {count} dancers in different poses; choose one with --dancer left, right or a number"
    return DancerSelection(0, count, reason)
