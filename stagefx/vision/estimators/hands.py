"""The hand model: from a crop around one hand to its 21 keypoints and its embedding."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from stagefx.core.arrays import FloatArray, ImageArray
from stagefx.core.performer import HAND_KEYPOINT_COUNT, HandKeypoints
from stagefx.inference.model_store import fetch_model
from stagefx.inference.sessions import SessionConfig, open_session
from stagefx.vision.preprocessing.crops import RotatedCrop, preprocess_crops
from stagefx.vision.preprocessing.illumination import normalize_hand_illumination


@dataclass(frozen=True)
class HandEstimationConfig:
    """The tuning values for cropping and comparing hands. Ratios are relative to a hand's bounding box."""

    crop_scale: float = 2.0
    crop_shift_ratio: float = 0.1
    """The shift of the crop towards the fingers. With `crop_scale`, it matches the model's training data."""
    min_crop_side_px: float = 2.0
    max_duplicate_distance_ratio: float = 0.2
    """Two estimates are of one hand if their keypoints are on average closer than this."""
    view_transforms: tuple[tuple[float, float], ...] = (
        (0.25, 0.88),
        (-0.25, 1.2),
        (-0.25, 0.88),
        (0.25, 1.2),
    )
    """The rotation in radians and the scale of each augmented crop of a hand."""
    distant_view_size_px: int = 48
    """One view is reduced to this resolution, which a hand has in a frame of the whole stage."""


MIN_HAND_PRESENCE = 0.5
"""The presence score from which an estimate counts as a hand."""

_CONFIG = HandEstimationConfig()
_INPUT_SIZE_PX = 224
_KNUCKLE_KEYPOINTS = [5, 9, 9, 13]
"""The middle finger's knuckle has double weight."""
_RIGID_KEYPOINTS = [0, 1, 2, 3, 5, 6, 9, 10, 13, 14, 17, 18]
"""These exclude the fingertips, so that the crop keeps its size as the fingers curl."""


class HandEstimator:
    """Runs the hand model."""

    def __init__(self, session_config: SessionConfig) -> None:
        self.session = open_session(fetch_model("hand"), session_config)

    def estimate_hands(self, image: ImageArray, crops: Sequence[RotatedCrop]) -> list[HandKeypoints]:
        """Return one estimate for each of `crops` of `image`, however low its presence score."""
        if not crops:
            return []
        return self._run_model(_preprocess_hand_crops(image, crops), crops)

    def estimate_views(self, image: ImageArray, hand: HandKeypoints) -> list[HandKeypoints]:
        """Return estimates of `hand` in augmented crops of `image`, starting with its aligned crop.

        Each is followed by that of its mirror image, whose keypoints are mirrored within the crop.
        """
        aligned_crop = compute_hand_crop(hand)
        crops = [aligned_crop, aligned_crop] + [
            aligned_crop._replace(
                side_px=scale * aligned_crop.side_px, rotation_rad=aligned_crop.rotation_rad + rotation_rad
            )
            for rotation_rad, scale in _CONFIG.view_transforms
        ]
        batch = _preprocess_hand_crops(image, crops)
        for plane in batch[1]:
            reduced = cv2.resize(plane, (_CONFIG.distant_view_size_px,) * 2, interpolation=cv2.INTER_AREA)
            plane[:] = cv2.resize(reduced, plane.shape)
        return [
            view
            for crop, planes in zip(crops, batch, strict=True)
            for view in self._run_model(np.stack([planes, planes[..., ::-1]]), [crop, crop])
        ]

    def _run_model(self, batch: FloatArray, crops: Sequence[RotatedCrop]) -> list[HandKeypoints]:
        landmarks, *scores, activations = self.session(batch)
        scales = 255 / np.maximum(activations.max(axis=1, keepdims=True), 1e-9)
        embeddings = np.rint(scales * activations).astype(np.uint8)
        hands = []
        for crop, points, (presence_score, handedness_score), embedding in zip(
            crops,
            landmarks.reshape(-1, HAND_KEYPOINT_COUNT, 3),
            np.hstack(scores).tolist(),
            embeddings,
            strict=True,
        ):
            depths_px = points[:, 2] * crop.side_px / _INPUT_SIZE_PX
            keypoints = np.column_stack([crop.map_to_frame(points[:, :2], _INPUT_SIZE_PX), depths_px])
            hands.append(HandKeypoints(keypoints, presence_score, handedness_score, embedding))
        return hands


def _preprocess_hand_crops(image: ImageArray, crops: Sequence[RotatedCrop]) -> FloatArray:
    return preprocess_crops(image, crops, _INPUT_SIZE_PX, normalize_patch=normalize_hand_illumination)


def compute_hand_crop(hand: HandKeypoints) -> RotatedCrop:
    """Return the crop that is aligned with `hand`, with the fingers pointing up."""
    points = hand.points[:, :2]
    rotation_rad = RotatedCrop.from_points(points[0], points[_KNUCKLE_KEYPOINTS].mean(axis=0), 1).rotation_rad
    cos, sin = math.cos(rotation_rad), math.sin(rotation_rad)
    axes = np.array([[cos, sin], [-sin, cos]])
    upright_points = points[_RIGID_KEYPOINTS] @ axes.T
    minimum, maximum = upright_points.min(axis=0), upright_points.max(axis=0)
    box_size = maximum - minimum
    x, y = ((minimum + maximum) / 2 - (0, _CONFIG.crop_shift_ratio * box_size[1])) @ axes
    side_px = max(_CONFIG.min_crop_side_px, _CONFIG.crop_scale * float(box_size.max()))
    return RotatedCrop(float(x), float(y), side_px, rotation_rad)


def is_same_hand(hand: HandKeypoints, other: HandKeypoints) -> bool:
    """Return whether `hand` and `other` are estimates of one physical hand."""
    mean_distance_px = np.linalg.norm(hand.points[:, :2] - other.points[:, :2], axis=1).mean()
    diagonal_px = np.linalg.norm(np.ptp(hand.points[:, :2], axis=0))
    return bool(mean_distance_px < _CONFIG.max_duplicate_distance_ratio * diagonal_px)
