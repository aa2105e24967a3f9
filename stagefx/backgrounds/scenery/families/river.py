"""A wide, calm river between wooded banks with palms, under mist."""

import numpy as np

from stagefx.backgrounds.scenery.color_scheme import Mood
from stagefx.backgrounds.scenery.drawing.fields import smooth_step
from stagefx.backgrounds.scenery.drawing.scene import Scene
from stagefx.backgrounds.scenery.drawing.shapes import build_strokes
from stagefx.backgrounds.scenery.motifs.land import add_mist, draw_hills, draw_tree_line, scatter_on_profile
from stagefx.backgrounds.scenery.motifs.plants import build_grass, build_palm
from stagefx.backgrounds.scenery.motifs.sky import draw_birds, draw_sky
from stagefx.backgrounds.scenery.motifs.water import add_reflection


def draw_scene(scene: Scene) -> None:
    """Draw the family on `scene`."""
    horizon = scene.pick_number(0.55, 0.66)
    sky = draw_sky(scene, horizon, scene.pick_number(0.4, 0.75))
    draw_hills(scene, sky, horizon, scene.pick_number(0.06, 0.15), 0.14)
    draw_hills(scene, sky, horizon, 0.06, 0.24)
    position = (scene.x - 0.6 * sky.sun.real) / scene.half_width
    for gap, height, contrast in ((0.05, 0.035, 0.38), (0.3, 0.06, 0.58), (0.62, 0.11, 0.84)):
        shift = scene.pick_number(-0.12, 0.12)
        heights = height * smooth_step(gap, gap + 0.3, np.abs(position + shift)) ** 0.6
        draw_tree_line(scene, sky, horizon, heights - 0.002, contrast)
        bases = scatter_on_profile(scene, horizon - heights * 0.3, 6)
        palms = [
            polygons
            for base in bases[np.interp(bases.real, scene.x[0], heights[0]) > 0.7 * height]
            for polygons in build_palm(
                scene, base, height * scene.pick_number(1.5, 2.9), scene.pick_number(-0.2, 0.2)
            )
        ]
        if palms:
            region, mask = sky.tones.rasterize_polygons(palms)
            region.paint_color(np.minimum(region.pixels, sky.haze[region.window] * (1 - contrast)), mask)
    draw_birds(scene, sky.tones, sky.sun - 0.14j - 0.4 * sky.sun.real, 0.15)
    scene.paint_tones(sky.tones.pixels)
    add_reflection(scene, horizon, scene.pick_number(0.6, 1.2))
    add_mist(scene, horizon - 0.005, 0.028, 0.55 if scene.mood is Mood.NIGHT else 0.72, 0.5)
    _draw_boat(
        scene, complex(sky.sun.real * scene.pick_number(0.7, 1.2), horizon + scene.pick_number(0.06, 0.11))
    )
    reeds = scene.scatter_points(260, 1.01, 1.04)
    heights = 0.3 * smooth_step(
        0.45, 1.05, np.abs(reeds.real / scene.half_width + scene.pick_number(-0.15, 0.15))
    )
    scene.paint_polygons([build_grass(scene, reeds, heights)], scene.ramp.map_tones(0.04))


def _draw_boat(scene: Scene, center: complex) -> None:
    """Draw an empty, moored boat with a canopy. A figure in it would compete with the dancer."""
    u = np.linspace(-1, 1, 24)
    hull = np.concatenate([u - 1j * (0.08 + 0.2 * np.abs(u) ** 3), (0.9 * u - 0.2j * u**8)[::-1]])
    canopy = 0.1 + 0.33 * u - 1j * (0.05 + 0.27 * (1 - u**4) ** 0.5)
    pole = build_strokes(np.array([-0.62 + 0j, -0.7 - 0.75j]), 0.016, 0.008)
    scale, color = scene.pick_option(-1, 1) * 0.065, scene.ramp.map_tones(0.08)
    parts = [part.real * scale + 1j * part.imag * abs(scale) for part in (hull, canopy, pole)]
    region, mask = scene.rasterize_polygons([center + part.conj() for part in parts], 0.01)
    ripples = 0.5 + 0.15 * np.sin(region.y * 1100)
    region.paint_color(color, region.apply_blur(mask, 0.002) * ripples)
    scene.paint_polygons([center + part for part in parts], color)
