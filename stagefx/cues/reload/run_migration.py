"""Applying a live edit to the delayed steps that are pending."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from stagefx.core.actions import Action, OperatorNotice, SendCommand
from stagefx.cues.reload.show_revision import ShowRevision
from stagefx.cues.scheduling import cancel_runs, describe_run, group_pending_actions, sort_pending_actions
from stagefx.cues.state import CueState, PendingAction, ScheduleRun
from stagefx.cues.transition import Transition


def migrate_pending_actions(revision: ShowRevision, state: CueState) -> Transition:
    """Replace each unfinished run of `state` with its version in `revision`, or cancel it if it has none."""
    pending_actions: list[PendingAction] = []
    notices, cancelled_ids = [], set()
    for run, actions in group_pending_actions(state):
        new_run = _migrate_run(revision, run)
        remainder = _compute_remainder(run, actions, new_run, state.now_s) if new_run else []
        pending_actions += remainder
        if not remainder:
            cancelled_ids.add(id(run))
        old_remainder = (pending for pending in state.pending_actions if pending.run is run)
        if _list_timings(old_remainder) != _list_timings(remainder):
            text = f"The edit changed the delayed steps of {describe_run(run)}"
            notices.append(OperatorNotice("edit_changed_steps", text))
    state, records = cancel_runs(state, lambda run: id(run) in cancelled_ids)
    return Transition(
        state._replace(pending_actions=sort_pending_actions(pending_actions)), (*notices, *records)
    )


def _migrate_run(revision: ShowRevision, run: ScheduleRun) -> ScheduleRun | None:
    """Return `run` with the name and schedule of its owner in `revision`, or None if that was deleted."""
    compiled, background = revision.new, revision.migrate_background(run.previous_background)
    name, schedule = run.name, run.schedule
    match run.kind:
        case "cue":
            if (index := revision.find_new_index(name)) is None:
                return None
            name, schedule = compiled.cues[index].config.number, compiled.cues[index].schedule
        case "trigger":
            if name not in revision.trigger_names:
                return None
            name = revision.trigger_names[name]
            trigger = next(trigger for trigger in compiled.show.triggers if trigger.name == name)
            schedule = compiled.compile_trigger_schedule(trigger, background)
        case "blackout" | "end_blackout":
            schedule = compiled.compile_blackout_schedule(run.kind == "blackout", background)
    last_fired = revision.migrate_last_fired(run.previous_last_fired)
    return run._replace(
        name=name, schedule=schedule, previous_background=background, previous_last_fired=last_fired
    )


def _compute_remainder(
    old_run: ScheduleRun, pending_actions: Sequence[Action], new_run: ScheduleRun, now_s: float
) -> list[PendingAction]:
    """Return the actions of `new_run` that are still to run at `now_s`.

    No action repeats one that `old_run` has emitted. `pending_actions` are those that it has not.
    """
    unsent_actions = [*map(_remove_cause, pending_actions)]
    sent_actions = [_remove_cause(action) for _, action in old_run.schedule.actions]
    for action in unsent_actions:
        sent_actions.remove(action)
    has_started, remainder = bool(sent_actions), []
    for delay_s, action in new_run.schedule.actions:
        at_s, comparable_action = old_run.started_s + delay_s, _remove_cause(action)
        if comparable_action in sent_actions:
            sent_actions.remove(comparable_action)
        elif at_s > now_s or not has_started or comparable_action in unsent_actions:
            remainder.append(PendingAction(at_s, action, new_run))
    return remainder


def _list_timings(pending_actions: Iterable[PendingAction]) -> list[tuple[float, Action]]:
    return [(at_s, _remove_cause(action)) for at_s, action, _ in pending_actions]


def _remove_cause(action: Action) -> Action:
    """Return `action` without its owner's name, so that it compares equal after a renumbering."""
    return replace(action, cause=None) if isinstance(action, SendCommand) else action
