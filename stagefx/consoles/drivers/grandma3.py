"""The driver for MA Lighting grandMA3, over UDP."""

from typing import override

from stagefx.consoles.drivers.base import DeskFeedback, OscDeskDriver
from stagefx.consoles.drivers.cue_feedback import parse_cue_announcement
from stagefx.core.console_commands import (
    ConsoleCommand,
    FireCue,
    FireNextCue,
    OscCommand,
    RunMacro,
    SetFaderLevel,
    StopCueList,
)
from stagefx.show.schema.output_types.desks import GrandMa3Settings


class GrandMa3Driver(OscDeskDriver[GrandMa3Settings]):
    """Sends command lines inside OSC messages. A cue list is a sequence, and a fader is an executor."""

    confirmed_command_types = (FireCue, FireNextCue)
    no_reply_remedy = "check that the desk's OSC line `feedback_line` sends to this machine's `feedback_port`"

    @override
    def build_messages(self, command: ConsoleCommand) -> list[OscCommand]:
        match command:
            case FireCue(cue):
                return self._build_command_line(f"Goto Sequence {self.get_cue_list(command)} Cue {cue}")
            case FireNextCue():
                return self._build_command_line(f"Go+ Sequence {self.get_cue_list(command)}")
            case StopCueList():
                return self._build_command_line(f"Off Sequence {self.get_cue_list(command)}")
            case RunMacro(macro):
                return self._build_command_line(f"Go+ Macro {macro}")
            case SetFaderLevel(fader, value):
                page, _, executor = fader.rpartition(".")
                return [OscCommand(f"{self._address_prefix}/Page{page or 1}/Fader{executor}", (100 * value,))]
        return super().build_messages(command)

    @override
    def build_ping(self) -> list[OscCommand]:
        if not self.settings.feedback_port:
            return []
        return self._build_command_line(f'SendOSC {self.settings.feedback_line} "/stagefx/pong,i,1"')

    @override
    def parse_message(self, message: OscCommand) -> DeskFeedback | None:
        return parse_cue_announcement(message)

    @property
    def _address_prefix(self) -> str:
        return f"/{self.settings.prefix}" if self.settings.prefix else ""

    def _build_command_line(self, line: str) -> list[OscCommand]:
        return [OscCommand(f"{self._address_prefix}/cmd", (line,))]
