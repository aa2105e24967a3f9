"""A mock lighting desk with five fixtures, controlled only over OSC."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import Any, cast, override

import numpy as np

from stagefx.consoles.transport.osc_codec import decode_osc_packet, encode_osc_message
from stagefx.core.arrays import FloatArray
from stagefx.core.clock import get_time_s
from stagefx.core.console_commands import OscCommand
from stagefx.core.interpolation import LinearFade
from stagefx.core.projector_state import Rgb

FADE_S = 1.4
_GEL_COLORS = {
    "amber": (255, 160, 50),
    "gold": (255, 214, 120),
    "rose": (255, 90, 130),
    "red": (255, 60, 30),
    "green": (50, 235, 130),
    "cyan": (50, 210, 255),
    "blue": (50, 90, 255),
    "violet": (170, 80, 255),
    "white": (225, 235, 255),
    "off": (0, 0, 0),
}
LOOKS = {
    1: ("rose", "amber", "gold", "amber", "rose"),
    2: ("green", "off", "gold", "off", "green"),
    3: ("red", "amber", "off", "amber", "red"),
    4: ("blue", "cyan", "white", "cyan", "blue"),
    5: ("violet", "green", "rose", "green", "violet"),
    6: ("blue", "off", "white", "off", "blue"),
}


def _get_look_colors(cue: int) -> FloatArray:
    return np.array([_GEL_COLORS[gel] for gel in LOOKS[cue]], float)


class MockConsole(asyncio.DatagramProtocol):
    """Accepts `/cue/fire <number>` and `/master <level>`, and replies to `/ping`."""

    def __init__(self, log_message: Callable[[str], None]) -> None:
        self.master_level, self.last_message = 0.5, ""
        self._log_message = log_message
        self._colors = LinearFade(_get_look_colors(max(LOOKS)))

    def get_fixture_colors(self, at_s: float) -> tuple[Rgb, ...]:
        """Return each fixture's RGB at `at_s`, without the master level applied."""
        return tuple(
            (red, green, blue)
            for red, green, blue in self._colors.get_value(at_s).round().astype(int).tolist()
        )

    @override
    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.DatagramTransport, transport)

    @override
    def datagram_received(self, data: bytes, sender: Any) -> None:
        with suppress(ValueError):
            for message in decode_osc_packet(data):
                match message:
                    case OscCommand("/cue/fire", (int(cue),)) if cue in LOOKS:
                        self._colors.start_fade(_get_look_colors(cue), FADE_S, get_time_s())
                        self.last_message = f"/cue/fire {cue}"
                        self._log_message(
                            f"The desk got {self.last_message}: lamps to {', '.join(LOOKS[cue])}"
                        )
                    case OscCommand("/master", (float(level),)) if 0 <= level <= 1:
                        self.master_level = level
                    case OscCommand("/ping"):
                        self._transport.sendto(encode_osc_message(OscCommand("/pong")), sender)
