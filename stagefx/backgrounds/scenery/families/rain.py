"""Monsoon rain on flooded fields, with palms that lean in the wind."""

import cv2
import numpy as np

from stagefx.backgrounds.scenery.drawing.canvas import Canvas
from stagefx.backgrounds.scenery.drawing.fields import compute_bell, smooth_step
from stagefx.backgrounds.scenery.drawing.light import accumulate_points
from stagefx.backgrounds.scenery.drawing.scene import Scene
from stagefx.backgrounds.scenery.motifs.land import add_mist, draw_hills, draw_tree_line
from stagefx.backgrounds.scenery.motifs.plants import build_palm
from stagefx.backgrounds.scenery.motifs.sky import Sky
from stagefx.backgrounds.scenery.motifs.water import add_reflection


def draw_scene(scene: Scene) -> None:
    """Draw the family on `scene`."""
    horizon, wind = scene.pick_number(0.64, 0.72), scene.pick_option(-1, 1) * scene.pick_number(0.12, 0.3)
    sky = _draw_storm(scene, horizon, wind)
    draw_hills(scene, sky, horizon, scene.pick_number(0.1, 0.2), 0.16)
    position = np.abs(scene.x - 0.5 * sky.sun.real) / scene.half_width
    draw_tree_line(scene, sky, horizon, 0.012 + 0.04 * smooth_step(0.1, 0.8, position), 0.34)
    for density, height, contrast in ((5, 0.13, 0.36), (2.2, 0.27, 0.58), (1.1, 0.5, 0.82)):
        palms = []
        for index in range(scene.scale_count(density) + 1):
            x = (-1) ** index * scene.pick_number(0.1 + height * 1.1, 1) * scene.half_width
            lean_rad = wind * 0.6 + scene.pick_number(-0.1, 0.1)
            palms += build_palm(scene, complex(x, horizon), height * scene.pick_number(0.7, 1.1), lean_rad)
        region, mask = sky.tones.rasterize_polygons(palms)
        region.paint_color(sky.haze[region.window] * (1 - contrast), mask)
    draw_tree_line(scene, sky, horizon, 0.06 * smooth_step(0.3, 0.9, position) - 0.002, 0.75)
    scene.paint_tones(sky.tones.pixels)
    add_reflection(scene, horizon, 1.7, 0.9)
    add_mist(scene, horizon - 0.01, 0.05, 0.6, 0.45)
    _add_ripples(scene, horizon)
    _add_streaks(scene, wind)


def _draw_storm(scene: Scene, horizon: float, wind: float) -> Sky:
    light = complex(scene.pick_number(-0.5, 0.5) * scene.half_width, horizon - 0.22)
    haze = 0.34 + 0.12 * scene.y + 0.36 / (1 + np.square(scene.compute_distance(light, 0.55) / 0.27))
    sky = Sky(scene.create_tone_canvas(haze), haze, light)
    sky.tones.pixels += 0.022 * scene.create_noise("soft")((scene.x + wind * scene.y) * 5, scene.y * 0.3)
    for level, frequency, darkness in ((0.36, 4.5, 0.14), (0.24, 3, 0.3), (0.09, 2, 0.48)):
        region = sky.tones.crop_region(bottom=level + 0.25)
        wisps = scene.create_noise()(region.x * 3, region.y * 6)
        lobes = scene.create_noise("billow")(region.x * frequency + 0.04 * wisps, region.y * frequency * 1.9)
        depth = (
            level - region.y + 0.03 * lobes + 0.014 * wisps + 0.03 * scene.create_noise("smooth")(region.x)
        )
        relief = np.tanh(region.compute_slope(region.apply_blur(lobes, 0.006), -1j) * 0.025)
        tone = haze[region.window] * (1 - darkness + 0.07 * relief + 0.14 * smooth_step(0.09, 0, depth))
        region.paint_color(tone, smooth_step(-0.02, 0.04, depth))
    return sky


def _add_ripples(scene: Scene, horizon: float) -> None:
    centers = scene.scatter_points(75, horizon + 0.03, 1)
    offsets, color = scene.pick_numbers(0, 1, len(centers)), scene.ramp.map_tones(0.8)

    def draw_ripples(frame: Canvas, phase: float) -> None:
        for center, age in zip(centers.tolist(), ((phase * 6 + offsets) % 1).tolist(), strict=True):
            radius = (center.imag - horizon + 0.03) * 0.055
            region = frame.crop_region(
                center.real - 5 * radius, center.imag - radius, center.real + 5 * radius, center.imag + radius
            )
            distance = region.compute_distance(center, 0.2) / radius - age * 0.85
            rings = compute_bell(distance, 0.06) + 0.6 * compute_bell(distance + 0.25, 0.05)
            region.add_light(color, rings * (0.24 * (1 - age) * min(1, age * 8)))

    scene.add_animation(draw_ripples)


def _add_streaks(scene: Scene, wind: float) -> None:
    """Animate sheets of streaks, each of which scrolls a whole number of image heights in one loop."""
    sheets = []
    for density, length, sigma, weight, speed in (
        (2200, 0.035, 0.0004, 1.1e-7, 7),
        (110, 0.1, 0.0009, 6e-7, 12),
    ):
        drops = scene.scatter_points(density)
        along = np.linspace(0, 1, max(8, int(length * scene.scale_px * 2)))
        points = drops.real[:, None] + 1j * ((drops.imag[:, None] + length * along) % 1)
        weights = weight * 60 / len(along) * np.sin(np.pi * along) * scene.pick_numbers(0.2, 1, len(drops), 1)
        sheets.append((accumulate_points(scene, points, weights, sigma), speed))
    color = scene.ramp.map_tones(0.88)
    row_count, column_count = scene.shape
    shear = np.array([[1, -wind, 0], [0, 1, 0]])

    def draw_streaks(frame: Canvas, phase: float) -> None:
        streaks = sum(np.roll(sheet, round(phase * speed * row_count), axis=0) for sheet, speed in sheets)
        frame.add_light(
            color, cv2.warpAffine(streaks, shear, (column_count, row_count), borderMode=cv2.BORDER_WRAP)
        )

    scene.add_animation(draw_streaks)
