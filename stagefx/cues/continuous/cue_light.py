"""The cue light, which shows the performer the arming countdown, the hold and each fire."""

from collections.abc import Iterator
from math import ceil

from stagefx.core.actions import SendCommand
from stagefx.cues.compilation.compiler import CompiledShow
from stagefx.cues.config import CUE_LIGHT
from stagefx.cues.state import CAMERA_TIMEOUT_S, CueState
from stagefx.cues.status import compute_hold_progress, is_listening_for_cue
from stagefx.cues.transition import Transition
from stagefx.show.schema.steps.console import LevelTarget


def update_cue_light(compiled: CompiledShow, state: CueState, target: LevelTarget) -> Transition:
    """Send the cue light's level for `compiled` and `state` to `target`, if it differs from the last sent."""
    level = _compute_level(compiled, state)
    if level == state.continuous.cue_light_level:
        return Transition(state)
    state = state._replace(continuous=state.continuous._replace(cue_light_level=level))
    return Transition(state, (SendCommand(target.to, target.build_command(level)),))


def iterate_cue_light_deadlines(state: CueState) -> Iterator[float]:
    """Yield each time at which the level of `state` can change without another event."""
    if state.countdown:
        deadline_s = state.countdown.deadline_s
        yield deadline_s - CUE_LIGHT.blink_s * (_count_blink_phases(deadline_s - state.now_s) - 1)
    elif state.continuous.cue_light_level:
        if (last_cue := state.guarding_cue) and last_cue.at_s + CUE_LIGHT.blink_s > state.now_s:
            yield last_cue.at_s + CUE_LIGHT.blink_s
        if frames := state.current_frames:
            yield frames[-1].captured_s + CAMERA_TIMEOUT_S


def _compute_level(compiled: CompiledShow, state: CueState) -> float:
    """Return the cue light's level for `compiled` in `state`.

    It blinks while arming, is full after a fire, and otherwise rises with the hold.
    """
    if state.countdown:
        return float(_count_blink_phases(state.countdown.deadline_s - state.now_s) % 2 == 0)
    last_cue = state.guarding_cue
    if (
        last_cue
        and last_cue.source in ("pose", "choreography")
        and state.now_s < last_cue.at_s + CUE_LIGHT.blink_s
    ):
        return 1.0
    if not (state.is_listening and state.current_frames):
        return 0.0
    if not (compiled.show.triggers or is_listening_for_cue(compiled, state)):
        return 0.0
    # Rounding limits a hold to ten messages.
    progress = round(compute_hold_progress(compiled, state, includes_triggers=True), 1)
    return CUE_LIGHT.listening_level + (1 - CUE_LIGHT.listening_level) * progress


def _count_blink_phases(remaining_s: float) -> int:
    """Return how many on and off phases, including the current one, fit in `remaining_s`."""
    return ceil(round(remaining_s / CUE_LIGHT.blink_s, 6))
