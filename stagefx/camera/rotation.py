"""Rotation of camera frames by `vision.rotate`, and estimation of that angle from a performer's keypoints."""

import math

import cv2
import numpy as np

from stagefx.core.arrays import FloatArray, ImageArray
from stagefx.core.joints import JOINT_INDEX

_ROTATE_CODES = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}
_SHOULDERS, _HIPS = (
    [JOINT_INDEX[f"left_{name}"], JOINT_INDEX[f"right_{name}"]] for name in ("shoulder", "hip")
)


def rotate_image(image: ImageArray, rotation_deg: int) -> ImageArray:
    """Return `image` rotated clockwise by `rotation_deg`, which is 0, 90, 180 or 270."""
    return np.asarray(cv2.rotate(image, _ROTATE_CODES[rotation_deg]), np.uint8) if rotation_deg else image


def infer_rotation_deg(keypoints: FloatArray) -> int:
    """Return the clockwise multiple of 90 degrees that makes the spine of `keypoints`, in pixels, upright."""
    dx, dy = keypoints[_SHOULDERS, :2].mean(axis=0) - keypoints[_HIPS, :2].mean(axis=0)
    return 90 * round(math.degrees(math.atan2(-dx, -dy)) / 90) % 360
