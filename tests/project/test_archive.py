"""Writing and extracting show archives."""

import json
import os
import shutil
import subprocess
import sys
import unicodedata
import zipfile
from pathlib import Path

import pytest
from PIL import Image

from stagefx.core.errors import StagefxError
from stagefx.project.archive.extractor import extract_archive
from stagefx.project.archive.manifest import MANIFEST_FILE_NAME, is_portable_path
from stagefx.project.archive.writer import write_archive
from stagefx.project.loader import load_project
from stagefx.storage.formats.background_index import BackgroundEntry, BackgroundIndex
from stagefx.storage.formats.background_set import read_background_set, write_index
from support.released_samples import SAMPLE_DIRECTORY

SAMPLE_PATH = Path(__file__).parents[1] / "samples" / "version-1.stagefx.zip"
SHOW_TEXT = """\
poses: ../company/drawn.poses  # shared with the matinee
backgrounds: set/
projector: {preshow: 'art\\logo.png'}
cues:
  - {number: 1, when: {pose: warrior}, do: {background: next}}
  - {number: 2, do: [{background: ../company/logo.png}]}
"""


def run_isolated_cli(*arguments, directory, **environment):
    command = [sys.executable, "-m", "stagefx", *map(str, arguments)]
    inherited_environment = {name: value for name, value in os.environ.items() if name != "STAGEFX_MODELS"}
    return subprocess.run(
        command, cwd=directory, env=inherited_environment | environment, capture_output=True, text=True
    )


@pytest.fixture
def show_path(tmp_path, poses_file):
    home_directory = tmp_path / "home"
    for name, color in [
        ("varnam/set/sea.png", "blue"),
        ("varnam/art/logo.png", "red"),
        ("company/logo.png", "lime"),
    ]:
        (home_directory / name).parent.mkdir(parents=True)
        Image.new("RGB", (64, 36), color).save(home_directory / name)
    write_index(
        home_directory / "varnam/set",
        BackgroundIndex(pictures=(BackgroundEntry(name="sea", file="sea.png", palette=("#0000ff",)),)),
    )
    shutil.copy(poses_file, home_directory / "company")
    (home_directory / "varnam/diary.txt").write_text("private")
    (home_directory / "varnam/show.yaml").write_text(SHOW_TEXT)
    return home_directory / "varnam/show.yaml"


def test_archive_contains_only_referenced_files(show_path, tmp_path):
    summary = write_archive(show_path, tmp_path / "tour.zip")
    assert summary.relocated_paths == ["../company/drawn.poses", "../company/logo.png"]
    assert show_path.read_text() == SHOW_TEXT
    shutil.rmtree(tmp_path / "home")

    loaded_show = load_project(extract_archive(tmp_path / "tour.zip", tmp_path / "away"))
    colors = [Image.open(image.file).getpixel((0, 0)) for image in loaded_show.compiled.images]
    assert colors == [(255, 0, 0), (0, 0, 255), (0, 255, 0)]
    assert "drawn.poses  # shared with the matinee" in loaded_show.text
    assert not (tmp_path / "away/diary.txt").exists()


@pytest.mark.own_network
def test_extracted_show_runs_without_network_or_cache(show_path, tmp_path, warrior_video):
    write_archive(show_path, tmp_path / "varnam.stagefx.zip")
    shutil.rmtree(tmp_path / "home")
    offline_options = {"directory": tmp_path, "XDG_CACHE_HOME": str(tmp_path / "cache"), "PIP_NO_INDEX": "1"}
    assert run_isolated_cli("unpack", "varnam.stagefx.zip", **offline_options).stdout.strip() == str(
        Path("varnam/show.yaml")
    )
    rehearse_result = run_isolated_cli(
        "rehearse", "varnam/show.yaml", warrior_video.path, "--json", **offline_options
    )
    assert '"cue": "1"' in rehearse_result.stdout, rehearse_result.stderr
    run_result = run_isolated_cli(
        "run", "varnam/show.yaml", "--headless", "--source", warrior_video.path, **offline_options
    )
    assert run_result.returncode == 0, run_result.stderr
    assert not list((tmp_path / "cache").rglob("*.onnx"))


def test_pack_rejects_invalid_show_and_output_that_is_an_input(show_path, tmp_path):
    with pytest.raises(StagefxError, match="is an input"):
        write_archive(show_path, show_path)
    (show_path.parent / "art/logo.png").unlink()
    with pytest.raises(StagefxError, match=r"logo\.png"):
        write_archive(show_path, tmp_path / "tour.zip")
    assert not (tmp_path / "tour.zip").exists()


@pytest.fixture
def private_show_path(tmp_path, monkeypatch):
    """Write a show with secrets, and a set with source images, a rejected image and a retired one."""
    monkeypatch.setattr("stagefx.project.archive.writer.load_model_manifest", dict)
    directory = shutil.copytree(SAMPLE_DIRECTORY / "set", tmp_path / "home/set")
    index = read_background_set(directory).index
    write_index(directory, index.copy_with(pictures=index.pictures[:1], retired=index.pictures[1:]))
    (show_path := tmp_path / "home/show.yaml").write_text(
        "camera: rtsp://admin:s3cret@camera.test/live/s3cret\n"
        "backgrounds: set\n"
        "outputs: {sound: {type: qlab, host: 127.0.0.1, passcode: s3cret}}\n"
        "cues: [{number: 1, do: {background: next}}]\n"
    )
    return show_path


def list_jpeg_members(archive):
    with zipfile.ZipFile(archive) as zip_file:
        return {name.removeprefix("set/") for name in zip_file.namelist() if name.endswith(".jpg")}


