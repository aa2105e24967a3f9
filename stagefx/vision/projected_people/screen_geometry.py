"""Where a body stands relative to the calibrated screen."""

import cv2
import numpy as np

from stagefx.core.arrays import FloatArray
from stagefx.core.projector_state import Corners, Point


class ScreenPolygon:
    """The screen with `corners` in fractions of a camera frame of `frame_size`, in that frame's pixels."""

    def __init__(self, corners: Corners, frame_size: tuple[int, int]) -> None:
        self._corners_px = np.multiply(corners, frame_size).astype(np.float32)

    def contains_point(self, point_px: Point) -> bool:
        """Return whether `point_px` is on the screen."""
        return cv2.pointPolygonTest(self._corners_px, point_px, measureDist=False) >= 0

    def measure_distances_outside(self, points_px: FloatArray) -> FloatArray:
        """Return how far each row of `points_px` is beyond the screen's edges. It is negative inside."""
        edges = np.roll(self._corners_px, -1, axis=0) - self._corners_px
        normals = edges[:, ::-1] * (1, -1) / np.linalg.norm(edges, axis=1, keepdims=True)
        normals *= np.sign(cv2.contourArea(self._corners_px, oriented=True))
        return (points_px @ normals.T - (self._corners_px * normals).sum(axis=1)).max(axis=1)

    def is_upright(self, max_taper_ratio: float, min_height_ratio: float) -> bool:
        """Return whether the screen has the perspective of a wall rather than of a floor.

        On a floor, the lower edge is more than `max_taper_ratio` times as long as the upper one, or the
        distance between them is foreshortened to less than `min_height_ratio` of that length.
        """
        next_corners = np.roll(self._corners_px, -1, axis=0)
        lengths = np.linalg.norm(next_corners - self._corners_px, axis=1)
        midpoint_ys = (next_corners + self._corners_px)[:, 1] / 2
        # A mirrored or rotated view can make any edge the lower one.
        lower = int(midpoint_ys.argmax())
        upper = (lower + 2) % 4
        return bool(
            lengths[lower] <= max_taper_ratio * lengths[upper]
            and midpoint_ys[lower] - midpoint_ys[upper] >= min_height_ratio * lengths[lower]
        )
