"""Restarting after a crash, with real files and sockets."""

import os
import shutil
import socket
import stat
import time
from pathlib import Path

import pytest

from stagefx.core.clock import get_time_s
from stagefx.core.errors import ErrorCode, StagefxError
from stagefx.core.events import FrameEvent
from stagefx.core.observations import FrameObservation
from stagefx.core.performer import Performer, PoseMatch
from stagefx.journal.replay import replay_journal
from stagefx.journal.writer import find_journal, get_journal_directory
from stagefx.reports.performance.journal_parser import read_performance
from stagefx.runtime.engine import Engine
from stagefx.runtime.recovery.manager import MAX_CHECKPOINT_AGE_S
from support.cli_runner import start_show_process
from support.engine_harness import (
    TWO_FIXTURE_OUTPUT,
    get_artnet_levels,
    has_log_message,
    start_and_crash_engine,
    start_engine,
    submit_commands,
    wait_for_log_message,
    wait_for_reload,
)
from support.fake_consoles import find_free_udp_port
from support.polling import wait_until, wait_until_async

SAMPLES_DIRECTORY = Path(__file__).parents[2] / "samples"
DMX_CUES = """go_guard: 0s
cues:
  - {number: 1, do: {to: desk, fixture: left, level: 100%}}
  - {number: 2, do: {to: desk, fixture: right, level: 20%}}
  - {number: 3, do: {to: desk, fixture: left, level: 40%}}
"""
IMAGE_CUES = """go_guard: 0s
cues:
  - {number: 1, do: [{to: desk, osc: /one}, {background: red.png}]}
  - {number: 2, do: [{to: desk, osc: /two}, {background: blue.png}]}
  - {number: 3, do: [{to: desk, osc: /three}]}
"""
DELAYED_CUES = """go_guard: 0s
cues:
  - {number: 1, follow: 600s, do: [{to: desk, osc: /one}, {wait: 600s}, {to: desk, osc: /late}]}
  - {number: 2, pre_wait: 600s, do: {to: desk, osc: /two}}
  - {number: 3, do: {to: desk, osc: /three}}
"""
TRIGGER_TEMPLATE = """poses: version-1.poses
backgrounds: version-1-set
stale_after: 60s
triggers: [{name: t, when: {pose: tree, hold: 0ms, release: 0ms}, cooldown: 0s, do: %s}]
"""


@pytest.fixture(autouse=True)
def copy_samples(tmp_path):
    shutil.copy(SAMPLES_DIRECTORY / "version-1.poses", tmp_path)
    shutil.copytree(SAMPLES_DIRECTORY / "version-1-set", tmp_path / "version-1-set")


def get_checkpoint_path(show_path):
    return get_journal_directory(show_path) / "bookmark.json"


def get_mode_and_standby(engine: Engine):
    status = engine.get_snapshot().cues
    return status.mode, status.standby


def list_fired_cues(journal_path):
    return [entry.name for entry in read_performance(journal_path).get_entries("cue")]


def fire_trigger(engine):
    """Arm `engine`, and pass it frames in which the tree pose begins."""
    engine.submit_command("arm")
    for matches in ((), (), (PoseMatch("tree", 0.9),)):
        observation = FrameObservation(get_time_s(), (Performer(1, 1, (0.5, 0.9), None, matches),))
        engine._processor.handle_event(FrameEvent(get_time_s(), observation))


async def wait_for_new_packets(desk):
    """Wait until `desk` has received enough packets for the latest to come from the current engine."""
    packet_count = len(desk.packets)
    await wait_until_async(lambda: len(desk.packets) > packet_count + 3)


async def test_recovery_is_disarmed_with_same_standby_and_resends_no_cue(write_show, desk):
    async with start_and_crash_engine(show_path := write_show(IMAGE_CUES)) as engine:
        submit_commands(engine, "arm", "go", "go", "back")
    await wait_until_async(lambda: len(desk.received_addresses) == 2)
    async with start_engine(show_path) as engine:
        assert get_mode_and_standby(engine) == ("disarmed", "2")
        assert engine.get_snapshot().projector.image_name == "blue.png"
        engine.submit_command("jump", "3")
        engine.submit_command("go")
        await wait_until_async(lambda: "/three" in desk.received_addresses)
    assert desk.received_addresses == ["/one", "/two", "/three"]
    async with start_engine(show_path) as engine:
        assert engine.get_snapshot().cues.standby == "1"


