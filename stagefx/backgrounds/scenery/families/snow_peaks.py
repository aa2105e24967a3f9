"""Snow-covered peaks in raking light, above valleys of cloud."""

import numpy as np

from stagefx.backgrounds.scenery.color_scheme import Mood
from stagefx.backgrounds.scenery.drawing.fields import mix_fields, smooth_step
from stagefx.backgrounds.scenery.drawing.scene import Scene
from stagefx.backgrounds.scenery.motifs.land import add_mist
from stagefx.backgrounds.scenery.motifs.sky import draw_sky
from stagefx.backgrounds.scenery.motifs.terrain import compute_shadow_depth, create_ground_grid, paint_terrain


def draw_scene(scene: Scene) -> None:
    """Draw the family on `scene`."""
    horizon, side = scene.pick_number(0.58, 0.64), scene.pick_option(-1, 1)
    sun = complex(
        side * scene.half_width * (0.7 if scene.mood is Mood.NIGHT else 1.12),
        0.17 if scene.mood is Mood.NIGHT else 0.35,
    )
    sky = draw_sky(scene, horizon, scene.pick_number(0.25, 0.55), sun)
    lateral, depth = create_ground_grid(scene, 1.7, 7.5)
    ridges, detail = scene.create_noise("ridged"), scene.create_noise("ridged")
    crests = ridges(lateral * 0.36, depth * 0.36)
    roughness = detail(lateral * 2.1, depth * 2.1)
    envelope = 0.25 + 0.25 * smooth_step(2, 6, depth)
    summit_x = scene.pick_number(-0.5, 0.5) * scene.half_width
    for x, distance, height in ((summit_x, 5, 1), (summit_x - 0.7, 5.8, 0.7), (summit_x + 0.65, 4.4, 0.55)):
        radius = np.hypot(lateral - (x + scene.pick_number(-0.1, 0.1)) * distance, depth - distance)
        envelope = envelope + height * scene.pick_number(0.85, 1.15) * (1 - radius / 2.3).clip(0) ** 1.3 * 1.4
    heights = (
        envelope * (0.9 + 0.055 * crests)
        + 0.1 * crests
        + 0.009 * roughness
        + 0.002 * scene.create_noise()(lateral * 6, depth * 4)
    )
    heights *= smooth_step(1.4, 2.3, depth)  # The nearest row must lie below the image.
    slope = np.gradient(heights, axis=1) * scene.scale_px / depth
    incline = np.gradient(heights, axis=0) / np.gradient(depth, axis=0) - slope * scene.x
    normal_length = np.sqrt(1 + slope * slope + incline * incline)
    sunlight = ((0.4 - side * slope + 0.3 * incline) / normal_length).clip(0)
    sunlight *= smooth_step(0.06, 0, compute_shadow_depth(lateral, heights, side, 0.4))
    strata = scene.create_noise()(lateral * 12, heights * 26 + lateral * 9)
    rock = smooth_step(
        1.6, 2.1, np.minimum(normal_length, 1.9) + 0.2 * strata + 0.3 * (0.9 - heights).clip(0)
    )
    exposure = 0.92 if scene.mood is Mood.NIGHT else 1
    tones = (0.27 + 0.15 / normal_length + 0.66 * sunlight * smooth_step(0.2, 1.2, heights)) * (
        1 - 0.42 * rock
    )
    tones *= exposure * (0.4 + 0.6 * smooth_step(1.3, 4, depth))
    clouds = scene.create_noise()(lateral * 0.7, depth * 0.9)
    fog = smooth_step(0.85, 0.3, heights + 0.09 * clouds) * smooth_step(1.2, 3.6, depth)
    tones = mix_fields(
        tones, exposure * (0.55 + 0.02 * clouds), np.maximum(fog, 0.85 * smooth_step(5, 8.5, depth))
    )
    screen_y = horizon + (1.25 - np.maximum(heights, 0.14) * 1.5) / depth
    screen_y[0] = 1.1
    paint_terrain(sky.tones, screen_y, tones)
    scene.paint_tones(sky.tones.pixels)
    add_mist(scene, horizon + 0.15, 0.085, 0.64 * exposure, 0.75)
