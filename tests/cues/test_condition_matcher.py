"""Holds, releases, ensembles, zones, mudras, movements and sequences in `when` conditions."""

import pytest

from stagefx.core.performer import PoseMatch
from stagefx.cues.vision_requirements import get_current_requirements, get_max_requirements
from support.show_simulator import ShowSimulator, create_performer

ZONES_YAML = "zones: {left: [0, 0, 0.4, 1]}\n"


def simulate_cue(condition, **options):
    return ShowSimulator(f"{ZONES_YAML}cues: [{{number: 1, when: {{{condition}}}}}]", **options)


def simulate_trigger(condition, extra_keys=""):
    return ShowSimulator(f"{ZONES_YAML}triggers: [{{name: t, when: {{{condition}}}, {extra_keys}}}]")


def create_ensemble(*poses):
    """Return one performer for each of `poses`, numbered from 1. None gives a performer with no match."""
    return [create_performer(*filter(None, [pose]), number=number) for number, pose in enumerate(poses, 1)]


def test_held_pose_fires_once_when_hold_completes():
    assert simulate_trigger("pose: warrior, hold: 500ms").play_frames("warrior", 10_000).fires == [(500, "t")]


def test_zero_hold_fires_on_first_frame():
    show = simulate_cue("pose: warrior, hold: 0ms")
    show.play_frames(None, 100).play_frames("warrior", 20)
    assert show.fires == [(100, "1")]


def test_pose_shorter_than_default_hold_does_not_fire():
    assert simulate_cue("pose: warrior").play_frames("warrior", 100).play_frames(None, 1000).fires == []


TRANSIENT_MATCH = PoseMatch("warrior", 0.55, is_transient=True)


def test_transient_match_fires_only_once_still():
    show = simulate_cue("pose: warrior").play_frames(TRANSIENT_MATCH, 1000)
    assert (show.fires, show.status.reason) == ([], "Waiting for warrior to come to rest")
    assert show.play_frames(PoseMatch("warrior", 0.55), 100).fires == [(1000, "1")]


@pytest.mark.parametrize("condition", ["pose: warrior, hold: 200ms", "sequence: [tree, warrior]"])
def test_short_hold_or_sequence_accepts_transient_match(condition):
    assert len(simulate_cue(condition).play_frames("tree", 500).play_frames(TRANSIENT_MATCH, 500).fires) == 1


def test_hold_restarts_after_dropout_timeout():
    show = simulate_cue("pose: warrior, hold: 500ms")
    show.play_frames("warrior", 400).play_frames(None, 200).play_frames("warrior", 600)
    assert show.fires == [(1100, "1")]


def test_short_dropout_pauses_hold():
    show = simulate_cue("pose: warrior")
    show.play_frames("warrior", 300).play_frames([], 40).play_frames("warrior", 300)
    assert show.fires == [(460, "1")]


def test_next_cue_with_same_pose_requires_release_and_new_hold():
    show = ShowSimulator("cues: [{number: 1, when: {pose: warrior}}, {number: 2, when: {pose: warrior}}]")
    show.play_frames("warrior", 5000).play_frames(None, 40).play_frames("warrior", 4960)
    assert show.fires == [(400, "1")]
    assert "Leave and retake warrior" in show.status.reason
    assert show.play_frames(None, 400).play_frames("warrior", 500).fires[1:] == [(10_800, "2")]


def test_score_oscillating_around_threshold_fires_once():
    show = simulate_trigger("pose: warrior, hold: 0ms")
    for _ in range(5):
        show.play_frames(PoseMatch("warrior", 0.52), 100).play_frames(PoseMatch("warrior", 0.45), 900)
    assert show.fires == [(0, "t")]


def test_renewed_track_does_not_fire_held_pose_again():
    show = simulate_trigger("pose: warrior").play_frames("warrior", 1000).play_frames([], 400)
    assert show.play_frames([create_performer("warrior", track_id=2)], 2000).fires == [(400, "t")]


def test_condition_threshold_overrides_default():
    show = simulate_cue("pose: warrior, threshold: 0.8").play_frames(PoseMatch("warrior", 0.7), 1000)
    assert (show.fires, show.status.reason) == ([], "Close to warrior: it scores 0.70 and needs 0.80")


@pytest.mark.parametrize("fps", [30, 15, 8])
def test_hold_duration_is_independent_of_frame_rate(fps):
    [(at_ms, _)] = simulate_cue("pose: warrior", frame_ms=1000 / fps).play_frames("warrior", 2000).fires
    assert 400 <= at_ms < 400 + 1000 / fps


def test_frozen_frames_do_not_extend_hold():
    show = simulate_cue("pose: warrior")
    show.play_frames("warrior", 100).play_frames("warrior", 5000, is_frozen=True)
    assert (show.fires, show.status.reason) == ([], "No new picture from the camera; GO still works")


def test_frame_gap_does_not_extend_hold():
    show = simulate_cue("pose: warrior")
    show.play_frames("warrior", 300).advance_clock(2000).play_frames("warrior", 300)
    assert show.fires == []


