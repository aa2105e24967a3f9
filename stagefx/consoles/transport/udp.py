"""A connected UDP socket, with optional listeners for the peer's feedback."""

import asyncio
import math
import socket
import sys
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager, suppress
from typing import override

from stagefx.consoles.config import ConnectionConfig
from stagefx.consoles.transport.connection import SocketConnection, describe_os_error
from stagefx.consoles.transport.receiver import PacketReceiver
from stagefx.consoles.transport.sockets import (
    bind_source_port,
    find_broadcast_hosts,
    open_listener,
    set_multicast_interface,
)
from stagefx.core.clock import get_time_s
from stagefx.core.diagnostics.task_monitor import start_monitored_task


class UdpConnection(SocketConnection):
    """Sends datagrams to one peer, from `source_port` if that is free, and listens on `feedback_port`."""

    socket_type = socket.SOCK_DGRAM

    def __init__(
        self,
        host: str,
        port: int,
        receiver: PacketReceiver,
        config: ConnectionConfig,
        *,
        feedback_port: int | None = None,
        multicast_interface: str | None = None,
        source_port: int | None = None,
    ) -> None:
        super().__init__(host, port, receiver, config)
        self._feedback_port = feedback_port
        self._multicast_interface = multicast_interface
        self._source_port = source_port
        self._feedback_error = ""
        self._last_send_s = 0.0
        self._last_port_unreachable_s = -math.inf

    @property
    @override
    def error_message(self) -> str:
        if error_message := super().error_message or self._feedback_error:
            return error_message
        window_start_s = min(self._last_send_s, get_time_s() - self._config.port_unreachable_window_s)
        return f"nothing listens at {self.address}" if self._last_port_unreachable_s >= window_start_s else ""

    def send_multicast(self, packet: bytes, group: str, port: int) -> None:
        """Send `packet` to `group` and `port` on this connection's network interface, or raise OSError."""
        self.require_open()
        with socket.socket(type=self.socket_type) as sock:
            sock.setblocking(False)
            set_multicast_interface(sock, self._socket.getsockname()[0])
            sock.sendto(packet, (group, port))

    @asynccontextmanager
    async def open_temporary_listener(self, port: int) -> AsyncIterator[None]:
        """Receive the peer's unicast datagrams on `port` within the context. Raises OSError if it is busy."""
        self.require_open()
        peer_host, local_host = self._socket.getpeername()[0], self._socket.getsockname()[0]
        if sys.platform == "win32":
            # Windows would allow the bind below, which would intercept a wildcard listener's packets.
            open_listener("0.0.0.0", port).close()
        with open_listener(local_host, port) as listener:
            reader = start_monitored_task(self._read_from_host(listener, peer_host), f"listener on {port}")
            try:
                yield
            finally:
                reader.cancel()
                await asyncio.wait([reader])

    @override
    async def _connect_socket(self, sock: socket.socket, ip_address: str) -> None:
        # This has an effect only if the show's `host` is a broadcast address.
        sock.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1)
        if self._multicast_interface:
            set_multicast_interface(sock, self._multicast_interface)
        if self._source_port:
            bind_source_port(sock, self._source_port, (ip_address, self._port))
        sock.connect((ip_address, self._port))

    @override
    async def _read_packets(self, sock: socket.socket) -> None:
        peer_host, local_host = sock.getpeername()[0], sock.getsockname()[0]
        async with asyncio.TaskGroup() as readers:
            readers.create_task(
                self._receiver.read_datagrams(sock, lambda *_: True, on_error=self._record_port_unreachable)
            )
            if self._feedback_port:
                await self._read_feedback(peer_host, local_host, self._feedback_port)

    async def _read_feedback(self, peer_host: str, local_host: str, port: int) -> None:
        """Receive what `peer_host` sends to `port`, by unicast to `local_host` or by broadcast."""
        with await self._open_feedback_listener(local_host, port) as unicast_listener, ExitStack() as stack:
            async with asyncio.TaskGroup() as readers:
                readers.create_task(self._read_from_host(unicast_listener, peer_host))
                # Unicast feedback still works if the broadcast addresses cannot be bound.
                with suppress(OSError):
                    for host in await asyncio.to_thread(find_broadcast_hosts, local_host):
                        listener = stack.enter_context(open_listener(host, port, is_shared=True))
                        readers.create_task(self._read_from_host(listener, peer_host))

    async def _open_feedback_listener(self, local_host: str, port: int) -> socket.socket:
        """Return a listener on `local_host` and `port`, retrying until it can be bound."""
        while True:
            try:
                listener = open_listener(local_host, port)
            except OSError as error:
                self._feedback_error = (
                    f"cues are sent, but feedback port {port} cannot be opened: {describe_os_error(error)}"
                )
                await asyncio.sleep(self._config.retry_interval_s)
            else:
                self._feedback_error = ""
                return listener

    async def _read_from_host(self, listener: socket.socket, peer_host: str) -> None:
        await self._receiver.read_datagrams(listener, lambda _, sender_host: sender_host == peer_host)

    def _record_port_unreachable(self) -> None:
        self._last_port_unreachable_s = get_time_s()

    @override
    def _write_packet(self, sock: socket.socket, packet: bytes) -> None:
        self._last_send_s = get_time_s()
        try:
            try:
                sock.send(packet)
            except ConnectionError:
                # The system reported an earlier packet's ICMP error instead of sending this packet.
                self._record_port_unreachable()
                sock.send(packet)
        except BlockingIOError:
            raise
        except OSError as error:
            # The local address may have changed, and only a new socket uses the new one.
            self.force_reconnect(describe_os_error(error))
            raise
