"""Delayed steps belong to the cue, trigger or blackout that started them."""

import pytest

from stagefx.core.actions import CancelledCueRecord
from stagefx.core.console_commands import FireCue, OscCommand
from support.show_simulator import ShowSimulator

BLACKOUT_SHOW = """
blackout:
  start: [{to: sound, osc: /fade_out}, {wait: 3s}, {to: sound, osc: /shutter_closed}]
  end: [{to: sound, osc: /shutter_open}, {wait: 3s}, {to: sound, osc: /fade_in}]
cues: [{number: 1}]
"""
PRE_WAIT_SHOW = """
cues:
  - {number: 1, do: {to: desk, cue: 1}}
  - {number: 2, pre_wait: 5s, do: [{to: desk, cue: 2}, {background: next}, {wait: 1s}, {to: desk, cue: 22}]}
  - {number: 3, do: {to: desk, cue: 3}}
triggers: [{name: advance, when: {pose: tree}, do: {background: next}}]
"""


def list_addresses(show):
    return [command.address for _, command in show.sent_commands if isinstance(command, OscCommand)]


def start_pre_wait():
    return (
        ShowSimulator(PRE_WAIT_SHOW)
        .send_command("go")
        .advance_clock(1000)
        .send_command("go")
        .advance_clock(1000)
    )


def test_ending_a_blackout_cancels_its_delayed_steps():
    show = ShowSimulator(BLACKOUT_SHOW)
    show.send_command("blackout").advance_clock(1000).send_command("end_blackout").advance_clock(10_000)
    assert list_addresses(show) == ["/fade_out", "/shutter_open", "/fade_in"]


def test_new_blackout_cancels_the_delayed_steps_of_the_previous_end():
    show = ShowSimulator(BLACKOUT_SHOW)
    show.send_command("blackout").advance_clock(5000).send_command("end_blackout").advance_clock(1000)
    assert list_addresses(show.send_command("blackout").advance_clock(10_000))[2:] == [
        "/shutter_open",
        "/fade_out",
        "/shutter_closed",
    ]


@pytest.mark.parametrize("arguments", [("panic",), ("disarm",), ("start_from", "1")])
def test_blackout_steps_complete_after_other_commands(arguments):
    show = ShowSimulator(BLACKOUT_SHOW)
    show.send_command("blackout").advance_clock(1000).send_command(*arguments).advance_clock(10_000)
    assert (list_addresses(show), show.status.is_blackout) == (["/fade_out", "/shutter_closed"], True)


def test_panic_during_a_pre_wait_returns_standby_to_that_cue():
    show = start_pre_wait().send_command("panic").advance_clock(10_000)
    assert (show.status.standby, show.status.last_fired) == ("2", "1")
    assert show.list_actions(CancelledCueRecord) == [(2000, CancelledCueRecord("2", 1.0))]
    assert "Cue 2 is back on standby" in show.log_text
    assert [command for _, command in show.send_command("go").advance_clock(10_000).sent_commands] == [
        FireCue("1"),
        FireCue("2"),
        FireCue("22"),
    ]


def test_panic_after_the_first_step_keeps_standby_and_names_the_cancelled_steps():
    show = start_pre_wait().advance_clock(4500).send_command("panic")
    assert (show.status.standby, show.list_actions(CancelledCueRecord)) == ("3", [])
    assert "Cancelled the remaining steps of cue 2: desk cue 22" in show.log_text


def test_panic_does_not_move_standby_back_over_a_cue_that_was_sent():
    show = start_pre_wait().send_command("go").send_command("panic")
    assert (show.status.standby, [record.cue for _, record in show.list_actions(CancelledCueRecord)]) == (
        None,
        ["2"],
    )


def test_cancelled_cue_does_not_advance_the_image_cursor():
    show = start_pre_wait()
    show.send_command("panic").send_command("arm").play_frames(None, 1000).play_frames("tree", 1000)
    assert [command.image.file.stem for command in show.projector_commands] == ["dawn"]


def test_firing_a_cue_again_during_its_pre_wait_sends_it_once():
    show = start_pre_wait().send_command("back").send_command("go").advance_clock(10_000)
    assert show.sent_commands[1:] == [(7000, FireCue("2")), (8000, FireCue("22"))]
