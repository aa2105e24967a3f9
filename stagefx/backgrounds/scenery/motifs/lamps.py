"""Oil lamps of turned brass, and their flames."""

import numpy as np

from stagefx.backgrounds.scenery.color_scheme import GOLD_RAMP, create_color
from stagefx.backgrounds.scenery.drawing.canvas import Canvas
from stagefx.backgrounds.scenery.drawing.fields import compute_bell, smooth_step
from stagefx.backgrounds.scenery.drawing.light import add_glow, compute_wave
from stagefx.backgrounds.scenery.drawing.scene import Scene

FLAME_LIGHT = create_color(1, 0.55, 0.18)
_FLAME_CORE = create_color(1.3, 1.15, 0.8)
_BOWL_PROFILE = ((0, 1), (0.06, 1), (0.1, 0.9), (0.25, 0.8), (0.4, 0.55), (0.48, 0.3), (0.55, 0.4))


def draw_brass(canvas: Canvas, top: complex, scale: float, profile: tuple[tuple[float, float], ...]) -> None:
    """Draw a brass solid of revolution below `top` on `canvas`.

    `profile` holds pairs of a depth below `top` and a radius, both in units of `scale`.
    """
    depths, radii = np.transpose(profile) * scale
    region = canvas.crop_region(
        top.real - radii.max(), top.imag, top.real + radii.max(), top.imag + depths[-1]
    )
    dx, dy = region.get_offsets(top)
    above, middle, below = (
        np.interp(dy + shift * scale, depths, radii).astype(np.float32) for shift in (-0.04, 0, 0.04)
    )
    radius = (above + middle + below) / 3
    flare = (below - above) / (0.08 * scale)
    across = (dx / np.maximum(radius, 1e-4)).clip(-1, 1)
    facing = np.sqrt(1 - across * across)
    highlight = compute_bell(across + 0.35, 0.2) + 0.45 * compute_bell(across - 0.7, 0.15)
    tone = 0.12 + 0.18 * facing + 0.13 * np.tanh(flare) + 0.42 * highlight / np.sqrt(1 + 0.3 * flare * flare)
    depth = np.minimum(
        (radius - np.abs(dx)) / np.sqrt(1 + flare * flare), np.minimum(dy, float(depths[-1]) - dy)
    )
    region.paint_color(GOLD_RAMP.map_tones(tone), region.compute_coverage(depth))


def draw_bowl(canvas: Canvas, center: complex, radius: float) -> None:
    """Draw a lamp's bowl of `radius` on `canvas`, seen from slightly above, with its oil at `center`."""
    draw_brass(canvas, center, radius, _BOWL_PROFILE)
    region = canvas.crop_around(center, radius)
    distance = region.compute_distance(center, 0.2) / (0.2 * radius)
    tone = 0.2 + 0.5 * compute_bell(distance, 0.6) + 0.5 * smooth_step(0.78, 0.92, distance)
    region.paint_color(GOLD_RAMP.map_tones(tone), region.compute_coverage((1 - distance) * 0.25 * radius))


def add_flames(scene: Scene, flames: list[tuple[complex, float]]) -> None:
    """Animate `flames` in `scene`. Each is a wick's position and a height. They sway, but never flicker."""
    offsets = scene.pick_numbers(0, 1, len(flames))
    for wick, height in flames:
        add_glow(scene, wick - 0.4j * height, 5.5 * height, FLAME_LIGHT * 0.3)

    def draw_flames(frame: Canvas, phase: float) -> None:
        leans = 0.1 * compute_wave(phase, offsets, 3) + 0.06 * compute_wave(phase, offsets * 7, 8)
        stretches = 1 + 0.07 * compute_wave(phase, offsets * 3, 5)
        for (wick, height), lean, stretch in zip(flames, leans, stretches, strict=True):
            region = frame.crop_around(wick - 0.5j * height, 0.65 * height)
            dx, dy = region.get_offsets(wick)
            rise = (-dy / (height * stretch)).clip(0, 1)
            half_width = 0.48 * rise**0.55 * (1 - rise) ** 1.05
            depth = half_width - np.abs(dx / height - lean * rise * rise)
            region.paint_color(FLAME_LIGHT * 1.2, smooth_step(0, 0.05, depth) * smooth_step(0, 0.15, rise))
            region.paint_color(_FLAME_CORE, smooth_step(0.015, 0.11, depth) * smooth_step(0.03, 0.25, rise))

    scene.add_animation(draw_flames)


def draw_standing_lamp(scene: Scene, base: complex, height: float) -> list[tuple[complex, float]]:
    """Draw a kuthuvilakku of `height` on `base` in `scene`, and return its flames."""
    radius = height / 6.4
    center = base - 4.6j * radius
    knop = (
        (0, 0.1),
        (0.1, 0.13),
        (0.16, 0.3),
        (0.22, 0.12),
        (0.36, 0.2),
        (0.48, 0.23),
        (0.6, 0.12),
        (0.66, 0.22),
        (0.72, 0.1),
    )
    stem = tuple(
        (depth + 1.1 * index, width * (1 + 0.15 * index)) for index in range(3) for depth, width in knop
    )
    foot = (
        (3.3, 0.14),
        (3.5, 0.4),
        (3.55, 0.3),
        (3.75, 0.5),
        (3.9, 0.85),
        (4, 0.9),
        (4.03, 1.05),
        (4.12, 1.05),
    )
    crest = (
        (0, 0),
        (0.35, 0.12),
        (0.6, 0.3),
        (0.8, 0.24),
        (0.92, 0.08),
        (1.02, 0.26),
        (1.12, 0.08),
        (1.6, 0.1),
        (1.85, 0.28),
    )
    draw_brass(scene, center + 0.48j * radius, radius, stem + foot)
    draw_bowl(scene, center, radius)
    draw_brass(scene, center - 1.8j * radius, radius, crest)
    return _get_dish_flames(center, radius)


def _get_dish_flames(center: complex, radius: float) -> list[tuple[complex, float]]:
    return [(center + radius * wick, 0.56 * radius) for wick in (-0.88, -0.42 + 0.14j, 0.42 + 0.14j, 0.88)]


def draw_hanging_lamp(scene: Scene, center: complex, radius: float) -> list[tuple[complex, float]]:
    """Draw a lamp on a chain in `scene`, with a dish of `radius` at `center`, and return its flames."""
    links = np.arange(0, (center.imag / radius - 2.2) + 0.4, 0.05).clip(0)
    if len(links) > 1:
        chain = tuple(zip(links, 0.03 + 0.045 * np.abs(np.sin(links * 9)), strict=True))
        draw_brass(scene, center - 1j * radius * (2.2 + links[-1]), radius, chain)
    stem = (
        *((0, 0.05), (0.15, 0.16), (0.3, 0.06), (0.45, 0.1), (0.55, 0.3), (0.62, 0.1), (0.8, 0.09)),
        *(
            (1, 0.24),
            (1.15, 0.3),
            (1.3, 0.2),
            (1.42, 0.08),
            (1.55, 0.24),
            (1.65, 0.09),
            (2, 0.12),
            (2.25, 0.3),
        ),
    )
    pendant = ((0, 0.2), (0.15, 0.08), (0.3, 0.2), (0.42, 0.16), (0.7, 0.01))
    draw_brass(scene, center + 0.5j * radius, radius, pendant)
    draw_bowl(scene, center, radius)
    draw_brass(scene, center - 2.25j * radius, radius, stem)
    return _get_dish_flames(center, radius)
