"""Validating a show's references and media, as `stagefx check` does."""

import subprocess
import sys
import unicodedata
from pathlib import Path

import numpy as np
import pillow_heif
import pytest
from PIL import Image

from stagefx.camera.sources import device
from stagefx.project.loader import load_project, load_show_sections
from stagefx.project.taught_names import read_taught_names
from stagefx.project.validation.summary import check_show
from stagefx.show.diagnostics import ShowValidationError
from stagefx.storage.formats.background_index import (
    BackgroundEntry,
    BackgroundIndex,
    BackgroundTheme,
    resolve_set_path,
)
from stagefx.storage.formats.background_set import write_index
from stagefx.storage.formats.pose_file import PoseExample, PoseLibrary, write_pose_file
from support.media_files import create_rgb_frame, encode_audio, encode_video

SAMPLE_TEXT = (Path(__file__).parents[1] / "samples" / "show-v1.yaml").read_text("utf-8")


def write_pose_names(path, part, *names):
    examples = tuple(PoseExample(name, "1.jpg", np.zeros(3)) for name in names)
    write_pose_file(path, PoseLibrary(part, False, dict.fromkeys(names, 1.0), examples))


@pytest.fixture
def show_path(tmp_path):
    directory = tmp_path / "नृत्य"
    write_pose_names(directory / "body.poses", "body", "warrior", "tree")
    write_pose_names(directory / "hands.poses", "hand", "pataka")
    entries = tuple(
        BackgroundEntry(name=name, file=f"{name}.jpg", palette=("#ff8800",)) for name in ("dawn", "sea")
    )
    background_set = write_index(directory / "backgrounds", BackgroundIndex(pictures=entries))
    for entry in entries:
        Image.new("RGB", (16, 9)).save(background_set.get_image_path(entry))
    encode_audio(directory / "varnam.wav", np.zeros(4800), "pcm_s16le")
    (directory / "show.yaml").write_text(SAMPLE_TEXT, "utf-8")
    return directory / "show.yaml"


def write_edited_show(show_path, *changes):
    text = SAMPLE_TEXT
    for old, new in changes:
        assert old in text
        text = text.replace(old, new, 1)
    show_path.write_text(text, "utf-8")
    return show_path


def list_error_messages(show_path):
    with pytest.raises(ShowValidationError) as exception_info:
        check_show(show_path)
    return [diagnostic.message for diagnostic in exception_info.value.diagnostics]


def run_check_command(show_path, *python_options):
    command = [sys.executable, *python_options, "-m", "stagefx", "check", show_path]
    return subprocess.run(command, capture_output=True, encoding="utf-8", cwd=show_path.anchor)


def test_relocated_show_passes_check_without_heavy_imports(show_path, tmp_path):
    result = run_check_command(
        show_path.parent.rename(tmp_path / "on tour") / show_path.name, "-X", "importtime"
    )
    assert result.returncode == 0
    assert "is ready: 3 cues, 1 trigger, 1 control, 3 poses, 2 pictures, 1 track, 3 outputs" in result.stdout
    imported_modules = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "pydantic" in imported_modules
    assert not imported_modules & {"numpy", "cv2", "onnxruntime", "pygame", "torch", "aiohttp"}


def test_show_without_video_or_music_loads_no_decoder(show_path):
    show_path.write_text("backgrounds: backgrounds/\ncues: [{number: 1, do: {background: next}}]")
    result = run_check_command(show_path, "-X", "importtime")
    assert result.returncode == 0
    imported_modules = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert not imported_modules & {"numpy", "cv2", "av"}


