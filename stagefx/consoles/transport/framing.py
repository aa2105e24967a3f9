"""Framing of packets in a TCP stream, independent of chunk boundaries and in bounded memory."""

from typing import Protocol, override

from pythonosc.parsing import slip

MAX_PACKET_BYTES = 8192
_LENGTH_PREFIX_BYTES = 4


class StreamFramer(Protocol):
    """An encoder and incremental decoder for the packets of one connection."""

    def encode_packet(self, packet: bytes) -> bytes:
        """Return the frame that carries `packet`."""

    def decode_chunk(self, chunk: bytes) -> list[bytes | None]:
        """Return the packets that `chunk` completes, with None for each malformed or oversized one."""


class LengthPrefixFramer(StreamFramer):
    """OSC 1.0 framing: a four-byte big-endian length, then the packet."""

    def __init__(self) -> None:
        self._buffer = bytearray()
        self._bytes_to_skip = 0

    @override
    def encode_packet(self, packet: bytes) -> bytes:
        return len(packet).to_bytes(_LENGTH_PREFIX_BYTES) + packet

    @override
    def decode_chunk(self, chunk: bytes) -> list[bytes | None]:
        buffer = self._buffer
        buffer += chunk
        packets: list[bytes | None] = []
        while True:
            skipped_size = min(self._bytes_to_skip, len(buffer))
            self._bytes_to_skip -= skipped_size
            del buffer[:skipped_size]
            if len(buffer) < _LENGTH_PREFIX_BYTES:
                return packets
            packet_size = int.from_bytes(buffer[:_LENGTH_PREFIX_BYTES])
            frame_size = _LENGTH_PREFIX_BYTES + packet_size
            if packet_size > MAX_PACKET_BYTES:
                packets.append(None)
            elif len(buffer) < frame_size:
                return packets
            else:
                packets.append(bytes(buffer[_LENGTH_PREFIX_BYTES:frame_size]))
            self._bytes_to_skip = frame_size


class _DelimiterSplitter:
    """Splits a stream at `delimiter`, a byte that no frame contains."""

    def __init__(self, delimiter: bytes, max_frame_bytes: int) -> None:
        self._delimiter = delimiter
        self._max_frame_bytes = max_frame_bytes
        self._partial_frame = b""

    def split_chunk(self, chunk: bytes) -> list[bytes | None]:
        """Return the non-empty frames that `chunk` completes, with None for each oversized one."""
        *frames, remainder = (self._partial_frame + chunk).split(self._delimiter)
        # Keeping one byte over the limit is enough to mark the frame as oversized.
        self._partial_frame = remainder[: self._max_frame_bytes + 1]
        return [frame if len(frame) <= self._max_frame_bytes else None for frame in frames if frame]


class SlipFramer(StreamFramer):
    """OSC 1.1 framing. Packets may be separated by one END byte or by two."""

    def __init__(self) -> None:
        # Escaping can double a packet's size.
        self._splitter = _DelimiterSplitter(slip.END, 2 * MAX_PACKET_BYTES)

    @override
    def encode_packet(self, packet: bytes) -> bytes:
        return slip.encode(packet)

    @override
    def decode_chunk(self, chunk: bytes) -> list[bytes | None]:
        return [frame and _decode_slip_frame(frame) for frame in self._splitter.split_chunk(chunk)]


def _decode_slip_frame(frame: bytes) -> bytes | None:
    try:
        packet = slip.decode(frame)
    except slip.ProtocolError:
        return None
    return packet if len(packet) <= MAX_PACKET_BYTES else None


class LineFramer(StreamFramer):
    """Telnet framing: each packet is one line of text."""

    def __init__(self) -> None:
        self._splitter = _DelimiterSplitter(b"\n", MAX_PACKET_BYTES)

    @override
    def encode_packet(self, packet: bytes) -> bytes:
        return packet + b"\r\n"

    @override
    def decode_chunk(self, chunk: bytes) -> list[bytes | None]:
        return [line and line.removesuffix(b"\r") for line in self._splitter.split_chunk(chunk)]
