"""Liveness, confirmations and connection faults, over real sockets."""

import errno
import socket
from contextlib import asynccontextmanager, closing

import pytest

from stagefx.consoles.acknowledgements import AcknowledgementTracker
from stagefx.consoles.config import (
    ConsoleConfig,
    FeedbackConfig,
)
from stagefx.consoles.drivers.eos import EosDriver
from stagefx.core.console_commands import (
    DeliveryReport,
    DeskCueReport,
    FireCue,
    FireNextCue,
    OscCommand,
    RunMacro,
    StopCueList,
)
from stagefx.show.loader import parse_show
from support.console_harness import (
    ScriptedDesk,
    build_osc_packet,
    build_output_yaml,
    open_harness,
    send_datagrams,
)
from support.fake_consoles import FakeTcpConsole, FakeUdpConsole, find_free_udp_port
from support.polling import wait_until_async

SHORT_TIMEOUTS = ConsoleConfig(
    feedback=FeedbackConfig(confirmation_timeout_s=0.05, first_reply_timeout_s=0.05)
)
"""The configuration for tests in which no reply ever arrives."""


def get_eos_replies(address, *_):
    if address == "/eos/ping":
        return [("/eos/out/ping",)]
    # A desk with numeric cues reports 5.10 as 5.1.
    reported_cue = {"/eos/cue/1/5.10/fire": "1/5.1", "/eos/key/go_0": "1/6"}.get(address)
    return [(f"/eos/out/event/cue/{reported_cue}/fire", "label")] if reported_cue else []


@asynccontextmanager
async def connect_to_eos(framing="length"):
    """Yield a fake Eos that uses `framing`, and a harness whose output has reached it."""
    async with (
        ScriptedDesk(framing, get_eos_replies) as desk,
        open_harness(build_output_yaml(desk.port, f"type: eos, framing: {framing}")) as harness,
    ):
        await harness.wait_for_state("up")
        yield desk, harness


@pytest.mark.parametrize("framing", ["length", "slip"])
async def test_echo_confirms_sent_cue_and_other_cues_are_reported(framing):
    async with connect_to_eos(framing) as (desk, harness):
        commands = FireCue("5.10"), FireNextCue()
        harness.send_commands(*commands)
        await wait_until_async(lambda: harness.health.confirmed == 2)
        for cue_path in ("1/9", "1/9/2", "2/1"):
            desk.send_message(f"/eos/out/event/cue/{cue_path}/fire")
        await wait_until_async(lambda: len(harness.get_events(DeskCueReport)) >= 2)
        reported_cues = [report.command for report in harness.get_events(DeskCueReport)]
        assert reported_cues == [FireCue("9", "1"), FireCue("1", "2")]
        assert [harness.get_delivery_states(command)[-1] for command in commands] == ["confirmed"] * 2


@pytest.mark.parametrize(
    ("output_type", "feedback", "expected_cue"),
    [
        ("grandma3", ("/gma3/stagefx/took/1/5", 1), FireCue("5", "1")),
        ("magicq", ("/stagefx/took/1/5",), FireCue("5", "1")),
        ("hog4", ("/hog/playback/go/0/1.5", 1.0), FireCue("5", "1")),
        ("resolume", ("/composition/columns/5/connected", 2), FireCue("5")),
        ("qlcplus", ("/stagefx/cue/5", 1.0), FireCue("5")),
    ],
)
async def test_udp_feedback_is_received_on_feedback_port(output_type, feedback, expected_cue):
    port = find_free_udp_port()
    async with (
        ScriptedDesk(reply_port=port) as desk,
        open_harness(build_output_yaml(desk.port, f"type: {output_type}, feedback_port: {port}")) as harness,
    ):
        await wait_until_async(lambda: desk.send_message(*feedback) or harness.get_events(DeskCueReport))
        harness.send_commands(FireCue("5"))
        desk.send_message(*feedback)
        await wait_until_async(lambda: harness.health.confirmed)
        assert harness.get_events(DeskCueReport) == [DeskCueReport("desk", expected_cue)]


@pytest.mark.own_network
async def test_feedback_from_another_host_is_dropped():
    packet = build_osc_packet("/stagefx/took/1/5")
    async with open_harness(build_output_yaml(8000, "type: magicq, feedback_port: 9000")) as harness:
        await wait_until_async(
            lambda: send_datagrams(9000, packet, source_host="127.0.0.2") or harness.health.dropped
        )
        assert harness.events == []


