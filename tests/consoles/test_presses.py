"""Press detection for the message patterns of real senders, on a virtual clock."""

import pytest

from stagefx.consoles.config import RemoteInputConfig
from stagefx.consoles.remote.edge_detection import ButtonValue, ControlMessage, OscPressDetector
from stagefx.consoles.remote.midi_input import MidiButton
from stagefx.consoles.remote.press_filter import PressFilter
from stagefx.core.console_commands import RemoteCommand

GO = RemoteCommand("go", "osc")
PANIC = RemoteCommand("panic", "osc")
CONFIG = RemoteInputConfig()
BUTTON_VALUES = {0: ButtonValue.UP, 1: ButtonValue.DOWN, None: ButtonValue.IMPULSE}


def create_stream(value, start_s, end_s, rate_hz=60, port=5000):
    """Return (time_s, source_port, `value`) messages at `rate_hz` from `start_s` to `end_s`.

    They come from `port` or, if that is None, each from a new port.
    """
    indices = range(round(start_s * rate_hz), round(end_s * rate_hz))
    return [(index / rate_hz, port or 10000 + index, value) for index in indices]


def get_press_times(messages, command=GO):
    """Return the times at which `messages` from one host start a press of `command`."""
    detector = OscPressDetector(CONFIG)
    return [
        time_s
        for time_s, port, value in sorted(messages, key=lambda message: message[:2])
        if detector.detect_press(
            ("10.0.0.20", port),
            "/stagefx/go",
            ControlMessage(BUTTON_VALUES[value], None if value == 0 else command, time_s),
        )
    ]


@pytest.mark.parametrize("port", [5000, None])
@pytest.mark.parametrize(("value", "rate_hz"), [(1, 5), (1, 60), (1, 240), (None, 30), (None, 60)])
def test_value_repeated_for_three_seconds_is_one_press(value, rate_hz, port):
    assert get_press_times(create_stream(value, 0, 3, rate_hz, port)) == [0]


@pytest.mark.parametrize("port", [5000, None])
def test_streamed_state_presses_on_each_rising_edge(port):
    values = [create_stream(second % 2, second, second + 1, port=port) for second in range(4)]
    assert get_press_times([message for stream in values for message in stream]) == [1, 3]


@pytest.mark.parametrize("port", [5000, None])
@pytest.mark.parametrize(("value", "rate_hz"), [(1, 1), (1, 2), (None, 2), (None, 10)])
def test_sender_without_release_presses_with_each_message(value, rate_hz, port):
    assert len(get_press_times(create_stream(value, 0, 5, rate_hz, port))) == 5 * rate_hz


def test_dropout_during_hold_is_not_a_second_go_but_repeats_a_panic():
    messages = create_stream(1, 0, 1) + create_stream(1, 2.5, 3)
    assert (get_press_times(messages), get_press_times(messages, PANIC)) == ([0], [0, 2.5])


def test_lost_release_does_not_block_next_press():
    assert get_press_times([(0, 5000, 1), (0.1, 5000, 0), (1, 5000, 1), (2, 5000, 1)]) == [0, 1, 2]


def test_idle_stream_of_second_sender_does_not_release_held_button():
    assert get_press_times(create_stream(1, 0, 3) + create_stream(0, 0, 3, port=5001)) == [0]


def test_second_sender_can_press_while_first_holds():
    assert get_press_times([*create_stream(1, 0, 3), (1.5, 5001, 1)]) == [0, 1.5]


def test_receiver_stall_during_hold_is_not_a_second_press():
    detector, sender = OscPressDetector(CONFIG), ("10.0.0.20", 5000)
    messages = ControlMessage(ButtonValue.DOWN, GO, 0), ControlMessage(ButtonValue.DOWN, GO, 0.8, delay_s=0.7)
    assert [detector.detect_press(sender, "/stagefx/go", message) for message in messages] == [True, False]


def test_press_flood_stays_refused_until_it_ends_and_warns_once():
    commands, warnings = [], []
    press_filter = PressFilter(commands.append, warnings.append, CONFIG)
    for index in range(90):
        press_filter.submit_press(GO, "10.0.0.20", index / 30, 0)
    press_filter.submit_press(PANIC, "10.0.0.20", 3, 0)
    press_filter.submit_press(GO, "10.0.0.20", 4, 0)
    assert commands == [GO] * CONFIG.max_presses_per_second + [PANIC, GO]
    assert warnings == ["Refused `go` from 10.0.0.20: more than 20 presses a second"]


@pytest.mark.parametrize(
    ("interval_s", "values", "expected_indices"),
    [
        pytest.param(0.1, [127] * 30, [0], id="repeats while held"),
        pytest.param(1.0, [127, 127, 127], [0, 1, 2], id="never sends a release"),
        pytest.param(1.0, [127, 0, 127, 127, 127, 0, 127], [0, 2, 6], id="repeats slowly and releases"),
        pytest.param(1.0, [40, 70, 127, 50, 127, 20, 70], [1, 6], id="continuous pedal"),
        pytest.param(0.5, [None, None], [0, 1], id="program change"),
        pytest.param(0.001, [None] * 16, [0], id="program change on every channel"),
    ],
)
def test_midi_button_detects_each_press_once(interval_s, values, expected_indices):
    button = MidiButton(GO, CONFIG)
    indices = [
        index for index, value in enumerate(values) if button.detect_press(value, index * interval_s, 0)
    ]
    assert indices == expected_indices
