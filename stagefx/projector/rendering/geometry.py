"""Rectangle fitting and perspective transforms."""

import numpy as np
from pygame import FRect, Rect

from stagefx.core.arrays import FloatArray
from stagefx.core.projector_state import UNIT_SQUARE, Corners, ImageFit

Size = tuple[int, int]

_MIN_HOMOGENEOUS_WEIGHT = 0.05
"""A point with a lower weight is near or beyond the horizon of the screen's plane."""


def compute_fit_rects(
    source_size: tuple[float, float], screen_size: Size, fit: ImageFit
) -> tuple[FRect, Rect]:
    """Return the visible part of `source_size` and the part of `screen_size` that it covers under `fit`."""
    source, screen = FRect((0, 0), source_size), FRect((0, 0), screen_size)
    crop = screen.fit(source).clip(source) if fit == "fill" else source
    target = source.fit(screen) if fit == "contain" else screen
    return crop, Rect(round(target.x), round(target.y), max(1, round(target.w)), max(1, round(target.h)))


def compute_screen_homography(corners: Corners, screen_size: Size) -> FloatArray:
    """Return the 3 by 3 homography from `corners` to the pixel corners of a screen of `screen_size`."""
    equations = []
    for (x, y), (u, v) in zip(corners, UNIT_SQUARE, strict=True):
        equations += [(x, y, 1, 0, 0, 0, -u * x, -u * y, -u), (0, 0, 0, x, y, 1, -v * x, -v * y, -v)]
    homography = np.linalg.svd(np.array(equations))[2][-1].reshape(3, 3)
    # Normalised so that points on the screen have a positive weight, and points beyond its horizon do not.
    return np.diag((*screen_size, 1)) @ homography / (homography[2] @ (*np.mean(corners, axis=0), 1))


def transform_points(homography: FloatArray, points: FloatArray) -> FloatArray:
    """Return the rows of x and y in `points` mapped by `homography`, with NaN beyond its horizon."""
    homogeneous = points @ homography[:, :2].T + homography[:, 2]
    weights = homogeneous[:, 2:]
    return homogeneous[:, :2] / np.where(weights > _MIN_HOMOGENEOUS_WEIGHT, weights, np.nan)
