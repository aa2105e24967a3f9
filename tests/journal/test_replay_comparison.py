"""Replay's comparison of recorded actions, and its attribution of differences to fixed defects."""

from dataclasses import replace
from pathlib import Path

import pytest

from stagefx.core.actions import OperatorNotice, SendCommand
from stagefx.core.console_commands import SetFaderLevel
from stagefx.cues.state import CueState
from stagefx.cues.state_machine import process_event
from stagefx.journal.action_codec import encode_json
from stagefx.journal.event_codec import encode_event
from stagefx.journal.replay import replay_journal
from support.show_simulator import OUTPUTS_YAML, POSE_KINDS, ShowSimulator

FOLLOW_SHOW = "cues: [{number: 1, follow: 1s}, {number: 2}, {number: 3, when: {pose: tree, hold: 0ms}}]"
CONTROL_SHOW = "controls: [{name: c, drive: {to: desk, fader: 1}, %s}]"
FADER_SEND = SendCommand("desk", SetFaderLevel(1, 0.25))


def write_journal(path, show_text, show, last_actions):
    """Write the events of `show` to `path`, with `last_actions` as the recorded result of the last one.

    `show_text` is the show that the header embeds.
    """
    encoded_show = {"file": "show.yaml", "text": OUTPUTS_YAML + show_text, "poses": POSE_KINDS, "set": None}
    rows = [{"stagefx_journal": 2, "started": "2026-01-01T00:00:00Z", "at_s": 0, "show": encoded_show}]
    state = CueState()
    for event in show.events:
        state, actions = process_event(show.compiled_show, state, event)
        rows.append(encode_event(event) | {"actions": actions})
    rows[-1]["actions"] = last_actions
    path.write_text("".join(f"{encode_json(row)}\n" for row in rows), "utf-8")
    return path


@pytest.mark.parametrize(
    ("show_text", "play_inputs", "defective_action", "expected_fix"),
    [
        (
            FOLLOW_SHOW,
            lambda show: show.send_command("go").play_frames(None, 1100).play_frames("tree", 20),
            OperatorNotice("pose_ignored", "The pose for cue 3 was ignored", is_warning=True),
            "no longer ignored directly after a follow-on",
        ),
        (
            CONTROL_SHOW % "follow: across",
            lambda show: (
                show.play_frames(None, 2000)
                .send_command("hold")
                .play_frames(None, 1000)
                .send_command("resume")
            ),
            FADER_SEND,
            "no longer moves towards its safe value",
        ),
        (
            CONTROL_SHOW % "follow: progress, choreography: varnam",
            lambda show: show.play_choreography(45, 50).play_frames(None, 1000, is_frozen=True),
            FADER_SEND,
            "keeps its value while the camera is lost",
        ),
    ],
)
def test_difference_names_the_fix(tmp_path, show_text, play_inputs, defective_action, expected_fix):
    show = play_inputs(ShowSimulator(show_text))
    path = write_journal(tmp_path / "run.journal", show_text, show, [defective_action])
    difference = replay_journal(path).difference
    assert difference.line_number == len(show.events) + 1
    [fix] = difference.fixes
    assert expected_fix in fix


@pytest.mark.parametrize(("recorded_name", "is_equal"), [("cafe\u0301.wav", True), ("cafe.wav", False)])
def test_file_names_are_compared_after_unicode_normalization(tmp_path, recorded_name, is_equal):
    show_text = "cues: [{number: 1, do: {music: caf\u00e9.wav}}]"
    show = ShowSimulator(show_text).send_command("go")
    play_action, fired_record = (action for _, action in show.actions)
    recorded_actions = [replace(play_action, file=Path(recorded_name)), fired_record]
    path = write_journal(tmp_path / "run.journal", show_text, show, recorded_actions)
    assert (replay_journal(path).difference is None) == is_equal
