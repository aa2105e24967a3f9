"""An output replaces only a file of its own type, and the replaced file can be restored."""

import os
import re
import shutil
import stat

import numpy as np
import pytest

from stagefx.core.errors import StagefxError
from stagefx.project.loader import load_project
from stagefx.rehearsal.runner import run_rehearsal
from stagefx.reports.html import write_page
from stagefx.reports.rehearsal.annotated_video import ANNOTATED_VIDEO_FILE, open_annotated_video
from stagefx.storage.atomic_write import write_atomically
from stagefx.storage.backups import MAX_BACKUP_COUNT, list_backups
from stagefx.storage.formats.model_metadata import CNN_FILE_TYPE
from stagefx.storage.formats.pose_file import POSE_FILE_TYPE, read_pose_index
from stagefx.storage.output_files import validate_output
from support.released_samples import SAMPLE_DIRECTORY
from support.synthetic_dancers import write_video

# The other inputs do not exist, so only a check that precedes the work gives the expected error.
COMMANDS = [
    ("notes.yaml", "teach absent -o notes.yaml"),
    ("notes.poses", "teach absent -o notes.poses"),
    ("notes.onnx", "train absent -o notes.onnx"),
    ("notes.onnx.checkpoint", "train absent -o notes.onnx"),
    ("notes.html", "evaluate absent -o notes.html"),
    ("evaluation.html", "evaluate absent"),
    ("notes.html", "report absent.journal -o notes.html"),
    ("notes.html", "rehearse show.yaml absent.mp4 --timeline notes.html"),
    ("notes.mp4", "rehearse show.yaml absent.mp4 --annotated notes.mp4"),
    ("notes.txt", "pack show.yaml -o notes.txt"),
    ("notes.txt", "unpack absent.zip notes.txt"),
    ("notes.txt", "recommend --dancer absent -o notes.txt"),
    ("contact-sheet.jpg", "recommend --dancer absent -o ."),
    ("set.json", "recommend --dancer absent -o ."),
    ("notes.txt", "new notes.txt"),
    ("show.schema.json", "new other.yaml"),
]


@pytest.mark.parametrize(("file_name", "command"), COMMANDS)
@pytest.mark.parametrize(
    "content",
    [b"cues: []\n", (SAMPLE_DIRECTORY / "set/contact-sheet.jpg").read_bytes()],
    ids=["text", "image"],
)
def test_output_of_another_file_type_is_rejected_before_work_starts(
    invoke_cli, tmp_path, monkeypatch, file_name, command, content
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "show.yaml").write_text("name: Show")
    (tmp_path / file_name).write_bytes(content)
    result = invoke_cli(*command.split())
    assert result.returncode == 1
    assert file_name in result.stderr
    assert "absent" not in result.stderr
    assert (tmp_path / file_name).read_bytes() == content
    assert {path.name for path in tmp_path.iterdir()} == {"show.yaml", file_name}


@pytest.mark.parametrize(
    ("file_type", "matching_name", "mismatched_name"),
    [(POSE_FILE_TYPE, "body.poses", "tour.stagefx.zip"), (CNN_FILE_TYPE, "cnn.onnx", "body.poses")],
)
def test_file_type_is_identified_by_content(tmp_path, file_type, matching_name, mismatched_name):
    path = tmp_path / matching_name
    path.touch()
    validate_output(path, file_type)
    shutil.copy(SAMPLE_DIRECTORY / matching_name, path)
    validate_output(path, file_type)
    shutil.copy(SAMPLE_DIRECTORY / mismatched_name, path)
    with pytest.raises(StagefxError, match="exists and is not"):
        validate_output(path, file_type)


def test_special_files_links_and_unwritable_paths_are_rejected(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "notes.txt").write_text("notes")
    (tmp_path / "link.poses").symlink_to("notes.txt")
    for name in ("pipe", ".", "link.poses", "notes.txt/a.poses"):
        with pytest.raises(StagefxError, match="is not a"):
            validate_output(tmp_path / name, POSE_FILE_TYPE)


def test_teach_names_dropped_poses_and_restorable_backup(invoke_cli, examples_directory, tmp_path):
    shutil.copytree(examples_directory / "tree", tmp_path / "examples/tree")
    output_path = shutil.copy(SAMPLE_DIRECTORY / "body.poses", tmp_path / "body.poses")
    result = invoke_cli("teach", tmp_path / "examples", "-o", output_path)
    assert re.search("dropped .*: star, warrior\n", result.stderr)
    assert read_pose_index(output_path).names == ("tree",)
    shutil.copy(re.search("copy (.*) over it", result.stderr)[1], output_path)
    assert output_path.read_bytes() == (SAMPLE_DIRECTORY / "body.poses").read_bytes()


def test_report_replaces_only_report_and_backups_are_bounded(tmp_path, monkeypatch):
    path = tmp_path / "report.html"
    for number in range(1, MAX_BACKUP_COUNT + 4):
        write_page(path, f"Report {number}")
    backups = list_backups(path)
    assert list(backups) == list(range(MAX_BACKUP_COUNT + 2, 2, -1))
    assert all(f"<h1>Report {number}<" in backup.read_text("utf-8") for number, backup in backups.items())

    monkeypatch.setattr("stagefx.storage.backups.MAX_BACKUP_BYTES", 1)
    write_page(path, "Last report")
    assert list(list_backups(path)) == [MAX_BACKUP_COUNT + 3]

    path.write_text("<!doctype html><h1>Programme</h1>")
    with pytest.raises(StagefxError, match="is not a stagefx report"):
        write_page(path, "Report")


def test_annotated_video_replaces_only_annotated_video(tmp_path):
    recording = write_video(tmp_path / "recording.mp4", [np.zeros((90, 160, 3), np.uint8)] * 2)
    content = recording.read_bytes()
    with pytest.raises(StagefxError, match="is not an annotated video"), open_annotated_video(recording):
        pytest.fail("the rehearsal started")
    assert recording.read_bytes() == content

    loaded_show = load_project(SAMPLE_DIRECTORY / "show.yaml")
    output_path = tmp_path / "annotated.mp4"
    for _ in range(2):
        with open_annotated_video(output_path) as frame_callback:
            run_rehearsal(loaded_show, recording, frame_callback=frame_callback)
    assert len(list_backups(output_path)) == 1
    with pytest.raises(StagefxError, match="is an input"):
        validate_output(output_path, ANNOTATED_VIDEO_FILE, [output_path])


def test_replacement_and_backup_keep_file_mode(tmp_path):
    write_page(report := tmp_path / "report.html", "First")
    report.chmod(0o600)
    write_page(report, "Second")
    write_atomically(report, b"third")
    assert [stat.S_IMODE(path.stat().st_mode) for path in (report, list_backups(report)[1])] == [0o600] * 2
