"""Choreography cues, triggers and controls, on a virtual clock with scripted position estimates."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stagefx.core.actions import FiredRecord, MissedCueRecord
from stagefx.core.choreography import FollowerKey
from stagefx.cues.choreography.marks import iterate_marked_cues
from stagefx.cues.vision_requirements import get_current_requirements
from stagefx.journal.event_codec import decode_event, encode_event
from support.show_simulator import ShowSimulator, compile_test_show

THREE_CUE_SHOW = """
cues:
  - {number: 1, when: {choreography: varnam, at: 10s}}
  - {number: 2, when: {choreography: varnam, at: 20s}}
  - {number: 3, when: {choreography: varnam, at: 0:30}}
"""
CHIME_TRIGGER = "triggers: [{name: chime, when: {choreography: varnam, at: 10s}}]"


def list_misses(show):
    return [(action.cue, action.outcome) for _, action in show.list_actions(MissedCueRecord)]


@pytest.mark.parametrize("tempo", [0.5, 1, 2])
def test_cues_fire_once_at_their_marks(tempo):
    show = ShowSimulator(THREE_CUE_SHOW).play_choreography(0, 40, tempo)
    assert show.fires == [
        (at_ms / tempo, name) for at_ms, name in ((10_000, "1"), (20_000, "2"), (30_000, "3"))
    ]
    assert {action.source for _, action in show.list_actions(FiredRecord)} == {"choreography"}
    assert list_misses(show) == []


@pytest.mark.parametrize(("tempo", "expected_ms"), [(0.5, 19_700), (2, 4_700)])
def test_lead_is_measured_in_performance_time(tempo, expected_ms):
    show_text = "cues: [{number: 1, when: {choreography: varnam, at: 10s, lead: 300ms}}]"
    assert ShowSimulator(show_text).play_choreography(0, 12, tempo).fires == [(expected_ms, "1")]


def test_cues_with_same_mark_fire_in_same_frame():
    show = ShowSimulator(THREE_CUE_SHOW.replace("20s", "10s")).play_choreography(0, 11)
    assert show.fires == [(10_000, "1"), (10_000, "2")]


@pytest.mark.parametrize(
    ("command", "frame_options"),
    [
        ("disarm", {}),
        ("hold", {}),
        ("panic", {}),
        ("resume", {"latency_ms": 400}),
        ("resume", {"confidence": 0.89}),
    ],
)
def test_estimate_is_ignored_unless_armed_fresh_and_confident(command, frame_options):
    show = ShowSimulator(THREE_CUE_SHOW + CHIME_TRIGGER)
    show.send_command(command).play_choreography(0, 40, **frame_options)
    assert (show.fires, list_misses(show), show.status.standby) == ([], [], "1")


def test_confidence_loss_and_recovery_are_each_logged_once():
    show = ShowSimulator(THREE_CUE_SHOW)
    show.play_choreography(1, 3).play_choreography(3, 3.5, confidence=0.2).play_choreography(3.5, 5)
    show.play_choreography(5, 8, confidence=0.2)
    assert show.status.reason == "Unsure of the position in varnam; GO still works"
    assert show.play_choreography(8, 9).log_text.splitlines() == [
        "Following varnam from 0:01.0",
        "Unsure of the position in varnam since 0:05.0: its cues wait, and GO still works",
        "Following varnam from 0:08.0",
    ]


def test_passed_cue_is_missed_and_later_cues_still_fire():
    show = ShowSimulator(THREE_CUE_SHOW)
    show.play_choreography(0, 9).play_choreography(9, 10.5, confidence=0.1).play_choreography(10.5, 40)
    assert list_misses(show) == [("1", "skip")]
    assert show.fires == [(20_000, "2"), (30_000, "3")]


def test_forward_position_jump_skips_intermediate_cues():
    show = ShowSimulator(THREE_CUE_SHOW).play_choreography(0, 5).play_choreography(29.8, 31)
    assert list_misses(show) == [("1", "skip"), ("2", "skip")]
    assert show.fires == [(5_200, "3")]


def test_late_go_fires_missed_cue_and_not_next_cue():
    show = ShowSimulator(THREE_CUE_SHOW).play_choreography(11, 12).send_command("go")
    assert show.fired_names == ["1"]
    assert show.state.hint is None

    show = ShowSimulator(THREE_CUE_SHOW).play_choreography(11, 13.2).send_command("go")
    assert (show.fires, show.status.standby) == ([], "2")
    assert "GO ignored: the dance moved standby" in show.log_text


def test_late_go_fires_missed_cue_that_precedes_pose_cue():
    show = ShowSimulator(THREE_CUE_SHOW.replace("choreography: varnam, at: 20s", "pose: tree"))
    assert show.play_choreography(11, 11.7).send_command("go").fired_names == ["1"]


def test_cue_missed_before_a_reprise_does_not_fire_in_the_reprise():
    show = ShowSimulator(THREE_CUE_SHOW.replace("20s", "5s").replace("0:30", "8s"))
    assert show.play_choreography(11, 20).play_choreography(0, 12).fired_names == ["2", "3"]


def test_missed_cue_is_skipped_with_its_follow_on():
    show_text = THREE_CUE_SHOW.replace("10s}", "10s}, follow: 1s").replace(
        ", when: {choreography: varnam, at: 20s}", ""
    )
    assert ShowSimulator(show_text).play_choreography(11, 31).fired_names == ["3"]


def test_start_of_next_choreography_skips_unreached_cue():
    show = ShowSimulator(THREE_CUE_SHOW.replace("varnam, at: 0:30", "tillana, at: 5s"))
    show.play_choreography(0, 15)
    show.play_choreography(15, 18, confidence=0.1).play_choreography(1, 6, name="tillana")
    assert (list_misses(show), show.fired_names) == ([("2", "skip")], ["1", "3"])


def test_jump_at_trigger_mark_does_not_refire_trigger():
    show = ShowSimulator(THREE_CUE_SHOW + CHIME_TRIGGER.replace("10s", "15s"))
    show.play_choreography(0, 15.1).send_command("jump", "2")
    assert show.play_choreography(15.1, 17).fired_names == ["1", "chime"]


def test_skipped_cues_return_to_standby_when_position_rewinds():
    show = ShowSimulator(THREE_CUE_SHOW).play_choreography(50, 52)
    assert show.status.standby is None
    assert show.play_choreography(12, 40).fired_names == ["2", "3"]


@pytest.mark.parametrize("policy", ["wait", "alert"])
def test_explicit_missed_policy_keeps_the_cue_on_standby(policy):
    show = ShowSimulator(THREE_CUE_SHOW.replace("10s}", f"10s}}, missed: {policy}")).play_choreography(11, 40)
    assert (list_misses(show), show.fires, show.status.standby) == ([("1", policy)], [], "1")


def test_estimate_drifting_over_mark_while_paused_fires_on_resume():
    show = ShowSimulator(THREE_CUE_SHOW)
    show.play_choreography(9.9, 10.1, tempo=0.02, duration_ms=3000).play_choreography(10.1, 11)
    assert show.fires == [(3000, "1")]


def test_reprise_cue_waits_for_choreography_restart():
    show = ShowSimulator(THREE_CUE_SHOW.replace("0:30", "5s")).play_choreography(0, 40)
    assert show.status.reason == "Waiting for varnam to start again"
    assert show.play_choreography(0, 6).fired_names == ["1", "2", "3"]
    assert list_misses(show) == []


@pytest.mark.parametrize(
    ("command", "cue", "expected_interval_s"),
    [("go", None, (9, 11)), ("jump", "3", (20, 30)), ("start_from", "1", (0, 10))],
)
def test_operator_commands_set_position_hint(command, cue, expected_interval_s):
    show = ShowSimulator(THREE_CUE_SHOW).send_command(command, cue)
    hint = get_current_requirements(show.compiled_show, show.state).hint
    assert (hint.serial, hint.choreography, hint.start_s, hint.end_s) == (1, "varnam", *expected_interval_s)


def test_estimates_with_outdated_hint_serial_are_ignored():
    show = ShowSimulator(THREE_CUE_SHOW)
    show.play_choreography(0, 25).send_command("jump", "1").play_choreography(25, 26, hint_serial=0)
    assert (list_misses(show), show.status.standby) == ([], "1")
    assert show.play_choreography(5, 11).fired_names == ["1", "2", "1"]


def test_arming_sets_hint_unless_choreography_is_in_progress():
    show = ShowSimulator(THREE_CUE_SHOW, is_armed=False)
    show.play_choreography(50, 51).play_choreography(51, 52, confidence=0).send_command("arm")
    assert show.state.hint.end_s == 10
    show = ShowSimulator(THREE_CUE_SHOW, is_armed=False)
    show.play_choreography(14, 15).send_command("arm")
    assert show.state.hint is None


def test_each_cue_follows_its_own_choreography_and_performer():
    show_text = THREE_CUE_SHOW.replace("varnam, at: 20s", "tillana, who: performer 2, at: 20s")
    show = ShowSimulator(show_text).play_choreography(0, 40)
    assert show.compiled_show.follower_keys == (FollowerKey("tillana", 2), FollowerKey("varnam"))
    assert show.fired_names == ["1"]
    assert show.play_choreography(0, 21, name="tillana").fired_names == ["1", "2"]


def test_trigger_fires_once_per_pass_and_ignores_a_small_correction():
    show = ShowSimulator(CHIME_TRIGGER).play_choreography(0, 11).play_choreography(8.5, 30)
    assert show.fires == [(10_000, "chime")]
    assert show.play_choreography(0, 12).fired_names == ["chime", "chime"]


def test_passed_trigger_is_reported_and_not_fired():
    show = ShowSimulator(CHIME_TRIGGER).play_choreography(11, 15)
    assert (show.fires, show.log_text.count("Trigger chime was missed")) == ([], 1)


@pytest.mark.parametrize(
    "show_template", ["cues: [{number: 1, when: %s}]", "triggers: [{name: 1, when: %s}]"]
)
def test_pose_with_mark_matches_only_inside_window(show_template):
    show = ShowSimulator(show_template % "{pose: tree, choreography: varnam, at: 10s}")
    show.play_choreography(0, 2).play_choreography(2, 4, content="tree").play_choreography(4, 9)
    show.play_choreography(9, 10, content="tree", confidence=0.3)
    assert show.fires == []
    show.play_choreography(10, 11).play_choreography(11, 12, content="tree").play_choreography(12, 15)
    show.play_choreography(15, 17, content="tree")
    assert show.fires == [(11_400, "1")]


def test_unmatched_pose_with_mark_is_skipped_and_later_cues_fire():
    show = ShowSimulator(THREE_CUE_SHOW.replace("at: 10s", "at: 10s, pose: tree")).play_choreography(0, 40)
    assert (list_misses(show), show.fired_names) == ([("1", "skip")], ["2", "3"])


def test_status_counts_down_at_the_current_tempo():
    status = ShowSimulator(THREE_CUE_SHOW).play_choreography(0, 6.04, tempo=2).status
    assert (status.choreography.position, status.choreography.countdown_s) == ("0:06.0", 2)
    assert (status.reason, status.progress) == ("Fires in 2.0 s, at 0:10.0 of varnam", 0.6)


def test_progress_control_keeps_value_and_tempo_control_resets_without_confidence():
    show_text = """controls:
      - {name: sun, follow: progress, choreography: varnam, smoothing: 0, drive: {to: sound, osc: /sun}}
      - {name: wind, follow: tempo, choreography: varnam, smoothing: 0, drive: {to: sound, osc: /wind}}"""
    show = ShowSimulator(show_text + THREE_CUE_SHOW.replace("10s", "50s"))
    show.play_choreography(20, 30, tempo=1.5)

    def get_latest_values():
        return {command.address: command.args[0] for _, command in show.sent_commands}

    assert get_latest_values() == pytest.approx({"/sun": 0.3, "/wind": 0.75}, abs=0.005)
    show.play_choreography(80, 83, confidence=0.1).send_command("go")
    show.play_choreography(83, 86, confidence=0.1)
    assert get_latest_values() == pytest.approx({"/sun": 0.3, "/wind": 0}, abs=0.005)


def test_stream_sends_the_position_only_while_confident():
    show = ShowSimulator("stream: {to: sound}").play_choreography(25, 25.03, tempo=1.5)
    assert {command.address: command.args for _, command in show.sent_commands} == {
        "/stagefx/choreography/tillana/confidence": (0,),
        "/stagefx/choreography/varnam/confidence": (0.99,),
        "/stagefx/choreography/varnam/position": (25,),
        "/stagefx/choreography/varnam/progress": (0.25,),
        "/stagefx/choreography/varnam/tempo": (1.5,),
    }


def test_position_estimates_round_trip_through_journal_encoding():
    event = ShowSimulator(THREE_CUE_SHOW).play_choreography(1, 1.02).events[-1]
    assert event.observation.positions
    assert decode_event(json.loads(json.dumps(encode_event(event)))) == event


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.tuples(st.floats(0, 35), st.floats(0.1, 6), st.sampled_from([0.3, 0.99])), max_size=10))
def test_any_position_sequence_fires_cues_in_order_and_only_at_marks(segments):
    show = ShowSimulator(THREE_CUE_SHOW, frame_ms=50)
    for start_s, duration_s, confidence in segments:
        show.play_choreography(start_s, start_s + duration_s, confidence=confidence)
    estimates = {round(1000 * event.at_s): event.observation.positions[0] for event in show.events[1:]}
    names = show.fired_names
    assert names == sorted(set(names))
    for at_ms, name in show.fires:
        assert estimates[at_ms].is_confident
        assert -0.02 <= estimates[at_ms].position_s - 10 * int(name) <= 0.36


def test_compiler_derives_reprises_and_next_choreography_from_cue_order():
    compiled = compile_test_show("""
cues:
  - {number: 1, when: {choreography: varnam, at: 20s}}
  - {number: 2}
  - {number: 3, when: {choreography: varnam, at: 30s}}
  - {number: 4, when: {choreography: tillana, at: 5s}}
  - {number: 5, when: {choreography: varnam, at: 10s}}""")
    [reprise] = [cue for cue in iterate_marked_cues(compiled.show.cues) if cue.mark.is_reprise]
    assert (reprise.cue_index, reprise.previous_cue.number) == (4, "3")
    varnam, tillana = FollowerKey("varnam"), FollowerKey("tillana")
    assert [cue.next_choreography_key for cue in compiled.cues] == [tillana, None, tillana, varnam, None]
