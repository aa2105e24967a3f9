"""The base classes of desk drivers, which translate commands and feedback without doing I/O."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, override

from stagefx.consoles.transport.framing import LengthPrefixFramer, SlipFramer, StreamFramer
from stagefx.consoles.transport.osc_codec import decode_osc_packet, encode_osc_message
from stagefx.core.console_commands import ConsoleCommand, FireCue, FireNextCue, OscCommand, StopCueList
from stagefx.core.errors import Diagnostic
from stagefx.show.schema.output_types.base import NetworkOutputSettings
from stagefx.show.schema.output_types.desks import CueListDeskSettings

FRAMER_FACTORIES: dict[str, Callable[[], StreamFramer]] = {"length": LengthPrefixFramer, "slip": SlipFramer}
"""The framer for each value of an output's `framing`."""


@dataclass(frozen=True)
class CommandRejection:
    """A desk's report that it did not execute `command`."""

    command: ConsoleCommand
    reason: str


@dataclass(frozen=True)
class CueInactiveReport:
    """A desk's report that the cue that `command` fires is not running."""

    command: FireCue


type DeskFeedback = ConsoleCommand | CommandRejection | CueInactiveReport
"""A plain `ConsoleCommand` means that the desk executed it."""


class DeskDriver[SettingsT: NetworkOutputSettings](ABC):
    """The protocol of one type of desk."""

    confirmed_command_types: ClassVar[tuple[type[ConsoleCommand], ...]] = ()
    """The commands that the desk confirms, if its feedback can be received."""
    ping_interval_s: ClassVar[float] = 2.0
    no_reply_remedy: ClassVar[str] = "check that it sends OSC to this machine's `feedback_port`"

    def __init__(self, settings: SettingsT) -> None:
        self.settings = settings

    @property
    def fault(self) -> Diagnostic | None:
        """The reason why a responding desk does not accept commands, or None if it accepts them."""
        return None

    @property
    def framer_factory(self) -> Callable[[], StreamFramer] | None:
        """The constructor of the TCP framer, or None for a desk on UDP."""
        return None

    @abstractmethod
    def build_packets(self, command: ConsoleCommand) -> list[bytes]:
        """Return the packets that make the desk execute `command`, or raise ValueError."""

    def start_session(self) -> list[OscCommand]:
        """Reset any per-connection state, and return the messages to send on a new connection."""
        return []

    def build_ping(self) -> list[OscCommand]:
        """Return messages that cause a reply and have no effect on stage. Empty if the desk has none."""
        return []

    def parse_feedback(self, packet: bytes) -> list[DeskFeedback]:
        """Return the feedback in `packet`. Raises ValueError if it is malformed."""
        return []

    def get_expected_feedback(self, command: ConsoleCommand) -> ConsoleCommand | None:
        """Return the feedback that confirms `command`, or None if the desk does not confirm it."""
        if not isinstance(command, self.confirmed_command_types):
            return None
        if isinstance(command, FireCue):
            return self.settings.normalize_cue(command)
        if isinstance(command, FireNextCue):
            return FireNextCue(self.settings.normalize_cue(FireCue("1", command.cue_list)).cue_list)
        return command

    def get_cue_list(self, command: FireCue | FireNextCue | StopCueList) -> str:
        """Return the cue list that `command` names, or else the output's default list."""
        assert isinstance(self.settings, CueListDeskSettings)
        return command.cue_list or self.settings.cue_list


class OscDeskDriver[SettingsT: NetworkOutputSettings](DeskDriver[SettingsT]):
    """A driver whose packets are OSC messages. An `OscCommand` is sent unchanged."""

    @override
    def build_packets(self, command: ConsoleCommand) -> list[bytes]:
        messages = [command] if isinstance(command, OscCommand) else self.build_messages(command)
        return [encode_osc_message(message) for message in messages]

    @override
    def parse_feedback(self, packet: bytes) -> list[DeskFeedback]:
        return [
            feedback for message in decode_osc_packet(packet) if (feedback := self.parse_message(message))
        ]

    def build_messages(self, command: ConsoleCommand) -> list[OscCommand]:
        """Return the OSC messages for `command`. Raises ValueError if the desk has none."""
        raise ValueError(f"an output of type {self.settings.type} has no OSC message for {command}")

    def parse_message(self, message: OscCommand) -> DeskFeedback | None:
        """Return the feedback in `message`, or None if it contains none."""
        return None


def build_press_and_release(address: str, press_value: float) -> list[OscCommand]:
    """Return a press and a release of `address`. The release is a zero of the type of `press_value`."""
    return [OscCommand(address, (press_value,)), OscCommand(address, (press_value * 0,))]
