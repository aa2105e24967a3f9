"""Measuring how far the pixels at a performer's limb joints moved since the previous frame.

A pose model's joints jitter on a dancer who stands still, most of all in costume. The pixels do not.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from stagefx.core.arrays import FloatArray, ImageArray
from stagefx.core.joints import LIMB_JOINTS
from stagefx.vision.preprocessing.crops import RotatedCrop, extract_crop


@dataclass(frozen=True)
class LimbFlowConfig:
    """The tuning values of the Lucas-Kanade flow at the limb joints. Pixels are those of the patch."""

    patch_size_px: int = 112
    margin_ratio: float = 1.3
    """The patch's side, relative to the longer side of the box around the joints."""
    window_size_px: int = 11
    max_pyramid_level: int = 1
    max_iteration_count: int = 8
    convergence_px: float = 0.03
    intensity_std: float = 48.0
    """Both patches are scaled to this standard deviation, so that a fade of the light is not motion."""
    max_residual: float = 20.0
    """A joint whose window differs by more than this mean intensity after alignment has no flow."""


_CONFIG = LimbFlowConfig()
_TERMINATION_CRITERIA = (
    cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS,
    _CONFIG.max_iteration_count,
    _CONFIG.convergence_px,
)
_CHANNEL_MEAN = np.full((1, 3), 1 / 3)
"""Unlike luma, this does not darken a dancer in blue light."""


def measure_limb_flow(previous_image: ImageArray, image: ImageArray, pixels: FloatArray) -> FloatArray:
    """Return the displacement from `previous_image` to `image` at each of `LIMB_JOINTS` of `pixels`.

    `pixels` refers to `image`, whose size may differ from that of `previous_image`. The result is relative to
    the diagonal of the box around those joints. A row is NaN if the two images do not match around its joint,
    as after a fast movement or a cut.
    """
    points = np.clip(pixels[LIMB_JOINTS, :2], 0, image.shape[1::-1])
    lower, upper = points.min(axis=0), points.max(axis=0)
    side_px = max(1.0, _CONFIG.margin_ratio * float((upper - lower).max()))
    center, scale = (lower + upper) / 2, side_px / _CONFIG.patch_size_px
    (x, y), size_ratio = center.tolist(), len(previous_image) / len(image)
    patch_points = ((points - center) / scale + _CONFIG.patch_size_px / 2).astype(np.float32)
    previous_points, statuses, residuals = cv2.calcOpticalFlowPyrLK(
        _extract_patch(image, RotatedCrop(x, y, side_px)),
        _extract_patch(previous_image, RotatedCrop(x * size_ratio, y * size_ratio, side_px * size_ratio)),
        patch_points,
        patch_points.copy(),
        winSize=(_CONFIG.window_size_px,) * 2,
        maxLevel=_CONFIG.max_pyramid_level,
        criteria=_TERMINATION_CRITERIA,
        minEigThreshold=0,
    )
    is_matched = (statuses.reshape(-1, 1) > 0) & (residuals.reshape(-1, 1) <= _CONFIG.max_residual)
    body_size_px = math.hypot(*np.ptp(pixels[LIMB_JOINTS, :2], axis=0)) + 1e-9
    return np.where(is_matched, scale / body_size_px * (patch_points - previous_points), np.nan)


def _extract_patch(image: ImageArray, crop: RotatedCrop) -> ImageArray:
    """Return `crop` of `image` in greyscale, smoothed against sensor noise and with normalised contrast."""
    patch = cv2.transform(extract_crop(image, crop, _CONFIG.patch_size_px), _CHANNEL_MEAN)
    mean, std = (float(value[0, 0]) for value in cv2.meanStdDev(patch))
    gain = _CONFIG.intensity_std / (std + 1)
    return np.asarray(cv2.GaussianBlur(cv2.addWeighted(patch, gain, patch, 0, 128 - gain * mean), (3, 3), 0))
