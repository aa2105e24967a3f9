"""The position hints that operator commands give to the choreography followers."""

from typing import NamedTuple

from stagefx.core.choreography import PositionHint
from stagefx.cues.choreography.marks import ChoreographyMark, is_paused
from stagefx.cues.choreography.positions import (
    get_confident_estimate,
    get_follower_report,
    list_triggers_from,
    reset_position_triggers,
)
from stagefx.cues.compilation.compiler import CompiledShow
from stagefx.cues.config import CHOREOGRAPHY_CUES
from stagefx.cues.state import CueState, FollowerReport, MarkPhase


class _PositionInterval(NamedTuple):
    choreography: str
    start_s: float
    end_s: float


def set_hint_at_mark(state: CueState, mark: ChoreographyMark | None) -> CueState:
    """Set the hint of `state` to the position of `mark`, whose cue the operator is firing with GO."""
    if mark is None or state.standby.mark_phase is MarkPhase.PASSED:
        return state  # A GO for a missed cue is late by an unknown time.
    tolerance_s = CHOREOGRAPHY_CUES.go_tolerance_s
    return _set_hint(
        state, _PositionInterval(mark.key.choreography, mark.start_s - tolerance_s, mark.end_s + tolerance_s)
    )


def set_hint_at_standby(compiled: CompiledShow, state: CueState) -> CueState:
    """Set the hint of `state` to the interval between the marks of `compiled` around the standby cue.

    Position triggers from the start of that interval can fire again, except one at which the dance is now.
    """
    if (interval := _find_standby_interval(compiled, state.standby_index)) is None:
        return state
    triggers = list_triggers_from(compiled, interval.choreography, interval.start_s)
    state = reset_position_triggers(
        state, (trigger for trigger in triggers if not _is_near_mark(state, trigger.mark))
    )
    return _set_hint(state, interval)


def reset_hint_on_arming(compiled: CompiledShow, state: CueState) -> CueState:
    """Reset the hint of `state` to its standby cue in `compiled`, unless a dance is in progress.

    This discards the positions that remain from a warm-up.
    """
    estimates = (get_confident_estimate(state, key) for key in state.followers)
    is_in_progress = any(estimate and not is_paused(estimate) for estimate in estimates)
    return state if is_in_progress else set_hint_at_standby(compiled, state)


def refresh_hint(compiled: CompiledShow, state: CueState) -> CueState:
    """Recompute the hint's interval in `state` from `compiled`, keeping its serial.

    With an unchanged serial, only a restarted follower applies the hint.
    """
    if (interval := _find_standby_interval(compiled, state.standby_index)) is None:
        return state
    return state._replace(hint=PositionHint(state.hint.serial if state.hint else 0, *interval))


def _is_near_mark(state: CueState, mark: ChoreographyMark) -> bool:
    estimate = get_follower_report(state, mark.key).last_confident
    tolerance_s = CHOREOGRAPHY_CUES.go_tolerance_s + mark.lead_s
    return estimate is not None and abs(estimate.position_s - mark.at_s) <= tolerance_s


def _find_standby_interval(compiled: CompiledShow, standby_index: int) -> _PositionInterval | None:
    """Return the interval that ends at the first mark of `compiled` from `standby_index`, or None."""
    next_mark = next((cue.mark for cue in compiled.cues[standby_index:] if cue.mark), None)
    if next_mark is None:
        return None
    name = next_mark.key.choreography
    earlier_marks = (cue.mark for cue in reversed(compiled.cues[:standby_index]))
    previous_mark = next((mark for mark in earlier_marks if mark and mark.key.choreography == name), None)
    start_s = previous_mark.at_s if previous_mark and not next_mark.is_reprise else 0.0
    return _PositionInterval(name, start_s, next_mark.at_s)


def _set_hint(state: CueState, interval: _PositionInterval) -> CueState:
    """Give `state` a hint for `interval` with a new serial, and invalidate the earlier estimates."""
    serial = state.hint.serial + 1 if state.hint else 1
    followers = {
        key: report._replace(estimate=None) if report.is_following else FollowerReport()
        for key, report in state.followers.items()
    }
    return state._replace(hint=PositionHint(serial, *interval), followers=followers)
