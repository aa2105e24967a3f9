"""Themes, moods, generated scenery and the judgement of finished images, with the real models."""

import json
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from stagefx.backgrounds.imaging.cropping import encode_background_jpeg, resize_image
from stagefx.backgrounds.rejection import RejectionReason
from stagefx.backgrounds.scenery.catalog import SCENERY_FAMILIES
from stagefx.backgrounds.scenery.color_scheme import Mood
from stagefx.backgrounds.scenery.renderer import SceneryRequest, render_still
from stagefx.backgrounds.semantics.scenery_matching import load_family_embeddings
from stagefx.backgrounds.semantics.story import StoryPart, allocate_counts
from stagefx.backgrounds.semantics.text_embeddings import load_bundled_embeddings
from stagefx.project.archive.contents import collect_contents
from stagefx.project.loader import load_project
from stagefx.storage.formats.background_set import read_background_set
from support.fake_commons import start_fake_commons
from support.synthetic_dancers import write_example_image
from tools.text_embeddings import list_fixed_texts

SIZE = (640, 360)
FOREST_THEME, PEAKS_THEME = "deep in the forest", "snowy peaks"


def render_scene(family, seed=1):
    return render_still(SceneryRequest(family, seed), SIZE)


def write_library(directory, **images_by_name):
    directory.mkdir(exist_ok=True)
    for name, image in images_by_name.items():
        Image.fromarray(image).save(directory / f"{name}.png")
    return directory


@pytest.fixture
def run_recommend(tmp_path, invoke_cli):
    """Return a function that builds `set/` for a synthetic dancer, and returns the rows and the result."""
    (tmp_path / "dancer").mkdir()
    write_example_image(tmp_path / "dancer/1.jpg", "star", 1)

    def run_with_options(*options):
        paths = "--dancer", tmp_path / "dancer", "-o", tmp_path / "set"
        result = invoke_cli("recommend", *paths, "--json", "--size", "640x360", *options)
        return [json.loads(line) for line in result.stdout.splitlines()], result

    return run_with_options


def test_every_fixed_text_is_bundled():
    assert set(list_fixed_texts()) == set(load_bundled_embeddings()), "run python -m tools.text_embeddings"


def test_every_scenery_family_is_bundled():
    assert set(SCENERY_FAMILIES) == set(load_family_embeddings()), "run python -m tools.scenery_embeddings"


def test_new_images_balance_themes_around_retained_ones():
    parts = [StoryPart("a"), StoryPart("b"), StoryPart("c")]
    assert allocate_counts(parts, 10, []) == [4, 3, 3]
    assert allocate_counts(parts, 3, ["a", "a", "b"]) == [0, 1, 2]


def test_themes_give_story_order_and_scenery_completes_each(tmp_path, run_recommend, invoke_cli):
    library = write_library(tmp_path / "library", a=render_scene("snow_peaks"), b=render_scene("forest"))
    rows, result = run_recommend(
        "--library", library, "--top", 4, "--theme", FOREST_THEME, "--theme", PEAKS_THEME
    )
    assert [row["name"] for row in rows] == ["b", "forest", "a", "snow-peaks"], result.stderr
    assert [row["theme"] for row in rows] == [FOREST_THEME] * 2 + [PEAKS_THEME] * 2
    assert [row["source"] is None for row in rows] == [False, True] * 2
    assert "--commons" in result.stderr

    result = invoke_cli("set", "mood", tmp_path / "set", "cold", "--words", PEAKS_THEME)
    assert result.stdout in ("cold: a\n", "cold: snow-peaks\n")
    invoke_cli("set", "reject", tmp_path / "set", "a", "snow-peaks")
    invoke_cli("set", "more", tmp_path / "set", "forest", "--count", 1)
    assert invoke_cli("set", "rebuild", tmp_path / "set").returncode == 0
    background_set = read_background_set(tmp_path / "set")
    assert [entry.name for entry in background_set.entries[1:3]] == ["forest", "forest-2"]
    assert background_set.find_best_entry_for_theme("mood", "cold").theme == PEAKS_THEME


def test_defective_images_are_not_offered(tmp_path, run_recommend):
    scene = render_still(SceneryRequest("snow_peaks", 1, mood=Mood.DUSK), SIZE)
    marked = render_scene("lotus_pond").copy()
    cv2.putText(marked, "www.stock-photos.example", (180, 185), cv2.FONT_HERSHEY_SIMPLEX, 0.7, (255,) * 3)
    library = write_library(
        tmp_path / "library",
        scene=scene,
        mirrored=np.ascontiguousarray(scene[:, ::-1]),
        tiny=resize_image(render_scene("temple"), (240, 135)),
        enlarged=resize_image(resize_image(render_scene("forest"), (96, 54)), SIZE),
        wall=np.full((360, 640, 3), 180, np.uint8),
        marked=marked,
    )
    rows, result = run_recommend("--library", library, "--no-scenery")
    assert [row["name"] for row in rows] in (["scene"], ["mirrored"]), result.stderr
    for reason in (RejectionReason.TOO_SMALL, RejectionReason.BLURRED, RejectionReason.TEXT):
        assert reason in result.stderr


def test_commons_fills_library_and_credit_reaches_programme(tmp_path, run_recommend):
    with start_fake_commons() as commons:
        content = encode_background_jpeg(render_scene("forest"))
        commons.add_file("Deep forest.jpg", size=SIZE, content=content)
        rows, result = run_recommend("--commons", "--theme", FOREST_THEME, "--top", 2)
    assert Path(rows[0]["source"]).parent == tmp_path / "commons-library", result.stderr
    assert "Author 1" in rows[0]["credit"]
    assert (tmp_path / "set/programme-credits.txt").read_text("utf-8").endswith(f"\n\n{rows[0]['credit']}\n")


def test_loop_is_projected_and_packed_with_its_still(tmp_path, run_recommend):
    library = write_library(tmp_path / "library", wall=np.full((360, 640, 3), 180, np.uint8))
    [row], _ = run_recommend("--library", library, "--top", 1, "--loops", "--size", "114x64")
    assert Image.open(row["image"]).size == (114, 64)
    show_text = "backgrounds: set\ncues: [{number: 1, do: {background: next}}]"
    loaded_show = load_project(tmp_path / "show.yaml", show_text)
    assert loaded_show.compiled.images[0].file == Path(row["loop"])
    assert {Path(row["loop"]), Path(row["image"])} < set(
        collect_contents(loaded_show, False).members.values()
    )


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        (["--theme", " "], "--theme: a description has 1 to 300 characters"),
        (["--mood", "शान्त"], "no English word"),
        (["--theme", "rain", "--method", "mean"], "--method mean cannot"),
        (["--theme", "rain", "--theme", "fire", "--top", 1], "--top 2 or more"),
        (["--loops", "--top", 51], "--loops is limited"),
    ],
)
def test_invalid_story_is_refused_before_anything_is_written(
    tmp_path, run_recommend, options, expected_message
):
    _, result = run_recommend(*options)
    assert result.returncode == 1
    assert expected_message in result.stderr
    assert not (tmp_path / "set").exists()
