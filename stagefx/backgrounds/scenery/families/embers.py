"""A low fire, with embers that rise through smoke."""

import numpy as np

from stagefx.backgrounds.scenery.color_scheme import FIRE_RAMP, create_color
from stagefx.backgrounds.scenery.drawing.canvas import Canvas
from stagefx.backgrounds.scenery.drawing.fields import compute_bell, resize_field, smooth_step
from stagefx.backgrounds.scenery.drawing.light import add_bokeh, add_spark
from stagefx.backgrounds.scenery.drawing.scene import Scene
from stagefx.backgrounds.scenery.drawing.shapes import Points
from stagefx.core.arrays import FloatArray


def draw_scene(scene: Scene) -> None:
    """Draw the family on `scene`."""
    wind, bias = scene.pick_number(-0.35, 0.35), scene.pick_number(-1, 1)
    x, y = scene.get_coarse_grid(2)
    position = x / scene.half_width
    reach = scene.pick_number(0.06, 0.16) + scene.pick_number(0.12, 0.45) * smooth_step(
        0.15, 1, np.abs(position)
    ) * (1 + bias * position)
    curl, plumes = scene.create_noise("soft"), scene.create_noise()
    swirl = curl(x * 1.4, y * 1.4)
    smoke = smooth_step(-1.2, 2.2, plumes((x + wind * y) * 1.7 + 0.13 * swirl, y * 1.1 - 0.13 * swirl))
    scene.paint_tones(resize_field((0.1 + 0.17 * smoke) * (1.1 - 0.9 * y * y), scene.shape))
    firelight = np.exp((y - 1) / (reach * 0.9 + 0.16)) * (0.35 + 0.65 * smoke)
    scene.add_light(create_color(0.85, 0.2, 0.02), resize_field(firelight, scene.shape))
    tongues, turbulence = scene.create_noise(), scene.create_noise("soft")

    def draw_fire(frame: Canvas, phase: float) -> None:
        rise = 1 - y
        # Much faster flames would exceed the limit for red flashes.
        warp = turbulence.sample_drifting(x * 5, y * 4.5, phase, -1.7j)
        u = (x - wind * rise * rise) * 6.5 + warp * (0.08 + 0.45 * rise)
        value = tongues.sample_drifting(u, y * 2.1 + 0.06 * warp, phase, -1.5j)
        heat = 0.85 - rise / reach + 0.27 * value
        sheets = tongues.sample_drifting(x * 8 + 0.3 * warp + 3, y * 4 + 0.1 * warp, phase, -1.8j)
        tones = smooth_step(-0.25, 0.5, heat) * (0.25 + 0.42 * heat + 0.26 * compute_bell(sheets, 0.55))
        frame.pixels += FIRE_RAMP.map_tones(resize_field(tones.clip(0, 1), frame.shape)) * 0.9

    scene.add_animation(draw_fire)
    _add_embers(scene, wind)


def _add_embers(scene: Scene, wind: float) -> None:
    origins = scene.scatter_points(220, 0.85, 1.05)
    count = len(origins)
    offsets, sizes, climbs = scene.pick_numbers(0, 1, 3, count)
    drifts, speeds = wind + scene.pick_numbers(-0.3, 0.3, count), scene.rng.integers(1, 3, count)

    def compute_positions(ages: FloatArray) -> Points:
        rise = ages * (0.4 + 0.75 * climbs)
        return origins + rise * (drifts * ages - 1j) + 0.05 * ages * np.sin(rise * 9 + offsets * 40)

    def draw_embers(frame: Canvas, phase: float) -> None:
        ages = (phase * speeds + offsets) % 1
        positions = compute_positions(ages)
        streaks = (compute_positions(ages + 0.003 * speeds) - positions) * (0.4 + sizes)
        levels = smooth_step(0, 0.1, ages) * smooth_step(1, 0.6, ages)
        for position, streak, size, age, level in zip(positions, streaks, sizes, ages, levels, strict=True):
            color = create_color(2.4, 1.3 - 0.8 * age, 0.4 - 0.35 * age) * level
            if size > 0.95:
                add_bokeh(frame, position, 0.008 + (size - 0.95) * 0.3, color * 0.09, 0.5)
            else:
                add_spark(frame, position, 0.0006 + 0.0015 * size**3, color, streak)

    scene.add_animation(draw_embers)
