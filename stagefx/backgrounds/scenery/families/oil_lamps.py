"""Hanging brass lamps and rows of small oil lamps, before defocused lights."""

import numpy as np

from stagefx.backgrounds.scenery.color_scheme import create_color
from stagefx.backgrounds.scenery.drawing.fields import compute_bell, resize_field, smooth_step
from stagefx.backgrounds.scenery.drawing.light import add_bokeh
from stagefx.backgrounds.scenery.drawing.scene import Scene
from stagefx.backgrounds.scenery.motifs.lamps import (
    FLAME_LIGHT,
    add_flames,
    draw_bowl,
    draw_hanging_lamp,
    draw_standing_lamp,
)


def draw_scene(scene: Scene) -> None:
    """Draw the family on `scene`."""
    x, y = scene.get_coarse_grid(4)
    smoke = scene.create_noise("soft")(x * 1.5, y * 1.2)
    glow = compute_bell(np.hypot(x * 0.55, y - 0.62), 0.5)
    scene.paint_tones(resize_field(0.06 + 0.23 * glow * (1 + 0.1 * smoke), scene.shape))
    scene.add_light(
        create_color(0.15, 0.06, 0),
        resize_field(compute_bell(np.hypot(np.abs(x) - 0.75 * scene.half_width, y - 0.45), 0.4), scene.shape),
    )
    _draw_distant_lights(scene)
    flames = []
    has_stands = scene.pick_option(True, False)
    count = scene.scale_count(scene.pick_number(1.2, 2.6))
    arch, span = (
        (scene.pick_number(-0.05, 0.08), 0.62) if has_stands else (scene.pick_number(0.2, 0.42), 0.95)
    )
    for index in range(count):
        position = (index + scene.pick_number(0.9, 1.1)) / (count + 0.45)
        is_near = (count - index) % 2
        radius = (0.068 if is_near else 0.042) * (0.6 + 0.5 * position)
        level = 0.14 + arch * position**1.5 + (0.12 if is_near else -0.02) * position
        for side in (-1, 1):
            center = complex(
                side * position * span * scene.half_width, level + scene.pick_number(-0.04, 0.04)
            )
            flames += draw_hanging_lamp(scene, center, radius)
    floor = scene.crop_region(top=0.8)
    floor.paint_color(scene.ramp.map_tones(0.08), 0.8 * smooth_step(0.8, 0.93, floor.y))
    if has_stands:
        base, height = (
            complex(0.76 * scene.half_width, 1.0),
            min(scene.pick_number(0.7, 0.82), 1.4 * scene.half_width),
        )
        flames += draw_standing_lamp(scene, base, height) + draw_standing_lamp(
            scene, -base.conjugate(), height
        )
    for level, radius, spacing in ((0.865, 0.02, 0.13), (0.94, 0.034, 0.22))[has_stands:]:
        for offset in np.arange(
            0.76 * scene.half_width - 0.22
            if has_stands
            else scene.half_width - spacing * scene.pick_number(0.3, 0.7),
            0.2 * scene.half_width,
            -spacing,
        ).tolist():
            for side in (-1, 1):
                center = complex(side * offset, level + scene.pick_number(-0.2, 0.2) * radius)
                pool = scene.crop_around(center, 6 * radius)
                pool.add_light(
                    FLAME_LIGHT,
                    0.3 * compute_bell(pool.compute_distance(center + 0.6j * radius, 0.3), 0.7 * radius),
                )
                pool.add_light(
                    FLAME_LIGHT,
                    0.22 * compute_bell(pool.compute_distance(center + 1.6j * radius, 4), 1.3 * radius),
                )
                draw_bowl(scene, center, radius)
                flames.append((center, 1.2 * radius))
    add_flames(scene, flames)


def _draw_distant_lights(scene: Scene) -> None:
    colors = create_color(1.4, 0.5, 0.05), create_color(1.5, 0.8, 0.15), scene.accents[0].map_tones(0.62)
    for point in scene.scatter_points(60, 0.05, 0.9):
        size = scene.pick_number(0, 1) ** 2
        level = (0.2 - 0.14 * size) * (0.15 + abs(point.real) / scene.half_width) * scene.pick_number(0.3, 1)
        add_bokeh(scene, point, 0.012 + 0.04 * size, scene.pick_option(*colors) * level, 0.2)
    for _ in range(3):
        span, level, sag = (
            scene.pick_number(0.8, 1.6),
            scene.pick_number(-0.05, 0.2),
            scene.pick_number(0.12, 0.3),
        )
        shift, radius = scene.pick_number(0, span), scene.pick_number(0.007, 0.013)
        for x in np.arange(-scene.half_width, scene.half_width, radius * 3.4).tolist():
            y = level + sag * (1 - (2 * ((x + shift) / span % 1) - 1) ** 2)
            add_bokeh(scene, complex(x, y), radius, colors[1] * scene.pick_number(0.08, 0.3), 0.4)
