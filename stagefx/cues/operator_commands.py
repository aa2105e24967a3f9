"""The rules for GO, moving standby, starting from a cue, and blackout."""

from dataclasses import replace

from stagefx.core.actions import FiredRecord, OperatorNotice, SendCommand, StopMusic, UpdateProjector
from stagefx.core.console_commands import FixtureLook, RestoreFixtureLooks, SetDmxBlackout
from stagefx.core.events import OperatorCommandEvent
from stagefx.core.projector_state import RestoreProjectorState, SetProjectorBlackout
from stagefx.cues.choreography.hints import set_hint_at_mark, set_hint_at_standby
from stagefx.cues.compilation.compiler import CompiledShow
from stagefx.cues.config import KEY_REPEAT
from stagefx.cues.mode_commands import handle_arm, handle_resume
from stagefx.cues.scheduling import cancel_non_blackout_runs, cancel_runs, start_run
from stagefx.cues.standby import fire_standby_cue, move_standby
from stagefx.cues.state import CueState, RunKind
from stagefx.cues.transition import Transition
from stagefx.show.suggestions import format_suggestion

_MAX_QUOTED_CHARACTERS = 40


def handle_operator_command(
    compiled: CompiledShow, state: CueState, event: OperatorCommandEvent
) -> Transition:
    """Apply the command of `event` to `state` in the show `compiled`.

    `process_event` dispatches the stop requests itself.
    """
    match event.command:
        case "arm":
            return handle_arm(compiled, state)
        case "resume":
            return handle_resume(compiled, state)
        case "go":
            return _handle_go(compiled, state, event)
        case "back":
            return _select_cue(compiled, state, max(0, state.standby_index - 1))
        case "next":
            return _select_cue(compiled, state, min(len(compiled.cues), state.standby_index + 1))
        case "jump" | "start_from" if event.cue not in compiled.cue_indices:
            return Transition(state, (_create_unknown_cue_notice(compiled, event.cue or ""),))
        case "jump" if event.cue:
            return _jump_to_cue(compiled, state, event.cue)
        case "start_from" if event.cue:
            return _jump_to_cue(compiled, state, event.cue).apply_rule(_restore_outputs, compiled)
        case "blackout" if not state.is_blackout:
            return _set_blackout(compiled, state, is_active=True)
        case "end_blackout" if state.is_blackout:
            return _set_blackout(compiled, state, is_active=False)
    return Transition(state)


def _handle_go(compiled: CompiledShow, state: CueState, event: OperatorCommandEvent) -> Transition:
    """Fire the standby cue of `state`, unless a guard of `compiled` rejects `event`.

    A rejected GO also restarts the repeat guard.
    """
    guard_s, previous_go_s = compiled.show.go_guard, state.last_go_s
    repeat_guard_s = max(guard_s, KEY_REPEAT.initial_delay_s) if event.origin == "keyboard" else guard_s
    state = state._replace(last_go_s=state.now_s)
    if previous_go_s is not None and state.now_s - previous_go_s < repeat_guard_s:
        return _reject_repeated_go(state, previous_go_s)
    if rejection := _find_recent_standby_move(state, guard_s):
        return Transition(state, (rejection,))

    if (cue := compiled.get_cue(state.standby_index)) is None:
        text = "GO after the last cue" if compiled.cues else "GO ignored: the show has no cues"
        transition = Transition(state, (OperatorNotice("go_at_end", text),))
        return transition.apply_rule(start_run, compiled, "closing", "", compiled.closing_schedule)
    number = cue.config.number
    if event.cue not in (None, number):
        text = f"GO ignored: it was not for cue {number}, which is on standby"
        return Transition(state, (OperatorNotice("go_for_other_cue", text, is_warning=True),))
    return fire_standby_cue(compiled, set_hint_at_mark(state, cue.mark), FiredRecord("cue", number, "go"))


def _reject_repeated_go(state: CueState, previous_go_s: float) -> Transition:
    """Reject a GO in `state` as a repeat of the one at `previous_go_s`. A held key is reported only once."""
    interval_s, last_cue = state.now_s - previous_go_s, state.guarding_cue
    is_first_repeat = last_cue is not None and last_cue.at_s == previous_go_s
    if interval_s <= KEY_REPEAT.max_interval_s and not is_first_repeat:
        return Transition(state)
    text = f"GO ignored: {interval_s:.2f} s after the last GO"
    return Transition(state, (OperatorNotice("go_after_go", text, is_warning=True),))


