import pytest

from stagefx.core.events import FrameEvent
from stagefx.rehearsal.simulation import ShowSimulation
from support.show_simulator import compile_test_show, create_observation


@pytest.mark.parametrize(
    ("follow", "expected_names"), [("", ["1", "2", "chime", "3"]), (", follow: 0s", ["1", "2", "3"])]
)
def test_trigger_range_extends_past_go_only_cues(follow, expected_names):
    text = f"""
cues: [{{number: 1{follow}}}, {{number: 2}}, {{number: 3, when: {{pose: star}}}}]
triggers: [{{name: chime, when: {{pose: tree}}, after_cue: 1, until_cue: 2}}]"""
    simulation = ShowSimulation(compile_test_show(text))
    poses = [pose for pose in (None, "tree", "star", "tree") for _ in range(10)]
    for index, pose in enumerate(poses):
        simulation.process_frame(FrameEvent(index / 10, create_observation(index / 10, pose)))
    assert [fire.name for fire in simulation.fires] == expected_names


def test_frozen_frames_neither_fire_nor_count_as_frames():
    simulation = ShowSimulation(compile_test_show("cues: [{number: 1, when: {pose: tree, hold: 0ms}}]"))
    for index, (pose, is_frozen) in enumerate([("tree", True), (None, False), ("tree", True)]):
        observation = create_observation(index / 10, pose, is_frozen=is_frozen)
        simulation.process_frame(FrameEvent(index / 10, observation))
    assert simulation.fires == []
    assert [frame.captured_s for frame in simulation.frames] == [0.1]
