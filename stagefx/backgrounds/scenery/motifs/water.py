"""Calm water that reflects the scene above it."""

import cv2
import numpy as np

from stagefx.backgrounds.scenery.drawing.canvas import Canvas
from stagefx.backgrounds.scenery.drawing.fields import sample_field, smooth_step
from stagefx.backgrounds.scenery.drawing.scene import Scene


def add_reflection(scene: Scene, level: float, roughness: float = 1, brightness: float = 0.85) -> None:
    """Animate water below the height `level` in `scene`, which mirrors the background drawn so far.

    `roughness` scales the ripples, and `brightness` is the reflectance at the far shore.
    """
    shore = scene.crop_region(bottom=level - 2 / scene.scale_px)
    streak_px = 2 * round(0.004 * roughness * scene.scale_px) + 1
    # A light source is far brighter than white, so its reflection does not turn grey.
    highlights = 1 + smooth_step(0.75, 1, shore.pixels[1]) * scene.ramp.map_tones(0.8) * 0.55
    planes = [cv2.blur(plane, (1, streak_px)) for plane in shore.pixels * highlights]
    ripples, breeze = scene.create_noise("soft"), scene.create_noise("soft")
    deep_color = scene.ramp.map_tones(0.16)
    water = scene.crop_region(top=level)
    distance = (water.y - level).clip(0)
    depth = 1 / (distance + 0.07)
    strength = roughness * (0.8 + 0.35 * breeze(water.x * depth * 0.12, depth * 0.6)).clip(0.15)
    strength *= np.sqrt(distance)
    reflectance = brightness * (1 - 0.5 * distance / (1.05 - level))

    def draw_water(frame: Canvas, phase: float) -> None:
        slope = (
            ripples.sample_drifting(water.x * depth * 1.7, np.log(depth) * 42, phase, 0.5 - 2.5j) * strength
        )
        columns = (water.x + slope * 0.008 - scene.x[0, 0]) * scene.scale_px
        rows = (level - distance + slope * 0.04) * scene.scale_px
        gain = reflectance * (1 + slope * 0.09)
        for target, plane, deep in zip(frame.pixels[:, *water.window], planes, deep_color, strict=True):
            target[:] = (sample_field(plane, columns, rows) - deep) * gain + deep

    scene.add_animation(draw_water)
