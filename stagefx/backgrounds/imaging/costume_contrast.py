"""Scoring the colours of a background against those of the dancer's costume, in CIELAB."""

from dataclasses import dataclass

import cv2
import numpy as np

from stagefx.backgrounds.imaging.cropping import resize_image
from stagefx.backgrounds.imaging.quality_metrics import measure_detail
from stagefx.core.arrays import FloatArray, ImageArray


@dataclass(frozen=True)
class CostumeContrastConfig:
    """Tuning values for the colour penalty. A penalty of 1 is clearly visible."""

    grid_size: tuple[int, int] = (32, 18)
    stage_rows: slice = slice(7, None)
    stage_columns: slice = slice(5, -5)
    """With `stage_rows`, the cells of the grid that an audience sees behind the dancer."""
    camouflage_distance: float = 24
    """The colour difference at which a costume begins to merge with the background."""
    camouflage_weight: float = 8
    clutter_range: tuple[float, float] = (16, 40)
    """The local contrast behind the dancer at which a pattern begins to distract, and is at its worst."""
    max_clutter_penalty: float = 3
    harmony_weight: float = 1
    chroma_offset: float = 8
    """Makes the hue of a nearly grey colour count for little."""
    lightness_points: tuple[float, ...] = (5, 15, 55, 85)
    lightness_penalties: tuple[float, ...] = (1.5, 0, 0, 3)
    """By mean lightness: a dark image vanishes under stage light, and a bright one outshines the dancer."""


_CONFIG = CostumeContrastConfig()


def compute_color_penalty(background: ImageArray, costume_pixels: ImageArray) -> float:
    """Return how poorly the thumbnail `background` suits a costume with the RGB rows `costume_pixels`.

    It is lowest for a moderately bright image whose hues repeat or complement the costume's, and which
    is calm and differs from the costume where the dancer stands.
    """
    colors = _convert_to_lab(resize_image(background, _CONFIG.grid_size))
    hues, costume_hues = (
        lab[:, 1:] / (np.linalg.norm(lab[:, 1:], axis=1, keepdims=True) + _CONFIG.chroma_offset)
        for lab in (colors, _convert_to_lab(costume_pixels))
    )
    clutter = measure_detail(background[len(background) * _CONFIG.stage_rows.start // _CONFIG.grid_size[1] :])
    return float(
        np.interp(clutter, _CONFIG.clutter_range, (0, _CONFIG.max_clutter_penalty))
        + _CONFIG.camouflage_weight * _measure_camouflage(background, costume_pixels)
        + _CONFIG.harmony_weight * (1 - np.abs(hues @ costume_hues.T).mean())
        + np.interp(colors[:, 0].mean(), _CONFIG.lightness_points, _CONFIG.lightness_penalties)
    )


def _measure_camouflage(background: ImageArray, costume_pixels: ImageArray) -> float:
    """Return the probability that one of `costume_pixels` resembles the part of `background` behind it."""
    stage = resize_image(background, _CONFIG.grid_size)[_CONFIG.stage_rows, _CONFIG.stage_columns]
    distances = np.linalg.norm(_convert_to_lab(stage)[:, None] - _convert_to_lab(costume_pixels), axis=2)
    return float(np.exp(-((distances / _CONFIG.camouflage_distance) ** 2)).mean())


def _convert_to_lab(pixels: ImageArray) -> FloatArray:
    return np.asarray(cv2.cvtColor(pixels.reshape(1, -1, 3).astype(np.float32) / 255, cv2.COLOR_RGB2Lab)[0])
