"""Ranges of mountains that recede into mist, with conifers on the nearest."""

import math

import numpy as np

from stagefx.backgrounds.scenery.drawing.fields import compute_bell, smooth_step
from stagefx.backgrounds.scenery.drawing.scene import Scene
from stagefx.backgrounds.scenery.motifs.land import add_mist, build_ground, mask_below, scatter_on_profile
from stagefx.backgrounds.scenery.motifs.plants import build_pines
from stagefx.backgrounds.scenery.motifs.sky import Sky, draw_birds, draw_sky
from stagefx.core.arrays import FloatArray


def draw_scene(scene: Scene) -> None:
    """Draw the family on `scene`."""
    horizon = scene.pick_number(0.42, 0.54)
    sky = draw_sky(scene, horizon, scene.pick_number(0.25, 0.65))
    range_count, ruggedness = scene.pick_option(6, 7, 8), scene.pick_number(0.8, 1.4)
    valley_x = sky.sun.real * 0.5
    for index in range(range_count):
        nearness = index / (range_count - 1)
        level = horizon + (1 - horizon) * nearness**1.45
        noise, frequency = scene.create_noise("ridged"), 1.3 - 0.85 * nearness
        profile = level - ruggedness * (0.026 + 0.008 * nearness) * noise(scene.x * frequency)
        profile -= 0.007 * scene.create_noise()(scene.x * 2)
        profile -= (0.07 + 0.13 * nearness) * (1 - compute_bell(scene.x - valley_x, 0.65))
        _draw_range(scene, sky, profile, nearness)
    draw_birds(scene, sky.tones, sky.sun * (0.6 + 0j) + 0.03j, 0.2)
    scene.paint_tones(sky.tones.pixels)
    add_mist(scene, horizon + 0.17, 0.07, 0.6, 0.4)


def _draw_range(scene: Scene, sky: Sky, profile: FloatArray, nearness: float) -> None:
    bottom = float(profile.max()) + 0.3
    region, mask = mask_below(sky.tones, profile, bottom)
    if nearness > 0.5:
        bases = scatter_on_profile(scene, profile, 900 - 800 * nearness)
        clumps = smooth_step(-1.2, 1, scene.create_noise("smooth")(bases.real * 4))[0]
        heights = (
            (0.014 + 0.13 * nearness**5) * scene.pick_numbers(0.5, 1, len(bases)) * (0.35 + 0.65 * clumps)
        )
        heights *= 0.6 + 0.6 * np.abs(bases.real) / scene.half_width
        outline = build_ground(scene, profile, bottom)
        region, mask = sky.tones.rasterize_polygons([build_pines(scene, bases, heights), outline])
    below = region.y - region.apply_blur(profile, 0.02)
    wisps = scene.create_noise()(region.x * 1.6, region.y * 5)
    mist = smooth_step(-0.01, 0.15 + 0.14 * nearness, below + 0.018 * wisps)
    gullies = scene.create_noise("ridged")(region.x * 3.4 + 0.1 * wisps, region.y * 2.6)
    relief = np.tanh(region.compute_slope(gullies, -math.copysign(1, sky.sun.real) + 0.5j) * 0.025)
    clarity = (0.17 + 0.77 * nearness**0.85) * (1 - (0.55 - 0.42 * nearness**2) * mist)
    tone = sky.haze[region.window] * (1 - clarity) + 0.028 * (1 - nearness) * relief * (1 - mist)
    region.paint_color(tone, mask)
