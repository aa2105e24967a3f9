"""Migrating the cue logic's state from a running show to its edited version."""

from collections.abc import Iterator

from stagefx.core.actions import Action, OperatorNotice
from stagefx.cues.choreography.hints import refresh_hint
from stagefx.cues.compilation.compiler import CompiledShow
from stagefx.cues.reload.cue_identity import CueMatches, locate_standby, match_cues
from stagefx.cues.reload.run_migration import migrate_pending_actions
from stagefx.cues.reload.show_revision import ShowRevision
from stagefx.cues.scheduling import format_names
from stagefx.cues.standby import move_standby, reset_matchers
from stagefx.cues.state import CueState, MarkPhase, StandbyState, TriggerState


def match_show_cues(old: CompiledShow, new: CompiledShow) -> CueMatches:
    """Return the index in `new` of each cue of `old` that survives the edit."""
    return match_cues(old.cue_signatures, new.cue_signatures)


def migrate_state(
    old: CompiledShow, new: CompiledShow, cue_matches: CueMatches, state: CueState
) -> tuple[CueState, list[Action]]:
    """Return `state` migrated from `old` to `new`, and a record of each change to what GO or a timer does.

    `cue_matches` is the result of `match_show_cues`. None of the returned actions sends anything.
    """
    revision, old_standby = ShowRevision(old, new, cue_matches), state.standby
    old_index = old_standby.cue_index
    new_index = locate_standby(cue_matches, old_index, len(old.cues), len(new.cues)).cue_index
    follow_deadline_s, follow_notices = _migrate_follow(revision, state, new_index)
    state, run_records = migrate_pending_actions(revision, state)

    state = move_standby(new, state, new_index, old_standby.since_s)
    state = _migrate_controls(revision, _migrate_triggers(revision, state))
    standby = state.standby._replace(follow_deadline_s=follow_deadline_s)
    if cue_matches.get(old_index) == new_index:
        standby = _restore_standby_progress(revision, old_standby, standby)
    state = state._replace(
        standby=standby,
        last_fired=revision.migrate_last_fired(state.last_fired),
        background=revision.migrate_background(state.background),
    )
    return refresh_hint(new, state) if state.hint else state, [
        *_describe_standby_change(revision, old_index, new_index),
        *_describe_reordered_cues(revision, old_index, new_index),
        *run_records,
        *follow_notices,
    ]


def _describe_standby_change(
    revision: ShowRevision, old_index: int, new_index: int
) -> Iterator[OperatorNotice]:
    """Yield a notice if `revision` removed, renumbered, added or may have mismatched the standby cue.

    `old_index` and `new_index` are the standby index before and after the edit.
    """
    old, new = revision.old, revision.new
    old_cue, new_cue = old.get_cue(old_index), new.get_cue(new_index)
    location = f"on cue {new_cue.config.number}" if new_cue else "at the end of the cue list"
    if old_cue is None:
        if new_cue:
            text = f"The edit extended the cue list; standby is {location}"
            yield OperatorNotice("edit_moved_standby", text, is_warning=True)
    elif old_index not in revision.cue_matches:
        text = f"The edit removed standby cue {old_cue.config.number}; standby is {location}"
        yield OperatorNotice("edit_moved_standby", text, is_warning=True)
    elif new_cue and old_cue.config.number != new_cue.config.number:
        text = f"Standby cue {old_cue.config.number} is now cue {new_cue.config.number}"
        yield OperatorNotice("edit_moved_standby", text)
    elif len(old.cues) != len(new.cues) and old.cue_signatures[old_index] != new.cue_signatures[new_index]:
        text = f"The edit changed standby cue {old_cue.config.number} and the length of the cue list"
        yield OperatorNotice("edit_changed_standby", f"{text}; check it before GO", is_warning=True)


