"""Keeps the projector's output within WCAG 2.3.1, whatever the source of a flash."""

import copy
import math
from dataclasses import dataclass, field

from pygame import Surface

from stagefx.projector.flash.meter import FlashMeter, FlashMeterConfig
from stagefx.projector.rendering.geometry import Size
from stagefx.projector.rendering.surfaces import blend_surface


@dataclass(frozen=True, slots=True)
class FlashLimiterConfig:
    """Tuning values for the low-pass filter, and for the meter that enforces the limit."""

    time_constant_gain: float = 0.3
    """Seconds added to the filter's time constant for each second of rejected frames."""
    max_time_constant_s: float = 0.65
    """Reduces a full-contrast 4 Hz strobe to about the luminance threshold."""
    meter: FlashMeterConfig = field(default_factory=FlashMeterConfig)


class FlashLimiter:
    """Rejects each frame that would exceed the limit, which is what guarantees compliance.

    Rejection alone would make a video stutter. So from the first rejection until the input is within the
    limit again, frames pass through a temporal low-pass filter. Its time constant grows with each rejected
    frame: a fast pan gets motion blur, and a strobe converges to its mean.
    """

    def __init__(self, size: Size, config: FlashLimiterConfig | None = None) -> None:
        self._config = config or FlashLimiterConfig()
        self._output_meter = FlashMeter(size, self._config.meter)
        self._input_meter: FlashMeter | None = None
        """None while the output equals the input."""
        self._time_constant_s = 0.0

    @property
    def is_limiting(self) -> bool:
        return self._input_meter is not None

    def limit_frame(
        self, frame: Surface, previous_frame: Surface, now_s: float, step_s: float, *, is_blackout: bool
    ) -> bool:
        """Filter `frame` in place if necessary, and return whether it may replace `previous_frame`.

        `step_s` is the duration of one frame. A frame with `is_blackout` is neither filtered nor rejected.
        `now_s` is the time at which `frame` is displayed.
        """
        if self._input_meter and self._input_meter.check_frame(frame, now_s, always_record=True):
            self._input_meter, self._time_constant_s = None, 0.0
        if self._time_constant_s and not is_blackout:
            blend_surface(frame, previous_frame, math.exp(-step_s / self._time_constant_s))
        if self._output_meter.check_frame(frame, now_s):
            return True
        self._time_constant_s = min(
            self._time_constant_s + self._config.time_constant_gain * step_s, self._config.max_time_constant_s
        )
        if self._input_meter is None:
            self._input_meter = copy.deepcopy(self._output_meter)
            self._input_meter.check_frame(frame, now_s, always_record=True)
        return False
