"""Supervision of one long-running worker: a dead or stuck process is replaced, and a slow one is reported."""

import asyncio
import logging
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from stagefx.core.clock import get_time_s
from stagefx.core.diagnostics.error_monitor import describe_exception
from stagefx.core.diagnostics.task_monitor import start_monitored_task
from stagefx.core.errors import StagefxError
from stagefx.ipc.cpu_sampler import CpuSampler
from stagefx.ipc.watchdog import Watchdog, WatchdogConfig
from stagefx.ipc.worker_process import WorkerProcess, create_process_error, spawn_worker

_WORKER_ENVIRONMENT = {"OPENBLAS_NUM_THREADS": "1"}

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class RestartPolicy:
    """The timeouts and backoff with which a supervisor replaces its worker."""

    watchdog: WatchdogConfig = field(default_factory=WatchdogConfig)
    """The timeouts after which the worker is stuck."""
    max_startup_failures: int = 3
    """A worker that has never been ready is reported as fatal after this many crashes."""
    stable_after_s: float = 10.0
    """A worker that runs for this long resets the timeout scale."""
    max_timeout_scale: int = 8
    """Repeated timeouts may mean a step that is slow on this machine, so each doubles the timeouts."""
    backoff_unit_s: float = 0.1
    """The delay after n consecutive failed starts is this times 2**n - 1."""
    max_backoff_exponent: int = 5
    """The upper limit of that n."""
    spawn_retry_delay_s: float = 1.0
    """The delay after a process could not be spawned at all."""


class _RunningWorker(NamedTuple):
    process: WorkerProcess
    watchdog: Watchdog


