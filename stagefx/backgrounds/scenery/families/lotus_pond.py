"""Lotus flowers and leaves on a misty pond."""

import cmath
import math

import numpy as np

from stagefx.backgrounds.scenery.color_scheme import (
    GOLD_RAMP,
    LEAF_RAMP,
    Mood,
    create_color,
)
from stagefx.backgrounds.scenery.drawing.fields import compute_bell, mix_fields, smooth_step
from stagefx.backgrounds.scenery.drawing.light import add_glow, add_motes
from stagefx.backgrounds.scenery.drawing.scene import Scene
from stagefx.backgrounds.scenery.drawing.shapes import UP_RAD, build_arcs, build_strokes
from stagefx.backgrounds.scenery.motifs.land import add_mist, draw_tree_line
from stagefx.backgrounds.scenery.motifs.sky import draw_sky
from stagefx.backgrounds.scenery.motifs.water import add_reflection

_PETAL_BASE = create_color(1, 0.95, 0.82)


def draw_scene(scene: Scene) -> None:
    """Draw the family on `scene`."""
    horizon = scene.pick_number(0.36, 0.44)
    sky = draw_sky(scene, horizon, 0.35)
    for height, contrast in ((0.07, 0.16), (0.04, 0.32)):
        heights = height * (1 + 0.4 * scene.create_noise("smooth")(scene.x * 2)).clip(0.2)
        draw_tree_line(scene, sky, horizon, heights, contrast)
    scene.paint_tones(sky.tones.pixels)
    add_reflection(scene, horizon, 0.7, 0.9)
    add_mist(scene, horizon + 0.01, 0.05, 0.55 if scene.mood is Mood.NIGHT else 0.72, 0.6)
    points = scene.scatter_points(160)
    distances = 0.025 + (1 - horizon) * np.sort(points.imag) ** 1.9
    for x, distance in zip(points.real.tolist(), distances.tolist(), strict=True):
        if abs(x) / scene.half_width > 0.1 + distance * 0.55 + scene.pick_number(-0.2, 0.2):
            center, radius = (
                complex(x, horizon + distance),
                (0.008 + 0.2 * distance) * scene.pick_number(0.6, 1.1),
            )
            haze = math.exp(-distance * 6)
            _draw_leaf(scene, center, radius, 0.16 + 0.32 * distance, 0, haze)
            if distance < 0.35 and scene.pick_number(0, 1) < 0.07:
                _draw_flower(scene, center, radius * 0.8, 0, 1, 1 - 0.9 * haze)
    for side in (-1, 1):
        _draw_clump(scene, side, -1 if sky.sun.real > 0 else 1)
    # The plants are a layer of their own, which takes the colour and the falloff of the sky's light.
    ambient = scene.ramp.map_tones(0.72)
    scene.pixels *= (0.55 + 0.5 * ambient / ambient.max()) * (1.05 - 0.6 * smooth_step(0.5, 1.1, scene.y))
    add_motes(scene, scene.scatter_points(14, 0.35, 0.85), GOLD_RAMP.map_tones(0.9))


def _draw_clump(scene: Scene, side: int, main_side: int) -> None:
    """Draw leaves, a bud and flowers on tall stems, at the edge `side`; taller if it is `main_side`."""
    is_main = side == main_side
    shift = scene.pick_number(-0.08, 0.04) if is_main else scene.pick_number(0.16, 0.26)
    scale = min(1, 0.35 + scene.half_width) * (1.2 if is_main else 0.85)
    for kind, position, level, size in (
        ("bud", 0.52, 0.46, 0.075),
        ("leaf", 0.93, 0.56, 0.17),
        ("flower", 0.78, 0.44, 0.13),
        ("leaf", 0.66, 0.8, 0.14),
        ("flower", 0.53, 0.74, 0.1),
        ("leaf", 0.97, 0.9, 0.2),
    ):
        top = complex(
            side * (position + scene.pick_number(-0.06, 0.06)) * scene.half_width,
            level + shift + scene.pick_number(-0.04, 0.04),
        )
        lean_rad = scene.pick_number(-0.36, 0.36)
        stem = build_arcs(top, lean_rad - UP_RAD, max(0.1, 1.15 - top.imag), -2.6 * lean_rad, 16)
        scene.paint_polygons([build_strokes(stem, 0.006, 0.009)], scene.ramp.map_tones(0.12))
        scene.paint_polygons([build_strokes(stem - 0.002, 0.002, 0.002)], LEAF_RAMP.map_tones(0.6), 0.4)
        if kind == "leaf":
            _draw_leaf(scene, top, size * scale, scene.pick_number(0.36, 0.55), lean_rad - 0.2 * side, 0)
        else:
            _draw_flower(
                scene, top, size * scale, lean_rad, 0.13 if kind == "bud" else scene.pick_number(0.8, 1.1), 1
            )


