"""One-off jobs, each in a subprocess, which can be cancelled, contains a crash and releases its memory."""

import asyncio
import pickle
from collections.abc import Callable
from typing import Any, NamedTuple

from stagefx.core.clock import get_time_s
from stagefx.core.progress import ProgressCallback
from stagefx.ipc.channel import IpcChannel
from stagefx.ipc.worker_process import create_process_error, spawn_worker

_MIN_PROGRESS_INTERVAL_S = 0.1


class _JobRequest(NamedTuple):
    function: Callable[..., Any]
    reports_progress: bool


class _ProgressMessage(NamedTuple):
    task_name: str
    completed_count: int
    total_count: int


async def run_job[ResultT](
    name: str, function: Callable[..., ResultT], on_progress: ProgressCallback | None = None
) -> ResultT:
    """Call `function` in a subprocess labelled `name`, and return its result. Both must be picklable.

    With `on_progress`, `function` is passed a callback as its `progress` argument, and its reports are
    relayed on the event loop. A `StagefxError` is raised again here; any other exception, or a crash, raises
    one with `ErrorCode.INTERNAL`. The subprocess is killed if the caller is cancelled or its process exits.
    """
    pickled_result: bytes | None = None

    def handle_message(message: _ProgressMessage | bytes) -> None:
        nonlocal pickled_result
        if isinstance(message, bytes):
            pickled_result = message
        elif on_progress:
            on_progress(*message)

    process = await spawn_worker(__name__, name, handle_message)
    try:
        process.send(_JobRequest(function, reports_progress=on_progress is not None))
        await process.wait_for_exit(timeout_s=None)
    finally:
        await process.kill_process()
    if pickled_result is None:
        raise process.user_error or create_process_error(f"the {name} job {process.describe_exit()}")
    # Unpickling may import large libraries, and the event loop may be running a show.
    return await asyncio.to_thread(pickle.loads, pickled_result)


def run_worker(request: _JobRequest, channel: IpcChannel) -> None:
    """Execute `request` in the subprocess, and send its progress and pickled result through `channel`."""
    last_report_s = 0.0

    def report_progress(task_name: str, completed_count: int, total_count: int) -> None:
        nonlocal last_report_s
        if completed_count in (0, total_count) or get_time_s() - last_report_s > _MIN_PROGRESS_INTERVAL_S:
            last_report_s = get_time_s()
            channel.send(_ProgressMessage(task_name, completed_count, total_count))

    channel.start_reader(lambda _: None)  # The reader ends this process if the parent exits.
    result = request.function(progress=report_progress) if request.reports_progress else request.function()
    channel.send(pickle.dumps(result, pickle.HIGHEST_PROTOCOL))
