"""The root model of a show file, and its cues and triggers."""

from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from stagefx.core.errors import StagefxError
from stagefx.core.format_version import check_format_version
from stagefx.show.schema.conditions import CueCondition, ListenWindow, MissedCueSettings
from stagefx.show.schema.controls import ContinuousControl, CueRangeSection, OscStreamSettings
from stagefx.show.schema.field_types import CueNumber, NormalizedName, OneOrMany, Seconds, ShowPath
from stagefx.show.schema.outputs import AnyOutputSettings
from stagefx.show.schema.projector import ProjectorSettings
from stagefx.show.schema.remote import RemoteSettings
from stagefx.show.schema.section import ShowSection
from stagefx.show.schema.steps.console import LevelTarget
from stagefx.show.schema.steps.union import Steps
from stagefx.show.schema.vision import FrameRect, VisionSettings

SHOW_FORMAT_VERSION = 1
MAX_POSE_FILES = 64
MAX_TITLE_LENGTH = 200


def _parse_format_version(version: object) -> int:
    try:
        return check_format_version(version, SHOW_FORMAT_VERSION, "the show")
    except StagefxError as error:
        raise ValueError(str(error)) from None


def _expand_missed_shorthand(policy: object) -> object:
    return {"then": policy} if isinstance(policy, str) else policy


class Cue(ShowSection):
    """One cue of the ordered list: its condition, its steps and its timing."""

    number: CueNumber
    """Text, exactly as typed: 1.10 is not 1.1."""
    label: str = Field(default="", max_length=MAX_TITLE_LENGTH)
    when: CueCondition | None = None
    """Without it, the cue fires on GO only."""
    do: Steps = ()
    pre_wait: Seconds = 0.0
    """The time from the pose or GO to the first step."""
    follow: Seconds | None = None
    """Fire the next cue by itself, this long after the pre-wait."""
    listen: ListenWindow = ListenWindow()
    """Listen for the pose only between these times."""
    missed: Annotated[
        MissedCueSettings,
        BeforeValidator(_expand_missed_shorthand, json_schema_input_type=str | MissedCueSettings),
    ] = MissedCueSettings()
    """What to do if the pose does not come. By default, a cue that a choreography passes is skipped."""

    @property
    def missed_after_s(self) -> float | None:
        """The time on the `listen` clock at which the cue is missed, or None if there is no deadline."""
        return self.listen.until if self.missed.after is None else self.missed.after

    @model_validator(mode="after")
    def _validate_timing(self) -> Self:
        if not self.when and (dependent_keys := {"listen", "missed"} & self.model_fields_set):
            raise ValueError(
                f"`{min(dependent_keys)}` needs a `when`; for a timed cue, use `follow` on the one before"
            )
        untimed_policies = ("wait", "alert", "skip") if self.when and self.when.choreography else ("wait",)
        if self.missed_after_s is None and (then := self.missed.then) not in untimed_policies:
            raise ValueError(f"`missed` needs a time; write it like {{then: {then}, after: 30s}}")
        if self.missed_after_s is not None and self.missed_after_s <= self.listen.after:
            raise ValueError("the pose would be missed before the cue starts to listen; make `missed` later")
        return self


class Trigger(CueRangeSection):
    """Steps that run each time a condition is met, independently of the cue list."""

    when: CueCondition
    cooldown: Seconds = 0.5
    """The least time between two firings."""
    do: Steps = ()


class BlackoutSteps(ShowSection):
    """The steps that run when a blackout starts and ends."""

    start: Steps = ()
    """What to send to desks as a blackout starts."""
    end: Steps = ()
    """What to send as it ends."""


class Show(ShowSection):
    """The settings, outputs and cues of a show."""

    version: Annotated[int, Field(ge=1), BeforeValidator(_parse_format_version)] = SHOW_FORMAT_VERSION
    """The version of the show file's format."""
    name: str = Field(default="Untitled show", max_length=MAX_TITLE_LENGTH)
    camera: Annotated[
        str,
        Field(min_length=1, coerce_numbers_to_str=True, json_schema_extra={"type": ["string", "integer"]}),
    ] = "0"
    """A camera's number or name, a video file or a stream's URL."""
    poses: Annotated[OneOrMany[ShowPath], Field(max_length=MAX_POSE_FILES)] = ()
    """Files from `stagefx teach` or `stagefx train`."""
    backgrounds: ShowPath | None = None
    """A set from `stagefx recommend`."""
    latency_budget: Annotated[Seconds, Field(gt=0)] = 0.033
    """From capture to decision. Over it, optional work is shed."""
    stale_after: Annotated[Seconds, Field(gt=0)] = 0.25
    """A result older than this fires nothing."""
    go_guard: Seconds = 0.5
    """A GO this soon after a cue or another GO is ignored, and so is a pose this soon after a GO."""
    arm_countdown: Seconds = 0.0
    """The time from pressing arm to being armed, for a dancer who works alone."""
    vision: VisionSettings = VisionSettings()
    projector: ProjectorSettings = ProjectorSettings()
    outputs: dict[str, AnyOutputSettings] = Field(default_factory=dict)
    """Desks and other receivers, by the names that steps use."""
    remote: RemoteSettings | None = None
    """Take commands over OSC or from a MIDI pedal."""
    zones: dict[NormalizedName, FrameRect] = Field(default_factory=dict)
    """Parts of the stage, each [left, top, right, bottom] in fractions of the camera's picture."""
    cues: tuple[Cue, ...] = ()
    """In order. Only the cue on standby listens."""
    triggers: tuple[Trigger, ...] = ()
    """In any order. Each fires once each time its pose is entered."""
    controls: tuple[ContinuousControl, ...] = ()
    stream: OscStreamSettings | None = None
    """Send the joints, and the position in each choreography, over OSC."""
    cue_light: LevelTarget | None = None
    """A lamp that tells the dancer that the show is listening and that a pose is registering."""
    blackout: BlackoutSteps = BlackoutSteps()
    """A blackout darkens the projector and DMX fixtures by itself; a desk needs these steps."""
