"""The public interface of a running show. `engine_factory.open_engine` creates it."""

from collections.abc import AsyncIterator
from dataclasses import dataclass
from pathlib import Path

from stagefx.core.events import OperatorCommand
from stagefx.core.projector_state import Corners
from stagefx.project.loader import LoadedShow
from stagefx.runtime.event_processor import EventProcessor
from stagefx.runtime.input_router import InputRouter
from stagefx.runtime.lifecycle import RunLifecycle
from stagefx.runtime.operator_log import OperatorLog
from stagefx.runtime.run_summary import RunSummary
from stagefx.runtime.snapshot import EngineSnapshot
from stagefx.runtime.snapshot_publisher import SnapshotPublisher
from stagefx.runtime.workers.group import WorkerGroup
from stagefx.runtime.workers.projector.messages import PROJECTOR_MODULE, ProjectorExtensionMessage
from stagefx.runtime.workers.vision.messages import SourceSelector
from stagefx.runtime.workers.vision.preview import PreviewPublisher


@dataclass(frozen=True)
class EngineOptions:
    """The settings of one run that are not in the show file."""

    source: SourceSelector | None = None
    """Overrides the show's camera."""
    is_headless: bool = False
    """Open no projector window."""
    arm_when_ready: bool = False
    """Arm as soon as vision is ready, except after a crash."""
    start_cue: str | None = None
    """The cue to stand by on, with the image and DMX look that precede it. It overrides a recovery."""
    recover_after_crash: bool = True
    """Resume from the checkpoint if the last run crashed."""
    duration_s: float | None = None
    """Stop this long after vision is ready."""
    projector_module: str = PROJECTOR_MODULE
    """The projector worker's module. A replacement takes the same messages and sends the same heartbeat."""


@dataclass(frozen=True, eq=False)
class Engine:
    """A running show, as the terminal, the web pages and the studio control and observe it.

    All methods must be called on the event loop, and none of them blocks it.
    """

    journal_path: Path
    _lifecycle: RunLifecycle
    _processor: EventProcessor
    _router: InputRouter
    _workers: WorkerGroup
    _publisher: SnapshotPublisher
    _operator_log: OperatorLog

    @property
    def loaded_show(self) -> LoadedShow:
        """The show, including the live edits that have been loaded."""
        return self._processor.loaded_show

    @property
    def preview(self) -> PreviewPublisher:
        return self._workers.vision.preview

    @property
    def worker_pids(self) -> dict[str, int]:
        """The process id of each running worker, by role."""
        return self._workers.pids

    async def wait_until_ready(self) -> None:
        """Wait until the show can be armed or has stopped. Raises `StagefxError` if it cannot start."""
        await self._lifecycle.wait_until_ready()

    async def wait_until_stopped(self) -> None:
        """Wait until the run is to end. Raises `StagefxError` if the show cannot start."""
        await self._lifecycle.wait_until_stopped()

    def stop(self) -> None:
        """Request the end of the run, which makes `wait_until_stopped` return."""
        self._lifecycle.stop()

    def submit_command(self, command: OperatorCommand, cue: str | None = None, origin: str = "page") -> None:
        """Apply the operator's `command`, with `cue` as its target. The journal records `origin`."""
        self._router.submit_command(command, cue, origin)

    def log_notice(self, text: str) -> None:
        """Add `text` to the operator's log. It is not journalled, since it may hold a token."""
        self._operator_log.add_line(text, "notice")

    def preview_keystone(self, corners: Corners | None) -> None:
        """Show the test card with `corners`, or return to the show's image if it is None."""
        self._workers.projector.preview_keystone(corners)

    def send_to_projector(self, message: ProjectorExtensionMessage) -> None:
        """Send `message` to a replacement `EngineOptions.projector_module`, or drop it if that is down."""
        self._workers.projector.send_if_ready(message)

    def get_snapshot(self) -> EngineSnapshot:
        """Return the current state of the show."""
        return self._publisher.get_snapshot()

    def stream_snapshots(self) -> AsyncIterator[EngineSnapshot]:
        """Yield a snapshot after each notable change, and periodically, until the engine closes."""
        return self._publisher.stream_snapshots()

    def get_summary(self) -> RunSummary:
        """Return the totals of the run. It may also be called after the engine has closed."""
        vision = self._workers.vision
        histogram = vision.budget.histogram
        return RunSummary(
            duration_s=self._lifecycle.elapsed_s,
            counts=dict(self._operator_log.counts),
            frame_count=len(histogram),
            dropped_frame_count=vision.health.dropped,
            median_latency_ms=histogram.get_percentile_ms(0.5),
            p95_latency_ms=histogram.get_percentile_ms(0.95),
            overrun_count=vision.budget.overrun_count,
            budget_ms=1000 * vision.budget.budget_s,
            provider=vision.provider,
            journal_path=str(self.journal_path),
        )
