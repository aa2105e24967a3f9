"""Continuous controls and the joint stream."""

from itertools import pairwise

import numpy as np
import pytest

from stagefx.core.joints import JOINT_INDEX, JOINT_NAMES
from stagefx.core.projector_state import SetProjectorParameter
from support.show_simulator import ShowSimulator, create_performer

FLOOR_Y, TORSO_LENGTH, ASPECT_RATIO = 0.9, 0.15, 16 / 9


def create_posed_frame(wrist_height=2.0, spread=1.0, scale=1.0, x=0.5, confidence=1.0, performer=1):
    """Return a list of one observation of `performer`, with `confidence` for its wrists.

    `wrist_height` and `spread` are in torso lengths. `scale` and `x` size and position the body.
    """
    keypoints = np.zeros((len(JOINT_NAMES), 3))
    for side, sign in (("left", 0.5), ("right", -0.5)):
        for name, width, height in (
            ("hip", 0.5, 1.8),
            ("shoulder", 0.5, 2.8),
            ("wrist", spread, wrist_height),
        ):
            position = (
                x + sign * width * TORSO_LENGTH * scale / ASPECT_RATIO,
                FLOOR_Y - height * TORSO_LENGTH * scale,
            )
            keypoints[JOINT_INDEX[f"{side}_{name}"]] = *position, confidence if name == "wrist" else 1
    return [create_performer(x=x, keypoints=keypoints, number=performer)]


def simulate_control(settings, drive="{to: desk, fader: 1}", **options):
    return ShowSimulator(
        f"cues: [{{number: 1}}]\ncontrols: [{{name: c, drive: {drive}, {settings}}}]", **options
    )


def list_sent_values(show):
    return [command.value for _, command in show.sent_commands]


@pytest.mark.parametrize("scale", [1.0, 0.4])
@pytest.mark.parametrize(
    ("settings", "pose_options", "expected_value"),
    [
        ("follow: height", {"wrist_height": 3}, 0.75),
        ("follow: height, joint: left_hip", {}, 0.45),
        ("follow: spread", {"spread": 1.4}, 0.5),
        ("follow: across", {"x": 0.25}, 0.25),
        ("follow: depth", {}, FLOOR_Y),
        ("follow: across, input: [0.2, 0.4], range: [1, 0]", {"x": 0.25}, 0.75),
        ("follow: across, input: [0.2, 0.4]", {"x": 0.9}, 1),
    ],
)
def test_control_converges_to_signal_at_any_performer_scale(settings, pose_options, expected_value, scale):
    assert list_sent_values(
        simulate_control(settings).play_frames(create_posed_frame(scale=scale, **pose_options), 3000)
    )[-1] == pytest.approx(expected_value, abs=0.005)


def test_energy_rises_with_movement_and_falls_with_stillness():
    show = simulate_control("follow: energy")
    for frame_index in range(100):
        show.play_frames(create_posed_frame(wrist_height=2 + np.sin(frame_index / 4)), 20)
    assert list_sent_values(show)[-1] > 0.3
    assert list_sent_values(show.play_frames(create_posed_frame(), 3000))[-1] < 0.005


def test_signal_step_is_limited_by_rate_and_sweep():
    show = simulate_control("follow: across, rate: 10, sweep: 2s, smoothing: 0s")
    show.play_frames(create_posed_frame(x=1.0), 4000)
    for (before_ms, before), (after_ms, after) in pairwise(show.sent_commands):
        assert after_ms - before_ms >= 100
        assert after.value - before.value <= 0.053
    assert list_sent_values(show)[-1] == 1
    assert show.sent_commands[-1][0] < 2200


@pytest.mark.parametrize(
    "lose_signal",
    [
        lambda show: show.play_frames([], 3000),
        lambda show: show.advance_clock(3000),
        lambda show: show.play_frames(create_posed_frame(confidence=0.1), 3000),
        lambda show: show.play_frames(create_posed_frame(wrist_height=float("nan")), 3000),
    ],
)
def test_lost_signal_reverts_control_to_safe_value(lose_signal):
    show = lose_signal(
        simulate_control("follow: height, safe: 0.2").play_frames(create_posed_frame(wrist_height=4), 1000)
    )
    assert max(list_sent_values(show)) > 0.9
    assert list_sent_values(show)[-1] == 0.2


