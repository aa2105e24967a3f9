"""Attributing a difference in a replay to a defect that was fixed after the journal was written."""

from collections.abc import Iterator

from stagefx.cues.compilation.compiler import CompiledShow
from stagefx.cues.config import CONTINUOUS_CONTROLS
from stagefx.cues.continuous.controls import has_signal_timeout, list_active_controls
from stagefx.cues.state import CueState
from stagefx.journal.action_codec import encode_json
from stagefx.journal.row_models import JournalRow
from stagefx.journal.version_1 import get_notice_code

_STANDBY_FIX = "a live edit now keeps standby on the same cue, whatever its number"
_FIXES_BY_NOTICE_CODE = {
    "blackout_continues": "panic and start from no longer cancel a blackout's delayed steps",
    "blackout_steps_cancelled": "starting or ending a blackout now cancels the delayed steps of the other",
    "cue_restarted": "firing a cue again now cancels its own delayed steps",
    "cue_returned": "panic during a pre-wait now returns standby to that cue",
    "disarm_cancelled_follow": "disarming now cancels a follow",
    "edit_changed_follow": "a live edit now applies to a follow that is counting down",
    "edit_changed_steps": "a live edit now applies to delayed steps",
    "edit_moved_standby": _STANDBY_FIX,
    "edit_repeats_cues": _STANDBY_FIX,
    "edit_skips_cues": _STANDBY_FIX,
    "hold_ignored": "hold is now ignored while disarmed",
}
"""Each of these fixes changes the cue logic's state, and emits a notice that version 1 did not have."""


def find_version_1_state_fixes(replayed: list[JournalRow]) -> Iterator[str]:
    """Yield each fix that took effect in `replayed`, and so may explain a difference in a later row."""
    for action in replayed:
        if action["is"] == "Notice" and (fix := _FIXES_BY_NOTICE_CODE.get(action["code"])):
            yield fix


def find_version_1_row_fixes(row: JournalRow, replayed: list[JournalRow]) -> Iterator[str]:
    """Yield each fix that explains why `replayed` differs from the actions of the version 1 `row`."""
    recorded = row.get("actions", [])
    has_classification = any(number == 0 for number, *_ in row.get("sightings", ()))
    if has_classification and any(action["is"] == "Fired" for action in (*recorded, *replayed)):
        yield "a trained CNN's result no longer counts as a performer"
    for old_arguments, new_arguments in zip(*map(_iterate_osc_arguments, (recorded, replayed)), strict=False):
        if encode_json(old_arguments) != encode_json(new_arguments) and bool in map(type, new_arguments):
            yield "true and false in `args` are now sent as OSC booleans, not as text"


def find_guard_fixes(previous_state: CueState, recorded: list[JournalRow]) -> Iterator[str]:
    """Yield the fix that explains a difference if `recorded` ignored a pose after a timed cue.

    `previous_state` is the cue state before the row.
    """
    last_cue = previous_state.last_fired
    is_pose_ignored = any(
        get_notice_code(action) == "pose_ignored" for action in recorded if action["is"] == "Notice"
    )
    if is_pose_ignored and last_cue and last_cue.source in ("follow", "timer"):
        yield "a pose is no longer ignored directly after a follow-on or a timer"


def find_control_fixes(compiled: CompiledShow, previous_state: CueState, state: CueState) -> Iterator[str]:
    """Yield each fix to a control of `compiled` that took effect between `previous_state` and `state`."""
    previously_active = list_active_controls(compiled, previous_state)
    for control in list_active_controls(compiled, state):
        if (control_state := previous_state.continuous.controls.get(control.name)) is None:
            continue
        timeout_deadline_s = control_state.last_measured_s + CONTINUOUS_CONTROLS.signal_timeout_s
        if control not in previously_active:
            yield "a control no longer moves towards its safe value when it resumes"
        elif not has_signal_timeout(control) and timeout_deadline_s <= state.now_s:
            yield "a control that follows progress now keeps its value while the camera is lost"


def _iterate_osc_arguments(actions: list[JournalRow]) -> Iterator[list[object]]:
    return (action["command"].get("args", []) for action in actions if action["is"] == "Send")
