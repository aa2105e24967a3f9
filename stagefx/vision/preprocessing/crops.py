"""Rotated square crops of a frame, and their conversion to model inputs."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, Self

import cv2
import numpy as np

from stagefx.core.arrays import FloatArray, ImageArray
from stagefx.core.cpu import count_usable_cores
from stagefx.vision.preprocessing.illumination import normalize_illumination
from stagefx.vision.preprocessing.person_masks import NO_MASK, PersonMask

_EXECUTOR = ThreadPoolExecutor(count_usable_cores())
_MIN_PARALLEL_CROPS = 3


class RotatedCrop(NamedTuple):
    """A square region of a frame, centred on the pixel coordinates `x` and `y`."""

    x: float
    y: float
    side_px: float
    rotation_rad: float = 0.0
    """Clockwise on screen, from the frame's up direction to the crop's."""
    smoothing_px: float = 0.0
    """The width, in frame pixels, of the box filter that `preprocess_crops` applies."""

    @classmethod
    def from_points(cls, center: FloatArray, top: FloatArray, scale: float) -> Self:
        """Return the crop at `center` that has `top` directly above it, `scale` times their distance wide."""
        dx, dy = float(top[0] - center[0]), float(top[1] - center[1])
        side_px = max(1.0, scale * math.hypot(dx, dy))
        return cls(float(center[0]), float(center[1]), side_px, math.atan2(dx, -dy))

    def translate_by(self, dx: float, dy: float) -> Self:
        """Return this crop moved by `dx` and `dy` pixels."""
        return self._replace(x=self.x + dx, y=self.y + dy)

    def get_affine_to_frame(self, size_px: float) -> FloatArray:
        """Return the 2 by 3 affine map to the frame from this crop resampled to a width of `size_px`."""
        scale, half = self.side_px / size_px, size_px / 2
        cos, sin = scale * math.cos(self.rotation_rad), scale * math.sin(self.rotation_rad)
        return np.array([[cos, -sin, self.x - half * (cos - sin)], [sin, cos, self.y - half * (sin + cos)]])

    def map_to_frame(self, points: FloatArray, size_px: float) -> FloatArray:
        """Return the frame coordinates of `points`, given in this crop resampled to a width of `size_px`."""
        affine = self.get_affine_to_frame(size_px)
        return points @ affine[:, :2].T + affine[:, 2]

    def measure_offset(self, other: RotatedCrop) -> float:
        """Return the largest of the translation, scaling and rotation to `other`, relative to `side_px`."""
        translation = math.hypot(other.x - self.x, other.y - self.y) / self.side_px
        scaling = abs(math.log(other.side_px / self.side_px)) / 2
        rotation = abs(math.remainder(other.rotation_rad - self.rotation_rad, math.tau)) / 4
        return max(translation, scaling, rotation)


def extract_crop(
    image: ImageArray, crop: RotatedCrop, size_px: int, border_mode: int = cv2.BORDER_REPLICATE
) -> ImageArray:
    """Return `crop` of `image`, upright and `size_px` wide. `border_mode` fills what lies outside `image`."""
    affine, flags = crop.get_affine_to_frame(size_px), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return np.asarray(cv2.warpAffine(image, affine, (size_px, size_px), flags=flags, borderMode=border_mode))


def preprocess_crops(
    image: ImageArray,
    crops: Sequence[RotatedCrop],
    size_px: int,
    border_mode: int = cv2.BORDER_REPLICATE,
    normalize_patch: Callable[[ImageArray], ImageArray] = normalize_illumination,
    masks: Sequence[PersonMask] | None = None,
) -> FloatArray:
    """Return `crops` of the BGR `image` as an NCHW RGB batch from 0 to 1, with normalised illumination.

    `size_px` and `border_mode` are as in `extract_crop`. `normalize_patch` corrects the illumination.
    `masks` gives the people to remove from each crop.
    """
    batch = np.empty((len(crops), 3, size_px, size_px), np.float32)

    def fill_planes(planes: FloatArray, crop: RotatedCrop, mask: PersonMask) -> None:
        patch = normalize_patch(extract_crop(image, crop, size_px, border_mode))
        patch = mask.inpaint_patch(patch, crop.get_affine_to_frame(size_px))
        if crop.smoothing_px:
            width_px = int(crop.smoothing_px * size_px / crop.side_px) | 1  # An even width would shift it.
            patch = np.asarray(cv2.blur(patch, (width_px, width_px)))
        for plane, channel in zip(planes[::-1], cv2.split(patch), strict=True):
            np.multiply(channel, np.float32(1 / 255), out=plane)

    map_crops = _EXECUTOR.map if len(crops) >= _MIN_PARALLEL_CROPS else map
    list(map_crops(fill_planes, batch, crops, masks or [NO_MASK] * len(crops)))
    return batch
