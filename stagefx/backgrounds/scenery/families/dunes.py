"""Desert dunes with sharp crests, wind ripples and long shadows."""

import cv2
import numpy as np

from stagefx.backgrounds.scenery.color_scheme import ColorRamp, Mood, parse_colors
from stagefx.backgrounds.scenery.drawing.fields import mix_fields, smooth_step
from stagefx.backgrounds.scenery.drawing.scene import Scene
from stagefx.backgrounds.scenery.motifs.land import add_mist, draw_hills
from stagefx.backgrounds.scenery.motifs.sky import draw_sky
from stagefx.backgrounds.scenery.motifs.terrain import compute_shadow_depth, create_ground_grid, paint_terrain

_SAND_RAMP = ColorRamp(parse_colors(["#120a14", "#452832", "#a85a38", "#eda45c", "#ffeec4"]))


def draw_scene(scene: Scene) -> None:
    """Draw the family on `scene`."""
    horizon = scene.pick_number(0.4, 0.52)
    sky = draw_sky(scene, horizon, scene.pick_number(0.1, 0.5))
    draw_hills(scene, sky, horizon + 0.03, 0.06, 0.14)
    side = 1 if sky.sun.real > 0 else -1
    lateral, depth = create_ground_grid(scene, 1.0, 24)
    meander, swell = scene.create_noise("smooth"), scene.create_noise("smooth")
    cycle = side * lateral * 0.62 + depth * scene.pick_number(0.05, 0.3) + scene.pick_number(0, 1)
    cycle += 0.2 * meander(lateral * 0.25, depth * 0.5)
    cycle -= np.floor(cycle)
    # The lee face is short and straight; the windward face is long and rounded.
    profile = np.minimum(cycle / 0.36, (1 - cycle) / 0.64)
    profile = profile * profile * (1.75 - 0.75 * profile)
    swells = swell(lateral * 0.3, depth * 0.3)
    heights = profile * (0.25 + 0.06 * swells) + 0.04 * swells
    # A crest that is sharper than the spacing of the rows would be serrated.
    heights = cv2.GaussianBlur(heights, (1, 13), 0, sigmaY=1.8)
    slope = np.gradient(heights, axis=1) * scene.scale_px / depth
    grain = scene.create_noise("soft")(lateral * 3, depth * 3)
    ripples = np.sin(lateral * side * 240 + depth * 150 + 3.5 * grain) * smooth_step(3.4, 1, depth)
    sunlight = smooth_step(-0.3, 0.75, 0.3 - side * slope + 0.055 * ripples)
    sunlight *= smooth_step(0.02, 0, compute_shadow_depth(lateral, heights, side, 0.36))
    tones = 0.21 + 0.15 * profile + 0.007 * ripples + 0.46 * cv2.GaussianBlur(sunlight, (1, 7), 0, sigmaY=1)
    tones *= {Mood.NIGHT: 1, Mood.DAY: 1.15}.get(scene.mood, 1) * (0.8 + 0.2 * smooth_step(0.7, 3, depth))
    haze = sky.haze[int(horizon * scene.scale_px)]
    tones = mix_fields(tones, haze * 0.93, 1 - np.exp(-((depth / 15) ** 1.4)))
    screen_y = horizon + (0.85 - heights) / depth
    screen_y[0] = 1.1
    mask = paint_terrain(sky.tones, screen_y, tones)
    scene.paint_tones(sky.tones.pixels)
    sandiness = {Mood.NIGHT: 0.12, Mood.DAY: 0.95}.get(scene.mood, 0.65)
    ground = scene.crop_region(top=horizon - 0.02)
    alpha = mask[ground.window] * sandiness * smooth_step(horizon - 0.02, horizon + 0.13, ground.y)
    ground.paint_color(_SAND_RAMP.map_tones(sky.tones.pixels[ground.window]), alpha)
    add_mist(scene, horizon + 0.06, 0.045, 0.68 if scene.mood is not Mood.NIGHT else 0.5, 0.4)
