"""sACN and Art-Net streams, as a node receives them."""

import asyncio
import socket
import subprocess
from contextlib import closing

import pytest
import sacn
from sacn.messages.universe_discovery import UniverseDiscoveryPacket

from stagefx.consoles.config import (
    ConsoleConfig,
    DmxStreamConfig,
)
from stagefx.consoles.transport.sockets import open_listener
from stagefx.core.console_commands import (
    FixtureLook,
    RestoreFixtureLooks,
    SetDmxBlackout,
)
from support.console_harness import (
    build_output_yaml,
    open_harness,
)
from support.fake_consoles import FakeUdpConsole
from support.polling import wait_until_async

FIXTURES = """fixtures: {
    spot: {address: 1},
    wash: {address: 2, channels: rgb},
    par: {address: 5, channels: [dimmer, red, green, blue, strobe]},
    bar: {address: 509, channels: rgbw}}"""
ORANGE = (255, 128, 0)
ART_NET_HEADER_BYTES = 18


@pytest.fixture
def node():
    with closing(FakeUdpConsole()) as node:
        yield node


def get_artnet_levels(node):
    """Return the 512 levels in each Art-Net packet that `node` has received."""
    return [list(packet[ART_NET_HEADER_BYTES:]) for _, packet in node.packets]


def decode_sacn_packets(node):
    return [sacn.DataPacket.make_data_packet(packet) for _, packet in node.packets]


async def wait_for_levels(node, expected):
    """Wait until the latest Art-Net packet that `node` has received starts with the levels `expected`."""
    await wait_until_async(lambda: node.packets and get_artnet_levels(node)[-1][: len(expected)] == expected)


async def test_artnet_stream_starts_at_first_command_and_repeats(node):
    async with open_harness(
        build_output_yaml(node.port, f"type: artnet, universe: 258, {FIXTURES}")
    ) as harness:
        await asyncio.sleep(0.1)
        assert node.packets == []
        harness.send_commands(FixtureLook(("spot",), 1.0))
        await wait_until_async(lambda: len(node.packets) > 2)
    for sequence_number, (_, packet) in enumerate(node.packets, 1):
        assert packet == b"Art-Net\0\0\x50\0\x0e" + bytes([sequence_number, 0, 2, 1, 2, 0, 255]) + bytes(511)


async def test_look_persists_through_blackout_and_live_edit(node):
    async with open_harness(build_output_yaml(node.port, f"type: artnet, {FIXTURES}")) as harness:
        harness.send_commands(
            FixtureLook(("spot", "wash"), 1.0, ORANGE), SetDmxBlackout(True), FixtureLook(("spot",), 0.2)
        )
        await wait_until_async(lambda: len(node.packets) > 2)
        assert not any(get_artnet_levels(node)[-1])
        await harness.apply_outputs(build_output_yaml(node.port, f"type: artnet, universe: 1, {FIXTURES}"))
        harness.send_commands(SetDmxBlackout(False))
        await wait_for_levels(node, [51, *ORANGE])


async def test_restore_replaces_look_without_fading(node):
    looks = FixtureLook(("spot",), 0.1), FixtureLook(("spot",), 1.0, fade_s=600)
    async with open_harness(build_output_yaml(node.port, f"type: artnet, {FIXTURES}")) as harness:
        harness.send_commands(FixtureLook(("spot", "wash"), 0.2, ORANGE), RestoreFixtureLooks(looks))
        await wait_until_async(lambda: len(node.packets) > 1)
    assert get_artnet_levels(node)[1][:4] == [255, 0, 0, 0]


@pytest.mark.parametrize(
    ("old_text", "new_text"),
    [("artnet", "artnet"), ("artnet", "artnet, universe: 1"), ("spot", "special"), ("509", "400")],
)
async def test_renamed_output_keeps_look_and_blackout(node, old_text, new_text):
    show_yaml = build_output_yaml(node.port, f"type: artnet, {FIXTURES}")
    async with open_harness(show_yaml) as harness:
        harness.send_commands(FixtureLook(("spot",), 0.2), SetDmxBlackout(True))
        await harness.apply_outputs(
            show_yaml.replace("desk:", "rig:").replace(f" {old_text}", f" {new_text}")
        )
        harness.send_commands(FixtureLook(("wash",), 1.0, ORANGE), output_name="rig")
        await wait_until_async(lambda: len(node.packets) > 4)
        assert not any(any(levels) for levels in get_artnet_levels(node)[1:])
        harness.send_commands(SetDmxBlackout(False), output_name="rig")
        await wait_for_levels(node, [51, *ORANGE])


