"""Parses the record of a performance from its journal and the earlier ones that it continues."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path
from typing import Literal

from stagefx.journal.action_codec import encode_json
from stagefx.journal.embedded_show import read_recorded_show
from stagefx.journal.reader import read_journal
from stagefx.journal.row_models import JournalRow
from stagefx.runtime.latency_budget import LatencyHistogram
from stagefx.runtime.operator_log import MISSED_OUTCOME_DESCRIPTIONS

EntryKind = Literal["cue", "trigger", "missed", "dropout", "warning", "operator"]

_SOURCE_LABELS = {"go": "GO", "follow": "follow-on"}
_DELIVERY_STATES_WORST_FIRST = ("failed", "unconfirmed", "sent", "confirmed")


@dataclass
class PerformanceEntry:
    """One row of the performance report."""

    time_of_day: str
    at_s: float
    """The time since the start of the performance."""
    kind: EntryKind
    name: str
    detail: str = ""
    source: str = ""
    score: float | None = None
    delay_ms: float | None = None
    """The latency from the capture of the frame to the decision."""
    duration_s: float | None = None
    delivery_state: str = ""
    """The worst delivery state among its commands."""


_CueEntries = dict[tuple[str, float], PerformanceEntry]
"""Each fired cue, by its number and its firing time on the engine's clock."""


@dataclass
class _DeliveryTracker:
    """The latest delivery state of each command that the cue or trigger `entry` sent."""

    entry: PerformanceEntry
    states_by_command: dict[str, str] = field(default_factory=dict)


@dataclass
class PerformanceRecord:
    """The entries and latency statistics of a performance, across any restarts."""

    show_name: str
    started_at: datetime
    duration_s: float = 0.0
    entries: list[PerformanceEntry] = field(default_factory=list)
    latencies: LatencyHistogram = field(default_factory=LatencyHistogram)
    overrun_count: int = 0

    def get_entries(self, *kinds: EntryKind) -> list[PerformanceEntry]:
        """Return the entries of any of `kinds`, in journal order."""
        return [entry for entry in self.entries if entry.kind in kinds]


def read_performance(path: Path) -> PerformanceRecord:
    """Return the record of the journal `path`, including the runs that it recovered from."""
    performance = None
    cue_entries: _CueEntries = {}
    for journal_path in reversed(list(_iterate_journal_chain(path))):
        header, rows = read_journal(journal_path)
        performance = performance or PerformanceRecord("", header["started"])
        parser = _JournalParser(performance, header, cue_entries)
        for row in rows:
            parser.parse_row(row)
        parser.finish_run()
    assert performance
    return performance


def _iterate_journal_chain(path: Path) -> Iterator[Path]:
    """Yield `path`, then each existing journal that it continues, newest first."""
    visited_paths = set()
    while path not in visited_paths:
        visited_paths.add(path)
        yield path
        previous_path = path.parent / Path(str(read_journal(path)[0].get("continues", ""))).name
        path = previous_path if previous_path.is_file() else path


