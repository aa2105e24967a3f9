"""Direct DMX output: one universe, streamed as sACN or Art-Net."""

import asyncio
import socket
import uuid
from collections.abc import Callable, Mapping
from contextlib import suppress
from enum import Enum, auto
from typing import override

from stagefx.consoles.config import ConsoleConfig
from stagefx.consoles.dmx.packets import (
    ART_NET_PORT,
    SACN_DISCOVERY_ADDRESS,
    build_artnet_packet,
    build_sacn_discovery_packet,
    build_sacn_packet,
    get_sacn_multicast_group,
)
from stagefx.consoles.dmx.universe_state import DmxUniverseState
from stagefx.consoles.endpoint import ConnectionStatus, ConsoleEventCallback, EndpointHealth, OutputEndpoint
from stagefx.consoles.transport.receiver import PacketReceiver
from stagefx.consoles.transport.udp import UdpConnection
from stagefx.core.clock import get_time_s
from stagefx.core.console_commands import ConsoleCommand, FixtureLook, RestoreFixtureLooks, SetDmxBlackout
from stagefx.core.diagnostics.task_monitor import start_monitored_task
from stagefx.show.schema.output_types.dmx import ArtNetSettings, SacnSettings

_TERMINATION_PACKET_COUNT = 3

DmxSettings = SacnSettings | ArtNetSettings


class _StreamState(Enum):
    IDLE = auto()
    STREAMING = auto()
    TRANSFERRED = auto()
    """Another endpoint continues the stream to the same destination."""


def _get_destination(settings: DmxSettings) -> tuple[object, ...]:
    return settings.type, settings.host, settings.port, settings.universe


def match_dmx_outputs(
    old_outputs: Mapping[str, DmxSettings], new_outputs: Mapping[str, DmxSettings]
) -> dict[str, str]:
    """Map each name in `old_outputs` to the name in `new_outputs` that continues it, if there is one."""
    # The most specific key is tried first.
    key_functions: tuple[Callable[[str, DmxSettings], object], ...] = (
        lambda name, settings: (name, settings),
        lambda _, settings: settings,
        lambda name, _: name,
        lambda _, settings: _get_destination(settings),
        lambda _, settings: settings.fixtures,
    )
    new_names: dict[str, str] = {}
    unmatched = dict(new_outputs)
    for get_key in key_functions:
        for old_name in [name for name in old_outputs if name not in new_names]:
            key = get_key(old_name, old_outputs[old_name])
            if new_name := next((name for name in unmatched if get_key(name, unmatched[name]) == key), None):
                new_names[old_name] = new_name
                del unmatched[new_name]
    return new_names


class DmxEndpoint(OutputEndpoint):
    """Streams a universe from its first command onwards, so that start-up changes nothing on stage."""

    settings: DmxSettings

    def __init__(
        self, name: str, settings: DmxSettings, emit_event: ConsoleEventCallback, config: ConsoleConfig
    ) -> None:
        super().__init__(name, settings, emit_event)
        self._config = config.dmx
        self._connection = UdpConnection(
            settings.host or get_sacn_multicast_group(settings.universe),
            settings.port,
            PacketReceiver(lambda _: None, max_packets_per_second=0),
            config.connection,
            multicast_interface=settings.interface if isinstance(settings, SacnSettings) else None,
            source_port=ART_NET_PORT if isinstance(settings, ArtNetSettings) else None,
        )
        self.open_attempted = self._connection.open_attempted
        # The ID survives a restart. Otherwise receivers would merge the new source with the old one's look.
        self._source_id = uuid.uuid5(uuid.NAMESPACE_DNS, f"{name}.stagefx.{socket.gethostname()}")
        self._universe_state = DmxUniverseState(settings.fixtures)
        self._stream_state = _StreamState.IDLE
        self._stream_started = asyncio.Event()
        self._packet_count = 0
        self._levels = b""
        self._needs_render = True
        self._next_discovery_s = 0.0

    def adopt_stream(self, previous: DmxEndpoint) -> None:
        """Adopt the look and the sACN source of `previous`, which must be stopped before this one runs."""
        self._universe_state, self._source_id = previous._universe_state, previous._source_id
        self._universe_state.update_patch(self.settings.fixtures, get_time_s())
        self._packet_count = previous._packet_count + _TERMINATION_PACKET_COUNT
        if previous._stream_state is _StreamState.STREAMING:
            self._start_stream()
            # Terminating a stream that continues would briefly turn its fixtures off.
            if _get_destination(previous.settings) == _get_destination(self.settings):
                previous._stream_state = _StreamState.TRANSFERRED

    def set_blackout(self, is_blackout: bool) -> None:
        """Apply `is_blackout` from the next frame, without starting the stream."""
        self._universe_state.is_blackout, self._needs_render = is_blackout, True

    @override
    async def run(self) -> None:
        connection_task = start_monitored_task(self._connection.run(), f"DMX socket of {self.name}")
        try:
            await self._stream_started.wait()
            while True:
                with suppress(OSError):
                    self._send_levels()
                    self._send_discovery_if_due()
                await asyncio.sleep(self._config.frame_interval_s)
        finally:
            if isinstance(self.settings, SacnSettings) and self._stream_state is _StreamState.STREAMING:
                with suppress(OSError):
                    for _ in range(_TERMINATION_PACKET_COUNT):
                        self._send_levels(is_termination=True)
            connection_task.cancel()
            await asyncio.wait([connection_task])

    @override
    def get_health(self) -> EndpointHealth:
        if error_message := self._connection.error_message:
            return self._build_health(ConnectionStatus.DOWN, error_message)
        activity = "ready to send" if self._stream_state is _StreamState.IDLE else "sending"
        detail = f"{activity} universe {self.settings.universe} to {self._connection.address}"
        return self._build_health(ConnectionStatus.UNKNOWN, detail)

    @override
    def _transmit_command(self, command: ConsoleCommand, is_streamed: bool) -> None:
        match command:
            case FixtureLook():
                self._universe_state.apply_look(command, get_time_s(), command.fade_s)
            case RestoreFixtureLooks(looks):
                self._universe_state.restore_looks(looks, get_time_s())
            case SetDmxBlackout(is_active):
                self.set_blackout(is_active)
        self._needs_render = True
        self._start_stream()
        # Streamed levels wait for the next frame, which keeps the packet rate within DMX's limit.
        if not is_streamed:
            self._send_levels()

    def _start_stream(self) -> None:
        self._stream_state = _StreamState.STREAMING
        self._stream_started.set()

    def _send_levels(self, is_termination: bool = False) -> None:
        if self._needs_render:
            time_s = get_time_s()
            self._levels = self._universe_state.render_levels(time_s)
            self._needs_render = self._universe_state.is_fading(time_s)
        settings = self.settings
        if isinstance(settings, SacnSettings):
            packet = build_sacn_packet(
                self._levels,
                self._packet_count,
                universe=settings.universe,
                priority=settings.priority,
                source_id=self._source_id,
                is_termination=is_termination,
            )
        else:
            packet = build_artnet_packet(self._levels, self._packet_count, universe=settings.universe)
        self._connection.send(packet)
        self._packet_count += 1

    def _send_discovery_if_due(self) -> None:
        """Multicast the universe list, which E1.31 requires even of a source that unicasts its levels."""
        if isinstance(self.settings, SacnSettings) and (time_s := get_time_s()) >= self._next_discovery_s:
            self._next_discovery_s = time_s + self._config.discovery_interval_s
            packet = build_sacn_discovery_packet(self.settings.universe, self._source_id)
            self._connection.send_multicast(packet, *SACN_DISCOVERY_ADDRESS)
