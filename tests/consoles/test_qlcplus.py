"""Tests against a real QLC+, in a network namespace since it binds every interface and may broadcast."""

import asyncio
import os
import re
import shutil
import socket
import subprocess
import sys
from contextlib import asynccontextmanager
from pathlib import Path

import aiohttp
import pytest
from pythonosc.osc_message import OscMessage

from stagefx.consoles.config import (
    ButtonQueryConfig,
    ConsoleConfig,
    FeedbackConfig,
)
from stagefx.core.console_commands import (
    DeskCueReport,
    FireCue,
    FireNextCue,
    FixtureLook,
    SetFaderLevel,
    StopCueList,
)
from support.console_harness import (
    open_harness,
)
from support.polling import wait_until_async

SHOWS_DIRECTORY = Path(__file__).parents[2] / "shows"
OUTPUT_WITH_FEEDBACK = "outputs: {desk: {type: qlcplus, feedback_port: 9000}}"
DEFAULT_OUTPUT = "outputs: {desk: {type: qlcplus}}"
WEB_PORT = 9999
WEBSOCKET_TIMEOUT = aiohttp.ClientWSTimeout(ws_close=0.1)  # QLC+ never replies to a closing handshake.
# A loaded test machine can delay QLC+ for much longer than the default timeouts.
LONG_TIMEOUTS = ConsoleConfig(
    feedback=FeedbackConfig(confirmation_timeout_s=5),
    button_query=ButtonQueryConfig(reply_timeout_s=5, settling_time_s=0.3, max_command_age_s=30),
)
DAWN, SEA, DARK = [255, 120, 0], [0, 80, 255], [0, 0, 0]
DAWN_BUTTON_ID, SEA_BUTTON_ID = 2, 3
# Two more universes, which forward the levels that QLC+ decodes as OSC to ports 9001 and 9002.
DMX_INPUT_UNIVERSES = """
<Universe Name="Art-Net" ID="1" Passthrough="True">
 <Input Plugin="ArtNet" Line="0"/><Output Plugin="OSC" Line="0"/>
</Universe>
<Universe Name="sACN" ID="2" Passthrough="True">
 <Input Plugin="E1.31" Line="0"><PluginParameters multicast="0" ucastPort="5568" universe="3"/></Input>
 <Output Plugin="OSC" Line="0"/>
</Universe>
</InputOutputMap>"""

pytestmark = [
    pytest.mark.own_network,
    pytest.mark.skipif(not shutil.which("qlcplus"), reason="QLC+ is not installed"),
]


class QlcPlusWebClient:
    """A client of QLC+'s WebSocket API, which is independent of the protocols under test."""

    def __init__(self, websocket):
        self._websocket = websocket

    async def read_levels(self):
        """Return the first five DMX levels of the first universe."""
        await self._websocket.send_str("QLC+API|getChannelsValues|1|1|5")
        while not (reply := await self._websocket.receive_str()).startswith("QLC+API|getChannelsValues"):
            pass
        return [int(value) for value in reply.split("|")[3::3]]

    async def wait_for_levels(self, expected, on_retry=lambda: None):
        """Wait until the levels start with `expected`, calling `on_retry` after each mismatch."""
        deadline_s = asyncio.get_running_loop().time() + 40
        while (levels := await self.read_levels())[: len(expected)] != expected:
            assert asyncio.get_running_loop().time() < deadline_s, f"levels {levels}, expected {expected}"
            on_retry()
            await asyncio.sleep(0.02)

    async def read_settled_color(self, settling_time_s=0.6, sample_count=9):
        """Return the most frequent of `sample_count` readings of the colour after `settling_time_s`.

        A single reading can contain zeros, because QLC+ clears and rewrites its levels on every tick.
        """
        await asyncio.sleep(settling_time_s)
        colors = []
        for _ in range(sample_count):
            colors.append((await self.read_levels())[:3])
            await asyncio.sleep(0.005)
        return max(colors, key=colors.count)

    async def click_button(self, widget_id):
        """Press the button `widget_id`, as the desk's operator would."""
        await self._websocket.send_str(f"{widget_id}|1")


def is_port_listening(port):
    with socket.socket() as sock:
        return sock.connect_ex(("127.0.0.1", port)) == 0


@asynccontextmanager
async def start_qlcplus(home_directory, has_feedback=True):
    """Run QLC+ on the example workspace in `home_directory`, and yield a client once it accepts OSC.

    `has_feedback` enables its OSC feedback.
    """
    assert [name for _, name in socket.if_nameindex()] == ["lo"]
    workspace_xml = (
        (SHOWS_DIRECTORY / "qlcplus.qxw").read_text().replace("</InputOutputMap>", DMX_INPUT_UNIVERSES)
    )
    workspace_path = home_directory / "desk.qxw"
    workspace_path.write_text(workspace_xml if has_feedback else re.sub(r"<Feedback .*/>", "", workspace_xml))
    environment = {
        "PATH": os.environ["PATH"],
        "HOME": home_directory,
        "XDG_RUNTIME_DIR": home_directory,
        "QT_QPA_PLATFORM": "offscreen",
    }
    options = "--nowm", "--nogui", "--web", "--operate", "--open", workspace_path
    process = await asyncio.create_subprocess_exec(
        "qlcplus", *options, env=environment, stdout=subprocess.DEVNULL
    )
    try:
        await wait_until_async(lambda: is_port_listening(WEB_PORT))
        async with (
            aiohttp.ClientSession() as session,
            session.ws_connect(
                f"http://127.0.0.1:{WEB_PORT}/qlcplusWS", timeout=WEBSOCKET_TIMEOUT
            ) as websocket,
        ):
            client = QlcPlusWebClient(websocket)
            async with open_harness(OUTPUT_WITH_FEEDBACK) as harness:
                await client.wait_for_levels(
                    [*DARK, 255, 0], on_retry=lambda: harness.send_commands(SetFaderLevel("1", 1))
                )
            yield client
    finally:
        process.kill()
        await process.wait()


