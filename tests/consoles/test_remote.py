"""OSC remote control, from the received packet to the emitted command."""

import asyncio
import math
import shutil
import socket
import struct
import subprocess
from contextlib import closing

import pytest

from stagefx.consoles.config import (
    ConsoleConfig,
    RemoteInputConfig,
)
from stagefx.consoles.remote.osc_input import OscRemoteEndpoint, parse_remote_message
from stagefx.consoles.remote.press_filter import PressFilter
from stagefx.consoles.transport.osc_codec import decode_osc_message
from stagefx.core.console_commands import (
    RemoteCommand,
)
from stagefx.core.errors import ErrorCode, StagefxError
from stagefx.show.loader import parse_show
from support.console_harness import (
    build_osc_packet,
    open_harness,
    send_datagrams,
)
from support.fake_consoles import FakeUdpConsole, find_free_udp_port
from support.polling import wait_until_async

PANIC = RemoteCommand("panic", "osc")
GO = ("go", None)

pytestmark = pytest.mark.usefixtures("virtual_clock")


def create_bundle(*packets):
    return b"#bundle\0" + bytes(8) + b"".join(len(packet).to_bytes(4) + packet for packet in packets)


def create_go_packet(type_tags, payload=b""):
    tag_string = f",{type_tags}".encode()
    return b"/stagefx/go\0" + tag_string + bytes(4 - len(tag_string) % 4) + payload


async def receive_commands(*packets, **remote_config):
    """Send `packets` from one socket to an input with `remote_config`, then a panic as an end marker.

    Return the emitted commands and the harness.
    """
    port, config = find_free_udp_port(), ConsoleConfig(remote=RemoteInputConfig(**remote_config))
    async with open_harness(f"remote: {{port: {port}}}", config) as harness:
        with socket.socket(type=socket.SOCK_DGRAM) as sender:
            for packet in (*packets, build_osc_packet("/stagefx/panic")):
                sender.sendto(packet, ("127.0.0.1", port))
                await asyncio.sleep(0)
                await asyncio.sleep(0)
        await wait_until_async(lambda: PANIC in harness.events)
        return [(event.action, event.cue) for event in harness.events[:-1]], harness


@pytest.mark.parametrize(
    ("button_name", "expected_action"),
    [
        *((name, name) for name in ("go", "back", "arm", "disarm", "hold", "resume", "blackout")),
        ("lights", "end_blackout"),
    ],
)
async def test_button_acts_on_press_and_not_on_release(button_name, expected_action):
    argument_lists = [1], [0], [1.0], [0.0], [True], [False], []
    packets = [build_osc_packet(f"/stagefx/{button_name}", *arguments) for arguments in argument_lists]
    commands, harness = await receive_commands(*packets)
    assert (commands, harness.health.dropped) == ([(expected_action, None)] * 4, 0)


async def test_held_value_is_one_press_until_released():
    held, released = [build_osc_packet("/stagefx/go", 1.0)] * 180, [build_osc_packet("/stagefx/go", 0.0)] * 10
    commands, harness = await receive_commands(*held, *released, *held)
    assert (commands, harness.warnings) == ([GO, GO], [])


@pytest.mark.parametrize(
    ("packet", "is_press"),
    [
        *(
            (build_osc_packet("/stagefx/go", text), False)
            for text in ("false", "False", "OFF", "0", "0.000", "")
        ),
        *((build_osc_packet("/stagefx/go", text), True) for text in ("true", "on", "1", "1.0", "bang")),
        *((create_go_packet("h", struct.pack(">q", value)), bool(value)) for value in (0, 2**40)),
        *((create_go_packet("d", struct.pack(">d", value)), bool(value)) for value in (0, 1)),
        *((create_go_packet("[i]", struct.pack(">i", value)), bool(value)) for value in (0, 1)),
        *((create_go_packet("ti", struct.pack(">qi", 9, value)), bool(value)) for value in (0, 1)),
        (create_go_packet("S", b"off\0"), False),
        (create_go_packet("c", b"\0\0\0" + b"0"), False),
        (create_go_packet("I"), True),
        (create_go_packet("N"), True),
        (b"/stagefx/go\0", True),
    ],
)
def test_each_argument_type_is_read_as_press_or_release(packet, is_press):
    _, command = parse_remote_message(decode_osc_message(packet))
    assert command == (RemoteCommand("go", "osc") if is_press else None)


@pytest.mark.parametrize("value", ["maybe", b"blob", float("nan")])
async def test_ambiguous_value_is_refused_for_go_but_accepted_for_disarm(value):
    packets = [build_osc_packet(f"/stagefx/{action}", value) for action in ("go", "disarm")]
    commands, harness = await receive_commands(*packets)
    assert commands == [("disarm", None)]
    assert "is not a button value" in harness.warnings[0]


@pytest.mark.parametrize("message_count", [9, 2000])
async def test_go_is_found_in_large_bundle(message_count):
    other_messages = [build_osc_packet(f"/channel/{index}", 0.5) for index in range(message_count - 1)]
    commands, _ = await receive_commands(create_bundle(*other_messages, build_osc_packet("/stagefx/go", 1)))
    assert commands == [GO]


async def test_go_in_nested_bundle_is_accepted_despite_malformed_elements():
    other_elements = build_osc_packet("/tilt", float("nan")), b"/stagefx/arm\0\0\0\0,?\0\0", b"junk"
    commands, harness = await receive_commands(
        create_bundle(*other_elements, create_bundle(create_bundle(build_osc_packet("/stagefx/go"))))
    )
    assert commands == [GO]
    assert harness.warnings == ["Refused OSC from 127.0.0.1: unknown OSC type tag '?'"]


