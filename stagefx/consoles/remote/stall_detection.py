"""Detection of input that waited in a system buffer while this process was suspended or blocked."""

import asyncio
import math
from typing import Self

from stagefx.core.clock import get_time_s

MAX_INPUT_DELAY_S = 1.0
"""The delay past which a press is stale."""
DELAY_TOLERANT_ACTIONS = frozenset({"panic", "disarm", "hold", "blackout", "end_blackout"})
"""Actions that apply even when stale, because they cannot fire a cue or change which one fires next."""
_TICK_INTERVAL_S = 0.1


class StallMonitor:
    """Measures how late a periodic timer runs on the event loop, for as long as the context is open.

    Kernel receive timestamps would be exact, but MIDI ports, terminals and Windows sockets have none.
    """

    def __init__(self) -> None:
        self._next_tick_s = math.inf
        self._last_tick_delay_s = 0.0

    def __enter__(self) -> Self:
        self._handle_tick()
        return self

    def __exit__(self, *_: object) -> None:
        self._timer.cancel()

    def get_delay_s(self) -> float:
        """Return how long input that is read now may have waited.

        A stall still counts for one tick after it ends, since the timer can run before the input is read.
        """
        return max(self._last_tick_delay_s, get_time_s() - self._next_tick_s)

    def _handle_tick(self) -> None:
        time_s = get_time_s()
        self._last_tick_delay_s = max(0.0, time_s - self._next_tick_s)
        self._next_tick_s = time_s + _TICK_INTERVAL_S
        self._timer = asyncio.get_running_loop().call_later(_TICK_INTERVAL_S, self._handle_tick)