def test_schema_and_reference_errors_are_reported_in_one_run(show_path):
    write_edited_show(
        show_path, ("hold: 400ms", "hodl: 1"), ("pose: tree", "pose: tre"), ("to: desk, cue", "to: dsk, cue")
    )
    (show_path.parent / "backgrounds" / "sea.jpg").unlink()
    result = run_check_command(show_path)
    assert (result.returncode, result.stdout) == (1, "")
    heading, *lines = result.stderr.splitlines()
    assert heading == "error: the show has 4 mistakes"
    expected_errors = [(6, "sea.jpg"), (28, '"hold"?'), (30, '"desk"?'), (35, '"tree"?')]
    for line, (number, expected) in zip(lines, expected_errors, strict=True):
        assert line.startswith(f"{show_path}:{number}: ")
        assert expected in line


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("pose: warrior", "pose: Warrior", 'did you mean "warrior"?'),
        ("mudra: pataka", "mudra: warrior", "--part hand"),
        ("zone: left", "zone: lef", 'did you mean "left"?'),
        ("who: everyone", "who: at least 3", "performers: 3"),
        ("number: 2", "number: 3", "same number"),
        ("until_cue: 3", "until_cue: 4", 'no cue "4"'),
        ("until_cue: 3", "until_cue: 2\n    after_cue: 3", "later in the list"),
        ("cue: 010", "cue: A1", "a number like 5 or 5.5"),
        ("to: desk, cue", "to: sound, cue", "it takes `osc`"),
        ("fixture: wash", "fixture: wsh", 'did you mean "wash"?'),
        ("fixture: wash", "fixture: lamp", "needs red, green and blue"),
        ("background: next", "background: see", 'did you mean "sea"?'),
        ("background: next", "background: closing", "name the closing picture"),
        ("background: next", "background: best, mood: calm", "`stagefx set mood`"),
        ("varnam.wav", "Varnam2.wav", 'did you mean "varnam.wav"?'),
        ("{music: varnam.wav}", "{wait: 1s}", "no cue before this one plays music"),
        ("hands.poses]", "hands.poses, body.poses]", "is in both"),
        ("body.poses", "absent.poses", "there is no file"),
        ("body.poses", "varnam.wav", "not written by `stagefx teach`"),
        ("body.poses", "backgrounds", "is a folder"),
        ("backgrounds/", "absent/", "does not exist"),
        ("type: eos", "type: eoss", 'did you mean "eos"?'),
    ],
)
def test_invalid_reference_gives_single_diagnostic(show_path, old, new, expected):
    [message] = list_error_messages(write_edited_show(show_path, (old, new)))
    assert expected in message


@pytest.mark.parametrize(("content", "expected"), [(b"", "is empty"), (b"<html>", "is not a picture")])
def test_damaged_image_error_names_file_and_cause(show_path, content, expected):
    (show_path.parent / "backgrounds" / "sea.jpg").write_bytes(content)
    [message] = list_error_messages(show_path)
    assert "sea.jpg" in message
    assert expected in message


def test_numerically_equal_cue_numbers_give_warning(show_path):
    _, [warning] = check_show(write_edited_show(show_path, ("number: 2", "number: 1.1")))
    assert warning.endswith(":34: cue 1.1, number: a desk may take 1.10 and 1.1 for one cue")


def test_pose_name_matches_in_either_unicode_form(show_path):
    write_pose_names(show_path.with_name("hands.poses"), "hand", "patāka")
    assert (
        check_show(write_edited_show(show_path, ("pataka", unicodedata.normalize("NFD", "patāka"))))[1] == []
    )


@pytest.mark.parametrize(("stored_form", "typed_form"), [("NFD", "NFC"), ("NFC", "NFD")])
def test_file_name_matches_in_either_unicode_form(show_path, stored_form, typed_form):
    image_path = show_path.parent / unicodedata.normalize(stored_form, "décor/rāga.jpg")
    image_path.parent.mkdir()
    Image.new("RGB", (16, 9)).save(image_path)
    write_edited_show(
        show_path, ("background: next", unicodedata.normalize(typed_form, "background: décor/rāga.jpg"))
    )
    assert check_show(show_path)[1] == []
    assert image_path in [image.file for image in load_project(show_path).compiled.images]


@pytest.mark.parametrize(("stored_form", "indexed_form"), [("NFD", "NFC"), ("NFC", "NFD")])
def test_set_index_matches_files_in_either_unicode_form(show_path, stored_form, indexed_form):
    set_directory = show_path.with_name("backgrounds")
    image_path = set_directory / unicodedata.normalize(stored_form, "décor/rāga.jpg")
    image_path.parent.mkdir()
    Image.new("RGB", (16, 9)).save(image_path)
    indexed_file = unicodedata.normalize(indexed_form, "décor/rāga.jpg")
    entry = BackgroundEntry(name="dawn", file=indexed_file, palette=("#ff8800",))
    theme = BackgroundTheme(examples="calm", best=(unicodedata.normalize(stored_form, indexed_file),))
    background_set = write_index(set_directory, BackgroundIndex(pictures=(entry,), moods={"calm": theme}))
    assert check_show(show_path)[1] == []
    assert [image.file for image in load_project(show_path).compiled.images] == [image_path]
    assert background_set.find_best_entry_for_theme("mood", "calm") == entry
    assert resolve_set_path(indexed_file, set_directory) == image_path


