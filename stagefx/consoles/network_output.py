"""The endpoint of a network desk: a driver and a connection, with liveness checks and confirmations."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from typing import Any, override

from stagefx.consoles.acknowledgements import AcknowledgementTracker
from stagefx.consoles.config import ConsoleConfig
from stagefx.consoles.drivers.base import CommandRejection, CueInactiveReport, DeskDriver, DeskFeedback
from stagefx.consoles.endpoint import ConnectionStatus, ConsoleEventCallback, EndpointHealth, OutputEndpoint
from stagefx.consoles.liveness import LivenessMonitor, LivenessState
from stagefx.consoles.transport.connection import SocketConnection
from stagefx.consoles.transport.osc_codec import encode_osc_message
from stagefx.consoles.transport.receiver import PacketReceiver, ReceivedPacket
from stagefx.consoles.transport.tcp import TcpConnection
from stagefx.consoles.transport.udp import UdpConnection
from stagefx.core.clock import get_time_s
from stagefx.core.console_commands import ConsoleCommand, DeskCueReport, FireCue, OscCommand
from stagefx.core.errors import Diagnostic


class NetworkDeskEndpoint(OutputEndpoint):
    """Sends the packets that a `DeskDriver` builds, and converts the desk's feedback into events."""

    def __init__(
        self, name: str, driver: DeskDriver[Any], emit_event: ConsoleEventCallback, config: ConsoleConfig
    ) -> None:
        settings = driver.settings
        super().__init__(name, settings, emit_event)
        self._driver = driver
        self._feedback_config = config.feedback
        self._receiver = PacketReceiver(self._handle_packet, config.feedback.max_packets_per_second)
        arguments = settings.host, settings.port, self._receiver, config.connection
        self._connection: SocketConnection = (
            TcpConnection(*arguments, driver.framer_factory)
            if driver.framer_factory
            else UdpConnection(*arguments, feedback_port=settings.feedback_port)
        )
        self.open_attempted = self._connection.open_attempted
        self._is_tcp = driver.framer_factory is not None
        self._has_feedback = self._is_tcp or settings.feedback_port is not None
        self._acknowledgements = AcknowledgementTracker(config.feedback)
        self._liveness = LivenessMonitor(driver.ping_interval_s, bool(driver.build_ping()), config.feedback)

    @override
    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._connection.run(self._send_handshake))
            while True:
                await asyncio.sleep(self._feedback_config.check_interval_s)
                now_s = get_time_s()
                self._report_overdue_commands(now_s)
                self._send_ping_if_due(now_s)

    @override
    async def wait_for_status(self) -> None:
        await super().wait_for_status()
        if self._connection.is_open:
            await self._liveness.wait_for_reply()

    @override
    def get_health(self) -> EndpointHealth:
        status, detail = self._describe_status()
        health = self._build_health(status, str(detail), self._receiver.dropped_count)
        if isinstance(detail, Diagnostic):
            return replace(health, cause=detail.message, remedy=detail.remedy)
        return health

    def _describe_status(self) -> tuple[ConnectionStatus, str | Diagnostic]:
        address = self._connection.address
        if fault := self._connection.error_message or self._driver.fault:
            return ConnectionStatus.DOWN, fault
        match self._liveness.get_state(get_time_s()):
            case LivenessState.NEVER_RESPONDED | LivenessState.STOPPED_RESPONDING:
                no_reply = Diagnostic("no_reply", f"no reply from {address}", self._driver.no_reply_remedy)
                return ConnectionStatus.DOWN, no_reply
            case LivenessState.RESPONDING:
                return ConnectionStatus.UP, f"{address} is responding"
            case LivenessState.AWAITING_REPLY:
                return ConnectionStatus.UNKNOWN, f"waiting for a reply from {address}"
            case LivenessState.UNMONITORED if self._is_tcp:
                return ConnectionStatus.UP, f"connected to {address}"
            case LivenessState.UNMONITORED:
                return ConnectionStatus.UNKNOWN, f"sending to {address} over UDP, with no way to check it"

    @override
    def _transmit_command(self, command: ConsoleCommand, is_streamed: bool) -> None:
        self._send_packets(command)
        if not is_streamed:
            self._expect_confirmation(command)

    def _send_packets(self, command: ConsoleCommand) -> None:
        for packet in self._driver.build_packets(command):
            self._connection.send(packet)

    def _expect_confirmation(self, command: ConsoleCommand) -> None:
        if self._has_feedback and (expected_feedback := self._driver.get_expected_feedback(command)):
            self._acknowledgements.record_command(command, expected_feedback, get_time_s())

    def _send_handshake(self) -> None:
        self._liveness.reset(get_time_s())
        self._send_control_messages(self._driver.start_session() + self._driver.build_ping())

    def _send_control_messages(self, messages: list[OscCommand]) -> None:
        """Send `messages`. A failure appears in the connection's health instead of as a failed cue."""
        with suppress(OSError):
            for message in messages:
                self._connection.send(encode_osc_message(message))

    def _report_overdue_commands(self, now_s: float) -> None:
        timeout_s = self._feedback_config.confirmation_timeout_s
        for command in self._acknowledgements.collect_overdue_commands(now_s):
            self._report_delivery(command, "unconfirmed", f"no feedback from the desk within {timeout_s:g} s")

    def _send_ping_if_due(self, now_s: float) -> None:
        if not self._liveness.is_ping_due(now_s):
            return
        self._liveness.record_ping(now_s)
        # A desk that has never responded may have only its OSC output disabled, and still execute commands.
        if self._is_tcp and self._liveness.get_state(now_s) is LivenessState.STOPPED_RESPONDING:
            self._connection.force_reconnect("the desk stopped responding")
        self._send_control_messages(self._driver.build_ping())

    def _handle_packet(self, packet: ReceivedPacket) -> None:
        feedback_items = self._driver.parse_feedback(packet.data)
        now_s = get_time_s()
        self._liveness.record_reply(now_s)
        for feedback in feedback_items:
            self._handle_feedback(feedback, now_s)

    def _handle_feedback(self, feedback: DeskFeedback, now_s: float) -> None:
        if isinstance(feedback, CommandRejection):
            if command := self._acknowledgements.pop_matching_command(feedback.command):
                self._report_delivery(command, "failed", feedback.reason)
        elif not isinstance(feedback, CueInactiveReport):
            self._handle_executed_command(feedback, now_s)

    def _handle_executed_command(self, executed: ConsoleCommand, now_s: float) -> None:
        """Confirm the sent command that `executed` matches, or else report it as the operator's cue.

        `now_s` is the time at which the feedback arrived.
        """
        if isinstance(executed, FireCue):
            executed = self.settings.normalize_cue(executed)
        is_duplicate = self._acknowledgements.detect_duplicate(executed, now_s)
        if command := self._acknowledgements.pop_matching_command(executed):
            self._report_delivery(command, "confirmed")
        elif isinstance(executed, FireCue) and not is_duplicate:
            self._emit_event(DeskCueReport(self.name, executed))
