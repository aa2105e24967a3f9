"""The `when`, `listen` and `missed` keys of a cue."""

import re
from itertools import pairwise
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import Field, PlainValidator, model_validator

from stagefx.core.actions import MissedPolicy
from stagefx.core.limits import MAX_PERFORMERS
from stagefx.core.observations import ACCEPTANCE_THRESHOLD
from stagefx.show.schema.field_types import NormalizedName, Seconds
from stagefx.show.schema.section import ShowSection

DEFAULT_HOLD_S = 0.4
MAX_LEAD_S = 5.0


class PerformerSelector(NamedTuple):
    """The performers who must meet a condition."""

    min_count: int | None = 1
    """The number who must meet it at the same time. None means all."""
    performer: int | None = None


def _parse_performer_selector(value: object) -> PerformerSelector:
    text = " ".join(str(value).lower().replace("_", " ").split())
    if text in ("anyone", "everyone"):
        return PerformerSelector(1 if text == "anyone" else None)
    match = re.fullmatch(r"(performer|at least) ?([0-9])", text)
    if not match or not 1 <= int(match[2]) <= MAX_PERFORMERS:
        raise ValueError(
            f'"{value}" selects no performer;'
            f' write anyone, everyone, "performer 2" or "at least 3", up to {MAX_PERFORMERS}'
        )
    return (
        PerformerSelector(1, int(match[2])) if match[1] == "performer" else PerformerSelector(int(match[2]))
    )


class CueCondition(ShowSection):
    """What a performer must do to fire a cue or a trigger."""

    choreography: NormalizedName | None = None
    """A taught choreography. Alone it fires at `at`; with a pose, that is listened for only around `at`."""
    at: Seconds | None = None
    """A time in the run-through that the choreography was taught from."""
    lead: Annotated[Seconds, Field(le=MAX_LEAD_S)] = 0.0
    """Fire this long before the dance reaches `at`, to cancel the delay of desk and lamps."""
    window: Annotated[Seconds, Field(gt=0)] = 2.0
    """With a pose, how far before and after `at` it is listened for."""
    pose: NormalizedName | None = None
    """A taught pose."""
    movement: NormalizedName | None = None
    """A taught movement. It fires as the movement ends."""
    sequence: Annotated[tuple[NormalizedName, ...], Field(min_length=2, max_length=32)] | None = None
    """Poses or movements that one performer does in this order."""
    mudra: NormalizedName | None = None
    """A taught hand shape, alone or at the same time as the pose."""
    hand: Literal["either", "left", "right", "both"] = "either"
    """Which of the performer's own hands must show the mudra."""
    zone: NormalizedName | None = None
    """Where the performer must stand. With no pose, stepping into the zone is enough."""
    who: Annotated[
        PerformerSelector, PlainValidator(_parse_performer_selector, json_schema_input_type=str)
    ] = PerformerSelector()
    """anyone, everyone, "performer 2" or "at least 3"."""
    hold: Seconds = DEFAULT_HOLD_S
    """How long each pose must be held."""
    release: Seconds = 0.3
    """How long the pose must be left before it can count again."""
    within: Seconds = 3.0
    """In a sequence, the longest time from leaving one pose to reaching the next."""
    threshold: float = Field(default=ACCEPTANCE_THRESHOLD, gt=0, lt=1)
    """The score that counts as the pose. `stagefx rehearse` suggests one."""

    @model_validator(mode="after")
    def _validate_key_combination(self) -> Self:
        gesture_keys = [key for key in ("pose", "movement", "sequence") if getattr(self, key)]
        if len(gesture_keys) > 1:
            raise ValueError(
                f"`{gesture_keys[0]}` and `{gesture_keys[1]}` do not go together; list them in one `sequence`"
            )
        self._validate_choreography_keys()
        if not (self.has_gesture or self.choreography):
            raise ValueError(
                "name a `choreography`, `pose`, `mudra`, `movement`, `sequence` or `zone` to listen for"
            )
        if "within" in self.model_fields_set and not self.sequence:
            raise ValueError("`within` is the time between the poses of a `sequence`, and there is none")
        if any(first == second for first, second in pairwise(self.sequence or ())):
            raise ValueError("a sequence cannot have the same pose twice in a row")
        return self

    def _validate_choreography_keys(self) -> None:
        keys = self.model_fields_set
        if self.choreography is None:
            if dependent_keys := keys & {"at", "lead", "window"}:
                raise ValueError(f"`{min(dependent_keys)}` needs `choreography` to name a taught piece")
        elif self.at is None:
            raise ValueError("`choreography` needs `at`, a time in its run-through such as 1:23.4")
        elif self.has_gesture:
            if "lead" in keys:
                raise ValueError("`lead` cannot fire a cue before its pose; remove `lead` or the pose")
        elif pose_keys := keys & {"window", "hold", "release", "threshold"}:
            raise ValueError(f"`{min(pose_keys)}` applies to a pose, and this `when` has only a choreography")
        elif (self.who.min_count or 1) > 1:
            raise ValueError('a choreography follows all performers in view, or one such as "performer 2"')

    @property
    def has_gesture(self) -> bool:
        """Whether it has a pose, movement, sequence, mudra or zone, and not only a choreography."""
        return bool(self.pose or self.movement or self.sequence or self.mudra or self.zone)

    @property
    def stages(self) -> tuple[tuple[str, ...], ...]:
        """For each stage, the names that must match at the same time. A mudra is in the last stage."""
        *earlier_names, last_name = self.sequence or (self.pose or self.movement,)
        return (
            *((name,) for name in earlier_names if name),
            tuple(name for name in (last_name, self.mudra) if name),
        )


class ListenWindow(ShowSection):
    """The time window in which a cue listens for its pose."""

    after: Seconds = 0.0
    """Start listening this long after the previous cue, or this far into the music."""
    until: Seconds | None = None
    """Stop listening then."""
    since: Literal["cue", "music"] = "cue"
    """What the times count from: the previous cue, or the start of the track that is playing."""

    @model_validator(mode="after")
    def _validate_order(self) -> Self:
        if self.until is not None and self.until <= self.after:
            raise ValueError(f"`until` ({self.until:g}s) must be later than `after` ({self.after:g}s)")
        return self


class MissedCueSettings(ShowSection):
    """What happens when a cue's pose is missed."""

    then: MissedPolicy = "wait"
    """wait, alert the operator, fire anyway, or skip to the next cue."""
    after: Seconds | None = None
    """When the pose counts as missed, on the clock of `listen`. The default is the end of that window."""
