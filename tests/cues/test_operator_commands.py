"""Operator commands, guards, timers and desk feedback."""

from pathlib import Path

import pytest

from stagefx.core.actions import FadeMusic, FiredRecord, MissedCueRecord, PlayMusic, StopMusic
from stagefx.core.console_commands import FireCue, FixtureLook, RestoreFixtureLooks, RunMacro, SetDmxBlackout
from stagefx.core.projector_state import RestoreProjectorState, SetProjectorBlackout
from stagefx.cues.rehearsal_go import fire_go_only_cues
from stagefx.cues.state_machine import find_next_deadline
from support.show_simulator import ShowSimulator

THREE_CUE_SHOW = """
cues:
  - {number: 1, when: {pose: warrior}, do: {to: desk, cue: 11}}
  - {number: 2, when: {pose: tree, hold: 0ms}, do: {to: desk, cue: 12}}
  - {number: 3, when: {pose: star}, do: {to: desk, cue: 13}}
triggers:
  - {name: t, when: {pose: lean_left}}
"""
DELAYED_STEPS_SHOW = """
cues:
  - {number: 1, pre_wait: 1s, follow: 2s, do: [{to: desk, cue: 11}, {wait: 500ms}, {to: desk, cue: 12}]}
  - {number: 2, do: {to: desk, cue: 13}}
"""


def list_image_names(show):
    return [command.image.file.stem for command in show.projector_commands]


def test_only_go_fires_while_disarmed():
    show = ShowSimulator(THREE_CUE_SHOW, is_armed=False)
    show.play_frames("warrior", 1000).play_frames("lean_left", 1000)
    assert (show.fires, show.status.reason) == ([], "Disarmed: only GO fires a cue")
    assert show.send_command("go").sent_commands == [(2000, FireCue("11"))]


@pytest.mark.parametrize("pose", ["warrior", "lean_left"])
@pytest.mark.parametrize("held_ms", [100, 2000])
@pytest.mark.parametrize(
    ("stop_command", "start_command"), [("disarm", "arm"), ("hold", "resume"), ("panic", "arm")]
)
def test_pose_held_when_listening_starts_requires_release(pose, held_ms, stop_command, start_command):
    show = ShowSimulator(THREE_CUE_SHOW)
    show.send_command(stop_command).play_frames(pose, held_ms).send_command(start_command)
    show.play_frames(pose, 2000)
    assert show.fires == []
    assert len(show.play_frames(None, 400).play_frames(pose, 500).fires) == 1


def test_pose_held_after_arming_without_frames_does_not_fire():
    show = ShowSimulator(THREE_CUE_SHOW, is_armed=False)
    show.send_command("arm").advance_clock(3000).play_frames("warrior", 2000)
    assert show.fires == []


def test_cue_without_condition_waits_for_go():
    show = ShowSimulator("cues: [{number: 1}]").play_frames("warrior", 1000)
    assert (show.fires, show.status.reason) == ([], "Waiting for GO: this cue has no pose")


def test_go_within_guard_after_pose_is_ignored_and_logged():
    show = ShowSimulator(THREE_CUE_SHOW).play_frames("warrior", 700).send_command("go")
    assert (show.fires, show.log_text) == ([(400, "1")], "GO ignored: cue 1 went 0.30 s ago")


def test_pose_within_guard_after_go_is_ignored_and_logged():
    show = ShowSimulator(THREE_CUE_SHOW)
    show.play_frames(None, 100).send_command("go").play_frames(None, 300).play_frames("tree", 2000)
    assert show.fires == [(100, "1")]
    assert show.log_text == "The pose for cue 2 was ignored: cue 1 went 0.30 s ago"


def test_guard_includes_hold_when_consecutive_cues_share_pose():
    show = ShowSimulator("cues: [{number: 1, when: {pose: tree}}, {number: 2, when: {pose: tree}}]")
    show.play_frames(None, 100).send_command("go").play_frames(None, 300).play_frames("tree", 2000)
    assert show.fires == [(100, "1")]


def test_two_go_commands_within_guard_fire_once():
    show = ShowSimulator(THREE_CUE_SHOW)
    show.send_command("go").advance_clock(200).send_command("go")
    assert show.fires == [(0, "1")]


