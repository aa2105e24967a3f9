"""OSC packet encoding and decoding.

Decoding does not use python-osc, whose parser pads truncated floats with zeros and misreads every
argument that follows a type tag it does not know.
"""

import math
import struct
from collections.abc import Iterator
from contextlib import suppress
from numbers import Integral

from pythonosc.osc_message_builder import BuildError, OscMessageBuilder

from stagefx.core.console_commands import OscArgument, OscCommand

MAX_BUNDLE_DEPTH = 16
_BUNDLE_PREFIX = b"#bundle\0"
_BUNDLE_HEADER_BYTES = 16
_TIME_TAG_BYTES = 8
_STRUCT_FORMATS = {"i": ">i", "h": ">q", "f": ">f", "d": ">d", "r": "4s", "m": "4s"}
_CONSTANT_ARGUMENTS = {"T": True, "F": False, "N": None, "I": None}


def encode_osc_message(message: OscCommand) -> bytes:
    """Return the packet for `message`. Raises ValueError for an argument that OSC cannot carry."""
    builder = OscMessageBuilder(message.address)
    for value in message.args:
        if isinstance(value, str) and "\0" in value:
            raise ValueError(f"the OSC string {value!r:.40} contains NUL")
        if isinstance(value, bool | str | bytes | None):
            builder.add_arg(value)
        elif isinstance(value, Integral):
            builder.add_arg(int(value), "i")
        elif math.isfinite(value):
            builder.add_arg(float(value), "f")
        else:
            raise ValueError(f"the OSC argument {value} is not a finite number")
    try:
        return builder.build().dgram
    except (BuildError, OverflowError) as error:
        raise ValueError(
            f"one of the `args` {message.args} of {message.address} does not fit in 32 bits"
        ) from error


def decode_osc_packet(packet: bytes) -> list[OscCommand]:
    """Return the well-formed messages in `packet`. Raises ValueError if all of them are malformed."""
    elements = list(split_osc_packet(packet))
    messages = []
    for element in elements:
        with suppress(ValueError):
            messages.append(decode_osc_message(element))
    if elements and not messages:
        raise ValueError(f"the packet of {len(packet)} bytes contains no well-formed OSC message")
    return messages


def split_osc_packet(packet: bytes, depth: int = 1) -> Iterator[bytes]:
    """Yield each encoded message in `packet`, in order. Bundle time tags are ignored.

    Raises ValueError for a truncated bundle, or if its nesting `depth` exceeds `MAX_BUNDLE_DEPTH`.
    """
    if not packet.startswith(_BUNDLE_PREFIX):
        yield packet
        return
    if depth > MAX_BUNDLE_DEPTH:
        raise ValueError(f"bundles are nested more than {MAX_BUNDLE_DEPTH} deep")
    reader = _PacketReader(packet)
    reader.read_bytes(_BUNDLE_HEADER_BYTES)
    while not reader.is_at_end:
        yield from split_osc_packet(reader.read_blob(), depth + 1)


def decode_osc_message(packet: bytes) -> OscCommand:
    """Decode `packet`, one message with any OSC 1.0 or 1.1 type tags. Raises ValueError if malformed.

    Arrays are flattened. Blobs, colours and MIDI messages become bytes; nil, impulse and time tags None.
    """
    reader = _PacketReader(packet)
    address = reader.read_string()
    if not (address.startswith("/") and address.isascii()):
        raise ValueError(f"the OSC address {address!r:.40} is not ASCII or does not start with /")
    type_tags = "," if reader.is_at_end else reader.read_string()
    if not type_tags.startswith(","):
        raise ValueError(f"the OSC type tag string {type_tags!r:.40} does not start with a comma")
    return OscCommand(address, tuple(reader.read_argument(tag) for tag in type_tags[1:] if tag not in "[]"))


class _PacketReader:
    """Reads consecutive fields, each aligned to 4 bytes. Raises ValueError past the end of the packet."""

    def __init__(self, packet: bytes) -> None:
        self._packet = packet
        self._offset = 0

    @property
    def is_at_end(self) -> bool:
        return self._offset >= len(self._packet)

    def read_bytes(self, size: int) -> bytes:
        """Return the next `size` bytes, and skip their padding."""
        field = self._packet[self._offset : self._offset + size]
        if len(field) < size:
            raise ValueError(f"the packet is truncated at byte {len(self._packet)}")
        self._offset += size + -size % 4
        return field

    def read_blob(self) -> bytes:
        """Return the next length-prefixed field."""
        return self.read_bytes(int.from_bytes(self.read_bytes(4)))

    def read_string(self) -> str:
        """Return the next NUL-terminated string."""
        terminator_index = self._packet.find(b"\0", self._offset)
        if terminator_index < 0:
            raise ValueError(f"the string at byte {self._offset} has no terminator")
        return self.read_bytes(terminator_index + 1 - self._offset)[:-1].decode(errors="replace")

    def read_argument(self, type_tag: str) -> OscArgument:
        """Return the next argument, whose type is `type_tag`."""
        if struct_format := _STRUCT_FORMATS.get(type_tag):
            return struct.unpack(struct_format, self.read_bytes(struct.calcsize(struct_format)))[0]
        match type_tag:
            case "s" | "S":
                return self.read_string()
            case "c":
                return self.read_bytes(4).strip(b"\0").decode(errors="replace")
            case "b":
                return self.read_blob()
            case "t":
                self.read_bytes(_TIME_TAG_BYTES)
                return None
        if type_tag not in _CONSTANT_ARGUMENTS:
            raise ValueError(f"unknown OSC type tag {type_tag!r}")
        return _CONSTANT_ARGUMENTS[type_tag]
