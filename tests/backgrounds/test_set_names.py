"""A name in a set refers to the same image across builds. The `colour` method needs no model."""

import cProfile
import json
import pstats
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from stagefx.backgrounds.set_builder import add_similar_images, build_set, rebuild_set
from stagefx.backgrounds.set_editor import (
    IMAGE_OPERATIONS,
    release_images,
    rename_image,
    restore_images,
    set_image_credit,
)
from stagefx.core.errors import StagefxError
from stagefx.cues.compilation.compiler import compile_show
from stagefx.project.loader import load_project
from stagefx.show.loader import parse_show
from stagefx.storage.backups import MAX_BACKUP_COUNT, list_backups
from stagefx.storage.formats.background_index import (
    BackgroundEntry,
    BackgroundIndex,
    BackgroundTheme,
    SetBuildConfig,
)
from stagefx.storage.formats.background_set import BackgroundSet, read_background_set
from support.released_samples import assert_keeps_released_keys
from support.synthetic_dancers import write_video

RED, GREEN, BLUE, YELLOW = (220, 30, 30), (30, 220, 30), (30, 30, 220), (220, 220, 30)


def write_image(path, *colors):
    """Write an image with vertical stripes of `colors` to `path`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.array([colors], np.uint8)).resize((160, 90), Image.Resampling.NEAREST).save(path)


def read_cue_image(directory, name):
    show = f"backgrounds: set\ncues: [{{number: 1, do: {{background: {name}}}}}]"
    return load_project(directory / "show.yaml", show).compiled.images[0].file.read_bytes()


def list_names(directory):
    return [entry.name for entry in read_background_set(directory / "set").entries]


@pytest.fixture
def config(tmp_path):
    """Build a set with the one image IMG_0001, and return its configuration."""
    write_image(tmp_path / "dancer/1.png", RED, RED, RED, YELLOW)
    write_image(tmp_path / "library/old/IMG_0001.png", RED, BLUE, BLUE, BLUE)
    config = SetBuildConfig(
        dancer="../dancer", library="../library", method="colour", top=1, keep_people=True, size=(160, 90)
    )
    build_set(tmp_path / "set", config)
    return config


def add_higher_ranked_image_with_same_name(directory):
    write_image(directory / "library/new/IMG_0001.png", RED, RED, GREEN, YELLOW)


@pytest.mark.parametrize(("top", "expected_names"), [(1, ["IMG_0001-2"]), (2, ["IMG_0001-2", "IMG_0001"])])
def test_cue_keeps_its_image_when_file_with_same_name_joins_library(tmp_path, config, top, expected_names):
    image = read_cue_image(tmp_path, "IMG_0001")
    add_higher_ranked_image_with_same_name(tmp_path)
    for _ in range(2):
        build_set(tmp_path / "set", config.copy_with(top=top))
        assert list_names(tmp_path) == expected_names
        assert read_cue_image(tmp_path, "IMG_0001") == image != read_cue_image(tmp_path, "IMG_0001-2")


def test_retired_image_is_restored_or_returns_under_its_name(tmp_path, config):
    add_higher_ranked_image_with_same_name(tmp_path)
    rebuild_set(tmp_path / "set")
    shutil.rmtree(tmp_path / "library/new")
    rebuild_set(tmp_path / "set")
    assert list_names(tmp_path) == ["IMG_0001"]
    background_set = read_background_set(tmp_path / "set")
    assert background_set.is_retired(background_set.find_by_name("IMG_0001-2"))
    assert restore_images(tmp_path / "set", "IMG_0001-2").index.retired == ()
    assert list_names(tmp_path) == ["IMG_0001", "IMG_0001-2"]


def test_missing_file_of_retired_image_is_reported(tmp_path, config):
    add_higher_ranked_image_with_same_name(tmp_path)
    background_set = rebuild_set(tmp_path / "set").background_set
    background_set.get_image_path(background_set.find_by_name("IMG_0001")).unlink()
    with pytest.raises(StagefxError, match="there is no file"):
        read_cue_image(tmp_path, "IMG_0001")


def test_former_name_keeps_its_image_until_explicitly_reassigned(tmp_path, config):
    image = read_cue_image(tmp_path, "IMG_0001")
    rename_image(tmp_path / "set", "IMG_0001", "Finale")
    add_higher_ranked_image_with_same_name(tmp_path)
    build_set(tmp_path / "set", config.copy_with(top=2))
    assert list_names(tmp_path) == ["Finale", "IMG_0001-2"]
    assert read_cue_image(tmp_path, "IMG_0001") == read_cue_image(tmp_path, "Finale") == image
    with pytest.raises(StagefxError, match="two pictures are named"):
        rename_image(tmp_path / "set", "IMG_0001-2", "finale")
    rename_image(tmp_path / "set", "IMG_0001-2", "IMG_0001")
    assert read_cue_image(tmp_path, "IMG_0001") != image


def test_name_stays_reserved_after_retired_image_is_removed(tmp_path, config, monkeypatch):
    monkeypatch.setattr("stagefx.backgrounds.set_names.MAX_IMAGE_COUNT", 1)
    for color in (GREEN, YELLOW, RED):
        write_image(tmp_path / "library/old/IMG_0001.png", color, color, BLUE)
        warnings = rebuild_set(tmp_path / "set").warnings
    assert any("can no longer name these: IMG_0001-2;" in warning for warning in warnings)
    assert list_names(tmp_path) == ["IMG_0001-4"]
    with pytest.raises(StagefxError, match='no picture "IMG_0001"'):
        read_cue_image(tmp_path, "IMG_0001")


def test_generated_image_keeps_its_name_when_dancer_images_change(tmp_path, config):
    build_set(tmp_path / "set", config.copy_with(library=None, top=2))
    name = list_names(tmp_path)[-1]
    image = read_cue_image(tmp_path, name)
    write_image(tmp_path / "dancer/1.png", GREEN, BLUE)
    rebuild_set(tmp_path / "set")
    assert name not in list_names(tmp_path)
    assert read_cue_image(tmp_path, name) == image


def test_edited_credit_survives_rebuild_after_release(tmp_path, config):
    set_image_credit(tmp_path / "set", "IMG_0001", "Photo: A. Rao")
    release_images(tmp_path / "set", "IMG_0001")
    [entry] = rebuild_set(tmp_path / "set").background_set.entries
    assert (entry.credit, entry.kept) == ("Photo: A. Rao", False)


def test_image_operations_keep_released_names():
    assert list(IMAGE_OPERATIONS) == ["keep", "release", "reject", "restore"]


def test_similar_images_survive_rebuild(tmp_path, config):
    add_higher_ranked_image_with_same_name(tmp_path)
    write_image(tmp_path / "library/blue.png", BLUE, BLUE, GREEN)
    add_similar_images(tmp_path / "set", "IMG_0001", 1)
    assert list_names(tmp_path) == ["IMG_0001", "blue"]
    rebuild_set(tmp_path / "set")
    build_set(tmp_path / "set", config)
    assert list_names(tmp_path) == ["IMG_0001", "blue"]


def test_recommend_keeps_released_keys_and_names_its_backup(tmp_path, config, invoke_cli, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_video(tmp_path / "library/video.mp4", [np.asarray(Image.open("dancer/1.png"))] * 2)
    options = "--dancer dancer --library library --method colour --keep-people --size 160x90 -o set --json"
    result = invoke_cli("recommend", *options.split())
    assert_keeps_released_keys("recommend", [json.loads(line) for line in result.stdout.splitlines()])
    assert "set.1.json" in result.stderr


def test_backup_restores_set_and_its_images_expire_with_it(tmp_path, config):
    index_path, old_set = tmp_path / "set/set.json", read_background_set(tmp_path / "set")
    build_set(tmp_path / "set", config.copy_with(size=(128, 72)))
    [backup_path] = list_backups(index_path).values()
    assert read_background_set(tmp_path / "set", backup_path) == old_set
    assert not old_set.list_missing_files()
    for number in range(MAX_BACKUP_COUNT):
        set_image_credit(tmp_path / "set", "IMG_0001", str(number))
    assert old_set.list_missing_files()
    assert not read_background_set(tmp_path / "set").list_missing_files()


@pytest.mark.parametrize("step", ["next", "last", "best, mood: calm"])
def test_work_per_cue_is_independent_of_set_size(step):
    def count_calls(image_count):
        names = [*(f"image-{number}" for number in range(image_count - 1)), "last"]
        entries = tuple(
            BackgroundEntry(name=name, file=f"{name}.jpg", palette=("#000000",)) for name in names
        )
        index = BackgroundIndex(
            pictures=entries, moods={"calm": BackgroundTheme(examples="calm", best=("last.jpg",))}
        )
        with cProfile.Profile() as profile:
            compiled_show = compile_show(show, {}, BackgroundSet(Path(), index))
        assert compiled_show.cues[image_count - 1].schedule.background.name == "last"
        return pstats.Stats(profile).total_calls

    show = parse_show(
        "cues:\n" + "".join(f"- {{number: {n}, do: {{background: {step}}}}}\n" for n in range(1000))
    )
    assert count_calls(500) < 2 * count_calls(5)
