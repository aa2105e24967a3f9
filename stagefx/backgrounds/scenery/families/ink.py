"""Veils of ink that unfurl in water: dark on a pale ground by day, and luminous on a dark one otherwise."""

import math

import cv2
import numpy as np

from stagefx.backgrounds.scenery.color_scheme import Mood
from stagefx.backgrounds.scenery.drawing.canvas import Canvas
from stagefx.backgrounds.scenery.drawing.fields import compute_bell, resize_field, sample_field
from stagefx.backgrounds.scenery.drawing.light import accumulate_points
from stagefx.backgrounds.scenery.drawing.noise import NoiseField
from stagefx.backgrounds.scenery.drawing.scene import Scene
from stagefx.core.arrays import FloatArray

_SIMULATION_HEIGHT_RANGE_PX = (500, 1080)


def draw_scene(scene: Scene) -> None:
    """Draw the family on `scene`."""
    is_pale = scene.mood in (Mood.DAWN, Mood.DAY)
    glow = compute_bell(scene.compute_distance(0.55j, 0.6), 0.6)
    scene.paint_tones(0.66 + 0.22 * glow if is_pale else 0.07 + 0.17 * glow)
    flow, tilt = scene.create_noise("smooth"), scene.pick_number(-0.22, 0.22)
    eddies = scene.create_noise("smooth")
    ink = np.zeros_like(scene.pixels)
    for ramp, amount in ((scene.ramp, 1.2), (scene.accents[0], 1.0), (scene.accents[1], 0.6)):
        density = (amount**3 if is_pale else amount) * _compute_veil(scene, flow, eddies, tilt)
        ink += (
            -np.log(ramp.map_tones(0.52).clip(0.1, 0.85)) * 0.75
            if is_pale
            else ramp.map_tones(0.6) ** 1.5 * 1.3 + 0.02
        ) * density
    if is_pale:
        scene.pixels *= np.exp(-ink.clip(0, 6))
    else:
        scene.pixels += (1 - scene.pixels) * (1 - np.exp(-1.3 * ink.clip(0, 12)))
    still, sway = scene.pixels, scene.create_noise("smooth")
    x, y = scene.get_coarse_grid(4)
    displacements = [
        resize_field(sway(x * 1.2 + shift, y * 1.2), scene.shape) * 0.006 * scene.scale_px for shift in (0, 4)
    ]

    def draw_sway(frame: Canvas, phase: float) -> None:
        sine, versine = math.sin(math.tau * phase), 1 - math.cos(math.tau * phase)
        columns = (
            np.arange(frame.shape[1], dtype=np.float32) + displacements[0] * sine + displacements[1] * versine
        )
        rows = (
            np.arange(frame.shape[0], dtype=np.float32)[:, None]
            + displacements[1] * sine
            - displacements[0] * versine
        )
        for target, plane in zip(frame.pixels, still, strict=True):
            target[:] = sample_field(plane, columns, rows)

    scene.add_animation(draw_sway)


def _compute_veil(scene: Scene, flow: NoiseField, eddies: NoiseField, tilt: float) -> FloatArray:
    """Return the density of a sheet of particles after an incompressible flow has folded it."""
    along = np.linspace(-1.25, 1.25, 500, dtype=np.float32)[None]
    across = np.linspace(-1, 1, 48, dtype=np.float32)[:, None]
    level, width = scene.pick_number(0.28, 0.45), scene.pick_number(0.08, 0.15)
    x = along * scene.half_width + 0 * across
    y = level + tilt * along + 0.22 * along * along + across * width * (0.6 + along * along)
    # Each row of the sheet lies at another depth, where the flow differs, so the sheet overlaps itself.
    depth = across * 0.16 + scene.pick_number(-0.2, 0.2)
    for _ in range(18):
        for noise, frequency, speed in ((flow, 1.7, 0.0042), (eddies, 5, 0.0012)):
            u, v = x * frequency + depth, y * frequency - depth
            x = x + speed * (noise(u, v + 0.05) - noise(u, v - 0.05)) * 10
            u = x * frequency + depth
            y = y - speed * (noise(u + 0.05, v) - noise(u - 0.05, v)) * 10
    resolution = int(np.clip(scene.scale_px, *_SIMULATION_HEIGHT_RANGE_PX))
    size = 4 * resolution, resolution // 2
    x, y = (cv2.resize(cv2.pyrUp(cv2.pyrUp(values)), size) for values in (x, y))
    strands = scene.create_noise()(np.linspace(0, 0.6, size[0])[None], np.linspace(0, 5, size[1])[:, None])
    weights = np.exp(0.55 * strands) * np.hanning(size[1])[:, None] ** 0.5 * (0.3 * scene.half_width / x.size)
    density = accumulate_points(scene, x + 1j * y, weights, 0.0013)
    return 0.8 * density + 0.4 * scene.apply_blur(density, 0.05)
