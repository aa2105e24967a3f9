"""The transitions between show modes.

    DISARMED --arm--> ARMING --countdown--> ARMED --hold--> HELD --resume--> ARMED

Panic and disarm lead from every mode to DISARMED. In ARMING, hold and resume select the mode that follows.
"""

from stagefx.core.actions import OperatorNotice
from stagefx.cues.choreography.hints import reset_hint_on_arming
from stagefx.cues.compilation.compiler import CompiledShow
from stagefx.cues.standby import cancel_pending_cues, reset_matchers
from stagefx.cues.state import ArmingCountdown, CueState, ShowMode
from stagefx.cues.transition import Transition


def handle_panic(compiled: CompiledShow, state: CueState) -> Transition:
    """Disarm `state` and cancel every timer that could fire a cue of `compiled` or send one of its steps."""
    text = "Panic: disarmed, and waiting cues cancelled. Lights and picture stay"
    state, records = cancel_pending_cues(compiled, state)
    # Clearing `since_s` cancels the standby cue's `missed` timeout.
    state = state._replace(
        mode=ShowMode.DISARMED, countdown=None, standby=state.standby._replace(since_s=None)
    )
    return Transition(state, (OperatorNotice("panic", text, is_warning=True), *records))


def handle_disarm(compiled: CompiledShow, state: CueState) -> Transition:
    """Disarm `state` and cancel its pending follow, naming that cue of `compiled` in a notice.

    Delayed steps still run.
    """
    notices = [OperatorNotice("disarmed", "Disarmed")]
    if state.follow_deadline_s is not None:
        text = f"Cue {compiled.cues[state.standby_index].config.number} no longer follows on; GO fires it"
        notices.append(OperatorNotice("disarm_cancelled_follow", text, is_warning=True))
    standby = state.standby._replace(follow_deadline_s=None)
    return Transition(state._replace(mode=ShowMode.DISARMED, countdown=None, standby=standby), tuple(notices))


def handle_hold(state: CueState) -> Transition:
    """Stop `state` from listening until it is resumed. A disarmed show ignores the command."""
    if state.mode is ShowMode.DISARMED:
        return Transition(state, (OperatorNotice("hold_ignored", "Hold ignored: the show is disarmed"),))
    notice = OperatorNotice("hold", "Holding: no pose fires. Lights and picture stay")
    return Transition(_request_mode(state, ShowMode.HELD), (notice,))


def handle_resume(compiled: CompiledShow, state: CueState) -> Transition:
    """Leave hold mode, if `state` is in it, and reset the matchers of `compiled`."""
    if not state.is_hold_requested:
        return Transition(state)
    state = reset_matchers(compiled, _request_mode(state, ShowMode.ARMED))
    return Transition(state, (OperatorNotice("hold_ended", "Hold ended"),))


def handle_arm(compiled: CompiledShow, state: CueState) -> Transition:
    """Start the arming countdown of `compiled` if `state` is disarmed.

    A countdown of 0 s ends within the same event.
    """
    if state.mode is not ShowMode.DISARMED:
        return Transition(state)
    countdown_s = compiled.show.arm_countdown
    state = state._replace(mode=ShowMode.ARMING, countdown=ArmingCountdown(state.now_s + countdown_s))
    return Transition(
        state, (OperatorNotice("arming", f"Arming in {countdown_s:g} s"),) if countdown_s else ()
    )


def complete_arming(compiled: CompiledShow, state: CueState, next_mode: ShowMode) -> Transition:
    """End the arming countdown of `state`, and enter `next_mode` for the show `compiled`."""
    state = reset_hint_on_arming(compiled, state)._replace(mode=next_mode, countdown=None)
    if state.standby.since_s is None:
        state = state._replace(standby=state.standby._replace(since_s=state.now_s))
    return Transition(reset_matchers(compiled, state), (OperatorNotice("armed", "Armed"),))


def _request_mode(state: CueState, mode: ShowMode) -> CueState:
    """Put `state` in `mode` immediately or, during the arming countdown, when that ends."""
    if state.countdown:
        return state._replace(countdown=state.countdown._replace(next_mode=mode))
    return state._replace(mode=mode)