@pytest.mark.own_network
async def test_feedback_sent_by_broadcast_is_received():
    async with (
        ScriptedDesk() as desk,
        open_harness(build_output_yaml(desk.port, "type: magicq, feedback_port: 9000")) as harness,
    ):
        with socket.socket(type=socket.SOCK_DGRAM) as sender:
            sender.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1)
            sender.bind(("127.0.0.1", 0))

            def broadcast_cue(cue, host):
                sender.sendto(build_osc_packet(f"/stagefx/took/1/{cue}"), (host, 9000))
                return DeskCueReport("desk", FireCue(cue, "1")) in harness.events

            await wait_until_async(lambda: broadcast_cue("5", "127.255.255.255"))
            await wait_until_async(lambda: broadcast_cue("6", "255.255.255.255"))
        assert harness.health.state == "up"


async def test_eos_stop_is_refused_when_no_cue_is_fading():
    async with connect_to_eos() as (desk, harness):
        for cue, progress in (("1", 1.0), ("2", 0.5)):
            desk.send_message("/eos/out/active/cue/1/5", progress)
            desk.send_message(f"/eos/out/event/cue/2/{cue}/fire")
            await wait_until_async(lambda cue=cue: DeskCueReport("desk", FireCue(cue, "2")) in harness.events)
            harness.send_commands(StopCueList())
        await wait_until_async(lambda: ("/eos/key/stop",) in desk.received_messages)
        assert harness.get_delivery_states(StopCueList()) == ["failed", "sent"]


@pytest.fixture
def idle_eos_driver():
    """A driver that has received a report that the fade in list 1 is complete."""
    driver = EosDriver(parse_show(build_output_yaml(3032, "type: eos")).outputs["desk"])
    driver.parse_feedback(build_osc_packet("/eos/out/active/cue/1/5", 1.0))
    return driver


@pytest.mark.parametrize("command", [RunMacro("1"), OscCommand("/eos/sub/1", (0.5,)), FireCue("1", "2")])
def test_eos_stop_remains_refused_after_unrelated_command(idle_eos_driver, command):
    idle_eos_driver.build_packets(command)
    with pytest.raises(ValueError, match="no cue of list 1 is fading"):
        idle_eos_driver.build_packets(StopCueList())


@pytest.mark.parametrize("command", [FireCue("6"), FireNextCue()])
def test_eos_stop_is_sent_immediately_after_cue_in_same_list(idle_eos_driver, command):
    idle_eos_driver.build_packets(command)
    assert idle_eos_driver.build_packets(StopCueList()) == [build_osc_packet("/eos/key/stop")]


async def test_unconfirmed_command_is_not_resent():
    settings = f"type: magicq, feedback_port: {find_free_udp_port()}"
    with closing(FakeUdpConsole()) as desk:
        async with open_harness(build_output_yaml(desk.port, settings), SHORT_TIMEOUTS) as harness:
            harness.send_commands(FireNextCue())
            await wait_until_async(
                lambda: harness.get_delivery_states(FireNextCue()) == ["sent", "unconfirmed"]
            )
            harness.send_commands(OscCommand("/end"))
            await wait_until_async(lambda: "/end" in desk.received_addresses)
            assert desk.received_addresses.count("/pb/1/go") == 1


def test_overdue_cue_matches_late_echo_but_overdue_go_does_not():
    tracker = AcknowledgementTracker(FeedbackConfig())
    tracker.record_command(FireCue("5"), FireCue("5", "1"), 0)
    tracker.record_command(FireNextCue(), FireNextCue("1"), 0)
    assert tracker.collect_overdue_commands(2) == [FireCue("5"), FireNextCue()]
    assert tracker.collect_overdue_commands(3) == []
    assert tracker.pop_matching_command(FireCue("6", "1")) is None
    assert tracker.pop_matching_command(FireCue("5", "1")) == FireCue("5")


def test_sent_cue_no_longer_matches_after_late_echo_window():
    tracker = AcknowledgementTracker(FeedbackConfig(late_echo_window_s=10))
    tracker.record_command(FireCue("5"), FireCue("5"), 0)
    assert tracker.collect_overdue_commands(10) == [FireCue("5")]
    assert tracker.pop_matching_command(FireCue("5")) is None


@pytest.mark.parametrize(("output_framing", "desk_framing"), [("length", "slip"), ("slip", "length")])
async def test_framing_mismatch_is_reported_as_no_reply(output_framing, desk_framing):
    settings = f"type: eos, framing: {output_framing}"
    async with (
        ScriptedDesk(desk_framing, get_eos_replies) as desk,
        open_harness(build_output_yaml(desk.port, settings), SHORT_TIMEOUTS) as harness,
    ):
        await wait_until_async(lambda: "no reply" in harness.health.detail)
        assert harness.health.state == "down"
        assert "`framing`" in harness.health.detail
        assert harness.health.cause == f"no reply from 127.0.0.1:{desk.port}"
        assert "`framing`" in harness.health.remedy


