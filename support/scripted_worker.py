"""A worker that sends heartbeats until a message names a fault to simulate, and jobs for `run_job`."""

import ctypes
import logging
import os
import queue
import resource
import subprocess
import threading
import time
from contextlib import suppress

from stagefx.core.errors import ErrorCode, StagefxError

CAMERA_URL = "rtsp://admin:hunter2@127.0.0.1/stream"


def block_forever():
    """Block the calling thread without using the CPU."""
    threading.Event().wait()


def block_beside_active_thread():
    """Block the calling thread while another thread periodically uses the CPU."""

    def poll_camera():
        while True:
            time.sleep(0.03)
            sum(range(20_000))

    threading.Thread(target=poll_camera, daemon=True).start()
    block_forever()


def spin_forever():
    """Use a whole core indefinitely."""
    while True:
        pass


def raise_error():
    """Raise an unexpected exception whose message holds a password."""
    raise EOFError(f"no data from {CAMERA_URL}")


def raise_user_error():
    """Raise a `StagefxError` with a code and a remedy."""
    raise StagefxError("a.jpg is damaged", code=ErrorCode.FILE_DAMAGED, remedy="replace the file")


def trigger_segfault():
    """Crash the interpreter without writing a core file."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    ctypes.string_at(0)


def exit_with_running_child():
    """Exit with status 3 while a child process keeps standard error open until the parent's pipes close."""
    subprocess.Popen(["sh", "-c", "while echo >&2; do sleep 0.1; done"])
    os._exit(3)


def log_warning():
    """Log a warning whose message holds a password."""
    logging.getLogger("stagefx.example").warning("reconnecting to %s", CAMERA_URL)


def count_steps(step_count, progress):
    """Report each of `step_count` steps to `progress`, print a line and return the process id."""
    for index in range(step_count + 1):
        progress("counting", index, step_count)
    print("text on standard output", flush=True)
    return os.getpid()


def report_pid_and_block(progress):
    """Report the process id to `progress` as the total, then block."""
    progress("pid", 0, os.getpid())
    block_forever()


def run_worker(startup_fault, channel):
    """Call the function named `startup_fault`, then each function that a message on `channel` names."""
    pending_calls = queue.SimpleQueue()
    channel.start_reader(lambda name: pending_calls.put(globals()[name]))
    if startup_fault:
        globals()[startup_fault]()
    while True:
        channel.send("heartbeat")
        with suppress(queue.Empty):
            pending_calls.get(timeout=0.02)()
