"""A carved arcade of cusped arches, which opens on further arcades and a hazy sky."""

import math

import numpy as np

from stagefx.backgrounds.scenery.color_scheme import GOLD_RAMP, create_color
from stagefx.backgrounds.scenery.drawing.canvas import Canvas
from stagefx.backgrounds.scenery.drawing.fields import (
    compute_bell,
    mix_fields,
    sample_field,
    smooth_step,
    wrap_coordinate,
)
from stagefx.backgrounds.scenery.drawing.light import compute_rays
from stagefx.backgrounds.scenery.drawing.scene import Scene
from stagefx.backgrounds.scenery.motifs.lamps import add_flames, draw_hanging_lamp
from stagefx.backgrounds.scenery.motifs.land import draw_hills, draw_tree_line
from stagefx.backgrounds.scenery.motifs.ornament import compute_edge_distance, compute_rosette
from stagefx.backgrounds.scenery.motifs.sky import draw_sky
from stagefx.core.arrays import FloatArray


def draw_scene(scene: Scene) -> None:
    """Draw the family on `scene`."""
    horizon = scene.pick_number(0.7, 0.75)
    scales = scene.pick_option((1.0,), (0.72, 1.0), (0.56, 0.75, 1.0))
    sky = draw_sky(
        scene,
        horizon,
        0.5,
        complex(scene.pick_number(-0.08, 0.08), 0.5 - 0.5 * (scales[0] - 0.5) * scene.pick_number(0.3, 0.9)),
    )
    draw_hills(scene, sky, horizon + 0.02, 0.09, 0.15)
    draw_tree_line(scene, sky, horizon + 0.02, np.full_like(scene.x, 0.03), 0.3)
    # A whole number of bays lies between the lamps nearest the sides.
    lamp_x = max(0.55, scene.half_width * scene.pick_number(0.7, 0.88))
    bay_count = max(1, round(lamp_x / 0.7))
    bay, lobe_count = lamp_x / bay_count, scene.pick_option(7, 9, 11)

    sky.tones.crop_region(top=horizon + 0.02 - 2 / scene.scale_px).paint_color(
        sky.haze[int(horizon * scene.scale_px)] * 0.62
    )
    floor_level = horizon + (0.9 - horizon) * scales[0] * 0.75
    _draw_balustrade(sky.tones, floor_level, 0.13 * scales[0], 0.46 - 0.3 * scales[0])
    _reflect_in_floor(sky.tones, floor_level)
    scene.paint_tones(sky.tones.pixels)
    for scale in scales:
        _draw_arcade(scene, horizon, scale, bay, lobe_count)
    flames = []
    for index in range(-bay_count, bay_count + 1):
        if index:
            flames += draw_hanging_lamp(scene, complex(index * bay, 0.4), 0.045)
    add_flames(scene, flames)
    noise, color = scene.create_noise("soft"), scene.ramp.map_tones(0.8) * 0.07
    scene.add_animation(
        lambda frame, phase: frame.add_light(color, compute_rays(frame, sky.sun, noise, 0.4, phase))
    )


def _draw_arcade(scene: Scene, horizon: float, scale: float, bay: float, lobe_count: int) -> None:
    """Draw an arcade, and its reflection, at the perspective `scale`, by repeating half a bay."""
    base_level = horizon + (0.9 - horizon) * scale
    region = scene.crop_region(bottom=base_level)
    x = np.arange(int(bay / 2 * scale * scene.scale_px) + 3, dtype=np.float32)[None] / scene.scale_px
    half_bay = Canvas(np.empty(0, np.float32), x, region.y, scene.scale_px)
    light, mask = _shade_half_bay(half_bay, horizon, scale, bay, lobe_count)
    tone = mix_fields(0.12 + 0.3 * light, 0.5, (1 - scale) * 1.25)
    uplight = scale**2 * (0.35 + 0.65 * compute_bell(half_bay.y - 0.42, 0.3))
    color = scene.ramp.map_tones(tone) + uplight * GOLD_RAMP.map_tones(0.15 + 0.85 * light) * create_color(
        0.9, 0.75, 0.55
    )
    columns = np.abs(wrap_coordinate(region.x, bay * scale)) * scene.scale_px
    rows = np.arange(region.shape[0])[:, None]
    mask = sample_field(mask, columns, rows)
    region.paint_color(np.stack([sample_field(plane, columns, rows) for plane in color]), mask)
    floor = scene.crop_region(top=base_level)
    mirrored_rows = (2 * base_level - floor.y) * scene.scale_px - 1
    reflection = floor.apply_blur(sample_field(mask, np.arange(mask.shape[1]), mirrored_rows), 0.003)
    floor.paint_color(
        color[:, -4:-3, -4:-3] * 0.8,
        0.75 * reflection * smooth_step(base_level + 0.25 * scale, base_level, floor.y),
    )


