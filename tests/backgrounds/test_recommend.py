"""The commands `recommend`, `set` and `evaluate` with the real models, on synthetic landscapes."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from stagefx.backgrounds.ranking.prefilter import PrefilterConfig
from stagefx.backgrounds.scenery.color_scheme import Mood
from stagefx.backgrounds.scenery.renderer import SceneryRequest, render_still
from stagefx.backgrounds.set_builder import build_set, rebuild_set
from stagefx.demo.synthetic.dancer_renderer import COSTUMES, DancerView, draw_dancer
from stagefx.demo.synthetic.kinematics import compute_world_joints
from stagefx.demo.synthetic.poses import POSES
from stagefx.storage.formats.background_index import SetBuildConfig
from stagefx.storage.formats.background_set import read_background_set
from support.released_samples import assert_keeps_released_keys

SIZE_OPTION = "--size", "640x360"


def write_crops(source_path, directory, count):
    """Write `count` different crops of the image `source_path` to `directory`."""
    directory.mkdir(parents=True, exist_ok=True)
    source = Image.open(source_path)
    for index, left in enumerate(np.linspace(0, 600, count).astype(int).tolist()):
        crop = source.crop((left, 80 * index, left + 480, 400 + 80 * index))
        crop.save(directory / f"{source_path.stem}{index}.jpg")


def render_dancer_image(background, pose_name):
    """Return a copy of the BGR image `background` with a dancer in the pose `pose_name`."""
    image = background.copy()
    draw_dancer(
        image, compute_world_joints(POSES[pose_name]), DancerView(0.3, 0.95, 0.55), COSTUMES["saffron"]
    )
    return image


def parse_rows(result):
    assert result.returncode == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


def read_files(directory):
    return {path.name: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def image_directory(tmp_path_factory, backgrounds_directory):
    """A directory with two forest images in `dancer/`, and six styles in `library/`.

    `library/` also has a copy of one dancer image, and invalid files.
    """
    directory = tmp_path_factory.mktemp("photos")
    for name in ("forest", "sea", "dunes", "aurora", "night", "sunrise"):
        write_crops(backgrounds_directory / f"{name}.jpg", directory / "library" / name, 5)
    (directory / "dancer").mkdir()
    forest = cv2.resize(cv2.imread(str(backgrounds_directory / "forest.jpg")), (640, 360))
    for index, pose_name in enumerate(("tree", "warrior")):
        cv2.imwrite(str(directory / f"dancer/forest{index}.jpg"), render_dancer_image(forest, pose_name))
    shutil.copy(directory / "dancer/forest0.jpg", directory / "library/own.jpg")
    (directory / "library/empty.jpg").touch()
    (directory / "library/._forest.jpg").write_bytes(b"\0\5\26\7")
    return directory


@pytest.fixture
def set_directory(tmp_path):
    return tmp_path / "set"


@pytest.fixture
def build_result(set_directory, image_directory, invoke_cli):
    """The result of `recommend`, which has built a set of four images in `set_directory`."""
    sources = "--dancer", image_directory / "dancer", "--library", image_directory / "library"
    options = "--top", 4, "--keep-people", "-o", set_directory, "--json", *SIZE_OPTION
    return invoke_cli("recommend", *sources, *options)


def test_recommend_ranks_dancer_style_first_and_excludes_dancer_image(set_directory, build_result):
    rows = parse_rows(build_result)
    assert [row["rank"] for row in rows] == [1, 2, 3, 4]
    assert Path(rows[0]["source"]).parent.name == "forest"
    assert "own.jpg" not in [Path(row["source"]).name for row in rows]
    assert all(Image.open(row["image"]).size == (640, 360) and "dancer" in row["resembles"] for row in rows)
    assert (set_directory / "contact-sheet.jpg").is_file()


def test_recommend_reports_unreadable_file_and_ignores_hidden_file(build_result):
    assert "empty.jpg" in build_result.stderr
    assert "._forest" not in build_result.stderr


def test_large_library_is_prefiltered_to_candidates_and_reference_sample(
    tmp_path, image_directory, monkeypatch
):
    monkeypatch.setattr(
        "stagefx.backgrounds.ranking.prefilter._CONFIG",
        PrefilterConfig(max_unfiltered_file_count=20, max_candidate_count=6, reference_sample_count=8),
    )
    config = SetBuildConfig(
        dancer=str(image_directory / "dancer"),
        library=str(image_directory / "library"),
        top=1,
        keep_people=True,
        size=(640, 360),
    )
    totals_by_task = {}
    result = build_set(
        tmp_path, config, lambda task_name, _, total: totals_by_task.update({task_name: total})
    )
    assert "library/forest/" in result.background_set.entries[0].source
    assert any("empty.jpg" in warning for warning in result.warnings)
    assert totals_by_task["Indexing the best candidates"] <= 14 < totals_by_task["Indexing the library"]


def test_rebuild_preserves_rejection_rename_and_move(set_directory, build_result, invoke_cli):
    first, second, third, _ = (row["name"] for row in parse_rows(build_result))
    for operation, *arguments in (("reject", first), ("name", third, "Finale"), ("move", second, 3)):
        assert invoke_cli("set", operation, set_directory, *arguments).returncode == 0
    names = [row["name"] for row in parse_rows(invoke_cli("set", "rebuild", set_directory, "--json"))]
    assert (len(names), names[0], names[2]) == (4, "Finale", second)
    assert first not in names


def test_more_inserts_after_image_named_in_any_case(set_directory, build_result, invoke_cli):
    names = [row["name"] for row in parse_rows(build_result)]
    rows = parse_rows(invoke_cli("set", "more", set_directory, names[0].upper(), "--count", 1, "--json"))
    assert [row["name"] for row in (rows[0], *rows[2:])] == names


def test_misspelled_image_name_gets_suggestion(set_directory, build_result, invoke_cli):
    invoke_cli("set", "name", set_directory, parse_rows(build_result)[0]["name"], "Finale")
    assert 'did you mean "Finale"' in invoke_cli("set", "keep", set_directory, "Finall").stderr


def test_interrupted_build_leaves_set_unchanged(set_directory, build_result, invoke_cli):
    invoke_cli("set", "reject", set_directory, parse_rows(build_result)[0]["name"])
    expected_files = read_files(set_directory)

    def interrupt_preparation(task_name, completed_count, total_count):
        if task_name == "Preparing backgrounds" and completed_count:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        rebuild_set(set_directory, interrupt_preparation)
    assert read_files(set_directory) == expected_files


@pytest.mark.usefixtures("build_result")
def test_build_from_empty_directory_fails_and_leaves_set_unchanged(tmp_path, set_directory, invoke_cli):
    expected_files = read_files(set_directory)
    (tmp_path / "empty").mkdir()
    result = invoke_cli("recommend", "--dancer", tmp_path / "empty", "-o", set_directory)
    assert result.returncode == 1
    assert "holds no photo" in result.stderr
    assert read_files(set_directory) == expected_files


@pytest.mark.usefixtures("build_result")
def test_mood_selects_image_most_similar_to_its_examples(set_directory, invoke_cli, image_directory):
    assert invoke_cli("set", "mood", set_directory, "deep", image_directory / "dancer").returncode == 0
    assert "forest" in read_background_set(set_directory).find_best_entry_for_theme("mood", "Deep").source


def test_build_without_library_removes_dancer_and_generates_image(tmp_path):
    scene = render_still(SceneryRequest("snow_peaks", 1, ("#f0b000",), Mood.NIGHT), (800, 450))
    background = np.ascontiguousarray(scene[..., ::-1])
    dancer_image = render_dancer_image(background, "tree")
    (tmp_path / "own").mkdir()
    Image.fromarray(dancer_image[..., ::-1]).save(tmp_path / "own/a.png")
    options = "--dancer", tmp_path / "own", "--top", "2", "-o", tmp_path / "set", "--json", "--no-paint-light"
    command = [sys.executable, "-m", "stagefx", "recommend", *options, *SIZE_OPTION]
    result = subprocess.run(command, capture_output=True, text=True)
    assert "nanobind" not in result.stderr
    cleaned_row, generated_row = parse_rows(result)
    assert cleaned_row["source"] == str(tmp_path / "own/a.png")
    assert (generated_row["source"], generated_row["credit"]) == (None, "painted by stagefx")

    def count_saffron_pixels(bgr_image):
        return np.count_nonzero(
            cv2.inRange(cv2.cvtColor(bgr_image, cv2.COLOR_BGR2HSV), (5, 180, 120), (25, 255, 255))
        )

    assert count_saffron_pixels(cv2.imread(cleaned_row["image"])) < 0.01 * count_saffron_pixels(dancer_image)


def test_evaluate_reports_every_ranking_method(tmp_path, image_directory, invoke_cli):
    report_path = tmp_path / "report.html"
    rows = parse_rows(invoke_cli("evaluate", image_directory / "library", "-o", report_path, "--json"))
    assert {row["method"] for row in rows} == {"styles", "mean", "nearest", "colour"}
    assert_keeps_released_keys("evaluate-ranking", rows)
    assert report_path.read_text("utf-8").count("data:image/") >= 3


def test_version_1_set_is_readable():
    background_set = read_background_set(Path(__file__).parents[1] / "samples/version-1-set")
    assert [entry.name for entry in background_set.entries] == ["dawn", "sea"]
    assert background_set.index.rejected[0].name == "temple"
    assert background_set.find_best_entry_for_theme("mood", "calm").name == "sea"
    assert not background_set.list_missing_files()
