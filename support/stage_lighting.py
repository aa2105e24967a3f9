"""Synthetic dancers under stage lighting, where the dancer and the backdrop are lit separately."""

from dataclasses import dataclass

import cv2
import numpy as np

from stagefx.demo.synthetic.frames import add_sensor_noise, render_frame


@dataclass(frozen=True)
class StageLighting:
    """One lighting state. Gains and colours are in BGR order."""

    key_gains: tuple[float, float, float]
    """The gains of the light on the dancer."""
    backdrop_color: tuple[int, int, int] = (7, 7, 8)
    far_side_ratio: float = 1.0
    """The light on the frame's right side of the dancer, relative to the left side."""


WHITE_SPOTLIGHT = StageLighting((1.0, 1.0, 1.0))
AMBER_SPOTLIGHT = StageLighting((0.35, 0.7, 1.0))
SIDE_LIGHT = StageLighting((0.6, 0.85, 1.05), far_side_ratio=0.2)
BRIGHT_SCREEN = StageLighting((0.3, 0.25, 0.22), backdrop_color=(250, 205, 120))
BLUE_WASH = StageLighting((0.7, 0.14, 0.06), backdrop_color=(40, 8, 4))
RED_WASH = StageLighting((0.05, 0.08, 0.6), backdrop_color=(3, 5, 34))


def apply_stage_lighting(dark_image, light_image, lighting, noise_index=0):
    """Return a subject under `lighting`, with the sensor noise pattern `noise_index`.

    `dark_image` and `light_image` show the subject over black and over white, which gives its alpha matte.
    """
    transparency = np.clip((light_image.astype(np.float32) - dark_image) / 255, 0, 1)
    subject_columns = np.flatnonzero((transparency < 0.5).any(axis=(0, 2)))
    falloff = np.interp(
        np.arange(dark_image.shape[1]), subject_columns[[0, -1]], (1, lighting.far_side_ratio)
    )
    image = dark_image * (falloff[:, None] * lighting.key_gains) + transparency * lighting.backdrop_color
    return add_sensor_noise(cv2.GaussianBlur(image.clip(0, 255).astype(np.uint8), None, 0.7), noise_index)


def render_lit_frame(dancer, lighting, at_s=0.0, size=(640, 360)):
    """Return the BGR image of `dancer` at `at_s` under `lighting`, and the ground-truth joints."""
    (dark_image, (joints,)), (light_image, _) = (
        render_frame(np.full((*size[::-1], 3), level, np.uint8), [dancer], at_s) for level in (0, 255)
    )
    return apply_stage_lighting(dark_image, light_image, lighting, round(1000 * at_s)), joints
