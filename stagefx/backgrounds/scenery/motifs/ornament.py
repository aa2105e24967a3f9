"""Ornaments as fields, in polar or tiled coordinates."""

import math

import cv2
import numpy as np

from stagefx.backgrounds.scenery.drawing.canvas import Canvas
from stagefx.backgrounds.scenery.drawing.fields import compute_bell, smooth_step, wrap_coordinate
from stagefx.backgrounds.scenery.drawing.scene import Scene
from stagefx.core.arrays import FloatArray


def fold_polar(u: FloatArray, v: FloatArray, sector_count: int) -> tuple[FloatArray, FloatArray]:
    """Return the radius of `u` and `v`, and the angle from the axis of the nearest of `sector_count` sectors.

    The angle runs from 0 on the axis to 1 at the sector's edge.
    """
    sectors = np.arctan2(u, v) * (sector_count / math.tau)
    return np.sqrt(u * u + v * v), 2 * np.abs(wrap_coordinate(sectors, 1))


def compute_rosette(u: FloatArray, v: FloatArray, petal_count: int) -> FloatArray:
    """Return the relief, from 0 to 1, of a flower of radius 1 and `petal_count` petals, at `u` and `v`."""
    radius, angle = fold_polar(u, v, petal_count)
    depth = np.minimum(1 - 0.4 * angle**1.6 - radius, (0.9 - angle) * radius * (math.pi / petal_count))
    petals = smooth_step(0, 0.05, depth) - 0.55 * smooth_step(0.08, 0.13, depth)
    return petals * smooth_step(0.27, 0.32, radius) + smooth_step(0.2, 0.15, radius)


def compute_petal_tip(angle: FloatArray) -> FloatArray:
    """Return the outline of a lotus petal: its height, from 1 where `angle` is 0 to 0 where it is 1."""
    return 0.68 * np.sqrt((1 - angle * angle).clip(0)) + 0.32 * (1 - angle) ** 3


def subdue_ornament(scene: Scene) -> FloatArray:
    """Fade `scene` behind the dancer, whose outline a pattern would hide; return the remaining opacity."""
    fade = 0.68 * compute_bell(scene.compute_distance(0.8j, 0.95), 0.36)
    scene.paint_color(scene.ramp.map_tones(0.22), fade)
    return 1 - fade


def compute_edge_distance(canvas: Canvas, level: FloatArray) -> FloatArray:
    """Return the approximate signed distance on `canvas` to the contour at which `level` is 0."""
    gradient = cv2.magnitude(canvas.compute_slope(level, 1), canvas.compute_slope(level, 1j))
    return level / np.maximum(gradient, 1)
