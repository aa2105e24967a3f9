"""Beams of stage light that sweep slowly through haze."""

import math

import numpy as np

from stagefx.backgrounds.scenery.drawing.canvas import Canvas
from stagefx.backgrounds.scenery.drawing.fields import compute_bell, resize_field, smooth_step
from stagefx.backgrounds.scenery.drawing.light import add_motes
from stagefx.backgrounds.scenery.drawing.scene import Scene


def draw_scene(scene: Scene) -> None:
    """Draw the family on `scene`."""
    scene.paint_tones(0.05 + 0.15 * compute_bell(scene.compute_distance(0.6j, 0.5), 0.55))
    pair_count, fan_rad = (
        scene.scale_count(scene.pick_number(1.3, 2.7)) + (scene.half_width < 0.5),
        scene.pick_option(-0.8, -0.3, -0.05, 0.3),
    )
    level, spread_rad = scene.pick_number(0.06, 0.12), scene.pick_number(0.16, 0.3)
    divergence, span = scene.pick_number(0.04, 0.065), scene.pick_number(0.65, 0.9)
    colors = scene.ramp.map_tones(0.66), scene.pick_option(*scene.accents).map_tones(0.64)
    colors = colors[0] / colors[0].max(), colors[1] / colors[1].max()
    beams = [((index + 0.5) / (pair_count - 0.5), (pair_count - index) % 2) for index in range(pair_count)]
    smoke, curl = scene.create_noise(), scene.create_noise("soft")
    x, y = scene.get_coarse_grid(2)
    # Beams in the costume's colour must fade before they reach the dancer.
    falloff = 1 - np.array([[[0.45]], [[0.85]]], np.float32) * compute_bell(np.hypot(x, y - 0.82), 0.42)
    swirl = 0.07 * curl(x * 1.5, y * 2)

    def draw_beams(frame: Canvas, phase: float) -> None:
        intensities = np.zeros((2, y.size, x.size), np.float32)
        for position, color_index in beams:
            aim_rad = position * (fan_rad + 0.07 * math.sin(math.tau * phase + 3 * color_index))
            dx, dy = x - position * span * scene.half_width, y - level - 0.07 * position**2
            angle_rad, distance = np.arctan2(dx, dy) - aim_rad, np.sqrt(dx * dx + dy * dy)
            # A prism splits every other beam into three.
            offset = (
                np.minimum(np.abs(angle_rad), np.abs(np.abs(angle_rad) - spread_rad)) * 1.6
                if color_index
                else angle_rad * 0.42
            )
            offset = np.square(offset / (divergence + 0.004 / (distance + 0.001)))
            profile = (
                0.55 / (1 + (offset * offset) ** 2)
                + 0.22 / (1 + 2 * offset)
                + 0.16 / (1 + 12 * angle_rad * angle_rad)
            )
            intensities[color_index] += profile * 0.3 / (0.03 + distance * (0.6 + distance)) + 0.0012 / (
                0.00002 + distance * distance
            )
        intensities += intensities[..., ::-1]
        intensities *= falloff
        density = smooth_step(
            -2.6, 2.6, smoke.sample_drifting(x * 1.7 + swirl, y * 2.3 - swirl, phase, 0.25 - 0.1j)
        )
        haze = 0.45 + density * (1 + 1.6 * smooth_step(0.6, 1.1, y))
        for plane, first, second in zip(frame.pixels, *colors, strict=True):
            light = (intensities[0] * (first**2 + 0.06) + intensities[1] * (second**2 + 0.06)) * haze
            plane += resize_field(1 - np.exp(-light), frame.shape)

    scene.add_animation(draw_beams)
    add_motes(scene, scene.scatter_points(30, 0.1, 0.9), scene.ramp.map_tones(0.9) * 0.6, 0.0014)
