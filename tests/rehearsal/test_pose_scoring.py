import pytest

from stagefx.core.events import FrameEvent
from stagefx.core.performer import PoseMatch
from stagefx.rehearsal.pose_scoring import score_simulation
from stagefx.rehearsal.scores import TRACE_POINT_COUNT
from stagefx.rehearsal.simulation import ShowSimulation
from support.show_simulator import compile_test_show, create_observation, create_performer

FRAME_MS = 20
REST = None, 1000


def simulate_show(text, *segments):
    """Return the fires and scores of the show `text` over `segments` of (content, duration_ms)."""
    simulation, now_ms = ShowSimulation(compile_test_show(text)), 0
    for content, duration_ms in segments:
        for _ in range(duration_ms // FRAME_MS):
            simulation.process_frame(FrameEvent(now_ms / 1000, create_observation(now_ms / 1000, content)))
            now_ms += FRAME_MS
    return [(round(fire.at_s, 3), fire.name, fire.source) for fire in simulation.fires], score_simulation(
        simulation
    )


def simulate_cue(condition, *segments, extra_keys=""):
    """Return the fires and the score of one cue with `condition` and `extra_keys` over `segments`."""
    fires, [score] = simulate_show(f"cues: [{{number: 1, when: {{{condition}}}, {extra_keys}}}]", *segments)
    return fires, score


def create_tree_match(score):
    return PoseMatch("tree", score)


def test_go_only_cues_are_skipped_without_blocking_next_pose():
    text = """cues: [{number: 1}, {number: 2}, {number: 3, when: {pose: tree, hold: 0ms}},
        {number: 4}, {number: 5, when: {pose: star, hold: 0ms}}]"""
    fires, _ = simulate_show(text, ("tree", 200), ("star", 200))
    assert fires == [(0, "1", "go"), (0, "2", "go"), (0, "3", "pose"), (0, "4", "go"), (0.2, "5", "pose")]


def test_timers_fire_at_their_deadlines():
    text = """cues: [{number: 1, follow: 510ms}, {number: 2},
        {number: 3, when: {pose: tree}, missed: {then: fire, after: 1s}}]"""
    fires, [score] = simulate_show(text, REST, REST)
    assert fires == [(0, "1", "go"), (0.51, "2", "follow"), (1.51, "3", "timer")]
    assert score.verdict == "never fired"
    assert "A timer took it at 1.5 s" in score.summary


def test_stable_hold_is_safe_and_reports_margin():
    _, score = simulate_cue(
        "pose: tree", REST, (create_tree_match(0.95), 100), (create_tree_match(0.8), 1900), REST
    )
    [hit] = score.hits
    assert (score.verdict, score.margin, score.advice, score.listening_spans) == (
        "safe",
        0.3,
        None,
        ((0, 1.4),),
    )
    assert (hit.start_s, hit.held_s, hit.peak_score, hit.max_firing_threshold) == (1, 1.98, 0.95, 0.8)


def test_transient_pose_is_reported_as_not_held():
    fires, score = simulate_cue("pose: tree", REST, (PoseMatch("tree", 0.6, is_transient=True), 1000), REST)
    assert (fires, score.near_misses[0].miss_reason) == ([], "never came to rest in it for long enough")
    assert "stiller" in score.summary


def test_unfired_cue_leaves_later_cues_unreached():
    text = "cues: [{number: 1, when: {pose: tree}}, {number: 2, when: {pose: star}}]"
    fires, [first_score, second_score] = simulate_show(text, (create_tree_match(0.2), 1000), ("star", 1000))
    assert (fires, first_score.verdict, second_score.verdict, second_score.off_standby_matches_s) == (
        [],
        "never fired",
        "not reached",
        (1,),
    )
    assert "best score was 0.20" in first_score.summary


@pytest.mark.parametrize(
    ("segments", "expected_verdict", "expected_text"),
    [
        (
            [REST, (create_tree_match(0.9), 340), REST, (create_tree_match(0.9), 2000)],
            "tight",
            "nearly fired at 1.0 s",
        ),
        (
            [REST, (create_tree_match(0.48), 2000), REST, (create_tree_match(0.9), 2000)],
            "tight",
            "nearly fired at 1.0 s",
        ),
        ([REST, (create_tree_match(0.52), 2000)], "tight", "only just fired"),
        ([REST, (create_tree_match(0.9), 460), REST], "tight", "only just fired"),
        ([REST, (create_tree_match(0.46), 2000)], "never fired", "scored 0.46 of 0.50"),
        ([REST, (create_tree_match(0.9), 340), REST], "never fired", "held 0.32 s of 0.40 s"),
    ],
)
def test_advised_setting_makes_marginal_cue_safe(segments, expected_verdict, expected_text):
    _, score = simulate_cue("pose: tree", *segments)
    assert score.verdict == expected_verdict
    assert expected_text in score.summary
    [(at_s, _, _)], advised_score = simulate_cue(f"pose: tree, {score.advice}", *segments)
    assert advised_score.verdict == "safe"
    assert at_s > (score.hits or score.near_misses)[-1].start_s


def test_no_advice_when_no_setting_separates_hit_from_miss():
    _, score = simulate_cue(
        "pose: tree", (create_tree_match(0.51), 380), REST, (create_tree_match(0.51), 440), REST
    )
    assert (score.verdict, score.advice) == ("tight", None)
    assert "`listen` window" in score.summary


def test_near_miss_reports_performer_and_competing_pose():
    def create_duet(pose):
        return [create_performer(), create_performer(pose, number=2)]

    _, score = simulate_cue(
        "pose: tree", *[(create_duet("tree"), 100), (create_duet("star"), 60)] * 4, REST, ("tree", 2000)
    )
    [miss] = score.near_misses
    assert (miss.performer, miss.competing_poses, score.hits[0].performer) == (2, ("star",), 1)


def test_unreleased_pose_is_reported_as_already_held():
    text = "cues: [{number: 1, when: {pose: tree}}, {number: 2, when: {pose: tree}}]"
    _, [_, second_score] = simulate_show(text, REST, ("tree", 3000))
    assert (second_score.verdict, second_score.advice) == ("never fired", None)
    assert "already held" in second_score.summary


def test_pose_outside_listen_window_is_not_near_miss():
    _, score = simulate_cue(
        "pose: tree", ("tree", 1000), REST, REST, ("tree", 1000), extra_keys="listen: {after: 2s}"
    )
    assert (score.verdict, score.near_misses, score.off_standby_matches_s) == ("safe", (), (0,))


def test_trigger_firing_twice_in_one_hold_is_tight():
    segments = REST, ("tree", 1000), (create_tree_match(0.37), 500), ("tree", 1000)
    fires, [score] = simulate_show("triggers: [{name: t, when: {pose: tree}}]", *segments)
    assert (len(fires), score.verdict) == (2, "tight")
    assert "lengthen `release`" in score.summary


def test_ensemble_margin_uses_weakest_required_performer():
    pair = [create_performer(create_tree_match(0.9)), create_performer(create_tree_match(0.6), number=2)]
    assert simulate_cue("pose: tree, who: everyone", (pair, 2000))[1].margin == 0.1


def test_incomplete_sequence_reports_completed_stage_count():
    segments = ("tree", 1000), ("star", 1000), (None, 4000)
    _, score = simulate_cue("sequence: [tree, star, warrior]", *segments, *segments[:2], ("warrior", 1000))
    assert [miss.miss_reason for miss in score.near_misses] == ["got through 2 of 3 in the sequence"]
    assert (score.verdict, score.margin) == ("safe", 0.4)


def test_movements_and_zones_are_scored():
    text = "zones: {z: [0, 0, 0.3, 1]}\n"
    text += "triggers: [{name: a, when: {movement: turn}}, {name: b, when: {zone: z}}]"
    _, scores = simulate_show(text, REST, ("turn", 100), ([create_performer(x=0.1)], 1000))
    assert [(score.verdict, score.margin) for score in scores] == [("safe", 0.4), ("safe", None)]


def test_mirror_only_match_is_reported():
    _, score = simulate_cue("pose: tree", (PoseMatch("tree", 0.0, is_mirror_only=True), 2000))
    assert "Only its mirror image showed for 2.0 s" in score.summary


def test_trace_is_downsampled_and_keeps_peaks():
    _, score = simulate_cue("pose: tree", (None, 30_020), (create_tree_match(0.7), 20), (None, 30_000))
    assert len(score.trace) <= TRACE_POINT_COUNT
    assert max(score.trace, key=lambda point: point[1]) == (30, 0.7)
