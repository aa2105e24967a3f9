"""Files from release 0.1.0 are readable, and round-trip with the same keys and values."""

import json
import shutil
import zipfile

import pytest

from stagefx.core.errors import StagefxError
from stagefx.core.format_version import check_format_version
from stagefx.core.observations import ACCEPTANCE_THRESHOLD
from stagefx.evaluation.prediction import predict_poses
from stagefx.project.archive.extractor import extract_archive
from stagefx.project.loader import load_project
from stagefx.storage.formats.background_index import (
    BackgroundEntry,
    BackgroundIndex,
    BackgroundTheme,
    SetBuildConfig,
)
from stagefx.storage.formats.background_set import SET_FORMAT_VERSION, encode_index, read_background_set
from stagefx.storage.formats.model_metadata import encode_model_metadata, read_model_metadata
from stagefx.storage.formats.pose_file import read_pose_file, write_pose_file
from support.released_samples import SAMPLE_DIRECTORY
from support.synthetic_dancers import write_example_image


def read_zip_members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@pytest.mark.parametrize(
    ("part", "names"),
    [("body", ["star", "tree", "warrior"]), ("hand", ["open", "scissors"]), ("movement", ["jump"])],
)
def test_pose_file_round_trips(tmp_path, part, names):
    library = read_pose_file(SAMPLE_DIRECTORY / f"{part}.poses")
    assert (library.part, list(library.thresholds), library.is_sided) == (part, names, part == "hand")
    write_pose_file(tmp_path / "copy.poses", library)
    released, copy = map(read_zip_members, (SAMPLE_DIRECTORY / f"{part}.poses", tmp_path / "copy.poses"))
    released_index, copy_index = (json.loads(members.pop("index.json")) for members in (released, copy))
    assert copy == released
    assert {key: copy_index[key] for key in released_index} | {"version": 1} == released_index


def test_cnn_recognizes_and_its_metadata_round_trips(tmp_path):
    path = SAMPLE_DIRECTORY / "cnn.onnx"
    metadata = read_model_metadata(path)
    assert encode_model_metadata(metadata).encode() in path.read_bytes()
    assert metadata.history[-1].training_loss < metadata.history[0].training_loss
    assert metadata.history[-1].training_accuracy > metadata.history[0].training_accuracy
    [(_, match, _)] = predict_poses(path, [write_example_image(tmp_path / "star.jpg", "star", 1)])
    assert match.name == "star"
    assert match.score >= ACCEPTANCE_THRESHOLD


def test_set_with_every_field_round_trips():
    background_set = read_background_set(SAMPLE_DIRECTORY / "set")
    assert background_set.find_best_entry_for_theme("mood", "calm").name == "sea"
    assert not background_set.list_missing_files()
    released = json.loads((SAMPLE_DIRECTORY / "set/set.json").read_bytes())
    assert json.loads(encode_index(background_set.index)) == released | {"version": SET_FORMAT_VERSION}


@pytest.mark.parametrize("model", [BackgroundIndex, BackgroundEntry, BackgroundTheme, SetBuildConfig])
def test_every_set_field_has_explicit_key(model):
    assert [name for name, field in model.model_fields.items() if not field.alias] == []


def test_archive_extracts_with_every_file(tmp_path):
    loaded_show = load_project(extract_archive(SAMPLE_DIRECTORY / "tour.stagefx.zip", tmp_path))
    assert loaded_show.parts_by_name == {"open": "hand", "scissors": "hand"}
    assert loaded_show.show.outputs["sound"].passcode == "1234"
    assert loaded_show.compiled.music_files == (tmp_path / "silence.wav",)
    assert (tmp_path / "set" / loaded_show.background_set.index.rejected[0].before).is_file()


def test_set_with_quoted_version_opens(tmp_path):
    index_path = shutil.copytree(SAMPLE_DIRECTORY / "set", tmp_path / "set") / "set.json"
    index_path.write_text(json.dumps(json.loads(index_path.read_bytes()) | {"version": "1"}))
    assert read_background_set(tmp_path / "set").index == read_background_set(SAMPLE_DIRECTORY / "set").index


@pytest.mark.parametrize("version", [2, "2", " 2 ", 2.0, "2.0"])
def test_version_is_read_in_any_notation(version):
    assert check_format_version(version, 2, "a.json") == 2


@pytest.mark.parametrize(
    ("version", "message"),
    [
        (3, "newer"),
        ("10", "newer"),
        (None, "no format version"),
        *((v, "invalid") for v in (0, True, 1.5, [1])),
    ],
)
def test_unsupported_version_error_names_file_and_cause(version, message):
    with pytest.raises(StagefxError, match=rf"a\.json .*{message}"):
        check_format_version(version, 2, "a.json")
