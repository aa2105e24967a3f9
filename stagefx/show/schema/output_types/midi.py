"""The settings of MIDI and MIDI Show Control outputs."""

from typing import ClassVar, Literal, override

from pydantic import Field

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
from stagefx.show.schema.output_types.base import DECIMAL_FORMAT, OutputSettings, ValueFormat

_DATA_BYTE_FORMAT = ValueFormat(r"[0-9]{1,2}|1[01][0-9]|12[0-7]", "a number from 0 to 127")


class MidiOutputSettings(OutputSettings):
    """The base class of outputs that use a MIDI port."""

    port: str = Field(min_length=1)
    """The MIDI port's name, or a part of it that no other port has."""


class GenericMidiSettings(MidiOutputSettings):
    """A receiver of MIDI notes, program changes and controller values."""

    type: Literal["midi"]
    channel: int = Field(default=1, ge=1, le=16)

    command_types = (MidiNote, MidiProgramChange, SetFaderLevel)
    value_formats: ClassVar = {"fader": _DATA_BYTE_FORMAT}


class MidiShowControlSettings(MidiOutputSettings):
    """A receiver of MIDI Show Control commands."""

    type: Literal["msc"]
    device: int = Field(default=127, ge=0, le=127)
    """The receiver's device ID; 127 reaches all."""
    format: Literal["lighting", "sound", "video", "projection", "all"] = "lighting"
    full: int | None = Field(default=None, ge=1, le=16383)
    """The value that puts a fader at full. Receivers differ, so `fader` needs it: Eos takes 100."""

    command_types = (FireCue, FireNextCue, StopCueList, SetFaderLevel, RunMacro)
    value_formats: ClassVar = {
        "cue": ValueFormat(r"[0-9]+(\.[0-9]+)*", "digits and dots"),
        "cue_list": DECIMAL_FORMAT,
        "fader": ValueFormat(r"[0-9]{1,4}", "a number from 0 to 9999"),
        "macro": _DATA_BYTE_FORMAT,
    }

    @override
    def _get_value_error(self, command: ConsoleCommand) -> str | None:
        if isinstance(command, FireNextCue | StopCueList) and command.cue_list:
            return f"MIDI Show Control names list {command.cue_list} only together with a cue; write `true`"
        if isinstance(command, SetFaderLevel) and not self.full:
            return "`fader` needs `full` on the output: the value that this receiver takes as 100%"
        return super()._get_value_error(command)
