"""Feature vectors of body and hand poses that are invariant to position and size."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from stagefx.core.arrays import FloatArray
from stagefx.core.joints import JOINT_INDEX, MIRRORED_JOINTS
from stagefx.core.performer import HandKeypoints, Performer, PixelKeypoints

VARIANT_COUNT = 4
UNMIRRORED_VARIANTS, MIRRORED_VARIANTS = slice(0, 2), slice(2, 4)


class PoseFeatures(NamedTuple):
    """Four variants of a pose: as estimated, with left and right labels swapped, and each of those mirrored.

    The model confuses the labels in side views, so only the side of the image is reliable.
    """

    features: FloatArray
    weights: FloatArray
    """The weight of each feature, which is close to 0 if it depends on an occluded joint."""


@dataclass(frozen=True)
class FeatureSpec:
    """The feature extractor of one kind of pose, with the range of its distance thresholds."""

    extract_features: Callable[[FloatArray], PoseFeatures]
    min_threshold: float
    """The threshold of a class whose examples are identical."""
    max_threshold: float
    rest_pose: FloatArray | None = None
    """The packed keypoints of someone who holds no pose."""


@dataclass(frozen=True)
class PoseFeatureConfig:
    """The scales and weights of the features."""

    bones: tuple[tuple[str, str, float], ...] = (
        ("shoulder", "elbow", 0.8),
        ("elbow", "wrist", 0.6),
        ("hip", "knee", 1.0),
        ("knee", "ankle", 1.0),
        ("hip", "shoulder", 2.0),
    )
    """The start joint, end joint and weight of each bone. Each is used on the left and then on the right."""
    world_angle_scale: float = 0.9
    image_angle_scale: float = 0.65
    facing_scale: float = 0.7
    facing_gain: float = 2.5
    """The slope with which the shoulders' width, relative to the spine, saturates the facing feature."""
    confidence_range: tuple[float, float] = (0.15, 0.9)
    """The joint confidences that count as fully occluded and as fully visible."""
    occluded_weight: float = 1e-3
    handedness_weight: float = 12.0
    """Relative to one distance between two hand keypoints."""


_CONFIG = PoseFeatureConfig()
_SIDES = ("left", "right")
_BONE_JOINTS = np.array(
    [[JOINT_INDEX[f"{side}_{bone[end]}"] for bone in _CONFIG.bones for side in _SIDES] for end in (0, 1)]
)
_START_JOINTS, _END_JOINTS = np.stack([_BONE_JOINTS, np.take(MIRRORED_JOINTS, _BONE_JOINTS)], axis=1)
"""Indexed by labelling (as estimated, swapped) and bone."""
_BONE_WEIGHTS = np.repeat([weight for _, _, weight in _CONFIG.bones], 2)
_LEFT_TORSO_BONE, _RIGHT_TORSO_BONE = 8, 9
_ANGLE_BONES = np.array([(0, 2), (1, 3), (4, 6), (5, 7), (8, 4), (9, 5), (8, 0), (9, 1), (4, 5)]).T
"""The bone pairs of the angles at the elbows, knees, hips and shoulders, and between the thighs."""
_IMAGE_ANGLE_COUNT = 4
"""The elbows and knees are also measured in the image plane."""
_MIRROR_SIGNS = np.concatenate(
    [np.tile([-1.0, 1.0], len(_BONE_WEIGHTS)), np.ones(_ANGLE_BONES.shape[1] + _IMAGE_ANGLE_COUNT), [-1]]
)
_LEG_BONES = ((4, 6), (5, 7))
LEG_FEATURE_MASKS = np.array(
    [
        [
            *np.isin(np.arange(len(_BONE_WEIGHTS)), bones).repeat(2),
            *(is_leg_angle := np.isin(_ANGLE_BONES[1], bones) & ~np.isin(_ANGLE_BONES[0], other_bones)),
            *is_leg_angle[:_IMAGE_ANGLE_COUNT],
            False,
        ]
        for bones, other_bones in (_LEG_BONES, _LEG_BONES[::-1])
    ],
    float,
).T
"""For each body feature, whether it describes the left leg alone, and the right leg alone."""
_MAX_COSINE = 0.9999
"""Keeps rounding errors within the domain of arccos."""
_REST_POSITIONS_M = {
    "shoulder": (0.17, -0.5, 0.0),
    "elbow": (0.22, -0.24, 0.0),
    "wrist": (0.24, 0.0, -0.12),
    "hip": (0.1, 0.0, 0.0),
    "knee": (0.1, 0.4, 0.0),
    "ankle": (0.1, 0.8, 0.15),
}
"""The left joints of a standing person. The model estimates even straight limbs as slightly bent in depth."""
_HAND_KEYPOINT_PAIRS = np.triu_indices(21, 1)
_HAND_WEIGHTS = np.tile(
    np.append(np.ones(len(_HAND_KEYPOINT_PAIRS[0])), _CONFIG.handedness_weight), (VARIANT_COUNT, 1)
)


