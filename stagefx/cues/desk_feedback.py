"""The rule that moves standby when a desk reports that it has fired one of its own cues."""

from stagefx.core.actions import FiredRecord, OperatorNotice, SendCommand
from stagefx.core.console_commands import FireCue
from stagefx.core.events import DeskCueEvent
from stagefx.cues.compilation.compiler import CompiledShow, get_desk_cue_key
from stagefx.cues.standby import move_standby
from stagefx.cues.state import CueState, LastFiredCue
from stagefx.cues.transition import Transition


def handle_desk_cue(compiled: CompiledShow, state: CueState, event: DeskCueEvent) -> Transition:
    """Move the standby of `state` past the cue of `compiled` that sends the desk cue of `event`.

    Nothing is sent. An echo of a sent cue is ignored. If the desk cue is a pending action, that action is
    dropped instead.
    """
    key = get_desk_cue_key(compiled.show, SendCommand(event.output_name, FireCue(event.cue, event.cue_list)))
    if key is None or state.sent_desk_cues.is_echo(key, state.now_s):
        return Transition(state)

    remaining = tuple(
        pending for pending in state.pending_actions if get_desk_cue_key(compiled.show, pending.action) != key
    )
    if len(remaining) < len(state.pending_actions):
        text = f"{event.output_name} took its cue {event.cue} early, so it is not sent"
        return Transition(state._replace(pending_actions=remaining), (OperatorNotice("desk_early", text),))

    cue_indices, standby_index = compiled.desk_cue_indices.get(key, []), state.standby_index
    is_previous_cue = standby_index - 1 in cue_indices and standby_index not in cue_indices
    if not cue_indices or is_previous_cue:
        return Transition(state)
    cue_index = next((index for index in cue_indices if index >= standby_index), cue_indices[-1])
    number = compiled.cues[cue_index].config.number
    state = state._replace(last_fired=LastFiredCue(number, state.now_s, "desk"))
    state = move_standby(compiled, state, cue_index + 1, state.now_s)
    return Transition(state, (FiredRecord("cue", number, "desk"),))
