"""Tests of teaching from times in a video, of choosing a dancer, and of the check on the examples."""

import re

import pytest
from PIL import Image

from stagefx.core.errors import StagefxError
from stagefx.core.progress import ignore_progress
from stagefx.demo.synthetic.dancer_renderer import DancerView
from stagefx.demo.synthetic.poses import REST, DanceStep
from stagefx.rehearsal.example_check import check_examples
from stagefx.storage.formats.pose_file import read_pose_file, write_pose_file
from stagefx.training.dancer_selection import parse_dancer_choice
from stagefx.training.enrollment.poses import EnrollmentOptions, enroll_examples
from stagefx.training.example_clips import find_examples
from support.cli_runner import run_cli
from support.json_rows import parse_json_rows
from support.predictions import predict_pose_names
from support.synthetic_dancers import (
    create_dancer,
    create_ensemble,
    render_frames,
    write_dance_video,
    write_example_image,
)


@pytest.fixture(scope="module")
def solo_path(tmp_path_factory):
    """A video with the star from 1 s to 2 s and from 4 s to 5 s, and the kite from 2.5 s to 3.5 s."""
    steps = [DanceStep(REST, 0, 0.5), *(DanceStep(name, 0.5, 1) for name in ("star", "kite", "star"))]
    return write_dance_video(
        tmp_path_factory.mktemp("solo") / "solo.mp4", [create_dancer(*steps)], fps=15
    ).path


@pytest.fixture(scope="module")
def duet_directory(tmp_path_factory):
    """An image, a video, and an image in unison, each in an examples directory of its own."""
    directory = tmp_path_factory.mktemp("duets")
    for name, right_pose in (("image", "warrior"), ("unison", "tree")):
        dancers = create_ensemble([DanceStep("tree", 0, 1)], [DanceStep(right_pose, 0, 1)], height=0.55)
        (directory / name / "shape").mkdir(parents=True)
        Image.fromarray(next(render_frames(dancers))[1][..., ::-1]).save(directory / name / "shape" / "1.png")
        if name == "image":
            write_dance_video(directory / "video" / "shape" / "1.mp4", dancers, fps=24)
    return directory


def test_poses_marked_in_video_fire_in_rehearsal_at_reported_times(solo_path, tmp_path):
    result = run_cli("teach", solo_path, "-o", tmp_path / "a.poses", "--at", "star=1.5s", "--at", "kite=0:03")
    assert result.returncode == 0 and "warning" not in result.stderr
    reported = {line.split(":")[0]: re.findall(r"0:(\d+\.\d)", line) for line in result.stdout.splitlines()}
    triggers = "".join(f"- {{name: {name}, when: {{pose: {name}}}}}\n" for name in reported)
    (tmp_path / "show.yaml").write_text(f"poses: a.poses\ntriggers:\n{triggers}")
    rows = parse_json_rows(run_cli("rehearse", tmp_path / "show.yaml", solo_path, "--json"))
    for name, starts_s in (("star", [1, 4]), ("kite", [2.5])):
        times_s = [row["time"] for row in rows if row.get("trigger") == name]
        assert times_s == pytest.approx([start_s + 0.35 for start_s in starts_s], abs=0.35)
        assert times_s == pytest.approx(list(map(float, reported[name])), abs=0.15)
    assert len(read_pose_file(tmp_path / "a.poses").held_shapes[0])


def test_pose_marked_in_mid_movement_is_reported_as_not_firing(solo_path, tmp_path):
    options = EnrollmentOptions(["passing=0.7s-0.8s", "kite=3s"])
    write_pose_file(tmp_path / "a.poses", enroll_examples(solo_path, options=options).poses)
    passing, kite = check_examples(tmp_path / "a.poses", solo_path, options, ignore_progress)
    assert [warning.code for warning in passing.diagnostics] == ["example_does_not_fire"]
    assert passing.describe_result() == "does not fire in solo.mp4"
    assert not kite.diagnostics


def test_movement_is_taught_from_marked_range(solo_path, tmp_path):
    options = EnrollmentOptions(["open=0.3s-3s"])
    write_pose_file(tmp_path / "a.poses", enroll_examples(solo_path, "movement", options=options).poses)
    [result] = check_examples(tmp_path / "a.poses", solo_path, options, ignore_progress)
    assert result.fire_times_s["solo.mp4"] == [pytest.approx(2.5, abs=0.5)]
    with pytest.raises(StagefxError, match="needs a start and an end"):
        enroll_examples(solo_path, "movement", options=EnrollmentOptions(["open=1s"]))


def test_check_counts_recognized_images(poses_file, examples_directory):
    results = check_examples(poses_file, examples_directory, EnrollmentOptions(), ignore_progress)
    assert {result.describe_result() for result in results} == {"recognised in 5 of 5 pictures"}


@pytest.mark.parametrize(
    ("marks", "message"),
    [
        ([], "no --at names a pose"),
        (["_none=1s"], "no --at names a pose"),
        (["1.5s"], "needs a name"),
        (["star=2"], "needs a unit"),
        (["star=soon"], "is not a time"),
        (["star=3s-2s"], "ends before it starts"),
        (["star=1:30"], "ends at 0:05"),
    ],
)
def test_invalid_mark_raises_error_with_cause(solo_path, marks, message):
    with pytest.raises(StagefxError, match=message):
        find_examples(solo_path, marks)


@pytest.mark.parametrize("media", ["image", "video"])
def test_duet_in_different_poses_requires_dancer_choice(duet_directory, tmp_path, media):
    with pytest.raises(StagefxError, match=r"2 dancers in different poses.*--dancer"):
        enroll_examples(duet_directory / media)
    image_paths = [write_example_image(tmp_path / f"{name}.jpg", name) for name in ("tree", "warrior")]
    for choice, expected_names in (("left", ["shape", None]), ("2", [None, "shape"])):
        options = EnrollmentOptions(dancer_index=parse_dancer_choice(choice))
        write_pose_file(tmp_path / "a.poses", enroll_examples(duet_directory / media, options=options).poses)
        assert predict_pose_names(tmp_path / "a.poses", image_paths) == expected_names


def test_duet_in_unison_needs_no_dancer_choice(duet_directory):
    assert len(enroll_examples(duet_directory / "unison").poses.examples) == 1


def test_mudra_marked_in_video_fires_there(tmp_path):
    dancer = create_dancer(DanceStep("star", 0, 1.2), view=DancerView(height=0.75))
    video_path = write_dance_video(tmp_path / "solo.mp4", [dancer], size=(960, 720), fps=15).path
    options = EnrollmentOptions(["open=0.6s"])
    write_pose_file(tmp_path / "a.poses", enroll_examples(video_path, "hand", options=options).poses)
    [result] = check_examples(tmp_path / "a.poses", video_path, options, ignore_progress)
    assert len(result.fire_times_s["solo.mp4"]) == 1


def test_single_video_is_choreography_named_after_file(solo_path):
    poses = enroll_examples(solo_path, "choreography").poses
    assert [(take.name, take.source) for take in poses.examples] == [("solo", "solo.mp4")]
    assert len(poses.held_shapes[0])
