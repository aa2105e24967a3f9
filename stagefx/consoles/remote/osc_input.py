"""Remote control over OSC, from another program or a tablet."""

import asyncio
import math
import re
from functools import lru_cache
from ipaddress import IPv4Address, IPv4Network
from typing import override

from stagefx.consoles.config import RemoteInputConfig
from stagefx.consoles.endpoint import ConnectionStatus, Endpoint, EndpointHealth
from stagefx.consoles.remote.edge_detection import (
    STOP_ACTIONS,
    ButtonValue,
    ControlMessage,
    OscPressDetector,
    parse_button_value,
)
from stagefx.consoles.remote.press_filter import PressFilter
from stagefx.consoles.remote.stall_detection import StallMonitor
from stagefx.consoles.transport.osc_codec import decode_osc_message, split_osc_packet
from stagefx.consoles.transport.receiver import PacketReceiver, ReceivedPacket, SocketAddress
from stagefx.consoles.transport.sockets import open_listener
from stagefx.core.clock import get_time_s
from stagefx.core.console_commands import REMOTE_BUTTON_COMMANDS, OscCommand, RemoteCommand
from stagefx.core.errors import ErrorCode, StagefxError
from stagefx.show.schema.field_types import CUE_NUMBER_PATTERN
from stagefx.show.schema.remote import RemoteSettings

_ADDRESS_PREFIX = b"/stagefx/"
_JUMP_ADDRESS = "/stagefx/jump"
_ACTIONS_BY_ADDRESS = {f"/stagefx/{name}": action for name, action in REMOTE_BUTTON_COMMANDS.items()}


def parse_remote_message(message: OscCommand) -> tuple[ButtonValue, RemoteCommand | None]:
    """Return the button value in `message`, and its command unless it is a release.

    Raises ValueError for an unknown address or an unusable argument.
    """
    if message.address == _JUMP_ADDRESS:
        jump_command = _parse_jump_argument(message)
        return ButtonValue.DOWN if jump_command else ButtonValue.UP, jump_command
    if message.address.startswith(f"{_JUMP_ADDRESS}/"):
        command = _create_jump_command(message.address.removeprefix(f"{_JUMP_ADDRESS}/"))
    elif action := _ACTIONS_BY_ADDRESS.get(message.address):
        command = RemoteCommand(action, "osc")
    else:
        raise ValueError(f"the address {message.address!r:.60} is not a command")
    try:
        value = parse_button_value(message)
    except ValueError:
        if command.action not in STOP_ACTIONS:
            raise
        value = ButtonValue.DOWN
    return value, None if value is ButtonValue.UP else command


def _parse_jump_argument(message: OscCommand) -> RemoteCommand | None:
    match message.args:
        case (0 | "", *_):
            return None  # This is a release, so cue 0 must be sent as a string.
        case (float(number), *_) if math.isfinite(number):
            return _create_jump_command(f"{number:.7g}")  # Seven digits undo the rounding to float32.
        case (int(cue) | str(cue), *_) if not isinstance(cue, bool):
            return _create_jump_command(str(cue))
    raise ValueError(f"{_JUMP_ADDRESS} needs a cue number as its first argument, not {message.args!r:.40}")


def _create_jump_command(cue: str) -> RemoteCommand:
    if not re.fullmatch(CUE_NUMBER_PATTERN, cue):
        raise ValueError(f"{cue!r:.40} is not a cue number")
    return RemoteCommand("jump", "osc", cue)


@lru_cache(maxsize=256)
def _is_sender_allowed(sender_host: str, allowed_networks: tuple[IPv4Network, ...]) -> bool:
    address = IPv4Address(sender_host)
    return address.is_loopback or any(address in network for network in allowed_networks)


class OscRemoteEndpoint(Endpoint):
    """Passes the presses of allowed senders to a `PressFilter`. The constructor binds the port."""

    def __init__(
        self, settings: RemoteSettings, press_filter: PressFilter, config: RemoteInputConfig
    ) -> None:
        self._allowed_networks = settings.allow
        self._startup_s = config.startup_s
        self._press_filter = press_filter
        self._press_detector = OscPressDetector(config)
        self._receiver = PacketReceiver(self._handle_packet, config.max_packets_per_second)
        host = "127.0.0.1" if all(network.is_loopback for network in settings.allow) else "0.0.0.0"
        self._address = f"{host}:{settings.port}"
        try:
            self._socket = open_listener(host, settings.port)
        except OSError as error:
            raise StagefxError(
                f"cannot listen for remote control on UDP port {settings.port}: {error.strerror}",
                code=ErrorCode.NETWORK_FAILURE,
                remedy="close the program that uses it, or set another `port` under `remote`",
            ) from error
        self.open_attempted = asyncio.Event()

    @override
    async def run(self) -> None:
        with self._socket, StallMonitor() as stall_monitor:
            asyncio.get_running_loop().call_later(self._startup_s, self.open_attempted.set)
            await self._receiver.read_datagrams(
                self._socket, self._accept_packet, get_delay_s=stall_monitor.get_delay_s
            )

    @override
    def get_health(self) -> EndpointHealth:
        detail = f"listening on {self._address}"
        dropped_count = self._receiver.dropped_count + self._press_filter.refused_count
        return EndpointHealth("remote", "osc", ConnectionStatus.UP, detail, dropped=dropped_count)

    def _accept_packet(self, data: bytes, sender_host: str) -> bool:
        if _ADDRESS_PREFIX not in data:
            return False
        if not (is_allowed := _is_sender_allowed(sender_host, self._allowed_networks)):
            self._report_refusal("sender", sender_host, "the address is not in `allow` under `remote`")
        return is_allowed

    def _handle_packet(self, packet: ReceivedPacket) -> None:
        assert packet.sender
        try:
            elements = [data for data in split_osc_packet(packet.data) if data.startswith(_ADDRESS_PREFIX)]
        except ValueError as error:
            self._report_refusal("bundle", packet.sender[0], str(error))
            raise
        for element in elements:
            try:
                self._handle_message(decode_osc_message(element), packet.sender, packet.delay_s)
            except ValueError as error:
                self._receiver.dropped_count += 1
                self._report_refusal("message", packet.sender[0], str(error))

    def _handle_message(self, message: OscCommand, sender: SocketAddress, delay_s: float) -> None:
        time_s = get_time_s()
        value, command = parse_remote_message(message)
        control_message = ControlMessage(value, command, time_s, delay_s)
        is_press = self._press_detector.detect_press(sender, message.address, control_message)
        if command and is_press and (self.open_attempted.is_set() or command.action in STOP_ACTIONS):
            self._press_filter.submit_press(command, sender[0], time_s, delay_s)

    def _report_refusal(self, category: str, sender_host: str, reason: str) -> None:
        self._press_filter.report_warning(category, f"Refused OSC from {sender_host}: {reason}", get_time_s())
