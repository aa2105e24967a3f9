"""The parent's end of one subprocess: spawning, messages, standard error and termination."""

import asyncio
import logging
import os
import pickle
import signal
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, cast, override

from stagefx.core.diagnostics.log_file import get_log_path
from stagefx.core.errors import ErrorCode, StagefxError
from stagefx.ipc.channel import LENGTH_PREFIX, WorkerCrash, encode_message

_EXIT_TIMEOUT_S = 0.5
_STACK_DUMP_TIMEOUT_S = 0.05
_MAX_STDERR_LINE_BYTES = 64 << 10
_STDIN, _STDERR = 0, 2

logger = logging.getLogger(__name__)


def create_process_error(message: str) -> StagefxError:
    """Return an internal error with `message`, whose remedy names the log that holds the traceback."""
    return StagefxError(message, code=ErrorCode.INTERNAL, remedy=f"see {get_log_path()}")


class WorkerProcess(asyncio.SubprocessProtocol):
    """One subprocess that runs `worker_main`. Create it with `spawn_worker`."""

    def __init__(self, role: str, on_message: Callable[[Any], None]) -> None:
        self.exit_future: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        """Done once the process has exited and all of its output has been read."""
        self.user_error: StagefxError | None = None
        """The `StagefxError` that ended the process."""
        self._role, self._on_message = role, on_message
        self._crash: WorkerCrash | None = None
        self._stdout_buffer = bytearray()
        self._stderr_buffer = b""

    @override
    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.SubprocessTransport, transport)
        self._stdin = cast(asyncio.WriteTransport, self._transport.get_pipe_transport(_STDIN))

    @override
    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if fd == _STDERR:
            self._log_stderr(data)
            return
        buffer = self._stdout_buffer
        buffer += data
        while len(buffer) >= LENGTH_PREFIX.size:
            end_offset = LENGTH_PREFIX.size + LENGTH_PREFIX.unpack_from(buffer)[0]
            if len(buffer) < end_offset:
                break
            payload = buffer[LENGTH_PREFIX.size : end_offset]
            del buffer[:end_offset]
            self._handle_message(pickle.loads(payload))

    @override
    def process_exited(self) -> None:
        # A grandchild that inherited the pipes would otherwise keep the connection open.
        self.exit_future.get_loop().call_later(_EXIT_TIMEOUT_S, self._transport.close)

    @override
    def connection_lost(self, exc: Exception | None) -> None:
        self._log_stderr(b"\n")
        self.exit_future.set_result(None)

    @property
    def pid(self) -> int:
        return self._transport.get_pid()

    def send(self, message: object) -> None:
        """Queue `message` without blocking. It is dropped if the process has exited."""
        if not self._stdin.is_closing():
            self._stdin.write(encode_message(message))

    def discard_messages(self) -> None:
        """Discard all further messages from this process."""
        self._on_message = lambda _: None

    def describe_exit(self) -> str:
        """Return the exit status, and the unexpected exception if there was one, as a verb phrase."""
        description = f"ended with status {self._transport.get_returncode()}"
        return f"{description}: {self._crash.summary}" if self._crash else description

    async def wait_for_exit(self, timeout_s: float | None = _EXIT_TIMEOUT_S) -> bool:
        """Return whether the process exits within `timeout_s`. None waits indefinitely."""
        await asyncio.wait([self.exit_future], timeout=timeout_s)
        return self.exit_future.done()

    async def log_stacks(self) -> None:
        """Signal the process to write each thread's stack to standard error. Does nothing on Windows."""
        if sys.platform != "win32" and not self.exit_future.done():
            with suppress(ProcessLookupError):
                self._transport.send_signal(signal.SIGUSR1)
            await self.wait_for_exit(_STACK_DUMP_TIMEOUT_S)

    async def kill_process(self) -> None:
        """Kill the process if it is still running, and close its pipes."""
        if not self.exit_future.done():
            with suppress(ProcessLookupError):
                self._transport.kill()
            await self.wait_for_exit()
        self._transport.close()

    def _handle_message(self, message: object) -> None:
        match message:
            case StagefxError():
                self.user_error = message
            case WorkerCrash():
                self._crash = message
            case _:
                self._on_message(message)

    def _log_stderr(self, data: bytes) -> None:
        """Buffer `data` from standard error, and log each complete line.

        A secret that is split across log records would escape redaction.
        """
        lines, _, partial_line = (self._stderr_buffer + data).rpartition(b"\n")
        self._stderr_buffer = partial_line[:_MAX_STDERR_LINE_BYTES]
        if text := lines.decode(errors="replace").rstrip():
            logger.info("%s worker %d: %s", self._role, self.pid, text)


async def spawn_worker(
    module: str, role: str, on_message: Callable[[Any], None], environment: Mapping[str, str] | None = None
) -> WorkerProcess:
    """Start a subprocess that runs `module`, labelled `role`, and pass its messages to `on_message`.

    The subprocess waits for its configuration as the first message. `environment` adds variables.
    """
    _, process = await asyncio.get_running_loop().subprocess_exec(
        lambda: WorkerProcess(role, on_message),
        *(sys.executable, "-P", "-m", "stagefx.ipc.worker_main", module, role),
        env={
            **os.environ,
            "PYTHONPATH": os.pathsep.join(filter(None, sys.path)),
            "PYGAME_HIDE_SUPPORT_PROMPT": "1",
            **(environment or {}),
        },
        process_group=0,  # The terminal's SIGINT and SIGHUP must not reach it.
    )
    logger.info("Started the %s worker with pid %d", role, process.pid)
    return process
