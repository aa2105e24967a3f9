"""Measures a sequence of frames against the flash thresholds of WCAG 2.2 success criterion 2.3.1.

Pixels are sampled individually and never averaged, because the light and dark parts of a reversing pattern
cancel in an average. Sample positions are jittered, so that no regular pattern aliases with them.
"""

import math
from dataclasses import dataclass, field

import numpy as np
from pygame import Surface

from stagefx.projector.flash.transition_detectors import (
    ColorSamples,
    FlashThresholds,
    LuminanceDetector,
    Mask,
    RedChromaticityDetector,
    RedLevelDetector,
    TransitionDetector,
    measure_colors,
)
from stagefx.projector.rendering.geometry import Size
from stagefx.projector.rendering.surfaces import get_pixel_view

_HISTORY_LENGTH = 7
"""Three flashes are six transitions, so a seventh within the window exceeds the limit."""
_WCAG_FIELD_ANGLE_DEG = 10
_WCAG_MAX_AREA_STERADIANS = 0.006
_WCAG_MAX_FIELD_FRACTION = 0.25
"""WCAG's estimate of that area on a monitor, where the field is a third of the width and of the height."""


@dataclass(frozen=True, slots=True)
class FlashMeterConfig:
    """The viewing conditions, sampling and safety margins of a `FlashMeter`."""

    viewing_distance: float = 2.0
    """The viewer's distance, in multiples of the screen's longer side."""
    long_side_sample_count: int = 192
    window_s: float = 1.05
    """WCAG's one second, plus a margin for jitter between drawing and display."""
    area_margin: float = 0.88
    """Scales WCAG's area limits down by about three standard errors of the sampled estimate."""
    thresholds: FlashThresholds = field(default_factory=FlashThresholds)


class _TransitionHistory:
    """The direction and the latest transition times of each sample, for one detector."""

    def __init__(self, detector: TransitionDetector, sample_count: int, window_s: float) -> None:
        self._detector, self._window_s = detector, window_s
        self._is_rising = np.zeros(sample_count, bool)
        self._end_times_s = np.full((_HISTORY_LENGTH, sample_count), -np.inf)
        """The end times of each sample's latest transitions, newest first."""

    def find_reversals(self, colors: ColorSamples) -> Mask:
        """Return the samples where `colors` starts a transition in the opposite direction."""
        return self._detector.find_reversals(colors, self._is_rising)

    def find_flashing(self, reversals: Mask, now_s: float) -> Mask:
        """Return the samples above three flashes after `reversals` at `now_s`, or after one more fall."""
        has_five, has_six, has_seven = self._end_times_s[-3:] > now_s - self._window_s
        return has_seven | (has_six & self._is_rising) | (has_five & reversals & ~self._is_rising)

    def record_frame(self, colors: ColorSamples, reversals: Mask, now_s: float) -> None:
        """Record `colors` and their `reversals` as displayed at `now_s`."""
        extended = self._detector.record_frame(colors, self._is_rising, reversals)
        indices = np.flatnonzero(reversals)
        self._end_times_s[1:, indices] = self._end_times_s[:-1, indices]
        self._end_times_s[0, np.flatnonzero(extended)] = now_s
        self._is_rising ^= reversals


class FlashMeter:
    """Tracks the area of frames of `size` that flashes more than three times in a second.

    A rise counts together with the fall that may follow it, so black never exceeds the limit after a frame
    that did not. No frame exceeds it `config.window_s` after the last recorded one.
    """

    def __init__(self, size: Size, config: FlashMeterConfig) -> None:
        self._thresholds = config.thresholds
        width, height = size
        row_count, column_count = (
            max(3, round(config.long_side_sample_count * side / max(size))) for side in size[::-1]
        )
        grid = np.indices((row_count, column_count)) + np.random.default_rng(0).random(
            (2, row_count, column_count)
        )
        y, x = (
            (grid[0] * height / row_count).astype(np.intp),
            (grid[1] * width / column_count).astype(np.intp),
        )
        self._pixel_indices = (y * width + x).ravel()
        self._grid_shape = row_count, column_count
        sample_count = row_count * column_count
        self._histories = [
            _TransitionHistory(detector_type(sample_count, config.thresholds), sample_count, config.window_s)
            for detector_type in (LuminanceDetector, RedLevelDetector, RedChromaticityDetector)
        ]
        distance = config.viewing_distance * config.long_side_sample_count
        field_side = round(2 * distance * math.tan(math.radians(_WCAG_FIELD_ANGLE_DEG / 2)))
        self._area_limits = (
            (
                (min(field_side, row_count), min(field_side, column_count)),
                config.area_margin * _WCAG_MAX_AREA_STERADIANS * distance**2,
            ),
            (
                (row_count // 3, column_count // 3),
                config.area_margin * _WCAG_MAX_FIELD_FRACTION * (row_count // 3) * (column_count // 3),
            ),
        )
        """Pairs of a field's shape and the maximum number of flashing samples in it."""

    def check_frame(self, frame: Surface, now_s: float, *, always_record: bool = False) -> bool:
        """Return whether `frame` is within the limit at `now_s`. Record it if so, or if `always_record`."""
        colors = measure_colors(get_pixel_view(frame).ravel().take(self._pixel_indices), self._thresholds)
        pending = [(history, history.find_reversals(colors)) for history in self._histories]
        is_flashing = np.any([history.find_flashing(reversals, now_s) for history, reversals in pending], 0)
        is_within_limit = not self._exceeds_area_limit(is_flashing)
        if is_within_limit or always_record:
            for history, reversals in pending:
                history.record_frame(colors, reversals, now_s)
        return is_within_limit

    def _exceeds_area_limit(self, is_flashing: Mask) -> bool:
        if np.count_nonzero(is_flashing) <= min(max_count for _, max_count in self._area_limits):
            return False
        padded = np.pad(is_flashing.reshape(self._grid_shape), ((1, 0), (1, 0)))
        integral = padded.cumsum(axis=0, dtype=np.int32).cumsum(axis=1, dtype=np.int32)
        for (row_count, column_count), max_count in self._area_limits:
            bands = integral[row_count:] - integral[:-row_count]
            if (bands[:, column_count:] - bands[:, :-column_count]).max() > max_count:
                return True
        return False
