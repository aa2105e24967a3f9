"""The verdict on a pose condition, and the search for a safer threshold and hold."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

from stagefx.cues.condition_matcher import ConditionMatcher
from stagefx.rehearsal.candidate_segments import CandidateSegment
from stagefx.rehearsal.scores import ConditionSetting, Verdict
from stagefx.rehearsal.simulation import RehearsalFiredRecord

_MAX_LISTED_TIMES = 3


@dataclass(frozen=True)
class AdviceConfig:
    """The tolerances that define a safe setting, and the range of alternatives to search."""

    score_tolerance: float = 0.05
    hold_tolerance_s: float = 0.2
    """A setting is safe if an error of this size, or of `score_tolerance`, changes no outcome."""
    candidate_holds_s: tuple[float, ...] = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.8, 1.0, 1.5)
    threshold_steps: range = range(-3, 9)
    """The offsets from the show's threshold, in units of `score_tolerance`."""
    hold_step_s: float = 0.15
    """The change of hold that counts as large as one threshold step."""


_CONFIG = AdviceConfig()


@dataclass(frozen=True)
class ConditionEvidence:
    """The candidate segments of one cue or trigger, grouped by outcome."""

    matcher: ConditionMatcher
    fires: Sequence[RehearsalFiredRecord]
    hits: Sequence[CandidateSegment]
    near_misses: Sequence[CandidateSegment]
    off_standby_matches: Sequence[CandidateSegment]

    @property
    def setting(self) -> ConditionSetting:
        return ConditionSetting(self.matcher.condition.threshold, self.matcher.condition.hold)

    @property
    def margin(self) -> float | None:
        """The largest threshold increase that keeps every hit. None without a hit or without a pose."""
        if not self.hits or not any(self.matcher.stages):
            return None
        return max(0.0, round(min(hit.max_firing_threshold for hit in self.hits) - self.setting.threshold, 2))


class ConditionAssessment(NamedTuple):
    """A verdict, a safer setting if there is one, and both in sentences for the user."""

    verdict: Verdict
    advice: ConditionSetting | None
    summary: str


def assess_condition(evidence: ConditionEvidence, has_listened: bool) -> ConditionAssessment:
    """Return the assessment of `evidence`. `has_listened` is false for a cue that never reached standby."""
    if not has_listened:
        matches = evidence.off_standby_matches
        detail = f"; its pose shows at {_format_start_times(matches)}" if matches else ""
        return ConditionAssessment("not reached", None, f"It never got to listen{detail}.")
    if not evidence.hits:
        return ConditionAssessment("never fired", *_build_no_hit_advice(evidence))
    return _assess_hits(evidence)


def explain_miss(segment: CandidateSegment) -> str:
    """Return the reason why `segment` did not fire."""
    stage_count, condition = len(segment.matcher.stages), segment.matcher.condition
    if segment.satisfies_condition:
        return "already held when listening began, or too soon after the last firing"
    if segment.peak_score < condition.threshold:
        return f"scored {segment.peak_score:.2f} of {condition.threshold:.2f}"
    if segment.completed_stage_count + 1 < stage_count or (condition.sequence and not segment.held_s):
        return f"got through {segment.completed_stage_count} of {stage_count} in the sequence"
    if segment.held_s >= condition.hold:
        return "never came to rest in it for long enough"
    return f"held {segment.held_s:.2f} s of {condition.hold:.2f} s"


def _assess_hits(evidence: ConditionEvidence) -> ConditionAssessment:
    hits, matcher = evidence.hits, evidence.matcher
    outcome = "Fired" if evidence.margin is None else f"Fired with a margin of {evidence.margin:.2f}"
    if not matcher.ends_in_movement:
        outcome += f", held {min(hit.held_s for hit in hits):.1f} s"
    if len(evidence.fires) > len(hits):
        remedy = f"lengthen `release` ({round(1000 * matcher.condition.release)}ms now) or `cooldown`"
        return ConditionAssessment("tight", None, f"{outcome}, but more than once in one pose: {remedy}.")
    # A miss that satisfies the condition was blocked for a reason that no threshold or hold changes.
    negatives = [segment for segment in evidence.near_misses if not segment.satisfies_condition]
    advice = _find_nearest_setting(evidence.setting, lambda setting: _is_safe(setting, hits, negatives))
    if advice == evidence.setting:
        return ConditionAssessment("safe", None, f"{outcome}.")
    if near_fires := [segment for segment in negatives if not _is_safe(evidence.setting, [], [segment])]:
        risk, alternative = (
            f"It nearly fired at {_format_start_times(near_fires)}",
            "Give it a `listen` window",
        )
    else:
        risk, alternative = "It only just fired", "Hold it longer"
    remedy = f"Use {advice}" if advice else f"{alternative}, or teach it again from this camera"
    return ConditionAssessment("tight", advice, f"{outcome}. {risk}. {remedy}.")


