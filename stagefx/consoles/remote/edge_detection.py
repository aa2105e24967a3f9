"""Edge detection for remote controls: a button is pressed once, however often its value is repeated."""

import math
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from stagefx.consoles.config import RemoteInputConfig
from stagefx.consoles.transport.receiver import SocketAddress
from stagefx.core.console_commands import OscCommand, RemoteCommand
from stagefx.core.events import OperatorCommand

STOP_ACTIONS: frozenset[OperatorCommand] = frozenset({"panic", "disarm", "hold", "blackout"})
"""Actions for which an extra press is safer than a missed one."""


class ButtonValue(Enum):
    """The button state that one message reports."""

    DOWN = auto()
    UP = auto()
    IMPULSE = auto()
    """A press from a message without a value, which no release follows."""


class PressState(Enum):
    """A button's state after a message."""

    RELEASED = auto()
    PRESSED = auto()
    """The message started a press."""
    HELD = auto()
    """The message repeated the press in progress."""


_BUTTON_WORDS = {
    **dict.fromkeys(("true", "on", "yes", "down", "press", "pressed", "bang", "go"), ButtonValue.DOWN),
    **dict.fromkeys(("false", "off", "no", "up", "release", "released", ""), ButtonValue.UP),
}


def parse_button_value(message: OscCommand) -> ButtonValue:
    """Return the meaning of the first non-nil argument of `message`.

    Raises ValueError for an argument that means neither pressed nor released.
    """
    argument = next((argument for argument in message.args if argument is not None), None)
    if argument is None:
        return ButtonValue.IMPULSE
    if isinstance(argument, str) and (word := argument.strip().lower()) in _BUTTON_WORDS:
        return _BUTTON_WORDS[word]
    with suppress(ValueError):
        if not isinstance(argument, bytes) and math.isfinite(number := float(argument)):
            return ButtonValue.DOWN if number else ButtonValue.UP
    raise ValueError(f"{argument!r:.40} is not a button value; send 1, true or no argument to press")


@dataclass(frozen=True, slots=True)
class ControlMessage:
    """One message from a remote control's button."""

    value: ButtonValue
    command: RemoteCommand | None
    """The command that the message requests, or None if `value` is UP."""
    time_s: float
    """The time at which the message was read."""
    delay_s: float = 0.0
    """The maximum delay between the message's arrival and `time_s`."""

    def get_gap_s(self, previous: ControlMessage) -> float:
        """Return the shortest possible time between reading `previous` and this message's arrival."""
        return self.time_s - self.delay_s - previous.time_s


@dataclass(frozen=True, slots=True)
class RemoteControlState:
    """The state of one control after its latest message."""

    press_state: PressState
    last_message: ControlMessage
    repeat_count: int
    """The number of messages that have repeated their predecessor since the last timeout."""


def update_control_state(
    previous: RemoteControlState | None, message: ControlMessage, config: RemoteInputConfig
) -> RemoteControlState:
    """Return the state that follows `previous` on `message`. `previous` is None for a first message.

    `config` supplies the repeat timeouts.
    """
    is_repeat, repeat_count = False, 0
    if previous and message.get_gap_s(previous.last_message) < _get_timeout_s(previous, message, config):
        is_repeat = message.command == previous.last_message.command
        repeat_count = previous.repeat_count + is_repeat
    if message.value is ButtonValue.UP:
        return RemoteControlState(PressState.RELEASED, message, repeat_count)
    return RemoteControlState(PressState.HELD if is_repeat else PressState.PRESSED, message, repeat_count)


def _get_timeout_s(previous: RemoteControlState, message: ControlMessage, config: RemoteInputConfig) -> float:
    """Return the timeout in `config` after `previous` at which `message` is no longer a repeat."""
    if previous.repeat_count >= config.min_stream_repeat_count:
        is_stop = message.command is not None and message.command.action in STOP_ACTIONS
        return config.value_repeat_timeout_s if is_stop else config.stream_timeout_s
    is_impulse = message.value is ButtonValue.IMPULSE
    return config.event_repeat_timeout_s if is_impulse else config.value_repeat_timeout_s


class _PortUsage(Enum):
    SINGLE_USE = auto()
    REUSED = auto()


class _TrackedControl(NamedTuple):
    state: RemoteControlState
    port_usage: _PortUsage


class OscPressDetector:
    """Keeps a `ControlState` for each sender and OSC address.

    A sender is a host and a source port. Some programs open a socket for each message, so a new port
    continues from the host's latest single-use port.
    """

    def __init__(self, config: RemoteInputConfig) -> None:
        self._config = config
        self._controls: dict[Hashable, _TrackedControl] = {}
        """The control states, least recently updated first."""

    def detect_press(self, sender: SocketAddress, osc_address: str, message: ControlMessage) -> bool:
        """Record `message`, which `sender` sent to `osc_address`, and return whether it starts a press."""
        port_key, host_key = (sender, osc_address), (sender[0], osc_address)
        port_control = self._controls.pop(port_key, None)
        if port_control and self._is_port_reused(port_control, message):
            if self._controls.get(host_key) is port_control:
                del self._controls[host_key]
            state = update_control_state(port_control.state, message, self._config)
            self._controls[port_key] = _TrackedControl(state, _PortUsage.REUSED)
        else:
            host_control = self._controls.pop(host_key, None)
            state = update_control_state(host_control.state if host_control else None, message, self._config)
            self._controls[host_key] = self._controls[port_key] = _TrackedControl(
                state, _PortUsage.SINGLE_USE
            )
        while len(self._controls) > self._config.max_tracked_controls:
            del self._controls[next(iter(self._controls))]
        return state.press_state is PressState.PRESSED

    def _is_port_reused(self, control: _TrackedControl, message: ControlMessage) -> bool:
        gap_s = message.get_gap_s(control.state.last_message)
        return control.port_usage is _PortUsage.REUSED or gap_s < self._config.value_repeat_timeout_s
