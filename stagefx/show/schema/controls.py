"""The `controls` and `stream` sections, whose outputs update continuously instead of firing once."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Discriminator, Field, Tag, model_validator

from stagefx.core.joints import JOINT_INDEX
from stagefx.core.limits import MAX_PERFORMERS
from stagefx.core.projector_state import ProjectorParameter
from stagefx.show.schema.field_types import CueNumber, NormalizedName, OneOrMany, Seconds
from stagefx.show.schema.network_types import OscAddress
from stagefx.show.schema.section import ShowSection
from stagefx.show.schema.steps.console import LevelTarget
from stagefx.show.suggestions import format_suggestion

ControlSignal = Literal["height", "spread", "across", "depth", "energy", "progress", "tempo"]
CHOREOGRAPHY_SIGNALS = ("progress", "tempo")
_MAX_OSC_MAGNITUDE = 1e9


def _validate_joint_name(name: str) -> str:
    if name not in JOINT_INDEX:
        raise ValueError(f'there is no joint "{name}"{format_suggestion(name, JOINT_INDEX)}')
    return name


JointName = Annotated[str, AfterValidator(_validate_joint_name)]
RateHz = Annotated[float, Field(ge=1, le=120)]


class CueRangeSection(ShowSection):
    """The base class of items that are active for the whole show, or between two of its cues."""

    name: NormalizedName
    after_cue: CueNumber | None = None
    """It is live only once this cue has gone."""
    until_cue: CueNumber | None = None
    """It stops when this cue goes."""


class ProjectorTarget(ShowSection):
    """A projector parameter that a control sets."""

    projector: ProjectorParameter
    """The projector's brightness, or an effect's level or size."""


def _get_target_tag(target: object) -> str:
    is_projector_target = isinstance(target, ProjectorTarget) or (
        isinstance(target, dict) and "projector" in target
    )
    return "ProjectorTarget" if is_projector_target else "LevelTarget"


ControlTarget = Annotated[
    Annotated[LevelTarget, Tag("LevelTarget")] | Annotated[ProjectorTarget, Tag("ProjectorTarget")],
    Discriminator(_get_target_tag),
]


class ContinuousControl(CueRangeSection):
    """A value that follows the dancer continuously and sets a fader, fixture or effect."""

    follow: ControlSignal
    """A joint's height, the spread of the arms, the place across or down the stage, energy of movement, or
    the progress or tempo of a choreography."""
    choreography: NormalizedName | None = None
    """Whose progress or tempo to follow."""
    joint: JointName | None = None
    """Whose height to follow. The default is the higher wrist."""
    performer: int | None = Field(default=None, ge=1, le=MAX_PERFORMERS)
    """The default is the average of everyone on stage."""
    drive: ControlTarget
    """A fader, DMX fixtures, an OSC address or a projector parameter."""
    input: tuple[float, float] = (0.0, 1.0)
    """The part of the signal, which runs from 0 to 1, that is stretched over `range`."""
    range: tuple[float, float] = (0.0, 1.0)
    """What to send at each end of `input`. Put the larger first to invert it."""
    smoothing: Seconds = 0.15
    """How long the value takes to go about two thirds of the way to a new one."""
    sweep: Seconds = 0.35
    """The least time in which the value may cross its whole range."""
    rate: RateHz = 30
    """The most messages a second."""
    safe: float | None = None
    """Where the value goes when the dancer is lost. The default is the start of `range`."""

    @model_validator(mode="after")
    def _validate_key_combination(self) -> Self:
        if self.joint and self.follow != "height":
            raise ValueError(f"`joint` goes with `follow: height` only, not `follow: {self.follow}`")
        if (self.follow in CHOREOGRAPHY_SIGNALS) != (self.choreography is not None):
            raise ValueError(
                "`choreography` is needed by `follow: progress` and `follow: tempo`, and by no other"
            )
        if self.input[0] == self.input[1] or self.range[0] == self.range[1]:
            raise ValueError("`input` and `range` each need two different ends")
        values = (*self.range, self.safe or 0)
        if isinstance(self.drive, LevelTarget) and self.drive.osc:
            if max(map(abs, values)) > _MAX_OSC_MAGNITUDE:
                raise ValueError("`range` and `safe` must lie within a billion of 0")
        elif not all(0 <= value <= 1 for value in values):
            raise ValueError("`range` and `safe` lie from 0 to 1, unless the control drives an `osc` address")
        return self


class OscStreamSettings(ShowSection):
    """A continuous OSC stream of joint positions."""

    to: NormalizedName
    """An output that takes OSC."""
    address: OscAddress = "/stagefx"
    """What each message's address starts with."""
    joints: OneOrMany[JointName] = ()
    """Send these in a message each. The default is all joints in one message."""
    rate: RateHz = 30
    """The most frames a second."""
