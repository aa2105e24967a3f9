"""Invariants of the cue logic under any sequence of frames, commands and desk reports."""

import json
from typing import get_args

from hypothesis import given, settings
from hypothesis import strategies as st

from stagefx.core.actions import FiredRecord, SendCommand
from stagefx.core.console_commands import FireCue
from stagefx.core.events import OperatorCommand
from stagefx.cues.state import CueState
from stagefx.cues.state_machine import find_next_deadline, process_event
from stagefx.journal.event_codec import decode_event, encode_event
from support.show_simulator import ShowSimulator, create_performer

SHOW_YAML = """
arm_countdown: 700ms
cue_light: {to: rig, fixture: lamp}
cues:
  - {number: 1, when: {pose: tree, hold: 100ms}, do: [{to: desk, cue: 1}, {music: a.wav}]}
  - {number: 2, when: {pose: tree}, pre_wait: 300ms, follow: 1s, do: {to: desk, cue: 2}}
  - {number: 3, when: {sequence: [star, tree]}, missed: {then: fire, after: 2s}, do: {to: desk, cue: 3}}
  - {number: 4, when: {pose: star, who: everyone}, listen: {since: music, until: 9s}, missed: skip}
  - {number: 5, do: {background: next}}
triggers: [{name: t, when: {pose: star, hold: 0ms}, do: [{wait: 1s}, {to: desk, cue: 9}]}]
controls: [{name: c, follow: across, drive: {to: desk, fader: 1}}]
"""
FRAME_CONTENTS = [None, "tree", "star", [], [create_performer("star"), create_performer("star", number=2)]]
CUE_NUMBERS = st.sampled_from("12345")
INPUT_SEQUENCES = st.lists(
    st.tuples(st.just("play_frames"), st.sampled_from(FRAME_CONTENTS), st.sampled_from([50, 600]))
    | st.tuples(st.just("advance_clock"), st.integers(0, 2500))
    | st.tuples(st.just("send_command"), st.sampled_from(get_args(OperatorCommand)), CUE_NUMBERS)
    | st.just(("send_command", "go"))
    | st.tuples(st.just("report_desk_cue"), CUE_NUMBERS),
    min_size=8,
    max_size=30,
)
deterministic_settings = settings(max_examples=60, derandomize=True, deadline=None, database=None)


def simulate_inputs(inputs):
    """Apply `inputs`, asserting after each that there is a status reason and no expired deadline."""
    show = ShowSimulator(SHOW_YAML, frame_ms=50)
    for method_name, *arguments in inputs:
        getattr(show, method_name)(*arguments)
        assert show.status.reason
        deadline_s = find_next_deadline(show.compiled_show, show.state)
        assert deadline_s is None or deadline_s > show.state.now_s
    return show


@deterministic_settings
@given(INPUT_SEQUENCES)
def test_nothing_fires_after_panic(inputs):
    show = simulate_inputs(inputs)
    show.actions.clear()
    show.send_command("panic")
    for content in FRAME_CONTENTS * 2:
        show.play_frames(content, 600).advance_clock(1000)
    assert show.list_actions(FiredRecord) == []
    assert not any(isinstance(send.command, FireCue) for _, send in show.list_actions(SendCommand))


@deterministic_settings
@given(INPUT_SEQUENCES)
def test_recorded_events_replay_to_the_same_actions(inputs):
    show, state, replayed = simulate_inputs(inputs), CueState(), []
    for event in show.events:
        state, actions = process_event(
            show.compiled_show, state, decode_event(json.loads(json.dumps(encode_event(event))))
        )
        replayed += actions
    assert replayed == [action for _, action in show.actions]
