"""Tracking of each DMX output's look, as the fewest commands that reproduce it."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from stagefx.consoles.dmx.output import DmxSettings, match_dmx_outputs
from stagefx.core.actions import SendCommand
from stagefx.core.console_commands import FixtureLook, RestoreFixtureLooks
from stagefx.show.schema.output_types.dmx import ArtNetSettings, SacnSettings
from stagefx.show.schema.outputs import AnyOutputSettings


class DmxOutputLook(NamedTuple):
    """The current look of one DMX output."""

    output_name: str
    universe: int
    addresses: Mapping[str, int]
    """The address of each fixture that `looks` names, which identifies it after a rename."""
    looks: tuple[FixtureLook, ...]
    """The looks in order of application. Each sets at most one attribute of one fixture."""


def get_dmx_outputs(outputs: Mapping[str, AnyOutputSettings]) -> dict[str, DmxSettings]:
    """Return the sACN and Art-Net entries of `outputs`."""
    return {
        name: output for name, output in outputs.items() if isinstance(output, SacnSettings | ArtNetSettings)
    }


class DmxLookTracker:
    """Records the commands that are sent to the DMX outputs in `outputs`, in bounded memory."""

    def __init__(self, outputs: Mapping[str, AnyOutputSettings]) -> None:
        self._outputs = get_dmx_outputs(outputs)
        self._writes_by_output: dict[str, dict[tuple[str, ...], FixtureLook]] = {}
        """For each output that is streaming, the last write to each attribute, oldest first."""

    def record_send(self, send: SendCommand) -> None:
        """Update the look of the output that `send` addresses. Commands that set no look are ignored."""
        name, command = send.output_name, send.command
        if name not in self._outputs or not isinstance(command, FixtureLook | RestoreFixtureLooks):
            return
        if isinstance(command, RestoreFixtureLooks):
            self._writes_by_output[name] = {}
        writes = self._writes_by_output.setdefault(name, {})
        for look in command.looks if isinstance(command, RestoreFixtureLooks) else (command,):
            for key, write in _split_look(look, self._outputs[name]):
                writes.pop(key, None)
                writes[key] = write

    def update_outputs(self, outputs: Mapping[str, AnyOutputSettings]) -> None:
        """Migrate each look to the matching output and fixtures in the edited `outputs`."""
        output_looks, new_outputs = self.get_output_looks(), get_dmx_outputs(outputs)
        new_names = match_dmx_outputs(self._outputs, new_outputs)
        self._outputs, self._writes_by_output = new_outputs, {}
        for output_look in output_looks:
            if name := new_names.get(output_look.output_name):
                self.record_send(SendCommand(name, create_restore_command(output_look, new_outputs[name])))

    def get_output_looks(self) -> tuple[DmxOutputLook, ...]:
        """Return the look of each output that has received one."""
        output_looks = []
        for name, writes in self._writes_by_output.items():
            settings = self._outputs[name]
            addresses = {key[0]: settings.fixtures[key[0]].address for key in writes}
            output_looks.append(DmxOutputLook(name, settings.universe, addresses, tuple(writes.values())))
        return tuple(output_looks)


def create_restore_command(output_look: DmxOutputLook, settings: DmxSettings) -> RestoreFixtureLooks:
    """Return the part of `output_look` that `settings` can output, matching fixtures by name or address."""
    new_names = {
        fixture.address: name
        for name, fixture in settings.fixtures.items()
        if name not in output_look.addresses
    }
    looks: list[FixtureLook] = []
    for look in output_look.looks:
        old_name = look.fixtures[0]
        name = old_name if old_name in settings.fixtures else new_names.get(output_look.addresses[old_name])
        if name:
            renamed_look = FixtureLook((name,), look.level, look.color, look.channels)
            looks += (write for _, write in _split_look(renamed_look, settings))
    return RestoreFixtureLooks(tuple(looks))


def _split_look(look: FixtureLook, settings: DmxSettings) -> Iterator[tuple[tuple[str, ...], FixtureLook]]:
    """Yield a key and a look for each attribute of each fixture that `look` changes in `settings`."""
    for name in look.fixtures or settings.fixtures:
        layout, fixtures = settings.fixtures[name].layout, (name,)
        # Any look sets a fixture's channels to their defaults.
        yield (name, "defaults"), FixtureLook(fixtures)
        if look.color and layout.has_color:
            # Black also clears emitters such as amber, which a later colour does not set again.
            yield (name, "color" if any(look.color) else "black"), FixtureLook(fixtures, color=look.color)
        if look.level is not None and layout.level_channels:
            yield (name, "level"), FixtureLook(fixtures, look.level)
        for channel, value in look.channels:
            if channel in layout.settable_names:
                yield (name, "channel", channel), FixtureLook(fixtures, channels=((channel, value),))