def test_stale_results_do_not_fire_and_log_one_warning():
    show = simulate_cue("pose: warrior, hold: 0ms")
    show.advance_clock(1000).play_frames("warrior", 2000, latency_ms=300)
    assert show.fires == []
    assert show.log_text == "Results are 300 ms old, too late to fire a cue"


def test_result_over_latency_budget_fires_if_not_stale():
    show = simulate_cue("pose: warrior, hold: 0ms")
    show.advance_clock(1000).play_frames("warrior", 20, latency_ms=200)
    assert show.fires == [(1000, "1")]


def test_alternating_poses_do_not_complete_hold():
    show = simulate_cue("pose: lean_right, hold: 100ms")
    show.play_frames("lean_left", 500).play_frames("lean_right", 40)
    for _ in range(20):
        show.play_frames("lean_left", 60).play_frames("lean_right", 140)
    assert show.fires == []


def test_status_reports_mirror_only_match():
    show = simulate_cue("pose: tree").play_frames(PoseMatch("tree", 0.0, is_mirror_only=True), 1000)
    assert show.fires == []
    assert "only the mirror image of tree" in show.status.reason


def test_only_standby_cue_is_matched():
    show = ShowSimulator("cues: [{number: 1, when: {pose: warrior}}, {number: 2, when: {pose: tree}}]")
    assert show.play_frames("tree", 1000).status.reason == "Waiting for warrior; seeing tree"
    assert show.play_frames("warrior", 1000).play_frames("tree", 1000).fires == [(1400, "1"), (2400, "2")]


def test_trigger_fires_on_each_entry_after_cooldown():
    show = simulate_trigger("pose: tree, hold: 0ms", "cooldown: 1.5s")
    for _ in range(3):
        show.play_frames("tree", 500).play_frames(None, 500)
    assert show.fires == [(0, "t"), (2000, "t")]
    assert "cooling down" in show.log_text


def test_trigger_fires_only_within_its_cue_range():
    show = ShowSimulator("""
cues: [{number: 1}, {number: 2}, {number: 3}]
triggers: [{name: t, when: {pose: tree, hold: 0ms}, after_cue: 1, until_cue: 2}]""")
    for _ in range(3):
        show.play_frames("tree", 500).play_frames(None, 500).send_command("go")
    assert [at_ms for at_ms, name in show.fires if name == "t"] == [1000]


def test_pose_that_starts_cue_range_does_not_fire_its_trigger():
    show = ShowSimulator("""
cues: [{number: 1, when: {pose: tree}}]
triggers: [{name: t, when: {pose: tree}, after_cue: 1}]""")
    assert show.play_frames("tree", 3000).fires == [(400, "1")]


@pytest.mark.parametrize(
    ("who", "poses", "should_fire"),
    [
        ("anyone", (None, "star", None), True),
        ("performer 2", (None, "star", None), True),
        ("performer 2", ("star", None, "star"), False),
        ("at least 2", ("star", None, "star"), True),
        ("at least 2", ("star", "tree", None), False),
        ("everyone", ("star", "star", "star"), True),
        ("everyone", ("star", "star", None), False),
    ],
)
def test_who_selects_required_performers(who, poses, should_fire):
    assert (
        bool(simulate_cue(f"pose: star, who: {who}").play_frames(create_ensemble(*poses), 1000).fires)
        == should_fire
    )


def test_hold_is_not_shared_between_tracks():
    show = simulate_cue("pose: star")
    for _ in range(5):
        show.play_frames(create_ensemble("star", None), 300).play_frames(create_ensemble(None, "star"), 300)
    assert show.fires == []


def test_new_track_id_restarts_hold():
    show = simulate_cue("pose: star")
    show.play_frames("star", 300).play_frames([create_performer("star", track_id=9)], 500)
    assert show.fires == [(700, "1")]


def test_match_is_independent_of_performer_order():
    show = simulate_cue("pose: star, who: performer 1")
    for _ in range(15):
        show.play_frames(create_ensemble("star", None), 20)
        show.play_frames(create_ensemble("star", None)[::-1], 20)
    assert show.fires == [(400, "1")]


def test_briefly_occluded_performer_counts_towards_everyone():
    show = simulate_cue("pose: star, who: everyone")
    show.play_frames(create_ensemble(None, None), 100).play_frames(create_ensemble("star"), 1500)
    assert (show.fires, show.status.reason) == ([], "Waiting for star: 1 of 2 performers have it")


def test_hidden_performer_counts_towards_everyone_and_is_reported():
    show = simulate_cue("pose: star, who: everyone").play_frames(
        create_ensemble("star"), 5000, hidden_numbers=(2,)
    )
    assert show.fires == []
    assert show.status.reason.endswith("performer 2 is hidden by a partner")
    assert show.play_frames([], 100, hidden_numbers=(1, 2)).status.reason == "The performers hide each other"


