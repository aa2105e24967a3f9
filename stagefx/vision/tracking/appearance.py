"""A colour descriptor of a person's clothing, for re-identification."""

from dataclasses import dataclass

import numpy as np

from stagefx.core.arrays import FloatArray, ImageArray
from stagefx.core.joints import JOINT_INDEX, JOINT_NAMES, LIMB_JOINTS, MIRRORED_JOINTS
from stagefx.vision.estimators.pose import PoseEstimate


@dataclass(frozen=True)
class AppearanceConfig:
    """The positions at which the descriptor samples the image."""

    bone_range: tuple[float, float] = (0.2, 0.8)
    """The sampled part of a bone, from its start at 0 to its end at 1."""
    samples_per_bone: int = 6
    torso_inset: float = 0.3
    """The shift of torso samples towards the other side of the body."""
    trimmed_count: int = 4
    """The number of samples that a region's trimmed mean discards at each end."""
    limb_range: tuple[float, float] = (0.05, 0.55)
    """The part of a bone that gives a limb joint's colour, from that joint at 0 to its parent at 1."""
    samples_per_limb: int = 7
    gain_offset: float = 0.05
    """Added to both colours in the estimate of a lighting change, so that black gives no extreme gain."""


_CONFIG = AppearanceConfig()
_REGION_BONES = (("shoulder", "elbow"), ("hip", "knee"), ("knee", "ankle"))
_PARENT_PARTS = {
    "shoulder": "hip",
    "hip": "shoulder",
    "elbow": "shoulder",
    "wrist": "elbow",
    "knee": "hip",
    "ankle": "knee",
}


def _compute_bone_weights(start_part: str, end_part: str, inset: float = 0.0) -> FloatArray:
    """Return the joint weights (side, sample, joint) of the samples from `start_part` to `end_part`.

    `inset` is the fraction of each weight that goes to the joint on the other side of the body.
    """
    fractions = np.linspace(*_CONFIG.bone_range, _CONFIG.samples_per_bone)
    weights = np.zeros((2, len(fractions), len(JOINT_INDEX)))
    for side_weights, side, other_side in zip(weights, ("left", "right"), ("right", "left"), strict=True):
        for part, part_weights in ((start_part, 1 - fractions), (end_part, fractions)):
            side_weights[:, JOINT_INDEX[f"{side}_{part}"]] = part_weights * (1 - inset)
            side_weights[:, JOINT_INDEX[f"{other_side}_{part}"]] = part_weights * inset
    return weights


def _compute_region_weights() -> FloatArray:
    """Return the weights (region, sample, joint) of the chest, abdomen, upper arms, thighs and shins."""
    torso = _compute_bone_weights("shoulder", "hip", _CONFIG.torso_inset)
    regions = [np.repeat(half, 2, axis=1) for half in np.split(torso, 2, axis=1)]
    regions += [_compute_bone_weights(*bone) for bone in _REGION_BONES]
    return np.array(regions).reshape(len(regions), -1, len(JOINT_INDEX))


def _find_parent_joint(joint: int) -> int:
    side, _, part = JOINT_NAMES[joint].partition("_")
    return JOINT_INDEX[f"{side}_{_PARENT_PARTS[part]}"]


_REGION_WEIGHTS = _compute_region_weights()
LIMB_BONES = np.array([(joint, _find_parent_joint(joint)) for joint in LIMB_JOINTS])
"""Each of `LIMB_JOINTS` and its parent. A shoulder and the hip below it are each other's parents."""
_LIMB_FRACTIONS = np.linspace(*_CONFIG.limb_range, _CONFIG.samples_per_limb)[:, None]
_MIRRORED_LIMB_INDEXES = [LIMB_JOINTS.index(MIRRORED_JOINTS[joint]) for joint in LIMB_JOINTS]
_TORSO_INSETS = np.array(
    [
        _CONFIG.torso_inset * (parent in LIMB_JOINTS[:4] and joint in LIMB_JOINTS[:4])
        for joint, parent in LIMB_BONES
    ]
)[:, None, None]


def compute_appearance(image: ImageArray, pose: PoseEstimate) -> FloatArray:
    """Return the colour in `image` of five body regions of `pose`.

    The square root compresses brightness, so that a lighting fade changes the descriptor little.
    """
    return _sample_colors(image, _REGION_WEIGHTS @ pose.keypoints[:, :2], _CONFIG.trimmed_count)


def compute_limb_colors(image: ImageArray, pose: PoseEstimate) -> FloatArray:
    """Return the colour in `image` beside each of `LIMB_JOINTS` of `pose`, compressed like the descriptor."""
    joints, parents = pose.keypoints[LIMB_BONES.T, None, :2]
    points = joints + _LIMB_FRACTIONS * (parents - joints)
    points += _TORSO_INSETS * (points[_MIRRORED_LIMB_INDEXES] - points)
    return _sample_colors(image, points, _CONFIG.samples_per_limb // 2)


def measure_limb_color_margins(
    colors: FloatArray, own_colors: FloatArray, partner_colors: FloatArray
) -> FloatArray:
    """Return how much closer each of `colors` is to any of `partner_colors` than to `own_colors`.

    All are from `compute_limb_colors`. The median gain from `own_colors` is removed, as a change of lighting.
    """
    colors = colors * np.median((own_colors + _CONFIG.gain_offset) / (colors + _CONFIG.gain_offset), axis=0)
    limb_distances = np.linalg.norm(colors - [own_colors, own_colors[_MIRRORED_LIMB_INDEXES]], axis=2)
    own_distances, partner_distances = (
        np.linalg.norm(colors - palette[:, None], axis=2).min(axis=0)
        for palette in (own_colors, partner_colors)
    )
    # In a patterned costume, a limb often shows the colour of another.
    return (limb_distances.min(axis=0) + own_distances) / 2 - partner_distances


def _sample_colors(image: ImageArray, points: FloatArray, trimmed_count: int) -> FloatArray:
    """Return the square root of the mean colour of `image` at each row of `points`.

    `trimmed_count` samples are discarded at each end of a channel's range.
    """
    pixels = np.clip(points.astype(int), 0, (image.shape[1] - 1, image.shape[0] - 1))
    colors = np.sort(image[pixels[..., 1], pixels[..., 0]], axis=1)
    return np.sqrt(colors[:, trimmed_count:-trimmed_count].mean(axis=1) / 255)


def measure_appearance_distance(appearance: FloatArray, other: FloatArray) -> float:
    """Return the mean colour distance between the regions of the descriptors `appearance` and `other`."""
    return float(np.linalg.norm(appearance - other, axis=1).mean())