async def test_failed_restart_keeps_checkpoint_and_fresh_start_discards_it(write_show, tmp_path):
    async with start_and_crash_engine(show_path := write_show(IMAGE_CUES)) as engine:
        engine.submit_command("go")
    with pytest.raises(StagefxError, match="does not exist"):
        async with start_engine(show_path, source=str(tmp_path / "missing.mp4")):
            pass
    async with start_and_crash_engine(show_path) as engine:
        assert engine.get_snapshot().cues.standby == "2"
    async with start_engine(show_path, recover_after_crash=False) as engine:
        assert engine.get_snapshot().cues.standby == "1"


async def test_auto_arm_is_ignored_after_crash(write_show):
    cues = """poses: version-1.poses
cues: [{number: 1}, {number: 2, when: {pose: tree}, missed: {then: fire, after: 600s}}]"""
    options = {"arm_when_ready": True, "source": "none"}
    async with start_and_crash_engine(show_path := write_show(cues), **options) as engine:
        assert engine.get_snapshot().cues.mode == "armed"
        submit_commands(engine, "go", "panic")
    for start_cue in (None, "2"):
        async with start_and_crash_engine(show_path, start_cue=start_cue, **options) as engine:
            assert get_mode_and_standby(engine) == ("disarmed", "2")
            assert has_log_message(engine, "--armed is ignored after a crash")
    async with start_engine(show_path, recover_after_crash=False, **options) as engine:
        assert get_mode_and_standby(engine) == ("armed", "1")


async def test_expired_checkpoint_is_reported_and_not_resumed(write_show):
    async with start_and_crash_engine(show_path := write_show(IMAGE_CUES)) as engine:
        submit_commands(engine, "go", "go")
    os.utime(get_checkpoint_path(show_path), (0, time.time() - MAX_CHECKPOINT_AGE_S - 1))
    async with start_engine(show_path, arm_when_ready=True) as engine:
        assert get_mode_and_standby(engine) == ("armed", "1")
        assert has_log_message(engine, "crashed over an hour ago, standing by on cue 3")


def test_kill_during_pre_wait_restores_standby_and_reports_lost_steps(write_show, desk):
    show_path = write_show(f"remote: {{port: {(port := find_free_udp_port())}}}\n{DELAYED_CUES}")
    with start_show_process(show_path, remote_port=port) as run:
        for number in "12":
            run.send_remote_command("go")
            run.wait_for_log(f"Cue {number} fired")
        wait_until(lambda: b'"cancelled_cues":[["2"' in get_checkpoint_path(show_path).read_bytes())
        wait_until(lambda: find_journal(show_path).read_text().count('"Fired"') == 2)
        run.kill_engine()
    with start_show_process(show_path, remote_port=port) as run:
        run.send_remote_command("hold")
        run.wait_for_log("Hold ignored")
        run.stop()
    assert run.count_log_lines("standing by on cue 2")
    assert run.count_log_lines("Cue 2 was cancelled during its pre-wait")
    assert run.count_log_lines("Lost in the crash: the remaining steps of cue 1: desk /late")
    assert desk.received_addresses == ["/one"]
    entries = read_performance(find_journal(show_path)).get_entries("cue", "missed")
    assert [(entry.kind, entry.name) for entry in entries] == [("cue", "1"), ("missed", "2")]
    assert replay_journal(find_journal(show_path)).difference is None


async def test_cue_cancelled_by_panic_is_not_reported_as_fired(write_show):
    async with start_engine(write_show(DELAYED_CUES)) as engine:
        submit_commands(engine, "go", "go", "panic")
    assert "1 fired, 1 missed" in str(engine.get_summary())
    assert list_fired_cues(engine.journal_path) == ["1"]
    assert [record["name"] for _, record in replay_journal(engine.journal_path).fired_records] == ["1"]


