"""Removal of people from a model's input, so that the model finds the person beside or behind them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from stagefx.core.arrays import FloatArray, ImageArray
from stagefx.core.joints import JOINT_INDEX


@dataclass(frozen=True)
class PersonMaskConfig:
    """The shape of a person's mask. Widths are relative to the side of the person's crop."""

    limb_widths: tuple[tuple[str, str, float], ...] = (
        ("shoulder", "elbow", 0.06),
        ("elbow", "wrist", 0.05),
        ("wrist", "index", 0.06),
        ("shoulder", "hip", 0.08),
        ("hip", "knee", 0.095),
        ("knee", "ankle", 0.07),
        ("ankle", "toe", 0.06),
    )
    head_width: float = 0.135
    removed_width_scale: float = 1.1
    kept_width_scale: float = 0.6
    """A kept region is narrower than the body, so that it protects few pixels of a partner."""
    inpainting_size_px: int = 48
    """The resolution at which removed pixels are filled from their surroundings."""


_CONFIG = PersonMaskConfig()
_SIDES = ("left", "right")
_SEGMENTS = [
    (JOINT_INDEX["left_ear"], JOINT_INDEX["right_ear"], _CONFIG.head_width),
    *(
        (JOINT_INDEX[f"{side}_{start}"], JOINT_INDEX[f"{side}_{end}"], width)
        for side in _SIDES
        for start, end, width in _CONFIG.limb_widths
    ),
]
_TORSO_JOINTS = [
    JOINT_INDEX[name] for name in ("left_shoulder", "nose", "right_shoulder", "right_hip", "left_hip")
]


class BodyRegion(NamedTuple):
    """The approximate area that one person covers in a frame."""

    points: FloatArray
    """A row for each of `JOINT_NAMES`: x and y in frame pixels."""
    side_px: float
    """The side of the person's crop, which scales the width of the limbs."""


class PersonMask(NamedTuple):
    """The pixels that lie in one of `removed_regions` and in none of `kept_regions`."""

    removed_regions: Sequence[BodyRegion] = ()
    kept_regions: Sequence[BodyRegion] = ()

    def inpaint_patch(self, patch: ImageArray, to_frame: FloatArray) -> ImageArray:
        """Return `patch` with the masked pixels filled from the background.

        `to_frame` is the 2 by 3 affine map from `patch` to the frame.
        """
        if not self.removed_regions:
            return patch
        to_patch = cv2.invertAffineTransform(to_frame)
        removed = _draw_regions(self.removed_regions, to_patch, len(patch), _CONFIG.removed_width_scale)
        kept = _draw_regions(self.kept_regions, to_patch, len(patch), _CONFIG.kept_width_scale)
        mask = removed & ~kept
        if not mask.any():
            return patch
        size = (_CONFIG.inpainting_size_px,) * 2
        background = cv2.inpaint(
            cv2.resize(patch, size),
            cv2.dilate(cv2.resize(removed | kept, size), None),
            1,
            cv2.INPAINT_NS,
        )
        return np.asarray(cv2.copyTo(cv2.resize(background, mask.shape), mask, patch.copy()))


NO_MASK = PersonMask()


def _draw_regions(
    regions: Sequence[BodyRegion], to_patch: FloatArray, size_px: int, width_scale: float
) -> ImageArray:
    """Return a mask of `size_px` squared that is 255 in `regions`, mapped by the affine `to_patch`.

    `width_scale` multiplies the width of the limbs.
    """
    mask = np.zeros((size_px, size_px), np.uint8)
    scale = width_scale * float(np.linalg.norm(to_patch[0, :2]))
    for points, side_px in regions:
        pixels = np.rint(points @ to_patch[:, :2].T + to_patch[:, 2]).astype(np.int32)
        cv2.fillConvexPoly(mask, cv2.convexHull(pixels[_TORSO_JOINTS]), 255)
        for start, end, width in _SEGMENTS:
            cv2.line(mask, pixels[start], pixels[end], 255, max(1, round(width * side_px * scale)))
    return mask
