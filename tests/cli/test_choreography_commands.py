"""`teach`, `check`, `rehearse` and `run` on videos of a choreography, with the real models."""

import shutil

import pytest
import yaml

from stagefx.demo.synthetic.dance import DANCE
from stagefx.demo.synthetic.dancer_renderer import COSTUMES, DancerView
from stagefx.demo.synthetic.frames import SyntheticDancer
from stagefx.demo.synthetic.poses import SyntheticDance
from stagefx.vision.tracking.tracker import PerformerTracker
from support.choreography_performances import create_random_dance
from support.cli_runner import run_cli
from support.fake_consoles import FakeUdpConsole
from support.json_rows import parse_json_rows
from support.synthetic_dancers import write_dance_video

TEMPO = 1.3
MARKS_S = (3.4, 8.0, 11.5)


def render_dance_video(path, dance, duration_s, yaw_deg=0, costume="crimson"):
    dancers = [SyntheticDancer(dance, DancerView(yaw_deg=yaw_deg), COSTUMES[costume])] if dance else []
    return write_dance_video(path, dancers, (480, 270), 15, duration_s).path


def write_show(choreography_directory, conditions, port=9):
    cues = [
        {"number": str(number), "when": condition, "do": {"to": "desk", "osc": f"/cue/{number}"}}
        for number, condition in enumerate(conditions, 1)
    ]
    show_data = {"poses": "day.poses", "outputs": {"desk": {"type": "osc", "port": port}}, "cues": cues}
    (choreography_directory / "show.yaml").write_text(yaml.safe_dump(show_data))
    return choreography_directory / "show.yaml"


def build_mark_conditions(marks_s=MARKS_S):
    return [{"choreography": "day", "at": f"{mark_s}s"} for mark_s in marks_s]


@pytest.fixture(scope="module")
def choreography_directory(tmp_path_factory, invoke_cli):
    """A directory with `day.poses`, taught from 13 s of the demo's dance, and three test videos."""
    choreography_directory = tmp_path_factory.mktemp("choreography")
    render_dance_video(choreography_directory / "examples/day/1.mp4", DANCE, 13)
    render_dance_video(
        choreography_directory / "faster.mp4", SyntheticDance(DANCE.steps, TEMPO), 13 / TEMPO, 15, "teal"
    )
    render_dance_video(choreography_directory / "other.mp4", create_random_dance(0), 5)
    render_dance_video(choreography_directory / "empty.mp4", None, 1)
    result = invoke_cli(
        "teach",
        choreography_directory / "examples",
        "-o",
        choreography_directory / "day.poses",
        "--part",
        "choreography",
    )
    assert result.stdout == "day: 0:12.9 long, 1 performer; `at` is a time in day/1.mp4\n", result.stderr
    return choreography_directory


def test_rehearsal_fires_on_time_and_edited_show_uses_tracking_cache(
    choreography_directory, invoke_cli, monkeypatch
):
    rows = parse_json_rows(
        invoke_cli(
            "rehearse",
            write_show(choreography_directory, build_mark_conditions()),
            choreography_directory / "faster.mp4",
            "--json",
        )
    )
    fires = [row for row in rows if "cue" in row]
    assert [fire["time"] for fire in fires] == pytest.approx([mark_s / TEMPO for mark_s in MARKS_S], abs=0.2)
    assert all(abs(fire["error_s"]) < 0.2 for fire in fires)
    assert [row["verdict"] for row in rows if "verdict" in row] == ["safe"] * 3

    monkeypatch.delattr(PerformerTracker, "track_frame")
    copied_video_path = shutil.copy(
        choreography_directory / "faster.mp4", choreography_directory / "renamed.mp4"
    )
    show_path = write_show(choreography_directory, build_mark_conditions((0.2, *MARKS_S)))
    timeline_path = choreography_directory / "timeline.html"
    rows = parse_json_rows(
        invoke_cli("rehearse", show_path, copied_video_path, "--json", "--timeline", timeline_path)
    )
    assert [row["time"] for row in rows if "cue" in row] == [fire["time"] for fire in fires]
    first_score = next(row for row in rows if "verdict" in row)
    assert first_score["verdict"] == "missed"
    assert 0.2 < first_score["timing"]["suggested_mark_s"] < MARKS_S[0]
    assert "Use at: 0:0" in timeline_path.read_text("utf-8")


