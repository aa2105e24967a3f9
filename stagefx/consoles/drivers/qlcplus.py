"""The driver for QLC+, over UDP."""

import re
from typing import override

from stagefx.consoles.drivers.base import (
    CueInactiveReport,
    DeskFeedback,
    OscDeskDriver,
    build_press_and_release,
)
from stagefx.core.console_commands import (
    ConsoleCommand,
    FireCue,
    FireNextCue,
    OscCommand,
    RunMacro,
    SetFaderLevel,
    StopCueList,
)
from stagefx.show.schema.output_types.desks import QlcPlusSettings

# Values are floats: QLC+ reads an integer as a raw DMX value, which blocks a cue list's Next input.
_PRESSED, _RELEASED = 1.0, 0.0
_DEFAULT_INPUT_PORTS = range(7700, 7828)
"""QLC+'s default input port for each of the first 128 universes."""
_FIRST_DEFAULT_FEEDBACK_PORT = 9000
_CUE_PATTERN = re.compile(r"/stagefx/cue/(?:(?P<list>[^/]+)/)?(?P<cue>[^/]+)")
_MACRO_PATTERN = re.compile(r"/stagefx/macro/(?P<macro>[^/]+)")


def _build_address(*segments: str | None) -> str:
    return "/".join(filter(None, ("/stagefx", *segments)))


class QlcPlusDriver(OscDeskDriver[QlcPlusSettings]):
    """Uses addresses under `/stagefx`, to which users bind widgets, because QLC+ defines none."""

    confirmed_command_types = (FireCue, RunMacro)

    @property
    def default_feedback_port(self) -> int | None:
        """The port to which QLC+ sends this universe's feedback by default. None if `port` is custom."""
        if self.settings.port not in _DEFAULT_INPUT_PORTS:
            return None
        return _FIRST_DEFAULT_FEEDBACK_PORT + _DEFAULT_INPUT_PORTS.index(self.settings.port)

    def build_state_query(self, command: FireCue) -> OscCommand:
        """Return the release message that makes the toggle button of `command` report its state."""
        return OscCommand(_build_address("cue", command.cue_list, command.cue), (_RELEASED,))

    @override
    def build_messages(self, command: ConsoleCommand) -> list[OscCommand]:
        match command:
            case FireCue(cue, cue_list):
                return build_press_and_release(_build_address("cue", cue_list, cue), _PRESSED)
            case FireNextCue(cue_list):
                return build_press_and_release(_build_address("next", cue_list), _PRESSED)
            case StopCueList(cue_list):
                return build_press_and_release(_build_address("stop", cue_list), _PRESSED)
            case RunMacro(macro):
                return build_press_and_release(_build_address("macro", macro), _PRESSED)
            case SetFaderLevel(fader, value):
                return [OscCommand(_build_address("fader", fader), (value,))]
        return super().build_messages(command)

    @override
    def parse_message(self, message: OscCommand) -> DeskFeedback | None:
        is_on, is_off = message.args == (_PRESSED,), message.args == (_RELEASED,)
        if (is_on or is_off) and (match := _CUE_PATTERN.fullmatch(message.address)):
            command = FireCue(match["cue"], match["list"])
            return command if is_on else CueInactiveReport(command)
        if is_on and (match := _MACRO_PATTERN.fullmatch(message.address)):
            return RunMacro(match["macro"])
        return None
