"""The function of each channel of a DMX fixture, derived from the channel names in a show file."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

RGB = ("red", "green", "blue")
CMY = ("cyan", "magenta", "yellow")
CHANNEL_INITIALS = {
    "d": "dimmer",
    "r": "red",
    "g": "green",
    "b": "blue",
    "w": "white",
    "a": "amber",
    "l": "lime",
    "uv": "uv",
}
_EMITTER_PATTERN = re.compile(
    r"(deep|royal|warm|cool|cold)?(red|green|blue|white)(warm|cool|cold|orange)?"
    r"|amber|lime|uv|ultraviolet|cyan|magenta|yellow|indigo|mint|orange|violet|purple|pink|warm|cool|cold|ww|cw"
)
_INTENSITY_WORDS = frozenset({"dimmer", "dim", "intensity", "master", "brightness"})
_FINE_WORDS = frozenset({"fine", "lsb"})
_COARSE_WORDS = frozenset({"coarse", "msb"})
_MECHANICAL_PATTERN = re.compile(
    r"\b(pan|tilt|position|movement|speed|rotation|zoom|focus|iris|frost|prism|gobo|wheel|blade|framing|ct[obc])s?\b"
)
_FLASH_PATTERN = re.compile(r"\b(strobe|flash|shutter)\b")
_SELECTOR_PATTERN = re.compile(r"\b(gobo|wheel|macro|program|mode|control|function|reset)s?\b|^colou?r$")
_CONTINUOUS_PATTERN = re.compile(r"\b(speed|rotation|rotate|rot|index|position|shake)\b")


class ColorEmitter(NamedTuple):
    """One colour LED of a fixture."""

    color_name: str
    cell: str
    """The number in a name like `red 2`; empty for a fixture with one cell."""


@dataclass(frozen=True)
class ChannelLayout:
    """Channel names by function. A 16-bit pair appears under the name of its coarse channel."""

    names: tuple[str, ...]
    """Every channel, in DMX order."""
    fine_indices: Mapping[int, str]
    """The coarse channel of each fine channel, by the fine channel's index in `names`."""
    intensity_channels: frozenset[str]
    emitters: Mapping[str, ColorEmitter]
    rgb_cells: frozenset[str]
    """The cells that have red, green and blue emitters."""
    filters: Mapping[str, int]
    """The index in an RGB triple of the component that each CMY filter absorbs."""
    mechanical_channels: frozenset[str]
    """Channels that cannot produce light, such as position and beam shape."""
    selector_channels: frozenset[str]
    """Channels whose ranges select an option, so that a fade would pass through other options."""

    @cached_property
    def has_color(self) -> bool:
        return bool(self.rgb_cells or self.filters)

    @cached_property
    def level_channels(self) -> frozenset[str]:
        """The channels that `level` scales."""
        return self.intensity_channels or frozenset(self.emitters)

    @cached_property
    def primary_channels(self) -> frozenset[str]:
        """The emitters that only `colour` sets."""
        return frozenset({*RGB, "white"} & set(self.names) if set(RGB) <= set(self.names) else ())

    @cached_property
    def settable_names(self) -> set[str]:
        """The channels that a step can set under `channels`."""
        return set(self.names) - self.primary_channels - {"dimmer"}


class _ParsedName(NamedTuple):
    """The parts of a channel's name."""

    function: str
    """The words of the name, without its cell number or a fine or coarse marker."""
    cell: str


def _parse_name(name: str) -> tuple[_ParsedName, bool]:
    """Return the parts of `name`, and whether it names a fine channel."""
    words = re.findall(r"[^\W\d_]+|\d+", re.sub(r"fine|16[ _-]?bit", " fine ", name))
    cell = " ".join(word for word in words if word.isdigit())
    function_words = [
        word for word in words if not word.isdigit() and word not in _FINE_WORDS | _COARSE_WORDS
    ]
    function = " ".join(function_words)
    color_name = "".join(word for word in function_words if word not in {"led", *_INTENSITY_WORDS})
    if function_words and _INTENSITY_WORDS.issuperset(function_words):
        function = "dimmer"
    elif _EMITTER_PATTERN.fullmatch(color_name):
        function = color_name
    return _ParsedName(CHANNEL_INITIALS.get(function, function), cell), not _FINE_WORDS.isdisjoint(words)


def _pair_fine_channels(names: tuple[str, ...]) -> dict[int, str]:
    """Map the index of each fine channel in `names` to its coarse channel, preferring an earlier one."""
    parsed_names = [_parse_name(name) for name in names]
    fine_indices = {}
    for index, (parsed, is_fine) in enumerate(parsed_names):
        if is_fine and parsed.function:
            search_order = (*reversed(range(index)), *range(index, len(names)))
            matches = (other for other in search_order if parsed_names[other] == (parsed, False))
            if (coarse_index := next(matches, None)) is not None:
                fine_indices[index] = names[coarse_index]
        elif is_fine and index and not parsed_names[index - 1][1]:
            fine_indices[index] = names[index - 1]  # A channel named only `fine` refines its predecessor.
    return fine_indices


@lru_cache(maxsize=1024)
def parse_channel_layout(names: tuple[str, ...]) -> ChannelLayout:
    """Classify the lower-case channel `names` of one fixture. An unrecognised name gets no function."""
    fine_indices = _pair_fine_channels(names)
    channels = {name: _parse_name(name)[0] for index, name in enumerate(names) if index not in fine_indices}
    dimmers = [name for name, parsed in channels.items() if parsed.function == "dimmer"]
    masters = ["dimmer"] if "dimmer" in dimmers else [name for name in dimmers if not channels[name].cell]
    emitters = {
        name: ColorEmitter(*parsed)
        for name, parsed in channels.items()
        if _EMITTER_PATTERN.fullmatch(parsed.function)
    }
    cells = {emitter.cell for emitter in emitters.values()}
    rgb_cells = {
        cell for cell in cells if {ColorEmitter(color, cell) for color in RGB} <= set(emitters.values())
    }
    filters = {name: CMY.index(color) for name, (color, _) in emitters.items() if color in CMY}
    if rgb_cells or len(set(filters.values())) < len(CMY):
        filters = {}  # With RGB channels, or alone, these names denote LED emitters.
    functions = {name: parsed.function for name, parsed in channels.items()}
    return ChannelLayout(
        names=names,
        fine_indices=fine_indices,
        intensity_channels=frozenset(masters[:1] or dimmers),
        emitters={name: emitter for name, emitter in emitters.items() if name not in filters},
        rgb_cells=frozenset(rgb_cells),
        filters=filters,
        mechanical_channels=_select_names(functions, _MECHANICAL_PATTERN, _FLASH_PATTERN).union(filters),
        selector_channels=_select_names(functions, _SELECTOR_PATTERN, _CONTINUOUS_PATTERN),
    )


def _select_names(
    functions: Mapping[str, str], included: re.Pattern[str], excluded: re.Pattern[str]
) -> frozenset[str]:
    """Return the keys of `functions` whose value matches `included` and not `excluded`."""
    return frozenset(
        name for name, text in functions.items() if included.search(text) and not excluded.search(text)
    )