def _shade_half_bay(
    region: Canvas, horizon: float, scale: float, bay: float, lobe_count: int
) -> tuple[FloatArray, FloatArray]:
    """Return the light on the stone in `region`, and its mask. `u` and `v` are coordinates at scale 1."""
    u, v = region.x / scale, horizon + (region.y - horizon) / scale
    spring, from_pier = 0.45, bay / 2 - u
    span, rise = bay / 2 - 0.062, 0.27
    above = (spring - v).clip(0)
    radius = np.sqrt(np.square(u / span) + np.square(above / rise))
    angle = np.arctan2(u / span, above / rise) * (2 / math.pi)
    smooth_level = (radius - 1 - 0.24 * (1 - angle) ** 4) * rise
    cusps = (0.028 - 0.012 * angle) * np.abs(np.cos(angle * lobe_count * math.pi / 2))
    # Below the spring line, the pier is a column with a capital, rings and a base.
    levels = (
        0.45,
        0.465,
        0.47,
        0.49,
        0.52,
        0.53,
        0.54,
        0.55,
        0.76,
        0.77,
        0.78,
        0.81,
        0.84,
        0.845,
        0.86,
        0.865,
    )
    widths = (
        0.07,
        0.07,
        0.058,
        0.056,
        0.036,
        0.045,
        0.045,
        0.033,
        0.04,
        0.05,
        0.042,
        0.057,
        0.046,
        0.062,
        0.062,
        0.07,
    )
    column_width = np.interp(v, levels, widths).astype(np.float32)
    is_column = region.compute_coverage(v - spring)
    wall_depth = compute_edge_distance(region, (smooth_level - cusps) * scale)
    mask = region.compute_coverage(mix_fields(wall_depth, (column_width - from_pier) * scale, is_column))
    across = (from_pier / column_width).clip(0, 1)
    flutes = np.cos(np.arcsin(across) * 13) * smooth_step(0.55, 0.56, v) * smooth_step(0.76, 0.75, v)
    rings = np.tanh(np.gradient(column_width, axis=0) * region.scale_px * scale)
    column_light = 0.4 * across**4 + 0.13 * flutes + 0.25 * rings + 0.16
    relief = _compute_carving(u * round(bay / 0.1) * 0.1 / bay, v, smooth_level, smooth_level - cusps, angle)
    wall_light = 0.05 + 0.24 * relief + 0.55 * np.exp(-(smooth_level - cusps).clip(0) / 0.008)
    wall_light += np.tanh(region.compute_slope(relief, 1j) * 0.004 * scale) * 0.2
    return mix_fields(wall_light, column_light, is_column), mask


def _compute_carving(
    u: FloatArray, v: FloatArray, arch_level: FloatArray, cusp_level: FloatArray, angle: FloatArray
) -> FloatArray:
    """Return the wall's relief: mouldings and beads around the arch, and flowers in the spandrels."""
    beads = smooth_step(1, 0.5, np.hypot((arch_level - 0.062) / 0.01, wrap_coordinate(angle * 26, 1) * 2.2))
    mouldings = compute_bell(cusp_level - 0.014, 0.004) + compute_bell(
        np.abs(arch_level - 0.062) - 0.016, 0.004
    )
    first, second = wrap_coordinate(u + v, 0.1), wrap_coordinate(u - v, 0.1)
    flowers = compute_rosette(first / 0.044, second / 0.044, 8)
    flowers += smooth_step(0.044, 0.05, np.abs([first, second]).max(axis=0)) * 0.7
    return beads + mouldings + flowers * smooth_step(0.084, 0.09, arch_level)


def _draw_balustrade(tones: Canvas, level: float, height: float, tone: float) -> None:
    """Draw a pierced stone screen of `height` and `tone`, which stands on `level`."""
    region = tones.crop_region(top=level - height, bottom=level)
    v = (level - region.y) / height
    u = region.x / height
    distance = np.hypot(*(np.abs(wrap_coordinate(offset, 0.36)) for offset in (u, v - 0.5)))
    corner_distance = np.hypot(*(wrap_coordinate(offset + 0.18, 0.36) for offset in (u, v - 0.5)))
    tracery = 0.02 - np.minimum(np.abs(distance - 0.18), np.abs(corner_distance - 0.18))
    depth = np.minimum(np.maximum(tracery, np.abs(v - 0.5) - 0.36), 1 - v)
    region.paint_color(tone + 0.1 * compute_bell(v - 0.97, 0.04), region.compute_coverage(depth * height))


def _reflect_in_floor(tones: Canvas, level: float) -> None:
    """Replace `tones` below the height `level` with a blurred reflection, as in polished stone."""
    floor = tones.crop_region(top=level)
    mirrored = sample_field(
        tones.pixels, np.arange(tones.shape[1]), (2 * level - floor.y) * tones.scale_px - 3
    )
    floor.paint_color(floor.apply_blur(mirrored, 0.004) * (0.85 - 1.3 * (floor.y - level)))
