"""The commands that a show sends to its outputs, and the events from desks and remote controls."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from stagefx.core.projector_state import Rgb

if TYPE_CHECKING:
    from stagefx.core.events import OperatorCommand

OscArgument = bool | int | float | str | bytes | None
"""Bytes and None occur only in received messages."""


@dataclass(frozen=True)
class FireCue:
    """Fires a cue by number. `cue_list` is the desk's list, sequence or playback; None is the default."""

    cue: str
    cue_list: str | None = None


@dataclass(frozen=True)
class FireNextCue:
    """Fires the next cue of `cue_list`. It is not idempotent: a duplicate leaves the desk one cue ahead."""

    cue_list: str | None = None


@dataclass(frozen=True)
class StopCueList:
    """Stops the playback of `cue_list`."""

    cue_list: str | None = None


@dataclass(frozen=True)
class SetFaderLevel:
    """Sets `fader` to `value`, from 0 to 1."""

    fader: str
    value: float


@dataclass(frozen=True)
class RunMacro:
    """Runs one of the desk's macros."""

    macro: str


@dataclass(frozen=True)
class OscCommand:
    """An OSC message. The Python type of each argument determines its OSC type tag."""

    address: str
    args: tuple[OscArgument, ...] = ()


@dataclass(frozen=True)
class MidiNote:
    """A MIDI note."""

    note: int
    velocity: int


@dataclass(frozen=True)
class MidiProgramChange:
    """A MIDI program change."""

    program: int


@dataclass(frozen=True)
class FixtureLook:
    """Fades the DMX `fixtures`, or all of them if that is empty. Omitted values are unchanged."""

    fixtures: tuple[str, ...] = ()
    level: float | None = None
    color: Rgb | None = None
    channels: tuple[tuple[str, float], ...] = ()
    fade_s: float = 0.0


@dataclass(frozen=True)
class RestoreFixtureLooks:
    """Outputs at once the result of applying `looks` in order to a dark stage."""

    looks: tuple[FixtureLook, ...]


@dataclass(frozen=True)
class SetDmxBlackout:
    """Starts or ends a blackout of DMX fixtures. Looks still change the state beneath it."""

    is_active: bool


ConsoleCommand = (
    FireCue
    | FireNextCue
    | StopCueList
    | SetFaderLevel
    | RunMacro
    | OscCommand
    | MidiNote
    | MidiProgramChange
    | FixtureLook
    | RestoreFixtureLooks
    | SetDmxBlackout
)

DeliveryState = Literal["sent", "confirmed", "unconfirmed", "failed"]


@dataclass(frozen=True)
class DeliveryReport:
    """The delivery state of one command. Only a desk with feedback advances it past "sent"."""

    output_name: str
    command: ConsoleCommand
    state: DeliveryState
    reason: str = ""


@dataclass(frozen=True)
class DeskCueReport:
    """A desk fired a cue that this show did not send. `command` is in the output's canonical form."""

    output_name: str
    command: FireCue


REMOTE_BUTTON_COMMANDS: dict[str, OperatorCommand] = {
    "go": "go",
    "back": "back",
    "arm": "arm",
    "disarm": "disarm",
    "hold": "hold",
    "resume": "resume",
    "panic": "panic",
    "blackout": "blackout",
    "lights": "end_blackout",
}
"""The command of each remote button, by the name in its OSC address and its key under `remote.midi`."""


@dataclass(frozen=True)
class RemoteCommand:
    """An operator command from a remote control."""

    action: OperatorCommand
    source: Literal["osc", "midi"]
    cue: str | None = None
    """The target of `jump`."""


ConsoleEvent = DeliveryReport | DeskCueReport | RemoteCommand