def _describe_reordered_cues(
    revision: ShowRevision, old_index: int, new_index: int
) -> Iterator[OperatorNotice]:
    """Yield a notice for the cues that GO skips after `revision`, and one for those that it repeats.

    `old_index` and `new_index` are the standby index before and after the edit.
    """
    matches, cues = revision.cue_matches, revision.new.show.cues
    passed_indices = {matches[index] for index in range(old_index) if index in matches}
    if skipped := [cues[index].number for index in range(new_index) if index not in passed_indices]:
        text = f"The edit put cue {format_names(skipped)} before standby, so GO skips it"
        yield OperatorNotice("edit_skips_cues", text, is_warning=True)
    if repeated := [cues[index].number for index in sorted(passed_indices) if index >= new_index]:
        text = f"The edit put cue {format_names(repeated)} after standby, so GO repeats it"
        yield OperatorNotice("edit_repeats_cues", text, is_warning=True)


def _restore_standby_progress(revision: ShowRevision, old: StandbyState, new: StandbyState) -> StandbyState:
    """Return `new` with the hold, choreography progress and alert of `old` that `revision` leaves valid."""
    old_cue, new_cue = revision.old.cues[old.cue_index], revision.new.cues[new.cue_index]
    if old_cue.matcher == new_cue.matcher:
        new = new._replace(matcher_state=old.matcher_state)
    if old_cue.mark == new_cue.mark:
        new = new._replace(mark_phase=old.mark_phase)
    if old.skipped_range:
        first_index = min(
            revision.cue_matches.get(old.skipped_range.first_index, new.cue_index), new.cue_index
        )
        if not all(cue.mark for cue in revision.new.cues[first_index : new.cue_index]):
            first_index = new.cue_index  # Standby must not return across a cue that has no mark.
        new = new._replace(skipped_range=old.skipped_range._replace(first_index=first_index))
    if new.has_timed_out or new.mark_phase is MarkPhase.PASSED:
        new = new._replace(alert=old.alert)
    return new


def _migrate_follow(
    revision: ShowRevision, state: CueState, new_index: int
) -> tuple[float | None, list[OperatorNotice]]:
    """Return the deadline of the follow in `state` after `revision`, and a notice if it has changed.

    `new_index` is the standby index after the edit. A follow survives only between the same two cues, and
    only if an edited deadline is still in the future.
    """
    if state.follow_deadline_s is None or state.last_fired is None:
        return None, []
    old_index, matches = state.standby_index, revision.cue_matches
    old_cue = revision.old.cues[old_index - 1].config
    if (matches.get(old_index - 1), matches.get(old_index)) == (new_index - 1, new_index):
        new_cue = revision.new.cues[new_index - 1].config
        if (new_cue.pre_wait, new_cue.follow) == (old_cue.pre_wait, old_cue.follow):
            return state.follow_deadline_s, []
        if new_cue.follow is not None:
            deadline_s = state.last_fired.at_s + new_cue.pre_wait + new_cue.follow
            if deadline_s > state.now_s:
                text = f"The edit retimed the follow after cue {new_cue.number}"
                return deadline_s, [OperatorNotice("edit_changed_follow", text)]
    text = f"The edit cancelled the follow after cue {old_cue.number}; GO fires the standby cue"
    return None, [OperatorNotice("edit_changed_follow", text, is_warning=True)]


def _migrate_triggers(revision: ShowRevision, state: CueState) -> CueState:
    """Return `state` with the cooldowns and passed marks of only the triggers that survive `revision`.

    Holds restart if any trigger has changed.
    """
    names, old = revision.trigger_names, state.triggers
    is_unchanged = revision.old.show.triggers == revision.new.show.triggers
    triggers = TriggerState(
        matcher_states=old.matcher_states if is_unchanged else {},
        last_fired_s={names[name]: at_s for name, at_s in old.last_fired_s.items() if name in names},
        passed_names=frozenset(names[name] for name in old.passed_names if name in names),
    )
    state = state._replace(triggers=triggers)
    return state if is_unchanged else reset_matchers(revision.new, state)


def _migrate_controls(revision: ShowRevision, state: CueState) -> CueState:
    """Return `state` with only the controls whose configuration `revision` leaves unchanged."""
    unchanged = set(revision.old.show.controls) & set(revision.new.show.controls)
    names = {control.name for control in unchanged}
    controls = {
        name: control_state for name, control_state in state.continuous.controls.items() if name in names
    }
    return state._replace(continuous=state.continuous._replace(controls=controls))