def test_keyboard_auto_repeat_fires_once():
    show = ShowSimulator(THREE_CUE_SHOW).send_command("go", origin="keyboard").advance_clock(660)
    for _ in range(100):
        show.send_command("go", origin="keyboard").advance_clock(40)
    assert show.fires == [(0, "1")]
    assert len(show.log_text.splitlines()) == 1


def test_go_for_non_standby_cue_is_ignored():
    show = ShowSimulator(THREE_CUE_SHOW)
    show.send_command("go", "1").advance_clock(1000).send_command("go", "1")
    assert show.fires == [(0, "1")]


def test_back_next_and_jump_move_standby_and_send_nothing():
    show = ShowSimulator(THREE_CUE_SHOW)
    commands = [("jump", "3"), ("back",), ("back",), ("back",), ("next",), ("jump", "9")]
    assert [show.send_command(*arguments).status.standby for arguments in commands] == [
        "3",
        "2",
        "1",
        "1",
        "2",
        "2",
    ]
    assert (show.fires, show.sent_commands, show.projector_commands) == ([], [], [])
    assert 'There is no cue "9"' in show.log_text


def test_go_after_back_refires_cue_without_guard():
    show = ShowSimulator(THREE_CUE_SHOW)
    show.send_command("go").send_command("back").send_command("go")
    assert show.fires == [(0, "1"), (0, "1")]


def test_jump_to_cue_whose_pose_is_held_does_not_fire():
    show = ShowSimulator(THREE_CUE_SHOW)
    show.play_frames("tree", 500).send_command("jump", "2").play_frames("tree", 2000)
    assert show.fires == []


def test_pre_wait_wait_and_follow_run_at_their_deadlines():
    show = ShowSimulator(DELAYED_STEPS_SHOW).send_command("go").advance_clock(10_000)
    assert show.sent_commands == [(1000, FireCue("11")), (1500, FireCue("12")), (3000, FireCue("13"))]
    assert [action.source for _, action in show.list_actions(FiredRecord)] == ["go", "follow"]


def test_go_during_follow_fires_next_cue_once():
    show = ShowSimulator(DELAYED_STEPS_SHOW)
    show.send_command("go").advance_clock(2000).send_command("go").advance_clock(5000)
    assert show.fires == [(0, "1"), (2000, "2")]


@pytest.mark.parametrize("after_ms", [0, 1000, 1200, 3000])
def test_panic_cancels_pending_actions_including_due_ones(after_ms):
    show = ShowSimulator(DELAYED_STEPS_SHOW).send_command("go").advance_clock(after_ms)
    sent_before_panic = show.sent_commands
    show.send_command("panic").advance_clock(10_000)
    assert (show.sent_commands, show.projector_commands, show.status.is_armed) == (
        sent_before_panic,
        [],
        False,
    )
    assert "Lights and picture stay" in show.log_text
    assert find_next_deadline(show.compiled_show, show.state) is None


def test_hold_suppresses_conditions_and_sends_nothing():
    show = ShowSimulator(THREE_CUE_SHOW)
    show.send_command("hold").play_frames("warrior", 1000).play_frames("lean_left", 1000)
    assert (show.fires, show.sent_commands, show.projector_commands, show.status.is_armed) == (
        [],
        [],
        [],
        True,
    )


def test_blackout_sets_projector_and_dmx_and_runs_steps_once():
    show = ShowSimulator("blackout: {start: {to: desk, macro: 1}, end: {to: desk, macro: 2}}")
    show.send_command("blackout").send_command("blackout").send_command("end_blackout")
    assert [command for _, command in show.sent_commands] == [
        SetDmxBlackout(True),
        RunMacro("1"),
        SetDmxBlackout(False),
        RunMacro("2"),
    ]
    assert show.projector_commands == [SetProjectorBlackout(True), SetProjectorBlackout(False)]


@pytest.mark.parametrize(
    ("policy", "expected_fires", "standby", "has_alert"),
    [
        ("wait", [], "1", False),
        ("alert", [], "1", True),
        ("fire", [(5000, "1")], "2", False),
        ("skip", [], "2", False),
    ],
)
def test_miss_timeout_applies_configured_policy(policy, expected_fires, standby, has_alert):
    missed_yaml = f"missed: {{then: {policy}, after: 5s}}"
    show = ShowSimulator(f"cues: [{{number: 1, when: {{pose: tree}}, {missed_yaml}}}, {{number: 2}}]")
    show.advance_clock(20_000)
    assert (show.fires, show.status.standby, bool(show.status.alert)) == (expected_fires, standby, has_alert)
    assert show.list_actions(MissedCueRecord) == [(5000, MissedCueRecord("1", policy))]


