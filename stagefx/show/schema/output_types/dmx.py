"""The settings of sACN and Art-Net outputs, and of their fixtures."""

import re
from typing import Annotated, Literal, Self, override

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from stagefx.core.console_commands import ConsoleCommand, FixtureLook, RestoreFixtureLooks, SetDmxBlackout
from stagefx.show.schema.channel_layout import CHANNEL_INITIALS, ChannelLayout, parse_channel_layout
from stagefx.show.schema.field_types import NormalizedName
from stagefx.show.schema.network_types import Host, Port
from stagefx.show.schema.output_types.base import NetworkOutputSettings, OutputSettings
from stagefx.show.schema.section import ShowSection
from stagefx.show.suggestions import format_suggestion

DMX_CHANNEL_COUNT = 512


def _expand_channel_shorthand(channels: object) -> object:
    """Return the channel names for a shorthand such as "rgbw". Other `channels` are returned unchanged."""
    if not isinstance(channels, str):
        return channels
    shorthand = channels.lower()
    if shorthand == "dimmer":
        return (shorthand,)
    initials = re.findall(r"uv|.", shorthand)
    if "rgb" not in shorthand or not CHANNEL_INITIALS.keys() >= set(initials):
        raise ValueError(
            f'"{channels}" is not a set of channels;'
            " write dimmer, rgb, rgbw, rgbawuv, or a list like [dimmer, red, green, blue, strobe]"
        )
    return tuple(CHANNEL_INITIALS[initial] for initial in initials)


class FixtureSettings(ShowSection):
    """The DMX address and channels of one fixture."""

    address: int = Field(ge=1, le=DMX_CHANNEL_COUNT)
    """The fixture's first DMX channel."""
    channels: Annotated[
        tuple[Annotated[str, AfterValidator(str.lower)], ...],
        Field(min_length=1),
        BeforeValidator(_expand_channel_shorthand, json_schema_input_type=str | list[str]),
    ] = ("dimmer",)
    """The name of each channel, in order, like dimmer, red, amber, pan or pan_fine."""

    @property
    def layout(self) -> ChannelLayout:
        return parse_channel_layout(self.channels)


class DmxOutputSettings(OutputSettings):
    """The base class of outputs that send one DMX universe."""

    fixtures: dict[NormalizedName, FixtureSettings] = Field(min_length=1)

    command_types = (FixtureLook, RestoreFixtureLooks, SetDmxBlackout)

    @model_validator(mode="after")
    def _validate_patch(self) -> Self:
        names_by_channel: dict[int, str] = {}
        for name, fixture in self.fixtures.items():
            for channel in range(fixture.address, fixture.address + len(fixture.channels)):
                if channel > DMX_CHANNEL_COUNT:
                    raise ValueError(f'"{name}" runs past channel {DMX_CHANNEL_COUNT}')
                if names_by_channel.setdefault(channel, name) != name:
                    raise ValueError(f'"{names_by_channel[channel]}" and "{name}" both use channel {channel}')
        return self

    @override
    def _get_value_error(self, command: ConsoleCommand) -> str | None:
        if isinstance(command, RestoreFixtureLooks):
            return next(filter(None, map(self._get_look_error, command.looks)), None)
        return self._get_look_error(command) if isinstance(command, FixtureLook) else None

    def _get_look_error(self, look: FixtureLook) -> str | None:
        """Return the message for a fixture or channel that `look` needs and the patch lacks, or None."""
        for name in look.fixtures:
            if name not in self.fixtures:
                return f'there is no fixture "{name}"{format_suggestion(name, self.fixtures)}'
        layouts = [self.fixtures[name].layout for name in look.fixtures or self.fixtures]
        targets = ", ".join(look.fixtures) or "this output"
        if look.color and not any(layout.has_color for layout in layouts):
            return f"`colour` needs red, green and blue or CMY channels, and there are none on {targets}"
        if look.level is not None and not any(layout.level_channels for layout in layouts):
            return f"`level` needs a dimmer or colour channels, and there are none on {targets}"
        settable_names = {channel for layout in layouts for channel in layout.settable_names}
        for channel, _ in look.channels:
            if channel not in settable_names:
                suggestion = format_suggestion(channel, settable_names)
                return f'there is no channel "{channel}" to set by name on {targets}{suggestion}'
        return None


class SacnSettings(DmxOutputSettings):
    """A universe of DMX fixtures, sent by sACN."""

    type: Literal["sacn"]
    host: Host | None = None
    """The receiver. Without it, the universe is multicast."""
    port: Port = 5568
    interface: Annotated[Host, Field(pattern=r"^[0-9.]+$")] | None = None
    """This machine's address on the lighting network, for multicast from a machine on several."""
    universe: int = Field(default=1, ge=1, le=63999)
    priority: int = Field(default=100, ge=0, le=200)


class ArtNetSettings(NetworkOutputSettings, DmxOutputSettings):
    """A universe of DMX fixtures, sent by Art-Net."""

    type: Literal["artnet"]
    port: Port = 6454
    universe: int = Field(default=0, ge=0, le=32767)
    """Counted from 0, as on the wire."""