async def test_pose_in_video_sets_dmx_levels(tmp_path, warrior_video):
    arguments = (
        "run",
        SHOWS_DIRECTORY / "qlcplus.yaml",
        "--source",
        warrior_video.path,
        "--headless",
        "--armed",
    )
    async with start_qlcplus(tmp_path) as client:
        process = await asyncio.create_subprocess_exec(
            sys.executable, "-m", "stagefx", *arguments, stdin=subprocess.DEVNULL
        )
        assert await process.wait() == 0
        await client.wait_for_levels([*DAWN, 153, 0])


async def test_commands_set_levels_and_only_operator_cues_are_reported(tmp_path):
    async with (
        start_qlcplus(tmp_path) as client,
        open_harness(OUTPUT_WITH_FEEDBACK, LONG_TIMEOUTS) as harness,
    ):
        for command, expected_levels in (
            (SetFaderLevel("1", 0.2), [*DARK, 51, 0]),
            (FireCue("1"), [*DAWN, 51, 0]),
            (FireCue("2"), [*SEA, 51, 0]),
            (FireNextCue(), [*SEA, 51, 128]),
            (FireNextCue(), [*SEA, 51, 255]),
            (StopCueList(), [*SEA, 51, 0]),
        ):
            harness.send_commands(command)
            await client.wait_for_levels(expected_levels)
        await wait_until_async(lambda: harness.health.confirmed == 2)
        assert harness.get_events(DeskCueReport) == []

        await asyncio.sleep(LONG_TIMEOUTS.feedback.repeat_window_s)
        await client.click_button(DAWN_BUTTON_ID)
        reports = await wait_until_async(lambda: harness.get_events(DeskCueReport))
        assert reports == [DeskCueReport("desk", FireCue("1"))]


@pytest.mark.parametrize(
    "show_yaml", [DEFAULT_OUTPUT, OUTPUT_WITH_FEEDBACK], ids=["default", "feedback_port"]
)
async def test_cue_ends_on_regardless_of_previous_button_state(tmp_path, show_yaml):
    async with start_qlcplus(tmp_path) as client:
        async with open_harness(show_yaml, LONG_TIMEOUTS) as harness:
            harness.send_commands(FireCue("1"))
            await client.wait_for_levels(DAWN)
            harness.send_commands(FireCue("1"))
            assert await client.read_settled_color() == DAWN

            for button_id, operator_levels in ((DAWN_BUTTON_ID, DARK), (SEA_BUTTON_ID, SEA)):
                await client.click_button(button_id)
                assert await client.read_settled_color() == operator_levels
                harness.send_commands(FireCue("1"))
                await client.wait_for_levels(DAWN)

            harness.send_commands(FireCue("2"), FireCue("1"), FireCue("1"))
        assert await client.read_settled_color() == DAWN

        async with open_harness(show_yaml, LONG_TIMEOUTS) as restarted_harness:
            restarted_harness.send_commands(FireCue("1"))
            assert await client.read_settled_color() == DAWN
        assert restarted_harness.get_events(DeskCueReport) == []


async def test_repeated_cue_stays_on_in_workspace_without_feedback(tmp_path):
    async with start_qlcplus(tmp_path, has_feedback=False) as client, open_harness(DEFAULT_OUTPUT) as harness:
        for cue, expected_levels in (("1", DAWN), ("2", SEA), ("1", DAWN)):
            harness.send_commands(FireCue(cue))
            await client.wait_for_levels(expected_levels)
        harness.send_commands(FireCue("1"))
        assert await client.read_settled_color() == DAWN


async def test_sacn_and_artnet_levels_are_decoded(tmp_path):
    # QLC+ ignores Art-Net from its own address, so the sender needs a second one.
    await (await asyncio.create_subprocess_shell("ip address add 127.0.0.2/32 dev lo")).wait()
    patch = "fixtures: {wash: {address: 2, channels: rgb}}"
    show_yaml = f"""outputs:
      artnet: {{type: artnet, host: 127.0.0.2, universe: 1, {patch}}}
      sacn: {{type: sacn, host: 127.0.0.1, universe: 3, {patch}}}"""
    async with start_qlcplus(tmp_path), open_harness(show_yaml) as harness:
        for universe, output_name in enumerate(("artnet", "sacn"), 1):
            color = 10, 20, 30 + universe
            with socket.socket(type=socket.SOCK_DGRAM) as listener:
                listener.bind(("127.0.0.1", 9000 + universe))
                listener.settimeout(10)
                harness.send_commands(FixtureLook(color=color), output_name=output_name)
                messages = [OscMessage(await asyncio.to_thread(listener.recv, 512)) for _ in color]
            assert [(message.address, round(255 * message.params[0])) for message in messages] == [
                (f"/{universe}/dmx/{channel}", level) for channel, level in enumerate(color, 1)
            ]
