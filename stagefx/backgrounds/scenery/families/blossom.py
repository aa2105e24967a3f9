"""Flowering branches before a large moon, with falling petals."""

import cmath
import math

import numpy as np

from stagefx.backgrounds.scenery.drawing.canvas import Canvas
from stagefx.backgrounds.scenery.drawing.fields import compute_bell, mix_fields, smooth_step
from stagefx.backgrounds.scenery.drawing.scene import Scene
from stagefx.backgrounds.scenery.drawing.shapes import build_leaves
from stagefx.backgrounds.scenery.motifs.land import draw_hills
from stagefx.backgrounds.scenery.motifs.ornament import fold_polar
from stagefx.backgrounds.scenery.motifs.plants import grow_branches
from stagefx.backgrounds.scenery.motifs.sky import draw_moon, draw_sky


def draw_scene(scene: Scene) -> None:
    """Draw the family on `scene`."""
    side = scene.pick_option(-1, 1)
    moon = complex(side * scene.pick_number(-0.2, 0.25) * scene.half_width, scene.pick_number(0.27, 0.36))
    sky = draw_sky(scene, 0.9, 0.2, moon)
    draw_moon(scene, sky.tones, moon, scene.pick_number(0.14, 0.22))
    for level, height, contrast in ((0.9, 0.25, 0.16), (0.95, 0.18, 0.34), (1.01, 0.13, 0.6)):
        draw_hills(scene, sky, level, height, contrast)
    scene.paint_tones(sky.tones.pixels)
    reach = min(1.5, 0.4 + 0.7 * scene.half_width)
    for edge, level, length, defocus in (
        (-side, 0.25, 0.22, 0.005),
        (side, 0.1, 0.26, 0.004),
        (side, 0.62, 0.15, 0.003),
        (-side, 0.1, 0.22, 0),
        (side, 0.3, 0.29, 0),
    ):
        start = complex(edge * (scene.half_width + 0.04), level + scene.pick_number(-0.08, 0.08))
        _draw_bough(scene, start, length * reach, defocus)
    _add_petals(scene, -side)


def _draw_bough(scene: Scene, start: complex, length: float, defocus: float) -> None:
    angle_rad = cmath.phase(complex(-math.copysign(1, start.real), scene.pick_number(-0.2, 0.05)))
    limbs, twigs = grow_branches(scene, np.array([start]), np.array([angle_rad]), length, 0.1 * length, 5)
    forks = np.array([limbs[0][0, 3], limbs[0][0, 11], limbs[1][0, 3]])
    shoots, shoot_twigs = grow_branches(
        scene, forks, angle_rad + np.array([0.7, -0.7, -0.4]), 0.45 * length, 0.03 * length, 3
    )
    limbs, twigs = limbs + shoots, np.concatenate([twigs, shoot_twigs])
    centers = twigs.repeat(4) + 0.012 * scene.scatter_offsets(4 * len(twigs))

    centers = scene.rng.permutation(centers)[:: 2 if defocus else 1]
    region, mask = scene.rasterize_polygons(limbs, 3 * defocus)
    rim = region.compute_slope(region.apply_blur(mask, 0.003), 1j).clip(0)
    bark = scene.create_noise()(region.x * 14, region.y * 40)
    region.paint_color(
        scene.ramp.map_tones(0.1 + 0.0024 * rim * (1 + 0.35 * bark)),
        region.apply_blur(mask, defocus) * 0.55 if defocus else mask,
    )
    # Flowers are drawn from the shaded back of the bough to its lit front.
    for center, tone in zip(centers.tolist(), np.linspace(0.58, 0.97, len(centers)).tolist(), strict=True):
        radius = scene.pick_number(0.007, 0.017)
        if defocus:
            region = scene.crop_around(center, radius + defocus)
            alpha = smooth_step(radius + defocus, radius - 2 * defocus, region.compute_distance(center))
            color = mix_fields(scene.petal_ramp.map_tones(tone), scene.ramp.map_tones(0.55), 0.45)
            region.paint_color(color, 0.4 * alpha)
        else:
            _draw_flower(scene, center, radius, tone)


def _draw_flower(scene: Scene, center: complex, radius: float, tone: float) -> None:
    """Draw five petals that pale outward to `tone`, foreshortened along a random axis."""
    region = scene.crop_around(center, radius)
    dx, dy = region.get_offsets(center)
    offsets = (dx + 1j * dy) * cmath.rect(1 / radius, scene.pick_number(0, math.tau))
    distance, angle = fold_polar(offsets.real, offsets.imag * scene.pick_number(1, 1.7), 5)
    depth = 0.45 + 0.55 * np.sqrt((1 - angle * angle).clip(0)) - distance
    shade = tone - 0.36 * compute_bell(distance, 0.34) - 0.09 * angle**3 + 0.05 * offsets.real
    region.paint_color(scene.petal_ramp.map_tones(shade), 0.94 * region.compute_coverage(depth * radius))


def _add_petals(scene: Scene, direction: int) -> None:
    origins = scene.scatter_points(34, 0, 0.6)
    offsets, sizes = scene.pick_numbers(0, 1, 2, len(origins))
    color = scene.petal_ramp.map_tones(0.84)

    def draw_petals(frame: Canvas, phase: float) -> None:
        ages = (phase + offsets) % 1
        positions = origins + ages * complex(0.25 * direction, 0.45) + 0.02 * np.sin(ages * 11 + offsets * 30)
        for position, age, size in zip(positions, ages, sizes, strict=True):
            petal = build_leaves(
                position, age * 9 + size * 20, 0.008 + 0.011 * size, 0.5 + 0.25 * math.sin(age * 17)
            )
            frame.paint_polygons([petal], color, 0.9 * min(1, 6 * float(age), 6 * float(1 - age)))

    scene.add_animation(draw_petals)
