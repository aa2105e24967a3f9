"""Transitions between show modes."""

import pytest

from stagefx.cues.state import ShowMode
from support.show_simulator import ShowSimulator

FOLLOW_SHOW = "cues: [{number: 1, follow: 2s}, {number: 2}]"


def test_hold_is_ignored_while_disarmed():
    show = ShowSimulator(FOLLOW_SHOW, is_armed=False).send_command("hold")
    assert (show.status.mode, show.status.is_hold_requested) == ("disarmed", False)
    assert show.log_text == "Hold ignored: the show is disarmed"


def test_hold_during_the_countdown_takes_effect_once_armed():
    show = ShowSimulator("arm_countdown: 2s", is_armed=False).send_command("arm").send_command("hold")
    assert [show.status.mode, show.advance_clock(3000).status.mode] == ["arming", "held"]


def test_disarm_cancels_a_pending_follow():
    show = ShowSimulator(FOLLOW_SHOW)
    show.send_command("go").advance_clock(1000).send_command("disarm").advance_clock(10_000)
    assert (show.fires, show.status.standby) == ([(0, "1")], "2")
    assert "Cue 2 no longer follows on" in show.log_text


def test_go_while_disarmed_still_starts_its_follow():
    show = ShowSimulator(FOLLOW_SHOW, is_armed=False)
    show.send_command("go").advance_clock(3000)
    assert show.fires == [(0, "1"), (2000, "2")]


COMMANDS_BY_MODE = {
    ShowMode.DISARMED: ["disarm"],
    ShowMode.ARMING: ["disarm", "arm"],
    ShowMode.ARMED: [],
    ShowMode.HELD: ["hold"],
}


def simulate_mode(mode):
    show = ShowSimulator("arm_countdown: 2s\ncues: [{number: 1, when: {pose: tree}}]")
    for command in COMMANDS_BY_MODE[mode]:
        show.send_command(command)
    assert show.status.mode is mode
    return show


@pytest.mark.parametrize("mode", ShowMode)
@pytest.mark.parametrize("command", ["panic", "disarm"])
def test_stop_request_disarms_from_every_mode(mode, command):
    show = simulate_mode(mode).send_command(command).play_frames(None, 3000).play_frames("tree", 1000)
    assert (show.status.mode, show.status.is_hold_requested, show.fires) == (ShowMode.DISARMED, False, [])


@pytest.mark.parametrize("mode", ShowMode)
def test_go_fires_in_every_mode_and_does_not_change_it(mode):
    show = simulate_mode(mode).send_command("go")
    assert (show.fired_names, show.status.mode) == (["1"], mode)


def test_resume_during_countdown_cancels_requested_hold():
    show = simulate_mode(ShowMode.ARMING).send_command("hold")
    assert show.status.is_hold_requested
    assert show.send_command("resume").advance_clock(3000).status.mode is ShowMode.ARMED
