"""The status of the cue logic for the operator, with the reason why the standby cue is not firing."""

from dataclasses import dataclass
from math import ceil

from stagefx.core.choreography import format_position
from stagefx.core.observations import MatchSubject
from stagefx.core.performer import PoseMatch
from stagefx.cues.choreography.positions import is_in_window
from stagefx.cues.choreography.status import (
    ChoreographyStatus,
    compute_countdown_progress,
    explain_mark_wait,
    get_choreography_status,
)
from stagefx.cues.compilation.compiler import CompiledShow
from stagefx.cues.condition_matcher import (
    ConditionMatcher,
    HoldPhase,
    MatcherState,
    ObservedFrame,
    compute_progress,
)
from stagefx.cues.standby import get_window_origin_s, is_window_open
from stagefx.cues.state import CueState, ShowMode
from stagefx.show.schema.conditions import CueCondition

_NEAR_MISS_RATIO = 0.5
"""The fraction of the threshold from which the status quotes the score."""


@dataclass(frozen=True)
class CueStatus:
    """The cue logic's state as the terminal and the operator's page display it."""

    mode: ShowMode
    is_armed: bool
    """Whether `mode` is `ARMED` or `HELD`."""
    is_hold_requested: bool
    """Whether `mode` is `HELD`, or will be when the countdown ends."""
    is_blackout: bool
    countdown_s: float | None
    standby: str | None
    """The standby cue's number, or None after the last cue."""
    label: str
    last_fired: str | None
    reason: str
    """The reason why the standby cue is not firing."""
    progress: float
    """The completed fraction of the standby cue's hold."""
    pose: str | None
    """The taught pose with the highest score in the newest frame, even if that is below the threshold."""
    score: float
    alert: str | None
    choreography: ChoreographyStatus | None = None


def get_cue_status(compiled: CompiledShow, state: CueState, now_s: float) -> CueStatus:
    """Return the status of `compiled` in `state` at `now_s`, or at the state's time if that is later."""
    state = state._replace(now_s=max(now_s, state.now_s))
    cue, alert = compiled.get_cue(state.standby_index), state.standby.alert
    best_match = _find_best_match(state.recent_frames[-1]) if state.current_frames else None
    return CueStatus(
        mode=state.mode,
        is_armed=state.is_armed,
        is_hold_requested=state.is_hold_requested,
        is_blackout=state.is_blackout,
        countdown_s=max(0.0, state.countdown.deadline_s - state.now_s) if state.countdown else None,
        standby=cue.config.number if cue else None,
        label=cue.config.label if cue else "",
        last_fired=state.last_fired.number if state.last_fired else None,
        reason=_explain_wait(compiled, state),
        progress=compute_hold_progress(compiled, state, includes_triggers=cue is None),
        pose=best_match.name if best_match else None,
        score=best_match.score if best_match else 0.0,
        alert=alert.value.format(number=cue.config.number) if alert and cue else None,
        choreography=get_choreography_status(compiled, state),
    )


def is_listening_for_cue(compiled: CompiledShow, state: CueState) -> bool:
    """Return whether the standby cue of `state` has a condition in `compiled` that is currently enabled."""
    cue = compiled.get_cue(state.standby_index)
    if not state.is_listening or cue is None or cue.config.when is None:
        return False
    return is_window_open(compiled, state) and (cue.matcher is None or is_in_window(state, cue.mark))


def compute_hold_progress(compiled: CompiledShow, state: CueState, includes_triggers: bool) -> float:
    """Return the hold progress in `state` of the standby cue of `compiled`.

    If `includes_triggers`, return an active trigger's progress where that is higher.
    """
    if not (frames := state.current_frames):
        return 0.0
    cue = compiled.get_cue(state.standby_index)
    if cue and cue.mark and cue.matcher is None and state.is_listening:
        return compute_countdown_progress(state, cue.mark)
    fraction = 0.0
    if cue and cue.matcher:
        fraction = compute_progress(cue.matcher, state.standby.matcher_state, frames[-1])
    if includes_triggers:
        for index, matcher_state in state.triggers.matcher_states.items():
            trigger = compiled.triggers[index]
            if state.standby_index in trigger.active_range:
                fraction = max(fraction, compute_progress(trigger.matcher, matcher_state, frames[-1]))
    return fraction


def describe_condition(condition: CueCondition) -> str:
    """Return `condition` as a phrase, such as "warrior with pataka, by at least 3, in left"."""
    text = ", then ".join(" with ".join(stage) for stage in condition.stages) or "standing"
    if condition.hand != "either":
        text += " in both hands" if condition.hand == "both" else f" in the {condition.hand} hand"
    if condition.choreography:
        mark_text = f"{condition.choreography} at {format_position(condition.at or 0)}"
        text = f"{text} near {mark_text}" if condition.has_gesture else mark_text
    min_count, performer = condition.who
    if performer:
        text += f", by performer {performer}"
    elif min_count != 1:
        text += ", by everyone" if min_count is None else f", by at least {min_count}"
    return f"{text}, in {condition.zone}" if condition.zone else text


def _find_best_match(frame: ObservedFrame) -> PoseMatch | None:
    matches = (match for subject in frame.subjects for match in subject.matches)
    return max(matches, key=lambda match: match.score, default=None)


