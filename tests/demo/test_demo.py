import asyncio
import re
import socket
import subprocess
import sys
import time
import urllib.request

import numpy as np
import pytest
from pythonosc.udp_client import SimpleUDPClient

from stagefx.core.clock import get_time_s
from stagefx.core.progress import ignore_progress
from stagefx.demo.application import DemoApplication
from stagefx.demo.mock_console import FADE_S, MockConsole
from stagefx.demo.shared_state import SCREEN_RECT, STAGE_SIZE
from stagefx.demo.synthetic.dance import DANCE, compute_performance_positions_s

DEMO_COMMAND = [sys.executable, "-m", "stagefx", "demo"]


def read_until_match(process, pattern):
    """Return the first match of `pattern` in the output of `process`, whose `--seconds` is the timeout."""
    lines = []
    for line in process.stdout:
        lines.append(line)
        if match := re.search(pattern, line):
            return match
    pytest.fail("".join(lines))


def test_demo_fires_cue_renders_stage_and_exits_on_escape(take_screenshot):
    command = [*DEMO_COMMAND, "--seconds", "120"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as demo:
        try:
            with urllib.request.urlopen(read_until_match(demo, r"http://127\S+")[0]) as page:
                assert page.status == 200
            read_until_match(demo, "The desk got /cue/fire 1")
            deadline = time.monotonic() + 30
            # The sunrise's sky, the fixture that cue 1 turns to rose, and the dancer's skirt.
            while not (
                ((screenshot := take_screenshot().astype(int))[270, 200] > (200, 80, 0)).all()
                and screenshot[25, 190, 0] > screenshot[25, 190, 2] + 40
                and (screenshot[340:420, 300:900] @ (1, 0, -2) > 120).sum() > 2000
            ):
                assert time.monotonic() < deadline
            subprocess.run(["xdotool", "mousemove", "600", "300", "key", "Escape"], check=True)
            assert "fired" in demo.communicate(timeout=30)[0]
            assert demo.returncode == 0
        finally:
            demo.terminate()


def test_demo_cues_are_marked_in_dance_with_varying_tempo(tmp_path):
    with socket.socket(type=socket.SOCK_DGRAM) as desk:
        show = DemoApplication(tmp_path, desk).prepare_show(ignore_progress).show
    [(pose, reached_s, left_s)] = DANCE.holds
    assert {cue.when.choreography for cue in show.cues} == {"day"}
    assert show.cues[-1].when.pose == pose
    assert reached_s < show.cues[-1].when.at < left_s
    tempos = 30 * np.diff(compute_performance_positions_s(30))
    assert tempos.max() > 2 * tempos.min()
    left, top, width, height = SCREEN_RECT
    assert np.allclose(
        np.multiply(show.projector.seen_by_camera[::2], STAGE_SIZE),
        [(left, top), (left + width, top + height)],
    )


async def test_mock_console_applies_valid_osc_and_ignores_invalid_packets():
    log_messages = asyncio.Queue()
    transport, desk = await asyncio.get_running_loop().create_datagram_endpoint(
        lambda: MockConsole(log_messages.put_nowait), ("127.0.0.1", 0)
    )
    client = SimpleUDPClient(*transport.get_extra_info("sockname"))
    transport.sendto(b"not OSC", transport.get_extra_info("sockname"))
    for address, value in (("/cue/fire", 99), ("/master", 0.25), ("/master", 7.0), ("/cue/fire", 2)):
        client.send_message(address, value)
    assert "/cue/fire 2" in await asyncio.wait_for(log_messages.get(), 20)
    transport.close()
    assert desk.master_level == 0.25
    assert desk.get_fixture_colors(get_time_s() + FADE_S)[:2] == ((50, 235, 130), (0, 0, 0))