@pytest.mark.parametrize("command", ["hold", "disarm", "panic"])
def test_miss_timeout_does_not_fire_after_stop_request(command):
    show = ShowSimulator("cues: [{number: 1, when: {pose: tree}, missed: {then: fire, after: 5s}}]")
    show.advance_clock(1000).send_command(command).advance_clock(20_000).send_command("resume")
    show.advance_clock(1000)
    assert show.fires == []


def test_listen_window_counts_from_previous_cue():
    text = "cues: [{number: 1}, {number: 2, when: {pose: tree}, listen: {after: 2s, until: 4s}}]"
    show = ShowSimulator(text).advance_clock(9000).send_command("go").play_frames("tree", 1000)
    assert show.status.reason == "Listens in 1.0 s"
    assert show.play_frames(None, 1500).play_frames("tree", 500).fires[1:] == [(11_900, "2")]
    late_show = ShowSimulator(text).send_command("go").play_frames(None, 4000).play_frames("tree", 1000)
    assert (late_show.fires[1:], late_show.status.reason) == ([], "Its window has closed; waiting for GO")


def test_listen_window_counts_from_music_position():
    show = ShowSimulator("""
cues:
  - {number: 1, do: {music: a.wav, start: 1:00, volume: 80%}}
  - {number: 2, do: {music: fade, volume: 0.5, fade: 1s}}
  - {number: 3, when: {pose: tree}, listen: {since: music, after: 1:05}, do: {music: stop, fade: 3s}}""")
    show.send_command("go").advance_clock(2000).send_command("go").play_frames("tree", 2000)
    show.play_frames(None, 1000).play_frames("tree", 500)
    assert show.list_actions((PlayMusic, FadeMusic, StopMusic)) == [
        (0, PlayMusic(Path("a.wav"), 0.8, start_s=60)),
        (2000, FadeMusic(0.5, 1)),
        (5400, StopMusic(3)),
    ]


def test_desk_report_moves_standby_and_sends_nothing():
    show = ShowSimulator(THREE_CUE_SHOW).report_desk_cue("12")
    assert (show.status.standby, show.sent_commands) == ("3", [])
    assert show.advance_clock(5000).report_desk_cue("11.0").status.standby == "2"
    assert show.report_desk_cue("99").report_desk_cue("13", cue_list="2").status.standby == "2"


def test_desk_echo_does_not_move_standby():
    show = ShowSimulator(THREE_CUE_SHOW)
    show.send_command("go").advance_clock(600).send_command("go").report_desk_cue("11").report_desk_cue("12")
    assert (show.status.standby, len(show.fires)) == ("3", 2)


def test_pending_desk_cue_is_dropped_when_desk_reports_it_first():
    show = ShowSimulator(DELAYED_STEPS_SHOW)
    show.send_command("go").advance_clock(500).report_desk_cue("11").advance_clock(2000)
    assert show.sent_commands == [(1500, FireCue("12"))]


BACKGROUND_SHOW = """
cues:
  - {number: 1, do: [{background: next}, {to: rig, fixture: wash, colour: background}, {to: desk, cue: 1}]}
  - {number: 2, do: [{background: next}, {to: rig, fixture: lamp, level: 50%}, {effect: spot}]}
  - {number: 3, do: {background: next}}
triggers:
  - {name: t, when: {pose: tree}, do: {background: next}}
"""


def test_cue_background_is_independent_of_firing_order():
    show = ShowSimulator(BACKGROUND_SHOW)
    show.send_command("jump", "3").send_command("go").send_command("back").send_command("go")
    assert list_image_names(show.send_command("jump", "1").send_command("go")) == ["dusk", "dusk", "dawn"]


def test_trigger_background_next_continues_from_current_image():
    show = ShowSimulator(BACKGROUND_SHOW).send_command("go")
    for _ in range(3):
        show.play_frames(None, 1000).play_frames("tree", 500)
    assert list_image_names(show) == ["dawn", "sea", "dusk", "dawn"]


