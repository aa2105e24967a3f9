"""The settings of lighting desks, media servers and other OSC receivers."""

from typing import ClassVar, Literal, Self, override

from pydantic import Field, model_validator

from stagefx.core.console_commands import (
    ConsoleCommand,
    FireCue,
    FireNextCue,
    OscCommand,
    RunMacro,
    SetFaderLevel,
    StopCueList,
)
from stagefx.show.schema.field_types import CUE_NUMBER_PATTERN, CueNumber
from stagefx.show.schema.network_types import Host, OscAddress, Port
from stagefx.show.schema.output_types.base import (
    DECIMAL_FORMAT,
    CommandTypes,
    NetworkOutputSettings,
    OutputSettings,
    ValueFormat,
)

TcpFraming = Literal["length", "slip"]

_PLAYBACK_COMMANDS: CommandTypes = (FireCue, FireNextCue, StopCueList, SetFaderLevel)
_POSITIVE_INTEGER_FORMAT = ValueFormat(r"0*[1-9][0-9]{0,4}", "a whole number from 1")
_ONE_TO_TEN_FORMAT = ValueFormat(r"[1-9]|10", "a number from 1 to 10")
_PAGED_NUMBER_FORMAT = ValueFormat(
    r"([1-9][0-9]{0,3}\.)?[1-9][0-9]{0,3}", "a number, or a page and a number like 2.201"
)
_EXECUTE_ITEM_FORMAT = ValueFormat(
    r"(([1-9]|10)\.)?[1-9][0-9]{0,3}", "an Execute item, alone or after a page from 1 to 10 like 2.4"
)
_ALPHANUMERIC_FORMAT = ValueFormat(CUE_NUMBER_PATTERN, "letters, digits and dots")


def _strip_redundant_zeros(number: str) -> str:
    integer_part, _, fractional_part = number.partition(".")
    return f"{integer_part.lstrip('0') or 0}.{fractional_part.rstrip('0')}".rstrip(".")


class UdpDeskSettings(NetworkOutputSettings):
    """The base class of desks that receive OSC over UDP."""

    feedback_port: Port | None = None
    """The port on this machine to which the desk reports. Without it, nothing is ever confirmed."""


class CueListDeskSettings(OutputSettings):
    """The base class of desks that have numbered lists of numbered cues."""

    cue_list: CueNumber = Field(default="1", alias="list")
    """The cue list, sequence or playback for steps that name none."""

    command_types: ClassVar[CommandTypes] = (*_PLAYBACK_COMMANDS, RunMacro, OscCommand)
    value_formats: ClassVar = {
        "cue": DECIMAL_FORMAT,
        "cue_list": _POSITIVE_INTEGER_FORMAT,
        "fader": _POSITIVE_INTEGER_FORMAT,
        "macro": _POSITIVE_INTEGER_FORMAT,
    }

    @model_validator(mode="after")
    def _validate_cue_list(self) -> Self:
        if error_message := self._get_value_error(FireNextCue(self.cue_list)):
            raise ValueError(error_message)
        return self

    @override
    def normalize_cue(self, command: FireCue) -> FireCue:
        cue_list = command.cue_list or self.cue_list
        return FireCue(_strip_redundant_zeros(command.cue), _strip_redundant_zeros(cue_list))


class GenericOscSettings(UdpDeskSettings):
    """Any program or device that receives OSC, over UDP or TCP."""

    type: Literal["osc"]
    host: Host = "127.0.0.1"
    transport: Literal["udp", "tcp"] = "udp"
    framing: TcpFraming | None = None
    """On TCP: `length` for OSC 1.0, `slip` for OSC 1.1."""
    ping: OscAddress | None = None
    """A harmless message that the receiver answers, which shows that it is alive."""

    command_types = (OscCommand,)

    @model_validator(mode="after")
    def _validate_transport_options(self) -> Self:
        if self.transport == "tcp" and not self.framing:
            raise ValueError("TCP needs `framing`: `length` for OSC 1.0 or `slip` for OSC 1.1")
        if self.transport == "udp" and self.framing:
            raise ValueError(f"`framing: {self.framing}` is for TCP; add `transport: tcp` or remove it")
        if self.transport == "tcp" and self.feedback_port:
            raise ValueError(
                f"TCP answers on its own connection; remove `feedback_port: {self.feedback_port}`"
            )
        return self


