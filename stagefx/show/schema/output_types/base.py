"""The base settings of an output, which determine the commands that it accepts."""

import re
from typing import ClassVar, NamedTuple

from stagefx.core.console_commands import (
    ConsoleCommand,
    FireCue,
    FireNextCue,
    FixtureLook,
    MidiNote,
    MidiProgramChange,
    OscCommand,
    RunMacro,
    SetFaderLevel,
    StopCueList,
)
from stagefx.show.schema.network_types import Host, Port
from stagefx.show.schema.section import ShowSection

CommandTypes = tuple[type[ConsoleCommand], ...]

_STEP_KEYS: dict[type[ConsoleCommand], str] = {
    FireCue: "cue",
    FireNextCue: "go",
    StopCueList: "stop",
    SetFaderLevel: "fader",
    RunMacro: "macro",
    OscCommand: "osc",
    MidiNote: "note",
    MidiProgramChange: "program",
    FixtureLook: "fixture",
}


class ValueFormat(NamedTuple):
    """The syntax of a value that is inserted into a desk's OSC address or command line."""

    pattern: str
    description: str
    """A noun phrase for error messages."""


DECIMAL_FORMAT = ValueFormat(r"[0-9]{1,5}(\.[0-9]{1,4})?", "a number like 5 or 5.5")


class OutputSettings(ShowSection):
    """The base class of every output's settings."""

    type: str

    command_types: ClassVar[CommandTypes]
    value_formats: ClassVar[dict[str, ValueFormat]] = {}
    """The required format of each command field, by the field's name."""

    def get_rejection_reason(self, command: ConsoleCommand) -> str | None:
        """Return why this output does not accept `command`, or None if it does."""
        if isinstance(command, self.command_types):
            return self._get_value_error(command)
        supported_keys = ", ".join(f"`{key}`" for key in map(_STEP_KEYS.get, self.command_types) if key)
        unsupported_key = _STEP_KEYS.get(type(command), "fixture")
        return f"an output of type {self.type} has no `{unsupported_key}`; it takes {supported_keys}"

    def normalize_cue(self, command: FireCue) -> FireCue:
        """Return `command` in a canonical form, in which all notations of one desk cue are equal."""
        return command

    def _get_value_error(self, command: ConsoleCommand) -> str | None:
        """Return the message for the first invalid field of `command`, whose type is supported, or None."""
        for field_name, (pattern, description) in self.value_formats.items():
            value = getattr(command, field_name, None)
            if value is not None and not re.fullmatch(pattern, value):
                return f'on {self.type}, a {field_name.replace("_", " ")} is {description}, not "{value}"'
        return None


class NetworkOutputSettings(OutputSettings):
    """The base class of outputs that have a host and a port."""

    host: Host
    """The name or IPv4 address of the desk."""
    port: Port