def test_pose_held_through_occlusion_fires_once():
    show = simulate_trigger("pose: star").play_frames(create_ensemble(None, "star"), 1000)
    show.play_frames(create_ensemble(None), 2000, hidden_numbers=(2,))
    assert len(show.play_frames(create_ensemble(None, "star"), 1000).fires) == 1


def test_pose_matches_only_inside_zone():
    show = simulate_cue("pose: star, zone: left")
    show.play_frames([create_performer("star", x=0.8), create_performer(number=2, x=0.2)], 1000)
    assert show.play_frames([create_performer("star", x=0.2)], 1000).fires == [(1400, "1")]


def test_zone_condition_without_pose_fires_on_entry():
    show = simulate_trigger("zone: left").play_frames(None, 1000)
    assert show.play_frames([create_performer(x=0.2)], 3000).fires == [(1400, "t")]


LEFT_PATAKA, RIGHT_PATAKA = PoseMatch("pataka", 0.9, "left"), PoseMatch("pataka", 0.9, "right")


@pytest.mark.parametrize(
    ("condition", "content", "should_fire"),
    [
        ("mudra: pataka", [LEFT_PATAKA], True),
        ("mudra: pataka, hand: right", [LEFT_PATAKA], False),
        ("mudra: pataka, hand: right", [RIGHT_PATAKA], True),
        ("mudra: pataka, hand: both", [LEFT_PATAKA, PoseMatch("mushti", 0.9, "right")], False),
        ("mudra: pataka, hand: both", [LEFT_PATAKA, RIGHT_PATAKA], True),
        ("pose: tree, mudra: pataka", ["tree"], False),
        ("pose: tree, mudra: pataka", [LEFT_PATAKA], False),
        ("pose: tree, mudra: pataka", ["tree", LEFT_PATAKA], True),
    ],
)
def test_mudra_condition_requires_specified_hands_and_pose(condition, content, should_fire):
    assert bool(simulate_cue(condition).play_frames([create_performer(*content)], 1000).fires) == should_fire


def test_pose_and_mudra_must_match_on_same_performer():
    show = simulate_cue("pose: tree, mudra: pataka")
    show.play_frames([create_performer("tree"), create_performer(LEFT_PATAKA, number=2)], 1000)
    assert show.fires == []


def test_status_reports_undetected_hands():
    assert "no hand can be seen" in simulate_cue("mudra: pataka").play_frames("tree", 100).status.reason


def test_hands_are_required_only_while_standby_cue_uses_them():
    show = ShowSimulator("cues: [{number: 1, when: {pose: tree}}, {number: 2, when: {mudra: pataka}}]")
    hand_requirements = [get_current_requirements(show.compiled_show, show.state).hands]
    for content in ("tree", LEFT_PATAKA):
        hand_requirements.append(
            get_current_requirements(show.compiled_show, show.play_frames(content, 1000).state).hands
        )
    assert hand_requirements == [False, True, False]
    assert get_max_requirements(show.compiled_show).hands


def test_movement_fires_once_on_completion():
    show = simulate_trigger("movement: turn")
    show.play_frames(None, 1000).play_frames("turn", 300)
    assert show.fires == [(1000, "t")]


def test_movements_within_sync_tolerance_count_as_simultaneous():
    show = simulate_cue("movement: turn, who: everyone").play_frames(create_ensemble("turn", None), 100)
    show.play_frames(create_ensemble(None, None), 200).play_frames(create_ensemble(None, "turn"), 100)
    assert show.fires == [(300, "1")]


@pytest.mark.parametrize(
    ("segments", "should_fire"),
    [
        ([("tree", 500), (None, 1000), ("star", 500), ("warrior", 500)], True),
        ([("tree", 9000), ("star", 500), ("warrior", 500)], True),
        ([("tree", 500), ("star", 500), ("tree", 500), ("star", 500), ("warrior", 500)], True),
        ([("star", 500), ("tree", 500), ("warrior", 500)], False),
        ([("tree", 500), ("star", 100), ("warrior", 500)], False),
        ([("tree", 500), (None, 2500), ("star", 500), ("warrior", 500)], False),
    ],
)
def test_sequence_requires_each_pose_in_order_within_timeout(segments, should_fire):
    show = simulate_trigger("sequence: [tree, star, warrior], within: 2s")
    for content, duration_ms in segments:
        show.play_frames(content, duration_ms)
    assert len(show.play_frames("warrior", 3000).fires) == should_fire


def test_sequence_must_be_completed_by_one_performer():
    show = simulate_cue("sequence: [tree, star]")
    show.play_frames(create_ensemble("tree", None), 500).play_frames(create_ensemble(None, "star"), 500)
    assert (show.fires, show.status.reason) == ([], "Waiting for star, 2 of 2 in the sequence")


def test_sequence_can_end_with_movement():
    show = simulate_cue("sequence: [tree, turn]")
    show.play_frames("tree", 500).play_frames("turn", 20)
    assert show.fires == [(500, "1")]
