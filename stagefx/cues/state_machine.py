"""The entry point of the cue logic: a pure function of events, shared by shows, rehearsals and replays."""

from stagefx.core.actions import Action, FiredRecord
from stagefx.core.events import (
    DeskCueEvent,
    Event,
    FrameEvent,
    OperatorCommandEvent,
    RecoveryEvent,
    StartEvent,
)
from stagefx.cues.choreography.hints import set_hint_at_standby
from stagefx.cues.compilation.compiler import CompiledShow
from stagefx.cues.continuous.controls import advance_controls, iterate_control_deadlines
from stagefx.cues.continuous.cue_light import iterate_cue_light_deadlines, update_cue_light
from stagefx.cues.desk_feedback import handle_desk_cue
from stagefx.cues.frame_handler import handle_frame, is_new_frame
from stagefx.cues.mode_commands import complete_arming, handle_disarm, handle_hold, handle_panic
from stagefx.cues.operator_commands import handle_operator_command
from stagefx.cues.scheduling import get_schedule_tail, release_due_actions, start_run
from stagefx.cues.standby import fire_standby_cue, get_miss_deadline_s, handle_miss_timeout
from stagefx.cues.state import CueState, ShowMode, StandbyState
from stagefx.cues.transition import Transition


def process_event(compiled: CompiledShow, state: CueState, event: Event) -> tuple[CueState, list[Action]]:
    """Return the state that follows `state` after `event`, and the actions to perform.

    `event` is handled before any timer that is due at the same time, so a stop request has priority.
    `compiled` is the running show.
    """
    state, event_actions = _handle_event(compiled, state, event)
    actions = list(event_actions)
    while transition := _run_next_timer(compiled, state):
        state = transition.state
        actions += transition.actions
    if compiled.controls:
        state, sends = advance_controls(compiled, state)
        actions += sends
    if compiled.show.cue_light:
        state, sends = update_cue_light(compiled, state, compiled.show.cue_light)
        actions += sends
    return state, actions


def _handle_event(compiled: CompiledShow, state: CueState, event: Event) -> Transition:
    """Dispatch `event` to its rule for `compiled` and `state`. Panic, disarm and hold are checked first."""
    match event:
        case OperatorCommandEvent(command="panic"):
            return handle_panic(compiled, state._replace(now_s=event.at_s))
        case OperatorCommandEvent(command="disarm"):
            return handle_disarm(compiled, state._replace(now_s=event.at_s))
        case OperatorCommandEvent(command="hold"):
            return handle_hold(state._replace(now_s=event.at_s))
        case FrameEvent() if is_new_frame(state, event.observation):
            return handle_frame(compiled, state, event)
        case OperatorCommandEvent():
            return handle_operator_command(compiled, state._replace(now_s=event.at_s), event)
        case DeskCueEvent():
            return handle_desk_cue(compiled, state._replace(now_s=event.at_s), event)
        case StartEvent():
            return _start_show(compiled, event)
        case RecoveryEvent():
            return _recover_show(compiled, event)
    # A timer, or a frozen or out-of-order frame, only advances the time.
    return Transition(state._replace(now_s=event.at_s))


def find_next_deadline(compiled: CompiledShow, state: CueState) -> float | None:
    """Return when `state` next requires a `TimerEvent` in `compiled`, or None if it has no deadline."""
    deadlines_s = (
        state.countdown.deadline_s if state.countdown else None,
        state.pending_actions[0].at_s if state.pending_actions else None,
        state.standby.follow_deadline_s,
        get_miss_deadline_s(compiled, state),
        *(iterate_control_deadlines(compiled, state) if compiled.controls else ()),
        *(iterate_cue_light_deadlines(state) if compiled.show.cue_light else ()),
    )
    active_deadlines_s = [deadline_s for deadline_s in deadlines_s if deadline_s is not None]
    return min(active_deadlines_s) if active_deadlines_s else None


def _run_next_timer(compiled: CompiledShow, state: CueState) -> Transition | None:
    """Run the highest-priority timer of `compiled` that is due in `state`. Return None if none is due."""
    now_s = state.now_s
    if state.countdown and state.countdown.deadline_s <= now_s:
        return complete_arming(compiled, state, state.countdown.next_mode)
    if state.pending_actions and state.pending_actions[0].at_s <= now_s:
        return release_due_actions(compiled, state)
    if (deadline_s := state.standby.follow_deadline_s) is not None and deadline_s <= now_s:
        number = compiled.cues[state.standby_index].config.number
        return fire_standby_cue(compiled, state, FiredRecord("cue", number, "follow"))
    if (deadline_s := get_miss_deadline_s(compiled, state)) is not None and deadline_s <= now_s:
        return handle_miss_timeout(compiled, state)
    return None


def _start_show(compiled: CompiledShow, event: StartEvent) -> Transition:
    cue_index = (
        len(compiled.cues) if event.is_finished else compiled.cue_indices.get(event.standby_cue or "", 0)
    )
    state = CueState(
        now_s=event.at_s,
        mode=ShowMode.ARMED if event.is_armed else ShowMode.DISARMED,
        is_blackout=event.is_blackout,
        standby=StandbyState(cue_index, since_s=event.at_s if event.is_armed else None),
        background=compiled.get_background_before(cue_index),
    )
    return Transition(set_hint_at_standby(compiled, state) if cue_index else state)


def _recover_show(compiled: CompiledShow, event: RecoveryEvent) -> Transition:
    """Return the disarmed state of `compiled` that `event` describes, resuming an interrupted blackout."""
    state = CueState(
        now_s=event.at_s,
        is_blackout=event.is_blackout,
        standby=StandbyState(min(event.standby_index, len(compiled.cues))),
        background=compiled.find_background(event.background_name),
    )
    if state.standby_index:
        state = set_hint_at_standby(compiled, state)
    transition = Transition(state, event.cancelled_cues)
    if not event.blackout_step_count:
        return transition
    schedule = compiled.compile_blackout_schedule(is_start=True, background=state.background)
    remainder = get_schedule_tail(schedule, event.blackout_step_count)
    return transition.apply_rule(start_run, compiled, "blackout", "", remainder)
