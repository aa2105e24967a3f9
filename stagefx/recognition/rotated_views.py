"""Synthesising how a taught movement looks from either side, by the depth that the pose model estimates."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from stagefx.core.arrays import FloatArray
from stagefx.core.joints import JOINT_INDEX, LIMB_JOINTS
from stagefx.storage.formats.pose_file import PoseExample


@dataclass(frozen=True)
class RotatedViewConfig:
    """The tuning values of `create_rotated_examples`."""

    depth_scale: float = 0.8
    """The estimated depth is noisy, so it is shrunk before it displaces a joint in the image."""


_CONFIG = RotatedViewConfig()
_HIPS = [JOINT_INDEX["left_hip"], JOINT_INDEX["right_hip"]]
_IMAGE_X, _WORLD_X, _WORLD_Z = 0, 3, 5


def create_rotated_examples(
    examples: Sequence[PoseExample], angles_deg: Iterable[float]
) -> list[PoseExample]:
    """Return the first of each movement's `examples`, rotated about the vertical by each of `angles_deg`."""
    first_examples = {example.name: example for example in reversed(examples)}
    return [
        replace(example, values=_rotate_samples(example.values, math.radians(angle_deg)))
        for angle_deg in angles_deg
        for example in first_examples.values()
    ]


def _rotate_samples(samples: FloatArray, angle_rad: float) -> FloatArray:
    cosine, sine, limbs = math.cos(angle_rad), math.sin(angle_rad), samples[:, LIMB_JOINTS]
    pixels_per_meter = limbs[..., :2].std(axis=1).sum() / (limbs[..., 3:5].std(axis=1).sum() + 1e-9)
    hips_x = samples[:, _HIPS, _IMAGE_X].mean(axis=1, keepdims=True)
    image_x, world_x, world_z = (samples[..., column] for column in (_IMAGE_X, _WORLD_X, _WORLD_Z))
    rotated = samples.copy()
    depths_px = _CONFIG.depth_scale * pixels_per_meter * world_z
    rotated[..., _IMAGE_X] = hips_x + cosine * (image_x - hips_x) + sine * depths_px
    rotated[..., _WORLD_X] = cosine * world_x + sine * world_z
    rotated[..., _WORLD_Z] = cosine * world_z - sine * world_x
    return rotated
