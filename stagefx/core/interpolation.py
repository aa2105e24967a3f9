"""The linear fade that the projector, DMX outputs and music share."""

import math
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from stagefx.core.arrays import FloatArray


class LinearFade[ValueT: (float, FloatArray)]:
    """A scalar or vector that moves linearly to its latest target. The caller supplies the time."""

    def __init__(self, value: ValueT) -> None:
        self._start_value: ValueT = value
        self.target: ValueT = value
        self._start_s = self._end_s = -math.inf

    def start_fade(self, target: ValueT, fade_s: float, now_s: float) -> None:
        """Fade from the value at `now_s` to `target` in `fade_s`, replacing any fade in progress."""
        self._start_value, self.target = self.get_value(now_s), target
        self._start_s, self._end_s = now_s, now_s + fade_s

    def is_fading(self, now_s: float) -> bool:
        """Return whether the target is yet to be reached at `now_s`."""
        return now_s < self._end_s

    def get_value(self, now_s: float) -> ValueT:
        """Return the value at `now_s`, which is no earlier than the start of the latest fade."""
        if not self.is_fading(now_s):
            return self.target
        fraction = (now_s - self._start_s) / (self._end_s - self._start_s)
        return self._start_value + (self.target - self._start_value) * fraction
