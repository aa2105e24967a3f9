"""TCP stream framing, for any division of the stream into chunks."""

import tracemalloc
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stagefx.consoles.transport.framing import MAX_PACKET_BYTES, LengthPrefixFramer, LineFramer, SlipFramer

DETERMINISTIC = settings(max_examples=100, derandomize=True, deadline=None, database=None)
FRAMING_BYTES = st.lists(st.sampled_from(b"\xc0\xdb\xdc\xdd\0\0\0\x04\r\na"), min_size=1, max_size=40).map(
    bytes
)
"""Byte strings made of delimiters, escapes and plausible length prefixes."""
SPLIT_OFFSETS = st.lists(st.integers(0, 200))


def decode_in_chunks(framer, stream, split_offsets):
    chunks = (stream[start:end] for start, end in pairwise([0, *sorted(split_offsets), None]))
    return [packet for chunk in chunks for packet in framer.decode_chunk(chunk)]


@pytest.mark.parametrize("framer_type", [LengthPrefixFramer, SlipFramer])
@DETERMINISTIC
@given(st.lists(FRAMING_BYTES, max_size=6), SPLIT_OFFSETS)
def test_packets_round_trip_for_any_chunking(framer_type, packets, split_offsets):
    stream = b"".join(map(framer_type().encode_packet, packets))
    assert decode_in_chunks(framer_type(), stream, split_offsets) == packets


@pytest.mark.parametrize("framer_type", [LengthPrefixFramer, SlipFramer, LineFramer])
@DETERMINISTIC
@given(FRAMING_BYTES | st.binary(max_size=200), SPLIT_OFFSETS)
def test_malformed_stream_decodes_identically_for_any_chunking(framer_type, stream, split_offsets):
    assert decode_in_chunks(framer_type(), stream, split_offsets) == framer_type().decode_chunk(stream)


@DETERMINISTIC
@given(FRAMING_BYTES, FRAMING_BYTES, SPLIT_OFFSETS)
def test_slip_resynchronizes_after_malformed_bytes(malformed_bytes, packet, split_offsets):
    stream = malformed_bytes + SlipFramer().encode_packet(packet)
    assert decode_in_chunks(SlipFramer(), stream, split_offsets)[-1] == packet


def test_frames_match_osc_specifications():
    assert LengthPrefixFramer().encode_packet(b"ab") == b"\0\0\0\2ab"
    assert SlipFramer().encode_packet(b"\xc0\xdb") == b"\xc0\xdb\xdc\xdb\xdd\xc0"
    assert SlipFramer().decode_chunk(b"a\xc0b\xc0") == [b"a", b"b"]


@pytest.mark.parametrize("framer_type", [LengthPrefixFramer, SlipFramer, LineFramer])
@pytest.mark.parametrize("packet_size", [MAX_PACKET_BYTES + 1, 4_000_000])
def test_oversized_packet_is_skipped_in_bounded_memory(framer_type, packet_size):
    stream = framer_type().encode_packet(b"x" * packet_size) + framer_type().encode_packet(b"next")
    tracemalloc.start()
    packets = decode_in_chunks(framer_type(), stream, range(0, packet_size, 2048))
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert packets == [None, b"next"]
    assert peak_bytes < 500_000
