"""Output of MIDI channel messages and MIDI Show Control (MSC)."""

from enum import IntEnum
from typing import TYPE_CHECKING, override

from stagefx.consoles.config import MidiPortConfig
from stagefx.consoles.endpoint import ConsoleEventCallback, EndpointHealth, OutputEndpoint
from stagefx.consoles.midi.port import MidiPort
from stagefx.core.console_commands import (
    ConsoleCommand,
    FireCue,
    FireNextCue,
    MidiNote,
    MidiProgramChange,
    RunMacro,
    SetFaderLevel,
    StopCueList,
)
from stagefx.show.schema.output_types.midi import GenericMidiSettings, MidiShowControlSettings

if TYPE_CHECKING:
    from mido import Message

MAX_DATA_VALUE = 0x7F
"""The largest value of a seven-bit MIDI data byte."""
_REAL_TIME_SYSEX_ID = 0x7F
_MSC_SUB_ID = 0x02
_MSC_COMMAND_FORMATS = {"lighting": 0x01, "sound": 0x10, "video": 0x30, "projection": 0x40, "all": 0x7F}


class _MscCommand(IntEnum):
    GO = 0x01
    STOP = 0x02
    SET = 0x06
    FIRE = 0x07


def _build_channel_messages(settings: GenericMidiSettings, command: ConsoleCommand) -> list[Message]:
    from mido import Message

    channel = settings.channel - 1
    match command:
        case MidiNote(note, velocity):
            return [
                Message("note_on", channel=channel, note=note, velocity=velocity),
                Message("note_off", channel=channel, note=note, velocity=0),
            ]
        case MidiProgramChange(program):
            return [Message("program_change", channel=channel, program=program)]
    assert isinstance(command, SetFaderLevel)
    value = round(MAX_DATA_VALUE * command.value)
    return [Message("control_change", channel=channel, control=int(command.fader), value=value)]


def _split_14_bit_value(value: int) -> tuple[int, int]:
    """Return the low and then the high seven bits of `value`."""
    return value & MAX_DATA_VALUE, value >> 7


def _build_msc_messages(settings: MidiShowControlSettings, command: ConsoleCommand) -> list[Message]:
    from mido import Message

    body: tuple[int, ...]
    match command:
        case FireCue(cue, cue_list):
            body = _MscCommand.GO, *(f"{cue}\0{cue_list}" if cue_list else cue).encode()
        case FireNextCue():
            body = (_MscCommand.GO,)
        case StopCueList():
            body = (_MscCommand.STOP,)
        case RunMacro(macro):
            body = _MscCommand.FIRE, int(macro)
        case _:
            assert isinstance(command, SetFaderLevel) and settings.full
            value = round(settings.full * command.value)
            body = _MscCommand.SET, *_split_14_bit_value(int(command.fader)), *_split_14_bit_value(value)
    header = _REAL_TIME_SYSEX_ID, settings.device, _MSC_SUB_ID, _MSC_COMMAND_FORMATS[settings.format]
    return [Message("sysex", data=header + body)]


class MidiOutputEndpoint(OutputEndpoint):
    """An output of type `midi` or `msc`."""

    settings: GenericMidiSettings | MidiShowControlSettings

    def __init__(
        self,
        name: str,
        settings: GenericMidiSettings | MidiShowControlSettings,
        emit_event: ConsoleEventCallback,
        config: MidiPortConfig,
    ) -> None:
        super().__init__(name, settings, emit_event)
        self._port = MidiPort(settings.port, config)
        self.open_attempted = self._port.open_attempted

    @override
    async def run(self) -> None:
        await self._port.run()

    @override
    def get_health(self) -> EndpointHealth:
        return self._build_health(*self._port.describe_status())

    @override
    def _transmit_command(self, command: ConsoleCommand, is_streamed: bool) -> None:
        def report_failure(reason: str) -> None:
            if is_streamed:
                self._delivery_counts["failed"] += 1
            else:
                self._report_delivery(command, "failed", reason)

        if isinstance(self.settings, GenericMidiSettings):
            messages = _build_channel_messages(self.settings, command)
        else:
            messages = _build_msc_messages(self.settings, command)
        self._port.send(messages, report_failure)
