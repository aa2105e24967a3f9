"""Ping scheduling and reply timeouts for one desk."""

import asyncio
from contextlib import suppress
from enum import Enum, auto

from stagefx.consoles.config import FeedbackConfig

_STALL_INTERVAL_COUNT = 2
"""A gap of more ping intervals than this between two pings means that this process was stalled."""


class LivenessState(Enum):
    """The liveness of a desk, derived from its replies on the current connection."""

    UNMONITORED = auto()
    """The desk has no ping message."""
    AWAITING_REPLY = auto()
    RESPONDING = auto()
    NEVER_RESPONDED = auto()
    STOPPED_RESPONDING = auto()


class LivenessMonitor:
    """Derives a `LivenessState` from the times of pings and replies. The caller supplies the time."""

    def __init__(self, ping_interval_s: float, has_ping: bool, config: FeedbackConfig) -> None:
        self._ping_interval_s = ping_interval_s
        self._has_ping = has_ping
        self._config = config
        self._reply_received = asyncio.Event()
        self._last_reply_s = self._last_ping_s = 0.0

    def reset(self, now_s: float) -> None:
        """Start monitoring a connection that was opened and pinged at `now_s`."""
        self._reply_received.clear()
        self._last_reply_s = self._last_ping_s = now_s

    def record_reply(self, now_s: float) -> None:
        """Record that a well-formed packet arrived at `now_s`."""
        self._last_reply_s = now_s
        self._reply_received.set()

    def is_ping_due(self, now_s: float) -> bool:
        """Return whether a ping interval has passed at `now_s`."""
        return now_s - self._last_ping_s >= self._ping_interval_s

    def record_ping(self, now_s: float) -> None:
        """Record a ping at `now_s`.

        No pings are sent while this process is stalled, so that time does not count towards a timeout.
        """
        idle_s = now_s - max(self._last_ping_s, self._last_reply_s)
        self._last_reply_s += max(0.0, idle_s - _STALL_INTERVAL_COUNT * self._ping_interval_s)
        self._last_ping_s = now_s

    def get_state(self, now_s: float) -> LivenessState:
        """Return the state at `now_s`."""
        if not self._has_ping:
            return LivenessState.UNMONITORED
        silence_s = now_s - self._last_reply_s
        if self._reply_received.is_set():
            has_timed_out = silence_s >= self._config.max_missed_pings * self._ping_interval_s
            return LivenessState.STOPPED_RESPONDING if has_timed_out else LivenessState.RESPONDING
        has_timed_out = silence_s >= self._config.first_reply_timeout_s
        return LivenessState.NEVER_RESPONDED if has_timed_out else LivenessState.AWAITING_REPLY

    async def wait_for_reply(self) -> None:
        """Wait up to `first_reply_timeout_s` for a reply. Return immediately if the desk has no ping."""
        if self._has_ping:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._reply_received.wait(), self._config.first_reply_timeout_s)
