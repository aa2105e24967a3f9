"""The automatic GO with which a rehearsal passes the cues that have no condition."""

from stagefx.core.actions import Action, FiredRecord
from stagefx.cues.compilation.compiler import CompiledShow
from stagefx.cues.condition_matcher import IDLE
from stagefx.cues.standby import fire_standby_cue
from stagefx.cues.state import CueState


def fire_go_only_cues(compiled: CompiledShow, state: CueState) -> tuple[CueState, list[Action]]:
    """Fire the standby cue of `state` until one in `compiled` has a condition or a pending follow.

    No operator is involved, so `go_guard` does not apply. Before the first frame, the next pose does not have
    to be released first.
    """
    actions: list[Action] = []
    while state.follow_deadline_s is None:
        if (cue := compiled.get_cue(state.standby_index)) is None or cue.config.when:
            break
        state, cue_actions = fire_standby_cue(compiled, state, FiredRecord("cue", cue.config.number, "go"))
        actions += cue_actions
        state = state.clear_go_guard()
        if not state.recent_frames:
            state = state.replace_matcher_state(IDLE)
    return state, actions
