"""A city's skyline with lit windows, across water."""

import math

import numpy as np

from stagefx.backgrounds.scenery.color_scheme import GOLD_RAMP, Mood
from stagefx.backgrounds.scenery.drawing.fields import smooth_step, wrap_coordinate
from stagefx.backgrounds.scenery.drawing.light import add_glow, add_spark
from stagefx.backgrounds.scenery.drawing.scene import Scene
from stagefx.backgrounds.scenery.motifs.lamps import FLAME_LIGHT
from stagefx.backgrounds.scenery.motifs.sky import Sky, draw_sky
from stagefx.backgrounds.scenery.motifs.water import add_reflection


def draw_scene(scene: Scene) -> None:
    """Draw the family on `scene`."""
    horizon = scene.pick_number(0.68, 0.76)
    sky = draw_sky(scene, horizon, scene.pick_number(0.35, 0.65))
    scene.paint_tones(sky.tones.pixels)
    downtown = -math.copysign(scene.pick_number(0.2, 0.6), sky.sun.real) * scene.half_width
    for nearness, max_height in ((0.1, 0.24), (0.4, 0.36), (0.7, 0.42), (1.0, 0.13)):
        left = -scene.half_width - 0.02
        while left < scene.half_width:
            width = (0.028 + 0.035 * nearness) * scene.pick_number(0.6, 1.4)
            envelope = (
                0.3
                + 0.8 * math.exp(-(((left - downtown) / 0.35) ** 2))
                + 0.25 * (left / scene.half_width) ** 2
            )
            height = max_height * envelope * scene.pick_number(0.35, 1.1)
            _draw_building(scene, sky, complex(left + width / 2, horizon), width, height, nearness)
            left += width * scene.pick_number(0.85, 1.1 + 1.2 * (0.3 < nearness < 1))
        region = scene.crop_region(top=horizon - 0.3, bottom=horizon)
        region.paint_color(
            scene.ramp.map_tones(0.66),
            0.42 * (1.15 - nearness) * smooth_step(horizon - 0.3, horizon + 0.05, region.y) ** 2,
        )
    colors = FLAME_LIGHT, GOLD_RAMP.map_tones(0.9), *(ramp.map_tones(0.7) for ramp in scene.accents)
    for point in scene.scatter_points(50, horizon - 0.016, horizon - 0.006):
        color = scene.pick_option(*colors)
        add_spark(scene, point, scene.pick_number(0.001, 0.0024), color * 1.7)
        add_glow(scene, point, 0.06, color * 0.18)
    add_reflection(scene, horizon, 1.6, 0.95)


def _draw_building(
    scene: Scene, sky: Sky, base: complex, width: float, height: float, nearness: float
) -> None:
    region = scene.crop_region(
        base.real - width / 2, base.imag - 1.25 * height, base.real + width / 2, base.imag
    )
    dx, dy = region.get_offsets(base)
    depth = np.minimum(width / 2 - np.abs(dx), height + dy + scene.pick_option(0, 0, 0, 0.4, -0.4) * dx)
    for fraction, extension in ((0.36, 1.05), (0.2, 1.1), (0.016, 1.24))[: scene.pick_option(0, 1, 1, 2, 3)]:
        depth = np.maximum(depth, np.minimum(width * fraction - np.abs(dx), height * extension + dy))
    is_lit_face = region.compute_coverage(dx * math.copysign(1, sky.sun.real - base.real) - width * 0.22)
    tone = (
        sky.haze[region.window] * (0.8 - 0.6 * nearness) * scene.pick_number(0.88, 1.08) + 0.06 * is_lit_face
    )
    region.paint_color(scene.ramp.map_tones(tone), region.compute_coverage(depth))
    pitch_x, pitch_y = scene.pick_number(0.004, 0.007), 0.0045 + 0.003 * nearness
    panes = region.compute_coverage(pitch_x * 0.32 - np.abs(wrap_coordinate(dx, pitch_x)))
    panes = panes * region.compute_coverage(pitch_y * 0.24 - np.abs(wrap_coordinate(dy, pitch_y)))
    occupancy = scene.create_noise()(np.rint(dx / pitch_x) * 0.31, np.rint(dy / pitch_y) * 1.37)
    levels = 0.04 + smooth_step(0.1, 1.5, occupancy + scene.pick_number(-0.6, 0.4))
    color = scene.pick_option(GOLD_RAMP, GOLD_RAMP, scene.ramp).map_tones(0.85)
    gain = (0.25 + 0.75 * nearness) * (0.25 if scene.mood is Mood.DAY else 1)
    region.add_light(
        color, panes * levels * gain * region.compute_coverage(np.minimum(depth, height + dy) - 0.003)
    )
