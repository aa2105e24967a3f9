"""The rules for the standby cue: firing it, moving standby, and its `listen` window and `missed` timeout."""

from stagefx.core.actions import FiredRecord, MissedCueRecord, OperatorNotice
from stagefx.cues.compilation.compiler import CompiledShow
from stagefx.cues.condition_matcher import IDLE, MatcherState, create_matcher_state
from stagefx.cues.scheduling import cancel_non_blackout_runs, cancel_runs, list_unsent_cue_runs, start_run
from stagefx.cues.state import CueState, LastFiredCue, MissAlert, SkippedCueRange, StandbyState
from stagefx.cues.transition import Transition


def set_standby(
    compiled: CompiledShow,
    state: CueState,
    cue_index: int,
    since_s: float | None,
    skipped_range: SkippedCueRange | None = None,
) -> CueState:
    """Put `cue_index` of `compiled` on standby in `state`, with no progress.

    Its `listen` window counts from `since_s`. `skipped_range` holds the missed cues that precede it.
    """
    matcher_state = _create_cue_matcher_state(compiled, state, cue_index)
    return state._replace(
        standby=StandbyState(cue_index, since_s, matcher_state, skipped_range=skipped_range)
    )


def move_standby(compiled: CompiledShow, state: CueState, cue_index: int, since_s: float | None) -> CueState:
    """Call `set_standby` with `compiled`, `state`, `cue_index` and `since_s`, without firing any cue.

    A `missed` timeout that has already expired is suppressed.
    """
    state = set_standby(compiled, state, cue_index, since_s)
    deadline_s = get_miss_deadline_s(compiled, state)
    if deadline_s is None or deadline_s > state.now_s:
        return state
    return state._replace(standby=state.standby._replace(has_timed_out=True))


def reset_matchers(compiled: CompiledShow, state: CueState) -> CueState:
    """Return `state` with the matchers of `compiled` reset, so that only a newly entered pose counts."""
    if not state.standby.matcher_state.is_awaiting_release:
        state = state.replace_matcher_state(_create_cue_matcher_state(compiled, state, state.standby_index))
    frames, matcher_states = state.current_frames, {}
    for index, trigger in enumerate(compiled.triggers):
        matcher_state = state.triggers.matcher_states.get(index, IDLE)
        if not matcher_state.is_awaiting_release:
            matcher_state = create_matcher_state(trigger.matcher, frames)
        if matcher_state is not IDLE:
            matcher_states[index] = matcher_state
    return state._replace(triggers=state.triggers._replace(matcher_states=matcher_states))


def _create_cue_matcher_state(compiled: CompiledShow, state: CueState, cue_index: int) -> MatcherState:
    cue = compiled.get_cue(cue_index)
    return create_matcher_state(cue.matcher if cue else None, state.current_frames)


def fire_standby_cue(compiled: CompiledShow, state: CueState, record: FiredRecord) -> Transition:
    """Start the `compiled` steps of the standby cue of `state`, emit `record`, and advance standby."""
    cue, now_s, next_index = compiled.cues[state.standby_index], state.now_s, state.standby_index + 1
    state, actions = _cancel_previous_run(state, record.name).apply_rule(
        start_run, compiled, "cue", record.name, cue.schedule
    )
    follow_deadline_s = None
    if cue.config.follow is not None and next_index < len(compiled.cues):
        follow_deadline_s = now_s + cue.config.pre_wait + cue.config.follow
    matcher_state = _create_cue_matcher_state(compiled, state, next_index)
    state = state._replace(
        standby=StandbyState(next_index, now_s, matcher_state, follow_deadline_s),
        last_fired=LastFiredCue(record.name, now_s, record.source),
        background=cue.schedule.background if cue.changes_background else state.background,
    )
    return Transition(state, (*actions, record))


def _cancel_previous_run(state: CueState, number: str) -> Transition:
    """Cancel the delayed steps in `state` from an earlier firing of cue `number`, so none is sent twice."""
    if not state.pending_actions:
        return Transition(state)
    state, records = cancel_runs(state, lambda run: run.kind == "cue" and run.name == number)
    notice = OperatorNotice("cue_restarted", f"Cue {number} starts again from its first step")
    return Transition(state, (*records, notice) if records else ())


def cancel_pending_cues(compiled: CompiledShow, state: CueState) -> Transition:
    """Cancel the follow of `state` and every delayed step except a blackout's.

    Standby moves back over each cue of `compiled` directly before it that has sent nothing yet. It never
    moves back over a cue that has sent something, since GO would then repeat that cue.
    """
    unsent_runs = {run.name: run for run in list_unsent_cue_runs(state)}
    cue_index, last_fired = state.standby_index, state.last_fired
    while cue_index and (run := unsent_runs.pop(compiled.cues[cue_index - 1].config.number, None)):
        cue_index -= 1
        if last_fired and last_fired.number == run.name:
            last_fired = run.previous_last_fired
    state, records = cancel_non_blackout_runs(state)
    if cue_index == state.standby_index:
        return Transition(state._replace(standby=state.standby._replace(follow_deadline_s=None)), records)
    text = f"Cue {compiled.cues[cue_index].config.number} is back on standby"
    state = move_standby(compiled, state._replace(last_fired=last_fired), cue_index, since_s=None)
    return Transition(state, (*records, OperatorNotice("cue_returned", text, is_warning=True)))


def get_window_origin_s(compiled: CompiledShow, state: CueState) -> float | None:
    """Return when the `listen` and `missed` timers of the standby cue of `state` in `compiled` start.

    Returns None if they have no origin.
    """
    window = compiled.cues[state.standby.cue_index].config.listen
    return state.music_origin_s if window.since == "music" else state.standby.since_s


def is_window_open(compiled: CompiledShow, state: CueState) -> bool:
    """Return whether the time of `state` is inside the `listen` window of its standby cue in `compiled`."""
    window = compiled.cues[state.standby.cue_index].config.listen
    if (origin_s := get_window_origin_s(compiled, state)) is None:
        return window.since == "cue" and not window.after
    has_closed = window.until is not None and state.now_s > origin_s + window.until
    return origin_s + window.after <= state.now_s and not has_closed


def get_miss_deadline_s(compiled: CompiledShow, state: CueState) -> float | None:
    """Return when the `missed` timeout of the standby cue of `state` in `compiled` expires, or None."""
    cue = compiled.get_cue(state.standby.cue_index)
    if cue is None or state.standby.has_timed_out or (timeout_s := cue.config.missed_after_s) is None:
        return None
    origin_s = get_window_origin_s(compiled, state)
    return None if origin_s is None else origin_s + timeout_s


def handle_miss_timeout(compiled: CompiledShow, state: CueState) -> Transition:
    """Apply the standby cue's `missed` policy in `compiled`.

    Unless `state` is listening, `fire` and `skip` only alert.
    """
    cue = compiled.cues[state.standby_index].config
    policy = cue.missed.then
    if policy in ("fire", "skip") and not state.is_listening:
        policy = "alert"  # The operator has manual control, so a timer must not fire or move standby.
    records = (MissedCueRecord(cue.number, policy),)
    match policy:
        case "fire":
            fired_record = FiredRecord("cue", cue.number, "timer")
            return Transition(state, records).apply_rule(fire_standby_cue, compiled, fired_record)
        case "skip":
            return Transition(set_standby(compiled, state, state.standby_index + 1, state.now_s), records)
    standby = state.standby._replace(
        has_timed_out=True, alert=MissAlert.UNTIL_GO if policy == "alert" else None
    )
    return Transition(state._replace(standby=standby), records)
