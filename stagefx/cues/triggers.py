"""The rules that fire triggers, from a pose or from a position in a choreography."""

from stagefx.core.actions import FiredRecord, OperatorNotice
from stagefx.cues.choreography.positions import (
    create_position_record,
    get_confident_estimate,
    is_confirmed,
    is_in_window,
)
from stagefx.cues.compilation.compiler import CompiledShow
from stagefx.cues.condition_matcher import IDLE, advance_matcher, get_state_after_match
from stagefx.cues.scheduling import start_run
from stagefx.cues.state import CueState
from stagefx.cues.transition import Transition
from stagefx.show.schema.root import Trigger


def match_triggers(compiled: CompiledShow, state: CueState) -> Transition:
    """Advance the trigger matchers of `compiled` by the newest frame of `state`, and fire active matches."""
    frame, previous_states = state.history.frames[-1], state.triggers.matcher_states
    matcher_states, fires = {}, []
    for index in _list_candidate_indices(compiled, state):
        trigger, matcher_state = compiled.triggers[index], previous_states.get(index, IDLE)
        if not (matcher_state.is_awaiting_release or is_in_window(state, trigger.mark)):
            continue
        matcher_state, match = advance_matcher(trigger.matcher, matcher_state, frame)
        if match and not state.history.is_stale and is_confirmed(state, trigger.mark):
            matcher_state = get_state_after_match(trigger.matcher)
            if state.is_listening and state.standby_index in trigger.active_range:
                fires.append((trigger.config, match))
        if matcher_state is not IDLE:
            matcher_states[index] = matcher_state
    if matcher_states != previous_states:
        state = state._replace(triggers=state.triggers._replace(matcher_states=matcher_states))

    transition = Transition(state)
    for config, (score, performer) in fires:
        record = FiredRecord("trigger", config.name, "pose", score, performer, state.now_s - frame.captured_s)
        transition = transition.apply_rule(_fire_trigger, compiled, config, record)
    return transition


def _list_candidate_indices(compiled: CompiledShow, state: CueState) -> list[int]:
    """Return the indices of the triggers of `compiled` that the newest frame of `state` can affect.

    This keeps the cost of a frame independent of the other triggers.
    """
    indices_by_pose = compiled.triggers_by_pose
    indices = {*state.triggers.matcher_states, *indices_by_pose.get(None, ())}
    for subject in state.history.frames[-1].subjects:
        for match in subject.matches:
            indices.update(indices_by_pose.get(match.name, ()))
    return sorted(indices)


def fire_position_triggers(compiled: CompiledShow, state: CueState) -> Transition:
    """Fire each trigger of `compiled` whose mark the newest frame of `state` has reached.

    A trigger whose mark has been passed is reported as missed instead.
    """
    transition, reached_names = Transition(state), set()
    for trigger, mark, active_range in compiled.position_triggers:
        estimate = get_confident_estimate(state, mark.key)
        if estimate is None or trigger.name in state.triggers.passed_names:
            continue
        is_due = mark.is_current(estimate) and not state.history.is_stale
        if not (is_due or mark.is_passed(estimate)):
            continue
        reached_names.add(trigger.name)
        if not (state.is_listening and state.standby_index in active_range):
            continue
        if is_due:
            record = create_position_record("trigger", trigger.name, state, estimate)
            transition = transition.apply_rule(_fire_trigger, compiled, trigger, record)
        else:
            notice = OperatorNotice("trigger_missed", f"Trigger {trigger.name} was missed", is_warning=True)
            transition = Transition(transition.state, (*transition.actions, notice))
    if not reached_names:
        return transition
    state, actions = transition
    triggers = state.triggers._replace(passed_names=state.triggers.passed_names | reached_names)
    return Transition(state._replace(triggers=triggers), actions)


def _fire_trigger(
    compiled: CompiledShow, state: CueState, trigger: Trigger, record: FiredRecord
) -> Transition:
    """Start the `compiled` steps of `trigger` and emit `record`, unless it is in its cooldown in `state`."""
    last_fired_s = state.triggers.last_fired_s
    if trigger.name in last_fired_s and state.now_s - last_fired_s[trigger.name] < trigger.cooldown:
        text = f"Trigger {trigger.name} was ignored: it is cooling down"
        return Transition(state, (OperatorNotice("trigger_cooldown", text),))
    schedule = compiled.compile_trigger_schedule(trigger, state.background)
    state, actions = start_run(compiled, state, "trigger", trigger.name, schedule)
    triggers = state.triggers._replace(last_fired_s={**last_fired_s, trigger.name: state.now_s})
    return Transition(state._replace(triggers=triggers, background=schedule.background), (*actions, record))
