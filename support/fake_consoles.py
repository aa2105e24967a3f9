"""Fake desks on loopback that record what they receive, each on its own thread."""

import socket
import struct
import threading
import time
from contextlib import suppress

from pythonosc.osc_message import OscMessage

_LOOPBACK = "127.0.0.1"


def find_free_udp_port():
    """Return a UDP port on loopback that is unused at this moment."""
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind((_LOOPBACK, 0))
        return probe.getsockname()[1]


class FakeUdpConsole:
    """Records each datagram in `packets`, as its arrival time and its bytes."""

    def __init__(self):
        self.packets = []
        self._socket = socket.socket(type=socket.SOCK_DGRAM)
        self._socket.bind((_LOOPBACK, 0))
        self._socket.settimeout(0.2)
        self.port = self._socket.getsockname()[1]
        threading.Thread(target=self._receive_packets, daemon=True).start()

    @property
    def received_addresses(self):
        return [OscMessage(packet).address for _, packet in self.packets]

    def close(self):
        """Close the socket, which ends the receiving thread."""
        self._socket.close()

    def _receive_packets(self):
        with suppress(OSError):
            while True:
                with suppress(TimeoutError):
                    packet = self._socket.recv(65536)
                    self.packets.append((time.perf_counter(), packet))


class FakeTcpConsole:
    """Records the address of each OSC 1.0 message over TCP. It can be closed and reopened on one port."""

    def __init__(self):
        self.received_addresses, self.port, self._connections = [], 0, []
        self.start_listening()

    def start_listening(self):
        """Accept connections on `port`, choosing a free one the first time."""
        self._server = socket.create_server((_LOOPBACK, self.port))
        self.port = self._server.getsockname()[1]
        threading.Thread(target=self._accept_connections, args=(self._server,), daemon=True).start()

    def close(self):
        """Close the listening socket and every connection."""
        for open_socket in (self._server, *self._connections):
            with suppress(OSError):
                open_socket.shutdown(socket.SHUT_RDWR)
            open_socket.close()
        self._connections = []

    def _accept_connections(self, server):
        with suppress(OSError):
            while True:
                self._connections.append(connection := server.accept()[0])
                threading.Thread(target=self._read_messages, args=(connection,), daemon=True).start()

    def _read_messages(self, connection):
        with suppress(OSError), connection.makefile("rb") as stream:
            while length_prefix := stream.read(4):
                packet = stream.read(struct.unpack("!I", length_prefix)[0])
                self.received_addresses.append(OscMessage(packet).address)
