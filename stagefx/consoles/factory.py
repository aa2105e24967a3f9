"""Construction of endpoints from a show's `outputs` and `remote` sections."""

from collections.abc import Callable
from typing import Any

from stagefx.consoles.config import ConsoleConfig
from stagefx.consoles.dmx.output import DmxEndpoint
from stagefx.consoles.drivers.base import DeskDriver
from stagefx.consoles.drivers.eos import EosDriver
from stagefx.consoles.drivers.generic_osc import GenericOscDriver
from stagefx.consoles.drivers.grandma3 import GrandMa3Driver
from stagefx.consoles.drivers.hog4 import Hog4Driver
from stagefx.consoles.drivers.magicq import MagicQDriver
from stagefx.consoles.drivers.onyx import OnyxDriver
from stagefx.consoles.drivers.qlab import QLabDriver
from stagefx.consoles.drivers.resolume import ResolumeDriver
from stagefx.consoles.endpoint import ConsoleEventCallback, Endpoint, OutputEndpoint
from stagefx.consoles.midi.output import MidiOutputEndpoint
from stagefx.consoles.network_output import NetworkDeskEndpoint
from stagefx.consoles.qlcplus_output import QlcPlusEndpoint
from stagefx.consoles.remote.midi_input import MidiRemoteEndpoint
from stagefx.consoles.remote.osc_input import OscRemoteEndpoint
from stagefx.consoles.remote.press_filter import PressFilter
from stagefx.show.schema.output_types.desks import QlcPlusSettings
from stagefx.show.schema.output_types.dmx import ArtNetSettings, SacnSettings
from stagefx.show.schema.output_types.midi import GenericMidiSettings, MidiShowControlSettings
from stagefx.show.schema.outputs import AnyOutputSettings
from stagefx.show.schema.remote import RemoteSettings

DRIVER_FACTORIES: dict[str, Callable[[Any], DeskDriver[Any]]] = {
    "osc": GenericOscDriver,
    "eos": EosDriver,
    "grandma3": GrandMa3Driver,
    "magicq": MagicQDriver,
    "qlab": QLabDriver,
    "resolume": ResolumeDriver,
    "hog4": Hog4Driver,
    "onyx": OnyxDriver,
}
"""The driver of each output `type` that uses a plain `NetworkDeskEndpoint`."""


def create_output_endpoint(
    name: str, settings: AnyOutputSettings, emit_event: ConsoleEventCallback, config: ConsoleConfig
) -> OutputEndpoint:
    """Return an unopened endpoint for the output `name` with `settings`, which reports to `emit_event`.

    `config` supplies its timeouts and limits.
    """
    match settings:
        case GenericMidiSettings() | MidiShowControlSettings():
            return MidiOutputEndpoint(name, settings, emit_event, config.midi)
        case SacnSettings() | ArtNetSettings():
            return DmxEndpoint(name, settings, emit_event, config)
        case QlcPlusSettings():
            return QlcPlusEndpoint(name, settings, emit_event, config)
    return NetworkDeskEndpoint(name, DRIVER_FACTORIES[settings.type](settings), emit_event, config)


def create_remote_endpoints(
    settings: RemoteSettings | None,
    emit_event: ConsoleEventCallback,
    emit_warning: Callable[[str], object],
    config: ConsoleConfig,
) -> list[Endpoint]:
    """Return the inputs that `settings` enables, which pass presses to `emit_event`.

    Rejections go to `emit_warning`, and `config` supplies the limits. Raises StagefxError if the OSC port
    cannot be bound.
    """
    if not settings:
        return []

    def create_press_filter() -> PressFilter:
        return PressFilter(emit_event, emit_warning, config.remote)

    endpoints: list[Endpoint] = [OscRemoteEndpoint(settings, create_press_filter(), config.remote)]
    if settings.midi:
        endpoints.append(MidiRemoteEndpoint(settings.midi, create_press_filter(), config))
    return endpoints
