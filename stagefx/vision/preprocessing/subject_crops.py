"""The crops that a trained CNN reads: around a performer, around a hand, or of the whole stage area.

Training, `recognize`, `evaluate` and the live show all compute and extract their crops here.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from stagefx.core.arrays import FloatArray, ImageArray
from stagefx.core.joints import JOINT_INDEX
from stagefx.core.performer import PixelKeypoints, Side
from stagefx.storage.formats.model_metadata import CnnPart
from stagefx.vision.estimators.hands import MIN_HAND_PRESENCE, compute_hand_crop
from stagefx.vision.preprocessing.crops import RotatedCrop, extract_crop
from stagefx.vision.preprocessing.illumination import normalize_hand_illumination, normalize_illumination


@dataclass(frozen=True)
class SubjectCropConfig:
    """The geometry of the crops. Trained CNNs depend on these values, so they are part of the format."""

    box_scale: float = 1.25
    """A crop's side, relative to the longer side of the subject's bounding box."""
    min_side_px: float = 8
    head_top_ratio: float = 1.7
    """The position of the top of the head, from the shoulders at 0 to the ears at 1."""
    hand_to_body_ratio: float = 0.2
    """The side of a crop at a wrist, relative to the body's crop."""
    min_wrist_confidence: float = 0.5
    max_supersampling: int = 3
    """A crop is sampled at up to this multiple of the input size, and then averaged, against aliasing."""


_CONFIG = SubjectCropConfig()
_SIDES: tuple[Side, ...] = ("left", "right")


def compute_enclosing_crop(points: FloatArray) -> RotatedCrop:
    """Return the upright crop around `points`, which are rows of x and y, with a margin."""
    x, y = (points.min(0) + points.max(0)) / 2
    side_px = _CONFIG.box_scale * float(np.ptp(points, axis=0).max())
    return RotatedCrop(float(x), float(y), max(_CONFIG.min_side_px, side_px))


def estimate_floor_y(crop: RotatedCrop) -> float:
    """Return the y of the feet of a standing subject, in the pixels of its upright `crop`."""
    return crop.y + crop.side_px / _CONFIG.box_scale / 2


def compute_stage_crop(image: ImageArray) -> RotatedCrop:
    """Return the smallest crop that contains all of `image`."""
    height, width = image.shape[:2]
    return RotatedCrop(width / 2, height / 2, max(width, height))


def compute_body_crop(joints: FloatArray, frame_size: Sequence[int]) -> RotatedCrop:
    """Return the crop around the extent of `joints`, as far as they are within `frame_size`."""
    points = joints[:, :2]
    ears, shoulders = (
        points[[JOINT_INDEX[f"{side}_{name}"] for side in _SIDES]].mean(0) for name in ("ear", "shoulder")
    )
    head_top = shoulders + _CONFIG.head_top_ratio * (ears - shoulders)
    return compute_enclosing_crop(np.vstack([points, head_top]).clip(0, frame_size))


def compute_performer_crops(keypoints: PixelKeypoints, part: CnnPart) -> dict[Side | None, RotatedCrop]:
    """Return the crops of `part` of the tracked `keypoints`: one for each hand by its side, or the body's.

    A hand that the hand model misses, as in a glove, is cropped at the body's wrist.
    """
    body_crop = compute_body_crop(keypoints.pixels, keypoints.frame_size)
    if part != "hand":
        return {None: body_crop}
    crops: dict[Side | None, RotatedCrop] = {}
    for side in _SIDES:
        wrist, *knuckles = (
            keypoints.pixels[JOINT_INDEX[f"{side}_{name}"]] for name in ("wrist", "index", "pinky")
        )
        if (hand := keypoints.hands.get(side)) and hand.presence_score >= MIN_HAND_PRESENCE:
            crops[side] = compute_hand_crop(hand)
        elif wrist[2] >= _CONFIG.min_wrist_confidence:
            x, y, _ = knuckle = np.mean(knuckles, axis=0)
            rotation_rad = RotatedCrop.from_points(wrist, knuckle, 1).rotation_rad
            side_px = _CONFIG.hand_to_body_ratio * body_crop.side_px
            crops[side] = RotatedCrop(float(x), float(y), side_px, rotation_rad)
    return crops


def extract_patch(image: ImageArray, crop: RotatedCrop, size_px: int) -> ImageArray:
    """Return `crop` of `image`, `size_px` wide and without aliasing."""
    factor = min(_CONFIG.max_supersampling, max(1, round(crop.side_px / size_px)))
    patch = extract_crop(image, crop, factor * size_px)
    return patch if factor == 1 else cv2.resize(patch, (size_px, size_px), interpolation=cv2.INTER_AREA)


def preprocess_patch(patch: ImageArray, part: CnnPart) -> FloatArray:
    """Return the BGR `patch` of `part` as RGB planes from 0 to 1, with normalised illumination."""
    normalized = normalize_hand_illumination(patch) if part == "hand" else normalize_illumination(patch)
    return np.array(cv2.split(normalized)[::-1], np.float32) / 255