def _explain_wait(compiled: CompiledShow, state: CueState) -> str:
    """Return the highest-priority reason why the standby cue of `state` in `compiled` is not firing."""
    cue = compiled.get_cue(state.standby_index)
    if state.follow_deadline_s is not None:
        return f"Follows on in {max(0.0, state.follow_deadline_s - state.now_s):.1f} s"
    if state.countdown:
        return f"Arming in {ceil(max(0.0, state.countdown.deadline_s - state.now_s))} s"
    if cue is None and compiled.cues:
        return "The last cue has gone"
    if cue and cue.config.when is None:
        return "Waiting for GO: this cue has no pose"
    if state.mode is ShowMode.DISARMED:
        return "Disarmed: only GO fires a cue"
    if state.mode is ShowMode.HELD:
        return "Holding: only GO fires a cue"
    if cue and not is_window_open(compiled, state):
        return _explain_closed_window(compiled, state)
    if not state.current_frames:
        return "No new picture from the camera; GO still works"
    if state.history.is_stale:
        return "Results are arriving too late to fire a cue; GO still works"
    frame, matcher = state.recent_frames[-1], cue.matcher if cue else None
    if not (matcher.has_subject(frame) if matcher else frame.subjects):
        return "The performers hide each other" if frame.observation.hidden_numbers else "Nobody is on stage"
    if cue and cue.mark and (reason := explain_mark_wait(state, cue.mark)):
        return reason
    if not matcher:
        return "Listening for triggers"
    reason = _explain_pose_wait(matcher, state.standby.matcher_state, frame)
    if frame.observation.hidden_numbers and not matcher.condition.who.performer:
        return f"{reason}; performer {frame.observation.hidden_numbers[0]} is hidden by a partner"
    return reason


def _explain_closed_window(compiled: CompiledShow, state: CueState) -> str:
    if (origin_s := get_window_origin_s(compiled, state)) is None:
        return "Waiting for the music, which is not playing; GO still works"
    opens_in_s = origin_s + compiled.cues[state.standby_index].config.listen.after - state.now_s
    return f"Listens in {opens_in_s:.1f} s" if opens_in_s > 0 else "Its window has closed; waiting for GO"


def _explain_pose_wait(matcher: ConditionMatcher, state: MatcherState, frame: ObservedFrame) -> str:
    """Return why the condition of `matcher`, in `state`, is not met by `frame`."""
    condition, required_number = matcher.condition, matcher.condition.who.performer
    if state.is_awaiting_release:
        description = describe_condition(condition)
        return f"Leave and retake {description}: it may have been held before this cue listened"
    if required_number and all(subject.number != required_number for subject in frame.subjects):
        is_hidden = required_number in frame.observation.hidden_numbers
        return f"Performer {required_number} is {'hidden by a partner' if is_hidden else 'not in sight'}"
    if not (subjects := list(filter(matcher.is_eligible, frame.subjects))):
        performer_text = f"performer {required_number}" if required_number else "someone"
        return f"Waiting for {performer_text} in {condition.zone}"

    stage_index = max((progress.stage_index for progress in state.tracks.values()), default=0)
    expected = _describe_stage(matcher, stage_index)
    started = [
        progress
        for progress in state.tracks.values()
        if progress.stage_index == stage_index and progress.phase is not HoldPhase.NOT_STARTED
    ]
    if (required_count := matcher.get_required_count(frame)) > max(1, len(started)):
        return f"Waiting for {expected}: {len(started)} of {required_count} performers have it"
    if holds_s := [progress.held_s for progress in started if progress.phase is HoldPhase.HOLDING]:
        is_moving = any(matcher.is_awaiting_stillness(subject, frame) for subject in subjects)
        if is_moving and max(holds_s) >= condition.hold:
            return f"Waiting for {expected} to come to rest"
        return f"Holding {expected}"
    if started:
        return f"{expected} is flickering with another pose"
    if stage_index:
        return f"Waiting for {expected}, {stage_index + 1} of {len(matcher.stages)} in the sequence"
    return _explain_first_stage_wait(matcher, subjects)


def _explain_first_stage_wait(matcher: ConditionMatcher, subjects: list[MatchSubject]) -> str:
    """Return why none of the eligible `subjects` has started the first hold of `matcher`."""
    threshold, names, expected = matcher.condition.threshold, matcher.stages[0], _describe_stage(matcher, 0)
    best_score = max(matcher.compute_score(0, subject) for subject in subjects)
    if best_score >= _NEAR_MISS_RATIO * threshold:
        return f"Close to {expected}: it scores {best_score:.2f} and needs {threshold:.2f}"
    matches = [match for subject in subjects for match in subject.matches]
    if any(match.is_mirror_only and match.name in names for match in matches):
        return f"Seeing only the mirror image of {expected}; use the other side, or teach it without --sided"
    if matcher.requires_hands and not any(match.hand for match in matches):
        return f"Waiting for {expected}, but no hand can be seen"
    other_name = next(
        (match.name for match in matches if match.score >= threshold and match.name not in names), None
    )
    return f"Waiting for {describe_condition(matcher.condition)}" + (
        f"; seeing {other_name}" if other_name else ""
    )


def _describe_stage(matcher: ConditionMatcher, stage_index: int) -> str:
    return " with ".join(matcher.stages[stage_index]) or f"a place in {matcher.condition.zone}"
