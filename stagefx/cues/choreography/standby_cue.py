"""The rules by which the position in a choreography fires, misses and skips the standby cue."""

from stagefx.core.actions import Action, MissedCueRecord, MissedPolicy, OperatorNotice
from stagefx.core.choreography import PositionEstimate
from stagefx.cues.choreography.hints import refresh_hint
from stagefx.cues.choreography.marks import ChoreographyMark
from stagefx.cues.choreography.positions import (
    create_position_record,
    get_confident_estimate,
    get_follower_report,
)
from stagefx.cues.compilation.compiler import CompiledCue, CompiledShow
from stagefx.cues.config import CHOREOGRAPHY_CUES
from stagefx.cues.standby import fire_standby_cue, is_window_open, set_standby
from stagefx.cues.state import CueState, MarkPhase, MissAlert, SkippedCueRange
from stagefx.cues.transition import Transition

_ALERTS_BY_POLICY = {"alert": MissAlert.UNTIL_GO, "skip": MissAlert.UNTIL_SKIPPED}


def follow_standby_cue(compiled: CompiledShow, state: CueState) -> Transition:
    """Fire or skip in order each cue of `compiled` whose mark the newest frame of `state` has reached."""
    if not state.is_listening:
        return Transition(state)
    actions: list[Action] = []
    if state.standby.skipped_range:
        state, notices = _return_to_skipped_cue(compiled, state, state.standby.skipped_range)
        actions += notices
    evaluated_index = None
    while state.standby.cue_index != evaluated_index:
        evaluated_index = state.standby.cue_index
        state, cue_actions = _evaluate_mark(compiled, state)
        actions += cue_actions
    return Transition(state, tuple(actions))


def _evaluate_mark(compiled: CompiledShow, state: CueState) -> Transition:
    """Compare the newest estimate in `state` with the standby cue's mark in `compiled`.

    Standby moves at most once.
    """
    cue, phase = compiled.get_cue(state.standby.cue_index), state.standby.mark_phase
    if cue is None or (mark := cue.mark) is None:
        return Transition(state)

    if (estimate := get_confident_estimate(state, mark.key)) is None:
        if _has_next_choreography_started(state, cue, mark):
            return _miss_standby_cue(compiled, state, is_skip_due=True)
    elif not mark.is_reached(estimate):
        return Transition(_record_approach(state))
    elif mark.is_reprise and phase is MarkPhase.UNKNOWN:
        return Transition(state)  # The choreography has not restarted yet.
    elif mark.is_passed(estimate):
        return _miss_standby_cue(compiled, state, _is_skip_due(compiled, state, mark, estimate))
    elif (
        cue.matcher is None
        and phase is not MarkPhase.PASSED
        and mark.is_current(estimate)
        and is_window_open(compiled, state)
    ):
        record = create_position_record("cue", cue.config.number, state, estimate)
        state, actions = fire_standby_cue(compiled, state, record)
        return Transition(refresh_hint(compiled, state), actions)
    return Transition(state)


def _record_approach(state: CueState) -> CueState:
    """Record in `state` that the position precedes the standby cue's mark, and clear its miss alert."""
    standby = state.standby
    if standby.mark_phase is MarkPhase.APPROACHING:
        return state
    alert = None if standby.mark_phase is MarkPhase.PASSED else standby.alert
    return state._replace(standby=standby._replace(mark_phase=MarkPhase.APPROACHING, alert=alert))


def _has_next_choreography_started(state: CueState, cue: CompiledCue, mark: ChoreographyMark) -> bool:
    """Return whether, in `state`, the follower of `mark` has no position and the next after `cue` has one."""
    report, next_key = get_follower_report(state, mark.key), cue.next_choreography_key
    if report.last_confident is None or report.is_following or next_key is None:
        return False
    return get_confident_estimate(state, next_key) is not None


def _miss_standby_cue(compiled: CompiledShow, state: CueState, is_skip_due: bool) -> Transition:
    """Report the standby cue of `state` as missed, once.

    Skip it if `is_skip_due` and its policy in `compiled` is `skip`.
    """
    cue = compiled.cues[state.standby_index]
    policy = _get_missed_policy(cue)
    records = (
        () if state.standby.mark_phase is MarkPhase.PASSED else (MissedCueRecord(cue.config.number, policy),)
    )
    if policy == "skip" and is_skip_due:
        state = _skip_standby_cue(compiled, state)
    elif records:
        standby = state.standby._replace(mark_phase=MarkPhase.PASSED, alert=_ALERTS_BY_POLICY.get(policy))
        state = state._replace(standby=standby)
    return Transition(state, records)


def _get_missed_policy(cue: CompiledCue) -> MissedPolicy:
    """Return the policy for when the dance passes `cue`. Only its own `missed` timeout may fire it late."""
    missed = cue.config.missed
    if "then" not in missed.model_fields_set:
        return "skip"
    return "alert" if missed.then == "fire" else missed.then


def _is_skip_due(
    compiled: CompiledShow, state: CueState, mark: ChoreographyMark, estimate: PositionEstimate
) -> bool:
    """Return whether `estimate` is at least `skip_delay_s` past `mark`, the standby cue's in `state`.

    Also return True within `min_standby_s` of the next cue's mark in `compiled`, or of the end.
    """
    skip_position_s = mark.end_s + CHOREOGRAPHY_CUES.skip_delay_s
    next_cue = compiled.get_cue(state.standby_index + 1)
    if next_cue and next_cue.mark and next_cue.mark.key.choreography == mark.key.choreography:
        margin_s = CHOREOGRAPHY_CUES.min_standby_s + next_cue.mark.lead_s * estimate.tempo
        skip_position_s = min(skip_position_s, next_cue.mark.start_s - margin_s)
    return estimate.position_s >= skip_position_s or estimate.remaining_s < CHOREOGRAPHY_CUES.min_standby_s


def _skip_standby_cue(compiled: CompiledShow, state: CueState) -> CueState:
    """Skip the standby cue of `state`, and the later cues of `compiled` that only its `follow` fires."""
    cue_index = state.standby_index + 1
    while (cue := compiled.get_cue(cue_index)) and not cue.config.when:
        if compiled.cues[cue_index - 1].config.follow is None:
            break
        cue_index += 1
    if cue and cue.mark and cue.mark.is_reprise:
        first_index = cue_index  # The restart for the reprise must not return standby to the skipped cues.
    elif state.standby.skipped_range:
        first_index = state.standby.skipped_range.first_index
    else:
        first_index = state.standby_index
    return set_standby(compiled, state, cue_index, state.now_s, SkippedCueRange(first_index, state.now_s))


def _return_to_skipped_cue(
    compiled: CompiledShow, state: CueState, skipped_range: SkippedCueRange
) -> Transition:
    """Move the standby of `state` back to the first cue of `compiled` in `skipped_range` not yet reached."""
    for cue_index in range(skipped_range.first_index, state.standby_index):
        cue = compiled.cues[cue_index]
        if cue.mark is None:
            continue
        estimate = get_confident_estimate(state, cue.mark.key)
        if estimate and not cue.mark.is_reached(estimate):
            text = f"The dance is before cue {cue.config.number} again, which is back on standby"
            state = set_standby(
                compiled, state, cue_index, state.now_s, skipped_range._replace(at_s=state.now_s)
            )
            return Transition(state, (OperatorNotice("choreography_rewound", text),))
    return Transition(state)
