"""Tracking of each performer's hands from their wrists, at the frame's full resolution."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from stagefx.core.arrays import FloatArray, ImageArray
from stagefx.core.joints import JOINT_INDEX
from stagefx.core.performer import HandKeypoints, Side
from stagefx.inference.sessions import SessionConfig
from stagefx.vision.estimators.hands import MIN_HAND_PRESENCE, HandEstimator, compute_hand_crop, is_same_hand
from stagefx.vision.estimators.pose import PoseEstimate
from stagefx.vision.preprocessing.crops import RotatedCrop

SIDES: tuple[Side, ...] = ("left", "right")


@dataclass(frozen=True)
class HandTrackingConfig:
    """The tuning values of `HandTracker`."""

    hand_to_body_crop_ratio: float = 0.095
    """The expected side of a hand's crop, relative to the body's."""
    min_crop_side_px: int = 24
    """Smaller hands are not tracked, since the model then often takes a sleeve or a face for one."""
    min_wrist_confidence: float = 0.05
    crop_center_ratio: float = 0.9
    """The position of a new crop's centre, from the wrist at 0 to the knuckles at 1."""
    search_transforms: tuple[tuple[float, float], ...] = (
        (1.15, 0),
        (1.15, 0),
        (1.4, 0),
        (1.2, 0.4),
        (0.85, 0),
        (1.2, -0.4),
        (1.15, 0),
    )
    """The scale and rotation in radians of the arm's crop, in successive frames while a hand is missing.

    Their number is odd, so that each is used both with and without smoothing.
    """
    smoothing_px: float = 1.8
    """The box filter for a small hand, whose magnified compression artefacts can make the model reject it.

    It harms other hands, so it is applied only after a failure without it.
    """
    max_smoothed_side_px: int = 110
    """A larger crop is never smoothed."""
    max_smoothed_frame_count: int = 8
    """After this many consecutive frames with smoothing, a hand is estimated without it again."""
    min_tracked_presence: float = 0.25
    """A hand with motion blur stays tracked down to this score, though no mudra is matched on it."""
    min_retry_presence: float = 0.1
    max_crop_offset: float = 0.12
    """Inference is repeated on a hand above `min_retry_presence` whose crop is misaligned by more."""
    retry_presence_bonus: float = 0.1
    """The advantage of the repeated estimate over the first."""
    max_wrist_offset_ratio: float = 0.7
    """A hand is rejected if it is farther from the body's wrist, relative to the expected crop side."""
    max_overlapping_offset_ratio: float = 0.25
    """The limit if it also coincides with the other hand. It is not 0, since joined palms do coincide."""


_CONFIG = HandTrackingConfig()


class _HandKey(NamedTuple):
    track_id: int
    side: Side


class _HandState(NamedTuple):
    """A hand's crop and the body's wrist position in the previous frame."""

    crop: RotatedCrop
    wrist: FloatArray
    smoothed_frame_count: int
    """The number of consecutive frames in which the hand was found with smoothing."""


class _HandEstimate(NamedTuple):
    hand: HandKeypoints
    is_smoothed: bool


