"""Schedules the studio's jobs, and keeps the status of the latest job of each kind."""

import asyncio
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from stagefx.core.diagnostics.task_monitor import start_monitored_task
from stagefx.core.errors import StagefxError
from stagefx.ipc.jobs import run_job

type JobKind = Literal["teach", "build", "rehearse", "pack"]
type JobState = Literal["running", "done", "failed", "cancelled"]


@dataclass(frozen=True)
class StudioJob[ResultT]:
    """An operation to run in a subprocess, and the callback for its result."""

    kind: JobKind
    function: Callable[..., ResultT]
    """Must be picklable, and take the keyword argument `progress`."""
    handle_result: Callable[[ResultT], list[str]]
    """Runs on a thread of the studio's process, and returns messages for the user."""


@dataclass
class JobStatus:
    """The progress or the outcome of one job."""

    state: JobState = "running"
    progress_by_task: dict[str, tuple[int, int]] = field(default_factory=dict)
    """The completed count and the total count of each task."""
    messages: list[str] = field(default_factory=list)
    error: StagefxError | None = None

    def record_progress(self, task_name: str, completed_count: int, total_count: int) -> None:
        """Record that `task_name` has finished `completed_count` of `total_count` steps."""
        self.progress_by_task[task_name] = completed_count, total_count


class JobRunner:
    """Runs jobs of different kinds concurrently, and jobs of one kind in order."""

    def __init__(self, on_finish: Callable[[], None]) -> None:
        self.statuses: dict[JobKind, JobStatus] = {}
        self._on_finish = on_finish
        self._locks: dict[JobKind, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._kinds_by_task: dict[asyncio.Task[None], JobKind] = {}

    @property
    def active_kinds(self) -> list[JobKind]:
        """The kinds of the jobs that are running or queued."""
        return sorted(set(self._kinds_by_task.values()))

    def start_job[ResultT](self, job: StudioJob[ResultT]) -> None:
        """Run `job` in the background, after any earlier job of its kind."""
        task = start_monitored_task(self._execute_job(job), f"{job.kind} job")
        self._kinds_by_task[task] = job.kind
        task.add_done_callback(self._kinds_by_task.pop)

    async def cancel_jobs(self, kind: JobKind | None = None) -> None:
        """Cancel the jobs of `kind`, or all jobs if it is None, and wait for their processes to exit."""
        tasks = [task for task, task_kind in self._kinds_by_task.items() if kind in (None, task_kind)]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def _execute_job[ResultT](self, job: StudioJob[ResultT]) -> None:
        async with self._locks[job.kind]:
            status = self.statuses[job.kind] = JobStatus()
            try:
                result = await run_job(job.kind, job.function, status.record_progress)
                status.messages = await asyncio.to_thread(job.handle_result, result)
                status.state = "done"
            except StagefxError as error:
                status.state, status.error = "failed", error
            except BaseException:
                status.state = "cancelled"
                raise
            finally:
                self._on_finish()
