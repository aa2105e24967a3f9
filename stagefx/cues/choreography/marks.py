"""The point of a choreography at which a cue or trigger is due, and tests of a position against it."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from stagefx.core.choreography import FollowerKey, PositionEstimate
from stagefx.cues.config import CHOREOGRAPHY_CUES
from stagefx.show.schema.conditions import CueCondition
from stagefx.show.schema.root import Cue


class ChoreographyMark(NamedTuple):
    """The `at`, `lead` and `window` of a condition, with the follower that reports its position."""

    key: FollowerKey
    at_s: float
    lead_s: float
    window_s: float | None
    """The listening window before and after `at_s`, or None if the position alone fires."""
    is_reprise: bool = False
    """The preceding cue is later in the choreography, which must restart before this one can be missed."""

    @property
    def start_s(self) -> float:
        return self.at_s - (self.window_s or 0.0)

    @property
    def end_s(self) -> float:
        return self.at_s + (self.window_s or 0.0)

    def is_reached(self, estimate: PositionEstimate) -> bool:
        """Return whether `estimate`, extrapolated by `lead_s`, is at or after `start_s`."""
        lookahead_s = self.lead_s + CHOREOGRAPHY_CUES.half_frame_s
        return estimate.position_s + estimate.tempo * lookahead_s >= self.start_s

    def is_passed(self, estimate: PositionEstimate) -> bool:
        """Return whether `estimate` is more than `max_lateness_s` of performance time after `end_s`."""
        tempo = max(estimate.tempo, CHOREOGRAPHY_CUES.min_lateness_tempo)
        return estimate.position_s - self.end_s > CHOREOGRAPHY_CUES.max_lateness_s * tempo

    def is_current(self, estimate: PositionEstimate) -> bool:
        """Return whether `estimate` is inside the window or, without one, at the mark and not paused."""
        if self.window_s is None and is_paused(estimate):
            return False
        return self.is_reached(estimate) and not self.is_passed(estimate)


class MarkedCue(NamedTuple):
    """A cue whose condition names a choreography."""

    cue_index: int
    mark: ChoreographyMark
    previous_cue: Cue | None
    """The nearest earlier cue with a mark in the same choreography. It is never None for a reprise."""


def is_paused(estimate: PositionEstimate) -> bool:
    """Return whether the tempo of `estimate` is below the threshold for a running choreography."""
    return estimate.tempo < CHOREOGRAPHY_CUES.min_running_tempo


def create_mark(condition: CueCondition | None) -> ChoreographyMark | None:
    """Return the mark of `condition`, or None if it names no choreography."""
    if condition is None or condition.choreography is None or condition.at is None:
        return None
    key = FollowerKey(condition.choreography, condition.who.performer)
    window_s = condition.window if condition.has_gesture else None
    return ChoreographyMark(key, condition.at, condition.lead, window_s)


def iterate_marked_cues(cues: Iterable[Cue]) -> Iterator[MarkedCue]:
    """Yield each of `cues` that has a mark.

    A mark is a reprise if it ends before the previous mark of the same choreography starts.
    """
    previous_by_choreography: dict[str, tuple[Cue, float]] = {}
    for cue_index, cue in enumerate(cues):
        if mark := create_mark(cue.when):
            previous_cue, previous_start_s = previous_by_choreography.get(mark.key.choreography, (None, 0.0))
            yield MarkedCue(cue_index, mark._replace(is_reprise=mark.end_s < previous_start_s), previous_cue)
            previous_by_choreography[mark.key.choreography] = cue, mark.start_s
