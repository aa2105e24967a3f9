"""Periodic collection of the faults of every component, and detection of when the show is ready."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Protocol

from stagefx.consoles.manager import ConsoleManager
from stagefx.journal.writer import JournalWriter
from stagefx.runtime.lifecycle import RunLifecycle, RunPhase
from stagefx.runtime.operator_log import ActiveFaults, OperatorLog
from stagefx.runtime.workers.group import WorkerGroup

_CHECK_INTERVAL_S = 0.1


class FaultSource(Protocol):
    """A component whose faults are shown to the operator."""

    def get_faults(self) -> ActiveFaults:
        """Return the component's current faults."""


class HealthMonitor:
    """Keeps the faults in `operator_log` current, and calls `on_ready` when vision first becomes ready."""

    def __init__(
        self,
        workers: WorkerGroup,
        consoles: ConsoleManager,
        journal: JournalWriter,
        other_sources: Sequence[FaultSource],
        operator_log: OperatorLog,
        lifecycle: RunLifecycle,
        on_ready: Callable[[], None],
    ) -> None:
        self._workers, self._consoles, self._journal = workers, consoles, journal
        self._other_sources, self._operator_log = other_sources, operator_log
        self._lifecycle, self._on_ready = lifecycle, on_ready
        self._internal_errors: dict[str, str] = {}

    def check_health(self) -> None:
        """Update the run's readiness and the active faults, unless the run is stopping."""
        if self._lifecycle.phase >= RunPhase.STOPPING:
            return
        vision = self._workers.vision
        if self._lifecycle.phase is RunPhase.STARTING and vision.is_ready:
            self._lifecycle.mark_ready()
            self._operator_log.log_message(
                f"Ready: networks warm on {vision.provider}" if vision.provider else "Ready, with no camera"
            )
            self._on_ready()
        self._operator_log.update_faults(self._collect_faults())

    async def check_health_periodically(self) -> None:
        """Call `check_health` at a fixed interval, until cancelled."""
        while True:
            self.check_health()
            await asyncio.sleep(_CHECK_INTERVAL_S)

    def record_internal_error(self, message: str) -> None:
        """Show `message` as a fault for the rest of the run. It may be called on any thread."""
        self._internal_errors[message] = message

    def _collect_faults(self) -> ActiveFaults:
        faults = dict(self._workers.get_faults())
        for output in self._consoles.get_health():
            if output.state == "down":
                faults[f"{output.name} down"] = f"{output.name}: {output.detail}"
        if reason := self._journal.error_message:
            faults["journal not written"] = f"The journal cannot be written, and the show goes on: {reason}"
        for source in self._other_sources:
            faults |= source.get_faults()
        return faults | self._internal_errors
