"""Delayed actions, each owned by the run of the cue, trigger or blackout that scheduled it."""

from collections.abc import Callable, Iterable, Sequence
from itertools import takewhile
from operator import attrgetter

from stagefx.core.actions import (
    Action,
    CancelledCueRecord,
    NoticeCode,
    OperatorNotice,
    PlayMusic,
    SendCommand,
    StopMusic,
    UpdateProjector,
)
from stagefx.core.console_commands import FireCue, OscCommand, RunMacro
from stagefx.core.projector_state import (
    BLACK,
    ChangeBackground,
    ChangeBackgroundLevel,
    ChangeMask,
    ChangeTitle,
    format_color,
)
from stagefx.cues.compilation.compiler import CompiledShow, get_desk_cue_key
from stagefx.cues.compilation.step_compiler import ActionSchedule, TimedAction
from stagefx.cues.state import CueState, PendingAction, RunKind, ScheduleRun
from stagefx.cues.transition import Transition

_MAX_LISTED_NAMES = 5
_UNNAMED_RUN_DESCRIPTIONS = {
    "blackout": "the blackout",
    "end_blackout": "the blackout's end",
    "closing": "the closing",
}


def start_run(
    compiled: CompiledShow, state: CueState, kind: RunKind, name: str, schedule: ActionSchedule
) -> Transition:
    """Emit the undelayed actions of `schedule`, and queue the others as a run with `kind` and `name`.

    The delays count from the time of `state`, which belongs to the show `compiled`.
    """
    run = ScheduleRun(kind, name, name, state.now_s, schedule, state.background, state.last_fired)
    added = (PendingAction(state.now_s + delay_s, action, run) for delay_s, action in schedule.actions)
    pending_actions = sort_pending_actions((*state.pending_actions, *added))
    return release_due_actions(compiled, state._replace(pending_actions=pending_actions))


def sort_pending_actions(pending_actions: Iterable[PendingAction]) -> tuple[PendingAction, ...]:
    """Return `pending_actions` earliest first. Simultaneous actions keep their order."""
    return tuple(sorted(pending_actions, key=attrgetter("at_s")))


def release_due_actions(compiled: CompiledShow, state: CueState) -> Transition:
    """Emit the pending actions of `state` that are due, and record the desk cues and music among them.

    `compiled` identifies the desk cues.
    """
    now_s, music_origin_s = state.now_s, state.music_origin_s
    sent_desk_cues = state.sent_desk_cues.discard_expired(now_s)
    due_entries = takewhile(lambda pending: pending.at_s <= now_s, state.pending_actions)
    actions = tuple(pending.action for pending in due_entries)
    for action in actions:
        if key := get_desk_cue_key(compiled.show, action):
            sent_desk_cues = sent_desk_cues.record_key(key, now_s)
        elif isinstance(action, PlayMusic):
            music_origin_s = now_s - action.start_s
        elif isinstance(action, StopMusic):
            music_origin_s = None
    state = state._replace(
        pending_actions=state.pending_actions[len(actions) :],
        sent_desk_cues=sent_desk_cues,
        music_origin_s=music_origin_s,
    )
    return Transition(state, actions)


def get_schedule_tail(schedule: ActionSchedule, action_count: int) -> ActionSchedule:
    """Return the last `action_count` actions of `schedule`, timed from the action before them."""
    completed, remaining = schedule.actions[:-action_count], schedule.actions[-action_count:]
    elapsed_s = completed[-1].delay_s if completed else 0.0
    return schedule._replace(
        actions=tuple(TimedAction(delay_s - elapsed_s, action) for delay_s, action in remaining)
    )


def group_pending_actions(state: CueState) -> list[tuple[ScheduleRun, list[Action]]]:
    """Return each unfinished run of `state` with its pending actions, oldest run first."""
    groups: dict[int, tuple[ScheduleRun, list[Action]]] = {}
    for _, action, run in state.pending_actions:
        groups.setdefault(id(run), (run, []))[1].append(action)
    return sorted(groups.values(), key=lambda group: group[0].started_s)


def is_unsent_cue(run: ScheduleRun, pending_actions: Sequence[Action]) -> bool:
    """Return whether `run` is a cue's, and all of its actions are still among `pending_actions`."""
    return run.kind == "cue" and len(pending_actions) == len(run.schedule.actions)