def _build_no_hit_advice(evidence: ConditionEvidence) -> tuple[ConditionSetting | None, str]:
    timer_note = "".join(f" A timer took it at {fire.at_s:.1f} s." for fire in evidence.fires)
    if not evidence.near_misses:
        matches = evidence.off_standby_matches
        detail = f" It shows at {_format_start_times(matches)}." if matches else ""
        return None, f"Nothing came near it while it listened.{detail}{timer_note}"
    best = max(
        evidence.near_misses, key=lambda miss: (miss.max_firing_threshold, miss.held_s, miss.peak_score)
    )
    outcome = f"It came nearest at {best.start_s:.1f} s: {explain_miss(best)}."
    if best.satisfies_condition:
        return None, f"{outcome} Leave the pose and take it again.{timer_note}"
    others = [segment for segment in evidence.near_misses if segment is not best]
    advice = _find_nearest_setting(evidence.setting, lambda setting: _is_safe(setting, [best], others))
    advice = advice or _find_nearest_setting(evidence.setting, lambda setting: _is_safe(setting, [best], []))
    if not advice:
        remedy = "hold it longer and stiller, or teach it again from this camera"
    elif extra_fires := [other for other in others if other.would_fire(advice.threshold, advice.hold_s)]:
        remedy = f"use {advice}, which also takes the pose at {_format_start_times(extra_fires)}"
    else:
        remedy = f"use {advice}"
    return advice, f"{outcome} If that was the moment, {remedy}.{timer_note}"


def _is_safe(
    setting: ConditionSetting, positives: Sequence[CandidateSegment], negatives: Sequence[CandidateSegment]
) -> bool:
    """Return whether all `positives` fire and no `negatives` do, throughout the tolerance of `setting`."""
    threshold, hold_s = setting.threshold, setting.hold_s
    score_tolerance, hold_tolerance_s = _CONFIG.score_tolerance, _CONFIG.hold_tolerance_s
    stricter = (threshold + score_tolerance, hold_s), (threshold, hold_s + hold_tolerance_s)
    looser = (threshold - score_tolerance, hold_s), (threshold, max(0.0, hold_s - hold_tolerance_s))
    return all(segment.would_fire(*values) for segment, values in product(positives, stricter)) and not any(
        segment.would_fire(*values) for segment, values in product(negatives, looser)
    )


def _find_nearest_setting(
    current: ConditionSetting, is_acceptable: Callable[[ConditionSetting], bool]
) -> ConditionSetting | None:
    thresholds = [round(current.threshold + _CONFIG.score_tolerance * n, 2) for n in _CONFIG.threshold_steps]
    candidates = [
        ConditionSetting(threshold, hold_s)
        for threshold, hold_s in product(thresholds, (current.hold_s, *_CONFIG.candidate_holds_s))
        if 0 < threshold < 1
    ]

    def measure_distance(setting: ConditionSetting) -> float:
        threshold_steps = abs(setting.threshold - current.threshold) / _CONFIG.score_tolerance
        return threshold_steps + abs(setting.hold_s - current.hold_s) / _CONFIG.hold_step_s

    return next(filter(is_acceptable, sorted(candidates, key=measure_distance)), None)


def _format_start_times(segments: Sequence[CandidateSegment]) -> str:
    text = ", ".join(f"{segment.start_s:.1f} s" for segment in segments[:_MAX_LISTED_TIMES])
    omitted_count = len(segments) - _MAX_LISTED_TIMES
    return f"{text} and {omitted_count} more times" if omitted_count > 0 else text