def _find_recent_standby_move(state: CueState, guard_s: float) -> OperatorNotice | None:
    """Return the notice that rejects a GO if a fire or skip moved the standby of `state` within `guard_s`."""
    if (last_cue := state.guarding_cue) and (elapsed_s := state.now_s - last_cue.at_s) < guard_s:
        text = f"GO ignored: cue {last_cue.number} went {elapsed_s:.2f} s ago"
        return OperatorNotice("go_after_cue", text, is_warning=True)
    if (skipped := state.standby.skipped_range) and (elapsed_s := state.now_s - skipped.at_s) < guard_s:
        text = f"GO ignored: the dance moved standby {elapsed_s:.2f} s ago"
        return OperatorNotice("go_after_skip", text, is_warning=True)
    return None


def _create_unknown_cue_notice(compiled: CompiledShow, number: str) -> OperatorNotice:
    suggestion = format_suggestion(number, compiled.cue_indices)
    text = f'There is no cue "{number[:_MAX_QUOTED_CHARACTERS]}"{suggestion}'
    return OperatorNotice("unknown_cue", text, is_warning=True)


def _select_cue(compiled: CompiledShow, state: CueState, cue_index: int) -> Transition:
    """Move the standby of `state` to `cue_index` of `compiled`, and clear the GO guard.

    A GO directly after this command is intentional.
    """
    cue = compiled.get_cue(cue_index)
    text = f"Standing by on cue {cue.config.number}" if cue else "At the end of the cue list"
    state = move_standby(compiled, state.clear_go_guard(), cue_index, state.now_s if state.is_armed else None)
    return Transition(state, (OperatorNotice("standby_moved", text),))


def _jump_to_cue(compiled: CompiledShow, state: CueState, number: str) -> Transition:
    state, notices = _select_cue(compiled, state, compiled.cue_indices[number])
    return Transition(set_hint_at_standby(compiled, state), notices)


def _restore_outputs(compiled: CompiledShow, state: CueState) -> Transition:
    """Set the projector and DMX outputs as the cues of `compiled` before the standby of `state` leave them.

    The music is stopped. Desks are sent nothing, since their own operator or the next cue corrects them.
    """
    cue_index = state.standby_index
    state, records = cancel_non_blackout_runs(state)
    projector_state = replace(
        compiled.compute_projector_state_before(cue_index), is_blackout=state.is_blackout
    )
    looks_by_output: dict[str, list[FixtureLook]] = {name: [] for name in compiled.dmx_output_names}
    for action in compiled.iterate_actions_before(cue_index):
        match action:
            case SendCommand(output_name, FixtureLook() as look) if output_name in looks_by_output:
                looks_by_output[output_name].append(look)
    dmx_sends = (
        SendCommand(output_name, RestoreFixtureLooks(tuple(looks)), "start from")
        for output_name, looks in looks_by_output.items()
    )
    state = state._replace(
        music_origin_s=None,
        background=compiled.get_background_before(cue_index),
        continuous=state.continuous._replace(controls={}, cue_light_level=0.0),
    )
    return Transition(
        # Stopping the music changes the deadline of a `missed` timeout that counts from it.
        move_standby(compiled, state, cue_index, state.standby.since_s),
        (*records, UpdateProjector(RestoreProjectorState(projector_state)), StopMusic(), *dmx_sends),
    )


def _set_blackout(compiled: CompiledShow, state: CueState, is_active: bool) -> Transition:
    """Start the blackout of `compiled` if `is_active`, or else end it.

    The delayed steps of the opposite change in `state` are cancelled.
    """
    kind: RunKind = "blackout" if is_active else "end_blackout"
    notice = (
        OperatorNotice("blackout", "Blackout")
        if is_active
        else OperatorNotice("blackout_ended", "Blackout ended")
    )
    dmx_sends = (
        SendCommand(name, SetDmxBlackout(is_active), "blackout") for name in compiled.dmx_output_names
    )
    state, records = cancel_runs(state._replace(is_blackout=is_active), lambda run: run.is_blackout)
    actions = (*dmx_sends, UpdateProjector(SetProjectorBlackout(is_active)), notice, *records)
    schedule = compiled.compile_blackout_schedule(is_active, state.background)
    return Transition(state, actions).apply_rule(start_run, compiled, kind, "", schedule)
