"""Banks of cumulus seen from above, lit by a low sun or the moon."""

import math

import numpy as np

from stagefx.backgrounds.scenery.drawing.fields import compute_bell, mix_fields, smooth_step
from stagefx.backgrounds.scenery.drawing.light import compute_rays
from stagefx.backgrounds.scenery.drawing.scene import Scene
from stagefx.backgrounds.scenery.motifs.land import add_mist
from stagefx.backgrounds.scenery.motifs.sky import draw_sky


def draw_scene(scene: Scene) -> None:
    """Draw the family on `scene`."""
    horizon = scene.pick_number(0.5, 0.62)
    sky = draw_sky(scene, horizon, scene.pick_number(0.25, 0.5))
    side, towering = math.copysign(1, sky.sun.real), scene.pick_number(0.16, 0.36)
    for nearness in np.linspace(0, 1, 7).tolist():
        level = horizon + (0.97 - horizon) * nearness**1.6
        size = 0.012 + 0.034 * nearness
        towers = smooth_step(-0.8, 1.6, scene.create_noise("smooth")(scene.x * 1.5))
        profile = level - towering * (0.3 + nearness * (2.4 - 2.2 * nearness)) * towers * (
            1 - compute_bell(scene.x - sky.sun.real * 0.7, 0.5)
        )
        region = sky.tones.crop_region(top=profile.min() - 3 * size, bottom=level + 0.12 + 0.2 * nearness)
        frequency, wisps = 0.1 / size, scene.create_noise()(region.x * 9, region.y * 9)
        lobes = scene.create_noise("billow")(
            region.x * frequency + 0.012 * wisps, region.y * frequency * 1.25 - 0.012 * wisps
        )
        depth = region.y - profile + size * (0.75 * lobes + 0.05 * wisps)
        direction = complex(-side * 0.6, 0.8)
        relief = region.compute_slope(
            region.apply_blur(lobes, size * 0.05) + 1.2 * region.apply_blur(lobes, size * 0.3), direction
        )
        light = smooth_step(-2.6, 3.2, relief * size)
        top_light = np.exp(-depth.clip(0) / (size * 3))
        rim = np.exp(-depth.clip(0) / (size * 0.35))
        haze = sky.haze[region.window]
        tone = (
            haze * (0.72 - 0.32 * nearness)
            + (0.09 + (0.2 + 0.16 * compute_bell(region.x - sky.sun.real, 0.45)) * top_light) * light
            + haze * (0.1 * top_light + 0.12 * rim)
        )
        alpha = smooth_step(-size * 0.06, size * (0.25 + 0.07 * wisps.clip(-2, 2)), depth)
        region.paint_color(mix_fields(haze, tone, 0.45 + 0.55 * nearness**0.6), alpha)
    scene.paint_tones(sky.tones.pixels)
    noise, color = scene.create_noise("soft"), scene.ramp.map_tones(0.85) * 0.07
    scene.add_animation(
        lambda frame, phase: frame.add_light(color, compute_rays(frame, sky.sun, noise, 0.7, phase))
    )
    add_mist(scene, 0.8, 0.09, 0.52, 0.35)
