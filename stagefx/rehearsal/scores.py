"""The result of a rehearsal for one cue or trigger."""

from dataclasses import dataclass
from typing import Literal

from stagefx.core.actions import FiredKind

TRACE_POINT_COUNT = 600
"""The maximum length of `CueScore.trace`."""

TimeSpan = tuple[float, float]
ScoreTrace = tuple[tuple[float, float], ...]
Verdict = Literal["safe", "tight", "never fired", "not reached", "missed", "wrong moment"]


@dataclass(frozen=True)
class SegmentScore:
    """The measurements of one candidate segment, whether or not it fired."""

    start_s: float
    end_s: float
    peak_score: float
    max_firing_threshold: float
    """The highest threshold at which it would have fired."""
    held_s: float
    performer: int
    competing_poses: tuple[str, ...]
    miss_reason: str
    """Empty if it fired."""


@dataclass(frozen=True)
class ConditionSetting:
    """A threshold and a hold. `str()` gives them as a show file writes them."""

    threshold: float
    hold_s: float

    def __str__(self) -> str:
        return f"hold: {round(1000 * self.hold_s)}ms, threshold: {self.threshold:g}"


@dataclass(frozen=True)
class MarkTiming:
    """A choreography cue against the offline alignment. `due_s` and `fired_s` are times of the recording."""

    mark_s: float
    due_s: float | None
    fired_s: float | None
    error_s: float | None
    """Positive if it fired late, after allowing for its lead time."""
    suggested_mark_s: float | None


@dataclass(frozen=True, kw_only=True)
class CueScore:
    """How reliably a cue or trigger fired, with the evidence and any better setting."""

    kind: FiredKind
    name: str
    label: str
    condition_text: str
    threshold: float
    hold_s: float
    verdict: Verdict
    summary: str
    trace: ScoreTrace
    """Pairs of a time and the pose's score, or the follower's confidence."""
    listening_spans: tuple[TimeSpan, ...] = ()
    hits: tuple[SegmentScore, ...] = ()
    near_misses: tuple[SegmentScore, ...] = ()
    off_standby_matches_s: tuple[float, ...] = ()
    """The times at which it would have fired, had it been listening."""
    margin: float | None = None
    """The largest threshold increase that keeps every hit."""
    advice: ConditionSetting | None = None
    timing: MarkTiming | None = None
