"""No cue is wrong or duplicated when processes die or hang, the camera fails or a desk disconnects."""

import resource
from contextlib import closing

import numpy as np
import psutil
import pytest

from stagefx.journal.replay import replay_journal
from stagefx.journal.writer import find_journal
from stagefx.reports.performance.journal_parser import read_performance
from stagefx.runtime.workers.projector.messages import FALLBACK_ROLE
from support.cli_runner import render_jpeg_frames, start_show_process
from support.fake_cameras import run_mjpeg_camera
from support.fake_consoles import FakeTcpConsole, find_free_udp_port
from support.polling import wait_until

RED, BLUE = (200, 0, 0), (0, 0, 200)
PROCESS_FAULTS = (psutil.Process.kill, psutil.Process.suspend)


@pytest.fixture
def remote_port():
    return find_free_udp_port()


@pytest.fixture
def write_remote_show(write_show, remote_port):
    """A `write_show` whose show also takes remote commands on `remote_port`."""
    return lambda text: write_show(f"remote: {{port: {remote_port}}}\ngo_guard: 0s\nstale_after: 2s\n{text}")


def count_pose_frames(show_path, pose):
    """Return how many frames in the journal of `show_path` match `pose`.

    Tests use it to wait on progress instead of on elapsed time.
    """
    return find_journal(show_path).read_text().count(f'["{pose}",')


def wait_for_pose_frames(show_path, pose, frame_count=15):
    """Wait until the journal of `show_path` has over `frame_count` more frames that match `pose`."""
    initial_count = count_pose_frames(show_path, pose)
    wait_until(lambda: count_pose_frames(show_path, pose) > initial_count + frame_count)


def test_held_pose_fires_once_and_go_works_through_every_vision_fault(
    write_remote_show, remote_port, desk, poses_file
):
    show_path = write_remote_show(f"""poses: {poses_file}
cues:
  - {{number: 1, when: {{pose: warrior, hold: 100ms}}, do: {{to: desk, osc: /1}}}}
  - {{number: 2, when: {{pose: warrior, hold: 100ms}}, do: {{to: desk, osc: /2}}}}
  - {{number: 3, do: {{to: desk, osc: /3}}}}
controls: [{{name: arms, follow: spread, drive: {{projector: brightness}}}}]
""")
    warrior_frames, flags = render_jpeg_frames("warrior"), ("--headless", "--armed")

    def fire_cue_3_with_go():
        packet_count = len(desk.packets)
        run.send_remote_command("jump", "3")
        run.send_remote_command("go")
        run.send_remote_command("jump", "2")
        wait_until(lambda: len(desk.packets) > packet_count)

    with (
        run_mjpeg_camera(warrior_frames) as camera,
        start_show_process(show_path, "--source", camera.url, *flags, remote_port=remote_port) as run,
    ):
        wait_until(lambda: desk.packets)
        for inject_fault in PROCESS_FAULTS:
            start_index = len(run.log_lines)
            inject_fault(run.find_worker("vision"))
            run.wait_for_log("Vision is restarting", start_index)
            fire_cue_3_with_go()
            run.wait_for_log("Cleared: vision restarting", start_index)
            wait_for_pose_frames(show_path, "warrior")
        for jpeg_frames, expected_message in (([], "Camera lost"), (warrior_frames[:1], "camera is frozen")):
            start_index, camera.jpeg_frames = len(run.log_lines), jpeg_frames
            run.wait_for_log(expected_message, start_index)
            fire_cue_3_with_go()
            camera.jpeg_frames = warrior_frames
            wait_for_pose_frames(show_path, "warrior")
        assert desk.received_addresses == ["/1", "/3", "/3", "/3", "/3"]
        camera.jpeg_frames = render_jpeg_frames("tree")
        wait_for_pose_frames(show_path, "tree")
        camera.jpeg_frames = warrior_frames
        wait_until(lambda: len(desk.packets) > 5)
        run.stop()
    assert desk.received_addresses[5:] == ["/2"]
    result = replay_journal(find_journal(show_path))
    assert (result.difference, result.is_complete, len(result.fired_records)) == (None, True, 6)
    dropouts = {entry.name for entry in read_performance(find_journal(show_path)).get_entries("dropout")}
    assert dropouts >= {"vision restarting", "camera lost", "camera frozen"}


def test_suspended_engine_does_not_fire_on_pose_that_has_since_ended(write_show, desk, poses_file):
    cues = "cues: [{number: 1, when: {pose: warrior, hold: 0ms}, do: {to: desk, osc: /1}}]"
    show_path = write_show(f"poses: {poses_file}\n{cues}")

    def suspend_engine_during_pose():
        """Suspend the engine during a pose, and return whether vision detected it as a stale result.

        On a loaded machine, this may take several attempts.
        """
        start_index = len(run.log_lines)
        run.process.suspend()
        for pose in ("warrior", "tree"):
            camera.jpeg_frames, sent_count = render_jpeg_frames(pose), camera.sent_count
            wait_until(lambda sent_count=sent_count: camera.sent_count > sent_count + 20)
        run.process.resume()
        wait_for_pose_frames(show_path, "tree", 40)
        return count_pose_frames(show_path, "warrior") and run.count_log_lines(
            "too late to fire", start_index
        )

    with (
        run_mjpeg_camera(render_jpeg_frames("tree")) as camera,
        start_show_process(show_path, "--source", camera.url, "--headless", "--armed") as run,
    ):
        wait_until(lambda: count_pose_frames(show_path, "tree"))
        wait_until(suspend_engine_during_pose)
        run.stop()
    assert desk.received_addresses == []


