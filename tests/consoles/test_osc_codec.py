"""OSC encoding and decoding, of well-formed and corrupted packets."""

import struct
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pythonosc.osc_bundle_builder import OscBundleBuilder
from pythonosc.osc_message_builder import build_msg

from stagefx.consoles.transport.osc_codec import MAX_BUNDLE_DEPTH, decode_osc_packet, encode_osc_message
from stagefx.core.console_commands import OscCommand

DETERMINISTIC = settings(max_examples=100, derandomize=True, deadline=None, database=None)
STRINGS = st.lists(st.sampled_from("a ,/é\u0928\U0001f483"), max_size=9).map("".join)
ARGUMENTS = (
    st.integers(-(2**31), 2**31 - 1) | st.floats(width=32, allow_nan=False, allow_infinity=False) | STRINGS
)
MESSAGES = st.builds(
    OscCommand, st.sampled_from(["/a", "/go", "/cue", "/cue/1"]), st.lists(ARGUMENTS, max_size=4).map(tuple)
)


def build_bundle(*elements):
    """Return a bundle of `elements` whose time tag is in the future."""
    builder = OscBundleBuilder(2e9)
    for element in elements:
        builder.add_content(element)
    return builder.build()


@DETERMINISTIC
@given(MESSAGES)
def test_message_round_trip_preserves_values_and_types(message):
    assert repr(decode_osc_packet(encode_osc_message(message))) == repr([message])


@DETERMINISTIC
@given(MESSAGES, st.data())
def test_truncated_message_never_yields_wrong_arguments(message, data):
    packet = encode_osc_message(message)
    with suppress(ValueError):
        [decoded] = decode_osc_packet(packet[: data.draw(st.integers(0, len(packet) - 1))])
        # A packet that lacks only its final padding still contains every argument.
        assert decoded.args in ((), message.args)


@settings(DETERMINISTIC, max_examples=300)
@given(st.randoms(use_true_random=True))
def test_corrupted_packet_is_decoded_or_raises_value_error(random):
    bundle = build_bundle(build_msg("/a", [1, 0.5, "b", b"blob", True]), build_bundle(build_msg("/c", "d")))
    packet = bytearray(bundle.dgram)
    for _ in range(random.randint(1, 3)):
        packet[random.randrange(len(packet))] = random.choice(b"\0\xff\x7f\x80,/#[]ihfdsbtmr")
    with suppress(ValueError):
        assert all(message.address.startswith("/") for message in decode_osc_packet(bytes(packet)))


def test_bundles_are_flattened_up_to_max_depth():
    bundle = build_bundle(build_msg("/a", 1), build_bundle(build_msg("/b", 2)))
    assert decode_osc_packet(bundle.dgram) == [OscCommand("/a", (1,)), OscCommand("/b", (2,))]
    for _ in range(MAX_BUNDLE_DEPTH - 2):
        bundle = build_bundle(bundle)
    assert len(decode_osc_packet(bundle.dgram)) == 2
    with pytest.raises(ValueError, match="nested more than 16 deep"):
        decode_osc_packet(build_bundle(bundle).dgram)


def test_every_type_tag_is_decoded_in_position():
    payload = struct.pack(">iqfd", -1, 2**40, 0.5, 0.1) + b"s\0\0\0sym\0\0\0\0c" + b"\0\0\0\1b\0\0\0"
    payload += bytes(8) + b"RGBAMIDI" + struct.pack(">ii", 7, 8)
    [message] = decode_osc_packet(b"/a\0\0,ihfdsScbtrmTFNI[i[i]]\0\0" + payload)
    expected = (
        -1,
        2**40,
        0.5,
        0.1,
        "s",
        "sym",
        "c",
        b"b",
        None,
        b"RGBA",
        b"MIDI",
        True,
        False,
        None,
        None,
        7,
        8,
    )
    assert repr(message.args) == repr(expected)