class HandTracker:
    """Estimates both hands of up to `max_performers`, each in a crop predicted from the previous frame."""

    def __init__(self, session_config: SessionConfig, max_performers: int) -> None:
        self._estimator = HandEstimator(session_config)
        self._estimator.session.warm_up(len(SIDES) * max_performers)
        self._states: dict[_HandKey, _HandState] = {}
        self._miss_counts: dict[_HandKey, int] = {}

    def track_hands(
        self, image: ImageArray, poses: Mapping[int, PoseEstimate]
    ) -> dict[int, dict[Side, HandKeypoints]]:
        """Return the hands in `image` of each of `poses`. Both mappings are keyed by track ID."""
        wrists = {
            _HandKey(track_id, side): wrist[:2]
            for track_id, pose in poses.items()
            if _estimate_crop_side_px(pose) >= _CONFIG.min_crop_side_px
            for side in SIDES
            if (wrist := pose.keypoints[JOINT_INDEX[f"{side}_wrist"]])[2] > _CONFIG.min_wrist_confidence
        }
        crops = {key: self._predict_crop(key, wrist, poses[key.track_id]) for key, wrist in wrists.items()}
        return self._assign_hands(self._estimate_with_retry(image, crops, poses), wrists, poses)

    def _predict_crop(self, key: _HandKey, wrist: FloatArray, pose: PoseEstimate) -> RotatedCrop:
        if (state := self._states.get(key)) is None:
            return _compute_search_crop(pose, key.side, self._miss_counts.get(key, 0))
        crop = state.crop.translate_by(*(wrist - state.wrist).tolist())
        return _set_smoothing(crop, state.smoothed_frame_count % _CONFIG.max_smoothed_frame_count > 0)

    def _estimate_crops(
        self, image: ImageArray, crops: Mapping[_HandKey, RotatedCrop]
    ) -> dict[_HandKey, _HandEstimate]:
        hands = self._estimator.estimate_hands(image, list(crops.values()))
        return {
            key: _HandEstimate(hand, crop.smoothing_px > 0)
            for (key, crop), hand in zip(crops.items(), hands, strict=True)
        }

    def _estimate_with_retry(
        self, image: ImageArray, crops: Mapping[_HandKey, RotatedCrop], poses: Mapping[int, PoseEstimate]
    ) -> dict[_HandKey, _HandEstimate]:
        """Estimate a hand in each of `crops` of `image`, retrying from `poses` if lost or misaligned."""
        estimates = self._estimate_crops(image, crops)
        retry_crops = {}
        for key, (hand, is_smoothed) in estimates.items():
            aligned_crop = compute_hand_crop(hand)
            if hand.presence_score < MIN_HAND_PRESENCE and (state := self._states.get(key)):
                if state.smoothed_frame_count and not is_smoothed:
                    retry_crops[key] = _set_smoothing(crops[key], True)
                else:
                    arm_crop = _compute_search_crop(poses[key.track_id], key.side, 0)
                    retry_crops[key] = _set_smoothing(arm_crop, not is_smoothed)
            elif (
                hand.presence_score > _CONFIG.min_retry_presence
                and crops[key].measure_offset(aligned_crop) > _CONFIG.max_crop_offset
            ):
                retry_crops[key] = _set_smoothing(aligned_crop, is_smoothed)
        for key, retry in self._estimate_crops(image, retry_crops).items():
            if retry.hand.presence_score + _CONFIG.retry_presence_bonus >= estimates[key].hand.presence_score:
                estimates[key] = retry
        return estimates

    def _assign_hands(
        self,
        estimates: Mapping[_HandKey, _HandEstimate],
        wrists: Mapping[_HandKey, FloatArray],
        poses: Mapping[int, PoseEstimate],
    ) -> dict[int, dict[Side, HandKeypoints]]:
        """Return by track ID the `estimates` near their `wrists` in `poses`, and store their state.

        Of two duplicates, the one nearer to its wrist is kept.
        """
        accepted: dict[int, dict[Side, HandKeypoints]] = {track_id: {} for track_id in poses}
        previous_states, self._states = self._states, {}
        offsets_px = {
            key: np.linalg.norm(hand.points[0, :2] - wrists[key]) for key, (hand, _) in estimates.items()
        }
        for key in sorted(estimates, key=lambda key: offsets_px[key]):
            (hand, is_smoothed), performer_hands = estimates[key], accepted[key.track_id]
            offset_ratio = offsets_px[key] / _estimate_crop_side_px(poses[key.track_id])
            is_duplicate = offset_ratio > _CONFIG.max_overlapping_offset_ratio and any(
                is_same_hand(hand, other) for other in performer_hands.values()
            )
            state = previous_states.get(key)
            min_presence = _CONFIG.min_tracked_presence if state else MIN_HAND_PRESENCE
            is_near_wrist = offset_ratio < _CONFIG.max_wrist_offset_ratio
            if hand.presence_score >= min_presence and is_near_wrist and not is_duplicate:
                performer_hands[key.side] = hand
                smoothed_count = (state.smoothed_frame_count if state else 0) + 1 if is_smoothed else 0
                self._states[key] = _HandState(compute_hand_crop(hand), wrists[key], smoothed_count)
        self._miss_counts = {
            key: self._miss_counts.get(key, 0) + 1 for key in estimates if key not in self._states
        }
        return accepted


def _set_smoothing(crop: RotatedCrop, should_smooth: bool) -> RotatedCrop:
    """Return `crop` with smoothing if `should_smooth` and it is small enough, and otherwise without."""
    is_smoothed = should_smooth and crop.side_px <= _CONFIG.max_smoothed_side_px
    return crop._replace(smoothing_px=_CONFIG.smoothing_px if is_smoothed else 0.0)


def _compute_search_crop(pose: PoseEstimate, side: Side, miss_count: int) -> RotatedCrop:
    """Return the crop in which to search for the hand on `side` of `pose` after `miss_count` failures.

    It differs from frame to frame, since a hand that is held still would fail in the same crop every time.
    """
    scale, rotation_rad = _CONFIG.search_transforms[miss_count % len(_CONFIG.search_transforms)]
    crop = _compute_crop_from_arm(pose, side)
    crop = crop._replace(side_px=scale * crop.side_px, rotation_rad=crop.rotation_rad + rotation_rad)
    return _set_smoothing(crop, miss_count % 2 == 1)


def _estimate_crop_side_px(pose: PoseEstimate) -> float:
    return _CONFIG.hand_to_body_crop_ratio * pose.next_crop.side_px


def _compute_crop_from_arm(pose: PoseEstimate, side: Side) -> RotatedCrop:
    """Return the crop of the hand on `side`, from the coarse hand keypoints of `pose`."""
    wrist, index_knuckle, pinky_knuckle = (
        pose.keypoints[JOINT_INDEX[f"{side}_{name}"], :2] for name in ("wrist", "index", "pinky")
    )
    middle_knuckle = (2 * index_knuckle + pinky_knuckle) / 3
    rotation_rad = RotatedCrop.from_points(wrist, middle_knuckle, 1).rotation_rad
    x, y = wrist + _CONFIG.crop_center_ratio * (middle_knuckle - wrist)
    return RotatedCrop(float(x), float(y), _estimate_crop_side_px(pose), rotation_rad)
