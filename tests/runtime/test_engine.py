"""The engine in the test's process, with real sockets and files."""

import asyncio
import dataclasses
import json
from functools import partial

import cv2
import numpy as np
import pytest

from stagefx.core.diagnostics.log_file import get_log_path
from stagefx.core.errors import ErrorCode, StagefxError
from stagefx.project.loader import load_project
from stagefx.runtime.engine import EngineOptions
from stagefx.runtime.engine_factory import open_engine
from stagefx.terminal.status_format import build_status_panel, format_status_line
from support.cli_runner import render_jpeg_frames
from support.delayed_frame_source import DelayedFrameSource
from support.engine_harness import (
    TWO_FIXTURE_OUTPUT,
    get_artnet_levels,
    has_log_message,
    start_engine,
    submit_commands,
    wait_for_log_message,
)
from support.fake_cameras import run_mjpeg_camera
from support.polling import wait_until_async

THREE_CUE_SHOW = """
go_guard: 0s
cues:
  - {number: 1, do: [{to: desk, osc: /one}, {background: red.png}]}
  - {number: 2, do: [{to: desk, osc: /two}, {background: blue.png}]}
  - {number: 3, do: [{to: desk, osc: /three}]}
"""


@pytest.fixture
def camera_url():
    """The address of a fake camera that shows the tree pose."""
    with run_mjpeg_camera(render_jpeg_frames("tree")) as camera:
        yield camera.url


async def test_go_fires_while_disarmed_without_camera_and_back_fires_nothing(write_show, desk):
    async with start_engine(write_show(THREE_CUE_SHOW)) as engine:
        submit_commands(engine, "go", "go", "back", "back", "go")
        await wait_until_async(lambda: len(desk.received_addresses) == 3)
        snapshot = engine.get_snapshot()
    assert desk.received_addresses == ["/one", "/two", "/one"]
    assert (snapshot.cues.mode, snapshot.cues.standby, snapshot.camera.state) == ("disarmed", "2", "off")
    assert snapshot.projector.image_name == "red.png"
    assert '"red.png"' in json.dumps(dataclasses.asdict(snapshot))
    assert "3 fired" in str(engine.get_summary())


async def test_waits_and_follows_run_on_timer_without_other_events(write_show, desk):
    cues = """cues:
  - {number: 1, pre_wait: 20ms, follow: 40ms, do: [{to: desk, osc: /a}, {wait: 20ms}, {to: desk, osc: /b}]}
  - {number: 2, do: [{to: desk, osc: /c}]}"""
    async with start_engine(write_show(cues)) as engine:
        engine.submit_command("go")
        await wait_until_async(lambda: len(desk.received_addresses) == 3)
    assert desk.received_addresses == ["/a", "/b", "/c"]


async def test_snapshot_stream_shows_arm_countdown_and_ends_with_engine(write_show):
    async with start_engine(write_show("arm_countdown: 200ms" + THREE_CUE_SHOW)) as engine:
        engine.submit_command("arm")
        snapshots = engine.stream_snapshots()
        assert (await anext(snapshots)).cues.countdown_s is not None
        async for snapshot in snapshots:
            if snapshot.cues.mode == "armed":
                break
    assert [snapshot async for snapshot in snapshots] == []


async def test_terminal_shows_same_mode_label_as_snapshot(write_show):
    labels = []
    async with start_engine(write_show(THREE_CUE_SHOW)) as engine:
        for command in ("hold", "arm", "hold", "disarm"):
            engine.submit_command(command)
            snapshot = engine.get_snapshot()
            labels.append(snapshot.mode_label)
            assert format_status_line(snapshot).split(" · ")[0] == snapshot.mode_label.upper()
            assert build_status_panel(snapshot, "")[1][0].text.strip() == snapshot.mode_label.upper()
    assert labels == ["Disarmed", "Armed", "Holding", "Disarmed"]


async def test_start_cue_restores_image_and_dmx_look(write_show, desk):
    cues = """cues:
  - {number: 1, do: [{to: desk, fixture: left, level: 100%}, {background: red.png}]}
  - {number: 2, do: [{to: desk, fixture: right, level: 100%}]}"""
    async with start_engine(write_show(cues, TWO_FIXTURE_OUTPUT), start_cue="2") as engine:
        await wait_until_async(lambda: get_artnet_levels(desk) == (255, 0))
        snapshot = engine.get_snapshot()
    assert (snapshot.cues.standby, snapshot.projector.image_name) == ("2", "red.png")