@pytest.mark.skipif(not shutil.which("oscsend"), reason="liblo's oscsend is not installed")
async def test_liblo_presses_and_releases_are_read_from_changing_ports():
    port = find_free_udp_port()
    async with open_harness(f"remote: {{port: {port}}}") as harness:
        for message in ("go h 1", "go d 1", "go S false", "go I", "go c 0", "go T", "panic"):
            arguments = f"127.0.0.1 {port} /stagefx/{message}".split()
            await (await asyncio.create_subprocess_exec("oscsend", *arguments)).wait()
        await wait_until_async(lambda: PANIC in harness.events)
        assert [event.action for event in harness.events] == ["go", "go", "go", "panic"]


async def test_jump_reads_cue_from_address_or_argument():
    messages = [
        ("/stagefx/jump/1.10", 1),
        ("/stagefx/jump/2", 0),
        *(("/stagefx/jump", cue) for cue in ("1.10", 3, 3, 0, False, 5.1, "0")),
    ]
    commands, _ = await receive_commands(*(build_osc_packet(*message) for message in messages))
    assert [cue for _, cue in commands] == ["1.10", "1.10", "3", "5.1", "0"]


async def test_malformed_packets_are_dropped_and_counted():
    go_packet = build_osc_packet("/stagefx/go", 1.0)
    packets = [b"", b"\xff" * 9, go_packet[:-2], b"#bundle\0", create_bundle(go_packet)[:-1]]
    packets.append(build_osc_packet("/other"))
    packets += [
        build_osc_packet("/stagefx/jump", *arguments) for arguments in ([], ["1\n"], [True], [math.inf])
    ]
    commands, harness = await receive_commands(*packets)
    assert (commands, harness.health.dropped) == ([], len(packets))


async def test_unrelated_packets_do_not_count_towards_rate_limit():
    packets = *[build_osc_packet("/tilt", 0.5)] * 20, build_osc_packet("/stagefx/go")
    commands, _ = await receive_commands(*packets, max_packets_per_second=2)
    assert commands == [GO]


async def test_stall_refuses_buffered_go_but_applies_panic_and_later_go(virtual_clock):
    port = find_free_udp_port()
    async with open_harness(f"remote: {{port: {port}}}") as harness:
        send_datagrams(
            port, *(build_osc_packet(f"/stagefx/{name}") for name in ("go", "arm", "blackout", "panic"))
        )
        virtual_clock.time_s += 9
        await wait_until_async(lambda: PANIC in harness.events)
        assert [event.action for event in harness.events] == ["blackout", "panic"]
        assert harness.warnings[0].startswith("Refused `go` from 127.0.0.1: it is stale")

        release_and_press = build_osc_packet("/stagefx/go", 0), build_osc_packet("/stagefx/go", 1)
        async with asyncio.timeout(15):
            while harness.events[-1].action != "go":
                virtual_clock.time_s += 0.1
                send_datagrams(port, *release_and_press)
                await asyncio.sleep(0.05)


async def test_button_held_while_port_opens_is_not_a_press():
    port, config, events = find_free_udp_port(), RemoteInputConfig(), []
    settings = parse_show(f"remote: {{port: {port}}}").remote
    endpoint = OscRemoteEndpoint(settings, PressFilter(events.append, print, config), config)
    send_datagrams(port, build_osc_packet("/stagefx/go", 1))
    task = asyncio.create_task(endpoint.run())
    await endpoint.open_attempted.wait()
    send_datagrams(port, build_osc_packet("/stagefx/go", 1), build_osc_packet("/stagefx/panic"))
    await wait_until_async(lambda: PANIC in events)
    task.cancel()
    assert events == [PANIC]


@pytest.mark.own_network
async def test_default_listener_is_bound_to_loopback():
    async with open_harness("remote: {}") as harness:
        assert harness.health.detail == "listening on 127.0.0.1:9500"


@pytest.mark.own_network
async def test_only_loopback_and_allowed_senders_are_accepted():
    for host in ("192.0.2.20", "192.0.2.21"):
        subprocess.run(["ip", "address", "add", f"{host}/32", "dev", "lo"], check=True)  # noqa: ASYNC221
    async with open_harness("remote: {allow: 192.0.2.20}") as harness:
        for action, source_host in (("go", "192.0.2.21"), ("back", "192.0.2.20"), ("panic", "127.0.0.1")):
            send_datagrams(9500, build_osc_packet(f"/stagefx/{action}"), source_host=source_host)
        await wait_until_async(lambda: PANIC in harness.events)
        assert ([event.action for event in harness.events], harness.health.dropped) == (["back", "panic"], 1)
        assert harness.warnings == [
            "Refused OSC from 192.0.2.21: the address is not in `allow` under `remote`"
        ]


async def test_edit_to_busy_port_raises_and_keeps_previous_listener():
    port = find_free_udp_port()
    with closing(FakeUdpConsole()) as other_program:
        async with open_harness(f"remote: {{port: {port}}}") as harness:
            edited_settings = parse_show(f"remote: {{port: {other_program.port}}}").remote
            with pytest.raises(StagefxError, match=f"UDP port {other_program.port}") as raised:
                await harness.manager.apply_config({}, edited_settings)
            assert raised.value.code is ErrorCode.NETWORK_FAILURE
            send_datagrams(port, build_osc_packet("/stagefx/panic"))
            assert await wait_until_async(lambda: harness.events) == [PANIC]
