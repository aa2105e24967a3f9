"""Scores the cues and triggers of a simulated show whose conditions are poses, movements or zones."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise

from stagefx.core.actions import FiredKind
from stagefx.cues.compilation.compiler import CompiledTrigger
from stagefx.cues.condition_matcher import ConditionMatcher
from stagefx.cues.status import describe_condition
from stagefx.rehearsal.advice import ConditionEvidence, assess_condition, explain_miss
from stagefx.rehearsal.candidate_segments import CandidateSegment, FrameIndex, score_frame
from stagefx.rehearsal.scores import TRACE_POINT_COUNT, CueScore, ScoreTrace, SegmentScore, TimeSpan
from stagefx.rehearsal.simulation import RehearsalFiredRecord, ShowSimulation, StandbyInterval
from stagefx.show.schema.conditions import CueCondition


def score_simulation(simulation: ShowSimulation) -> list[CueScore]:
    """Return a score for each cue of `simulation` that has a matcher, and then for each such trigger."""
    compiled_show, scorer = simulation.compiled_show, _ConditionScorer(simulation)
    end_marker = StandbyInterval(simulation.frames[-1].captured_s, -1, False)
    intervals = [
        (interval, (interval.start_s, following.start_s))
        for interval, following in pairwise([*simulation.standby_intervals, end_marker])
    ]
    spans_by_cue_index: dict[int, list[TimeSpan]] = defaultdict(list)
    for interval, span in intervals:
        if interval.is_listening:
            spans_by_cue_index[interval.standby_index].append(span)
    scores = [
        scorer.create_score(
            "cue", cue.config.number, cue.config.label, cue.matcher, spans_by_cue_index[index]
        )
        for index, cue in enumerate(compiled_show.cues)
        if cue.matcher
    ]
    for trigger in compiled_show.triggers:
        spans = _find_trigger_spans(simulation, trigger, intervals)
        scores.append(scorer.create_score("trigger", trigger.config.name, "", trigger.matcher, spans))
    return scores


def _find_trigger_spans(
    simulation: ShowSimulation,
    trigger: CompiledTrigger,
    intervals: Iterable[tuple[StandbyInterval, TimeSpan]],
) -> list[TimeSpan]:
    """Return the time spans of `simulation` in which `trigger` was active.

    These are the standby `intervals` in its range of cues, limited to its mark's window if it has one.
    """
    active_spans = [span for interval, span in intervals if interval.standby_index in trigger.active_range]
    if not active_spans:
        return []
    start_s, end_s = active_spans[0][0], active_spans[-1][1]
    if trigger.mark:
        return [span for span in simulation.find_window_spans(trigger.mark) if start_s <= span[0] < end_s]
    return [(start_s, end_s)]


class _ConditionScorer:
    """Scores conditions against one simulation. Cues with equal conditions share their analysis."""

    def __init__(self, simulation: ShowSimulation) -> None:
        self._frame_index = FrameIndex(simulation.frames)
        self._fires = simulation.group_fires()
        self._analyses: dict[CueCondition, tuple[list[CandidateSegment], ScoreTrace]] = {}

    def create_score(
        self, kind: FiredKind, name: str, label: str, matcher: ConditionMatcher, spans: Sequence[TimeSpan]
    ) -> CueScore:
        """Return the score of the cue or trigger `name`, whose `matcher` was active during `spans`.

        `kind` says which of the two it is. `label` is copied to the score.
        """
        condition = matcher.condition
        if condition not in self._analyses:
            self._analyses[condition] = self._frame_index.find_segments(matcher), self._compute_trace(matcher)
        segments, trace = self._analyses[condition]
        evidence = _group_segments(matcher, segments, spans, self._fires[kind, name])
        verdict, advice, summary = assess_condition(evidence, has_listened=bool(spans))
        if not (evidence.hits or evidence.near_misses):
            summary += _describe_best_score(trace, spans)
        if (
            not evidence.hits
            and (mirror_s := self._frame_index.measure_mirror_only_s(matcher)) > condition.hold
        ):
            summary += f" Only its mirror image showed for {mirror_s:.1f} s; teach it without --sided."
        return CueScore(
            kind=kind,
            name=name,
            label=label,
            condition_text=describe_condition(condition),
            threshold=condition.threshold,
            hold_s=condition.hold,
            verdict=verdict,
            summary=summary,
            trace=trace,
            listening_spans=tuple(spans),
            hits=tuple(_measure_segment(hit, "") for hit in evidence.hits),
            near_misses=tuple(_measure_segment(miss, explain_miss(miss)) for miss in evidence.near_misses),
            off_standby_matches_s=tuple(segment.start_s for segment in evidence.off_standby_matches),
            margin=evidence.margin,
            advice=advice,
        )

    def _compute_trace(self, matcher: ConditionMatcher) -> ScoreTrace:
        """Return the score of `matcher` over time, downsampled by the maximum so that peaks are kept."""
        frames = self._frame_index.frames
        stride = -(-len(frames) // TRACE_POINT_COUNT)
        peaks = [0.0] * len(frames[::stride])
        for index in self._frame_index.find_frame_indices(matcher.pose_names):
            peaks[index // stride] = max(peaks[index // stride], score_frame(matcher, frames[index]))
        points = zip(frames[::stride], peaks, strict=True)
        return tuple((round(frame.captured_s, 3), round(peak, 3)) for frame, peak in points)


def _group_segments(
    matcher: ConditionMatcher,
    segments: Iterable[CandidateSegment],
    spans: Sequence[TimeSpan],
    fires: Sequence[RehearsalFiredRecord],
) -> ConditionEvidence:
    fired_s = [fire.at_s for fire in fires if fire.source == "pose"]
    hits, near_misses, off_standby_matches = [], [], []
    for segment in segments:
        overlap = next(
            (span for span in spans if segment.start_s < span[1] and segment.end_s >= span[0]), None
        )
        if bisect_right(fired_s, segment.end_s) > bisect_left(fired_s, segment.start_s):
            # Frames before listening began could not count. Frames after the fire are the safety margin.
            hits.append((overlap and segment.clip_to_span(overlap[0], segment.end_s)) or segment)
        elif overlap:
            if near_miss := segment.clip_to_span(*overlap):
                near_misses.append(near_miss)
        elif segment.satisfies_condition:
            off_standby_matches.append(segment)
    return ConditionEvidence(matcher, fires, hits, near_misses, off_standby_matches)


def _describe_best_score(trace: ScoreTrace, spans: Sequence[TimeSpan]) -> str:
    """Return a sentence on the highest score of `trace` within `spans`, or "" if that score is 0."""
    points = (
        (score, at_s) for at_s, score in trace if any(start_s <= at_s < end_s for start_s, end_s in spans)
    )
    score, at_s = max(points, default=(0, 0))
    return f" Its best score was {score:.2f}, at {at_s:.1f} s." if score else ""


def _measure_segment(segment: CandidateSegment, miss_reason: str) -> SegmentScore:
    return SegmentScore(
        start_s=segment.start_s,
        end_s=segment.end_s,
        peak_score=round(segment.peak_score, 3),
        max_firing_threshold=round(segment.max_firing_threshold, 3),
        held_s=round(segment.held_s, 3),
        performer=segment.performer_number,
        competing_poses=segment.competing_poses,
        miss_reason=miss_reason,
    )
