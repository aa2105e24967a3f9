"""Building polygons. A point is the complex number x + iy, and a polygon is the last axis of an array."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

type Points = NDArray[np.complexfloating[Any, Any]]

UP_RAD = -np.pi / 2


def build_arcs(
    starts: ArrayLike, angles_rad: ArrayLike, lengths: ArrayLike, bends_rad: ArrayLike, point_count: int = 10
) -> Points:
    """Return paths of `point_count` points that leave `starts` at `angles_rad` and turn by `bends_rad`."""
    start, angle, length, bend = (np.asarray(a)[..., None] for a in (starts, angles_rad, lengths, bends_rad))
    fraction = np.linspace(0, 1, point_count)
    return start + length * fraction * np.exp(1j * (angle + bend * fraction / 2))


def build_strokes(paths: Points, start_widths: ArrayLike, end_widths: ArrayLike = 0) -> Points:
    """Return the outlines of `paths`, whose widths taper from `start_widths` to `end_widths`."""
    start, end = np.asarray(start_widths)[..., None], np.asarray(end_widths)[..., None]
    widths = start + (end - start) * np.linspace(0, 1, paths.shape[-1])
    offsets = 0.5j * widths * np.exp(1j * np.angle(np.gradient(paths, axis=-1)))
    return np.concatenate([paths + offsets, (paths - offsets)[..., ::-1]], axis=-1)


def transform_shape(outline: ArrayLike, origins: ArrayLike, scales: ArrayLike) -> Points:
    """Return a copy of `outline` at each of `origins`. A complex value in `scales` also rotates it."""
    return np.asarray(origins)[..., None] + np.asarray(scales)[..., None] * np.asarray(outline, complex)


def mirror_outline(right_half: ArrayLike) -> Points:
    """Return the polygon that is symmetric about x = 0 and has the points `right_half`."""
    points = np.asarray(right_half, complex)
    return np.concatenate([points, -points.conj()[..., ::-1]], axis=-1)


def build_leaves(
    origins: ArrayLike, angles_rad: ArrayLike, lengths: ArrayLike, aspect: float = 0.4
) -> Points:
    """Return pointed leaves at `origins`, of `angles_rad` and `lengths`. `aspect` is width over length."""
    side = np.array([0, 0.15, 0.4, 0.7, 1]) + 1j * aspect * np.array([0, 0.36, 0.5, 0.33, 0])
    outline = np.concatenate([side, side[-2:0:-1].conj()])
    return transform_shape(outline, origins, np.asarray(lengths) * np.exp(1j * np.asarray(angles_rad)))
