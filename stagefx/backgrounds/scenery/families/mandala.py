"""A mandala of layered petals in enamel and gold, with a sheen that travels around it."""

import math

import numpy as np

from stagefx.backgrounds.scenery.color_scheme import GOLD_RAMP
from stagefx.backgrounds.scenery.drawing.canvas import Canvas
from stagefx.backgrounds.scenery.drawing.fields import (
    compute_bell,
    sample_field,
    smooth_step,
    wrap_coordinate,
)
from stagefx.backgrounds.scenery.drawing.light import add_glow, compute_wave
from stagefx.backgrounds.scenery.drawing.scene import Scene
from stagefx.backgrounds.scenery.motifs.ornament import (
    compute_petal_tip,
    compute_rosette,
    fold_polar,
    subdue_ornament,
)
from stagefx.core.arrays import FloatArray


def draw_scene(scene: Scene) -> None:
    """Draw the family on `scene`."""
    level, outer_radius = scene.pick_option((0.42, 0.72), (0.36, 0.9), (1.0, 0.98), (0.0, 0.85), (0.42, 0.6))
    center, symmetry = complex(0, level), scene.pick_option(8, 10, 12)
    distance, angle = fold_polar(*scene.get_offsets(center), symmetry)
    glow = compute_bell(distance, outer_radius * 1.35)
    scene.paint_tones(0.13 + 0.3 * glow + 0.012 * scene.create_noise()(scene.x * 4, scene.y * 4))
    lattice = compute_rosette(
        wrap_coordinate(scene.x + scene.y, 0.16) / 0.06, wrap_coordinate(scene.x - scene.y, 0.16) / 0.06, 8
    )
    scene.add_light(GOLD_RAMP.map_tones(0.6), lattice * (0.09 + 0.2 * glow))
    sector, gold = _draw_sector(scene, outer_radius, symmetry)
    columns, rows = angle * (sector.shape[1] - 1), (distance * scene.scale_px).clip(0, sector.shape[0] - 1)
    assert sector.opacity is not None
    scene.pixels *= 1 - sample_field(sector.opacity, columns, rows)
    for plane, sector_plane in zip(scene.pixels, sector.pixels, strict=True):
        plane += sample_field(sector_plane, columns, rows)
    gold = sample_field(gold, columns, rows)
    scene.pixels *= 0.6 + 0.55 * compute_bell(distance, outer_radius * 0.9)
    gold *= subdue_ornament(scene)
    add_glow(scene, center, 0.6 * outer_radius, GOLD_RAMP.map_tones(0.8) * 0.4)
    sheen_phase = np.arctan2(*scene.get_offsets(center)) / math.pi + distance * 0.8
    color = GOLD_RAMP.map_tones(0.9) * 0.45
    scene.add_animation(
        lambda frame, phase: frame.add_light(
            color, gold * np.square(compute_wave(phase, sheen_phase).clip(0))
        )
    )


def _draw_sector(scene: Scene, outer_radius: float, symmetry: int) -> tuple[Canvas, FloatArray]:
    """Return half a sector in polar coordinates (angle across, radius down), and the mask of its gold."""
    row_count = int((outer_radius + 0.1) * scene.scale_px)
    column_count = max(8, int(outer_radius * math.pi / symmetry * scene.scale_px * 1.5))
    angle = np.linspace(0, 1, column_count, dtype=np.float32)[None]
    radius = np.arange(row_count, dtype=np.float32)[:, None] / scene.scale_px
    shape = row_count, column_count
    sector = Canvas(
        np.zeros((3, *shape), np.float32), angle, radius, scene.scale_px, np.zeros(shape, np.float32)
    )
    gold = sector.create_tone_canvas()
    tip, index, accent = outer_radius, 0, scene.pick_option(*scene.accents, GOLD_RAMP)
    while tip > 0.035:
        height = min(0.55 * tip, (0.045 + 0.085 * tip) * scene.pick_number(0.75, 1.35))
        multiple = max(1, round(tip * 6.5 / height / symmetry * scene.pick_number(0.8, 1.2)))
        petal_angle = 2 * np.abs(wrap_coordinate(angle * multiple / 2 + index % 2 / 2, 1))
        half_width = tip * math.pi / (symmetry * multiple)
        outline = (
            compute_petal_tip(petal_angle)
            if index % 3 != 2
            else np.sqrt((1 - petal_angle**2).clip(0)) * 0.5 + 0.5
        )
        steepness = np.abs(np.gradient(outline, axis=1)) * (column_count / multiple) * height / half_width
        depth = (tip - height * (1 - outline) - radius) / np.sqrt(1 + np.minimum(steepness, 3) ** 2)
        sector.paint_color(0.0, 0.65 * smooth_step(-0.022, 0.004, depth))
        ramp = accent if index % 4 == 1 else scene.ramp
        veins = np.cos(petal_angle * 22 / (0.6 + (tip - radius).clip(0) / height))
        tone = 0.2 + 0.3 * smooth_step(1.1 * height, 0, tip - radius) + 0.025 * veins
        sector.paint_color(ramp.map_tones(tone), sector.compute_coverage(depth))
        gold.paint_color(0.0, sector.compute_coverage(depth))
        across, along = petal_angle * half_width, radius - (tip - 0.56 * height)
        size = min(0.24 * height, 0.5 * half_width)
        jewel = (
            compute_rosette(across / size, along / size, 8)
            if index % 2
            else compute_bell(np.hypot(across * 1.8, along) - size * 0.8, 0.002)
            + smooth_step(0.4 * size, 0.3 * size, np.hypot(across * 1.8, along))
        )
        lines = sector.compute_coverage(0.0019 - np.abs(depth)) + 0.75 * sector.compute_coverage(
            0.0007 - np.abs(depth - 0.085 * height)
        )
        pearls = np.hypot(depth - 0.18 * height, wrap_coordinate(along, 0.07 * height))
        metal = (
            lines
            + jewel
            + 0.8
            * (index % 2 == 0)
            * (np.hypot(across * 1.8, along) > 1.2 * size)
            * sector.compute_coverage(0.017 * height - pearls)
        ).clip(0, 1)
        tip -= height * 0.8
        if index % 3 == 1:
            band = sector.compute_coverage(tip - radius)
            sector.paint_color(scene.ramp.map_tones(0.16), band)
            gold.paint_color(0.0, band)
            bead_count = max(1, round(tip * math.pi / symmetry / 0.017))
            beads = np.hypot(
                wrap_coordinate(angle, 1 / bead_count) * tip * math.pi / symmetry, radius - tip + 0.011
            )
            edges = np.abs(np.abs(radius - tip + 0.011) - 0.011)
            metal = np.maximum(
                metal * (1 - band), sector.compute_coverage(np.maximum(0.0052 - beads, 0.0012 - edges))
            )
            tip -= 0.024
        sector.paint_color(GOLD_RAMP.map_tones(0.7 + 0.08 * veins), metal)
        gold.paint_color(1.0, metal)
        index += 1
    return sector, gold.pixels