class EosSettings(NetworkOutputSettings, CueListDeskSettings):
    """An ETC Eos desk, controlled by OSC over TCP."""

    type: Literal["eos"]
    port: Port = 3032
    framing: TcpFraming | None = None
    """As set on the desk. The default is `slip` on port 3037 and `length` on any other."""


class GrandMa3Settings(UdpDeskSettings, CueListDeskSettings):
    """A grandMA3 desk, controlled by OSC over UDP."""

    type: Literal["grandma3"]
    port: Port = 8000
    prefix: str | None = Field(default=None, pattern=r"^[A-Za-z0-9_-]+$")
    """The prefix of the desk's OSC line, without slashes, if it has one."""
    feedback_line: int = Field(default=1, ge=1)
    """The number of the desk's OSC line that sends to `feedback_port`."""

    value_formats: ClassVar = CueListDeskSettings.value_formats | {"fader": _PAGED_NUMBER_FORMAT}


class MagicQSettings(UdpDeskSettings, CueListDeskSettings):
    """A ChamSys MagicQ desk, controlled by OSC over UDP."""

    type: Literal["magicq"]
    port: Port = 8000

    value_formats: ClassVar = {
        "cue": DECIMAL_FORMAT,
        "cue_list": _ONE_TO_TEN_FORMAT,
        "fader": _ONE_TO_TEN_FORMAT,
        "macro": _EXECUTE_ITEM_FORMAT,
    }


class Hog4Settings(UdpDeskSettings, CueListDeskSettings):
    """A Hog 4 desk, controlled by OSC over UDP."""

    type: Literal["hog4"]


class OnyxSettings(NetworkOutputSettings, CueListDeskSettings):
    """An Onyx desk, controlled over Telnet."""

    type: Literal["onyx"]
    port: Port = 23

    command_types = _PLAYBACK_COMMANDS


class QLabSettings(NetworkOutputSettings):
    """A QLab workspace, controlled by OSC."""

    type: Literal["qlab"]
    port: Port = 53000
    passcode: str | None = Field(default=None, pattern=r"^[ -~]{1,64}$", repr=False)
    workspace: str | None = Field(default=None, pattern=r"^[A-Za-z0-9._-]+$")
    """The workspace's unique ID. Needed if several workspaces are open on the port."""

    command_types = (*_PLAYBACK_COMMANDS, OscCommand)
    value_formats: ClassVar = dict.fromkeys(("cue", "cue_list", "fader"), _ALPHANUMERIC_FORMAT)

    @override
    def _get_value_error(self, command: ConsoleCommand) -> str | None:
        if isinstance(command, FireCue) and command.cue_list:
            return f"QLab's cue numbers are unique in a workspace; remove `list: {command.cue_list}`"
        return super()._get_value_error(command)


class ResolumeSettings(UdpDeskSettings):
    """Resolume Arena or Avenue, controlled by OSC over UDP."""

    type: Literal["resolume"]
    port: Port = 7000

    command_types = (*_PLAYBACK_COMMANDS, OscCommand)
    value_formats: ClassVar = {
        "cue": _POSITIVE_INTEGER_FORMAT,
        "cue_list": _POSITIVE_INTEGER_FORMAT,
        "fader": ValueFormat(rf"master|{_POSITIVE_INTEGER_FORMAT.pattern}", "a layer's number or `master`"),
    }

    @override
    def normalize_cue(self, command: FireCue) -> FireCue:
        cue_list = command.cue_list and _strip_redundant_zeros(command.cue_list)
        return FireCue(_strip_redundant_zeros(command.cue), cue_list)


class QlcPlusSettings(UdpDeskSettings):
    """QLC+, controlled by OSC over UDP."""

    type: Literal["qlcplus"]
    host: Host = "127.0.0.1"
    port: Port = 7700

    command_types = (*_PLAYBACK_COMMANDS, RunMacro, OscCommand)
    value_formats: ClassVar = dict.fromkeys(("cue", "cue_list", "fader", "macro"), _ALPHANUMERIC_FORMAT)
