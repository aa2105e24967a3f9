"""The base classes of all outputs and remote inputs."""

import asyncio
import math
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import StrEnum

from stagefx.core.console_commands import (
    ConsoleCommand,
    ConsoleEvent,
    DeliveryReport,
    DeliveryState,
    FixtureLook,
    SetFaderLevel,
)
from stagefx.show.schema.output_types.base import OutputSettings

type ConsoleEventCallback = Callable[[ConsoleEvent], object]


class ConnectionStatus(StrEnum):
    """Whether an endpoint is usable, as shown to the operator."""

    UP = "up"
    DOWN = "down"
    UNKNOWN = "unknown"
    """Not a fault: the peer has not replied yet, or its protocol has no replies."""


@dataclass(frozen=True)
class EndpointHealth:
    """The status and counters of one endpoint. The field names are keys of the web pages' JSON."""

    name: str
    type: str
    state: ConnectionStatus
    detail: str
    sent: int = 0
    confirmed: int = 0
    failed: int = 0
    dropped: int = 0
    """The number of received packets and presses that were discarded."""
    cause: str = ""
    """`detail` without `remedy`. Both are empty unless a specific remedy is known."""
    remedy: str = ""


class Endpoint(ABC):
    """An output or a remote input, which is open while its `run` task is running."""

    open_attempted: asyncio.Event
    """Set once the first attempt to open has succeeded or failed."""

    @abstractmethod
    async def run(self) -> None:
        """Keep the endpoint open until the task is cancelled."""

    @abstractmethod
    def get_health(self) -> EndpointHealth:
        """Return the current status and counters."""

    async def wait_for_status(self) -> None:
        """Wait until `get_health` reflects an attempt to reach the peer."""
        await self.open_attempted.wait()


class OutputEndpoint(Endpoint):
    """Validates commands, passes them to `_transmit_command`, and reports and counts the results."""

    def __init__(self, name: str, settings: OutputSettings, emit_event: ConsoleEventCallback) -> None:
        self.name = name
        self.settings = settings
        self._emit_event = emit_event
        self._delivery_counts: Counter[DeliveryState] = Counter()

    def send_command(self, command: ConsoleCommand) -> None:
        """Send `command` without blocking, and emit a `DeliveryReport`."""
        error_message = self._try_transmit(command, is_streamed=False)
        self._report_delivery(command, "failed" if error_message else "sent", error_message)

    def stream_command(self, command: ConsoleCommand) -> None:
        """Send `command` without blocking, and count the result without emitting a report."""
        self._delivery_counts["failed" if self._try_transmit(command, is_streamed=True) else "sent"] += 1

    @abstractmethod
    def _transmit_command(self, command: ConsoleCommand, is_streamed: bool) -> None:
        """Send `command` without blocking, or raise OSError or ValueError with a message for the operator.

        `is_streamed` is true for a value of a continuous control.
        """

    def _try_transmit(self, command: ConsoleCommand, is_streamed: bool) -> str:
        """Validate and transmit `command`. Return an error message, which is empty on success.

        `is_streamed` is true for a value of a continuous control.
        """
        # The show loader checks this too. Repeating it here prevents injection into a desk's command line.
        if rejection_reason := self.settings.get_rejection_reason(command):
            return rejection_reason
        try:
            self._transmit_command(_clamp_command_level(command), is_streamed)
        except (OSError, ValueError) as error:
            return str(error)
        return ""

    def _report_delivery(self, command: ConsoleCommand, state: DeliveryState, reason: str = "") -> None:
        self._delivery_counts[state] += 1
        self._emit_event(DeliveryReport(self.name, command, state, reason))

    def _build_health(self, status: ConnectionStatus, detail: str, dropped_count: int = 0) -> EndpointHealth:
        counts = self._delivery_counts
        return EndpointHealth(
            self.name,
            self.settings.type,
            status,
            detail,
            sent=counts["sent"],
            confirmed=counts["confirmed"],
            failed=counts["failed"],
            dropped=dropped_count,
        )


def _clamp_command_level(command: ConsoleCommand) -> ConsoleCommand:
    if isinstance(command, SetFaderLevel):
        return replace(command, value=_clamp_level(command.value))
    if isinstance(command, FixtureLook) and command.level is not None:
        return replace(command, level=_clamp_level(command.level))
    return command


def _clamp_level(level: float) -> float:
    if math.isnan(level):
        raise ValueError(f"`level` is {level}; expected a number from 0 to 1")
    return min(max(float(level), 0.0), 1.0)
