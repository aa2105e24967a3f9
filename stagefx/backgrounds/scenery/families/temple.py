"""The towers of a South or North Indian temple, floodlit and mirrored in its tank."""

import math
from collections.abc import Callable

import numpy as np

from stagefx.backgrounds.scenery.color_scheme import GOLD_RAMP, Mood, create_color
from stagefx.backgrounds.scenery.drawing.fields import compute_bell, mix_fields, smooth_step, wrap_coordinate
from stagefx.backgrounds.scenery.drawing.light import add_glow, add_spark
from stagefx.backgrounds.scenery.drawing.scene import Scene
from stagefx.backgrounds.scenery.motifs.lamps import FLAME_LIGHT
from stagefx.backgrounds.scenery.motifs.land import add_mist, draw_hills, draw_tree_line
from stagefx.backgrounds.scenery.motifs.plants import build_palm
from stagefx.backgrounds.scenery.motifs.sky import Sky, draw_birds, draw_sky
from stagefx.backgrounds.scenery.motifs.water import add_reflection
from stagefx.core.arrays import FloatArray


def draw_scene(scene: Scene) -> None:
    """Draw the family on `scene`."""
    horizon = scene.pick_number(0.72, 0.79)
    side = scene.pick_option(-1, 1)
    sun = complex(
        -side * scene.pick_number(0, 0.3) * scene.half_width,
        scene.pick_number(0.25, 0.4) + 0.25 * (scene.mood in (Mood.DAWN, Mood.DUSK)),
    )
    sky = draw_sky(scene, horizon, scene.pick_number(0.4, 0.7), sun)
    draw_hills(scene, sky, horizon, 0.1, 0.1)
    for height, contrast in ((0.06, 0.22), (0.055, 0.42)):
        heights = height * (1 + 0.15 * scene.create_noise("smooth")(scene.x * 4)).clip(0.2) + 0.03
        draw_tree_line(scene, sky, horizon, heights, contrast)
    draw_birds(scene, sky.tones, sun - 0.12j, 0.2)
    scene.paint_tones(sky.tones.pixels)
    measure_tower = scene.pick_option(_measure_gopuram, _measure_gopuram, _measure_shikhara)
    # From far to near: each tower's position as a fraction of the half width, and its height.
    for position, height in scene.pick_option(
        ((0.14, 0.2), (-0.8, 0.25), (-0.5, 0.38), (0.58, 0.64)),
        ((0.2, 0.22), (-0.3, 0.26), (-0.66, 0.56), (0.66, 0.6)),
        ((-0.62, 0.22), (0.22, 0.3), (0.44, 0.44), (0.74, 0.68)),
    ):
        base = complex(side * (position + scene.pick_number(-0.05, 0.05)) * scene.half_width, horizon)
        _draw_tower(scene, sky, base, height * scene.pick_number(0.9, 1.05), measure_tower)

    for position in (-0.97, -0.86, 0.98):
        base = complex(side * position * scene.half_width, horizon)
        palm = build_palm(scene, base, scene.pick_number(0.2, 0.36), scene.pick_number(-0.15, 0.15))
        scene.paint_polygons(palm, scene.ramp.map_tones(0.12))
    _draw_colonnade(scene, horizon)
    if scene.mood is not Mood.DAY:
        for point in scene.scatter_points(34, horizon - 0.014, horizon - 0.006):
            add_spark(scene, point, 0.0018, GOLD_RAMP.map_tones(0.9) * 1.3)
            add_glow(scene, point, 0.04, FLAME_LIGHT * 0.25)
    add_reflection(scene, horizon, 0.8)
    add_mist(scene, horizon - 0.01, 0.04, 0.6, 0.25)


type _TowerFields = tuple[FloatArray, FloatArray, FloatArray]
"""The signed distance inside the outline, the relief, and the mask of the lit windows."""


def _draw_tower(
    scene: Scene,
    sky: Sky,
    base: complex,
    height: float,
    measure_tower: Callable[[Scene, FloatArray, FloatArray], _TowerFields],
) -> None:
    """Draw a tower of `height` on `base`. `measure_tower` takes coordinates in units of that height."""
    region = scene.crop_region(
        base.real - 0.36 * height, base.imag - height, base.real + 0.36 * height, base.imag
    )
    dx, dy = region.get_offsets(base)
    u, v = np.abs(dx) / height, -dy / height
    depth, relief, windows = measure_tower(scene, u, v)
    relief = relief + 0.13 * scene.create_noise("billow")(dx / height * 40, v * 30)
    toward_sun = math.copysign(1, sky.sun.real - base.real)
    bevel = np.tanh(region.compute_slope(relief, complex(toward_sun, 1)) * 0.005 * height)
    contrast = min(0.8, 0.2 + height)
    tone = sky.haze[region.window] * (1 - contrast * (1 - 0.25 * smooth_step(0.5, 0, v))) + 0.04 * relief
    floodlight = (0.42 - 0.2 * bevel + 0.24 * relief + 0.5 * toward_sun * dx / height) * (1.05 - 0.35 * v)
    color = scene.ramp.map_tones(tone) + contrast**1.6 * GOLD_RAMP.map_tones(floodlight) * create_color(
        0.95, 0.8, 0.6
    )
    gateway = region.compute_coverage((0.032 - np.hypot(u, (v - 0.13).clip(0))) * height)
    color = mix_fields(
        color + FLAME_LIGHT * contrast * windows, GOLD_RAMP.map_tones(1.5 - 7 * v), gateway * contrast
    )
    region.paint_color(color, region.compute_coverage(depth * height))


def _interpolate_profile(values: FloatArray, *points: tuple[float, float]) -> FloatArray:
    positions, levels = zip(*points, strict=True)
    return np.interp(values, positions, levels).astype(np.float32)


