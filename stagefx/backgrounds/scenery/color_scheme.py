"""Deriving a scene's colours from a costume's palette and a mood.

A scene is mostly drawn in tones, from 0 (deepest shadow) to 1 (the light source), which a ramp maps to
colours. Each mood has several designed ramps, so no palette can give a muddy or garish scene. The palette
selects a ramp whose middle tones differ from the costume, shifts its hues, and supplies the accent colours.
"""

import cmath
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

import cv2
import numpy as np
from numpy.typing import ArrayLike

from stagefx.backgrounds.scenery.drawing.oklab import convert_to_oklab, convert_to_srgb
from stagefx.core.arrays import FloatArray
from stagefx.core.errors import ErrorCode, StagefxError


class Mood(StrEnum):
    """The time of day of a landscape, or the brightness and warmth of an abstract scene."""

    DAWN = "dawn"
    DAY = "day"
    DUSK = "dusk"
    NIGHT = "night"


@dataclass(frozen=True)
class ColorSchemeConfig:
    """Tuning values for adapting a ramp to a palette. Chroma and distances are in Oklab."""

    min_chroma: float = 0.04
    """A palette colour with less chroma is neutral, and contributes no hue."""
    max_hue_shift_rad: float = 0.2
    hue_attraction_range_rad: float = 1.0
    """A stop's hue shifts only toward a palette hue within this angle."""
    sufficient_distance: float = 0.15
    """Ramps whose middle tone is this far from the costume, in hue and chroma, are equally suitable."""
    selection_jitter: float = 0.045
    """The range of the random score that lets the seed choose among similarly suitable ramps."""
    accent_chroma_range: tuple[float, float] = (0.09, 0.17)
    default_accent_chroma: float = 0.14
    default_accent_hues_rad: tuple[float, float] = (0.1, 1.2)
    """Rose and amber, for a palette without hues."""
    petal_hue_range_rad: tuple[float, float] = (-0.9, 0.55)
    """From violet to red."""
    table_length: int = 2048
    max_tone: float = 1.25
    """The tone that maps to white."""


_CONFIG = ColorSchemeConfig()
_RAMPS = {
    Mood.DAWN: (
        "#0e0c22 #303566 #86709f #f0a79a #fff1d4",
        "#05131e #14425e #4c8aa4 #f6bca0 #fff4da",
        "#100a1a #3a2a4c #a5645e #f6b868 #fff4cf",
        "#081026 #1f3c6e #6683b3 #f2bfae #fff5e0",
    ),
    Mood.DAY: (
        "#04140f #124350 #3c86b8 #a8d2e4 #fdf9ea",
        "#03150e #0f484a #3590b4 #b6dfe2 #fffbe0",
        "#081420 #1f4066 #5488c8 #d9d8dc #fff8e2",
    ),
    Mood.DUSK: (
        "#090516 #2b1546 #85305f #ee7848 #ffe4a6",
        "#0d0407 #3a0e19 #922b20 #ee8432 #ffe8ab",
        "#030816 #11274c #4d5582 #e6905c #ffe5b0",
        "#020c12 #093246 #356a78 #f2a862 #fff0c2",
    ),
    Mood.NIGHT: (
        "#02040f #0c1a48 #24478f #6f9bd8 #eef4fd",
        "#010910 #072a3e #12627e #62b6c4 #e8f8f2",
        "#040312 #161548 #45378f #a483cf #fae9f3",
    ),
}
"""The colours of the tones 0, 0.25, 0.5, 0.75 and 1."""


def create_color(red: float, green: float, blue: float) -> FloatArray:
    """Return the sRGB colour of `red`, `green` and `blue`, shaped to broadcast over a canvas."""
    return np.array([red, green, blue], np.float32).reshape(3, 1, 1)


def parse_colors(hex_colors: Sequence[str]) -> FloatArray:
    """Return the `#rrggbb` strings `hex_colors` as Oklab rows."""
    for color in hex_colors:
        if not re.fullmatch(r"#[0-9a-fA-F]{6}", color):
            raise StagefxError(
                f"palette colour {color!r} is invalid",
                code=ErrorCode.INVALID_ARGUMENT,
                remedy="write it as #rrggbb",
            )
    return convert_to_oklab(np.reshape([list(bytes.fromhex(c[1:])) for c in hex_colors], (-1, 3)) / 255)


