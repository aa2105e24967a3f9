"""Formats a rehearsal's results as text, and as an HTML page with a timeline."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Literal, NamedTuple

from stagefx.rehearsal.choreography_timing import ON_TIME_S
from stagefx.rehearsal.runner import RehearsalResult
from stagefx.rehearsal.scores import CueScore, Verdict
from stagefx.rehearsal.simulation import RehearsalFiredRecord
from stagefx.reports.html import HeadlineMetric, StatusBadge, Tone, write_page

_VERDICT_TONES: dict[Verdict, Tone] = {
    "safe": "good",
    "tight": "warn",
    "wrong moment": "bad",
    "missed": "bad",
    "never fired": "bad",
    "not reached": "plain",
}
_SOURCE_DESCRIPTIONS = {
    "go": "stepped past: it fires on GO only",
    "follow": "followed on",
    "timer": "fired by its timer",
}
_MAX_LISTED_NEAR_MISSES = 5
_TIMELINE_WIDTH_PX = 1040
_TICK_LABEL_WIDTH_PX = 30
_MIN_TICK_SPACING_PX = 60
_TICK_MULTIPLES = (1, 2, 5, 10, 30)
"""The tick intervals, as multiples of a second, a minute or an hour."""


class _TimelineInterval(NamedTuple):
    start_s: float
    end_s: float
    css_class: Literal["listening", "hit", "near-miss", "due", "fired"]
    tooltip: str


@dataclass(frozen=True, slots=True)
class _TimelineLane:
    """The timeline of one cue or trigger."""

    title: str
    verdict: StatusBadge
    is_choreography: bool
    threshold: float
    trace: Sequence[tuple[float, float]]
    intervals: Sequence[_TimelineInterval]


def format_rehearsal_lines(rehearsal: RehearsalResult) -> Iterator[str]:
    """Yield the text report of `rehearsal`: what fired, each cue's verdict, and a summary."""
    for fire in rehearsal.fires:
        yield f"{fire.at_s:8.2f} s  {fire.kind} {fire.name}: {_describe_fire(fire)}"
    yield ""
    for score in rehearsal.scores:
        yield f"{_format_title(score)}: {score.verdict}. {score.summary}"
        for miss in score.near_misses[:_MAX_LISTED_NEAR_MISSES]:
            suffix = f"; also taken for {', '.join(miss.competing_poses)}" if miss.competing_poses else ""
            yield f"    near miss at {miss.start_s:.1f} s: {miss.miss_reason}{suffix}"
        if (unlisted_count := len(score.near_misses) - _MAX_LISTED_NEAR_MISSES) > 0:
            yield f"    and {unlisted_count} more near misses"
    yield (
        f"{rehearsal.duration_s:.1f} s rehearsed, with a performer in"
        f" {rehearsal.performer_frame_count} of {rehearsal.frame_count} frames. Nothing was sent."
    )


def write_rehearsal_report(path: Path, rehearsal: RehearsalResult) -> None:
    """Write the HTML report of `rehearsal` to `path`."""
    px_per_s = _TIMELINE_WIDTH_PX / max(rehearsal.duration_s, 1.0)
    write_page(
        path,
        f"Rehearsal of {rehearsal.show_name}",
        "rehearsal.html",
        subtitle=f"{rehearsal.video_name}, {_format_timestamp(rehearsal.duration_s)} long",
        warnings=rehearsal.warnings,
        metrics=_build_headline_metrics(rehearsal),
        width=_TIMELINE_WIDTH_PX,
        px_per_s=px_per_s,
        timing_tolerance_s=ON_TIME_S,
        lanes=[_build_lane(score, rehearsal.fires) for score in rehearsal.scores],
        axis_ticks=_compute_axis_ticks(px_per_s),
        score_rows=[_build_score_row(score) for score in rehearsal.scores],
        near_miss_rows=_build_near_miss_rows(rehearsal.scores),
        fire_rows=[
            (_format_timestamp(fire.at_s, 2), f"{fire.kind} {fire.name}", _describe_fire(fire))
            for fire in rehearsal.fires
        ],
    )


def _describe_fire(fire: RehearsalFiredRecord) -> str:
    performer_text = f" by performer {fire.performer}" if fire.performer else ""
    if fire.source == "choreography":
        return f"fired{performer_text}, with confidence {fire.score:.2f}"
    return _SOURCE_DESCRIPTIONS.get(fire.source) or f"fired{performer_text}, scoring {fire.score:.2f}"


