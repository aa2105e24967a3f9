"""Steps that send a command to an output, and the targets of continuous controls."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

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
from stagefx.core.projector_state import Rgb
from stagefx.show.schema.field_types import (
    NAMED_COLORS,
    CueNumber,
    NormalizedLevel,
    NormalizedName,
    OneOrMany,
    Seconds,
)
from stagefx.show.schema.network_types import OscAddress
from stagefx.show.schema.outputs import AnyOutputSettings
from stagefx.show.schema.section import ShowSection
from stagefx.show.schema.steps.values import CueListSelector, FixtureColor, MidiValue, OscArgumentValue
from stagefx.show.suggestions import format_suggestion

MAX_OSC_ARGUMENTS = 64
_DEFAULT_VELOCITY = 127

_OPTION_KEYS_BY_COMMAND_KEY = {
    "cue": {"list"},
    "go": set(),
    "stop": set(),
    "macro": set(),
    "fader": {"level"},
    "osc": {"args"},
    "note": {"velocity"},
    "program": set(),
}
_LOOK_KEYS = {"fixture", "level", "colour", "channels", "fade"}
"""The keys of a step that sets DMX fixtures, which has no command key."""


class _OutputTarget(ShowSection):
    """The keys that select an output, and a fader, OSC address or fixtures on it."""

    to: NormalizedName
    """The name of an output."""
    fader: CueNumber | None = None
    """A desk's fader, submaster or layer, or a MIDI controller."""
    osc: OscAddress | None = None
    """The address of a plain OSC message."""
    fixture: Annotated[OneOrMany[NormalizedName], Field(min_length=1)] | None = None
    """One DMX fixture or a list of them. A step that names none sets them all."""

    def _get_command_error(
        self, outputs: Mapping[str, AnyOutputSettings], command: ConsoleCommand
    ) -> str | None:
        """Return why `command` cannot be sent to the output `to` in `outputs`, or None if it can."""
        if self.to not in outputs:
            return f'there is no output "{self.to}"{format_suggestion(self.to, outputs)}'
        rejection_reason = outputs[self.to].get_rejection_reason(command)
        return rejection_reason and f'"{self.to}": {rejection_reason}'


class DeskStep(_OutputTarget):
    """A step that sends one command to a desk or another output."""

    cue: CueNumber | None = None
    """Fire the desk's cue with this number."""
    cue_list: CueNumber | None = Field(default=None, alias="list")
    """The list that holds `cue`, if it is not the output's own."""
    go: CueListSelector | None = None
    """Take the next cue: `true`, or a list's number."""
    stop: CueListSelector | None = None
    """Stop playback: `true`, or a list's number."""
    macro: CueNumber | None = None
    level: NormalizedLevel | None = None
    """For a fader or fixtures: 0% to 100%, or 0 to 1."""
    args: Annotated[OneOrMany[OscArgumentValue], Field(max_length=MAX_OSC_ARGUMENTS)] | None = None
    """1 is an integer, 1.0 a float, true a boolean; other words and anything quoted are text."""
    note: MidiValue | None = None
    velocity: Annotated[int, Field(ge=1, le=127)] | None = None
    program: MidiValue | None = None
    colour: FixtureColor | None = None
    """A name, "#rrggbb", `background` for the picture's main colour, or `background 2` for its second."""
    channels: dict[Annotated[str, AfterValidator(str.lower)], NormalizedLevel] | None = None
    """Levels for a fixture's other channels, by name."""
    fade: Seconds | None = None
    """How long DMX fixtures take to get there."""

    @model_validator(mode="after")
    def _validate_key_combination(self) -> Self:
        keys = {"list" if key == "cue_list" else key for key, value in self if value is not None} - {"to"}
        command_keys = [key for key in _OPTION_KEYS_BY_COMMAND_KEY if key in keys]
        if len(command_keys) > 1:
            raise ValueError(f"`{command_keys[0]}` and `{command_keys[1]}` each need a step of their own")
        if command_keys:
            [command_key] = command_keys
            allowed_keys, subject = (
                {command_key, *_OPTION_KEYS_BY_COMMAND_KEY[command_key]},
                f"`{command_key}`",
            )
        elif keys & {"level", "colour", "channels"}:
            allowed_keys, subject = _LOOK_KEYS, "fixtures"
        else:
            raise ValueError(
                f"the step does nothing; add {', '.join(_OPTION_KEYS_BY_COMMAND_KEY)}, level or colour"
            )
        if invalid_keys := keys - allowed_keys:
            raise ValueError(f"`{min(invalid_keys)}` does not go with {subject}")
        if self.fader and self.level is None:
            raise ValueError("`fader` needs a `level`")
        return self

    @property
    def uses_palette(self) -> bool:
        return isinstance(self.colour, int)

    def build_command(self, palette: Sequence[Rgb] = ()) -> ConsoleCommand:
        """Return the command that this step sends.

        `palette` holds the background's colours, the main one first. If it is empty, white is used.
        """
        if self.cue:
            return FireCue(self.cue, self.cue_list)
        if self.go:
            return FireNextCue(None if self.go == "true" else self.go)
        if self.stop:
            return StopCueList(None if self.stop == "true" else self.stop)
        if self.macro:
            return RunMacro(self.macro)
        if self.fader:
            return SetFaderLevel(self.fader, self.level or 0.0)
        if self.osc:
            return OscCommand(self.osc, self.args or ())
        if self.note is not None:
            return MidiNote(self.note, self.velocity or _DEFAULT_VELOCITY)
        if self.program is not None:
            return MidiProgramChange(self.program)
        color = self.colour
        if isinstance(color, int):
            color = _scale_to_full_brightness(
                palette[color % len(palette)] if palette else NAMED_COLORS["white"]
            )
        channels = tuple((self.channels or {}).items())
        return FixtureLook(self.fixture or (), self.level, color, channels, self.fade or 0.0)

    def get_rejection_reason(self, outputs: Mapping[str, AnyOutputSettings]) -> str | None:
        """Return why this step cannot run with `outputs`, or None if it can."""
        return self._get_command_error(outputs, self.build_command())


def _scale_to_full_brightness(color: Rgb) -> Rgb:
    """Return `color` with its largest component at 255, so that only `level` sets a fixture's brightness."""
    red, green, blue = (round(255 * component / max(color)) if any(color) else 255 for component in color)
    return red, green, blue


class LevelTarget(_OutputTarget):
    """The destination of a changing value: a fader, the level of fixtures, or an OSC address."""

    @model_validator(mode="after")
    def _validate_single_target(self) -> Self:
        if sum(target is not None for target in (self.fader, self.fixture, self.osc)) != 1:
            raise ValueError("name one of `fader`, `fixture` or `osc`")
        return self

    def build_command(self, value: float) -> ConsoleCommand:
        """Return the command that sets `value`: from 0 to 1 for a fader or fixtures, any float for OSC."""
        if self.osc:
            return OscCommand(self.osc, (float(value),))
        return SetFaderLevel(self.fader, value) if self.fader else FixtureLook(self.fixture or (), value)

    def get_rejection_reason(self, outputs: Mapping[str, AnyOutputSettings]) -> str | None:
        """Return why this target is invalid for `outputs`, or None if it is valid."""
        return self._get_command_error(outputs, self.build_command(0.0))
