"""Kolams in rice flour on a lamplit floor: lines that loop around a grid of dots, inside a ring of petals."""

import cmath
import math

import numpy as np

from stagefx.backgrounds.scenery.color_scheme import GOLD_RAMP, create_color
from stagefx.backgrounds.scenery.drawing.fields import (
    compute_bell,
    resize_field,
    smooth_step,
    wrap_coordinate,
)
from stagefx.backgrounds.scenery.drawing.scene import Scene
from stagefx.backgrounds.scenery.drawing.shapes import build_leaves
from stagefx.backgrounds.scenery.motifs.lamps import FLAME_LIGHT, add_flames, draw_bowl
from stagefx.backgrounds.scenery.motifs.ornament import (
    compute_edge_distance,
    compute_petal_tip,
    fold_polar,
    subdue_ornament,
)
from stagefx.core.arrays import FloatArray

_FLOUR = create_color(1, 0.96, 0.88)


def draw_scene(scene: Scene) -> None:
    """Draw the family on `scene`."""
    grain = scene.create_noise()(scene.x * 150 + scene.y * 47, scene.y * 150 - scene.x * 31)
    ground = 0.3 + 0.016 * scene.create_noise()(scene.x * 5, scene.y * 3) + 0.008 * grain
    scene.paint_tones(ground)
    edge = min(scene.half_width, 0.5 + 0.44 * scene.half_width)
    layout = scene.pick_option(
        ((0.44j, 0.42), (-edge * 0.8 + 0.48j, 0.2), (edge * 0.8 + 0.48j, 0.2)),
        ((-edge * 0.82 + 0.5j, 0.48), (edge * 0.82 + 0.5j, 0.48), (0.17j, 0.14)),
        ((-edge * 0.62 + 0.36j, 0.55), (edge * 0.72 + 0.72j, 0.36), (edge * 0.36 + 0.19j, 0.16)),
        ((edge * 0.6 + 0.42j, 0.53), (-edge * 0.68 + 0.3j, 0.27), (-edge * 0.8 + 0.8j, 0.16)),
    )
    drawn: list[tuple[complex, float]] = []
    designs: dict[float, _Design] = {}
    for center, radius in layout:
        if all(abs(center - other) > radius + other_radius for other, other_radius in drawn):
            _draw_kolam(scene, center, radius, designs.setdefault(radius, _pick_design(scene, radius)), grain)
            drawn.append((center, radius))
    for ramp in (GOLD_RAMP, scene.petal_ramp):
        points = scene.scatter_points(70)
        points = points[np.all([np.abs(points - center) > radius for center, radius in drawn], axis=0)]
        points = points[(np.abs(points.real) > 0.35 * edge) | (points.imag < 0.3)]
        petals = build_leaves(
            points,
            scene.pick_numbers(0, 6.3, len(points)),
            scene.pick_numbers(0.01, 0.024, len(points)),
            0.55,
        )
        scene.paint_polygons([petals + 0.002 + 0.003j], scene.ramp.map_tones(0.05), 0.6)
        scene.paint_polygons([petals], ramp.map_tones(0.68))
    subdue_ornament(scene)
    _draw_lamps(scene, drawn)


def _draw_lamps(scene: Scene, circles: list[tuple[complex, float]]) -> None:
    """Draw lamps around the kolams, whose centres and radii are `circles`, and light the floor by them."""
    wicks = [
        center + cmath.rect(radius + 0.035, math.tau * (index + 0.5) / round(radius * 12) / 2)
        for center, radius in circles
        for index in range(2 * round(radius * 12))
    ]
    wicks = [wick for wick in wicks if all(abs(wick - center) > radius for center, radius in circles)]
    x, y = scene.get_coarse_grid(6)
    points = x + 1j * y
    ambient = np.sum([compute_bell(np.abs(points - center), radius) for center, radius in circles], axis=0)
    lamplight = np.sum([(1 + np.square(np.abs(points - wick) / 0.09)) ** -1.3 for wick in wicks], axis=0)
    scene.pixels *= resize_field(0.52 + 0.5 * ambient + 0.45 * lamplight, scene.shape) * create_color(
        1, 0.93, 0.82
    )
    scene.add_light(FLAME_LIGHT, resize_field(0.16 * lamplight, scene.shape))
    for wick in wicks:
        shadow = scene.crop_around(wick, 0.08)
        shadow.paint_color(0.0, 0.7 * compute_bell(shadow.compute_distance(wick + 0.016j, 0.45), 0.014))
        draw_bowl(scene, wick, 0.027)
    add_flames(scene, [(wick, 0.04) for wick in wicks])


