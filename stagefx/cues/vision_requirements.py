"""The optional vision work that the cue logic requires, so that no model runs unnecessarily."""

from stagefx.core.observations import VisionRequirements
from stagefx.cues.compilation.compiler import CompiledShow
from stagefx.cues.standby import is_window_open
from stagefx.cues.state import CueState


def get_current_requirements(compiled: CompiledShow, state: CueState) -> VisionRequirements:
    """Return the vision requirements of the standby cue and active triggers of `compiled` in `state`.

    Hands are required while disarmed too, or a mudra that is held at arming would count as newly entered.
    """
    cue = compiled.get_cue(state.standby_index)
    is_required_by_cue = (
        cue is not None
        and cue.matcher is not None
        and cue.matcher.requires_hands
        and (state.standby.matcher_state.is_awaiting_release or is_window_open(compiled, state))
    )
    is_required_by_trigger = any(
        state.standby_index in trigger.active_range for trigger in compiled.hand_triggers
    )
    return VisionRequirements(hands=is_required_by_cue or is_required_by_trigger, hint=state.hint)


def get_max_requirements(compiled: CompiledShow) -> VisionRequirements:
    """Return all vision requirements of `compiled`, which are warmed up before the show is armed."""
    is_required_by_cue = any(cue.matcher.requires_hands for cue in compiled.cues if cue.matcher)
    return VisionRequirements(
        hands=is_required_by_cue or bool(compiled.hand_triggers),
        silhouette=compiled.requires_silhouettes,
        followers=compiled.follower_keys,
    )
