"""Features of a moving body, sampled at a fixed rate that is independent of the camera's."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from stagefx.core.arrays import FloatArray
from stagefx.core.joints import JOINT_INDEX
from stagefx.recognition.pose_features import BODY_FEATURE_SPEC, VARIANT_COUNT, PoseFeatures

SAMPLE_RATE_HZ = 20


@dataclass(frozen=True)
class MotionFeatureConfig:
    """The tuning values of resampling and of the features that movements add to a pose's."""

    max_frame_gap_s: float = 0.5
    """A longer gap between frames is a discontinuity, and is not interpolated."""
    baseline_time_constant_s: float = 1.0
    """Heights are relative to their moving average, so that walking up a raked stage is not a jump."""
    heading_scale: float = 1.0
    elevation_scale: float = 1.6
    feature_weight: float = 2.0
    """The weight of each heading and elevation feature."""


_CONFIG = MotionFeatureConfig()
_MOTION_WEIGHTS = np.full((VARIANT_COUNT, 4), _CONFIG.feature_weight)
_SHOULDERS, _HIPS, _KNEES, _ANKLES = (
    [JOINT_INDEX[f"left_{name}"], JOINT_INDEX[f"right_{name}"]]
    for name in ("shoulder", "hip", "knee", "ankle")
)
_VARIANT_ORDER = [0, 1, 3, 2]
"""As estimated, with labels swapped, the anatomical mirror image, and that with its labels swapped."""
_HEADING_SIGNS = np.array([(1, 1), (-1, -1), (1, -1), (-1, 1)])


class FixedRateResampler:
    """Linearly interpolates frames at any rate into samples at `SAMPLE_RATE_HZ`."""

    def __init__(self) -> None:
        self._previous_frame: tuple[float, FloatArray] | None = None
        self._next_sample_s = 0.0

    def is_discontinuous_at(self, at_s: float) -> bool:
        """Return whether `at_s` precedes the previous frame, or follows it by more than `max_frame_gap_s`."""
        return (
            self._previous_frame is not None
            and not 0 <= at_s - self._previous_frame[0] <= _CONFIG.max_frame_gap_s
        )

    def resample_frame(self, values: FloatArray, at_s: float) -> Iterator[FloatArray]:
        """Yield the samples due up to the frame `values` at `at_s`. A discontinuity restarts the sampling."""
        if self._previous_frame is None or self.is_discontinuous_at(at_s):
            self._previous_frame, self._next_sample_s = (at_s, values), at_s
        (previous_s, previous_values), self._previous_frame = self._previous_frame, (at_s, values)
        while self._next_sample_s <= at_s:
            fraction = (self._next_sample_s - previous_s) / (at_s - previous_s) if at_s > previous_s else 1
            self._next_sample_s += 1 / SAMPLE_RATE_HZ
            yield previous_values + fraction * (values - previous_values)


class MotionFeatureExtractor:
    """Extends a body's pose features with its heading and elevation, which represent turns and jumps."""

    def __init__(self) -> None:
        self._baseline: FloatArray | None = None
        """The moving average of the hips' y, the lower ankle's y and the body's size."""

    def extract_features(self, keypoints: FloatArray) -> PoseFeatures:
        """Return the features of the packed `keypoints`, which are the next sample of the sequence."""
        hips, knees, ankles = (keypoints[joints, :2] for joints in (_HIPS, _KNEES, _ANKLES))
        spine = keypoints[_SHOULDERS, :2].mean(axis=0) - hips.mean(axis=0)
        body_size = max(math.hypot(*spine), float(np.hypot(*(knees - ankles).T).max()), 1e-6)
        current = np.array([hips[:, 1].mean(), ankles[:, 1].max(), body_size])
        baseline = current if self._baseline is None else self._baseline
        self._baseline = baseline + (current - baseline) / (_CONFIG.baseline_time_constant_s * SAMPLE_RATE_HZ)

        shoulder_axis = keypoints[_SHOULDERS[0], 3:] - keypoints[_SHOULDERS[1], 3:]
        shoulder_width = math.hypot(*shoulder_axis) + 1e-6
        motion_features = np.empty(_MOTION_WEIGHTS.shape)
        motion_features[:, :2] = _HEADING_SIGNS * _CONFIG.heading_scale * shoulder_axis[::2] / shoulder_width
        motion_features[:, 2:] = _CONFIG.elevation_scale * np.tanh((baseline[:2] - current[:2]) / baseline[2])
        features, weights = BODY_FEATURE_SPEC.extract_features(keypoints)
        return PoseFeatures(
            np.hstack([features[_VARIANT_ORDER], motion_features]),
            np.hstack([weights[_VARIANT_ORDER], _MOTION_WEIGHTS]),
        )


def extract_sequence_features(samples: FloatArray) -> PoseFeatures:
    """Return the motion features of all `samples` of one sequence, stacked along a new first axis."""
    features, weights = zip(*map(MotionFeatureExtractor().extract_features, samples), strict=True)
    return PoseFeatures(np.array(features), np.array(weights))
