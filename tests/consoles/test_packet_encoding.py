"""The messages that each driver sends for each command, as a fake desk receives them."""

import math
import re
import shutil
import subprocess

import numpy as np
import pytest

from stagefx.core.console_commands import (
    DeliveryReport,
    FireCue,
    FireNextCue,
    OscCommand,
    RunMacro,
    SetFaderLevel,
    StopCueList,
)
from stagefx.show.diagnostics import ShowValidationError
from stagefx.show.loader import parse_show
from support.console_harness import ScriptedDesk, build_output_yaml, open_harness
from support.polling import wait_until_async

COMMANDS = (
    FireCue("5.10"),
    FireCue("7", "2"),
    FireNextCue(),
    StopCueList(),
    SetFaderLevel("3", 0.5),
    RunMacro("4"),
)
CONTROL_MESSAGE_PATTERN = r"(/eos|/workspace/1B-2C)?/(ping|thump|connect|alwaysReply|listen)"


def build_presses(press_value, *addresses):
    return [(address, value) for address in addresses for value in (press_value, 0 * press_value)]


ENCODING_CASES = {
    "eos": (
        "length",
        COMMANDS,
        [
            ("/eos/cue/1/5.10/fire",),
            ("/eos/cue/2/7/fire",),
            ("/eos/key/go_0",),
            ("/eos/key/stop",),
            ("/eos/sub/3", 0.5),
            ("/eos/macro/4/fire",),
        ],
    ),
    "eos, framing: slip, list: 6": (
        "slip",
        (FireCue("1"), FireNextCue(), StopCueList()),
        [("/eos/cue/6/1/fire",), ("/eos/cues/6/fire",), ("/eos/cues/6/stop",)],
    ),
    "grandma3, prefix: gma3": (
        "udp",
        (*COMMANDS, SetFaderLevel("2.201", 1)),
        [
            ("/gma3/cmd", "Goto Sequence 1 Cue 5.10"),
            ("/gma3/cmd", "Goto Sequence 2 Cue 7"),
            ("/gma3/cmd", "Go+ Sequence 1"),
            ("/gma3/cmd", "Off Sequence 1"),
            ("/gma3/Page1/Fader3", 50.0),
            ("/gma3/cmd", "Go+ Macro 4"),
            ("/gma3/Page2/Fader201", 100.0),
        ],
    ),
    "magicq": (
        "udp",
        (*COMMANDS, RunMacro("2.4")),
        [
            ("/pb/1/5.10",),
            ("/pb/2/7",),
            ("/pb/1/go",),
            ("/pb/1/release",),
            ("/pb/3", 0.5),
            ("/exec/4",),
            ("/exec/2/4",),
        ],
    ),
    "hog4": (
        "udp",
        (FireCue("10"), *COMMANDS[1:]),
        [
            ("/hog/playback/go/0/1.10", 1.0),
            ("/hog/playback/go/0/2.7", 1.0),
            ("/hog/playback/go/0/1", 1.0),
            ("/hog/playback/release/0/1", 1.0),
            ("/hog/hardware/fader/3", 128),
            ("/hog/playback/go/2/4", 1.0),
        ],
    ),
    "onyx": ("lines", COMMANDS[:5], [("GTQ 1,5.10",), ("GTQ 2,7",), ("GQL 1",), ("RQL 1",), ("SQL 3,128",)]),
    "qlab": (
        "slip",
        (
            FireCue("5.10"),
            FireNextCue(),
            StopCueList(),
            StopCueList("A"),
            SetFaderLevel("A", 0.1),
            SetFaderLevel("A", 0),
        ),
        [
            ("/cue/5.10/start",),
            ("/go",),
            ("/stop",),
            ("/cue/A/stop",),
            ("/cue/A/sliderLevel/0", -20.0),
            ("/cue/A/sliderLevel/0", -60.0),
        ],
    ),
    "qlab, workspace: 1B-2C": ("slip", (FireNextCue(),), [("/workspace/1B-2C/go",)]),
    "resolume": (
        "udp",
        (FireCue("5"), *COMMANDS[1:5]),
        [
            *build_presses(1, "/composition/columns/5/connect", "/composition/layers/2/clips/7/connect"),
            *build_presses(1, "/composition/connectnextcolumn", "/composition/disconnectall"),
            ("/composition/layers/3/video/opacity", 0.5),
        ],
    ),
    "qlcplus": (
        "udp",
        COMMANDS,
        [
            *build_presses(1.0, "/stagefx/cue/5.10", "/stagefx/cue/2/7", "/stagefx/next", "/stagefx/stop"),
            ("/stagefx/fader/3", 0.5),
            *build_presses(1.0, "/stagefx/macro/4"),
        ],
    ),
    "osc": ("udp", (OscCommand("/a", (1, 1.0, "नृत्य", "")),), [("/a", 1, 1.0, "नृत्य", "")]),
    "osc, transport: tcp, framing: length": ("length", (OscCommand("/a", (0xC0DB,)),), [("/a", 0xC0DB)]),
    "osc, transport: tcp, framing: slip": ("slip", (OscCommand("/a", (0xC0DB,)),), [("/a", 0xC0DB)]),
}
"""The framing, commands and expected messages for the settings of each output."""
INJECTION_STRINGS = [
    "1; Delete Sequence 1",
    "1\r\nRAQL",
    "1\n",
    "1 Thru 9",
    '1"',
    "*",
    "1/../../panic",
    "1,2",
    "1\0",
    "\u0661",
]


