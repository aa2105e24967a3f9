"""The operator's log of what has happened, and the list of active faults."""

import time
from collections import Counter, deque
from collections.abc import Callable, Mapping

from stagefx.core.actions import CancelledCueRecord, FiredRecord, MissedCueRecord, OperatorNotice
from stagefx.core.clock import get_time_s
from stagefx.core.console_commands import DeliveryReport
from stagefx.core.diagnostics.redaction import redact_secrets
from stagefx.journal.writer import JournalWriter
from stagefx.runtime.snapshot import LogLineKind, OperatorLogLine

MAX_LOG_LINES = 50

ActiveFaults = Mapping[str, str]
"""Messages keyed by subject. The subject is stable while the message, which may hold a number, changes."""

FIRE_SOURCE_DESCRIPTIONS = {
    "pose": "a pose",
    "choreography": "the choreography",
    "go": "GO",
    "desk": "the desk",
    "timer": "its timer",
    "follow": "following on",
}
MISSED_OUTCOME_DESCRIPTIONS = {
    "wait": "it is still waiting",
    "alert": "GO takes it",
    "fire": "its timer fires it",
    "skip": "it is skipped",
}


class OperatorLog:
    """Keeps the latest log lines, the active faults and the run's totals. Each new line calls `on_line`."""

    def __init__(self, journal: JournalWriter, on_line: Callable[[], None]) -> None:
        self.lines: deque[OperatorLogLine] = deque(maxlen=MAX_LOG_LINES)
        self.active_faults: ActiveFaults = {}
        self.counts: Counter[str] = Counter()
        """The totals for `RunSummary.counts`."""
        self._journal, self._on_line = journal, on_line

    def log_message(self, text: str) -> None:
        """Add `text` to the log and the journal as a notice."""
        self._write_row(log=redact_secrets(text), warning=False)
        self.add_line(text, "notice")

    def log_warning(self, text: str) -> None:
        """Add `text` to the log and the journal as a warning."""
        self._write_row(log=redact_secrets(text), warning=True)
        self.add_line(text, "warning")

    def log_record(self, record: FiredRecord | MissedCueRecord | CancelledCueRecord | OperatorNotice) -> None:
        """Count and log `record`. It is not journalled here, because it is part of its event's row."""
        match record:
            case OperatorNotice():
                self.add_line(record.text, "warning" if record.is_warning else "notice")
            case FiredRecord():
                self.counts[record.kind] += 1
                self.add_line(_format_fired_record(record), "fired")
            case MissedCueRecord(cue=cue, outcome=outcome):
                self.counts["missed"] += 1
                self.add_line(f"Cue {cue} was missed; {MISSED_OUTCOME_DESCRIPTIONS[outcome]}", "warning")
            case CancelledCueRecord(cue=cue):
                if self.counts["cue"]:  # A recovery retracts cues that the previous run counted.
                    self.counts["cue"] -= 1
                self.counts["missed"] += 1
                self.add_line(f"Cue {cue} was cancelled during its pre-wait, and sent nothing", "warning")

    def log_delivery(self, delivery: DeliveryReport) -> None:
        """Count and journal `delivery`, and log it if the command failed or was not confirmed."""
        self._write_row(delivery=delivery)
        self.counts[delivery.state] += 1
        if delivery.state in ("failed", "unconfirmed"):
            outcome = "failed" if delivery.state == "failed" else "was not confirmed"
            self.add_line(f"A command to {delivery.output_name} {outcome}: {delivery.reason}", "warning")

    def update_faults(self, faults: ActiveFaults) -> None:
        """Replace the active faults with `faults`, logging each once when it begins and once when it ends."""
        for subject in self.active_faults:
            if subject not in faults:
                self._write_row(cleared=redact_secrets(subject))
                self.add_line(f"Cleared: {subject}", "notice")
        for subject, text in faults.items():
            if subject not in self.active_faults:
                self._write_row(problem=redact_secrets(subject), text=redact_secrets(text))
                self.add_line(text, "warning")
        self.active_faults = faults

    def add_line(self, text: str, kind: LogLineKind) -> None:
        """Append a line of `kind` with `text` to the log, but not to the journal."""
        number = self.lines[-1].number + 1 if self.lines else 1
        self.lines.append(OperatorLogLine(number, time.strftime("%H:%M:%S"), text, kind))
        self._on_line()

    def _write_row(self, **fields: object) -> None:
        self._journal.write({"at_s": get_time_s(), **fields}, is_urgent=True)


def _format_fired_record(record: FiredRecord) -> str:
    text = f"{record.kind.title()} {record.name} fired by {FIRE_SOURCE_DESCRIPTIONS[record.source]}"
    if record.score is None or record.delay_s is None:
        return text
    score_label = "confidence" if record.source == "choreography" else "score"
    return f"{text} ({score_label} {record.score:.2f}, {1000 * record.delay_s:.0f} ms)"