@pytest.mark.parametrize(
    ("commands", "expected_mode", "expected_standby"),
    [((), "armed", "1"), (("go",), "arming", "2"), (("panic",), "disarmed", "1")],
)
async def test_auto_arm_respects_commands_given_before_ready(
    write_show, commands, expected_mode, expected_standby
):
    loaded_show = load_project(write_show("arm_countdown: 600s" + THREE_CUE_SHOW))
    async with open_engine(loaded_show, EngineOptions(is_headless=True, arm_when_ready=True)) as engine:
        submit_commands(engine, *commands)
        await engine.wait_until_ready()
        status = engine.get_snapshot().cues
    assert (status.mode, status.standby) == (expected_mode, expected_standby)


async def test_stop_event_ends_run_and_later_commands_are_ignored(write_show):
    (stop_event := asyncio.Event()).set()
    loaded_show = load_project(write_show(THREE_CUE_SHOW))
    async with open_engine(loaded_show, EngineOptions(is_headless=True), stop_event) as engine:
        await asyncio.wait_for(engine.wait_until_stopped(), 30)
    engine.submit_command("go")
    assert engine.get_snapshot().cues.standby == "1"


async def test_second_run_of_same_show_is_rejected(write_show):
    async with start_engine(show_path := write_show(THREE_CUE_SHOW)):
        with pytest.raises(StagefxError, match="already running") as raised:
            async with start_engine(show_path):
                pass
    assert raised.value.code == ErrorCode.CONFLICT


async def test_unwritable_state_directory_does_not_stop_show(write_show, desk, monkeypatch):
    monkeypatch.setenv("STAGEFX_STATE", str(show_path := write_show(THREE_CUE_SHOW)))
    async with start_engine(show_path) as engine:
        await wait_for_log_message(engine, "journal cannot be written")
        engine.submit_command("go")
        assert await wait_until_async(lambda: desk.received_addresses) == ["/one"]


async def test_failed_background_task_is_shown_as_fault(write_show, monkeypatch):
    async def raise_error(*_):
        raise ValueError("example")

    monkeypatch.setattr("stagefx.runtime.show_reloader.watch_edits", raise_error)
    async with start_engine(write_show("")) as engine:
        faults = await wait_until_async(lambda: engine.get_snapshot().faults)
    assert faults == (f"Background task 'live reload' failed (ValueError: example); see {get_log_path()}",)


async def test_stale_results_fire_no_cue_and_cause_load_shedding(write_show, desk, poses_file):
    cues = "cues: [{number: 1, when: {pose: warrior, hold: 0ms}, do: [{to: desk, osc: /a}]}]"
    show_path = write_show(f"poses: {poses_file}\n{cues}")
    async with start_engine(
        show_path, arm_when_ready=True, source=partial(DelayedFrameSource, 0.3)
    ) as engine:
        await wait_until_async(
            lambda: (
                engine.get_snapshot().cues.pose == "warrior" and engine.get_snapshot().latency.shed_features
            )
        )
        snapshot = engine.get_snapshot()
        assert has_log_message(engine, "too late to fire")
    assert snapshot.cues.score > 0.5
    assert (snapshot.cues.mode, snapshot.cues.standby, desk.received_addresses) == ("armed", "1", [])
    assert snapshot.latency.overrun_count >= 10


async def test_arm_is_rejected_until_models_are_ready(write_show, poses_file, camera_url):
    loaded_show = load_project(write_show(f"poses: {poses_file}" + THREE_CUE_SHOW))
    async with open_engine(loaded_show, EngineOptions(camera_url, is_headless=True)) as engine:
        engine.submit_command("arm")
        assert has_log_message(engine, "still warming")
        await wait_until_async(lambda: engine.get_snapshot().performers)
        assert engine.get_snapshot().cues.mode == "disarmed"


async def test_preview_subscriber_receives_downscaled_jpeg(write_show, camera_url):
    async with start_engine(write_show(""), source=camera_url) as engine, engine.preview.open_subscription():
        jpeg = await engine.preview.wait_for_jpeg()
    assert cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR).shape == (270, 480, 3)


async def test_edit_to_vision_settings_restarts_worker_without_fault(write_show, camera_url):
    async with start_engine(write_show(THREE_CUE_SHOW), source=camera_url) as engine:
        first_pid = engine.worker_pids["vision"]
        write_show("vision: {performers: 2}" + THREE_CUE_SHOW)
        await wait_until_async(
            lambda: (
                engine.worker_pids.get("vision", first_pid) != first_pid and engine.get_snapshot().is_ready
            )
        )
        assert not has_log_message(engine, "restarting")
