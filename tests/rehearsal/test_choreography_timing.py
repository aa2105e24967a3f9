"""Verdicts on scripted estimates, against a scripted alignment at the reference tempo."""

import numpy as np
import pytest

from stagefx.choreography.unreliable_intervals import UnreliableInterval
from stagefx.core.choreography import FollowerKey, PositionEstimate
from stagefx.core.events import FrameEvent
from stagefx.rehearsal.runner import summarize_simulation
from stagefx.rehearsal.simulation import ShowSimulation
from stagefx.rehearsal.video_analysis import RecordingAlignment
from support.show_simulator import compile_test_show, create_observation

KEY = FollowerKey("varnam")
ALIGNED_S = np.arange(400) / 20


def score_cue(
    when="",
    ahead_s=0.0,
    low_confidence_span_s=(0, 0),
    aligned_s=ALIGNED_S,
    unreliable_intervals=(),
    pose_span_s=(0, 0),
):
    """Return the score of a cue at 10 s with the extra condition keys `when`.

    The estimates lead by `ahead_s` and have low confidence during `low_confidence_span_s`. The tree pose
    matches during `pose_span_s`. `aligned_s` and `unreliable_intervals` form the offline alignment.
    """
    simulation = ShowSimulation(
        compile_test_show(f"cues: [{{number: 1, when: {{choreography: varnam, at: 10s, {when}}}}}]")
    )
    for at_s in (np.arange(1000) / 50).tolist():
        confidence = 0.5 if low_confidence_span_s[0] <= at_s < low_confidence_span_s[1] else 0.99
        estimate = PositionEstimate(KEY, at_s + ahead_s, 1.0, confidence, at_s / 100)
        simulation.process_frame(
            FrameEvent(
                at_s,
                create_observation(
                    at_s, "tree" if pose_span_s[0] <= at_s < pose_span_s[1] else None, positions=(estimate,)
                ),
            )
        )
    [score] = summarize_simulation(
        simulation, "recording.mp4", {KEY: RecordingAlignment(aligned_s, unreliable_intervals)}
    ).scores
    return score


@pytest.mark.parametrize(
    ("ahead_s", "verdict", "summary"),
    [
        (-0.1, "safe", "Fired 0.10 s late."),
        (0.4, "tight", "Fired 0.40 s early;"),
        (1.2, "wrong moment", "Fired 1.20 s early;"),
    ],
)
def test_timing_error_is_measured_against_offline_alignment(ahead_s, verdict, summary):
    score = score_cue(ahead_s=ahead_s)
    assert (score.verdict, score.timing.error_s) == (verdict, -ahead_s)
    assert score.summary.startswith(summary)


def test_lead_time_is_not_counted_as_early():
    score = score_cue("lead: 800ms")
    assert (score.verdict, score.timing.fired_s, score.timing.error_s) == ("safe", 9.2, 0)


def test_fire_in_unaligned_recording_has_wrong_moment_verdict():
    assert score_cue(aligned_s=ALIGNED_S * np.nan).verdict == "wrong moment"


def test_missed_cue_suggests_nearest_reliable_position():
    score = score_cue(low_confidence_span_s=(9.5, 12))
    assert (score.verdict, score.timing.suggested_mark_s) == ("missed", pytest.approx(9.05, abs=0.06))


def test_on_time_cue_in_unreliable_interval_has_tight_verdict():
    score = score_cue(unreliable_intervals=(UnreliableInterval(5, 11, "long stillness"),))
    assert (score.verdict, score.summary) == (
        "tight",
        "Fired 0.00 s early; the run-through has long stillness there. Use at: 0:11.0.",
    )


@pytest.mark.parametrize(("ahead_s", "verdict"), [(0, "safe"), (5, "wrong moment")])
def test_pose_fire_outside_aligned_window_has_wrong_moment_verdict(ahead_s, verdict):
    assert score_cue("pose: tree", ahead_s, pose_span_s=(9 - ahead_s, 11 - ahead_s)).verdict == verdict