def test_taught_names_are_read_despite_unreadable_file(show_path):
    taught_names = read_taught_names(
        [show_path.with_name("absent.poses"), show_path.with_name("hands.poses")]
    )
    assert taught_names.parts_by_name == {"pataka": "hand"}
    assert [issue.key_path for issue in taught_names.issues] == [("poses", 0)]


def test_sections_load_without_reading_show_file(tmp_path):
    loaded_show = load_show_sections(
        tmp_path / "absent.yaml", {"camera": "a.mp4", "projector": {"rear": "true"}}
    )
    assert loaded_show.show.projector.rear
    assert loaded_show.camera_source == str(tmp_path / "a.mp4")


def write_media_files(directory):
    pillow_heif.register_heif_opener()
    noise = np.random.default_rng(0).integers(0, 255, (90, 160, 3), np.uint8)
    for suffix in ("jpg", "png", "webp", "heic"):
        Image.fromarray(noise).save(path := directory / f"whole.{suffix}")
        (directory / f"truncated.{suffix}").write_bytes(path.read_bytes()[:-2000])
    Image.fromarray(noise).save(directory / "loop.gif", append_images=[Image.fromarray(255 - noise)])
    encode_video(directory / "loop.ts", [create_rgb_frame(noise)] * 3)
    encode_audio(directory / "opus.ogg", np.zeros(48_000), "libopus")
    (directory / "video.ogg").write_bytes((directory / "loop.ts").read_bytes())
    for name in ("broken.mp4", "broken.mp3", "notes.txt"):
        (directory / name).write_text("not media\n" * 300)


def test_decodable_media_passes_check(show_path):
    write_media_files(show_path.parent)
    names = ("whole.jpg", "whole.png", "whole.webp", "whole.heic", "loop.gif", "loop.ts")
    encode_audio(show_path.with_name("song.m4a"), np.zeros(4800), "aac")
    steps = "".join(f"{{background: {name}}}, " for name in names) + "{music: song.m4a}, "
    show_path.write_text(f"camera: loop.ts\ncues: [{{number: 1, do: [{steps}{{music: opus.ogg}}]}}]")
    assert "6 pictures, 2 tracks" in check_show(show_path)[0]


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        ("background: broken.mp4", "broken.mp4 is not a video"),
        ("background: notes.txt", "not a picture"),
        ("background: opus.ogg", "not a picture"),
        ("background: truncated.jpg", "truncated.jpg: it cannot be read"),
        ("background: truncated.png", "truncated.png: it cannot be read"),
        ("background: truncated.webp", "truncated.webp: it "),
        ("music: broken.mp3", "broken.mp3 is not an audio file"),
        ("music: video.ogg", "no audio stream"),
        ("music: opus.ogg, start: 5s", "opus.ogg ends at 1.0 s"),
    ],
)
def test_undecodable_media_is_rejected_with_cause(show_path, step, expected):
    write_media_files(show_path.parent)
    show_path.write_text(f"cues: [{{number: 1, do: {{{step}}}}}]")
    [message] = list_error_messages(show_path)
    assert expected in message


@pytest.mark.parametrize(
    ("camera", "expected"),
    [
        ("Logitech BRIO", 'no camera named "Logitech BRIO" (0 is FaceTime HD)'),
        ("nosuch://me:secret@127.0.0.1:9", "does not support nosuch:// streams"),
        ("varnam.wav", "no video stream"),
        ("facetime", None),
        ("none", None),
        ("rtsp://127.0.0.1:9/a", None),
        ("https://127.0.0.1:9/a", None),
    ],
)
def test_unavailable_camera_is_rejected_with_cause(show_path, monkeypatch, camera, expected):
    monkeypatch.setattr(device, "list_attached_cameras", lambda: {0: "FaceTime HD"})
    show_path.write_text(f"camera: {camera}\ncues: [{{number: 1}}]")
    if expected is None:
        assert "is ready" in check_show(show_path)[0]
    else:
        [message] = list_error_messages(show_path)
        assert expected in message
        assert "secret" not in message


def test_rotation_must_be_multiple_of_90_degrees(show_path):
    show_path.write_text("vision: {rotate: 45}")
    [message] = list_error_messages(show_path)
    assert "write 0, 90, 180 or 270" in message
