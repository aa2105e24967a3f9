"""`stagefx doctor`, through its JSON output."""

import json
import socket

import pytest

from stagefx.core.diagnostics.log_file import get_log_path
from stagefx.core.errors import ErrorCode, StagefxError
from stagefx.demo.synthetic.dancer_renderer import DancerView
from stagefx.demo.synthetic.poses import DanceStep
from stagefx.preflight.checks.result import create_failure
from support.synthetic_dancers import create_dancer, write_dance_video, write_example_image


@pytest.fixture
def run_doctor(tmp_path, invoke_cli, poses_file, backgrounds_directory):
    """Return a function that runs `doctor` on a one-cue show with `extra_yaml`, `source` and `options`.

    That function returns the exit code, and the JSON rows by subject.
    """
    (tmp_path / "background.jpg").write_bytes((backgrounds_directory / "night.jpg").read_bytes())

    def invoke_doctor(extra_yaml, source, *options):
        cues = "cues: [{number: 1, when: {pose: tree}, do: {background: background.jpg}}]"
        (tmp_path / "show.yaml").write_text(f"poses: {poses_file}\nstale_after: 5s\n{cues}\n{extra_yaml}")
        result = invoke_cli("doctor", tmp_path / "show.yaml", "--source", source, "--json", *options)
        rows = [json.loads(line) for line in result.stdout.splitlines()]
        assert all(row["remedy"] for row in rows if row["verdict"] != "ok")
        return result.returncode, {row["subject"]: row for row in rows}

    return invoke_doctor


def test_working_setup_passes_all_checks(run_doctor, warrior_video, xvfb):
    exit_code, rows = run_doctor("projector: {window: 640x360}", warrior_video.path, "--seconds", 1.5)
    assert exit_code == 0
    for subject in ("files", "models", "provider", "camera", "light", "performer", "pictures"):
        assert rows[subject]["verdict"] == "ok"
    assert {"latency", "frame rate", "display"} <= rows.keys()
    assert "screen" not in rows
    assert str(get_log_path()) in rows["log"]["finding"]


def test_each_fault_is_reported_with_remedy(run_doctor, tmp_path, monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    get_log_path().mkdir()
    with socket.socket() as non_listening_socket:
        non_listening_socket.bind(("127.0.0.1", 0))
        port = non_listening_socket.getsockname()[1]
        outputs = f"outputs: {{desk: {{type: eos, host: 127.0.0.1, port: {port}}}}}"
        exit_code, rows = run_doctor(outputs, tmp_path / "missing.mp4")
    assert exit_code == 1
    assert rows["log"]["verdict"] == "warn"
    failed_subjects = {subject for subject, row in rows.items() if row["verdict"] == "fail"}
    assert failed_subjects == {"camera", "desk", "display"}


def test_performer_of_80_pixels_is_reported_as_too_small(run_doctor, tmp_path):
    dancer = create_dancer(DanceStep("star", 0, 2), view=DancerView(height=80 / 720))
    video = write_dance_video(tmp_path / "distant.mp4", [dancer], (1280, 720), fps=15)
    _, rows = run_doctor("", video.path, "--headless", "--seconds", 1.5)
    assert "too small" in rows["performer"]["finding"]


def test_uncalibrated_show_with_person_in_background_recommends_calibration(
    run_doctor, tmp_path, warrior_video
):
    write_example_image(tmp_path / "background.jpg", "tree")
    _, rows = run_doctor("", warrior_video.path, "--headless", "--seconds", 1.5)
    assert rows["screen"]["verdict"] == "warn"
    assert "calibrate" in rows["screen"]["remedy"]


@pytest.mark.parametrize(("remedy", "expected_remedy"), [("rename it", "rename it"), ("", "default")])
def test_failure_keeps_message_that_contains_semicolon(remedy, expected_remedy):
    error = StagefxError("cannot open a; b.mp4", code=ErrorCode.FILE_UNREADABLE, remedy=remedy)
    result = create_failure("camera", error, "default")
    assert (result.message, result.remedy) == ("cannot open a; b.mp4", expected_remedy)
