"""`stagefx run` as a subprocess: signals, the terminal and start-up errors."""

import os
import pty
import re
import signal
import socket
import subprocess
import termios
import threading
import urllib.request
from contextlib import closing, suppress

import numpy as np
import psutil
import pytest

from support.cli_runner import STAGEFX_COMMAND, ShowProcess, run_cli, start_show_process, write_solid_images
from support.polling import DEFAULT_TIMEOUT_S, wait_until

TWO_CUE_SHOW = (
    "cues: [{number: 1, label: Dawn, do: {to: desk, osc: /one}}, {number: 2, do: {to: desk, osc: /two}}]"
)


def get_startup_error(*arguments):
    """Run `stagefx run` with `arguments`, assert that it fails cleanly, and return its last error line."""
    result = run_cli("run", *arguments)
    assert (result.returncode, result.stdout) == (1, "")
    assert "Traceback" not in result.stderr
    return result.stderr.splitlines()[-1]


@pytest.mark.own_network
def test_pose_in_video_sends_osc_to_oscdump_and_changes_projected_image(
    tmp_path, poses_file, warrior_video, take_screenshot
):
    write_solid_images(tmp_path, red=(200, 0, 0), blue=(0, 0, 200))
    (show_path := tmp_path / "show.yaml").write_text(f"""
poses: {poses_file}
stale_after: 2s
projector: {{preshow: red.png}}
outputs: {{desk: {{type: osc, host: 127.0.0.1, port: 9000}}}}
cues:
  - number: 1.10
    when: {{pose: warrior, hold: 300ms}}
    do: [{{to: desk, osc: /sunrise, args: [1, 0.5, soft]}}, {{background: blue.png, fade: 0s}}]
""")
    with subprocess.Popen(["oscdump", "-L", "9000"], stdout=subprocess.PIPE, text=True) as oscdump:
        try:
            with closing(ShowProcess(show_path, "--source", warrior_video.path, "--armed")) as run:
                wait_until(lambda: np.allclose(take_screenshot()[360, 640], (0, 0, 200), atol=8))
                summary = run.wait_for_summary()
        finally:
            oscdump.terminate()
        received_messages = [line.split()[1:] for line in oscdump.stdout]
    assert received_messages == [["/sunrise", "ifs", "1", "0.500000", '"soft"']]
    assert re.search(r"Cues +1 fired", summary)
    assert re.search(r"\d+ overruns", summary)
    assert re.search(r"cue 1\.10 +pose +0\.\d\d +\d+ ms +sent", run_cli("report", show_path).stdout)
    assert "The replay is exact" in run_cli("replay", show_path).stderr


def test_printed_address_serves_operator_page(write_show):
    with start_show_process(write_show(TWO_CUE_SHOW), "--headless") as run:
        address = re.search(r"http://127\.0\.0\.1\S+", "".join(run.log_lines))[0]
        opener = urllib.request.build_opener(
            urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor()
        )
        assert opener.open(address).status == 200


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM])
def test_signal_ends_run_and_workers_cleanly(write_show, warrior_video, signal_number):
    with start_show_process(write_show(TWO_CUE_SHOW), "--headless", "--source", warrior_video.path) as run:
        workers = run.process.children()
        run.process.send_signal(signal_number)
        assert "Journal" in run.wait_for_summary()
    assert workers
    assert not any(worker.is_running() for worker in workers)
    assert not run.count_log_lines("Traceback")


def test_keys_control_show_and_terminal_attributes_are_restored(write_show, desk):
    controller_descriptor, terminal_descriptor = pty.openpty()
    termios.tcsetwinsize(terminal_descriptor, (30, 120))
    original_attributes, output = termios.tcgetattr(terminal_descriptor), bytearray()

    def read_output():
        with suppress(OSError):
            while chunk := os.read(controller_descriptor, 65536):
                output.extend(chunk)

    def send_keys_and_wait(keys, expected_output):
        output.clear()
        os.write(controller_descriptor, keys)
        wait_until(lambda: expected_output in output)

    threading.Thread(target=read_output, daemon=True).start()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal_descriptor)
    command = [*STAGEFX_COMMAND, "run", write_show(TWO_CUE_SHOW), "--headless"]
    with psutil.Popen(command, **streams, env=os.environ | {"TERM": "xterm"}) as process:
        try:
            wait_until(lambda: b"standby 1 Dawn" in output and b"DISARMED" in output)
            send_keys_and_wait(b"   ", b"standby 2")
            send_keys_and_wait(b"\x1b[D", b"standby 1")
            send_keys_and_wait(b"a", b" ARMED")
            send_keys_and_wait(b"j2\r ", b"no cue on standby")
            send_keys_and_wait(b"qq", b"Journal")
            assert process.wait(DEFAULT_TIMEOUT_S) == 0
        finally:
            with suppress(psutil.Error):
                process.kill()
    assert desk.received_addresses == ["/one", "/two"]
    assert termios.tcgetattr(terminal_descriptor) == original_attributes
    os.close(terminal_descriptor)


def test_missing_camera_error_suggests_source_none(write_show):
    assert re.search(
        "no camera 97.*--source none", get_startup_error(write_show(TWO_CUE_SHOW), "--source", 97)
    )


def test_invalid_video_error_names_file(write_show, tmp_path):
    (video_path := tmp_path / "take.mp4").write_bytes(b"not a video")
    assert "take.mp4 is not a video" in get_startup_error(write_show(TWO_CUE_SHOW), "--source", video_path)


def test_missing_display_error_suggests_headless(write_show, monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER"):
        monkeypatch.delenv(name, raising=False)
    assert re.search("no display.*--headless", get_startup_error(write_show("projector: {display: 1}")))


def test_busy_port_error_names_port(write_show):
    with socket.create_server(("127.0.0.1", 0)) as blocking_socket:
        port = blocking_socket.getsockname()[1]
        assert str(port) in get_startup_error(write_show(TWO_CUE_SHOW), "--port", port)


def test_unknown_start_cue_error_names_cue(write_show):
    assert 'no cue "7"' in get_startup_error(write_show(TWO_CUE_SHOW), "--from", 7)