async def test_losses_are_still_reported_after_failed_restart(write_show):
    with socket.socket(type=socket.SOCK_DGRAM) as blocking_socket:
        show_path = write_show(f"remote: {{port: {(port := find_free_udp_port())}}}\n{DELAYED_CUES}")
        async with start_and_crash_engine(show_path) as engine:
            engine.submit_command("go")
        blocking_socket.bind(("127.0.0.1", port))
        with pytest.raises(StagefxError, match=str(port)):
            async with start_engine(show_path):
                pass
    async with start_engine(show_path) as engine:
        assert has_log_message(engine, "Lost in the crash: the follow into cue 2")


async def test_recovery_outputs_last_dmx_look_without_firing_cue(write_show, desk):
    async with start_and_crash_engine(show_path := write_show(DMX_CUES, TWO_FIXTURE_OUTPUT)) as engine:
        submit_commands(engine, "go", "go", "back", "back")
    async with start_engine(show_path) as engine:
        await wait_until_async(lambda: engine.get_snapshot().outputs[0].sent)
        await wait_for_new_packets(desk)
        assert get_artnet_levels(desk) == (255, 51)
        engine.submit_command("jump", "3")
        engine.submit_command("go")
        assert await wait_until_async(lambda: get_artnet_levels(desk) == (102, 51))


async def test_recovery_tracks_renames_during_run_and_after_crash(write_show, desk):
    async with start_and_crash_engine(show_path := write_show(DMX_CUES, TWO_FIXTURE_OUTPUT)) as engine:
        engine.submit_command("go")
        show_path.write_text(show_path.read_text().replace("desk", "rig").replace("left", "key"))
        await wait_for_reload(engine)
    text = show_path.read_text().replace("rig:", "dmx:").replace("to: rig", "to: dmx").replace("key", "front")
    for number in (3, 2, 1):
        text = text.replace(f"number: {number}", f"number: {number + 1}")
    show_path.write_text(text.replace("cues:", "cues:\n  - {number: 1}"))
    async with start_engine(show_path) as engine:
        assert engine.get_snapshot().cues.standby == "3"
        assert has_log_message(engine, "edited since standby was on cue 2")
        engine.submit_command("go")
        assert await wait_until_async(lambda: get_artnet_levels(desk) == (255, 51))


async def test_cue_light_is_off_after_recovery(write_show, desk):
    text = f"arm_countdown: 600s\ncue_light: {{to: desk, fixture: right}}\n{DMX_CUES}"
    async with start_and_crash_engine(show_path := write_show(text, TWO_FIXTURE_OUTPUT)) as engine:
        submit_commands(engine, "arm", "go")
    async with start_engine(show_path):
        await wait_for_new_packets(desk)
        assert get_artnet_levels(desk) == (255, 0)


async def test_blackout_is_restored_in_show_with_only_triggers(write_show, desk):
    show_path = write_show(TRIGGER_TEMPLATE % "{to: desk, level: 100%}", TWO_FIXTURE_OUTPUT)
    async with start_and_crash_engine(show_path, source="none") as engine:
        engine.submit_command("blackout")
    async with start_engine(show_path, source="none") as engine:
        fire_trigger(engine)
        await wait_for_new_packets(desk)
        assert {packet[18:20] for _, packet in desk.packets} == {bytes(2)}
        engine.submit_command("end_blackout")
        assert await wait_until_async(lambda: get_artnet_levels(desk) == (255, 255))


async def test_image_cursor_is_restored(write_show):
    show_path, image_names = write_show(TRIGGER_TEMPLATE % "{background: next}"), []
    for _ in range(2):
        async with start_and_crash_engine(show_path, source="none") as engine:
            fire_trigger(engine)
            image_names.append(engine.get_snapshot().projector.image_name)
    assert image_names == ["dawn.jpg", "sea.jpg"]


