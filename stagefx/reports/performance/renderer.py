"""Formats the record of a performance as text and as an HTML page."""

from pathlib import Path

from stagefx.reports.html import HeadlineMetric, StatusBadge, Tone, write_page
from stagefx.reports.performance.journal_parser import EntryKind, PerformanceEntry, PerformanceRecord
from stagefx.runtime.run_summary import format_elapsed_time, replace_control_characters

_TABLE_HEADER = ("Time", "What", "Source", "Score", "Delay", "Commands", "Detail")
_MAX_TEXT_COLUMN_WIDTH = 30
_NAME_PREFIXES: dict[EntryKind, str] = {"cue": "cue ", "trigger": "trigger ", "missed": "MISSED cue "}
_KIND_TONES: dict[EntryKind, Tone] = {"missed": "bad", "dropout": "warn"}
_DELIVERY_TONES: dict[str, Tone] = {"confirmed": "good", "unconfirmed": "warn", "failed": "bad"}
_TIMELINE_LANES: tuple[tuple[str, str, EntryKind], ...] = (
    ("Cues", "good", "cue"),
    ("Triggers", "ink", "trigger"),
    ("Missed", "bad", "missed"),
    ("Dropouts", "warn", "dropout"),
)
"""The title, CSS colour variable and entry kind of each lane."""


def format_performance_text(performance: PerformanceRecord) -> str:
    """Return the entries and metrics of `performance` as aligned text that is safe to print."""
    rows: list[list[str]] = [list(_TABLE_HEADER)]
    rows += [[" ".join(cell.split()) for cell in _format_cells(entry)] for entry in performance.entries]
    widths = [min(_MAX_TEXT_COLUMN_WIDTH, max(map(len, column))) for column in zip(*rows, strict=True)]
    lines = [
        f"{performance.show_name}: {_format_subtitle(performance)}",
        "",
        *("  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in rows),
        "",
        *(f"{metric.label}: {metric.value} ({metric.detail})" for metric in _compute_metrics(performance)),
    ]
    return replace_control_characters("\n".join(lines))


def write_performance_report(path: Path, performance: PerformanceRecord) -> None:
    """Write the HTML report of `performance` to `path`."""
    write_page(
        path,
        f"Show report: {performance.show_name}",
        "performance.html",
        subtitle=_format_subtitle(performance),
        metrics=_compute_metrics(performance),
        lanes=[(title, color, performance.get_entries(kind)) for title, color, kind in _TIMELINE_LANES],
        duration_s=performance.duration_s,
        start_label=format_elapsed_time(0),
        end_label=format_elapsed_time(performance.duration_s),
        header=_TABLE_HEADER,
        rows=[_build_html_row(entry) for entry in performance.entries],
    )


def _format_cells(entry: PerformanceEntry) -> list[str]:
    """Return the text of `entry` for each column of `_TABLE_HEADER`."""
    return [
        entry.time_of_day,
        _NAME_PREFIXES.get(entry.kind, "") + entry.name,
        entry.source,
        "" if entry.score is None else f"{entry.score:.2f}",
        "" if entry.delay_ms is None else f"{entry.delay_ms:.0f} ms",
        entry.delivery_state,
        entry.detail + ("" if entry.duration_s is None else f" (for {entry.duration_s:.1f} s)"),
    ]


def _build_html_row(entry: PerformanceEntry) -> list[str | StatusBadge]:
    time_of_day, name, source, score, delay, delivery, detail = _format_cells(entry)
    name_cell = StatusBadge(name, _KIND_TONES[entry.kind]) if entry.kind in _KIND_TONES else name
    delivery_cell = StatusBadge(delivery, _DELIVERY_TONES.get(delivery, "plain")) if delivery else ""
    return [time_of_day, name_cell, source, score, delay, delivery_cell, detail]


def _format_subtitle(performance: PerformanceRecord) -> str:
    return (
        f"{performance.started_at:%Y-%m-%d %H:%M}, running for {format_elapsed_time(performance.duration_s)}"
    )


def _compute_metrics(performance: PerformanceRecord) -> list[HeadlineMetric]:
    cues, triggers = performance.get_entries("cue"), performance.get_entries("trigger")
    missed_cues, dropouts = performance.get_entries("missed"), performance.get_entries("dropout")
    vision_cue_count = sum(entry.source in ("pose", "choreography") for entry in cues)
    undelivered_count = sum(entry.delivery_state in ("failed", "unconfirmed") for entry in cues + triggers)
    max_dropout_s = max((entry.duration_s or 0 for entry in dropouts), default=0)
    metrics = [
        HeadlineMetric(
            str(len(cues)), "Cues fired", f"{vision_cue_count} by the dance; triggers fired: {len(triggers)}"
        ),
        HeadlineMetric(
            str(len(missed_cues)),
            "Cues missed",
            f"failed or unconfirmed: {undelivered_count}",
            "bad" if missed_cues or undelivered_count else "good",
        ),
        HeadlineMetric(
            str(len(dropouts)),
            "Dropouts",
            f"the longest {max_dropout_s:.1f} s",
            "warn" if dropouts else "good",
        ),
    ]
    if latencies := performance.latencies:
        detail = (
            f"95% within {latencies.get_percentile_ms(0.95):.1f} ms;"
            f" {performance.overrun_count} of {len(latencies)} frames over budget"
        )
        metrics.append(HeadlineMetric(f"{latencies.get_percentile_ms(0.5):.1f} ms", "Median latency", detail))
    return metrics