def list_unsent_cue_runs(state: CueState) -> list[ScheduleRun]:
    """Return the runs in `state` of the cues that have been fired and have not reached their first step."""
    return [run for run, actions in group_pending_actions(state) if is_unsent_cue(run, actions)]


def cancel_runs(state: CueState, should_cancel: Callable[[ScheduleRun], bool]) -> Transition:
    """Drop the pending actions of each run in `state` that `should_cancel` selects, with one record each."""
    groups = [(run, actions) for run, actions in group_pending_actions(state) if should_cancel(run)]
    background = state.background
    for run, actions in reversed(groups):
        # `background: next` must continue from an image that was displayed.
        change_count = sum(_is_background_change(action) for _, action in run.schedule.actions)
        if change_count == sum(map(_is_background_change, actions)) and background == run.schedule.background:
            background = run.previous_background
    remaining = tuple(pending for pending in state.pending_actions if not should_cancel(pending.run))
    records = tuple(_create_cancellation_record(run, actions) for run, actions in groups)
    return Transition(state._replace(pending_actions=remaining, background=background), records)


def cancel_non_blackout_runs(state: CueState) -> Transition:
    """Cancel every run of `state` except a blackout's, and notify the operator if one of those continues."""
    state, records = cancel_runs(state, lambda run: not run.is_blackout)
    if state.pending_actions:
        records += (OperatorNotice("blackout_continues", "The blackout's remaining steps still run"),)
    return Transition(state, records)


def _is_background_change(action: Action) -> bool:
    return isinstance(action, UpdateProjector) and isinstance(action.command, ChangeBackground)


def _create_cancellation_record(
    run: ScheduleRun, actions: Sequence[Action]
) -> CancelledCueRecord | OperatorNotice:
    if is_unsent_cue(run, actions):
        return CancelledCueRecord(run.original_name, run.started_s)
    code: NoticeCode = "blackout_steps_cancelled" if run.is_blackout else "steps_cancelled"
    text = f"Cancelled {describe_pending_actions(run, actions)}"
    return OperatorNotice(code, text, is_warning=not run.is_blackout)


def describe_run(run: ScheduleRun) -> str:
    """Return the owner of `run` as the operator's log names it, such as "cue 12"."""
    return _UNNAMED_RUN_DESCRIPTIONS.get(run.kind) or f"{run.kind} {run.name}"


def describe_pending_actions(run: ScheduleRun, actions: Sequence[Action]) -> str:
    """Return a phrase for the operator's log that lists `actions`, which remain of `run`."""
    return f"the remaining steps of {describe_run(run)}: {format_names([*map(describe_action, actions)])}"


def describe_action(action: Action) -> str:
    """Return a short phrase for `action`. Checkpoints store these phrases, and recovery compares them."""
    match action:
        case SendCommand(output_name, FireCue(cue)):
            return f"{output_name} cue {cue}"
        case SendCommand(output_name, OscCommand(address)):
            return f"{output_name} {address}"
        case SendCommand(output_name, RunMacro(macro)):
            return f"{output_name} macro {macro}"
        case SendCommand(output_name):
            return f"a command to {output_name}"
        case UpdateProjector(ChangeBackground(None, color=color)) if color != BLACK:
            return f"background {format_color(color)}"
        case UpdateProjector(ChangeBackgroundLevel()):
            return "a background level"
        case UpdateProjector(ChangeTitle()):
            return "a title"
        case UpdateProjector(ChangeMask()):
            return "a mask"
        case UpdateProjector(ChangeBackground(image)):
            return f"background {image.file.name if image else 'black'}"
        case UpdateProjector():
            return "an effect"
        case PlayMusic(file):
            return f"music {file.name}"
    return "a music fade"


def format_names(names: Sequence[str]) -> str:
    """Join `names` with commas, replacing all after the first `_MAX_LISTED_NAMES` with a count."""
    omitted_count = len(names) - _MAX_LISTED_NAMES
    return ", ".join(names[:_MAX_LISTED_NAMES]) + (f" and {omitted_count} more" if omitted_count > 0 else "")
