"""Per-pixel detectors for the transitions that WCAG success criterion 2.3.1 counts as half a flash."""

from dataclasses import dataclass
from typing import Protocol, override

import numpy as np
from numpy.typing import NDArray

from stagefx.core.arrays import FloatArray

Mask = NDArray[np.bool_]

_BLACK_OFFSET = np.float32(1e-7)
"""Added to each linear channel, which gives black the chromaticity of the white point."""

_ENCODED = np.arange(256, dtype=np.float32) / 255
_SRGB_TO_LINEAR = np.where(_ENCODED <= 0.04045, _ENCODED / 12.92, ((_ENCODED + 0.055) / 1.055) ** 2.4)


@dataclass(frozen=True, slots=True)
class FlashThresholds:
    """The changes that count as a transition. Each is slightly stricter than the WCAG value beside it."""

    min_luminance_change: float = 0.09  # WCAG: 0.1
    max_darker_luminance: float = 0.81  # WCAG: 0.8
    min_red_ratio: float = 0.79  # WCAG: 0.8
    min_red_level_change: float = 0.055  # WCAG 2.1: 20 / 320
    min_chromaticity_distance: float = 0.185  # WCAG 2.2: 0.2
    min_visible_red: float = 0.003
    """Linear value of 8-bit level 10. Below it, hue is quantisation noise."""


@dataclass(frozen=True, slots=True)
class ColorSamples:
    """Photometric values of the sampled pixels. The last axis of each array is the sample index."""

    luminance: FloatArray
    red_level: FloatArray
    """Linear R - G - B, clipped at 0."""
    chromaticity: FloatArray
    """CIE 1976 u' and v'."""
    is_saturated_red: Mask


def measure_colors(pixels: NDArray[np.uint32], thresholds: FlashThresholds) -> ColorSamples:
    """Convert a flat array of 0xRRGGBB sRGB `pixels` to photometric values, with red as in `thresholds`."""
    red, green, blue = (_SRGB_TO_LINEAR.take(pixels >> shift & 255) + _BLACK_OFFSET for shift in (16, 8, 0))
    cie_x = 0.4124 * red + 0.3576 * green + 0.1805 * blue
    cie_y = 0.2126 * red + 0.7152 * green + 0.0722 * blue
    cie_z = 0.0193 * red + 0.1192 * green + 0.9505 * blue
    return ColorSamples(
        luminance=cie_y,
        red_level=np.maximum(red - green - blue, 0),
        chromaticity=np.stack((4 * cie_x, 9 * cie_y)) / (cie_x + 15 * cie_y + 3 * cie_z),
        is_saturated_red=(red >= thresholds.min_red_ratio * (red + green + blue))
        & (red >= thresholds.min_visible_red),
    )


class TransitionDetector(Protocol):
    """Each sample alternates between rising and falling. A change to black is never a rise."""

    def find_reversals(self, colors: ColorSamples, is_rising: Mask) -> Mask:
        """Return the samples where `colors` starts a transition opposite to `is_rising`."""

    def record_frame(self, colors: ColorSamples, is_rising: Mask, reversals: Mask) -> Mask:
        """Record `colors` as displayed, and return the samples whose latest transition it extends.

        `is_rising` is the direction before `reversals` are applied.
        """


class LuminanceDetector(TransitionDetector):
    """General flashes: changes in relative luminance, measured from the last peak or valley."""

    def __init__(self, sample_count: int, thresholds: FlashThresholds) -> None:
        self._thresholds = thresholds
        self._extremum = np.zeros(sample_count, np.float32)

    @override
    def find_reversals(self, colors: ColorSamples, is_rising: Mask) -> Mask:
        is_dark_enough = np.minimum(colors.luminance, self._extremum) < self._thresholds.max_darker_luminance
        progress = _compute_progress(colors.luminance, self._extremum, is_rising)
        return (progress <= -self._thresholds.min_luminance_change) & is_dark_enough

    @override
    def record_frame(self, colors: ColorSamples, is_rising: Mask, reversals: Mask) -> Mask:
        extended = reversals | (_compute_progress(colors.luminance, self._extremum, is_rising) > 0)
        self._extremum = np.where(extended, colors.luminance, self._extremum)
        return extended


class RedLevelDetector(TransitionDetector):
    """Red flashes by WCAG 2.1, which include a saturated red that changes only in brightness."""

    def __init__(self, sample_count: int, thresholds: FlashThresholds) -> None:
        self._thresholds = thresholds
        self._extremum = np.zeros(sample_count, np.float32)
        self._was_saturated = np.zeros(sample_count, bool)
        """Whether the sample has been a saturated red since its last reversal."""

    @override
    def find_reversals(self, colors: ColorSamples, is_rising: Mask) -> Mask:
        progress = _compute_progress(colors.red_level, self._extremum, is_rising)
        return (progress <= -self._thresholds.min_red_level_change) & (
            colors.is_saturated_red | self._was_saturated
        )

    @override
    def record_frame(self, colors: ColorSamples, is_rising: Mask, reversals: Mask) -> Mask:
        extended = reversals | (_compute_progress(colors.red_level, self._extremum, is_rising) > 0)
        self._extremum = np.where(extended, colors.red_level, self._extremum)
        # A change that began between unsaturated states becomes a red transition on reaching saturation.
        extended |= colors.is_saturated_red & ~self._was_saturated
        self._was_saturated = colors.is_saturated_red | (self._was_saturated & ~reversals)
        return extended


class RedChromaticityDetector(TransitionDetector):
    """Red flashes by WCAG 2.2: a rise enters saturated red from a distant chromaticity, and a fall leaves it.

    Chromaticity has two dimensions and so no single extremum. Distance is measured from the farthest corner
    of the bounding box of the states since the last reversal, which never underestimates it.
    """

    def __init__(self, sample_count: int, thresholds: FlashThresholds) -> None:
        self._thresholds = thresholds
        self._lower = self._upper = measure_colors(np.zeros(sample_count, np.uint32), thresholds).chromaticity

    @override
    def find_reversals(self, colors: ColorSamples, is_rising: Mask) -> Mask:
        offset = np.maximum(colors.chromaticity - self._lower, self._upper - colors.chromaticity)
        is_distant = offset[0] ** 2 + offset[1] ** 2 > self._thresholds.min_chromaticity_distance**2
        return is_distant & (is_rising != colors.is_saturated_red)

    @override
    def record_frame(self, colors: ColorSamples, is_rising: Mask, reversals: Mask) -> Mask:
        chromaticity = colors.chromaticity
        is_outside = ((chromaticity < self._lower) | (chromaticity > self._upper)).any(axis=0)
        # After a rise, the box holds saturated reds only.
        extended = reversals | (is_outside & (colors.is_saturated_red | ~is_rising))
        self._lower = np.where(extended, np.minimum(self._lower, chromaticity), self._lower)
        self._upper = np.where(extended, np.maximum(self._upper, chromaticity), self._upper)
        indices = np.flatnonzero(reversals)
        self._lower[:, indices] = self._upper[:, indices] = chromaticity[:, indices]
        return extended


def _compute_progress(values: FloatArray, extremum: FloatArray, is_rising: Mask) -> FloatArray:
    """Return the signed distance of `values` beyond `extremum` in the direction `is_rising`."""
    return (values - extremum) * (2 * is_rising.astype(np.float32) - 1)