def pack_body_keypoints(performer: Performer[PixelKeypoints]) -> FloatArray:
    """Return the stored form of `performer`: per joint, x, y and confidence, then its position in metres."""
    return np.concatenate([performer.keypoints.pixels, performer.keypoints.world], axis=1)


def pack_hand_keypoints(hand: HandKeypoints) -> FloatArray:
    """Return the stored form of `hand`: per keypoint, x, y and depth, then the handedness score."""
    return np.column_stack([hand.points, np.full(len(hand.points), hand.handedness_score)])


def _extract_body_features(keypoints: FloatArray) -> PoseFeatures:
    """Return the bone directions, the angles between bones and the facing direction of `keypoints`.

    The 3D angles are invariant to a rotation of the body.
    """
    bones = keypoints[_END_JOINTS] - keypoints[_START_JOINTS]
    image_directions, world_directions = (
        _normalize_vectors(bones[..., :2]),
        _normalize_vectors(bones[..., 3:]),
    )
    world_angles = _CONFIG.world_angle_scale * _compute_angles(world_directions, _ANGLE_BONES)
    image_angles = _CONFIG.image_angle_scale * _compute_angles(
        image_directions, _ANGLE_BONES[:, :_IMAGE_ANGLE_COUNT]
    )
    facing = _compute_facing(keypoints, bones[0])
    features = np.concatenate(
        [image_directions.reshape(2, -1), world_angles, image_angles, [[facing], [-facing]]], axis=1
    )
    weights = _compute_body_weights(keypoints[:, 2])
    return PoseFeatures(
        np.concatenate([features, features * _MIRROR_SIGNS]), np.concatenate([weights, weights])
    )


def _compute_facing(keypoints: FloatArray, bones: FloatArray) -> float:
    """Return the left shoulder's signed offset from the spine, given `keypoints` and their `bones`.

    It distinguishes the side of a vertical arm.
    """
    left_shoulder, right_shoulder = keypoints[_END_JOINTS[0, _LEFT_TORSO_BONE:], :2]
    shoulder_axis, spine = left_shoulder - right_shoulder, bones[_LEFT_TORSO_BONE:, :2].sum(axis=0) / 2
    cross_product = shoulder_axis[1] * spine[0] - shoulder_axis[0] * spine[1]
    return _CONFIG.facing_scale * np.tanh(_CONFIG.facing_gain * cross_product / (spine @ spine + 1e-9))


def _compute_body_weights(confidences: FloatArray) -> FloatArray:
    """Return the weight of each body feature in both labellings, from the joints' `confidences`."""
    visibilities = np.interp(confidences, _CONFIG.confidence_range, (_CONFIG.occluded_weight, 1))
    bone_weights = np.minimum(visibilities[_START_JOINTS], visibilities[_END_JOINTS]) * _BONE_WEIGHTS
    angle_weights = np.minimum(bone_weights[:, _ANGLE_BONES[0]], bone_weights[:, _ANGLE_BONES[1]])
    facing_weights = bone_weights[:, _LEFT_TORSO_BONE:_RIGHT_TORSO_BONE]
    return np.concatenate(
        [
            bone_weights.repeat(2, axis=1),
            angle_weights,
            angle_weights[:, :_IMAGE_ANGLE_COUNT],
            facing_weights,
        ],
        axis=1,
    )


def _normalize_vectors(vectors: FloatArray) -> FloatArray:
    return vectors / np.sqrt((vectors * vectors).sum(-1, keepdims=True) + 1e-12)


def _compute_angles(directions: FloatArray, bone_pairs: np.ndarray) -> FloatArray:
    return np.arccos((directions[:, bone_pairs[0]] * directions[:, bone_pairs[1]]).sum(-1) * _MAX_COSINE)


def _create_rest_pose() -> FloatArray:
    keypoints = np.zeros((len(JOINT_INDEX), 6))
    for name, (x, y, depth) in _REST_POSITIONS_M.items():
        for side, sign in zip(_SIDES, (1, -1), strict=True):
            keypoints[JOINT_INDEX[f"{side}_{name}"]] = (sign * x, y, 1, sign * x, y, depth)
    return keypoints


def _extract_hand_features(keypoints: FloatArray) -> PoseFeatures:
    """Return the pairwise distances of `keypoints`, which are invariant to rotation, and the handedness."""
    first_indexes, second_indexes = _HAND_KEYPOINT_PAIRS
    distances = np.linalg.norm(keypoints[first_indexes, :3] - keypoints[second_indexes, :3], axis=1)
    features = np.empty(_HAND_WEIGHTS.shape)
    features[:, :-1] = distances / np.sqrt(np.mean(distances**2) + 1e-12)
    is_right = keypoints[0, 3] > 0.5
    features[UNMIRRORED_VARIANTS, -1], features[MIRRORED_VARIANTS, -1] = is_right, not is_right
    return PoseFeatures(features, _HAND_WEIGHTS)


BODY_FEATURE_SPEC = FeatureSpec(
    _extract_body_features, min_threshold=0.17, max_threshold=0.235, rest_pose=_create_rest_pose()
)
HAND_FEATURE_SPEC = FeatureSpec(_extract_hand_features, min_threshold=0.085, max_threshold=0.115)
