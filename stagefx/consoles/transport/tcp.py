"""A TCP connection that carries framed packets."""

import asyncio
import socket
import struct
from collections.abc import Callable
from contextlib import suppress
from typing import override

from stagefx.consoles.config import ConnectionConfig
from stagefx.consoles.transport.connection import SocketConnection, describe_os_error
from stagefx.consoles.transport.framing import StreamFramer
from stagefx.consoles.transport.receiver import PacketReceiver, ReceivedPacket

_READ_SIZE_BYTES = 2048
_ZERO_LINGER = struct.pack("ii", 1, 0)


class TcpConnection(SocketConnection):
    """Frames packets with a new framer from `framer_factory` on each connection."""

    socket_type = socket.SOCK_STREAM

    def __init__(
        self,
        host: str,
        port: int,
        receiver: PacketReceiver,
        config: ConnectionConfig,
        framer_factory: Callable[[], StreamFramer],
    ) -> None:
        super().__init__(host, port, receiver, config)
        self._framer_factory = framer_factory
        self._framer = framer_factory()

    @override
    def force_reconnect(self, reason: str) -> None:
        if self.is_open:
            # Close with RST. After a graceful close, buffered cues would be delivered when the link returns.
            with suppress(OSError):
                self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _ZERO_LINGER)
        super().force_reconnect(reason)

    @override
    async def _connect_socket(self, sock: socket.socket, ip_address: str) -> None:
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._enable_keepalive(sock)
        async with asyncio.timeout(self._config.connect_timeout_s):
            await asyncio.get_running_loop().sock_connect(sock, (ip_address, self._port))
        if sock.getsockname() == sock.getpeername():
            # Retrying a local port in the ephemeral range, such as QLab's, can connect a socket to itself.
            raise OSError("connection refused")
        self._framer = self._framer_factory()

    def _enable_keepalive(self, sock: socket.socket) -> None:
        """Make `sock` detect a lost link even if the peer never replies, where the system supports it."""
        sock.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        options = {
            "TCP_KEEPIDLE": self._config.keepalive_interval_s,
            "TCP_KEEPINTVL": self._config.keepalive_interval_s,
            "TCP_USER_TIMEOUT": self._config.unacknowledged_timeout_ms,
        }
        for option_name, value in options.items():
            if hasattr(socket, option_name):
                sock.setsockopt(socket.IPPROTO_TCP, getattr(socket, option_name), value)

    @override
    async def _read_packets(self, sock: socket.socket) -> None:
        while chunk := await asyncio.get_running_loop().sock_recv(sock, _READ_SIZE_BYTES):
            for data in self._framer.decode_chunk(chunk):
                await self._receiver.process_packet(ReceivedPacket(data) if data else None)
            await asyncio.sleep(0)
        raise OSError("it closed the connection")

    @override
    def _write_packet(self, sock: socket.socket, packet: bytes) -> None:
        frame = self._framer.encode_packet(packet)
        try:
            if (sent_size := sock.send(frame)) < len(frame):
                raise OSError(f"it has stopped reading, after {sent_size} of {len(frame)} bytes")
        except OSError as error:
            self.force_reconnect(describe_os_error(error))
            raise