def _format_title(score: CueScore) -> str:
    return f"{score.kind} {score.name} {score.label}".strip() + f" ({score.condition_text})"


def _format_timestamp(time_s: float, decimal_count: int = 0) -> str:
    """Return `time_s` as minutes and zero-padded seconds, with `decimal_count` decimals."""
    minutes, seconds = divmod(round(time_s, decimal_count), 60)
    return f"{minutes:.0f}:{seconds:0{3 + decimal_count if decimal_count else 2}.{decimal_count}f}"


def _build_headline_metrics(rehearsal: RehearsalResult) -> list[HeadlineMetric]:
    verdict_counts = Counter(score.verdict for score in rehearsal.scores)
    return [
        *(
            HeadlineMetric(str(verdict_counts[verdict]), verdict, tone=tone)
            for verdict, tone in _VERDICT_TONES.items()
            if verdict_counts[verdict] or verdict == "safe"
        ),
        HeadlineMetric(
            f"{rehearsal.performer_frame_count / rehearsal.frame_count:.0%}", "performer in sight"
        ),
    ]


def _build_verdict_badge(score: CueScore) -> StatusBadge:
    return StatusBadge(score.verdict, _VERDICT_TONES[score.verdict])


def _build_score_row(score: CueScore) -> tuple[object, ...]:
    margin = "" if score.margin is None else f"{score.margin:.2f}"
    return _format_title(score), _build_verdict_badge(score), margin, score.summary


def _build_near_miss_rows(scores: Sequence[CueScore]) -> list[tuple[object, ...]]:
    misses = [(miss, score) for score in scores for miss in score.near_misses]
    return [
        (
            _format_timestamp(miss.start_s, 1),
            _format_title(score),
            miss.performer or "",
            miss.miss_reason,
            ", ".join(miss.competing_poses),
        )
        for miss, score in sorted(misses, key=lambda pair: pair[0].start_s)
    ]


def _compute_axis_ticks(px_per_s: float) -> list[tuple[int, str]]:
    """Return the time and label of each tick, at the smallest round interval that fits at `px_per_s`."""
    intervals_s = (60**exponent * multiple for exponent in count() for multiple in _TICK_MULTIPLES)
    step_s = next(interval_s for interval_s in intervals_s if interval_s * px_per_s >= _MIN_TICK_SPACING_PX)
    last_tick_s = int((_TIMELINE_WIDTH_PX - _TICK_LABEL_WIDTH_PX) / px_per_s)
    return [(at_s, _format_timestamp(at_s)) for at_s in range(0, last_tick_s + 1, step_s)]


def _build_lane(score: CueScore, fires: Sequence[RehearsalFiredRecord]) -> _TimelineLane:
    return _TimelineLane(
        title=_format_title(score),
        verdict=_build_verdict_badge(score),
        is_choreography=score.timing is not None,
        threshold=score.threshold,
        trace=score.trace,
        intervals=list(_iterate_intervals(score, fires)),
    )


def _iterate_intervals(score: CueScore, fires: Sequence[RehearsalFiredRecord]) -> Iterator[_TimelineInterval]:
    """Yield the marked intervals of `score` and its `fires`, from back to front."""
    for start_s, end_s in score.listening_spans:
        yield _TimelineInterval(start_s, end_s, "listening", "Listening")
    for hit in score.hits:
        yield _TimelineInterval(hit.start_s, hit.end_s, "hit", f"Held {hit.held_s:.2f} s")
    for miss in score.near_misses:
        yield _TimelineInterval(miss.start_s, miss.end_s, "near-miss", miss.miss_reason)
    if score.timing and (due_s := score.timing.due_s) is not None:
        tooltip = f"Due at {_format_timestamp(due_s, 2)}"
        yield _TimelineInterval(due_s - ON_TIME_S, due_s + ON_TIME_S, "due", tooltip)
    for fire in fires:
        if (fire.kind, fire.name) == (score.kind, score.name):
            tooltip = f"{_format_timestamp(fire.at_s, 2)} {_describe_fire(fire)}"
            yield _TimelineInterval(fire.at_s, fire.at_s, "fired", tooltip)
