"""The open sea, with a path of glitter below the sun or moon."""

import math

import numpy as np

from stagefx.backgrounds.scenery.drawing.canvas import Canvas
from stagefx.backgrounds.scenery.drawing.fields import compute_bell, mix_fields, smooth_step
from stagefx.backgrounds.scenery.drawing.scene import Scene
from stagefx.backgrounds.scenery.motifs.land import mask_below
from stagefx.backgrounds.scenery.motifs.sky import Sky, draw_sky


def draw_scene(scene: Scene) -> None:
    """Draw the family on `scene`."""
    horizon = scene.pick_number(0.46, 0.62)
    sky = draw_sky(scene, horizon, scene.pick_number(0.5, 0.8))
    _draw_headlands(scene, sky, horizon)
    scene.paint_tones(sky.tones.pixels)
    water = scene.crop_region(top=horizon)
    distance = (water.y - horizon).clip(0)
    depth = 1 / (distance + 0.035)
    u, v = water.x * depth * 0.62, depth**0.55 * 5.5
    v = v + scene.pick_number(-0.2, 0.2) * u
    swell, chop = scene.create_noise("soft"), scene.create_noise("soft")
    haze = sky.haze[water.window[0].start][None]
    base_tone = mix_fields(haze * 0.82, 0.2 + 0.13 * haze, smooth_step(-0.1, 0.38, distance))
    path = compute_bell(water.x - sky.sun.real, 0.05 + 0.42 * distance)
    calmness = 0.3 + 0.7 * smooth_step(0, 0.16, distance)

    def draw_waves(frame: Canvas, phase: float) -> None:
        heave = swell.sample_drifting(u * 0.55, v * 0.8, phase, 0.1 - 1.1j)
        # Shifting the ripples by the swell's height makes them ride over it.
        ripples = chop.sample_drifting(u * 3.2, (v - 0.13 * heave) * 5.5, phase, 0.8 - 2.2j)
        glints = 0.7 * ripples + 0.6 * chop.sample_drifting(u * 11, (v - 0.13 * heave) * 15, phase, 1 - 2j)
        slope = 0.2 * glints + 0.62 * heave + 0.45 * ripples
        tones = base_tone + calmness * (0.045 * slope + 0.07 * smooth_step(0.2, 1.8, slope))
        tones += path * (0.06 + 0.5 * smooth_step(0.2, 1.3, 0.3 * heave + glints + 0.9 * path - 0.7))
        frame.pixels[:, *water.window] = scene.ramp.map_tones(tones)

    scene.add_animation(draw_waves)


def _draw_headlands(scene: Scene, sky: Sky, horizon: float) -> None:
    position = -math.copysign(1, sky.sun.real) * scene.x / scene.half_width
    for start, height, contrast in ((0.05, 0.05, 0.22), (0.35, 0.1, 0.42), (0.65, 0.16, 0.64))[
        : scene.pick_option(1, 2, 3, 3)
    ]:
        crags = scene.create_noise("ridged")(scene.x * 1.8)
        rise = smooth_step(start, start + 0.4, position + 0.03 * crags) ** 0.6
        region, mask = mask_below(
            sky.tones,
            horizon + 0.003 - height * rise * (1 + 0.13 * crags + 0.06 * scene.create_noise()(scene.x * 7)),
            horizon,
        )
        rock = np.tanh(
            region.compute_slope(scene.create_noise("ridged")(region.x * 7, region.y * 4), 1) * 0.015
        )
        spray = smooth_step(horizon - 0.06, horizon, region.y)
        region.paint_color(sky.haze[region.window] * (1 - contrast * (1 - 0.2 * spray + 0.08 * rock)), mask)
