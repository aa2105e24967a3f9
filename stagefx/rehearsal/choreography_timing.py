"""The timing error of each choreography cue, measured against an offline alignment of the recording."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from stagefx.choreography.alignment import find_crossing_times
from stagefx.core.actions import FiredKind
from stagefx.core.choreography import (
    MIN_CONFIDENCE,
    SAMPLE_RATE_HZ,
    FollowerKey,
    PositionEstimate,
    format_position,
)
from stagefx.cues.choreography.marks import ChoreographyMark, create_mark
from stagefx.cues.status import describe_condition
from stagefx.rehearsal.scores import TRACE_POINT_COUNT, CueScore, MarkTiming, Verdict
from stagefx.rehearsal.simulation import RehearsalFiredRecord, ShowSimulation
from stagefx.rehearsal.video_analysis import RecordingAlignment
from stagefx.show.schema.conditions import CueCondition

ON_TIME_S = 0.25
"""The error within which a choreography cue is on time."""


@dataclass(frozen=True)
class TimingConfig:
    """The tolerances by which a choreography cue is assessed, and the search for a better mark."""

    wrong_moment_s: float = 0.5
    neighborhood_s: float = 0.4
    """A position is reliable only if the follower was confident and on time for this long on either side."""
    max_suggestion_distance_s: float = 4.0
    suggestion_step_s: float = 0.1


_CONFIG = TimingConfig()


class _FollowedRecording:
    """One follower's live estimates beside the offline alignment of the same recording."""

    def __init__(
        self, estimates: Sequence[tuple[float, PositionEstimate]], alignment: RecordingAlignment
    ) -> None:
        self.alignment = alignment
        rows = [
            (at_s, estimate.position_s, estimate.tempo, estimate.confidence) for at_s, estimate in estimates
        ]
        self._times_s, self._positions_s, self._tempos, self._confidences = np.array(rows).T
        stride = -(-len(rows) // TRACE_POINT_COUNT)
        min_confidences = np.minimum.reduceat(self._confidences, np.arange(0, len(rows), stride))
        self.trace = tuple(
            zip(self._times_s[::stride].round(3).tolist(), min_confidences.tolist(), strict=True)
        )

    def find_times_s(self, position_s: float) -> list[float]:
        """Return each time of the recording at which the dance reaches `position_s`."""
        crossings_s = find_crossing_times(self.alignment.positions_s, position_s)
        return [self._times_s[0].item() + at_s for at_s in crossings_s]

    def get_aligned_positions_s(self, times_s: np.ndarray) -> np.ndarray:
        """Return the offline alignment's position at each of `times_s`."""
        indices = np.rint((times_s - self._times_s[0]) * SAMPLE_RATE_HZ).astype(int)
        return self.alignment.positions_s.take(indices, mode="clip")

    def describe_unreliable_position(self, position_s: float, at_s: float) -> str | None:
        """Return why `position_s`, which the recording reaches at `at_s`, is unreliable, or None."""
        frames = slice(
            *self._times_s.searchsorted((at_s - _CONFIG.neighborhood_s, at_s + _CONFIG.neighborhood_s))
        )
        if (confidence := self._confidences[frames].min(initial=1.0)) < MIN_CONFIDENCE:
            return f"the follower's confidence falls to {confidence:.0%} there"
        errors_s = self._positions_s[frames] - self.get_aligned_positions_s(self._times_s[frames])
        if not (np.abs(errors_s) <= ON_TIME_S * self._tempos[frames].clip(min=1)).all():
            return "the follower drifts there"
        intervals = self.alignment.unreliable_intervals
        cause = next(
            (interval.cause for interval in intervals if interval.start_s < position_s < interval.end_s), None
        )
        return cause and f"the run-through has {cause} there"

    def suggest_position_s(self, position_s: float, bounds_s: tuple[float, float]) -> float | None:
        """Return the reliable position nearest to `position_s` within `bounds_s`, or None."""
        step_count = round(_CONFIG.max_suggestion_distance_s / _CONFIG.suggestion_step_s)
        for step in sorted(range(-step_count, step_count + 1), key=abs)[1:]:
            candidate_s = round(position_s + step * _CONFIG.suggestion_step_s, 1)
            times_s = self.find_times_s(candidate_s) if bounds_s[0] < candidate_s < bounds_s[1] else []
            if times_s and not any(self.describe_unreliable_position(candidate_s, at_s) for at_s in times_s):
                return candidate_s
        return None


def add_timing_scores(
    simulation: ShowSimulation,
    pose_scores: Sequence[CueScore],
    alignments: Mapping[FollowerKey, RecordingAlignment],
) -> Iterator[CueScore]:
    """Yield the score of each cue and trigger of `simulation`, from `pose_scores` or from `alignments`."""
    compiled_show, fires = simulation.compiled_show, simulation.group_fires()
    scores_by_name = {(score.kind, score.name): score for score in pose_scores}

    @cache
    def get_take(key: FollowerKey) -> _FollowedRecording:
        return _FollowedRecording(simulation.estimates[key], alignments[key])

    def create_score(
        kind: FiredKind,
        name: str,
        label: str,
        condition: CueCondition,
        mark: ChoreographyMark | None,
        bounds_s: tuple[float, float],
    ) -> CueScore:
        if mark is None:
            return scores_by_name[kind, name]
        recording = get_take(mark.key)
        if condition.has_gesture:
            return _check_pose_window(scores_by_name[kind, name], mark, recording, fires[kind, name])
        verdict, summary, timing = _assess_timing(mark, recording, fires[kind, name], bounds_s)
        return CueScore(
            kind=kind,
            name=name,
            label=label,
            condition_text=describe_condition(condition),
            threshold=MIN_CONFIDENCE,
            hold_s=0.0,
            verdict=verdict,
            summary=summary,
            trace=recording.trace,
            timing=timing,
        )

    for index, cue in enumerate(compiled_show.cues):
        if condition := cue.config.when:
            neighbors = compiled_show.cues[index - 1] if index else None, compiled_show.get_cue(index + 1)
            previous_mark, next_mark = (
                other.mark
                if other and other.mark and other.mark.key.choreography == condition.choreography
                else None
                for other in neighbors
            )
            bounds_s = (
                previous_mark.at_s if previous_mark else 0.0,
                next_mark.at_s if next_mark and not next_mark.is_reprise else np.inf,
            )
            yield create_score("cue", cue.config.number, cue.config.label, condition, cue.mark, bounds_s)
    for trigger in compiled_show.show.triggers:
        yield create_score(
            "trigger", trigger.name, "", trigger.when, create_mark(trigger.when), (0.0, np.inf)
        )


def _assess_timing(
    mark: ChoreographyMark,
    recording: _FollowedRecording,
    fires: Sequence[RehearsalFiredRecord],
    bounds_s: tuple[float, float],
) -> tuple[Verdict, str, MarkTiming]:
    """Return the verdict, summary and timing of the worst of `fires` for `mark` in `recording`.

    An empty `fires` is assessed too. `bounds_s` limits the position that may be suggested instead.
    """
    times_s, mark_text = recording.find_times_s(mark.at_s), format_position(mark.at_s)
    fired_s = [fire.at_s for fire in fires if fire.source == "choreography"]
    if not times_s:
        timing = MarkTiming(mark.at_s, None, fired_s[0] if fired_s else None, None, None)
        if fired_s:
            return (
                "wrong moment",
                f"Fired at {fired_s[0]:.1f} s, but {mark_text} was not found in the take.",
                timing,
            )
        return "not reached", f"{mark_text} was not found in the take.", timing

    pairs = [(at_s, min(times_s, key=lambda due_s: abs(due_s - mark.lead_s - at_s))) for at_s in fired_s]
    worst_s, due_s = max(
        pairs, key=lambda pair: abs(pair[1] - mark.lead_s - pair[0]), default=(None, times_s[0])
    )
    error_s = None if worst_s is None else round(worst_s + mark.lead_s - due_s, 3)
    weakness = recording.describe_unreliable_position(mark.at_s, due_s)
    verdict: Verdict
    if error_s is None:
        verdict, summary = "missed", f"It was due at {due_s:.1f} s"
        summary += "" if weakness else ", but was not listening then"
    else:
        summary = f"Fired {abs(error_s):.2f} s {'late' if error_s > 0 else 'early'}"
        is_reliable = abs(error_s) <= ON_TIME_S and weakness is None
        verdict = (
            "wrong moment" if abs(error_s) > _CONFIG.wrong_moment_s else "safe" if is_reliable else "tight"
        )
    suggested_s = None
    if verdict != "safe" and (weakness or error_s is not None):
        suggested_s = recording.suggest_position_s(mark.at_s, bounds_s)
        remedy = (
            "Teach a further take, or keep it on GO"
            if suggested_s is None
            else f"Use at: {format_position(suggested_s)}"
        )
        summary += f"{f'; {weakness}' if weakness else ''}. {remedy}"
    return verdict, f"{summary}.", MarkTiming(mark.at_s, round(due_s, 3), worst_s, error_s, suggested_s)


def _check_pose_window(
    score: CueScore,
    mark: ChoreographyMark,
    recording: _FollowedRecording,
    fires: Sequence[RehearsalFiredRecord],
) -> CueScore:
    """Return `score`, with the verdict "wrong moment" if a pose fired outside the window of `mark`.

    Each pose fire in `fires` is located with the offline alignment of `recording`.
    """
    fired_s = np.array([fire.at_s for fire in fires if fire.source == "pose"])
    positions_s = recording.get_aligned_positions_s(fired_s)
    is_inside = (mark.start_s - _CONFIG.wrong_moment_s <= positions_s) & (
        positions_s <= mark.end_s + _CONFIG.wrong_moment_s
    )
    if is_inside.all():
        return score
    summary = (
        f"Fired at {fired_s[~is_inside][0]:.1f} s, when the dance was not near {format_position(mark.at_s)}."
    )
    return replace(score, verdict="wrong moment", summary=summary)
