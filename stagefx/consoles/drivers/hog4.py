"""The driver for High End Systems Hog 4, over UDP."""

import re
from typing import override

from stagefx.consoles.drivers.base import DeskFeedback, OscDeskDriver
from stagefx.consoles.remote.edge_detection import ButtonValue, parse_button_value
from stagefx.core.console_commands import (
    ConsoleCommand,
    FireCue,
    FireNextCue,
    OscCommand,
    RunMacro,
    SetFaderLevel,
    StopCueList,
)
from stagefx.show.schema.output_types.desks import Hog4Settings

_CUE_FIRED_PATTERN = re.compile(r"/hog/playback/go/0/(?P<list>[0-9]+)\.(?P<cue>[0-9.]+)")


class Hog4Driver(OscDeskDriver[Hog4Settings]):
    """Uses the desk's playback addresses, in which object type 0 is a cue list and 2 is a macro."""

    confirmed_command_types = (FireCue, FireNextCue)
    # The interval is long because the reply is the state of the whole front panel.
    ping_interval_s = 5.0

    @override
    def build_messages(self, command: ConsoleCommand) -> list[OscCommand]:
        match command:
            case FireCue(cue):
                # The number is in the address, because as a float argument 1.10 would mean cue 1 of list 1.
                return [OscCommand(f"/hog/playback/go/0/{self.get_cue_list(command)}.{cue}", (1.0,))]
            case FireNextCue():
                return [OscCommand(f"/hog/playback/go/0/{self.get_cue_list(command)}", (1.0,))]
            case StopCueList():
                return [OscCommand(f"/hog/playback/release/0/{self.get_cue_list(command)}", (1.0,))]
            case RunMacro(macro):
                return [OscCommand(f"/hog/playback/go/2/{macro}", (1.0,))]
            case SetFaderLevel(fader, value):
                return [OscCommand(f"/hog/hardware/fader/{fader}", (round(255 * value),))]
        return super().build_messages(command)

    @override
    def build_ping(self) -> list[OscCommand]:
        return [OscCommand("/hog/command", ("refreshall",))] if self.settings.feedback_port else []

    @override
    def parse_message(self, message: OscCommand) -> DeskFeedback | None:
        match = _CUE_FIRED_PATTERN.fullmatch(message.address)
        if match and parse_button_value(message) is not ButtonValue.UP:
            return FireCue(match["cue"], match["list"])
        return None
