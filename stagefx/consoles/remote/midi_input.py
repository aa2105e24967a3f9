"""Remote control from a MIDI pedal or button."""

from enum import Enum, auto
from typing import TYPE_CHECKING, override

from stagefx.consoles.config import ConsoleConfig, RemoteInputConfig
from stagefx.consoles.endpoint import Endpoint, EndpointHealth
from stagefx.consoles.midi.output import MAX_DATA_VALUE
from stagefx.consoles.midi.port import MidiPort
from stagefx.consoles.remote.edge_detection import (
    STOP_ACTIONS,
    ButtonValue,
    ControlMessage,
    PressState,
    RemoteControlState,
    update_control_state,
)
from stagefx.consoles.remote.press_filter import PressFilter
from stagefx.consoles.remote.stall_detection import StallMonitor
from stagefx.core.clock import get_time_s
from stagefx.core.console_commands import REMOTE_BUTTON_COMMANDS, RemoteCommand
from stagefx.show.schema.remote import MidiRemoteSettings

if TYPE_CHECKING:
    from mido import Message


class _ReleaseSupport(Enum):
    """Whether a button sends releases. Some send 127 for each press and nothing else."""

    UNKNOWN = auto()
    CONFIRMED = auto()


class MidiButton:
    """Press detection for the note, controller or program that triggers `command`."""

    def __init__(self, command: RemoteCommand, config: RemoteInputConfig) -> None:
        self.command = command
        self._config = config
        self._state: RemoteControlState | None = None
        self._last_data_value: int | None = None
        self._release_support = _ReleaseSupport.UNKNOWN

    def detect_press(self, data_value: int | None, time_s: float, delay_s: float) -> bool:
        """Record `data_value`, read at `time_s` after up to `delay_s`, and return whether it starts a press.

        `data_value` is None for a program change.
        """
        was_down = self._state is not None and self._state.last_message.value is ButtonValue.DOWN
        value = self._classify_value(data_value, was_down)
        if was_down and value is ButtonValue.UP:
            self._release_support = _ReleaseSupport.CONFIRMED
        message = ControlMessage(value, None if value is ButtonValue.UP else self.command, time_s, delay_s)
        self._state = update_control_state(self._state, message, self._config)
        is_press = self._state.press_state is PressState.PRESSED and (
            not was_down or self._is_press_without_release(data_value)
        )
        self._last_data_value = data_value
        return is_press

    def _classify_value(self, data_value: int | None, was_down: bool) -> ButtonValue:
        if data_value is None:
            return ButtonValue.IMPULSE
        threshold = self._config.midi_release_threshold if was_down else self._config.midi_press_threshold
        return ButtonValue.DOWN if data_value >= threshold else ButtonValue.UP

    def _is_press_without_release(self, data_value: int | None) -> bool:
        """Return whether `data_value` can start a press although the button is still down."""
        needs_release = (
            self._release_support is _ReleaseSupport.CONFIRMED and self.command.action not in STOP_ACTIONS
        )
        return self._last_data_value == data_value == MAX_DATA_VALUE and not needs_release


def _parse_button_message(message: Message) -> tuple[str, int | None] | None:
    """Return the button name and data value in `message`, or None for other types, such as aftertouch."""
    match message.type:
        case "note_on" if message.velocity:
            return f"note {message.note}", MAX_DATA_VALUE
        case "note_on" | "note_off":
            return f"note {message.note}", 0
        case "control_change":
            return f"cc {message.control}", message.value
        case "program_change":
            return f"program {message.program}", None
    return None


class MidiRemoteEndpoint(Endpoint):
    """Passes the presses of the buttons under `remote.midi` to a `PressFilter`."""

    def __init__(
        self, settings: MidiRemoteSettings, press_filter: PressFilter, config: ConsoleConfig
    ) -> None:
        self._channel = settings.channel
        self._press_filter = press_filter
        # The key omits the channel, because a keyboard with layered sounds sends one press on several.
        self._buttons = {
            button_name: MidiButton(RemoteCommand(REMOTE_BUTTON_COMMANDS[key], "midi"), config.remote)
            for key, button_name in settings.buttons_by_command.items()
        }
        self._stall_monitor = StallMonitor()
        self._port = MidiPort(settings.port, config.midi, self._handle_message)
        self.open_attempted = self._port.open_attempted

    @override
    async def run(self) -> None:
        with self._stall_monitor:
            await self._port.run()

    @override
    def get_health(self) -> EndpointHealth:
        status, detail = self._port.describe_status()
        return EndpointHealth("pedal", "midi", status, detail, dropped=self._press_filter.refused_count)

    def _handle_message(self, message: Message) -> None:
        # Show files number channels from 1, and mido from 0.
        if not (parsed := _parse_button_message(message)) or self._channel not in (None, message.channel + 1):
            return
        button_name, data_value = parsed
        time_s, delay_s = get_time_s(), self._stall_monitor.get_delay_s()
        if (button := self._buttons.get(button_name)) and button.detect_press(data_value, time_s, delay_s):
            self._press_filter.submit_press(button.command, self._port.name, time_s, delay_s)