@pytest.mark.parametrize(
    ("video", "warning"),
    [
        ("other.mp4", 'other.mp4 does not show the choreography "day"'),
        ("empty.mp4", "nobody is in view in empty.mp4"),
    ],
)
def test_rehearsal_of_unrelated_video_fires_nothing_and_warns(
    choreography_directory, invoke_cli, video, warning
):
    result = invoke_cli(
        "rehearse",
        write_show(choreography_directory, build_mark_conditions()),
        choreography_directory / video,
        "--json",
    )
    assert [row for row in parse_json_rows(result) if "cue" in row] == []
    assert [line for line in result.stderr.splitlines() if line.startswith("warning")] == [
        f"warning: {warning}"
    ]


def test_live_run_sends_each_cue_once_and_replays(choreography_directory):
    console = FakeUdpConsole()
    show_path = write_show(choreography_directory, build_mark_conditions(), console.port)
    show_path.write_text(f"{show_path.read_text()}stale_after: 2s\n")  # CPU load must not make a frame stale.
    result = run_cli(
        "run",
        show_path,
        "--source",
        choreography_directory / "faster.mp4",
        "--headless",
        "--armed",
        "--port",
        0,
    )
    console.close()
    assert console.received_addresses == ["/cue/1", "/cue/2", "/cue/3"], result.stderr
    assert "Cue 2 fired by the choreography" in result.stderr
    replay = run_cli("replay", show_path)
    assert replay.returncode == 0, replay.stdout + replay.stderr


@pytest.mark.parametrize(
    ("condition", "expected_message"),
    [
        ({"choreography": "day", "at": "0:14"}, '0:14.0 is past the end of "day", which lasts 0:12.9'),
        ({"choreography": "dya", "at": "3s"}, 'no choreography "dya" has been taught; did you mean "day"?'),
        ({"choreography": "day"}, "`choreography` needs `at`"),
        ({"choreography": "day", "at": "3s", "hold": "1s"}, "`hold` applies to a pose"),
        ({"pose": "day"}, '"day" is a choreography; use `choreography:` with `at:`'),
        ({"at": "3s"}, "`at` needs `choreography`"),
    ],
)
def test_invalid_choreography_reference_reports_one_error(
    choreography_directory, invoke_cli, condition, expected_message
):
    result = invoke_cli("check", write_show(choreography_directory, [condition]))
    assert result.returncode == 1
    assert expected_message in result.stderr
    assert result.stderr.count("show.yaml:") == 1


def test_mark_at_start_or_out_of_order_reports_warning(choreography_directory, invoke_cli):
    result = invoke_cli("check", write_show(choreography_directory, build_mark_conditions((0, 8, 4))))
    assert result.returncode == 0
    assert "0:00.0 may pass before the dance is recognised" in result.stderr
    assert "0:04.0 is earlier than cue 2" in result.stderr


@pytest.mark.parametrize(
    ("sources_by_name", "expected_message"),
    [
        ({"day/1.mp4": "empty.mp4"}, "nobody is in view in"),
        (
            {"day/1.mp4": "examples/day/1.mp4", "day/2.mp4": "other.mp4"},
            "2.mp4 does not show the same dance as 1.mp4",
        ),
        ({"1.mp4": "other.mp4"}, "give each piece a directory of videos"),
    ],
)
def test_unusable_video_is_rejected_and_no_output_is_written(
    choreography_directory, invoke_cli, tmp_path, sources_by_name, expected_message
):
    for name, source in sources_by_name.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        shutil.copy(choreography_directory / source, tmp_path / name)
    result = invoke_cli("teach", tmp_path, "-o", tmp_path / "new.poses", "--part", "choreography")
    assert (result.returncode, result.stderr.count("error:")) == (1, 1)
    assert expected_message in result.stderr
    assert not (tmp_path / "new.poses").exists()
