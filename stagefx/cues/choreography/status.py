"""The status of choreography following, for the operator."""

from dataclasses import dataclass

from stagefx.core.choreography import FollowerKey, format_position
from stagefx.cues.choreography.marks import ChoreographyMark, is_paused
from stagefx.cues.choreography.positions import get_confident_estimate, get_estimate, get_follower_report
from stagefx.cues.compilation.compiler import CompiledShow
from stagefx.cues.config import CHOREOGRAPHY_CUES
from stagefx.cues.state import CueState, MarkPhase


@dataclass(frozen=True)
class ChoreographyStatus:
    """One follower's position, as the terminal and the operator's page display it."""

    name: str
    position: str | None
    """The last confident position, such as 1:23.4, or None if there has been none."""
    progress: float
    tempo: float
    confidence: float
    is_confident: bool
    countdown_s: float | None
    """The time until the standby cue fires or starts to listen, at the current tempo."""


def get_choreography_status(compiled: CompiledShow, state: CueState) -> ChoreographyStatus | None:
    """Return the status in `state` of the standby cue's follower, or else the last confident follower.

    Returns None if `compiled` follows no choreography.
    """
    if not compiled.follower_keys:
        return None
    cue = compiled.get_cue(state.standby_index)
    mark = cue.mark if cue else None
    key = mark.key if mark else _find_last_confident_key(compiled, state)
    estimate, last_confident = get_estimate(state, key), get_follower_report(state, key).last_confident
    return ChoreographyStatus(
        name=key.choreography,
        position=format_position(last_confident.position_s) if last_confident else None,
        progress=last_confident.progress if last_confident else 0.0,
        tempo=estimate.tempo if estimate and estimate.is_confident else 0.0,
        confidence=estimate.confidence if estimate else 0.0,
        is_confident=estimate is not None and estimate.is_confident,
        countdown_s=_compute_countdown_s(state, mark) if mark else None,
    )


def compute_countdown_progress(state: CueState, mark: ChoreographyMark) -> float:
    """Return the completed fraction of the countdown to `mark` in `state`, from 0 to 1."""
    countdown_s = _compute_countdown_s(state, mark)
    return 0.0 if countdown_s is None else max(0.0, 1 - countdown_s / CHOREOGRAPHY_CUES.countdown_span_s)


def explain_mark_wait(state: CueState, mark: ChoreographyMark) -> str | None:
    """Return why the cue of `mark` is not firing in `state`, or None if its pose is being listened for."""
    name, mark_position = mark.key.choreography, format_position(mark.at_s)
    if (estimate := get_confident_estimate(state, mark.key)) is None:
        if get_follower_report(state, mark.key).last_confident is None:
            return f"Waiting to recognise {name}; GO still works"
        return f"Unsure of the position in {name}; GO still works"
    if state.standby.mark_phase is MarkPhase.PASSED:
        return f"{name} is past {mark_position}"
    if mark.is_passed(estimate):
        return f"Waiting for {name} to start again" if mark.is_reprise else f"{name} is past {mark_position}"
    if mark.window_s is not None and mark.is_reached(estimate):
        return None
    if is_paused(estimate):
        return f"The dance is paused; the cue is at {mark_position}"
    verb = "Fires" if mark.window_s is None else "Listens"
    countdown_s = _compute_countdown_s(state, mark) or 0
    return f"{verb} in {countdown_s:.1f} s, at {format_position(mark.start_s)} of {name}"


def _find_last_confident_key(compiled: CompiledShow, state: CueState) -> FollowerKey:
    """Return the key of the last confident follower in `state`, or else of the first in `compiled`."""
    keys = (key for key in compiled.follower_keys if get_follower_report(state, key).last_confident)
    return max(keys, key=lambda key: state.followers[key].last_confident_s, default=compiled.follower_keys[0])


def _compute_countdown_s(state: CueState, mark: ChoreographyMark) -> float | None:
    """Return the seconds until `mark` in `state`.

    Returns None if the estimate is not confident, is paused or has reached `mark`.
    """
    estimate = get_confident_estimate(state, mark.key)
    if estimate is None or is_paused(estimate) or mark.is_reached(estimate):
        return None
    return (mark.start_s - estimate.position_s) / estimate.tempo - mark.lead_s