class ColorRamp:
    """Maps tones to colours, through the Oklab rows `stops` at equal steps from tone 0 to tone 1."""

    def __init__(self, stops: FloatArray) -> None:
        tones = np.linspace(0, _CONFIG.max_tone, _CONFIG.table_length)
        stop_tones = [*np.linspace(0, 1, len(stops)), _CONFIG.max_tone]
        table = np.stack([np.interp(tones, stop_tones, c) for c in np.vstack([stops, (1, 0, 0)]).T])
        # A corner at a stop would show as a Mach band.
        table = cv2.blur(table, (_CONFIG.table_length // 10, 1), borderType=cv2.BORDER_REPLICATE)
        self._table = np.ascontiguousarray(convert_to_srgb(table.T).T, np.float32)

    def map_tones(self, tones: ArrayLike) -> FloatArray:
        """Return the sRGB planes for `tones`, which is a number or a 2D field."""
        indices = np.atleast_2d(tones) * (_CONFIG.table_length / _CONFIG.max_tone)
        return self._table.take(indices.astype(np.intp), axis=1, mode="clip")


@dataclass(frozen=True)
class ColorScheme:
    """The colours of one scene."""

    ramp: ColorRamp
    accents: tuple[ColorRamp, ColorRamp]
    """Ramps in the palette's first two hues, for ornaments and lights."""
    petal_ramp: ColorRamp
    """A ramp in the first of the palette's hues that a flower could have, or else in rose."""


def create_color_scheme(palette: FloatArray, mood: Mood, rng: np.random.Generator) -> ColorScheme:
    """Return a scheme of `mood` for the Oklab rows `palette`, the first of which is the costume's colour.

    `rng` chooses among the suitable ramps.
    """
    # A complex number holds Oklab's a and b: its magnitude is the chroma, and its angle the hue.
    chromas = [complex(a, b) for _, a, b in palette]
    vivid_chromas = [chroma for chroma in chromas if abs(chroma) >= _CONFIG.min_chroma]

    def score_ramp(stops: FloatArray) -> float:
        distance = abs(complex(*stops[2, 1:]) - chromas[0]) if chromas and chromas[0] in vivid_chromas else 1
        return min(distance, _CONFIG.sufficient_distance) + rng.uniform(0, _CONFIG.selection_jitter)

    stops = max((parse_colors(ramp.split()) for ramp in _RAMPS[mood]), key=score_ramp)
    for index, stop in enumerate(stops):
        # The tones behind the dancer must not approach the costume's hue.
        shifted = _shift_hue(complex(*stop[1:]), vivid_chromas if index > 2 else vivid_chromas[1:])
        stop[1:] = shifted.real, shifted.imag
    defaults = [cmath.rect(_CONFIG.default_accent_chroma, hue) for hue in _CONFIG.default_accent_hues_rad]
    first, second = [*vivid_chromas, *defaults[bool(vivid_chromas) :]][:2]
    low_rad, high_rad = _CONFIG.petal_hue_range_rad
    petal = next((c for c in vivid_chromas if low_rad < cmath.phase(c) < high_rad), defaults[0])
    accents = _create_accent_ramp(first), _create_accent_ramp(second)
    return ColorScheme(ColorRamp(stops), accents, _create_accent_ramp(petal))


def _shift_hue(chroma: complex, targets: Sequence[complex]) -> complex:
    angle_rad = min((cmath.phase(target / chroma) for target in targets), key=abs, default=0)
    if abs(angle_rad) > _CONFIG.hue_attraction_range_rad:
        return chroma
    return chroma * cmath.rect(1, math.copysign(min(abs(angle_rad), _CONFIG.max_hue_shift_rad), angle_rad))


def _create_accent_ramp(chroma: complex) -> ColorRamp:
    """Return a ramp through the hue of `chroma`, whose shadows turn toward red or blue as pigments do."""
    hue_rad = cmath.phase(chroma)
    # Dark yellow and dark lime read as olive, so they turn toward amber and emerald.
    turn_rad = np.interp(hue_rad, (0.6, 1.5, 2.1, 2.15, 2.9), (0, -0.6, -1.1, 0.7, 0))
    chromas = np.clip(abs(chroma), *_CONFIG.accent_chroma_range) * np.array([0.2, 0.62, 1, 0.8, 0.15])
    hues_rad = hue_rad + turn_rad * np.array([1.2, 1.1, 0.85, 0.5, 0.2])
    lightness = [0.11, 0.3, 0.53, 0.76, 0.96]
    return ColorRamp(np.column_stack([lightness, chromas * np.cos(hues_rad), chromas * np.sin(hues_rad)]))


GOLD_RAMP = ColorRamp(parse_colors(["#0c0502", "#40220b", "#94601c", "#e0ac48", "#fff2c0"]))
LEAF_RAMP = ColorRamp(parse_colors(["#020a08", "#0b3028", "#2a6c4c", "#94b86c", "#fbf8cc"]))
FIRE_RAMP = ColorRamp(parse_colors(["#000000", "#4d0b04", "#c2370a", "#fb9422", "#ffeeb0"]))