def _draw_leaf(
    scene: Scene, center: complex, radius: float, flatness: float, tilt_rad: float, haze: float
) -> None:
    corner = radius * complex(1.2, 1.35 * flatness + abs(math.sin(tilt_rad)))
    first, last = center - corner, center + corner
    region = scene.crop_region(first.real, first.imag, last.real, last.imag)
    dx, dy = region.get_offsets(center)
    u = (dx * math.cos(tilt_rad) + dy * math.sin(tilt_rad)) / radius
    v = (dy * math.cos(tilt_rad) - dx * math.sin(tilt_rad)) / (radius * flatness)
    phase_rad, angle_rad = scene.pick_number(0, math.tau), np.arctan2(v, u)
    waves = np.sin(5 * angle_rad + phase_rad) + 0.6 * np.sin(8 * angle_rad + 3 * phase_rad)
    distance = np.sqrt(u * u + v * v) * (1 + (0.05 if tilt_rad else 0.015) * waves)
    vein_angle_rad = np.arctan2(v - 0.25 * (1 - distance), u)
    ribs = np.abs(np.sin(10 * vein_angle_rad))
    tone = (
        scene.pick_number(0.24, 0.36)
        + 0.12 * haze
        + 0.14 * distance**2
        - 0.13 * v
        + distance * (0.055 * waves + 0.045 * ribs)
    )
    tone += (0.07 * compute_bell(ribs * distance, 0.07) + 0.12 * smooth_step(0.93, 1, distance)) * (1 - haze)
    tone += 0.012 * scene.create_noise()(u * 3, v * 2)
    color = mix_fields(LEAF_RAMP.map_tones(tone), scene.ramp.map_tones(tone), 0.45 + 0.55 * haze)
    region.paint_color(
        scene.ramp.map_tones(0.05), 0.4 * (1 - haze) * smooth_step(1.15, 0.85, np.hypot(u, v - 0.16))
    )
    region.paint_color(
        color, region.compute_coverage((1 - distance) * radius * flatness * 1.3) * (1 - 0.6 * haze)
    )


def _draw_flower(
    scene: Scene, base: complex, size: float, lean_rad: float, openness: float, opacity: float
) -> None:
    add_glow(scene, base - 0.4j * size, 2 * size, scene.petal_ramp.map_tones(0.75) * 0.2 * openness)
    # From back to front: each petal's angle from upright, its length, and its brightness.
    for angle_rad, length, brightness in (
        *((0.22, 1.02, 0.92), (0.7, 1, 0.88), (1.15, 1, 0.84), (1.6, 0.98, 0.78)),
        *((0.92, 0.95, 0.92), (0.45, 0.93, 0.98), (0, 0.86, 1.04), (1.95, 0.72, 0.9)),
    ):
        for side in (-1, 1) if angle_rad else (1,):
            direction_rad = lean_rad + side * angle_rad * openness + scene.pick_number(-0.13, 0.13) * openness
            petal_length = size * length * scene.pick_number(0.88, 1.1)
            region = scene.crop_around(
                base + cmath.rect(petal_length / 2, direction_rad + UP_RAD), 0.62 * petal_length
            )
            dx, dy = region.get_offsets(base)
            along = (dx * math.sin(direction_rad) - dy * math.cos(direction_rad)) / petal_length
            across = (dx * math.cos(direction_rad) + dy * math.sin(direction_rad)) / petal_length
            fraction = along.clip(0, 1)
            across -= side * 0.36 * min(angle_rad * openness, 1.2) * fraction * (1 - fraction)
            half_width = 0.26 * np.sin(math.pi * fraction**0.95).clip(0) ** 0.8
            depth = np.minimum(half_width - np.abs(across), np.minimum(along, 1 - along)) * petal_length
            lateral = (across / (half_width + 0.01)).clip(-1, 1)
            blush = (fraction**1.4 * 0.85 + 0.25 * lateral * lateral + 0.04 * np.cos(lateral * 24)).clip(0, 1)
            color = mix_fields(
                _PETAL_BASE, scene.petal_ramp.map_tones(0.92 - 0.3 * blush), smooth_step(0, 0.5, blush)
            )
            region.paint_color(
                scene.petal_ramp.map_tones(0.35),
                0.25 * opacity * smooth_step(-0.05 * size, 0, depth) * smooth_step(0.9, 0.5, along),
            )
            region.paint_color(
                color * (brightness * (0.94 - 0.07 * lateral)), region.compute_coverage(depth) * opacity
            )
