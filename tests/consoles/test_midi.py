"""MIDI output and input through mido's messages, with a fake port in place of its backend."""

import mido
import pytest

from stagefx.consoles.config import (
    ConsoleConfig,
    MidiPortConfig,
)
from stagefx.core.console_commands import (
    FireCue,
    FireNextCue,
    MidiNote,
    MidiProgramChange,
    RunMacro,
    SetFaderLevel,
    StopCueList,
)
from stagefx.core.errors import ErrorCode, StagefxError
from support.console_harness import (
    open_harness,
)
from support.fake_consoles import find_free_udp_port
from support.polling import wait_until_async

FAST_POLLING = ConsoleConfig(midi=MidiPortConfig(poll_interval_s=0.02))


class FakeMidiPort:
    """Serves as every port in `port_names`, and records sent messages as hexadecimal text."""

    def __init__(self):
        self.port_names, self.sent_messages, self.callback = ["USB MIDI 20:0", "Through 14:0"], [], None

    def open(self, name, callback=None):
        self.callback = callback
        return self

    def send(self, message):
        self.sent_messages.append(message.hex())

    def close(self):
        self.callback = None

    async def deliver_messages(self, *hex_messages):
        """Wait until the port is open as an input, and pass `hex_messages` to its callback."""
        await wait_until_async(lambda: self.callback)
        for hex_message in hex_messages:
            self.callback(mido.Message.from_hex(hex_message))


@pytest.fixture
def midi_port(monkeypatch):
    port = FakeMidiPort()
    for direction in ("input", "output"):
        monkeypatch.setattr(mido, f"get_{direction}_names", lambda: port.port_names)
        monkeypatch.setattr(mido, f"open_{direction}", port.open)
    return port


@pytest.mark.parametrize(
    ("settings", "command", "expected"),
    [
        ("type: msc", FireCue("5.10", "2"), ["F0 7F 7F 02 01 01 35 2E 31 30 00 32 F7"]),
        ("type: msc, device: 3, format: sound", FireNextCue(), ["F0 7F 03 02 10 01 F7"]),
        ("type: msc", StopCueList(), ["F0 7F 7F 02 01 02 F7"]),
        ("type: msc", RunMacro("9"), ["F0 7F 7F 02 01 07 09 F7"]),
        ("type: msc, full: 255", SetFaderLevel("130", 1), ["F0 7F 7F 02 01 06 02 01 7F 01 F7"]),
        ("type: midi, channel: 16", MidiNote(60, 100), ["9F 3C 64", "8F 3C 00"]),
        ("type: midi", MidiProgramChange(3), ["C0 03"]),
        ("type: midi", SetFaderLevel("7", 0.5), ["B0 07 40"]),
    ],
)
async def test_command_is_encoded_as_expected_messages(midi_port, settings, command, expected):
    async with open_harness(f"outputs: {{desk: {{port: usb, {settings}}}}}") as harness:
        await harness.wait_for_state("up")
        harness.send_commands(command)
        await wait_until_async(lambda: len(midi_port.sent_messages) >= len(expected))
    assert midi_port.sent_messages == expected


async def test_renumbered_port_is_reopened_and_receives_no_command_from_outage(midi_port):
    async with open_harness("outputs: {desk: {type: midi, port: usb}}", FAST_POLLING) as harness:
        midi_port.port_names = ["Through 14:0"]
        await wait_until_async(lambda: "available ports: Through" in harness.health.detail)
        harness.send_commands(MidiProgramChange(1))
        midi_port.port_names = ["USB MIDI 24:0"]
        await harness.wait_for_state("up")
        harness.send_commands(MidiProgramChange(2))
        await wait_until_async(lambda: midi_port.sent_messages and harness.events)
        assert midi_port.sent_messages == ["C0 02"]
        assert harness.get_delivery_states(MidiProgramChange(1)) == ["failed"]


async def test_ambiguous_port_name_is_not_opened(midi_port):
    async with open_harness('outputs: {desk: {type: midi, port: ":0"}}') as harness:
        await wait_until_async(lambda: "matches several MIDI ports" in harness.health.detail)
        assert harness.health.state == "down"


@pytest.mark.parametrize(
    ("hex_messages", "expected_actions"),
    [
        (["B0 40 7F", "B0 40 00", "B0 40 7F", "B0 40 00"], ["go", "go"]),
        (["B0 40 3E", "B0 40 41", "B0 40 3E", "B0 40 42", "B0 40 7F", "B0 40 00"], ["go"]),
        (["90 3C 40", "90 3C 00", "80 3C 00"], ["back"]),
        (["B1 40 7F", "B0 07 7F", "F8"], []),
        (["B0 40 7F"] * 50, ["go"]),
        (["90 3C 40", "A0 3C 7F", "D0 7F", "90 3C 50", "80 3C 40", "90 3C 01"], ["back", "back"]),
        (["90 3D 40"], ["end_blackout"]),
    ],
)
async def test_pedal_emits_one_command_per_press(midi_port, virtual_clock, hex_messages, expected_actions):
    settings = "{port: usb, channel: 1, back: note 60, lights: note 61, panic: program 0}"
    async with open_harness(f"remote: {{port: {find_free_udp_port()}, midi: {settings}}}") as harness:
        await midi_port.deliver_messages(*hex_messages, "C0 00")
        await wait_until_async(lambda: harness.events and harness.events[-1].action == "panic")
        assert [event.action for event in harness.events[:-1]] == expected_actions


async def test_pedal_press_during_stall_is_refused(midi_port, virtual_clock):
    settings = "{port: usb, panic: note 0}"
    async with open_harness(f"remote: {{port: {find_free_udp_port()}, midi: {settings}}}") as harness:
        await midi_port.deliver_messages("B0 40 7F", "90 00 7F")
        virtual_clock.time_s += 9
        await wait_until_async(lambda: harness.events)
        assert [event.action for event in harness.events] == ["panic"]
        assert "stale" in harness.warnings[0]


async def test_missing_backend_error_names_extra_to_install(monkeypatch):
    monkeypatch.setattr(mido, "get_output_names", mido.Backend("no_such_driver").get_output_names)
    with pytest.raises(StagefxError, match=r"stagefx\[midi\]") as raised:
        async with open_harness("outputs: {desk: {type: msc, port: usb}}"):
            pass
    assert raised.value.code is ErrorCode.MISSING_DEPENDENCY
