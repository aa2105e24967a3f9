"""The `remote` section: operator commands over OSC or from a MIDI pedal."""

import re
from ipaddress import IPv4Network
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, PlainValidator, model_validator

from stagefx.core.console_commands import REMOTE_BUTTON_COMMANDS
from stagefx.show.schema.field_types import OneOrMany
from stagefx.show.schema.network_types import Port
from stagefx.show.schema.section import ShowSection


def _parse_sender_network(value: object) -> IPv4Network:
    try:
        return IPv4Network(str(value), strict=False)
    except ValueError:
        raise ValueError(f'"{value}" is not an address like 10.0.0.20 or a range like 10.0.0.0/24') from None


def _parse_midi_button(value: object) -> str:
    match = re.fullmatch(r"(note|cc|program)\s*([0-9]{1,3})", str(value).strip().lower())
    if not match or int(match[2]) > 127:
        raise ValueError(f'"{value}" is not a MIDI button; write cc 64, note 60 or program 3 (0 to 127)')
    return f"{match[1]} {int(match[2])}"


SenderNetwork = Annotated[IPv4Network, PlainValidator(_parse_sender_network, json_schema_input_type=str)]
MidiButtonName = Annotated[str, BeforeValidator(_parse_midi_button)]


class MidiRemoteSettings(ShowSection):
    """The MIDI port and buttons of a pedal or controller that operates the show."""

    port: str = Field(min_length=1)
    """The MIDI port's name, or a part of it that no other port has."""
    channel: int | None = Field(default=None, ge=1, le=16)
    """The default is any channel."""
    go: MidiButtonName = "cc 64"
    """The default is the sustain pedal."""
    back: MidiButtonName | None = None
    arm: MidiButtonName | None = None
    disarm: MidiButtonName | None = None
    hold: MidiButtonName | None = None
    resume: MidiButtonName | None = None
    panic: MidiButtonName | None = None
    blackout: MidiButtonName | None = None
    lights: MidiButtonName | None = None

    @property
    def buttons_by_command(self) -> dict[str, str]:
        """The assigned MIDI buttons, by their key in `REMOTE_BUTTON_COMMANDS`."""
        return {key: button for key in REMOTE_BUTTON_COMMANDS if (button := getattr(self, key))}

    @model_validator(mode="after")
    def _validate_unique_buttons(self) -> Self:
        keys_by_button: dict[str, str] = {}
        for key, button in self.buttons_by_command.items():
            if keys_by_button.setdefault(button, key) != key:
                raise ValueError(f"{button} is both `{keys_by_button[button]}` and `{key}`")
        return self


class RemoteSettings(ShowSection):
    """Remote control of the show, over OSC or MIDI."""

    port: Port = 9500
    """The UDP port for OSC."""
    allow: OneOrMany[SenderNetwork] = ()
    """Other machines that may send. With none, the port is open on loopback only."""
    midi: MidiRemoteSettings | None = None