async def test_output_added_during_blackout_is_dark_until_blackout_ends(node):
    async with open_harness("name: No outputs") as harness:
        harness.manager.set_blackout(True)
        await harness.apply_outputs(build_output_yaml(node.port, f"type: artnet, {FIXTURES}"))
        harness.send_commands(FixtureLook(("spot",), 1.0))
        await wait_until_async(lambda: node.packets)
        assert not any(get_artnet_levels(node)[0])
        harness.send_commands(SetDmxBlackout(False))
        await wait_for_levels(node, [255])


async def receive_source_ports(node_address, output_count):
    """Return the source ports of `output_count` Art-Net outputs that send to `node_address`."""
    settings = "type: artnet, host: {}, port: {}".format(*node_address)
    outputs = ", ".join(
        f"u{index}: {{{settings}, universe: {index}, {FIXTURES}}}" for index in range(output_count)
    )
    async with open_harness(f"outputs: {{{outputs}}}") as harness:
        with open_listener(*node_address) as listener:
            for index in range(output_count):
                harness.send_commands(FixtureLook(level=1.0), output_name=f"u{index}")
            loop = asyncio.get_running_loop()
            return {(await loop.sock_recvfrom(listener, 1024))[1][1] for _ in range(output_count)}


@pytest.mark.own_network
async def test_artnet_uses_source_port_6454_only_if_it_is_free():
    assert await receive_source_ports(("127.0.0.2", 6454), 2) == {6454}
    assert await receive_source_ports(("127.0.0.1", 7000), 1) == {6454}
    assert 6454 not in await receive_source_ports(("127.0.0.1", 6454), 1)
    with open_listener("0.0.0.0", 6454, is_shared=True):
        assert 6454 not in await receive_source_ports(("127.0.0.1", 7000), 1)


@pytest.mark.own_network
async def test_sacn_repeats_universe_discovery_with_its_source_id(node):
    config = ConsoleConfig(dmx=DmxStreamConfig(discovery_interval_s=0.05))
    show_yaml = build_output_yaml(node.port, f"type: sacn, universe: 300, {FIXTURES}")
    with open_listener("239.255.250.214", 5568) as listener:
        membership = socket.inet_aton("239.255.250.214") + socket.inet_aton("127.0.0.1")
        listener.setsockopt(socket.IPPROTO_IP, socket.IP_ADD_MEMBERSHIP, membership)
        async with open_harness(show_yaml, config) as harness:
            harness.send_commands(FixtureLook(level=1.0))
            async with asyncio.timeout(15):
                packets = [await asyncio.get_running_loop().sock_recv(listener, 1024) for _ in range(2)]
    source_id = (await wait_until_async(lambda: decode_sacn_packets(node)))[0].cid
    assert packets == [bytes(UniverseDiscoveryPacket(source_id, "stagefx", (300,)).getBytes())] * 2


@pytest.mark.own_network
async def test_sacn_stream_terminates_on_close_but_not_on_patch_edit(node):
    def get_termination_flags():
        return [packet.option_StreamTerminated for packet in decode_sacn_packets(node)]

    show_yaml = build_output_yaml(node.port, f"type: sacn, {FIXTURES}")
    async with open_harness(show_yaml) as harness:
        harness.send_commands(FixtureLook(("spot",), 1.0))
        await harness.apply_outputs(show_yaml.replace("address: 509", "address: 400"))
        await wait_until_async(lambda: len(node.packets) > 6)
    await wait_until_async(lambda: sum(get_termination_flags()) > 2)
    assert get_termination_flags() == [False] * (len(node.packets) - 3) + [True] * 3
    assert {packet.dmxData[0] for packet in decode_sacn_packets(node)} == {255}


@pytest.mark.own_network
async def test_third_party_receiver_decodes_multicast_sacn_and_its_termination():
    for arguments in ("link set lo multicast on", "route add 239.0.0.0/8 dev lo"):
        subprocess.run(["ip", *arguments.split()], check=True)  # noqa: ASYNC221
    receiver, packets, availability_changes = sacn.sACNreceiver(), [], []
    receiver.register_listener("universe", packets.append, universe=300)
    receiver.register_listener("availability", lambda universe, changed: availability_changes.append(changed))
    receiver.start()
    try:
        receiver.join_multicast(300)
        show_yaml = f"outputs:\n  desk: {{type: sacn, universe: 300, priority: 90, {FIXTURES}}}"
        async with open_harness(show_yaml) as harness:
            harness.send_commands(FixtureLook(("wash",), color=ORANGE, fade_s=0.5))
            await wait_until_async(lambda: packets and packets[-1].dmxData[:4] == (0, *ORANGE))
        # Without termination packets, the receiver would time out only after 2.5 s.
        await wait_until_async(lambda: "timeout" in availability_changes, timeout_s=2)
    finally:
        receiver.stop()
    red_levels = [packet.dmxData[1] for packet in packets]
    assert len(set(red_levels)) > 2
    assert red_levels == sorted(red_levels)
    assert (packets[0].sourceName.rstrip("\0"), packets[0].priority) == ("stagefx", 90)
