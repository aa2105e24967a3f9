"""Replaying a journal's events through the cue logic, and comparing the actions with those recorded."""

import json
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from operator import itemgetter
from pathlib import Path

from stagefx.core.actions import Action
from stagefx.cues.compilation.compiler import CompiledShow
from stagefx.cues.reload.state_migration import match_show_cues, migrate_state
from stagefx.cues.state import CueState
from stagefx.cues.state_machine import process_event
from stagefx.journal.action_codec import encode_json
from stagefx.journal.embedded_show import compile_recorded_show, read_recorded_show
from stagefx.journal.event_codec import decode_event
from stagefx.journal.fixed_defects import (
    find_control_fixes,
    find_guard_fixes,
    find_version_1_row_fixes,
    find_version_1_state_fixes,
)
from stagefx.journal.reader import read_journal
from stagefx.journal.row_models import JournalRow
from stagefx.journal.version_1 import get_notice_code, is_recorded_in_version_1


@dataclass(frozen=True)
class ReplayDifference:
    """A journal row whose recorded actions differ from the replayed ones."""

    at_s: float
    """The row's time from the start of the run."""
    line_number: int
    recorded: list[JournalRow]
    replayed: list[JournalRow]
    fixes: list[str]
    """The defect fixes that took effect up to this line, latest first."""


@dataclass(frozen=True)
class ReplayResult:
    """The outcome of a replay, up to its first difference or gap."""

    event_count: int
    action_count: int
    fired_records: list[tuple[float, JournalRow]]
    """Each fire that was not cancelled, with its time from the start of the run."""
    difference: ReplayDifference | None
    is_complete: bool
    """False if the journal has a gap, after which nothing can be compared."""


def replay_journal(path: Path) -> ReplayResult:
    """Replay the journal at `path`, sending nothing. Raises StagefxError if it is damaged."""
    header, rows = read_journal(path)
    replayer, difference, is_complete = _JournalReplayer(path, header), None, True
    for line_number, row in enumerate(rows, 2):
        is_complete = "gap" not in row
        if not is_complete or (difference := replayer.replay_row(line_number, row)):
            break
    return ReplayResult(
        replayer.event_count, replayer.action_count, replayer.fired_records, difference, is_complete
    )


class _JournalReplayer:
    """Holds the show and the cue state while the rows of one journal are replayed in order."""

    def __init__(self, path: Path, header: JournalRow) -> None:
        self.event_count = self.action_count = 0
        self.fired_records: list[tuple[float, JournalRow]] = []
        self._path, self._start_s = path, header["at_s"]
        self._is_version_1 = header["stagefx_journal"] == 1
        self._fix_line_numbers: dict[str, int] = {}
        self._compiled, self._state = self._compile_show(1, header["show"]), CueState()

    def replay_row(self, line_number: int, row: JournalRow) -> ReplayDifference | None:
        """Process `row` if it is an event or a reload, and return the difference in its actions, if any.

        `line_number` locates `row` in the journal.
        """
        if "event" not in row and "reloaded" not in row:
            return None
        previous_state = self._state
        actions, recorded = self._process_row(line_number, row), row.get("actions", [])
        replayed = json.loads(encode_json(actions)) if actions else []
        if self._is_version_1:
            self._record_fixes(line_number, find_version_1_state_fixes(replayed))
            replayed = list(filter(is_recorded_in_version_1, replayed))
        at_s = row["at_s"] - self._start_s
        if [*map(_get_comparison_key, replayed)] != [*map(_get_comparison_key, recorded)]:
            if self._is_version_1:
                self._record_fixes(line_number, find_version_1_row_fixes(row, replayed))
            self._record_fixes(line_number, find_guard_fixes(previous_state, recorded))
            self._record_fixes(line_number, find_control_fixes(self._compiled, previous_state, self._state))
            return ReplayDifference(at_s, line_number, recorded, replayed, self._describe_fixes())
        self.event_count += "event" in row
        self.action_count += len(replayed)
        for action in replayed:
            self._update_fired_records(at_s, action)
        return None

    def _process_row(self, line_number: int, row: JournalRow) -> list[Action]:
        if "event" in row:
            self._state, actions = process_event(self._compiled, self._state, decode_event(row))
            return actions
        old, new = self._compiled, self._compile_show(line_number, row["reloaded"])
        self._compiled = new
        self._state, actions = migrate_state(
            old, new, match_show_cues(old, new), self._state._replace(now_s=row["at_s"])
        )
        return actions

    def _compile_show(self, line_number: int, encoded_show: JournalRow) -> CompiledShow:
        show, error_message = read_recorded_show(encoded_show)
        if error_message:
            self._record_fixes(line_number, [f"this show is now refused: {error_message}"])
        return compile_recorded_show(show, encoded_show, f"line {line_number} of {self._path}")

    def _record_fixes(self, line_number: int, fixes: Iterable[str]) -> None:
        self._fix_line_numbers |= dict.fromkeys(fixes, line_number)

    def _describe_fixes(self) -> list[str]:
        latest_first = sorted(self._fix_line_numbers.items(), key=itemgetter(1), reverse=True)
        return [f"{fix} (line {line_number})" for fix, line_number in latest_first]

    def _update_fired_records(self, at_s: float, action: JournalRow) -> None:
        """Append `action` at `at_s` if it is a fire, or remove the fire that it cancels."""
        if action["is"] == "Fired":
            self.fired_records.append((at_s, action))
        elif action["is"] == "Cancelled":
            key = action["fired_s"] - self._start_s, "cue", action["cue"]
            for index in reversed(range(len(self.fired_records))):
                fired_s, record = self.fired_records[index]
                if (fired_s, record["kind"], record["name"]) == key:
                    del self.fired_records[index]
                    break


def _get_comparison_key(action: JournalRow) -> str | None:
    """Return a notice's code, or the JSON text of any other `action`, in which 1, 1.0 and true differ."""
    if action["is"] == "Notice":
        return get_notice_code(action)
    # A file name is recorded as the disk stores it (NFD on macOS), but replayed as the show spells it.
    return unicodedata.normalize("NFC", json.dumps(action, ensure_ascii=False))
