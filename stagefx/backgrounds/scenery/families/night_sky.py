"""The Milky Way above a dark horizon."""

import cmath

import numpy as np

from stagefx.backgrounds.scenery.color_scheme import GOLD_RAMP
from stagefx.backgrounds.scenery.drawing.canvas import Canvas
from stagefx.backgrounds.scenery.drawing.fields import compute_bell, smooth_step
from stagefx.backgrounds.scenery.drawing.light import accumulate_points, add_glow, add_spark, compute_wave
from stagefx.backgrounds.scenery.drawing.scene import Scene
from stagefx.backgrounds.scenery.motifs.land import mask_below, scatter_on_profile
from stagefx.backgrounds.scenery.motifs.plants import build_pines


def draw_scene(scene: Scene) -> None:
    """Draw the family on `scene`."""
    core = complex(scene.pick_number(-0.45, 0.45) * scene.half_width, scene.pick_number(0.36, 0.52))
    axis = cmath.rect(1, scene.pick_option(-1, 1) * scene.pick_number(0.3, 0.95))
    dx, dy = scene.get_offsets(core)
    along = dx * axis.real + dy * axis.imag
    across = dy * axis.real - dx * axis.imag - 0.1 * along * along
    clouds, dust = (
        scene.create_noise()(along * 3, across * 4),
        scene.create_noise()(along * 3.2, across * 5.5),
    )
    bulge = compute_bell(along, 0.45)
    band = compute_bell(across + 0.012 * clouds, 0.12 + 0.08 * bulge) * (0.5 + 0.5 * bulge)
    lanes = smooth_step(-0.6, 2.8, 0.8 * dust + 1.7 * compute_bell(across + 0.02 * clouds, 0.04) - 0.35)
    glow = band * (1 + 0.17 * clouds) * (1 - 0.85 * lanes)
    base = 0.15 + 0.45 * scene.y**3.5 + 0.11 * compute_bell(across, 0.36)
    scene.paint_tones(base + 0.44 * glow)
    scene.add_light(
        scene.accents[0].map_tones(0.55), 0.3 * band * smooth_step(-1, 2, -clouds) * (1 - 0.6 * lanes)
    )
    scene.add_light(GOLD_RAMP.map_tones(0.75), 0.3 * glow * glow * bulge)
    field = scene.scatter_points(4500)
    cluster = scene.scatter_offsets(scene.scale_count(9000))
    stars = np.concatenate(
        [field, core + axis * (cluster.real * (0.3 + scene.half_width) + 0.11j * cluster.imag)]
    )
    weights = 3.2e-6 * (0.07 + scene.pick_numbers(0, 1, len(stars)) ** 14)
    starlight = (
        accumulate_points(scene, stars, weights, 0.00055) * (1 - 0.8 * lanes * band) * (1 - scene.y**3)
    )
    scene.add_light(scene.ramp.map_tones(0.97), starlight)
    _add_bright_stars(scene)
    for level, tone in ((0.83, 0.3), (0.88, 0.17), (0.97, 0.04)):
        profile = (
            level
            - 0.022 * scene.create_noise("ridged")(scene.x * (0.7 + 3.5 * tone))
            - 0.05 * (scene.x / scene.half_width) ** 2
        )
        region, mask = mask_below(scene, profile)
        region.paint_color(scene.ramp.map_tones(tone * (1 + 3 * (region.y - level))), mask)
    bases = scatter_on_profile(scene, profile + 0.01, 34)
    heights = (0.03 + 0.26 * np.abs(bases.real / scene.half_width) ** 3) * scene.pick_numbers(
        0.4, 1, len(bases)
    )
    scene.paint_polygons([build_pines(scene, bases, heights)], scene.ramp.map_tones(0.04))


def _add_bright_stars(scene: Scene) -> None:
    stars = scene.scatter_points(45, 0, 0.75)
    radii, offsets = (
        0.0007 + 0.0014 * scene.pick_numbers(0, 1, len(stars)) ** 4,
        scene.pick_numbers(0, 1, len(stars)),
    )
    colors = scene.ramp.map_tones(0.92), scene.ramp.map_tones(1.0), GOLD_RAMP.map_tones(0.95)

    def draw_stars(frame: Canvas, phase: float) -> None:
        for index, level in enumerate(1.2 + 0.45 * compute_wave(phase, offsets, 3)):
            add_spark(frame, stars[index], radii[index], colors[index % 3] * level)
            add_glow(frame, stars[index], radii[index] * 14, colors[index % 3] * level * 0.09)

    scene.add_animation(draw_stars)