def _measure_gopuram(scene: Scene, u: FloatArray, v: FloatArray) -> _TowerFields:
    """Return the fields of tapering storeys with rows of shrines, under a barrel roof with finials."""
    storey_count, girth = scene.pick_option(7, 9), scene.pick_number(0.24, 0.3)
    progress = ((v - 0.18) / 0.66).clip(-0.3, 0.9999)
    storeys = storey_count * (0.72 * progress + 0.28 * progress**2)
    level, is_roof = storeys % 1, v > 0.84
    storey_width = girth * (1 - 0.6 * (np.floor(storeys).clip(0) / storey_count) ** 0.85)
    moulding = _interpolate_profile(
        level,
        (0.08, 0.1),
        (0.1, -0.5),
        (0.46, -0.5),
        (0.48, 0.5),
        (0.58, 0.2),
        (0.6, -0.4),
        (0.8, -0.1),
        (1, -1),
    )
    roof_width = girth * _interpolate_profile(
        v, (0.84, 0.34), (0.85, 0.46), (0.86, 0.41), (0.89, 0.46), (0.92, 0.43), (0.945, 0.49)
    )
    half_width = np.where(is_roof, roof_width, storey_width + 0.022 * moulding)
    finial_width = _interpolate_profile(
        v, (0.938, 0.004), (0.948, 0.01), (0.957, 0.004), (0.98, 0.001), (0.99, -0.01)
    )
    finials = np.minimum(finial_width - np.abs(wrap_coordinate(u, 0.028)), 0.098 - u)
    horn = 0.018 * smooth_step(0.36 * girth, 0.47 * girth, u)
    depth = np.maximum(np.minimum(half_width - u, 0.93 + horn - v), finials)
    position = u / storey_width
    bay = 2 * np.abs(wrap_coordinate(position * 6.5, 1))
    niches = (
        smooth_step(0.6, 0.45, bay)
        * smooth_step(0.1, 0.14, level)
        * smooth_step(0.48, 0.42, level + 0.2 * bay)
    )
    figures = smooth_step(0.3, 0.15, bay + 0.08 * np.sin(level * 55)) * smooth_step(0.4, 0.35, level)
    dome = np.hypot(bay * 1.1, (level - 0.66).clip(0) / 0.3)
    domes = (smooth_step(1, 0.85, dome) - 0.7 * smooth_step(0.5, 0.35, dome)) * (level > 0.62)
    projections = smooth_step(0.24, 0.225, position) + 0.6 * smooth_step(0.83, 0.85, position)
    relief = 0.6 * moulding + 0.7 * domes - niches * (0.9 - 1.2 * figures) + 0.4 * projections
    gable = np.hypot(u, (v - 0.875) * 0.9)
    roof_relief = np.where(gable < 0.042, 0.3 + 0.6 * np.cos(gable * 330), 0.35 * np.cos(u * 420)) + (
        v > 0.93
    )
    return (
        depth,
        np.where(is_roof, roof_relief, relief),
        smooth_step(0.07, 0.05, position) * niches * ~is_roof,
    )


def _measure_shikhara(scene: Scene, u: FloatArray, v: FloatArray) -> _TowerFields:
    """Return the fields of a curved, ribbed spire, with smaller copies of itself on its flanks."""
    girth = scene.pick_number(0.17, 0.2)
    depth, relief = np.full((2, v.size, u.size), -1, np.float32)
    for axis, scale in ((0, 1), (0.15, 0.58), (0, 0.68), (0.23, 0.4), (0, 0.44)):
        across, up = np.abs(u - axis) / scale, v / scale
        body_width = girth * (1 - 0.66 * ((up - 0.25) / 0.59).clip(0, 1) ** 2.5)
        crown_width = _interpolate_profile(
            up, (0.84, 0.04), (0.85, 0.04), (0.856, 0.07), (0.872, 0.082), (0.888, 0.07), (0.895, 0.035),
            (0.91, 0.03), (0.92, 0.008), (0.94, 0.018), (0.955, 0.005), (1, 0), (1.1, -0.2),
        )  # fmt: skip
        courses = np.sin(up * 420) * scale * scale
        half_width = np.where(up > 0.84, crown_width, body_width + 0.0012 * courses)
        position = (across / np.maximum(half_width, 1e-3)).clip(0, 1)
        grooves = compute_bell(wrap_coordinate(position + 0.2, 0.4), 0.04)
        spire_depth = (half_width - across) * scale
        relief = relief - 0.9 * smooth_step(-0.015, 0, spire_depth)
        relief = np.where(spire_depth > 0, 0.4 - 0.9 * position**2 - 0.6 * grooves + 0.07 * courses, relief)
        depth = np.maximum(depth, spire_depth)
    return depth, relief, np.zeros_like(depth)


def _draw_colonnade(scene: Scene, level: float) -> None:
    """Draw the cloister around the tank, and its steps down to the water at `level`."""
    region = scene.crop_region(top=level - 0.075, bottom=level)
    height = level - region.y
    merlons = 0.057 + 0.007 * np.abs(np.sin(region.x * 260))
    arch = 0.0075 - np.hypot(wrap_coordinate(region.x, 0.021), (height - 0.038).clip(0))
    openings = region.compute_coverage(np.minimum(arch, height - 0.022))
    steps = region.compute_coverage(0.022 - height) * (0.6 + 0.4 * np.sin(height * 1300))
    lamplight = smooth_step(-2, 2, scene.create_noise("smooth")(region.x * 7))
    light = lamplight * (0.3 * steps + 0.3 * (1 - openings) * compute_bell(height - 0.025, 0.025))
    color = scene.ramp.map_tones(0.18 - 0.1 * openings) + FLAME_LIGHT * light
    region.paint_color(color, region.compute_coverage(merlons - height))
