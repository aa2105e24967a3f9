"""The driver for Obsidian ONYX, over Telnet."""

from collections.abc import Callable
from typing import override

from stagefx.consoles.drivers.base import DeskDriver
from stagefx.consoles.transport.framing import LineFramer, StreamFramer
from stagefx.core.console_commands import ConsoleCommand, FireCue, FireNextCue, SetFaderLevel, StopCueList
from stagefx.show.schema.output_types.desks import OnyxSettings


class OnyxDriver(DeskDriver[OnyxSettings]):
    """Sends Telnet commands, because ONYX's OSC mirrors the control surface and cannot address a cue."""

    @property
    @override
    def framer_factory(self) -> Callable[[], StreamFramer]:
        return LineFramer

    @override
    def build_packets(self, command: ConsoleCommand) -> list[bytes]:
        match command:
            case FireCue(cue):
                line = f"GTQ {self.get_cue_list(command)},{cue}"
            case FireNextCue():
                line = f"GQL {self.get_cue_list(command)}"
            case StopCueList():
                line = f"RQL {self.get_cue_list(command)}"
            case _:
                assert isinstance(command, SetFaderLevel)
                line = f"SQL {command.fader},{round(255 * command.value)}"
        return [line.encode()]
