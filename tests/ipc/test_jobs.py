"""One-off jobs in real subprocesses."""

import asyncio
import os
from functools import partial

import psutil
import pytest

from stagefx.core.diagnostics.log_file import LogFileHandler, get_log_path, install_log_handler
from stagefx.core.errors import ErrorCode, StagefxError
from stagefx.ipc.jobs import run_job
from support import scripted_worker
from support.polling import wait_until_async


async def test_job_runs_in_subprocess_and_reports_throttled_progress():
    reports = []
    job = partial(scripted_worker.count_steps, 1000)
    pid = await run_job("example", job, lambda *report: reports.append(report))
    assert pid != os.getpid()
    assert not psutil.pid_exists(pid)
    assert (reports[0], reports[-1]) == (("counting", 0, 1000), ("counting", 1000, 1000))
    assert len(reports) < 100


@pytest.mark.parametrize("byte_count", [0, 5 << 20])
async def test_result_of_any_size_is_returned(byte_count):
    assert await run_job("example", partial(bytes, byte_count)) == bytes(byte_count)


async def test_user_error_keeps_its_code_and_remedy():
    with pytest.raises(StagefxError) as raised:
        await run_job("example", scripted_worker.raise_user_error)
    error = raised.value
    assert (error.message, error.remedy) == ("a.jpg is damaged", "replace the file")
    assert error.code == ErrorCode.FILE_DAMAGED


@pytest.mark.parametrize(
    ("job", "expected_message", "expected_log_text"),
    [
        (scripted_worker.raise_error, "EOFError: no data from rtsp://admin:***@", "in raise_error"),
        (scripted_worker.trigger_segfault, "status -11", "in trigger_segfault"),
        (scripted_worker.exit_with_running_child, "status 3", "Started the example worker"),
    ],
)
async def test_crash_raises_internal_error_and_is_logged(job, expected_message, expected_log_text):
    with install_log_handler(LogFileHandler()), pytest.raises(StagefxError) as raised:
        await run_job("example", job)
    assert raised.value.code == ErrorCode.INTERNAL
    assert expected_message in raised.value.message
    assert raised.value.remedy == f"see {get_log_path()}"
    assert expected_log_text in get_log_path().read_text()


async def test_cancellation_kills_subprocess():
    pids = []
    task = asyncio.create_task(
        run_job("example", scripted_worker.report_pid_and_block, lambda _name, _count, pid: pids.append(pid))
    )
    await wait_until_async(lambda: pids)
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert await wait_until_async(lambda: not psutil.pid_exists(pids[0]))
