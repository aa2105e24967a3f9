"""A MIDI port on a dedicated thread, because backends can block and devices can be unplugged.

mido is imported inside functions throughout this package, so that a show without MIDI never loads it.
"""

import asyncio
import queue
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

from stagefx.consoles.config import MidiPortConfig
from stagefx.consoles.endpoint import ConnectionStatus
from stagefx.consoles.transport.connection import TransportState
from stagefx.core.clock import get_time_s
from stagefx.core.errors import ErrorCode, StagefxError

if TYPE_CHECKING:
    from mido import Message


def require_midi_backend() -> None:
    """Raise StagefxError unless mido's backend can list ports. This call blocks."""
    import mido

    try:
        mido.get_output_names()
    except ImportError as error:
        raise StagefxError(
            f"MIDI needs python-rtmidi ({error})",
            code=ErrorCode.MISSING_DEPENDENCY,
            remedy="run pip install 'stagefx[midi]'",
        ) from error
    except OSError as error:
        raise StagefxError(
            f"this machine's MIDI system does not work: {error}",
            code=ErrorCode.DEVICE_UNAVAILABLE,
            remedy="enable the system's MIDI driver, or remove the MIDI outputs and `remote.midi`",
        ) from error


def resolve_port_name(requested_name: str, port_names: list[str]) -> str:
    """Return the one of `port_names` that equals `requested_name`, or else contains it in any case.

    Raises OSError if there is no match or more than one.
    """
    if requested_name in port_names:
        return requested_name
    matches = sorted({name for name in port_names if requested_name.casefold() in name.casefold()})
    if len(matches) > 1:
        raise OSError(f'"{requested_name}" matches several MIDI ports: {", ".join(matches)}')
    if not matches:
        available_names = ", ".join(port_names) or "none"
        raise OSError(f'there is no MIDI port "{requested_name}"; available ports: {available_names}')
    return matches[0]


class _WriteRequest(NamedTuple):
    messages: list[Message]
    queued_s: float
    on_failure: Callable[[str], None]


class MidiPort:
    """An output port, or an input port if `on_message` is given. Callbacks run on the event loop."""

    def __init__(
        self, requested_name: str, config: MidiPortConfig, on_message: Callable[[Message], None] | None = None
    ) -> None:
        self.open_attempted = asyncio.Event()
        """Set once the first attempt to open has succeeded or failed."""
        self.name = ""
        """The full name of the port that was opened last."""
        self._requested_name = requested_name
        self._config = config
        self._on_message = on_message
        self._loop = asyncio.get_running_loop()
        self._state = TransportState.OPENING
        self._error_message = f'searching for the MIDI port "{requested_name}"'
        """The reason why the port is unusable, in any state but OPEN."""
        self._backend_port: Any = None
        self._requests: queue.Queue[_WriteRequest] = queue.Queue()

    async def run(self) -> None:
        """Keep the port open until cancelled, and then write the messages that are still queued."""
        thread = threading.Thread(target=self._run_port_thread, daemon=True)
        thread.start()
        try:
            await self._loop.create_future()
        finally:
            self._requests.shutdown()
            await asyncio.to_thread(thread.join, self._config.poll_interval_s)

    def describe_status(self) -> tuple[ConnectionStatus, str]:
        """Return the port's status and a description for the operator."""
        if self._state is TransportState.OPEN:
            return ConnectionStatus.UP, f"{self.name} is open"
        return ConnectionStatus.DOWN, self._error_message

    def send(self, messages: list[Message], on_failure: Callable[[str], None]) -> None:
        """Queue `messages`, or raise OSError. `on_failure` receives the reason if writing them fails."""
        if self._state is not TransportState.OPEN:
            raise OSError(self._error_message)
        if (queued_count := self._requests.qsize()) >= self._config.max_queued_commands:
            raise OSError(f'the MIDI port "{self.name}" is blocked, with {queued_count} commands queued')
        try:
            self._requests.put(_WriteRequest(messages, get_time_s(), on_failure))
        except queue.ShutDown:
            raise OSError(f'the MIDI port "{self.name}" is closing') from None

    def _run_port_thread(self) -> None:
        next_poll_s = get_time_s()
        while True:
            if get_time_s() >= next_poll_s:
                self._reopen_port_if_needed()
                self._call_on_loop(self.open_attempted.set)
                next_poll_s = get_time_s() + self._config.poll_interval_s
            try:
                request = self._requests.get(timeout=max(0.0, next_poll_s - get_time_s()))
            except queue.Empty:
                continue
            except queue.ShutDown:
                self._close_port("the show has ended")
                return
            if error_message := self._write_request(request):
                self._call_on_loop(request.on_failure, error_message)

    def _reopen_port_if_needed(self) -> None:
        import mido

        try:
            port_names = mido.get_input_names() if self._on_message else mido.get_output_names()
            if self._state is TransportState.OPEN and self.name in port_names:
                return
            self._close_port(f'the MIDI port "{self._requested_name}" is not open')
            self.name = resolve_port_name(self._requested_name, port_names)
            if self._on_message:
                self._backend_port = mido.open_input(self.name, callback=self._forward_message)
            else:
                self._backend_port = mido.open_output(self.name)
            self._state = TransportState.OPEN
        except Exception as error:  # Each MIDI backend has its own exception types.
            self._close_port(str(error))

    def _write_request(self, request: _WriteRequest) -> str:
        """Write the messages of `request`. Return an error message, which is empty on success."""
        if self._state is not TransportState.OPEN:
            return self._error_message
        if (age_s := get_time_s() - request.queued_s) > self._config.max_command_age_s:
            return f'the MIDI port "{self.name}" was blocked for {age_s:.1f} s, so the command was not sent'
        try:
            for message in request.messages:
                self._backend_port.send(message)
        except Exception as error:
            self._close_port(f'cannot send to the MIDI port "{self.name}": {error}')
            return self._error_message
        return ""

    def _forward_message(self, message: Message) -> None:
        assert self._on_message
        self._call_on_loop(self._on_message, message)

    def _close_port(self, reason: str) -> None:
        was_open = self._state is TransportState.OPEN
        self._error_message, self._state = reason, TransportState.CLOSED
        if was_open:
            with suppress(Exception):
                self._backend_port.close()

    def _call_on_loop(self, callback: Callable[..., object], *arguments: object) -> None:
        # A blocked backend can outlive the event loop.
        with suppress(RuntimeError):
            self._loop.call_soon_threadsafe(callback, *arguments)