def test_start_from_restores_projector_and_dmx_but_not_desks():
    show = ShowSimulator(BACKGROUND_SHOW).send_command("start_from", "3")
    [restore_command] = show.projector_commands
    assert isinstance(restore_command, RestoreProjectorState)
    assert (restore_command.state.image.file.stem, restore_command.state.get_effect("spot").level) == (
        "sea",
        1,
    )
    assert show.sent_commands == [
        (0, RestoreFixtureLooks((FixtureLook(("wash",), color=(255, 128, 0)), FixtureLook(("lamp",), 0.5))))
    ]
    assert (show.fires, show.status.standby) == ([], "3")


def test_go_after_last_cue_displays_closing_image():
    show = ShowSimulator("projector: {closing: dusk}\ncues: [{number: 1}]")
    show.send_command("go").advance_clock(1000).send_command("go")
    assert list_image_names(show) == ["dusk"]


def test_start_on_later_cue_while_disarmed_sends_nothing():
    show = ShowSimulator(THREE_CUE_SHOW, is_armed=False, standby_cue="2").play_frames("tree", 1000)
    assert (show.status.standby, show.actions) == ("2", [])


def test_cue_light_blinks_during_countdown_and_rises_with_hold():
    show = ShowSimulator(
        f"arm_countdown: 2s\ncue_light: {{to: rig, fixture: lamp}}\n{THREE_CUE_SHOW}", is_armed=False
    )
    show.send_command("arm").play_frames("warrior", 1000).play_frames(None, 2000)
    assert [(at_ms, look.level) for at_ms, look in show.sent_commands] == [
        (0, 1),
        (500, 0),
        (1000, 1),
        (1500, 0),
        (2000, 0.15),
    ]
    levels = [look.level for _, look in show.play_frames("warrior", 400).sent_commands[5:]]
    assert len(levels) > 5
    assert levels == sorted(levels)
    assert show.play_frames("warrior", 20).fires == [(3400, "1")]
    assert show.advance_clock(2000).sent_commands[-1][1].level == 0


def test_disarm_cancels_arming_countdown():
    show = ShowSimulator("arm_countdown: 2s", is_armed=False)
    show.send_command("arm").advance_clock(1000).send_command("disarm")
    assert not show.advance_clock(5000).status.is_armed


@pytest.mark.parametrize(
    ("numbers", "standby"),
    [("0 1 1.5 2 3", "2"), ("2 3", "2"), ("1 3", "3"), ("1 7", "7"), ("1", None), ("a b c", "b")],
)
def test_edit_preserves_standby_cue(numbers, standby):
    show = ShowSimulator(THREE_CUE_SHOW).send_command("go")
    show.apply_edit(f"cues: [{', '.join(f'{{number: {number}}}' for number in numbers.split())}]")
    assert (show.status.standby, show.status.is_armed) == (standby, True)


def test_edit_preserves_hold_and_does_not_refire_held_trigger():
    show = ShowSimulator(THREE_CUE_SHOW).play_frames("lean_left", 1000)
    for content, old, new in (("lean_left", "name: t", "name: u"), ("warrior", "cue: 13", "cue: 14")):
        show.play_frames(content, 200)
        show.apply_edit(THREE_CUE_SHOW.replace("name: t", "name: u").replace(old, new))
        show.play_frames(content, 800)
    assert show.fires == [(400, "t"), (2400, "1")]


@pytest.mark.parametrize(
    ("previous_pose", "expected_names"), [("star", ["1", "2", "3"]), ("tree", ["1", "2"])]
)
def test_pose_after_follow_is_ignored_only_if_previous_cue_shares_it(previous_pose, expected_names):
    show = ShowSimulator(f"""
cues:
  - {{number: 1, follow: 1s}}
  - {{number: 2, when: {{pose: {previous_pose}}}}}
  - {{number: 3, when: {{pose: tree}}}}""")
    show.send_command("go").play_frames(None, 1040).play_frames("tree", 2000)
    assert show.fired_names == expected_names


def test_rehearsal_go_fires_cues_without_condition_and_applies_no_guard():
    show = ShowSimulator("cues: [{number: 1}, {number: 2}, {number: 3, when: {pose: tree, hold: 0ms}}]")
    show.state, actions = fire_go_only_cues(show.compiled_show, show.state)
    assert actions == [FiredRecord("cue", "1", "go"), FiredRecord("cue", "2", "go")]
    assert show.play_frames("tree", 20).fires == [(0, "3")]
