"""The summary that is printed at the end of a run, and text formatting that reports share with it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import override


def format_elapsed_time(duration_s: float) -> str:
    """Return `duration_s` as hours, minutes and seconds, such as "1:02:03"."""
    minutes, seconds = divmod(round(duration_s), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"


def replace_control_characters(text: str) -> str:
    """Return `text` with "?" for each control character, since names come from files and desks."""
    return "".join(character if character.isprintable() or character == "\n" else "?" for character in text)


@dataclass(frozen=True)
class RunSummary:
    """The totals of one run. `str()` formats them as a table."""

    duration_s: float
    counts: Mapping[str, int]
    """Keyed by `cue`, `trigger`, `missed`, and each state of a delivery."""
    frame_count: int
    dropped_frame_count: int
    median_latency_ms: float
    p95_latency_ms: float
    overrun_count: int
    budget_ms: float
    provider: str
    journal_path: str

    @override
    def __str__(self) -> str:
        rows = {
            "Ran for": format_elapsed_time(self.duration_s),
            "Cues": self._format_counts(cue="fired", missed="missed"),
            "Triggers": self._format_counts(trigger="fired"),
            "Commands": self._format_counts(
                sent="sent", confirmed="confirmed", unconfirmed="unconfirmed", failed="failed"
            ),
        }
        if self.frame_count:
            rows["Frames"] = f"{self.frame_count} on {self.provider}, {self.dropped_frame_count} dropped"
            rows["Latency"] = (
                f"median {self.median_latency_ms:.1f} ms, 95th percentile {self.p95_latency_ms:.1f} ms, "
                f"{self.overrun_count} overruns of the {self.budget_ms:g} ms budget"
            )
        rows["Journal"] = self.journal_path
        return "\n".join(f"{heading:<9} {text}" for heading, text in rows.items())

    def _format_counts(self, **labels_by_key: str) -> str:
        return ", ".join(f"{self.counts.get(key, 0)} {label}" for key, label in labels_by_key.items())
