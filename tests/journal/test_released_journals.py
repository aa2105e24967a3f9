"""Stored journals and checkpoints. `samples/version-1-runs` was written by the first release."""

import json
from pathlib import Path
from typing import get_args

import pytest

from stagefx.core.actions import Action
from stagefx.core.console_commands import ConsoleCommand
from stagefx.core.errors import StagefxError
from stagefx.core.projector_state import ProjectorCommand
from stagefx.journal import replay as replay_module
from stagefx.journal.action_codec import STORED_TYPES, encode_json
from stagefx.journal.event_codec import decode_event, encode_event
from stagefx.journal.reader import read_journal
from stagefx.journal.replay import replay_journal
from stagefx.reports.performance import journal_parser
from stagefx.reports.performance.journal_parser import read_performance
from stagefx.runtime.recovery.checkpoint import decode_checkpoint, encode_checkpoint

SAMPLES = Path(__file__).parents[1] / "samples"
VERSION_1, VERSION_2 = SAMPLES / "version-1-runs", SAMPLES / "version-2-runs"
[CRASHED_JOURNAL] = VERSION_1.glob("20*.journal")
EXACT_JOURNALS = [CRASHED_JOURNAL, VERSION_1 / "recovered.journal", *sorted(VERSION_2.glob("*.journal"))]


def write_modified_journal(directory, old_text, new_text, source=CRASHED_JOURNAL):
    text = source.read_text("utf-8")
    assert old_text in text
    (path := directory / "modified.journal").write_text(text.replace(old_text, new_text), "utf-8")
    return path


def test_version_1_journal_replays_and_reports(invoke_cli, tmp_path):
    sample = SAMPLES / "version-1.journal"
    replayed = invoke_cli("replay", sample, "--json")
    fires = [(row["cue"], row["source"]) for row in map(json.loads, replayed.stdout.splitlines())]
    assert (replayed.returncode, fires) == (0, [("1.10", "pose"), ("2", "follow")])
    assert "Cues fired: 2" in invoke_cli("report", sample, "-o", tmp_path / "report.html").stdout
    assert "Dawn" in (tmp_path / "report.html").read_text("utf-8")


def test_samples_contain_every_action_and_command_type():
    text = "".join(path.read_text("utf-8") for path in EXACT_JOURNALS)
    assert {*get_args(Action), *get_args(ConsoleCommand), *get_args(ProjectorCommand)} <= STORED_TYPES.keys()
    assert [tag for tag, _ in STORED_TYPES.values() if f'"is":"{tag}"' not in text] == []


@pytest.mark.parametrize("path", EXACT_JOURNALS, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_journal_replays_exactly_and_its_events_encode_to_the_same_bytes(path):
    result = replay_journal(path)
    assert (result.difference, result.is_complete) == (None, True)
    assert result.fired_records
    for line, row in zip(path.read_text("utf-8").splitlines()[1:], read_journal(path)[1], strict=True):
        if "event" in row:
            assert line.startswith(encode_json(encode_event(decode_event(row)))[:-1])


def test_report_joins_a_crashed_version_1_run_to_its_recovery():
    performance = read_performance(VERSION_1 / "recovered.journal")
    assert [
        (entry.kind, entry.name, entry.source)
        for entry in performance.get_entries("cue", "trigger", "missed")
    ] == [
        ("cue", "1.10", "pose"),
        ("cue", "2", "follow-on"),
        ("missed", "3", ""),
        ("trigger", "chime", "pose"),
        ("cue", "3", "GO (osc)"),
        ("cue", "4", "desk"),
        ("cue", "3", "GO (page)"),
    ]
    assert {"edit refused", "no clean end"} <= {entry.name for entry in performance.get_entries("dropout")}


def test_gap_stops_replay_and_appears_in_the_report():
    result = replay_journal(VERSION_1 / "gap.journal")
    assert (result.is_complete, result.difference, len(result.fired_records)) == (False, None, 1)
    assert [entry.name for entry in read_performance(VERSION_1 / "gap.journal").get_entries("warning")] == [
        "journal"
    ]


@pytest.mark.parametrize(
    ("defect", "expected_fix"),
    [
        ("renumber", "keeps standby on the same cue"),
        ("follow", "applies to a follow"),
        ("pre-wait", "returns standby to that cue"),
        ("blackout-end", "cancels the delayed steps of the other"),
        ("blackout-panic", "no longer cancel a blackout's delayed steps"),
        ("hold", "ignored while disarmed"),
        ("disarm", "disarming now cancels a follow"),
        ("classifier", "no longer counts as a performer"),
        ("boolean", "OSC booleans"),
        ("decimal-comma", "decimal comma"),
    ],
)
def test_journal_of_a_fixed_defect_names_the_fix_and_still_reports(defect, expected_fix):
    path = VERSION_1 / f"defect-{defect}.journal"
    difference = replay_journal(path).difference
    [fix] = difference.fixes
    assert expected_fix in fix
    differing_row = json.loads(path.read_text("utf-8").splitlines()[difference.line_number - 1])
    assert differing_row.get("actions", []) == difference.recorded
    assert read_performance(path).entries


def test_replay_command_prints_the_line_and_the_fix(invoke_cli):
    result = invoke_cli("replay", VERSION_1 / "defect-renumber.journal")
    assert result.returncode == 1
    assert "s, line 8" in result.stderr
    assert "whatever its number (line 6)" in result.stderr


def test_replay_compares_the_code_of_a_notice_and_not_its_text(tmp_path):
    source = VERSION_2 / "recovered.journal"
    reworded = write_modified_journal(tmp_path, '"text":"Blackout ended"', '"text":"Other words"', source)
    assert replay_journal(reworded).difference is None
    recoded = write_modified_journal(tmp_path, '"code":"blackout_ended"', '"code":"hold"', source)
    assert replay_journal(recoded).difference.recorded != replay_journal(recoded).difference.replayed


@pytest.mark.parametrize("read_function", [replay_journal, read_performance])
@pytest.mark.parametrize(
    ("old_text", "new_text", "expected_error"),
    [
        ('"button":"panic"', '"button":7', r"damaged at line \d+: button"),
        ('"captured_s"', '"captured"', r"damaged at line \d+: captured_s"),
        ('"outcome":"alert"', '"outcome":null', r"damaged at line \d+: actions.0.Missed.outcome"),
        ('"event":"Tick"', '"event":["Tick"]', r"damaged at line \d+: unknown row type"),
        ('"started":"', '"started":"x', "damaged at line 1: started"),
        ('"stagefx_journal":1', '"stagefx_journal":3', "newer stagefx"),
    ],
)
def test_damage_is_reported_with_its_line_and_key(
    tmp_path, read_function, old_text, new_text, expected_error
):
    with pytest.raises(StagefxError, match=expected_error):
        read_function(write_modified_journal(tmp_path, old_text, new_text))


@pytest.mark.parametrize(
    ("read_function", "module", "function_name"),
    [(replay_journal, replay_module, "process_event"), (read_performance, journal_parser, "encode_json")],
)
def test_programming_error_is_not_reported_as_damage(monkeypatch, read_function, module, function_name):
    monkeypatch.setattr(module, function_name, None)
    with pytest.raises(TypeError):
        read_function(CRASHED_JOURNAL)


def test_version_2_checkpoint_encodes_to_the_same_bytes():
    content = (VERSION_2 / "bookmark.json").read_bytes().strip()
    checkpoint = decode_checkpoint(content, Path())
    assert encode_checkpoint(checkpoint) == content
    assert (checkpoint.standby, checkpoint.background_name, checkpoint.is_blackout) == ("3", "dawn", True)
