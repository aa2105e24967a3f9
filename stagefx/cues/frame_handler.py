"""The rules for one frame from vision, and their order."""

from math import inf

from stagefx.core.actions import FiredRecord, OperatorNotice
from stagefx.core.events import FrameEvent
from stagefx.core.observations import FrameObservation
from stagefx.cues.choreography.positions import is_confirmed, is_in_window, record_positions
from stagefx.cues.choreography.standby_cue import follow_standby_cue
from stagefx.cues.compilation.compiler import CompiledShow
from stagefx.cues.condition_matcher import (
    IDLE,
    ConditionMatcher,
    ObservedFrame,
    advance_matcher,
    get_state_after_match,
)
from stagefx.cues.config import FRAME_HISTORY
from stagefx.cues.continuous.controls import update_control_targets
from stagefx.cues.continuous.joint_stream import stream_joints
from stagefx.cues.standby import fire_standby_cue, is_window_open
from stagefx.cues.state import CAMERA_TIMEOUT_S, CueState, FrameHistory
from stagefx.cues.transition import Transition
from stagefx.cues.triggers import fire_position_triggers, match_triggers


def is_new_frame(state: CueState, observation: FrameObservation) -> bool:
    """Return whether `observation` is not frozen, and was captured after every frame in `state`."""
    frames = state.history.frames
    return not observation.is_frozen and (not frames or observation.captured_s > frames[-1].captured_s)


def handle_frame(compiled: CompiledShow, state: CueState, event: FrameEvent) -> Transition:
    """Apply each rule that `compiled` needs to `state`, for the frame of `event`.

    The frame must satisfy `is_new_frame`.
    """
    transition = _record_frame(compiled, state, event)
    if compiled.follower_keys:
        transition = transition.apply_rule(record_positions, compiled, event.observation.positions)
    # Triggers precede the standby cue, so that the pose which opens their cue range does not also fire them.
    if compiled.position_triggers:
        transition = transition.apply_rule(fire_position_triggers, compiled)
    if compiled.triggers:
        transition = transition.apply_rule(match_triggers, compiled)
    transition = transition.apply_rule(_match_standby_cue, compiled)
    if transition.state.history.is_stale:
        return transition
    if compiled.follower_keys:
        transition = transition.apply_rule(follow_standby_cue, compiled)
    if compiled.controls:
        transition = transition.apply_rule(update_control_targets, compiled)
    if compiled.show.stream:
        transition = transition.apply_rule(stream_joints, compiled, compiled.show.stream)
    return transition


def _record_frame(compiled: CompiledShow, state: CueState, event: FrameEvent) -> Transition:
    """Append the frame of `event` to `state`, and warn when results exceed `stale_after` of `compiled`."""
    observation, (frames, all_visible_s, was_stale) = event.observation, state.history
    captured_s = observation.captured_s
    performer_count = len(observation.performers) + len(observation.hidden_numbers)
    interval_s = captured_s - frames[-1].captured_s if frames else inf
    if interval_s > CAMERA_TIMEOUT_S:
        state = _discard_holds(state)

    is_count_reduced = bool(frames) and performer_count < frames[-1].performer_count
    if is_count_reduced and captured_s - all_visible_s < FRAME_HISTORY.performer_count_timeout_s:
        performer_count = frames[-1].performer_count
    else:
        all_visible_s = captured_s
    while frames and captured_s - frames[0].captured_s > FRAME_HISTORY.history_span_s:
        frames = frames[1:]
    elapsed_s = interval_s if interval_s <= FRAME_HISTORY.max_frame_interval_s else 0.0
    frames += (ObservedFrame(observation, elapsed_s, performer_count),)

    age_s = event.at_s - captured_s
    is_stale = age_s > compiled.show.stale_after
    state = state._replace(now_s=event.at_s, history=FrameHistory(frames, all_visible_s, is_stale))
    if was_stale or not is_stale:
        return Transition(state)
    text = f"Results are {age_s * 1000:.0f} ms old, too late to fire a cue"
    return Transition(state, (OperatorNotice("stale_results", text, is_warning=True),))


def _discard_holds(state: CueState) -> CueState:
    """Reset each matcher of `state` to idle, unless it is awaiting a release."""
    if not state.standby.matcher_state.is_awaiting_release:
        state = state.replace_matcher_state(IDLE)
    matcher_states = {
        index: matcher_state
        for index, matcher_state in state.triggers.matcher_states.items()
        if matcher_state.is_awaiting_release
    }
    return state._replace(triggers=state.triggers._replace(matcher_states=matcher_states))


def _match_standby_cue(compiled: CompiledShow, state: CueState) -> Transition:
    """Advance the standby matcher of `state` by the newest frame, and fire its `compiled` cue on a match."""
    cue, matcher_state = compiled.get_cue(state.standby.cue_index), state.standby.matcher_state
    if cue is None or cue.matcher is None:
        return Transition(state)
    # A release progresses outside the windows too.
    if not (
        matcher_state.is_awaiting_release
        or (is_window_open(compiled, state) and is_in_window(state, cue.mark))
    ):
        return Transition(state.replace_matcher_state(IDLE))
    frame = state.history.frames[-1]
    matcher_state, match = advance_matcher(cue.matcher, matcher_state, frame)
    if match is None or state.history.is_stale or not is_confirmed(state, cue.mark):
        return Transition(state.replace_matcher_state(matcher_state))

    state = state.replace_matcher_state(get_state_after_match(cue.matcher))
    if not state.is_listening:
        return Transition(state)
    if rejection := _find_pose_rejection(compiled, state, cue.matcher):
        return Transition(state, (rejection,))
    delay_s = state.now_s - frame.captured_s
    record = FiredRecord("cue", cue.config.number, "pose", match.score, match.performer, delay_s)
    return fire_standby_cue(compiled, state, record)


def _find_pose_rejection(
    compiled: CompiledShow, state: CueState, matcher: ConditionMatcher
) -> OperatorNotice | None:
    """Return the notice that rejects a match of `matcher` within the guard after the last cue, or None.

    `compiled` supplies the guard's duration, and `state` the last cue.
    """
    last_cue = state.guarding_cue
    if last_cue is None or last_cue.source in ("pose", "choreography"):
        return None
    previous_matcher = compiled.cues[state.standby_index - 1].matcher if state.standby_index else None
    guard_s = compiled.show.go_guard
    if previous_matcher and previous_matcher.stages == matcher.stages:
        # A hold of the same pose that started within the guard was intended for the previous cue.
        guard_s += matcher.hold_durations_s[-1]
    elif last_cue.source in ("follow", "timer"):
        return None  # No operator has pre-empted the dancer, and the pose can only be for the standby cue.
    if (elapsed_s := state.now_s - last_cue.at_s) >= guard_s:
        return None
    number = compiled.cues[state.standby_index].config.number
    text = f"The pose for cue {number} was ignored: cue {last_cue.number} went {elapsed_s:.2f} s ago"
    return OperatorNotice("pose_ignored", text, is_warning=True)