def test_archive_has_only_projectable_images_by_default(private_show_path, tmp_path):
    index = read_background_set(private_show_path.with_name("set")).index
    write_archive(private_show_path, archive := tmp_path / "tour.zip")
    assert list_jpeg_members(archive) == {index.pictures[0].file}

    private_show_path.write_text(private_show_path.read_text().replace("next", index.retired[0].name))
    write_archive(private_show_path, archive)
    assert list_jpeg_members(archive) == {index.pictures[0].file, index.retired[0].file}
    assert load_project(extract_archive(archive, tmp_path / "away")).compiled.images[0].file.is_file()


def test_pack_and_unpack_warn_about_withheld_secrets(private_show_path, tmp_path, invoke_cli):
    archive = tmp_path / "tour.zip"
    assert "--with-secrets" in invoke_cli("pack", private_show_path, "-o", archive).stderr
    assert b"s3cret" not in archive.read_bytes()
    assert private_show_path.read_text().count("s3cret") == 3
    result = invoke_cli("unpack", archive, tmp_path / "away")
    assert result.returncode == 0
    assert [line for line in (1, 2, 3) if f"show.yaml:{line}: " in result.stderr] == [1, 3]
    assert result.stderr.count("was withheld") == 2


def test_options_pack_secrets_and_originals(private_show_path, tmp_path, invoke_cli):
    archive = tmp_path / "tour.zip"
    invoke_cli("pack", private_show_path, "-o", archive, "--with-secrets", "--with-originals")
    assert archive.stat().st_mode & 0o077 == 0
    assert extract_archive(archive, tmp_path / "away").read_text() == private_show_path.read_text()
    assert (
        read_background_set(tmp_path / "away/set").index
        == read_background_set(private_show_path.with_name("set")).index
    )
    assert len(list_jpeg_members(archive)) == len(list(private_show_path.parent.rglob("*.jpg")))


def test_version_1_archive_is_extracted(tmp_path):
    loaded_show = load_project(extract_archive(SAMPLE_PATH, tmp_path))
    assert [cue.label for cue in loaded_show.show.cues] == ["Dawn"]
    assert loaded_show.compiled.images[0].file == tmp_path / "dawn.png"


def write_zip_with_members(path, members, version=1):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(
            MANIFEST_FILE_NAME, json.dumps({"format": "stagefx pack", "version": version, "show": "a.yaml"})
        )
        for name, content in {"a.yaml": "name: A", **members}.items():
            archive.writestr(name, content)
    return path


@pytest.mark.parametrize(
    "name", ["../out", "a/../../out", "{}/out", "..\\out", "C:out", "NUL.txt", "a.yaml/x"]
)
def test_member_outside_target_directory_is_rejected(tmp_path, name):
    archive = write_zip_with_members(tmp_path / "bad.zip", {name.format(tmp_path): "x"})
    with pytest.raises(StagefxError, match=r"bad\.zip"):
        extract_archive(archive, tmp_path / "show")
    assert list(tmp_path.iterdir()) == [archive]


def test_symlink_member_is_extracted_as_regular_file(tmp_path):
    link = zipfile.ZipInfo("link")
    link.external_attr = 0o120777 << 16
    extract_archive(write_zip_with_members(tmp_path / "a.zip", {link: ".."}), tmp_path / "show")
    assert (tmp_path / "show/link").read_text() == ".."


def test_invalid_archive_is_rejected_with_cause(tmp_path):
    (tmp_path / "truncated.zip").write_bytes(SAMPLE_PATH.read_bytes()[:-30])
    (tmp_path / "flipped.zip").write_bytes(SAMPLE_PATH.read_bytes().replace(b"Dawn", b"Dusk"))
    write_zip_with_members(tmp_path / "new.zip", {}, version=2)
    write_zip_with_members(tmp_path / "bomb.zip", {"zeros": bytes(2**23)})
    reasons = {
        "truncated": "damaged",
        "flipped": "damaged",
        "new": "newer",
        "bomb": "grow",
        "absent": "No such",
    }
    for name, reason in reasons.items():
        with pytest.raises(StagefxError, match=reason):
            extract_archive(tmp_path / f"{name}.zip", tmp_path / "show")
    assert not (tmp_path / "show").exists()
    with pytest.raises(StagefxError, match="new or empty"):
        extract_archive(SAMPLE_PATH, tmp_path)


@pytest.mark.parametrize("path_text", ["a.png", "décor/rāga 1.jpg", ".hidden", " a.png", "console.wav"])
def test_ordinary_relative_path_is_portable(path_text):
    assert is_portable_path(path_text)


@pytest.mark.parametrize(
    "path_text",
    [
        "",
        ".",
        "a/../b",
        "/a",
        "a//b",
        "a.",
        "a ",
        "a:b",
        "a\\b",
        "a\n",
        "com1.txt",
        "nul .txt",
        "\udce9",
        "é" * 128,
    ],
)
def test_escaping_or_reserved_path_is_not_portable(path_text):
    assert not is_portable_path(path_text)


def test_set_image_stored_in_other_unicode_form_is_packed(private_show_path, tmp_path):
    set_directory = private_show_path.with_name("set")
    Image.new("RGB", (16, 9)).save(set_directory / unicodedata.normalize("NFD", "rāga.jpg"))
    entry = BackgroundEntry(name="raga", file=unicodedata.normalize("NFC", "rāga.jpg"), palette=("#000000",))
    write_index(set_directory, BackgroundIndex(pictures=(entry,)))
    write_archive(private_show_path, tmp_path / "tour.zip")
    assert list_jpeg_members(tmp_path / "tour.zip") == {entry.file}
