import json
import socket

import cv2
import pytest
import yaml

from stagefx.camera.video_reader import VideoReader
from support.cli_runner import run_cli

LABEL = "<script>alert(1)</script>"


@pytest.fixture
def desk_socket():
    with socket.socket(type=socket.SOCK_DGRAM) as sock:
        sock.bind(("127.0.0.1", 0))
        sock.setblocking(False)
        yield sock


@pytest.fixture
def show_path(tmp_path, poses_file, desk_socket):
    steps = [{"to": "desk", "osc": "/go"}]
    config = {
        "poses": str(poses_file),
        "outputs": {"desk": {"type": "osc", "port": desk_socket.getsockname()[1]}},
        "cues": [
            {"number": "1", "do": steps},
            {"number": "1.10", "label": LABEL, "when": {"pose": "warrior", "hold": "400ms"}, "do": steps},
            {"number": "2", "when": {"pose": "star"}},
        ],
        "triggers": [{"name": "chime", "when": {"pose": "warrior", "hold": "0ms"}, "do": steps}],
    }
    (tmp_path / "show.yaml").write_text(yaml.safe_dump(config))
    return tmp_path / "show.yaml"


def test_rehearse_reports_fires_and_scores_and_sends_nothing(show_path, warrior_video, desk_socket, tmp_path):
    page_path, video_path = tmp_path / "scores.html", tmp_path / "annotated.mp4"
    result = run_cli(
        "rehearse",
        show_path,
        warrior_video.path,
        "--json",
        "--timeline",
        page_path,
        "--annotated",
        video_path,
    )
    assert result.returncode == 0, result.stderr
    rows = [json.loads(line) for line in result.stdout.splitlines()]
    trigger, cue = (row for row in rows if "cue" in row or "trigger" in row)
    assert (trigger["trigger"], cue["cue"]) == ("chime", "1.10")
    assert 1.0 < trigger["time"] <= 1.7
    assert cue["time"] - trigger["time"] == pytest.approx(0.4, abs=0.04)
    assert rows[0] == {"time": 0, "stepped_past": "1"}
    verdicts = {row["name"]: row["verdict"] for row in rows if "verdict" in row}
    assert verdicts == {"1.10": "safe", "2": "never fired", "chime": "safe"}
    with pytest.raises(BlockingIOError):
        desk_socket.recv(100)

    assert LABEL not in page_path.read_text("utf-8")
    assert "&lt;script&gt;" in page_path.read_text("utf-8")
    corners = [(frame.at_s, frame.image[:45, :200].copy()) for frame in VideoReader(video_path)]
    assert len(corners) == len(warrior_video.joints)
    label_times_s = (
        at_s for at_s, corner in corners if cv2.inRange(corner, (70, 170, 30), (170, 255, 130)).any()
    )
    assert next(label_times_s) == pytest.approx(trigger["time"], abs=0.02)


def test_damaged_video_is_named_and_existing_output_is_kept(show_path, tmp_path):
    damaged_path, output_path = tmp_path / "broken.mp4", tmp_path / "annotated.mp4"
    damaged_path.write_bytes(b"not a video")
    output_path.touch()
    result = run_cli("rehearse", show_path, damaged_path, "--annotated", output_path)
    assert (result.returncode, result.stderr) == (
        1,
        f"error: {damaged_path} is not a video that can be read; export it again as MP4\n",
    )
    assert "is an input" in run_cli("rehearse", show_path, output_path, "--annotated", output_path).stderr
    assert output_path.read_bytes() == b""
