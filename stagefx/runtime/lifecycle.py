"""The phases of one run, and notification of changes to those who display it."""

import asyncio
from contextlib import suppress
from enum import IntEnum, auto

from stagefx.core.clock import get_time_s
from stagefx.core.errors import StagefxError


class RunPhase(IntEnum):
    """The phases of a run, in order. A run can skip phases, and never returns to an earlier one."""

    STARTING = auto()
    """GO works, but vision is not ready, so the show cannot be armed."""
    READY = auto()
    STOPPING = auto()
    """The end of the run has been requested."""
    CLOSED = auto()
    """Events are ignored."""


class RunLifecycle:
    """Tracks the phase of a run, and lets tasks wait for one."""

    def __init__(self) -> None:
        self.phase = RunPhase.STARTING
        self.start_s = get_time_s()
        self.startup_error: StagefxError | None = None
        self._end_s: float | None = None
        self._phase_events = {phase: asyncio.Event() for phase in RunPhase}

    @property
    def elapsed_s(self) -> float:
        return (get_time_s() if self._end_s is None else self._end_s) - self.start_s

    def mark_ready(self) -> None:
        """Enter `RunPhase.READY`, unless the run is already stopping."""
        self._advance_phase(RunPhase.READY)

    def stop(self, startup_error: StagefxError | None = None) -> None:
        """Request the end of the run. The first request's `startup_error` is raised in waiting tasks."""
        if self.phase < RunPhase.STOPPING:
            self.startup_error = startup_error
            self._advance_phase(RunPhase.STOPPING)

    def close(self) -> None:
        """Enter `RunPhase.CLOSED`, and fix `elapsed_s`."""
        self._end_s = self._end_s or get_time_s()
        self._advance_phase(RunPhase.CLOSED)

    async def wait_until_ready(self) -> None:
        """Wait for `RunPhase.READY` or a later phase, and raise `startup_error` if there is one."""
        await self._wait_for_phase(RunPhase.READY)

    async def wait_until_stopped(self) -> None:
        """Wait for `RunPhase.STOPPING` or a later phase, and raise `startup_error` if there is one."""
        await self._wait_for_phase(RunPhase.STOPPING)

    async def _wait_for_phase(self, phase: RunPhase) -> None:
        await self._phase_events[phase].wait()
        if self.startup_error:
            raise self.startup_error

    def _advance_phase(self, new_phase: RunPhase) -> None:
        self.phase = max(self.phase, new_phase)
        for phase, event in self._phase_events.items():
            if phase <= self.phase:
                event.set()


class StateChangeNotifier:
    """Wakes tasks when the run's state changes. A version number ensures that none misses a change."""

    def __init__(self) -> None:
        self.version = 0
        self._event = asyncio.Event()

    def notify_change(self) -> None:
        """Increment `version`, and wake every waiting task."""
        self.version += 1
        self._event.set()
        self._event.clear()

    async def wait_for_change(self, version: int, timeout_s: float) -> None:
        """Wait until there has been a change since `version`, for at most `timeout_s`."""
        if version != self.version:
            await asyncio.sleep(0)  # A consumer that causes changes must not starve the event loop.
            return
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout_s):
                await self._event.wait()