async def test_version_1_checkpoint_is_resumed(write_show, desk):
    get_journal_directory(show_path := write_show(DMX_CUES, TWO_FIXTURE_OUTPUT)).mkdir(parents=True)
    shutil.copyfile(SAMPLES_DIRECTORY / "version-1-runs/bookmark.json", get_checkpoint_path(show_path))
    async with start_engine(show_path) as engine:
        assert (engine.get_snapshot().cues.standby, engine.get_snapshot().cues.is_blackout) == ("3", True)
        await wait_until_async(lambda: get_artnet_levels(desk) == (0, 0))
        engine.submit_command("end_blackout")
        await wait_until_async(lambda: get_artnet_levels(desk) == (255, 51))
        assert engine.get_snapshot().projector.image_name == "dawn.jpg"


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [("{", "not valid JSON"), ('{"version": 1}', "damaged: standby"), ('{"version": 9}', "newer stagefx")],
)
async def test_unreadable_checkpoint_is_reported_and_show_starts_disarmed(
    write_show, content, expected_message
):
    get_journal_directory(show_path := write_show(DELAYED_CUES)).mkdir(parents=True)
    get_checkpoint_path(show_path).write_text(content)
    async with start_engine(show_path, arm_when_ready=True) as engine:
        assert has_log_message(engine, expected_message)
        assert get_mode_and_standby(engine) == ("disarmed", "1")


async def test_checkpoint_is_overwritten_in_place_when_no_file_can_be_created(write_show):
    async with start_and_crash_engine(show_path := write_show(DMX_CUES, TWO_FIXTURE_OUTPUT)) as engine:
        await wait_until_async(get_checkpoint_path(show_path).exists)
        get_checkpoint_path(show_path).with_suffix(".tmp").mkdir()
        engine.submit_command("go")
    async with start_engine(show_path) as engine:
        assert engine.get_snapshot().cues.standby == "2"


async def test_unwritable_checkpoint_is_reported_and_written_once_possible(write_show, tmp_path, monkeypatch):
    (blocking_file := tmp_path / "state").touch()
    monkeypatch.setenv("STAGEFX_STATE", str(blocking_file))
    async with start_and_crash_engine(show_path := write_show(IMAGE_CUES)) as engine:
        engine.submit_command("go")
        await wait_for_log_message(engine, "could not resume after a crash")
        blocking_file.unlink()
        await wait_for_log_message(engine, "Cleared: checkpoint not written")
    async with start_engine(show_path) as engine:
        assert engine.get_snapshot().cues.standby == "2"


async def test_journal_and_checkpoint_have_owner_only_permissions(write_show):
    get_journal_directory(show_path := write_show(DELAYED_CUES)).mkdir(0o755, parents=True)
    async with start_and_crash_engine(show_path) as engine:
        engine.submit_command("go")
    paths = get_journal_directory(show_path), engine.journal_path, get_checkpoint_path(show_path)
    assert [stat.S_IMODE(path.stat().st_mode) for path in paths] == [0o700, 0o600, 0o600]


async def test_journal_holds_no_password_from_show_or_its_edits(write_show):
    text = f"camera: rtsp://admin:hunter2@127.0.0.1/stage\n{DELAYED_CUES}"
    async with start_engine(write_show(text), source="none") as engine:
        write_show(f"{text}go_guard: rtsp://admin:hunter2@127.0.0.1/stage")
        await wait_until_async(lambda: engine.get_snapshot().faults)
        write_show(f"name: Edited\n{text}")
        await wait_for_reload(engine)
        engine.submit_command("go")
    assert "hunter2" not in engine.journal_path.read_text()
    assert replay_journal(engine.journal_path).difference is None


async def test_failed_starts_neither_hide_nor_evict_last_performance(write_show, monkeypatch):
    monkeypatch.setattr("stagefx.journal.writer.MAX_JOURNAL_COUNT", 2)
    async with start_engine(show_path := write_show(DELAYED_CUES)) as engine:
        engine.submit_command("go")
    for _ in range(3):
        with pytest.raises(StagefxError, match="port is busy"):
            async with start_engine(show_path, start_cue="2"):
                raise StagefxError("the page's port is busy", code=ErrorCode.NETWORK_FAILURE)
    assert find_journal(show_path) == engine.journal_path
    assert list_fired_cues(find_journal(show_path)) == ["1"]
