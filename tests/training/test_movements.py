"""Enrollment of movements from videos of the synthetic dancer, with the real models."""

import json

import pytest

from stagefx.demo.synthetic.dancer_renderer import DancerView
from stagefx.demo.synthetic.poses import MOVEMENTS, POSES, REST, DanceStep
from support.synthetic_dancers import (
    create_dancer,
    write_dance_video,
    write_example_image,
    write_movement_examples,
)

PAUSE = DanceStep(REST, 0.4, 0.8)


@pytest.fixture(scope="module")
def show_path(tmp_path_factory, invoke_cli):
    """A show with a trigger for each of `MOVEMENTS`."""
    directory = tmp_path_factory.mktemp("movements")
    write_movement_examples(directory / "examples")
    result = invoke_cli(
        "teach", directory / "examples", "-o", directory / "moves.poses", "--part", "movement"
    )
    assert result.returncode == 0, result.stderr
    assert "warning" not in result.stderr
    triggers = "".join(f"- {{name: {name}, when: {{movement: {name}}}}}\n" for name in MOVEMENTS)
    (directory / "show.yaml").write_text(f"poses: moves.poses\ntriggers:\n{triggers}")
    return directory / "show.yaml"


def list_fired_triggers(invoke_cli, show_path, video):
    """Rehearse `show_path` on `video` with `invoke_cli`, and return each fired trigger's name and time."""
    rows = map(json.loads, invoke_cli("rehearse", show_path, video.path, "--json").stdout.splitlines())
    return [(row["trigger"], row["time"]) for row in rows if "trigger" in row]


@pytest.mark.parametrize(("tempo", "fps"), [(0.75, 15), (1.4, 30)])
def test_each_movement_fires_once_at_its_end_at_different_tempo(tmp_path, invoke_cli, show_path, tempo, fps):
    steps, end_times_s = [PAUSE], []
    for movement in MOVEMENTS.values():
        end_times_s.append(create_dancer(*steps, *movement, tempo=tempo).dance.duration_s)
        steps += [*movement, PAUSE]
    view = DancerView(x=0.4, height=0.52, yaw_deg=-12)
    dancer = create_dancer(*steps, tempo=tempo, view=view, costume="cobalt")
    video = write_dance_video(tmp_path / "a.mp4", [dancer], fps=fps)
    names, times_s = zip(*list_fired_triggers(invoke_cli, show_path, video), strict=True)
    assert names == tuple(MOVEMENTS)
    assert times_s == pytest.approx(end_times_s, abs=0.8)


def test_movement_fires_from_forty_degrees_aside(tmp_path, invoke_cli, show_path):
    dancer = create_dancer(PAUSE, *MOVEMENTS["phrase"], PAUSE, view=DancerView(yaw_deg=40))
    video = write_dance_video(tmp_path / "a.mp4", [dancer], fps=15)
    assert [name for name, _ in list_fired_triggers(invoke_cli, show_path, video)] == ["phrase"]


def test_partial_movements_and_unrelated_poses_fire_no_trigger(tmp_path, invoke_cli, show_path):
    unrelated_steps = (DanceStep(name, 0.6, 0.2) for name in ("star", "tree", "warrior"))
    steps = PAUSE, *MOVEMENTS["phrase"][:2], PAUSE, MOVEMENTS["jump"][0], PAUSE, *unrelated_steps, PAUSE
    video = write_dance_video(tmp_path / "a.mp4", [create_dancer(*steps)], fps=15)
    assert list_fired_triggers(invoke_cli, show_path, video) == []


def test_image_static_video_and_unreadable_video_are_excluded_with_reasons(tmp_path, invoke_cli):
    write_example_image(tmp_path / "in/turn/photo.jpg", POSES["star"])
    write_dance_video(tmp_path / "in/turn/still.mp4", [create_dancer(DanceStep(REST, 0, 1))], fps=10)
    (tmp_path / "in/turn/text.mp4").write_text("not a video")
    result = invoke_cli("teach", tmp_path / "in", "-o", tmp_path / "a.poses", "--part", "movement")
    assert result.returncode == 1
    assert "photo.jpg is left out: a movement is taught from videos" in result.stderr
    assert "still.mp4 is left out: it shows too little movement" in result.stderr
    assert "text.mp4 is left out: it is not a video that can be read" in result.stderr