class WorkerSupervisor:
    """Keeps a subprocess running `module.run_worker(config, channel)`, labelled `role`.

    Each new process gets the result of `get_config`. It is ready once it has sent a message, and every
    message goes to `on_message` and counts as a heartbeat. `on_fault` receives the error that ended a
    process, and whether that is fatal: the worker has never been ready and is unlikely to become so.
    """

    def __init__(
        self,
        role: str,
        get_config: Callable[[], object],
        on_message: Callable[[Any], None],
        on_fault: Callable[[StagefxError, bool], None],
        module: str,
        policy: RestartPolicy | None = None,
    ) -> None:
        self.role = role
        self.error: StagefxError | None = None
        """The error that ended the last process, until the next one is ready."""
        self._get_config, self._on_message, self._on_fault = get_config, on_message, on_fault
        self._module = module
        self._policy = policy or RestartPolicy()
        self._worker: _RunningWorker | None = None
        self._was_ever_ready = False
        self._is_restart_requested = False
        self._crash_count = 0
        self._task = start_monitored_task(self._supervise_worker(), f"{role} supervisor")

    @property
    def is_ready(self) -> bool:
        return self._worker is not None and self._worker.watchdog.has_started

    @property
    def is_slow(self) -> bool:
        """Whether the worker has recently been short of CPU time."""
        return self._worker is not None and self._worker.watchdog.is_slow

    @property
    def pid(self) -> int | None:
        return self._worker.process.pid if self._worker else None

    def send(self, message: object) -> None:
        """Send `message`, or drop it if no process is running: `get_config` must reflect it for the next."""
        if self._worker:
            self._worker.process.send(message)

    def request_restart(self) -> None:
        """Replace the process with one that has a new configuration, without reporting a fault."""
        self._is_restart_requested = True

    async def close(self, shutdown_message: object = None) -> None:
        """Stop supervising and kill the process. After a `shutdown_message`, it may first exit by itself."""
        self._on_fault, self._on_message = (lambda *_: None), (lambda _: None)
        self._task.cancel()
        await asyncio.wait([self._task])
        if self._worker and self.is_ready and shutdown_message is not None:
            self.send(shutdown_message)
            await self._worker.process.wait_for_exit()
        await self._kill_worker()

    async def _supervise_worker(self) -> None:
        policy = self._policy
        backoff_exponent = timeout_count = 0
        while True:
            timeout_scale = min(2 ** max(0, timeout_count - self._was_ever_ready), policy.max_timeout_scale)
            try:
                worker = await self._start_worker(timeout_scale)
            except Exception as error:
                logger.warning("Cannot start the %s worker", self.role, exc_info=error)
                await self._kill_worker()
                self._report_crash(f"it cannot be started: {describe_exception(error)}")
                await asyncio.sleep(policy.spawn_retry_delay_s)
                continue
            spawned_s = get_time_s()
            is_stuck = await self._monitor_worker(worker)
            has_started, has_exited = worker.watchdog.has_started, worker.process.exit_future.done()
            is_stable = has_started and get_time_s() - spawned_s >= policy.stable_after_s
            timeout_count = is_stuck + (0 if is_stable else timeout_count)
            await self._dispose_worker(worker, is_stuck)
            needs_backoff = has_exited and (worker.process.user_error or not has_started)
            backoff_exponent = min(backoff_exponent + 1, policy.max_backoff_exponent) if needs_backoff else 0
            await asyncio.sleep(policy.backoff_unit_s * (2**backoff_exponent - 1))

    async def _start_worker(self, timeout_scale: float) -> _RunningWorker:
        process = await spawn_worker(self._module, self.role, self._handle_message, _WORKER_ENVIRONMENT)
        read_sample = CpuSampler(process.pid).read_sample
        watchdog = Watchdog(read_sample, get_time_s(), timeout_scale, self._policy.watchdog)
        self._worker, self._is_restart_requested = _RunningWorker(process, watchdog), False
        process.send(self._get_config())
        return self._worker

    async def _monitor_worker(self, worker: _RunningWorker) -> bool:
        """Wait until `worker` exits, is to be restarted or is stuck. Return whether it is stuck."""
        process, watchdog = worker
        interval_s = self._policy.watchdog.check_interval_s
        while not await process.wait_for_exit(interval_s) and not self._is_restart_requested:
            was_slow = watchdog.is_slow
            if watchdog.check_timeout(get_time_s()):
                return True
            if watchdog.is_slow and not was_slow:
                logger.warning("The %s worker is slow: it is waiting for a CPU core", self.role)
        return False

    async def _dispose_worker(self, worker: _RunningWorker, is_stuck: bool) -> None:
        """Kill `worker`, and report a fault if it `is_stuck` or has exited by itself."""
        process, watchdog = worker
        process.discard_messages()
        self._worker = None
        try:
            if is_stuck:
                # Never fatal: by now the operator may be running the show without this worker.
                reason = "it stopped answering" if watchdog.has_started else "it hung while starting"
                self._report_fault(create_process_error(reason), is_fatal=False)
                await process.log_stacks()
            elif process.exit_future.done() and process.user_error:
                self._report_fault(process.user_error, is_fatal=not self._was_ever_ready)
            elif process.exit_future.done():
                self._report_crash(f"it {process.describe_exit()}")
        finally:
            await process.kill_process()

    async def _kill_worker(self) -> None:
        if self._worker:
            await self._worker.process.kill_process()
        self._worker = None

    def _handle_message(self, message: object) -> None:
        if self._worker:
            self._worker.watchdog.record_message()
        self._was_ever_ready, self.error = True, None
        self._on_message(message)

    def _report_crash(self, reason: str) -> None:
        self._crash_count += 1
        is_fatal = not self._was_ever_ready and self._crash_count >= self._policy.max_startup_failures
        self._report_fault(create_process_error(reason), is_fatal)

    def _report_fault(self, error: StagefxError, is_fatal: bool) -> None:
        logger.warning("The %s worker failed: %s", self.role, error)
        self.error = error
        try:
            self._on_fault(error, is_fatal)
        except Exception:
            logger.exception("The fault handler of the %s worker failed", self.role)
