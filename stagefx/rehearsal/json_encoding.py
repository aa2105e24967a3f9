"""A rehearsal as JSON, for `rehearse --json` and the studio. The keys are a public format."""

from collections.abc import Iterator
from typing import Any

from stagefx.rehearsal.runner import RehearsalResult
from stagefx.rehearsal.scores import CueScore, MarkTiming, SegmentScore

JsonObject = dict[str, Any]


def encode_rehearsal_rows(rehearsal: RehearsalResult) -> Iterator[JsonObject]:
    """Yield a row for each fire and each score of `rehearsal`. Only a fire has the key `cue` or `trigger`."""
    timings = {(score.kind, score.name): score.timing for score in rehearsal.scores if score.timing}
    for fire in rehearsal.fires:
        time_s = round(fire.at_s, 3)
        if fire.source == "go":
            yield {"time": time_s, "stepped_past": fire.name}
            continue
        row = {
            "time": time_s,
            fire.kind: fire.name,
            "source": fire.source,
            "score": fire.score and round(fire.score, 3),
            "performer": fire.performer,
        }
        if (timing := timings.get((fire.kind, fire.name))) and timing.fired_s == fire.at_s:
            row["error_s"] = timing.error_s
        yield row
    yield from map(_encode_score, rehearsal.scores)


def encode_rehearsal(rehearsal: RehearsalResult) -> JsonObject:
    """Return the whole of `rehearsal`, with each score's trace."""
    return {
        "show": rehearsal.show_name,
        "video": rehearsal.video_name,
        "duration_s": rehearsal.duration_s,
        "frames": rehearsal.frame_count,
        "frames_with_performer": rehearsal.performer_frame_count,
        "fires": [
            {
                "at_s": fire.at_s,
                "kind": fire.kind,
                "name": fire.name,
                "source": fire.source,
                "score": fire.score,
                "performer": fire.performer,
            }
            for fire in rehearsal.fires
        ],
        "scores": [_encode_score(score) | {"trace": score.trace} for score in rehearsal.scores],
        "warnings": rehearsal.warnings,
    }


def _encode_score(score: CueScore) -> JsonObject:
    return {
        "kind": score.kind,
        "name": score.name,
        "label": score.label,
        "listens_for": score.condition_text,
        "threshold": score.threshold,
        "hold_s": score.hold_s,
        "verdict": score.verdict,
        "summary": score.summary,
        "listened": score.listening_spans,
        "hits": [_encode_segment(segment) for segment in score.hits],
        "near_misses": [_encode_segment(segment) for segment in score.near_misses],
        "elsewhere_s": score.off_standby_matches_s,
        "margin": score.margin,
        "advice": score.advice and {"threshold": score.advice.threshold, "hold_s": score.advice.hold_s},
        "timing": score.timing and _encode_timing(score.timing),
    }


def _encode_segment(segment: SegmentScore) -> JsonObject:
    return {
        "start_s": segment.start_s,
        "end_s": segment.end_s,
        "peak": segment.peak_score,
        "sure_score": segment.max_firing_threshold,
        "held_s": segment.held_s,
        "performer": segment.performer,
        "rivals": segment.competing_poses,
        "why": segment.miss_reason,
    }


def _encode_timing(timing: MarkTiming) -> JsonObject:
    return {
        "mark_s": timing.mark_s,
        "due_s": timing.due_s,
        "fired_s": timing.fired_s,
        "error_s": timing.error_s,
        "suggested_mark_s": timing.suggested_mark_s,
    }
