"""The driver for Resolume Arena and Avenue, over UDP."""

import re
from typing import override

from stagefx.consoles.drivers.base import DeskFeedback, OscDeskDriver, build_press_and_release
from stagefx.core.console_commands import (
    ConsoleCommand,
    FireCue,
    FireNextCue,
    OscCommand,
    SetFaderLevel,
    StopCueList,
)
from stagefx.show.schema.output_types.desks import ResolumeSettings

# A clip has one more state than a column: 2 means "previewing".
_COLUMN_PLAYING_STATE = 2
_CLIP_PLAYING_STATE = 3
_CONNECTED_PATTERN = re.compile(
    r"/composition/(?:columns|layers/(?P<layer>[0-9]+)/clips)/(?P<number>[0-9]+)/connected"
)


class ResolumeDriver(OscDeskDriver[ResolumeSettings]):
    """Maps a cue to a column, or to a clip if the command names a layer as its cue list."""

    confirmed_command_types = (FireCue, FireNextCue)
    ping_interval_s = 1.0

    @override
    def build_messages(self, command: ConsoleCommand) -> list[OscCommand]:
        match command:
            case FireCue(column, None):
                return build_press_and_release(f"/composition/columns/{column}/connect", 1)
            case FireCue(clip, layer):
                return build_press_and_release(f"/composition/layers/{layer}/clips/{clip}/connect", 1)
            case FireNextCue(None):
                return build_press_and_release("/composition/connectnextcolumn", 1)
            case FireNextCue(layer):
                return build_press_and_release(f"/composition/layers/{layer}/connectnextclip", 1)
            case StopCueList(None):
                return build_press_and_release("/composition/disconnectall", 1)
            case StopCueList(layer):
                return build_press_and_release(f"/composition/layers/{layer}/clear", 1)
            case SetFaderLevel("master", value):
                return [OscCommand("/composition/master", (value,))]
            case SetFaderLevel(layer, value):
                return [OscCommand(f"/composition/layers/{layer}/video/opacity", (value,))]
        return super().build_messages(command)

    @override
    def build_ping(self) -> list[OscCommand]:
        return [OscCommand("/composition/master", ("?",))] if self.settings.feedback_port else []

    @override
    def parse_message(self, message: OscCommand) -> DeskFeedback | None:
        match = _CONNECTED_PATTERN.fullmatch(message.address)
        if not match or not message.args or not isinstance(state := message.args[0], int | float):
            return None
        playing_state = _CLIP_PLAYING_STATE if match["layer"] else _COLUMN_PLAYING_STATE
        return FireCue(match["number"], match["layer"]) if state >= playing_state else None
