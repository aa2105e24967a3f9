"""The driver for ChamSys MagicQ, over UDP."""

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
from stagefx.show.schema.output_types.desks import MagicQSettings


class MagicQDriver(OscDeskDriver[MagicQSettings]):
    """Maps cue lists and faders to playbacks, and macros to Execute items."""

    confirmed_command_types = (FireCue, FireNextCue)

    @override
    def build_messages(self, command: ConsoleCommand) -> list[OscCommand]:
        match command:
            case FireCue(cue):
                return [OscCommand(f"/pb/{self.get_cue_list(command)}/{cue}")]
            case FireNextCue():
                return [OscCommand(f"/pb/{self.get_cue_list(command)}/go")]
            case StopCueList():
                return [OscCommand(f"/pb/{self.get_cue_list(command)}/release")]
            case SetFaderLevel(fader, value):
                return [OscCommand(f"/pb/{fader}", (value,))]
            case RunMacro(macro):
                # There is no argument, because a 1 would set an Execute fader to 1%.
                return [OscCommand(f"/exec/{macro.replace('.', '/')}")]
        return super().build_messages(command)

    @override
    def build_ping(self) -> list[OscCommand]:
        return [OscCommand("/feedback/pb")] if self.settings.feedback_port else []

    @override
    def parse_message(self, message: OscCommand) -> DeskFeedback | None:
        return parse_cue_announcement(message)
