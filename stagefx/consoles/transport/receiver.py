"""Rate-limited packet input that yields to the event loop, so that a flood cannot delay a cue."""

import asyncio
import socket
from collections import Counter
from collections.abc import Callable, Hashable
from dataclasses import dataclass

from stagefx.core.clock import get_time_s

type SocketAddress = tuple[str, int]

_MAX_DATAGRAM_BYTES = 65536
_DROPS_PER_YIELD = 32
_ERROR_RETRY_INTERVAL_S = 0.01
_MAX_BACKLOG_PACKETS = 4096
"""More than a socket's buffer holds, so a packet past this count did not wait through the same stall."""


@dataclass(frozen=True, slots=True)
class ReceivedPacket:
    """One datagram or deframed TCP packet."""

    data: bytes
    sender: SocketAddress | None = None
    """None on a TCP connection."""
    delay_s: float = 0.0
    """The maximum time that the packet waited to be read."""


class RateLimiter:
    """A fixed-window rate limiter that allows `max_events_per_second` events for each key."""

    def __init__(self, max_events_per_second: int) -> None:
        self._max_events_per_second = max_events_per_second
        self._window_index = 0
        self._event_counts: Counter[Hashable] = Counter()

    def allow_event(self, key: Hashable, time_s: float) -> bool:
        """Count one event for `key` at `time_s`, and return whether it is within the limit."""
        if int(time_s) != self._window_index:
            self._window_index = int(time_s)
            self._event_counts.clear()
        self._event_counts[key] += 1
        return self._event_counts[key] <= self._max_events_per_second


class PacketReceiver:
    """Passes packets to `handle_packet`, which raises ValueError for a malformed one, and counts drops."""

    def __init__(self, handle_packet: Callable[[ReceivedPacket], None], max_packets_per_second: int) -> None:
        self.dropped_count = 0
        self._handle_packet = handle_packet
        self._rate_limiter = RateLimiter(max_packets_per_second)

    async def process_packet(self, packet: ReceivedPacket | None) -> None:
        """Handle `packet` if its sender is within the rate limit. None is a packet already rejected."""
        if packet and self._rate_limiter.allow_event(packet.sender, get_time_s()):
            try:
                self._handle_packet(packet)
            except ValueError:
                self.dropped_count += 1
        else:
            self.dropped_count += 1
            if self.dropped_count % _DROPS_PER_YIELD:
                return
        # Reads from a socket that is never empty do not yield to the event loop.
        await asyncio.sleep(0)

    async def read_datagrams(
        self,
        sock: socket.socket,
        accept_packet: Callable[[bytes, str], bool],
        *,
        on_error: Callable[[], None] = lambda: None,
        get_delay_s: Callable[[], float] = lambda: 0.0,
    ) -> None:
        """Process each datagram on `sock` for which `accept_packet(data, sender_host)` is true.

        A delay reported by `get_delay_s` applies to every datagram until the socket is empty again.
        `on_error` is called for each error that the socket reports.
        """
        loop = asyncio.get_running_loop()
        delay_s, backlog_count = 0.0, 0
        while True:
            try:
                try:
                    data, sender = sock.recvfrom(_MAX_DATAGRAM_BYTES)
                    backlog_count = (backlog_count + 1) % _MAX_BACKLOG_PACKETS
                except BlockingIOError:
                    data, sender = await loop.sock_recvfrom(sock, _MAX_DATAGRAM_BYTES)
                    backlog_count = 0
            except OSError:
                # On UDP an error refers to a packet sent earlier; the socket remains usable.
                on_error()
                await asyncio.sleep(_ERROR_RETRY_INTERVAL_S)
                continue
            delay_s = max(get_delay_s(), delay_s if backlog_count else 0.0)
            await self.process_packet(
                ReceivedPacket(data, sender, delay_s) if accept_packet(data, sender[0]) else None
            )