async def test_reconnected_desk_receives_no_command_from_outage():
    with closing(FakeTcpConsole()) as port_reservation:
        port = port_reservation.port
    async with open_harness(build_output_yaml(port, "type: eos")) as harness:
        for cue in "12":
            await harness.wait_for_state("down")
            harness.send_commands(FireNextCue())
            async with ScriptedDesk("length", get_eos_replies, port) as desk:
                await harness.wait_for_state("up")
                harness.send_commands(FireCue(cue))
                await wait_until_async(lambda: len(set(desk.received_messages)) > 1)
                assert set(desk.received_messages) == {("/eos/ping",), (f"/eos/cue/1/{cue}/fire",)}
        assert harness.get_delivery_states(FireNextCue()) == ["failed", "failed"]


async def test_unresponsive_tcp_desk_is_reported_down_and_reconnected():
    async with connect_to_eos() as (desk, harness):
        desk.get_replies = lambda *_: ()
        await harness.wait_for_state("down")
        await wait_until_async(lambda: len(desk.writers) > 1)
        desk.get_replies = get_eos_replies
        await harness.wait_for_state("up")
        assert desk.writers[0].is_closing()


async def test_send_error_on_one_output_does_not_affect_another(monkeypatch):
    async with ScriptedDesk() as unreachable_desk, ScriptedDesk() as other_desk:
        show_yaml = build_output_yaml(unreachable_desk.port, "type: magicq")
        show_yaml += f"  sound: {{type: osc, port: {other_desk.port}}}"
        original_send = socket.socket.send

        def send_unless_unreachable(sock, packet):
            if sock.getpeername()[1] == unreachable_desk.port:
                raise OSError(errno.EHOSTUNREACH, "")
            return original_send(sock, packet)

        async with open_harness(show_yaml) as harness:
            with monkeypatch.context() as patch:
                patch.setattr(socket.socket, "send", send_unless_unreachable)
                harness.send_commands(FireNextCue())
                harness.send_commands(OscCommand("/chime"), output_name="sound")
            await wait_until_async(lambda: other_desk.received_messages and harness.health.state != "down")
            harness.send_commands(FireCue("2"))
            assert await wait_until_async(lambda: unreachable_desk.received_messages) == [("/pb/1/2",)]
            assert harness.get_delivery_states(FireNextCue()) == ["failed"]
            assert "no route to host" in harness.get_events(DeliveryReport)[0].reason


async def test_first_packet_after_port_unreachable_is_delivered():
    port = find_free_udp_port()
    async with open_harness(build_output_yaml(port, "type: osc")) as harness:
        harness.send_commands(OscCommand("/early"))
        await wait_until_async(lambda: "nothing listens" in harness.health.detail)
        harness.send_commands(OscCommand("/early"))
        async with ScriptedDesk(port=port) as desk:
            harness.send_commands(OscCommand("/now"))
            assert await wait_until_async(lambda: desk.received_messages) == [("/now",)]


async def test_busy_feedback_port_is_reported_and_cues_are_still_sent():
    async with (
        ScriptedDesk() as desk,
        open_harness(build_output_yaml(desk.port, f"type: hog4, feedback_port: {desk.port}")) as harness,
    ):
        await wait_until_async(lambda: f"feedback port {desk.port} cannot be opened" in harness.health.detail)
        harness.send_commands(FireNextCue())
        await wait_until_async(lambda: ("/hog/playback/go/0/1", 1.0) in desk.received_messages)
        assert harness.get_delivery_states(FireNextCue())[0] == "sent"


async def test_malformed_feedback_is_counted_and_connection_stays_open():
    async with connect_to_eos("slip") as (desk, harness):
        desk.writers[0].write(b"\xc0invalid\xc0" + b"x" * 100_000 + b"\xc0\xdb\x01\xc0/\xff\0\0\xc0")
        desk.send_message("/eos/out/event/cue/1/9/fire")
        await wait_until_async(lambda: harness.get_events(DeskCueReport))
        assert harness.health.dropped == 4


async def test_live_edit_keeps_unchanged_output_connected():
    async with connect_to_eos() as (desk, harness), ScriptedDesk() as added_desk:
        unchanged_yaml = build_output_yaml(desk.port, "type: eos, framing: length")
        await harness.apply_outputs(unchanged_yaml + f"  sound: {{type: osc, port: {added_desk.port}}}")
        harness.send_commands(OscCommand("/chime"), output_name="sound")
        await wait_until_async(lambda: added_desk.received_messages)
        assert (len(desk.writers), harness.health.state) == (1, "up")
