"""The subprocess end of the IPC channel: length-prefixed pickles over standard input and output.

Both ends are this program, started by one user, so no untrusted data is unpickled.
"""

import logging
import os
import pickle
import struct
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NoReturn

from stagefx.core.diagnostics.error_monitor import describe_exception
from stagefx.core.errors import StagefxError

LENGTH_PREFIX = struct.Struct("!I")

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class WorkerCrash:
    """A subprocess's last message after an unexpected exception. The traceback is on its standard error."""

    summary: str


def encode_message(message: object) -> bytes:
    """Return `message` as a pickle, preceded by its length."""
    payload = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    return LENGTH_PREFIX.pack(len(payload)) + payload


def _exit_process() -> None:
    os._exit(0)


class IpcChannel:
    """Exchanges messages with the parent process. Creating it redirects standard input and output."""

    def __init__(self) -> None:
        self._input = os.fdopen(os.dup(0), "rb")
        self._output = os.fdopen(os.dup(1), "wb")
        os.dup2(2, 1)  # Text that a library prints must not be parsed as a message.
        self._send_lock = threading.Lock()

    def send(self, message: object) -> None:
        """Send `message` from any thread. It is dropped if the parent has exited."""
        with self._send_lock, suppress(OSError):
            self._output.write(encode_message(message))
            self._output.flush()

    def receive_message(self) -> Any:
        """Block until the next message arrives, and return it. Raises EOFError if the parent has exited."""
        prefix = self._input.read(LENGTH_PREFIX.size)
        if len(prefix) < LENGTH_PREFIX.size:
            raise EOFError("the parent process closed the channel")
        return pickle.loads(self._input.read(LENGTH_PREFIX.unpack(prefix)[0]))

    def start_reader(
        self, on_message: Callable[[Any], None], on_parent_exit: Callable[[], None] = _exit_process
    ) -> None:
        """Call `on_message` with each message, and `on_parent_exit` when the channel closes.

        Both run on a new thread, so that a process whose main thread is stuck still exits with its parent.
        """

        def read_messages() -> None:
            try:
                for message in self._iterate_messages():
                    on_message(message)
                on_parent_exit()
            except Exception as error:
                # Without this thread the worker would send heartbeats and ignore every command.
                self.exit_with_error(error)

        threading.Thread(target=read_messages, name="message reader", daemon=True).start()

    def exit_with_error(self, error: Exception) -> NoReturn:
        """Log the traceback of `error`, report it to the parent and end the process."""
        logger.error("The subprocess failed", exc_info=error)
        self.send(error if isinstance(error, StagefxError) else WorkerCrash(describe_exception(error)))
        os._exit(1)

    def _iterate_messages(self) -> Iterator[Any]:
        with suppress(EOFError, OSError, pickle.UnpicklingError):
            while True:
                yield self.receive_message()
