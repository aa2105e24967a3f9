"""Draped silk with a woven gold border and scattered motifs, like a Kanchipuram sari."""

import math

import numpy as np

from stagefx.backgrounds.scenery.color_scheme import GOLD_RAMP
from stagefx.backgrounds.scenery.drawing.canvas import Canvas
from stagefx.backgrounds.scenery.drawing.fields import (
    blur_field,
    compute_bell,
    resize_field,
    sample_field,
    wrap_coordinate,
)
from stagefx.backgrounds.scenery.drawing.light import compute_wave
from stagefx.backgrounds.scenery.drawing.scene import Scene
from stagefx.backgrounds.scenery.motifs.ornament import compute_rosette
from stagefx.core.arrays import FloatArray


def draw_scene(scene: Scene) -> None:
    """Draw the family on `scene`."""
    tilt_rad, sag = scene.pick_number(-0.3, 0.3), scene.pick_number(0.05, 0.3)
    u = scene.x * math.cos(tilt_rad) + (scene.y - 0.5) * math.sin(tilt_rad)
    v = (scene.y - 0.5) * math.cos(tilt_rad) - scene.x * math.sin(tilt_rad)
    x, y = scene.get_coarse_grid(4)
    anchor = complex(scene.pick_number(-1.6, 1.6), -scene.pick_number(0.7, 1.5))
    fan = np.arctan2(x - anchor.real, y - anchor.imag) * abs(anchor - 0.5j)
    fan += 0.04 * scene.create_noise("smooth")(x * 0.8, y * 0.8)
    folds = scene.create_noise("smooth")
    coarse = 0.03 * folds(fan * 4, y * 0.5) + 0.007 * folds(fan * 9 + 3, y * 1.1)

    heights = resize_field(coarse, scene.shape)
    slope = resize_field(blur_field(np.gradient(coarse, axis=1), 0.003 * y.size) * y.size, scene.shape)
    u, v = u + 0.35 * heights, v + 0.55 * heights + sag * u * u * 0.4
    gold, border = _weave_pattern(scene, u, v)
    threads = scene.create_noise()(u * 5, v * 150)
    light = 0.55 + 0.45 * compute_bell(scene.compute_distance(complex(anchor.real * 0.2, 0.3), 0.6), 0.6)
    shade = (0.33 + 0.13 * np.tanh(slope * 1.6) + 1.5 * heights + 0.008 * threads) * light
    gloss = compute_bell(slope - 0.4, 0.26) * light
    scene.paint_tones(shade + 0.17 * gloss)
    scene.paint_color(scene.accents[0].map_tones(shade * 0.85 + 0.15 * gloss), border)
    scene.paint_color(GOLD_RAMP.map_tones(shade * 1.45 + 0.3 * gloss + 0.035 * threads), gold)
    sheen_color = scene.ramp.map_tones(0.7) * 0.1 + gold * GOLD_RAMP.map_tones(0.9) * 0.16

    def draw_sheen(frame: Canvas, phase: float) -> None:
        frame.add_light(
            sheen_color, compute_bell(slope - 0.3 - 0.35 * compute_wave(phase, frame.x * 0.4), 0.2)
        )

    scene.add_animation(draw_sheen)


def _weave_pattern(scene: Scene, u: FloatArray, v: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the masks of the gold thread and of the border, at the cloth coordinates `u` and `v`."""
    period, petal_count = scene.pick_number(0.1, 0.14), scene.pick_option(6, 8, 12)
    # One repeat is drawn, and then sampled at the draped coordinates.
    tile_u = np.linspace(-period / 2, period / 2, max(8, int(period * scene.scale_px)), dtype=np.float32)[
        None
    ]
    tile_v = np.linspace(-1.5, 1.5, 3 * scene.scale_px, dtype=np.float32)[:, None]
    offset = np.abs(tile_v - scene.pick_number(0.03, 0.1)) - scene.pick_number(0.42, 0.47)
    from_axis = np.abs(offset - 0.02)
    gold = compute_rosette(tile_u / (0.43 * period), from_axis / (0.43 * period), petal_count)
    gold += compute_rosette((np.abs(tile_u) - period / 2) / 0.014, (from_axis - 0.36 * period) / 0.014, 4)
    stripe = from_axis - 0.5 * period
    gold += scene.compute_coverage(0.0028 - np.abs(np.abs(stripe - 0.018) - 0.016))
    gold += scene.compute_coverage(
        0.0085 - np.abs(stripe - 0.018) - np.abs(wrap_coordinate(tile_u, period / 6))
    )
    spire = 0.042 + 0.07 * (1 - np.abs(wrap_coordinate(tile_u, period / 2)) / (period / 4)) - stripe
    gold += scene.compute_coverage(
        np.minimum(
            0.0022 - np.abs(wrap_coordinate(spire, 0.022)) * 0.4, np.minimum(spire + 0.006, stripe - 0.04)
        )
    )
    border = scene.compute_coverage(spire * 0.4)
    motif_u = np.abs(tile_u) - period / 2 * (np.rint(tile_v / period * 1.2) % 2)
    motifs = compute_rosette(motif_u / 0.016, wrap_coordinate(tile_v, period / 1.2) / 0.016, petal_count)
    gold += 0.8 * motifs * (stripe > 0.14)
    columns = (wrap_coordinate(u, period) / period + 0.5) * (tile_u.size - 1)
    rows = (v + 1.5) * scene.scale_px
    return sample_field(gold.clip(0, 1).astype(np.float32), columns, rows), sample_field(
        border, columns, rows
    )
