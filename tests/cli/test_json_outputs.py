"""Each `--json` output keeps the keys and types of release 0.1.0.

`recommend`, `evaluate` and `recognize` are checked in the other test modules that run them.
"""

import pytest

from stagefx.demo.synthetic.dancer_renderer import DancerView
from stagefx.demo.synthetic.poses import DanceStep
from support.json_rows import parse_json_rows
from support.released_samples import SAMPLE_DIRECTORY, assert_keeps_released_keys
from support.synthetic_dancers import create_dancer, write_dance_video

JOURNAL_PATH = SAMPLE_DIRECTORY / "performance.journal"


@pytest.mark.parametrize(
    ("sample_name", "arguments"),
    [
        ("report", ("report", JOURNAL_PATH)),
        ("replay", ("replay", JOURNAL_PATH)),
        ("set-list", ("set", "list", SAMPLE_DIRECTORY / "set")),
        ("doctor", ("doctor", SAMPLE_DIRECTORY / "show.yaml", "--source", "none", "--headless")),
    ],
)
def test_command_keeps_released_keys(invoke_cli, sample_name, arguments):
    result = invoke_cli(*arguments, "--json")
    assert_keeps_released_keys(sample_name, parse_json_rows(result, require_success=False))


def test_track_keeps_released_keys(invoke_cli, tmp_path):
    dancer = create_dancer(DanceStep("star", 0, 1), view=DancerView(height=0.8))
    video = write_dance_video(tmp_path / "star.mp4", [dancer], (1280, 720), duration_s=0.1)
    assert_keeps_released_keys("track", parse_json_rows(invoke_cli("track", video.path, "--json", "--hands")))


def test_rehearse_keeps_released_keys(invoke_cli, warrior_video):
    result = invoke_cli("rehearse", SAMPLE_DIRECTORY / "show.yaml", warrior_video.path, "--json")
    assert_keeps_released_keys("rehearse", parse_json_rows(result))


@pytest.mark.parametrize("change", [{"time": "3.5"}, {"source": None}])
def test_key_check_detects_changed_type(change):
    rows = [{"time": 3.5, kind: "1", "source": "pose"} | change for kind in ("cue", "trigger")]
    with pytest.raises(AssertionError):
        assert_keeps_released_keys("replay", rows)