def test_display_keeps_image_when_projector_or_engine_process_fails(
    write_remote_show, remote_port, desk, take_screenshot
):
    show_path = write_remote_show("""projector: {preshow: red.png, fade: 0s}
cues:
  - {number: 1, do: [{to: desk, osc: /1}, {background: blue.png}]}
  - {number: 2, do: [{to: desk, osc: /2}, {background: red.png}]}
""")

    def is_displaying(*colors):
        pixels = take_screenshot()[::90, ::160]
        return any(np.allclose(pixels, color, atol=8) for color in colors)

    def assert_displayed_until(colors, condition):
        results = []
        wait_until(lambda: results.append(is_displaying(*colors)) or condition())
        assert all(results)

    def assert_displayed_during_restart(role, inject_fault, colors):
        start_index = len(run.log_lines)
        inject_fault(run.find_worker(role))
        assert_displayed_until(
            colors, lambda: run.count_log_lines(f"Cleared: {role} restarting", start_index)
        )

    with start_show_process(show_path, remote_port=remote_port) as run:
        wait_until(lambda: is_displaying(RED) and run.count_log_lines("Projector on"))
        run.send_remote_command("go")
        wait_until(lambda: is_displaying(BLUE))
        # Immediately after a cue, the fallback window may still be loading the new image.
        assert_displayed_during_restart("projector", psutil.Process.kill, [RED, BLUE])
        for role in ("projector", FALLBACK_ROLE):
            for inject_fault in PROCESS_FAULTS:
                assert_displayed_during_restart(role, inject_fault, [BLUE])
        orphan = run.find_worker("projector")
        run.kill_engine()
        with start_show_process(show_path, remote_port=remote_port, ready_text="") as second_run:
            assert_displayed_until([BLUE], lambda: not orphan.is_running() or orphan.status() == "zombie")
            assert second_run.count_log_lines("disarmed, standing by on cue 2")
            assert desk.received_addresses == ["/1"]
            second_run.send_remote_command("go")
            wait_until(lambda: is_displaying(RED))
            second_run.stop()
    assert desk.received_addresses == ["/1", "/2"]
    performance = read_performance(find_journal(show_path))
    assert [entry.name for entry in performance.get_entries("cue")] == ["1", "2"]
    assert "no clean end" in [entry.name for entry in performance.get_entries("dropout")]


def test_command_to_disconnected_desk_fails_in_isolation_and_is_not_resent(tmp_path, remote_port, desk):
    cues = "".join(
        f"  - {{number: {number}, do: [{{to: lights, osc: /{number}}}, {{to: sound, osc: /{number}}}]}}\n"
        for number in "123"
    )
    with closing(FakeTcpConsole()) as tcp_desk:
        (show_path := tmp_path / "show.yaml").write_text(f"""
remote: {{port: {remote_port}}}
go_guard: 0s
outputs:
  lights: {{type: osc, host: 127.0.0.1, transport: tcp, framing: length, port: {tcp_desk.port}}}
  sound: {{type: osc, host: 127.0.0.1, port: {desk.port}}}
cues:
{cues}""")
        with start_show_process(show_path, remote_port=remote_port) as run:
            run.send_remote_command("go")
            wait_until(lambda: tcp_desk.received_addresses)
            tcp_desk.close()
            run.wait_for_log("lights: ")
            run.send_remote_command("go")
            run.wait_for_log("A command to lights failed")
            tcp_desk.start_listening()
            run.wait_for_log("Cleared: lights down")
            run.send_remote_command("go")
            wait_until(lambda: len(tcp_desk.received_addresses) > 1)
            run.stop()
    assert (tcp_desk.received_addresses, desk.received_addresses) == (["/1", "/3"], ["/1", "/2", "/3"])
    entries = read_performance(find_journal(show_path)).get_entries("cue")
    assert [entry.delivery_state for entry in entries] == ["sent", "failed", "sent"]


def test_full_disk_blocks_no_cue_and_journal_is_completed_later(write_remote_show, remote_port, desk):
    show_path = write_remote_show(
        "cues: [{number: 1, do: {to: desk, osc: /1}}, {number: 2, do: {to: desk, osc: /2}}]"
    )
    with start_show_process(show_path, remote_port=remote_port) as run:
        soft_limit, hard_limit = run.process.rlimit(resource.RLIMIT_FSIZE)
        run.process.rlimit(resource.RLIMIT_FSIZE, (find_journal(show_path).stat().st_size + 30, hard_limit))
        run.send_remote_command("go")
        run.wait_for_log("The journal cannot be written")
        run.send_remote_command("go")
        wait_until(lambda: len(desk.packets) == 2)
        assert desk.received_addresses == ["/1", "/2"]
        run.process.rlimit(resource.RLIMIT_FSIZE, (soft_limit, hard_limit))
        run.wait_for_log("Cleared: journal")
        run.stop()
    result = replay_journal(find_journal(show_path))
    assert (result.difference, result.is_complete, len(result.fired_records)) == (None, True, 2)
