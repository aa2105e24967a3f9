"""The driver for ETC Eos, over TCP."""

import re
from collections.abc import Callable
from typing import override

from stagefx.consoles.drivers.base import FRAMER_FACTORIES, DeskFeedback, OscDeskDriver
from stagefx.consoles.transport.framing import StreamFramer
from stagefx.core.console_commands import (
    ConsoleCommand,
    FireCue,
    FireNextCue,
    OscCommand,
    RunMacro,
    SetFaderLevel,
    StopCueList,
)
from stagefx.show.schema.output_types.desks import EosSettings

_THIRD_PARTY_OSC_PORT = 3037
_CUE_FIRED_PATTERN = re.compile(r"/eos/out/event/cue/(?P<list>[0-9]+)/(?P<cue>[0-9.]+)(/[0-9]+)?/fire")
_CUE_PROGRESS_PATTERN = re.compile(r"/eos/out/active/cue/(?P<list>[0-9]+)/[0-9.]+(/[0-9]+)?")
_MACRO_PATTERN = re.compile(r"/eos/out/event/macro/(?P<macro>[0-9]+)")


class EosDriver(OscDeskDriver[EosSettings]):
    """Tracks fade progress, because Stop/Back goes back one cue when no cue is fading."""

    confirmed_command_types = (FireCue, FireNextCue, RunMacro)
    ping_interval_s = 0.5
    no_reply_remedy = (
        "check that OSC RX and OSC TX are on, and that `framing` matches the desk's OSC TCP mode"
    )

    def __init__(self, settings: EosSettings) -> None:
        super().__init__(settings)
        self._idle_lists: set[int] = set()
        """The cue lists whose active cue the desk has reported as complete."""

    @property
    @override
    def framer_factory(self) -> Callable[[], StreamFramer]:
        default_framing = "slip" if self.settings.port == _THIRD_PARTY_OSC_PORT else "length"
        return FRAMER_FACTORIES[self.settings.framing or default_framing]

    @override
    def build_packets(self, command: ConsoleCommand) -> list[bytes]:
        if (
            isinstance(command, StopCueList)
            and int(cue_list := self.get_cue_list(command)) in self._idle_lists
        ):
            raise ValueError(f"no cue of list {cue_list} is fading, so Stop/Back would go back one cue")
        if isinstance(command, FireCue | FireNextCue):
            # The desk's report of the new fade may not arrive before a stop is sent.
            self._idle_lists.discard(int(self.get_cue_list(command)))
        return super().build_packets(command)

    @override
    def start_session(self) -> list[OscCommand]:
        self._idle_lists.clear()
        return []

    @override
    def build_messages(self, command: ConsoleCommand) -> list[OscCommand]:
        # The key addresses work in every version; GO and stop for a given list need Eos 3.
        uses_main_playback = "cue_list" not in self.settings.model_fields_set
        match command:
            case FireCue(cue):
                return [OscCommand(f"/eos/cue/{self.get_cue_list(command)}/{cue}/fire")]
            case FireNextCue(None) if uses_main_playback:
                return [OscCommand("/eos/key/go_0")]
            case FireNextCue():
                return [OscCommand(f"/eos/cues/{self.get_cue_list(command)}/fire")]
            case StopCueList(None) if uses_main_playback:
                return [OscCommand("/eos/key/stop")]
            case StopCueList():
                return [OscCommand(f"/eos/cues/{self.get_cue_list(command)}/stop")]
            case SetFaderLevel(fader, value):
                return [OscCommand(f"/eos/sub/{fader}", (value,))]
            case RunMacro(macro):
                return [OscCommand(f"/eos/macro/{macro}/fire")]
        return super().build_messages(command)

    @override
    def build_ping(self) -> list[OscCommand]:
        return [OscCommand("/eos/ping")]

    @override
    def parse_message(self, message: OscCommand) -> DeskFeedback | None:
        if match := _CUE_FIRED_PATTERN.fullmatch(message.address):
            self._idle_lists.discard(int(match["list"]))
            return FireCue(match["cue"], match["list"])
        if match := _MACRO_PATTERN.fullmatch(message.address):
            return RunMacro(match["macro"])
        if match := _CUE_PROGRESS_PATTERN.fullmatch(message.address):
            if message.args[:1] == (1.0,):
                self._idle_lists.add(int(match["list"]))
            else:
                self._idle_lists.discard(int(match["list"]))
        return None