def test_control_sends_nothing_while_disarmed_held_or_outside_cue_range():
    show = simulate_control("follow: across", is_armed=False)
    show.play_frames(create_posed_frame(), 500)
    assert show.sent_commands == []
    show = simulate_control("follow: across")
    show.send_command("hold").play_frames(create_posed_frame(), 500)
    assert show.sent_commands == []
    show = simulate_control("follow: across, after_cue: 1").play_frames(create_posed_frame(), 500)
    assert show.sent_commands == []
    assert show.send_command("go").play_frames(create_posed_frame(), 500).sent_commands


def test_control_follows_selected_performer_or_mean():
    performers = create_posed_frame(x=0.2) + create_posed_frame(x=0.6, performer=2)
    assert list_sent_values(simulate_control("follow: across").play_frames(performers, 3000))[
        -1
    ] == pytest.approx(0.4)
    assert list_sent_values(simulate_control("follow: across, performer: 2").play_frames(performers, 3000))[
        -1
    ] == pytest.approx(0.6)


def test_control_drives_projector_parameter_or_scaled_osc_value():
    projector_show = simulate_control("follow: across", "{projector: trails}").play_frames(
        create_posed_frame(), 3000
    )
    assert projector_show.projector_commands[-1] == SetProjectorParameter("trails", 0.5)
    osc_show = simulate_control("follow: across, range: [0, 880]", "{to: sound, osc: /pitch}").play_frames(
        create_posed_frame(), 3000
    )
    assert repr(osc_show.sent_commands[-1][1].args) == "(440.0,)"


def test_joint_stream_sends_at_configured_rate():
    show = ShowSimulator("stream: {to: sound, rate: 10}").play_frames(create_posed_frame(), 2000)
    assert len(show.sent_commands) in (20, 21)
    assert {(osc.address, len(osc.args)) for _, osc in show.sent_commands} == {("/stagefx/1/joints", 99)}
    [(_, wrist)] = (
        ShowSimulator("stream: {to: sound, joints: [left_wrist]}")
        .play_frames(create_posed_frame(spread=0), 20)
        .sent_commands
    )
    assert (wrist.address, wrist.args) == ("/stagefx/1/left_wrist", pytest.approx((0.5, 0.6, 1)))


@pytest.mark.parametrize(
    ("stop_command", "start_command"), [("hold", "resume"), ("disarm", "arm"), ("next", "back")]
)
def test_resumed_control_does_not_move_towards_safe_value(stop_command, start_command):
    performers = create_posed_frame(x=0.9)
    show = simulate_control("follow: across, until_cue: 1").play_frames(performers, 3000)
    show.send_command(stop_command).actions.clear()
    show.play_frames(performers, 2000).send_command(start_command).play_frames(performers, 2000)
    assert show.sent_commands == []


def test_resumed_control_reverts_to_safe_value_if_performer_left_during_hold():
    show = simulate_control("follow: across, safe: 0.2").play_frames(create_posed_frame(x=0.9), 3000)
    show.send_command("hold").play_frames([], 2000).send_command("resume").play_frames([], 3000)
    assert list_sent_values(show)[-1] == 0.2


@pytest.mark.parametrize(("extra_keys", "expected_value"), [("", 0.5), ("safe: 0.1", 0.1)])
def test_progress_control_keeps_value_without_frames_unless_safe_is_set(extra_keys, expected_value):
    show = simulate_control(f"follow: progress, choreography: varnam, {extra_keys}")
    show.play_choreography(45, 50).play_frames(None, 3000, is_frozen=True)
    assert list_sent_values(show)[-1] == pytest.approx(expected_value, abs=0.005)
