"""The reuse and the permissions of cached results."""

import stat

import pytest
from PIL import Image

from stagefx.backgrounds.embedding.cache import get_cache_directory, load_or_compute
from stagefx.backgrounds.embedding.image_index import IndexedImage
from stagefx.backgrounds.image_pipeline import prepare_image
from stagefx.core.progress import ignore_progress
from stagefx.storage.formats.background_index import SetBuildConfig


@pytest.fixture
def results_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("STAGEFX_PHOTO_CACHE", str(tmp_path))
    return get_cache_directory() / "results"


def test_prepared_image_is_read_from_cache_without_its_source(tmp_path, results_directory):
    Image.new("RGB", (96, 64), "#102030").save(tmp_path / "a.png")
    source = IndexedImage(tmp_path / "a.png", "abc")
    config = SetBuildConfig(method="colour", keep_people=True, size=(128, 72))
    jpeg = prepare_image(source, config, ignore_progress).jpeg
    source.path.unlink()
    prepared = prepare_image(source, config, ignore_progress)
    assert (prepared.jpeg, prepared.palette) == (jpeg, ("#102030",))
    assert any(results_directory.iterdir())


def test_cached_result_is_readable_only_by_its_owner(results_directory):
    load_or_compute(("test",), lambda: {"value": 1})
    [path] = results_directory.iterdir()
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
