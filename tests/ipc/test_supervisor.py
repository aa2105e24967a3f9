"""Supervision of real worker processes, and what they write to the diagnostic log."""

import asyncio
import os
import sys
from contextlib import ExitStack, asynccontextmanager

import psutil
import pytest

from stagefx.core.diagnostics.log_file import LogFileHandler, get_log_path, install_log_handler
from stagefx.core.errors import ErrorCode
from stagefx.ipc.supervisor import RestartPolicy, WorkerSupervisor
from stagefx.ipc.watchdog import WatchdogConfig
from stagefx.runtime.workers.base import get_overload_faults
from support.polling import wait_until_async


@asynccontextmanager
async def start_worker(get_config=lambda: None, policy=None):
    """Yield a supervisor with `get_config` and `policy` whose worker is ready, and its list of faults.

    Each fault is an (error, is_fatal) pair.
    """
    faults = []
    with install_log_handler(LogFileHandler()):
        supervisor = WorkerSupervisor(
            "vision",
            get_config,
            on_message=lambda _: None,
            on_fault=lambda *fault: faults.append(fault),
            module="support.scripted_worker",
            policy=policy,
        )
        try:
            await wait_until_async(lambda: supervisor.is_ready)
            yield supervisor, faults
        finally:
            await supervisor.close()


async def inject_fault(name):
    """Return the message that is reported for the fault `name`, once the worker has been replaced."""
    async with start_worker() as (supervisor, faults):
        first_pid = supervisor.pid
        if name == "suspend":
            psutil.Process(first_pid).suspend()
        else:
            supervisor.send(name)
        await wait_until_async(lambda: supervisor.is_ready and supervisor.pid != first_pid)
        await wait_until_async(lambda: not psutil.pid_exists(first_pid))
    [(error, is_fatal)] = faults
    assert not is_fatal
    assert str(error).endswith(f"; see {get_log_path()}")
    return error.message


@pytest.mark.parametrize("fault", ["block_forever", "block_beside_active_thread", "spin_forever", "suspend"])
async def test_stuck_worker_is_replaced(fault):
    assert "stopped answering" in await inject_fault(fault)


async def test_stack_of_stuck_worker_is_logged(monkeypatch):
    monkeypatch.setattr("stagefx.ipc.worker_process._STACK_DUMP_TIMEOUT_S", 1)
    await inject_fault("block_forever")
    assert "in block_forever" in get_log_path().read_text()


@pytest.mark.parametrize(
    ("fault", "expected_message", "expected_frame"),
    [
        ("raise_error", "EOFError: no data from rtsp://admin:***@", "in raise_error"),
        ("unknown_message", "KeyError: 'unknown_message'", "in read_messages"),
        ("trigger_segfault", "status -11", "in trigger_segfault"),
    ],
)
async def test_crash_is_reported_and_its_traceback_logged(fault, expected_message, expected_frame):
    assert expected_message in await inject_fault(fault)
    log_text = get_log_path().read_text()
    assert expected_frame in log_text
    assert "hunter2" not in log_text


async def test_log_record_of_worker_is_written_to_log_file():
    async with start_worker() as (supervisor, _):
        supervisor.send("log_warning")
        await wait_until_async(
            lambda: get_log_path().exists() and "reconnecting" in get_log_path().read_text()
        )
    assert "WARNING stagefx.example reconnecting to rtsp://admin:***@" in get_log_path().read_text()


@pytest.mark.skipif(sys.platform != "linux", reason="uses Linux scheduling policies")
async def test_starved_worker_is_reported_as_slow_and_not_replaced():
    """Check a worker at idle priority beside two busy processes, where it gets at most 10% of a core."""
    async with start_worker() as (supervisor, faults):
        pid, cores = supervisor.pid, [max(os.sched_getaffinity(0))]
        with ExitStack() as stack:
            for _ in range(2):
                busy_process = stack.enter_context(psutil.Popen(["sh", "-c", "while :; do :; done"]))
                stack.callback(busy_process.kill)
                busy_process.nice(19)
                busy_process.cpu_affinity(cores)
            os.sched_setaffinity(pid, cores)
            os.sched_setscheduler(pid, os.SCHED_IDLE, os.sched_param(0))
            supervisor.send("spin_forever")
            assert "vision slow" in await wait_until_async(lambda: get_overload_faults(supervisor))
            await asyncio.sleep(2 * WatchdogConfig().heartbeat_timeout_s)
            assert (supervisor.pid, faults) == (pid, [])


@pytest.mark.parametrize(
    ("first_config", "expected_message"),
    [("block_forever", "hung while starting"), (lambda: 0, "cannot be started")],
    ids=["blocked", "unpicklable"],
)
async def test_worker_that_fails_before_its_first_message_is_replaced(first_config, expected_message):
    configs, policy = [first_config], RestartPolicy(WatchdogConfig(startup_idle_timeout_s=0.5))
    async with start_worker(lambda: configs.pop() if configs else None, policy) as (_, faults):
        error, is_fatal = faults[0]
    assert expected_message in error.message
    assert not is_fatal


async def test_user_error_before_first_message_is_fatal_and_keeps_its_code():
    configs = ["raise_user_error"]
    async with start_worker(lambda: configs.pop() if configs else None) as (_, faults):
        [(error, is_fatal)] = faults
    assert (error.code, error.remedy, is_fatal) == (ErrorCode.FILE_DAMAGED, "replace the file", True)