def get_command_messages(desk):
    return [
        message for message in desk.received_messages if not re.fullmatch(CONTROL_MESSAGE_PATTERN, message[0])
    ]


async def capture_messages(settings, commands, message_count):
    """Send `commands` to an output with `settings`, and wait for `message_count` messages.

    Return the `repr` of the messages, which distinguishes 1 from 1.0, and the delivery states.
    """
    framing, _, _ = ENCODING_CASES[settings]
    async with (
        ScriptedDesk(framing) as desk,
        open_harness(build_output_yaml(desk.port, f"type: {settings}")) as harness,
    ):
        await wait_until_async(lambda: not harness.health.detail.startswith("connecting"))
        harness.send_commands(*commands)
        await wait_until_async(lambda: len(get_command_messages(desk)) >= message_count)
        return repr(get_command_messages(desk)), [
            report.state for report in harness.get_events(DeliveryReport)
        ]


@pytest.mark.parametrize("settings", ENCODING_CASES)
async def test_driver_sends_expected_messages(settings):
    _, commands, expected = ENCODING_CASES[settings]
    messages, states = await capture_messages(settings, commands, len(expected))
    assert (messages, states) == (repr(expected), ["sent"] * len(commands))


async def test_level_is_clamped_and_sent_as_float():
    levels = [0, 0.5, 1, np.float32(0.25), 1.01, -math.inf]
    messages, _ = await capture_messages("magicq", [SetFaderLevel("1", level) for level in levels], 6)
    assert messages == repr([("/pb/1", level) for level in (0.0, 0.5, 1.0, 0.25, 1.0, 0.0)])


async def test_numpy_scalars_are_sent_and_unencodable_values_fail():
    commands = [OscCommand("/a", (value,)) for value in (math.nan, np.float32("inf"), 1e40, 2**31, "a\0b")]
    commands += SetFaderLevel("1", math.nan), OscCommand("/b", (np.float32(1), np.int64(2)))
    messages, states = await capture_messages("magicq", commands, 1)
    assert (messages, states) == ("[('/b', 1.0, 2)]", ["failed"] * 6 + ["sent"])


@pytest.mark.parametrize(
    ("macro", "is_valid"), [("10.1", True), ("11", True), ("11.1", False), ("0.1", False)]
)
def test_magicq_macro_requires_addressable_execute_page(macro, is_valid):
    settings = parse_show(build_output_yaml(8000, "type: magicq")).outputs["desk"]
    assert (settings.get_rejection_reason(RunMacro(macro)) is None) == is_valid


@pytest.mark.parametrize(
    "settings", [settings for settings in ENCODING_CASES if not settings.startswith("osc")]
)
async def test_command_injection_is_rejected_when_sending(settings):
    command_factories = (
        FireCue,
        FireNextCue,
        StopCueList,
        RunMacro,
        lambda text: FireCue("1", text),
        lambda text: SetFaderLevel(text, 1),
    )
    invalid_commands = [factory(text) for factory in command_factories for text in INJECTION_STRINGS]
    valid_commands = [FireNextCue(), StopCueList()]
    expected, _ = await capture_messages(settings, valid_commands, 2)
    messages, states = await capture_messages(settings, invalid_commands + valid_commands, 2)
    assert (messages, states) == (expected, ["failed"] * len(invalid_commands) + ["sent"] * 2)


@pytest.mark.parametrize(
    "show_yaml",
    [
        'cues: [{number: 1, do: {to: desk, cue: "1; Delete Sequence 1"}}]',
        'cues: [{number: 1, do: {to: desk, cue: 1, list: "1\\r\\nRAQL"}}]',
        'outputs: {desk: {type: grandma3, host: 127.0.0.1, list: "1.Delete"}}',
        'outputs: {desk: {type: grandma3, host: 127.0.0.1, prefix: "a\\n"}}',
        'outputs: {desk: {type: qlab, host: 127.0.0.1, workspace: "a/panic"}}',
    ],
)
def test_command_injection_is_rejected_when_loading(show_yaml):
    with pytest.raises(ShowValidationError):
        parse_show(show_yaml)


@pytest.mark.own_network
@pytest.mark.skipif(not shutil.which("oscdump"), reason="liblo's oscdump is not installed")
async def test_liblo_decodes_same_values_and_types(tmp_path):
    log_path, command = tmp_path / "oscdump.log", OscCommand("/chime", (1, 0.5, "soft"))
    with (
        log_path.open("w") as log_file,
        subprocess.Popen(["oscdump", "-L", "9000"], stdout=log_file) as process,  # noqa: ASYNC220
    ):
        try:
            async with open_harness(build_output_yaml(9000, "type: osc")) as harness:
                await wait_until_async(
                    lambda: harness.send_commands(command) or log_path.read_text().endswith("\n")
                )
        finally:
            process.terminate()
    assert log_path.read_text().splitlines()[0].endswith('/chime ifs 1 0.500000 "soft"')
