"""Assembly and streaming of snapshots for the terminal and the web pages."""

from collections.abc import AsyncIterator

from stagefx.consoles.manager import ConsoleManager
from stagefx.core.clock import get_time_s
from stagefx.cues.status import get_cue_status
from stagefx.runtime.event_processor import EventProcessor
from stagefx.runtime.lifecycle import RunLifecycle, RunPhase, StateChangeNotifier
from stagefx.runtime.operator_log import OperatorLog
from stagefx.runtime.snapshot import EngineSnapshot, format_mode
from stagefx.runtime.workers.group import WorkerGroup

_MAX_SNAPSHOT_INTERVAL_S = 1 / 12


class SnapshotPublisher:
    """Reads the state of the engine's components into an `EngineSnapshot`."""

    def __init__(
        self,
        processor: EventProcessor,
        workers: WorkerGroup,
        consoles: ConsoleManager,
        operator_log: OperatorLog,
        lifecycle: RunLifecycle,
        notifier: StateChangeNotifier,
    ) -> None:
        self._processor, self._workers, self._consoles = processor, workers, consoles
        self._operator_log, self._lifecycle, self._notifier = operator_log, lifecycle, notifier

    def get_snapshot(self) -> EngineSnapshot:
        """Return the current state of the show."""
        processor, vision = self._processor, self._workers.vision
        cue_status = get_cue_status(processor.loaded_show.compiled, processor.cue_state, get_time_s())
        return EngineSnapshot(
            show_name=processor.loaded_show.show.name,
            revision=processor.revision,
            is_ready=vision.is_ready,
            cues=cue_status,
            camera=vision.health,
            provider=vision.provider,
            performers=vision.get_performers(),
            latency=vision.get_latency(),
            projector=self._workers.projector.get_snapshot(),
            outputs=tuple(self._consoles.get_health()),
            faults=tuple(self._operator_log.active_faults.values()),
            log_lines=tuple(self._operator_log.lines),
            mode_label=format_mode(cue_status, vision.is_ready),
        )

    async def stream_snapshots(self) -> AsyncIterator[EngineSnapshot]:
        """Yield a snapshot after each notable change, and periodically, until the engine closes."""
        while self._lifecycle.phase is not RunPhase.CLOSED:
            version = self._notifier.version
            yield self.get_snapshot()
            await self._notifier.wait_for_change(version, _MAX_SNAPSHOT_INTERVAL_S)
