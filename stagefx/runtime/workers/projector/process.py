"""The projector worker. It outlives a crashed engine for a while, so that the image stays on screen."""

import os
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from stagefx.core.clock import get_time_s
from stagefx.ipc.channel import IpcChannel
from stagefx.projector.messages import ProjectorMessage, ProjectorStatus, StopProjector
from stagefx.projector.render_loop import run_render_loop
from stagefx.runtime.workers.projector.messages import ProjectorWorkerConfig

HANDOVER_TIMEOUT_S = 60.0
_HANDOVER_POLL_INTERVAL_S = 0.1
_STOP_TIMEOUT_S = 1.0


def run_worker(config: ProjectorWorkerConfig, channel: IpcChannel) -> None:
    """Render the window that `config` describes, applying the messages from `channel`.

    If the engine exits, the window stays until the next engine replaces it, Ctrl+Q or `HANDOVER_TIMEOUT_S`.
    The fallback window closes at once.
    """
    setup, handover_path = config
    pending_messages: deque[ProjectorMessage] = deque()
    parent_exited = threading.Event()

    def drain_messages() -> Iterator[ProjectorMessage]:
        while pending_messages:
            yield pending_messages.popleft()

    def send_status(status: ProjectorStatus) -> None:
        if status.is_ready:
            channel.send(status)
        if status.is_stop_requested and parent_exited.is_set():
            pending_messages.append(StopProjector())

    def handle_parent_exit() -> None:
        parent_exited.set()
        if not setup.is_fallback:
            _wait_for_handover(handover_path)
        pending_messages.append(StopProjector())
        time.sleep(_STOP_TIMEOUT_S)
        os._exit(0)  # The render loop is stuck, and there is no supervisor to kill it.

    channel.start_reader(pending_messages.append, handle_parent_exit)
    run_render_loop(setup, drain_messages, send_status)


def _wait_for_handover(path: Path) -> None:
    """Block until the modification time of `path` changes, for at most `HANDOVER_TIMEOUT_S`."""
    initial_mtime_s, deadline_s = _read_mtime_s(path), get_time_s() + HANDOVER_TIMEOUT_S
    while get_time_s() < deadline_s and _read_mtime_s(path) == initial_mtime_s:
        time.sleep(_HANDOVER_POLL_INTERVAL_S)


def _read_mtime_s(path: Path) -> float:
    with suppress(OSError):
        return path.stat().st_mtime
    return 0.0
