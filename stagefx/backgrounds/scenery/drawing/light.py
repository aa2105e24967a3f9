"""Glows, points of light and rays."""

import math

import numpy as np
from numpy.typing import ArrayLike

from stagefx.backgrounds.scenery.drawing.canvas import Canvas
from stagefx.backgrounds.scenery.drawing.fields import Field, compute_bell, resize_field, smooth_step
from stagefx.backgrounds.scenery.drawing.noise import NOISE_PERIOD, NoiseField
from stagefx.backgrounds.scenery.drawing.scene import Scene
from stagefx.backgrounds.scenery.drawing.shapes import Points
from stagefx.core.arrays import FloatArray


def add_glow(canvas: Canvas, center: complex, radius: float, color: FloatArray) -> None:
    """Add a glow of `color` to `canvas`, which peaks at `center` and vanishes at `radius`."""
    region = canvas.crop_around(center, radius)
    distance = region.compute_distance(center) / float(radius)
    region.add_light(color, np.square((1 - distance).clip(0)) / (1 + 25 * distance * distance))


def add_spark(canvas: Canvas, center: complex, radius: float, color: FloatArray, streak: complex = 0) -> None:
    """Add a point of `color` and `radius` at `center` to `canvas`, with motion blur along `streak`."""
    radius, streak = float(radius), complex(streak)
    width = math.hypot(radius, 0.6 / canvas.scale_px)
    region = canvas.crop_around(center, 5 * width + 2 * abs(streak))
    dx, dy = region.get_offsets(center)
    direction = streak / abs(streak) if streak else 1 + 0j
    along = (dx * direction.real + dy * direction.imag) / (width + abs(streak))
    across = (dy * direction.real - dx * direction.imag) / width
    squared = along * along + across * across
    region.add_light(color * (radius / width) ** 2, (1 / (1 + squared) ** 1.5 - 0.015).clip(0))


def add_bokeh(
    canvas: Canvas, center: complex, radius: float, color: FloatArray, softness: float = 0.15
) -> None:
    """Add a defocused disc of `color` and `radius` at `center`; `softness` is its edge's relative width."""
    region = canvas.crop_around(center, radius)
    distance = region.compute_distance(center) / float(radius)
    region.add_light(color, smooth_step(1, 1 - softness, distance) * (0.8 + 0.25 * distance * distance))


def accumulate_points(canvas: Canvas, points: Points, weights: ArrayLike, sigma: float) -> FloatArray:
    """Return the density of `points` on `canvas`, with `weights` per unit of area, blurred by `sigma`."""
    row_count, column_count = canvas.shape
    columns = (
        ((points.real - canvas.x[0, 0]) * canvas.scale_px + 1.5).clip(0, column_count + 1).astype(np.intp)
    )
    rows = ((points.imag - canvas.y[0, 0]) * canvas.scale_px + 1.5).clip(0, row_count + 1).astype(np.intp)
    # A border of one pixel collects the points outside the canvas.
    totals = np.bincount(
        (rows * (column_count + 2) + columns).ravel(),
        np.broadcast_to(weights, points.shape).ravel(),
        (row_count + 2) * (column_count + 2),
    )
    density = totals.reshape(row_count + 2, -1)[1:-1, 1:-1].astype(np.float32) * canvas.scale_px**2
    return canvas.apply_blur(density, max(sigma, 0.5 / canvas.scale_px))


def compute_rays(
    canvas: Canvas, source: complex, noise: NoiseField, reach: float, phase: float = 0
) -> FloatArray:
    """Return shafts of light on `canvas` that leave `source`, fade over `reach`, and shift with `phase`."""
    x, y = canvas.get_coarse_grid(3)
    dx, dy = x - source.real, y - source.imag
    distance = np.sqrt(dx * dx + dy * dy)
    angle = np.arctan2(dx, dy) * (3 * NOISE_PERIOD / math.tau)
    shafts = smooth_step(-0.7, 2, noise.sample_drifting(angle, distance * 0.08, phase, 0.35))
    return resize_field(shafts * compute_bell(distance, reach) * smooth_step(0, 0.2, distance), canvas.shape)


def compute_wave(phase: float, offset: Field = 0.0, cycle_count: int = 1) -> FloatArray:
    """Return a sine that makes `cycle_count` cycles as `phase` goes from 0 to 1, from the phase `offset`."""
    return np.sin(math.tau * (phase * cycle_count + offset), dtype=np.float32)


def add_motes(scene: Scene, points: Points, color: FloatArray, radius: float = 0.002) -> None:
    """Animate fireflies or dust in `scene`: sparks of `color`, up to `radius`, that circle near `points`."""
    offsets = scene.pick_numbers(0, 1, 3, len(points))
    radii = radius * scene.pick_numbers(0.55, 1, len(points)) ** 2

    def draw_motes(frame: Canvas, phase: float) -> None:
        centers = points + 0.018 * compute_wave(phase, offsets[0]) + 0.012j * compute_wave(phase, offsets[1])
        levels = 0.6 + 0.4 * compute_wave(phase, offsets[2], 2)
        for center, mote_radius, level in zip(centers, radii, levels, strict=True):
            add_spark(frame, center, mote_radius, color * level)
            add_glow(frame, center, mote_radius * 12, color * level * 0.15)

    scene.add_animation(draw_motes)
