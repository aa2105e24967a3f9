"""Recording and querying the followers' position estimates."""

from collections.abc import Iterable

from stagefx.core.actions import FiredKind, FiredRecord, OperatorNotice
from stagefx.core.choreography import FollowerKey, PositionEstimate, format_position
from stagefx.cues.choreography.marks import ChoreographyMark
from stagefx.cues.compilation.compiler import CompiledShow, PositionTrigger
from stagefx.cues.config import CHOREOGRAPHY_CUES
from stagefx.cues.state import CueState, FollowerReport
from stagefx.cues.transition import Transition

_EMPTY_REPORT = FollowerReport()


def record_positions(
    compiled: CompiledShow, state: CueState, estimates: Iterable[PositionEstimate]
) -> Transition:
    """Store one frame's `estimates` for the followers of `compiled` in `state`.

    The operator is notified when a follower gains or loses confidence.
    """
    followers, notices = dict(state.followers), []
    hint_serial = state.hint.serial if state.hint else 0
    for estimate in estimates:
        key, report = estimate.key, followers.get(estimate.key, _EMPTY_REPORT)
        if estimate.hint_serial != hint_serial:
            # The frame was being processed when the operator moved standby.
            followers[key] = report._replace(estimate=None)
        elif estimate.is_confident:
            if not report.is_following:
                text = f"Following {key.choreography} from {format_position(estimate.position_s)}"
                notices.append(OperatorNotice("choreography_found", text))
            furthest = report.furthest_estimate or estimate
            if has_rewound := _has_rewound(furthest, estimate):
                triggers = list_triggers_from(compiled, key.choreography, estimate.position_s)
                state = reset_position_triggers(state, triggers)
            if has_rewound or estimate.position_s > furthest.position_s:
                furthest = estimate
            followers[key] = FollowerReport(estimate, estimate, state.now_s, furthest, is_following=True)
        elif (
            report.is_following
            and state.now_s - report.last_confident_s >= CHOREOGRAPHY_CUES.loss_notice_delay_s
        ):
            assert report.last_confident
            notices.append(_create_loss_notice(report.last_confident))
            followers[key] = report._replace(estimate=estimate, is_following=False)
        else:
            followers[key] = report._replace(estimate=estimate)
    return Transition(state._replace(followers=followers), tuple(notices))


def _has_rewound(furthest: PositionEstimate, estimate: PositionEstimate) -> bool:
    return (
        furthest.position_s - estimate.position_s > CHOREOGRAPHY_CUES.min_rewind_s
        or furthest.progress - estimate.progress > CHOREOGRAPHY_CUES.min_rewind_progress
    )


def _create_loss_notice(last_confident: PositionEstimate) -> OperatorNotice:
    name, position = last_confident.key.choreography, format_position(last_confident.position_s)
    if last_confident.progress >= CHOREOGRAPHY_CUES.finished_progress:
        return OperatorNotice("choreography_ended", f"Reached the end of {name}")
    text = f"Unsure of the position in {name} since {position}: its cues wait, and GO still works"
    return OperatorNotice("choreography_lost", text, is_warning=True)


def list_triggers_from(compiled: CompiledShow, choreography: str, position_s: float) -> list[PositionTrigger]:
    """Return the position triggers of `compiled` marked at or after `position_s` of `choreography`."""
    return [
        trigger
        for trigger in compiled.position_triggers
        if trigger.mark.key.choreography == choreography and trigger.mark.at_s >= position_s
    ]


def reset_position_triggers(state: CueState, triggers: Iterable[PositionTrigger]) -> CueState:
    """Return `state` with `triggers` no longer marked as passed, so that they can fire again."""
    passed_names = state.triggers.passed_names - {trigger.config.name for trigger in triggers}
    return state._replace(triggers=state.triggers._replace(passed_names=passed_names))


def get_follower_report(state: CueState, key: FollowerKey) -> FollowerReport:
    """Return the report of the follower `key` in `state`, which is empty before its first estimate."""
    return state.followers.get(key, _EMPTY_REPORT)


def get_estimate(state: CueState, key: FollowerKey) -> PositionEstimate | None:
    """Return the newest frame's estimate for `key` in `state`, or None if absent or the camera timed out."""
    return state.followers.get(key, _EMPTY_REPORT).estimate if state.current_frames else None


def get_confident_estimate(state: CueState, key: FollowerKey) -> PositionEstimate | None:
    """Return `get_estimate(state, key)` if it is confident, and otherwise None."""
    estimate = get_estimate(state, key)
    return estimate if estimate and estimate.is_confident else None


def is_in_window(state: CueState, mark: ChoreographyMark | None) -> bool:
    """Return whether `mark` is None, or its window contains the last confident position in `state`."""
    if mark is None:
        return True
    last_confident = get_follower_report(state, mark.key).last_confident
    return last_confident is not None and mark.is_current(last_confident)


def is_confirmed(state: CueState, mark: ChoreographyMark | None) -> bool:
    """Return whether `mark` is None, or its follower is confident in the newest frame of `state`."""
    return mark is None or get_confident_estimate(state, mark.key) is not None


def create_position_record(
    kind: FiredKind, name: str, state: CueState, estimate: PositionEstimate
) -> FiredRecord:
    """Return a record of `kind` for the cue or trigger `name`, fired by `estimate` in `state`."""
    delay_s = state.now_s - state.recent_frames[-1].captured_s
    return FiredRecord(kind, name, "choreography", estimate.confidence, estimate.key.performer, delay_s)