type _Design = tuple[int, np.ndarray, int]
"""The radius in dots, whether the line crosses between each pair of dots, and the number of petals."""


def _pick_design(scene: Scene, radius: float) -> _Design:
    order = max(2, round(radius * scene.pick_number(9, 13)))
    # Indexed by the doubled coordinates of a midpoint, folded into one octant, which gives 8-fold symmetry.
    crossings = scene.rng.random((2 * order + 4, 2 * order + 4)) < 0.72
    crossings[1, 0] = True
    return order, crossings, scene.pick_option(16, 20, 24) if radius > 0.3 else 12


def _draw_kolam(scene: Scene, center: complex, radius: float, design: _Design, grain: FloatArray) -> None:
    order, crossings, petal_count = design
    region = scene.crop_around(center, radius * 1.02)
    dx, dy = region.get_offsets(center)
    tremor = scene.create_noise("smooth")
    dx, dy = dx + 0.0007 * tremor(dx * 14, dy * 14), dy + 0.0007 * tremor(dx * 14 + 3, dy * 14)
    powder = (0.88 + 0.11 * grain[region.window]).clip(0, 1)
    distance, angle = fold_polar(dx, dy, petal_count)
    line_width = 0.0012 + 0.003 * radius
    for ramp, base, height, petal_angle in (
        (scene.accents[0], 0.8, 0.18, 1 - angle),
        (GOLD_RAMP, 0.76, 0.17, angle),
    ):
        depth = compute_edge_distance(
            region, radius * (base + height * compute_petal_tip(petal_angle)) - distance
        )
        region.paint_color(
            ramp.map_tones(0.3 + 0.42 * smooth_step(0.72 * radius, radius, distance) + 0.1 * petal_angle**2),
            region.compute_coverage(depth) * powder,
        )
        region.paint_color(_FLOUR, region.compute_coverage(0.7 * line_width - np.abs(depth)) * powder)
    region.paint_color(
        scene.ramp.map_tones(0.24 + 0.01 * grain[region.window]),
        region.compute_coverage(0.76 * radius - distance),
    )
    spacing = 0.68 * radius / (order + 0.45)
    line_distance, dot_distance = _measure_loops(dx / spacing, dy / spacing, order, crossings)
    beads = np.hypot(distance - 0.73 * radius, wrap_coordinate(angle, 0.5) * distance * math.pi / petal_count)
    rings = np.abs(np.abs(distance - 0.73 * radius) - 0.03 * radius)
    depth = np.maximum(line_width - line_distance * spacing, 1.5 * line_width - dot_distance * spacing)
    depth = np.maximum(depth, np.maximum(0.011 * radius - beads, 0.6 * line_width - rings))
    region.paint_color(_FLOUR, region.compute_coverage(depth + 0.0004 * grain[region.window]) * powder)


def _measure_loops(
    u: FloatArray, v: FloatArray, order: int, crossings: np.ndarray
) -> tuple[FloatArray, FloatArray]:
    """Return the distances from `u` and `v` to the line and to the nearest dot, in units of dot spacing.

    Between two dots the line either crosses itself diagonally, or turns back in an arc around each.
    """
    u, v = np.abs(u), np.abs(v)
    column, row = np.rint(u), np.rint(v)
    du, dv = u - column, v - row
    is_horizontal = np.abs(du) > np.abs(dv)
    next_column, next_row = column + np.sign(du) * is_horizontal, row + np.sign(dv) * ~is_horizontal
    limit = (order + 0.12) ** 2
    first, second = (
        np.abs(a).astype(np.intp).clip(0, len(crossings) - 1) for a in (column + next_column, row + next_row)
    )
    is_crossing = crossings[np.maximum(first, second), np.minimum(first, second)]
    is_crossing &= next_column**2 + next_row**2 <= limit
    # The four outermost dots have only one neighbour, to which they must connect.
    is_crossing |= (first == 2 * order - 1) & (second == 0)
    dot_distance = np.sqrt(du * du + dv * dv)
    diagonal = np.abs(np.abs(du) + np.abs(dv) - 0.5) * math.sqrt(0.5)
    outside = (column**2 + row**2 > limit).astype(np.float32)
    return np.where(
        is_crossing, diagonal, np.abs(dot_distance - math.sqrt(0.125))
    ) + outside, dot_distance + outside
