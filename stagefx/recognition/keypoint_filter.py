"""Smoothing each tracked performer's keypoints over time, as far as their pixels are still."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from stagefx.core.arrays import FloatArray
from stagefx.core.joints import LIMB_JOINTS, MIRRORED_JOINTS
from stagefx.core.observations import STILLNESS_WINDOW_S
from stagefx.core.performer import Performer, PixelKeypoints
from stagefx.recognition.pose_features import pack_body_keypoints


@dataclass(frozen=True)
class KeypointFilterConfig:
    """The time constant of the low-pass filter, which is interpolated linearly from the limbs' motion."""

    motions: tuple[float, float] = (0.02, 0.06)
    time_constants_s: tuple[float, float] = (0.15, 0.0)
    """The value at each of `motions`. A moving body is not filtered, so the filter delays no cue."""


_CONFIG = KeypointFilterConfig()
_HIP_ROWS = slice(2, 4)
"""The hips within `LIMB_JOINTS`."""
_SWAPPED_LIMB_ROWS = np.arange(len(LIMB_JOINTS)) ^ 1
_SWAPPED_JOINTS = list(MIRRORED_JOINTS)


class FilteredKeypoints(NamedTuple):
    """One performer's smoothed keypoints in one frame."""

    values: FloatArray
    """In the layout of `pack_body_keypoints`."""
    motion: float
    """How far the limbs moved during `STILLNESS_WINDOW_S`, relative to the hips and the body's size."""


class _LimbSample(NamedTuple):
    at_s: float
    points: FloatArray
    """The model's limb joints, relative to the hips and the body's size."""
    flow_points: FloatArray
    """The running sum of the optical flow at those joints, in the same units."""


class _TrackFilter:
    def __init__(self, keypoints: FloatArray) -> None:
        self._values = keypoints
        self._samples: deque[_LimbSample] = deque()

    def filter_frame(self, keypoints: FloatArray, flow: FloatArray | None, at_s: float) -> FilteredKeypoints:
        points = _normalize_limbs(keypoints)
        previous = self._samples[-1] if self._samples else _LimbSample(at_s, points, points)
        # The model swaps left and right in side views, which is no motion and must not be averaged.
        if (
            np.square(points[_SWAPPED_LIMB_ROWS] - previous.points).sum()
            < np.square(points - previous.points).sum()
        ):
            keypoints, points = keypoints[_SWAPPED_JOINTS], points[_SWAPPED_LIMB_ROWS]
            flow = None if flow is None else flow[_SWAPPED_LIMB_ROWS]
        steps = points - previous.points
        if flow is not None:
            flow = flow - flow[_HIP_ROWS].mean(axis=0)
            steps = np.where(np.isnan(flow), steps, flow)
        self._samples.append(_LimbSample(at_s, points, previous.flow_points + steps))
        while len(self._samples) > 2 and at_s - self._samples[0].at_s > STILLNESS_WINDOW_S:
            self._samples.popleft()
        motion = self._measure_motion(keypoints[LIMB_JOINTS, 2])
        time_constant_s = float(np.interp(motion, _CONFIG.motions, _CONFIG.time_constants_s))
        retention = math.exp((previous.at_s - at_s) / time_constant_s) if time_constant_s else 0.0
        self._values = keypoints + retention * (self._values - keypoints)
        return FilteredKeypoints(self._values, motion)

    def _measure_motion(self, confidences: FloatArray) -> float:
        """Return the median displacement from the first half of the samples, weighted by `confidences`.

        It is the smaller of those by joints and by flow: joints jitter in costume, and flow on plain cloth.
        """
        points = np.array([sample[1:] for sample in self._samples])
        squared_distances = np.square(points[: (len(points) + 1) // 2] - points[-1]).sum(axis=-1)
        mean_squares = np.sort(squared_distances @ confidences / (confidences.sum() + 1e-9), axis=0)
        return math.sqrt(mean_squares[len(mean_squares) // 2].min())


class KeypointFilter:
    """Smooths the keypoints of every track, and measures its motion."""

    def __init__(self) -> None:
        self._filters: dict[int, _TrackFilter] = {}

    def filter_performers(
        self, performers: Sequence[Performer[PixelKeypoints]], at_s: float
    ) -> dict[int, FilteredKeypoints]:
        """Return, by track ID, the result for each of `performers` at `at_s` whose keypoints are finite."""
        previous_filters, self._filters, results = self._filters, {}, {}
        for performer in performers:
            track_id, keypoints = performer.track_id, pack_body_keypoints(performer)
            if np.isfinite(keypoints).all():
                track_filter = self._filters[track_id] = previous_filters.get(track_id) or _TrackFilter(
                    keypoints
                )
                results[track_id] = track_filter.filter_frame(keypoints, performer.keypoints.limb_flow, at_s)
        return results


def _normalize_limbs(keypoints: FloatArray) -> FloatArray:
    """Return the limb joints of `keypoints` relative to the hips, so travelling in a pose is not motion."""
    points = keypoints[LIMB_JOINTS, :2]
    return (points - points[_HIP_ROWS].mean(axis=0)) / (math.hypot(*np.ptp(points, axis=0)) + 1e-9)
