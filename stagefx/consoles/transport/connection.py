"""The base class of self-reconnecting sockets. They have no send queue, so no packet is sent late."""

import asyncio
import os
import socket
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from enum import Enum, auto
from ipaddress import IPv4Address
from typing import ClassVar

from stagefx.consoles.config import ConnectionConfig
from stagefx.consoles.transport.receiver import PacketReceiver


class TransportState(Enum):
    """The state of a socket or MIDI port that reopens itself."""

    OPENING = auto()
    """The first attempt to open has not finished."""
    OPEN = auto()
    CLOSED = auto()
    """The latest attempt failed, or the connection was lost."""


async def resolve_host(host: str) -> str:
    """Return the IPv4 address of `host`, or raise OSError."""
    with suppress(ValueError):
        return str(IPv4Address(host))
    result: Future[str] = Future()
    result.set_running_or_notify_cancel()

    def run_lookup() -> None:
        try:
            result.set_result(socket.gethostbyname(host))
        except OSError, UnicodeError:
            result.set_exception(OSError(f'the host name "{host}" is not known on this network'))

    # The event loop's executor would delay shutdown until an unresponsive DNS server timed out.
    threading.Thread(target=run_lookup, daemon=True).start()
    return await asyncio.wrap_future(result)


def describe_os_error(error: OSError) -> str:
    """Return the cause of `error` as a lower-case phrase without its error number."""
    return os.strerror(error.errno).lower() if error.errno else str(error) or "no response"


class SocketConnection(ABC):
    """A connection to `host` and `port` that passes received packets to `receiver`."""

    socket_type: ClassVar[socket.SocketKind]
    # These two exist only in the OPEN state.
    _socket: socket.socket
    _session_timeout: asyncio.Timeout

    def __init__(self, host: str, port: int, receiver: PacketReceiver, config: ConnectionConfig) -> None:
        self.address = f"{host}:{port}"
        self.open_attempted = asyncio.Event()
        """Set once the first attempt to open has succeeded or failed."""
        self._host = host
        self._port = port
        self._receiver = receiver
        self._config = config
        self._state = TransportState.OPENING
        self._close_reason = ""

    @property
    def is_open(self) -> bool:
        return self._state is TransportState.OPEN

    @property
    def error_message(self) -> str:
        """The reason why the peer is considered unreachable. Empty if no fault is known."""
        match self._state:
            case TransportState.OPENING:
                return f"connecting to {self.address}"
            case TransportState.OPEN:
                return ""
            case TransportState.CLOSED:
                return self._close_reason

    async def run(self, on_open: Callable[[], None] = lambda: None) -> None:
        """Keep the connection open until cancelled, calling `on_open` each time it opens."""
        while True:
            try:
                await self._run_session(on_open)
            except OSError as error:
                self._mark_closed(f"cannot reach {self.address}: {describe_os_error(error)}")
            self.open_attempted.set()
            await asyncio.sleep(self._config.retry_interval_s)

    def force_reconnect(self, reason: str) -> None:
        """Close an open connection so that `run` reopens it, reporting `reason` in the meantime."""
        if self.is_open:
            self._mark_closed(f"lost the connection to {self.address}: {reason}")
            self._session_timeout.reschedule(0)

    def require_open(self) -> None:
        """Raise OSError unless the connection is open."""
        if not self.is_open:
            raise OSError(self.error_message)

    def send(self, packet: bytes) -> None:
        """Pass `packet` to the operating system immediately, or raise OSError."""
        self.require_open()
        try:
            self._write_packet(self._socket, packet)
        except OSError as error:
            raise OSError(f"cannot send to {self.address}: {describe_os_error(error)}") from error

    async def _run_session(self, on_open: Callable[[], None]) -> None:
        ip_address = await resolve_host(self._host)
        with socket.socket(type=self.socket_type) as sock:
            sock.setblocking(False)
            await self._connect_socket(sock, ip_address)
            try:
                async with asyncio.timeout(None) as self._session_timeout:
                    self._socket, self._state = sock, TransportState.OPEN
                    self.open_attempted.set()
                    on_open()
                    await self._read_packets(sock)
            except TimeoutError:
                if self.is_open:  # The socket timed out; `force_reconnect` did not end the session.
                    raise
            finally:
                if self.is_open:
                    self._mark_closed(f"the connection to {self.address} is closed")

    def _mark_closed(self, reason: str) -> None:
        self._state, self._close_reason = TransportState.CLOSED, reason

    @abstractmethod
    async def _connect_socket(self, sock: socket.socket, ip_address: str) -> None:
        """Configure `sock` and connect it to `ip_address`, or raise OSError."""

    @abstractmethod
    async def _read_packets(self, sock: socket.socket) -> None:
        """Pass the packets from `sock` to the receiver until cancelled, or raise OSError."""

    @abstractmethod
    def _write_packet(self, sock: socket.socket, packet: bytes) -> None:
        """Write `packet` to `sock` without blocking, or raise OSError."""
