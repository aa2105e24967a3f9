"""Rehearsing the bundled example shows against synthetic dancers."""

from pathlib import Path

import pytest

from stagefx.demo.synthetic.poses import REST, DanceStep
from stagefx.project.loader import load_project
from stagefx.rehearsal.runner import run_rehearsal
from support.synthetic_dancers import create_dancer, create_ensemble, write_dance_video

SHOWS_DIRECTORY = Path(__file__).parents[2] / "shows"


def build_dance_steps(*poses):
    return [DanceStep(REST, 0, 0.4), *(DanceStep(pose, 0.5, 1.0) for pose in poses)]


def list_cues_fired_by_poses(name, video):
    loaded_show = load_project(SHOWS_DIRECTORY / f"{name}.yaml")
    assert loaded_show.warnings == ()
    return [firing.name for firing in run_rehearsal(loaded_show, video.path).fires if firing.source == "pose"]


@pytest.fixture(scope="module")
def solo_video(tmp_path_factory):
    dancer = create_dancer(*build_dance_steps("warrior", "tree", "star"))
    return write_dance_video(tmp_path_factory.mktemp("solo") / "solo.mp4", [dancer], fps=12)


@pytest.mark.parametrize(
    ("name", "expected_cues"),
    [("first", "1 2 3"), ("alone", "1 2 3"), ("qlcplus", "1 2 3"), ("theatre", "2 2.5 bell")],
)
def test_solo_example_fires_expected_cues(name, expected_cues, solo_video):
    assert list_cues_fired_by_poses(name, solo_video) == expected_cues.split()


def test_duet_example_fires_expected_cues(tmp_path):
    dancers = create_ensemble(
        build_dance_steps("warrior", "tree", REST, REST),
        build_dance_steps(REST, "tree", "star", "warrior"),
        height=0.55,
    )
    video = write_dance_video(tmp_path / "duet.mp4", dancers, fps=12)
    assert list_cues_fired_by_poses("duet", video) == ["1", "2", "3"]