class _JournalParser:
    """Adds the rows of one run's journal to `performance`."""

    def __init__(self, performance: PerformanceRecord, header: JournalRow, cue_entries: _CueEntries) -> None:
        self._cue_entries = cue_entries
        self._performance, self._start_s = performance, header["at_s"]
        self._offset_s = (header["started"] - performance.started_at).total_seconds()
        self._at_s, self._has_ended = self._offset_s, False
        self._active_faults: dict[str, PerformanceEntry] = {}
        self._trackers_by_cause: dict[str, _DeliveryTracker] = {}
        self._trackers_by_command: dict[str, _DeliveryTracker] = {}
        self._load_show(header["show"])

    def parse_row(self, row: JournalRow) -> None:
        """Add the entries that `row` produces."""
        if "gap" in row:
            self._add_entry(
                "warning", "journal", "Some of the record is missing here; the disk may have been full"
            )
            return
        self._at_s = self._offset_s + row["at_s"] - self._start_s
        if "event" in row:
            self._parse_event(row)
        elif "delivery" in row:
            self._parse_delivery(row["delivery"])
        elif "problem" in row:
            self._active_faults[row["problem"]] = self._add_entry(
                "dropout", row["problem"].partition(":")[0], row["text"]
            )
        elif "cleared" in row and (entry := self._active_faults.pop(row["cleared"], None)):
            entry.duration_s = round(self._at_s - entry.at_s, 2)
        elif "log" in row:
            self._add_entry("warning" if row["warning"] else "operator", "", row["log"])
        elif "reloaded" in row:
            self._load_show(row["reloaded"])
            self._parse_actions(row)
        self._has_ended = "ended" in row

    def finish_run(self) -> None:
        """Close the faults that are still active, and add a dropout if the journal has no end row."""
        for entry in self._active_faults.values():
            entry.duration_s = round(self._at_s - entry.at_s, 2)
        if not self._has_ended:
            self._add_entry(
                "dropout", "no clean end", "The record stops here: the run crashed, or is still going"
            )
        self._performance.duration_s = self._at_s

    def _load_show(self, embedded_show: JournalRow) -> None:
        self._show = read_recorded_show(embedded_show).show
        self._cue_labels = {cue.number: cue.label for cue in self._show.cues}
        self._performance.show_name = self._show.name

    def _parse_event(self, row: JournalRow) -> None:
        if row["event"] == "Saw" and not row["frozen"]:
            self._performance.latencies.add(latency_s := row["at_s"] - row["captured_s"])
            self._performance.overrun_count += latency_s > self._show.latency_budget
        self._parse_actions(row)

    def _parse_actions(self, row: JournalRow) -> None:
        actions = row.get("actions", ())
        for action in actions:
            if action["is"] == "Fired":
                self._add_fired_entry(action, row)
            elif action["is"] == "Missed":
                self._add_entry(
                    "missed",
                    action["cue"],
                    f"The pose did not come; {MISSED_OUTCOME_DESCRIPTIONS[action['outcome']]}",
                )
            elif action["is"] == "Cancelled":
                if entry := self._cue_entries.get((action["cue"], action["fired_s"])):
                    entry.kind, entry.detail = "missed", "Cancelled during its pre-wait; it sent nothing"
            elif action["is"] == "Notice":
                self._add_entry("warning" if action["warning"] else "operator", "", action["text"])
        for action in actions:
            if action["is"] == "Send" and action["cause"] in self._trackers_by_cause:
                self._trackers_by_command[encode_json([action["to"], action["command"]])] = (
                    self._trackers_by_cause[action["cause"]]
                )

    def _add_fired_entry(self, fired: JournalRow, row: JournalRow) -> None:
        kind, name, source = fired["kind"], fired["name"], fired["source"]
        entry = self._add_entry(kind, name, self._cue_labels.get(name, "") if kind == "cue" else "")
        entry.source = _SOURCE_LABELS.get(source) or source
        if source == "go" and "origin" in row:
            entry.source += f" ({row['origin']})"
        entry.score = None if fired["score"] is None else round(fired["score"], 3)
        entry.delay_ms = None if fired["delay_s"] is None else round(1000 * fired["delay_s"], 1)
        self._trackers_by_cause[f"{kind} {name}"] = _DeliveryTracker(entry)
        if kind == "cue":
            self._cue_entries[name, row["at_s"]] = entry

    def _parse_delivery(self, delivery: JournalRow) -> None:
        command = encode_json([delivery["to"], delivery["command"]])
        if tracker := self._trackers_by_command.get(command):
            tracker.states_by_command[command] = delivery["state"]
            tracker.entry.delivery_state = min(
                tracker.states_by_command.values(), key=_DELIVERY_STATES_WORST_FIRST.index
            )
        if delivery["state"] in ("failed", "unconfirmed"):
            self._add_entry("warning", delivery["to"], f"Command {delivery['state']}: {delivery['reason']}")

    def _add_entry(self, kind: EntryKind, name: str, detail: str) -> PerformanceEntry:
        timestamp = self._performance.started_at + timedelta(seconds=self._at_s)
        entry = PerformanceEntry(
            f"{timestamp:%H:%M:%S}.{timestamp.microsecond // 100_000}",
            round(self._at_s, 3),
            kind,
            name,
            detail,
        )
        self._performance.entries.append(entry)
        return entry
