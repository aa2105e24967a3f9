"""Encoding of one DMX universe as sACN (ANSI E1.31) and Art-Net packets."""

import struct
from uuid import UUID

ART_NET_PORT = 6454
SACN_DISCOVERY_ADDRESS = "239.255.250.214", 5568
_SOURCE_NAME = b"stagefx"
_ROOT_VECTOR_DATA, _ROOT_VECTOR_EXTENDED = 4, 8
_FRAMING_VECTOR_DATA = 2
_FRAMING_VECTOR_DISCOVERY, _DISCOVERY_VECTOR_UNIVERSE_LIST = 2, 1
_DMP_VECTOR_SET_PROPERTY, _DMP_ADDRESS_TYPE = 0x02, 0xA1
_PDU_FLAGS = 0x7000
_OPTION_STREAM_TERMINATED = 0x40
_ART_DMX_OPCODE = 0x5000
_ART_NET_VERSION = 14


def get_sacn_multicast_group(universe: int) -> str:
    """Return the multicast address that E1.31 assigns to `universe`."""
    return f"239.255.{universe >> 8}.{universe & 0xFF}"


def build_sacn_packet(
    levels: bytes,
    packet_index: int,
    *,
    universe: int,
    priority: int,
    source_id: UUID,
    is_termination: bool = False,
) -> bytes:
    """Return the data packet that carries `levels` for `universe`, from `source_id` at `priority`.

    `packet_index` counts from 0. `is_termination` tells receivers that the stream has ended.
    """
    # Addresses run from 0 in steps of 1, and the first value is the null start code.
    dmp_header = struct.pack("!BBHHHB", _DMP_VECTOR_SET_PROPERTY, _DMP_ADDRESS_TYPE, 0, 1, len(levels) + 1, 0)
    options = _OPTION_STREAM_TERMINATED if is_termination else 0
    framing_header = struct.pack(
        "!I64sBHBBH", _FRAMING_VECTOR_DATA, _SOURCE_NAME, priority, 0, packet_index % 256, options, universe
    )
    framing_layer = _build_pdu(framing_header + _build_pdu(dmp_header + levels))
    return _add_root_layer(_ROOT_VECTOR_DATA, source_id, framing_layer)


def build_sacn_discovery_packet(universe: int, source_id: UUID) -> bytes:
    """Return the single page of the universe list of `source_id`, which contains only `universe`."""
    universe_list = _build_pdu(struct.pack("!IBBH", _DISCOVERY_VECTOR_UNIVERSE_LIST, 0, 0, universe))
    framing_layer = _build_pdu(
        struct.pack("!I64s4x", _FRAMING_VECTOR_DISCOVERY, _SOURCE_NAME) + universe_list
    )
    return _add_root_layer(_ROOT_VECTOR_EXTENDED, source_id, framing_layer)


def _build_pdu(body: bytes) -> bytes:
    """Prefix `body` with its flags and a length that includes those two bytes."""
    return struct.pack("!H", _PDU_FLAGS | len(body) + 2) + body


def _add_root_layer(vector: int, source_id: UUID, framing_layer: bytes) -> bytes:
    preamble = struct.pack("!HH12s", 16, 0, b"ASC-E1.17")
    return preamble + _build_pdu(struct.pack("!I", vector) + source_id.bytes + framing_layer)


def build_artnet_packet(levels: bytes, packet_index: int, *, universe: int) -> bytes:
    """Return the ArtDmx packet that carries `levels` for `universe`. `packet_index` counts from 0."""
    sequence_number = packet_index % 255 + 1  # Zero would disable sequencing.
    return (
        struct.pack("<8sH", b"Art-Net", _ART_DMX_OPCODE)
        + struct.pack("!HBB", _ART_NET_VERSION, sequence_number, 0)
        + struct.pack("<H", universe)
        + struct.pack("!H", len(levels))
        + levels
    )
