"""The driver for any OSC receiver."""

from collections.abc import Callable
from typing import override

from stagefx.consoles.drivers.base import FRAMER_FACTORIES, OscDeskDriver
from stagefx.consoles.transport.framing import StreamFramer
from stagefx.core.console_commands import OscCommand
from stagefx.show.schema.output_types.desks import GenericOscSettings


class GenericOscDriver(OscDeskDriver[GenericOscSettings]):
    """Sends only the addresses that the show supplies."""

    ping_interval_s = 0.5
    no_reply_remedy = "check that it replies to the `ping` address, and the `framing` or `feedback_port`"

    @property
    @override
    def framer_factory(self) -> Callable[[], StreamFramer] | None:
        return FRAMER_FACTORIES[self.settings.framing] if self.settings.framing else None

    @override
    def build_ping(self) -> list[OscCommand]:
        return [OscCommand(self.settings.ping)] if self.settings.ping else []
