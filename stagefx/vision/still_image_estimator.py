"""Pose and hand estimation in a single image, where there is time for an exhaustive search."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import batched

import numpy as np

from stagefx.core.arrays import ImageArray
from stagefx.core.performer import HandKeypoints, Performer, PixelKeypoints, create_tracked_performer
from stagefx.inference.sessions import DEFAULT_SESSION_CONFIG, SessionConfig
from stagefx.vision.estimators.detector import PALM_DETECTOR, PERSON_DETECTOR, Detection, SingleShotDetector
from stagefx.vision.estimators.hands import MIN_HAND_PRESENCE, HandEstimator, compute_hand_crop, is_same_hand
from stagefx.vision.estimators.pose import PoseEstimate, PoseEstimator
from stagefx.vision.preprocessing.crops import RotatedCrop
from stagefx.vision.preprocessing.tiles import build_tile_pyramid
from stagefx.vision.still_pose_search import StillPoseSearch


@dataclass(frozen=True)
class StillImageConfig:
    """The tuning values of `StillImageEstimator`."""

    tile_batch_size: int = 4
    full_image_crop_scale: float = 1.2
    """The side of the palm detector's input, relative to the image's longer side."""
    min_palm_score: float = 0.3
    max_palm_count: int = 3
    palm_crop_scale: float = 2.6
    """The side of the hand model's first crop, relative to the palm's box."""
    sufficient_hand_presence: float = 0.95
    """The search for hands stops after the upright pass if one has this presence score."""
    min_tile_hand_presence: float = 0.9
    """Higher than `MIN_HAND_PRESENCE`, since many tiles give many chances of a false detection."""
    hand_refinement_count: int = 2
    """The number of times that a hand is estimated again in its aligned crop."""
    min_refinement_presence: float = 0.02


_CONFIG = StillImageConfig()
_ROTATIONS_RAD = [quarter * math.pi / 2 for quarter in range(4)]
_MAX_HAND_COUNT = 2


class StillImageEstimator:
    """Finds people and hands in independent images. Each model is loaded on first use."""

    def __init__(
        self, with_silhouette: bool = False, session_config: SessionConfig = DEFAULT_SESSION_CONFIG
    ) -> None:
        self._with_silhouette, self._session_config = with_silhouette, session_config

    @cached_property
    def _pose_search(self) -> StillPoseSearch:
        return StillPoseSearch(
            SingleShotDetector(PERSON_DETECTOR, self._session_config),
            PoseEstimator(self._session_config, self._with_silhouette),
        )

    @cached_property
    def _palm_detector(self) -> SingleShotDetector:
        return SingleShotDetector(PALM_DETECTOR, self._session_config)

    @cached_property
    def _hand_estimator(self) -> HandEstimator:
        return HandEstimator(self._session_config)

    def estimate_poses(self, image: ImageArray) -> list[PoseEstimate]:
        """Return one pose for each person in `image`, most prominent first."""
        return self._pose_search.find_poses(image)

    def detect_performers(self, image: ImageArray) -> list[Performer[PixelKeypoints]]:
        """Return the people in `image` as performers, numbered from the most prominent."""
        size = image.shape[1], image.shape[0]
        return [
            create_tracked_performer(
                number, number, PixelKeypoints(pose.keypoints, pose.world_keypoints, size), pose.silhouette
            )
            for number, pose in enumerate(self.estimate_poses(image), 1)
        ]

    def estimate_hands(self, image: ImageArray) -> list[HandKeypoints]:
        """Return at most two hands in `image`, highest presence score first."""
        height, width = image.shape[:2]
        side_px = _CONFIG.full_image_crop_scale * max(width, height)
        full_crops = [RotatedCrop(width / 2, height / 2, side_px, angle) for angle in _ROTATIONS_RAD]
        hands = self._refine_hands(image, self._detect_hand_crops(image, full_crops[:1]))
        if not any(hand.presence_score >= _CONFIG.sufficient_hand_presence for hand in hands):
            # The palm detector misses a hand that fills the image, so the full image is also tried as a crop.
            hands += self._refine_hands(image, full_crops + self._detect_hand_crops(image, full_crops[1:]))
        if not hands:
            hands = self._search_hand_tiles(image)
        hands.sort(key=lambda hand: -hand.presence_score)
        return _remove_duplicate_hands(hands)[:_MAX_HAND_COUNT]

    def estimate_hand_views(self, image: ImageArray, hand: HandKeypoints) -> list[HandKeypoints]:
        """Return the estimates of `hand` in augmented crops of `image`. Those at odd indexes are mirrored."""
        return self._hand_estimator.estimate_views(image, hand)

    def _search_hand_tiles(self, image: ImageArray) -> list[HandKeypoints]:
        """Return the hands of the first pyramid level that has any, for hands that are small in `image`."""
        height, width = image.shape[:2]
        for tiles in build_tile_pyramid(width, height):
            crops = [
                crop
                for batch in batched(tiles, _CONFIG.tile_batch_size, strict=False)
                for crop in self._detect_hand_crops(image, batch)
            ]
            hands = self._refine_hands(image, crops)
            if hands := [hand for hand in hands if hand.presence_score >= _CONFIG.min_tile_hand_presence]:
                return hands
        return []

    def _detect_hand_crops(self, image: ImageArray, tiles: Sequence[RotatedCrop]) -> list[RotatedCrop]:
        palms = self._palm_detector.detect_objects(image, tiles, _CONFIG.min_palm_score)
        return [_compute_crop_from_palm(palm) for palm in palms[: _CONFIG.max_palm_count]]

    def _refine_hands(self, image: ImageArray, crops: Sequence[RotatedCrop]) -> list[HandKeypoints]:
        """Return the hands that are present in `image` after iteratively aligning `crops` with them."""
        hands = self._hand_estimator.estimate_hands(image, crops)
        for _ in range(_CONFIG.hand_refinement_count):
            crops = [
                compute_hand_crop(hand)
                for hand in hands
                if hand.presence_score > _CONFIG.min_refinement_presence
            ]
            hands = self._hand_estimator.estimate_hands(image, crops)
        return [hand for hand in hands if hand.presence_score >= MIN_HAND_PRESENCE]


def _remove_duplicate_hands(hands: Sequence[HandKeypoints]) -> list[HandKeypoints]:
    """Return `hands` without those that are the same as an earlier one."""
    distinct_hands: list[HandKeypoints] = []
    for hand in hands:
        if not any(is_same_hand(hand, other) for other in distinct_hands):
            distinct_hands.append(hand)
    return distinct_hands


def _compute_crop_from_palm(palm: Detection) -> RotatedCrop:
    wrist, middle_knuckle = palm.keypoints[0], palm.keypoints[2]
    rotation_rad = RotatedCrop.from_points(wrist, middle_knuckle, 1).rotation_rad
    x, y = palm.center + palm.size_px / 2 * np.array([math.sin(rotation_rad), -math.cos(rotation_rad)])
    return RotatedCrop(float(x), float(y), _CONFIG.palm_crop_scale * palm.size_px, rotation_rad)
