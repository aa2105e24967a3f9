"""Turning a composed frame into 8-bit pixels: bloom, vignette, contrast with the costume, and dither."""

from dataclasses import dataclass

import cv2
import numpy as np

from stagefx.backgrounds.scenery.drawing.fields import blur_field, compute_bell, resize_field
from stagefx.backgrounds.scenery.drawing.oklab import convert_to_oklab
from stagefx.core.arrays import FloatArray, ImageArray


@dataclass(frozen=True)
class FinishingConfig:
    """Tuning values for finishing. Levels are sRGB from 0 to 1; positions are fractions of the image."""

    analysis_height_px: int = 90
    bloom_threshold: float = 0.62
    bloom_sigma_px: float = 3.5
    bloom_gain: float = 0.4
    vignette_strength: float = 0.22
    dancer_center_y: float = 0.72
    dancer_half_size: tuple[float, float] = (0.2, 0.24)
    """The half width and half height of the zone in which the dancer usually stands."""
    adjustment_spread: float = 1.6
    """The size of the area that is darkened or lightened, relative to that zone."""
    min_costume_distance: float = 0.18
    """The mean Oklab distance between the costume and the zone that needs no adjustment."""
    adjustments: tuple[float, ...] = (0, -0.1, -0.2, 0.07, -0.3, 0.14, -0.4, 0.21)
    """In order of preference. A negative value darkens by that fraction; a positive one adds haze."""
    highlight_knee: float = 0.8
    dither_levels: float = 2.0
    """The peak-to-peak amplitude, in 8-bit levels. One level would not survive JPEG or H.264."""


_CONFIG = FinishingConfig()


class FrameFinisher:
    """Applies one gain and one offset field, both measured on `first_frame`, to every frame of a scene.

    `costume` holds the costume's Oklab colour in its first row, if it has a row. The scene is darkened, or
    lightened with `haze_color`, around the dancer until that colour stands out.
    """

    def __init__(self, first_frame: FloatArray, costume: FloatArray, haze_color: FloatArray) -> None:
        shape = first_frame.shape[1:]
        small_shape = _CONFIG.analysis_height_px, max(1, _CONFIG.analysis_height_px * shape[1] // shape[0])
        small = np.stack([resize_field(plane, small_shape) for plane in first_frame])
        y = np.linspace(0, 1, small_shape[0], dtype=np.float32)[:, None]
        x = np.linspace(-0.5, 0.5, small_shape[1], dtype=np.float32)[None]
        highlights = small * (small.max(axis=0) - _CONFIG.bloom_threshold).clip(0, 1)
        offset = _CONFIG.bloom_gain * np.stack([blur_field(p, _CONFIG.bloom_sigma_px) for p in highlights])
        gain: FloatArray = 1 - 2 * _CONFIG.vignette_strength * (x * x + (y - 0.5) ** 2)
        half_width, half_height = _CONFIG.dancer_half_size
        zone_distance = np.hypot(x / half_width, (y - _CONFIG.dancer_center_y) / half_height)
        weight = compute_bell(zone_distance, _CONFIG.adjustment_spread)

        def apply_adjustment(amount: float) -> tuple[FloatArray, FloatArray]:
            return gain * (1 + min(amount, 0) * weight), offset + max(amount, 0) * weight * haze_color

        def measure_contrast(amount: float) -> float:
            adjusted_gain, adjusted_offset = apply_adjustment(amount)
            zone = convert_to_oklab((small * adjusted_gain + adjusted_offset)[:, zone_distance < 1].T)
            return min(np.linalg.norm(zone - costume[0], axis=1).mean(), _CONFIG.min_costume_distance)

        if len(costume):
            gain, offset = apply_adjustment(max(_CONFIG.adjustments, key=measure_contrast))
        dither = (np.random.default_rng(0).random(shape, np.float32) - 0.5) * (_CONFIG.dither_levels / 255)
        self._gain = resize_field(gain, shape)
        self._offsets = [resize_field(plane, shape) + dither for plane in offset]

    def finish_frame(self, frame: FloatArray) -> ImageArray:
        """Return the sRGB planes `frame` as an RGB image. `frame` is overwritten."""
        headroom = 1 - _CONFIG.highlight_knee
        channels = []
        for plane, offset in zip(frame, self._offsets, strict=True):
            plane *= self._gain
            plane += offset
            plane.clip(0, 1 + headroom, out=plane)
            # A parabola from the knee reaches 1 with slope 0, so highlights have no clipping edge.
            excess = cv2.threshold(plane - _CONFIG.highlight_knee, 0, 0, cv2.THRESH_TOZERO)[1]
            excess *= excess
            channels.append(cv2.addWeighted(plane, 255, excess, -255 / (4 * headroom), 0, dtype=cv2.CV_8U))
        return cv2.merge(channels)
