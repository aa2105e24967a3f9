"""The channel values of one DMX fixture through its fades, as a function of the time that is passed in."""

from collections.abc import Container

from stagefx.core.console_commands import FixtureLook
from stagefx.core.interpolation import LinearFade
from stagefx.core.projector_state import Rgb
from stagefx.show.schema.channel_layout import RGB, ChannelLayout

_WHITE: Rgb = (255, 255, 255)
_ULTRAVIOLET_NAMES = ("uv", "ultraviolet")
_MAX_8_BIT_VALUE = 0xFF
_MAX_16_BIT_VALUE = 0xFFFF


def _mix_color(layout: ChannelLayout, color: Rgb) -> dict[str, float]:
    """Return the value from 0 to 1 of each emitter or filter of `layout` that produces `color`."""
    components = dict(zip(RGB, (component / _MAX_8_BIT_VALUE for component in color), strict=True))
    white_cells = {cell for color_name, cell in layout.emitters.values() if color_name == "white"}
    values = {name: 1 - components[RGB[index]] for name, index in layout.filters.items()}
    for name, (color_name, cell) in layout.emitters.items():
        white = min(components.values()) if cell in white_cells else 0.0
        if cell in layout.rgb_cells and color_name in (*RGB, "white"):
            values[name] = white if color_name == "white" else components[color_name] - white
        elif not any(color) and color_name not in _ULTRAVIOLET_NAMES:
            values[name] = 0.0  # Black turns off every visible emitter.
    return values


def _get_default_values(layout: ChannelLayout) -> dict[str, float]:
    """Return the values that make `level` alone light `layout`: white, or else every visible emitter."""
    if layout.rgb_cells:
        values = _mix_color(layout, _WHITE)
    else:
        visible_names = [
            name for name, emitter in layout.emitters.items() if emitter.color_name not in _ULTRAVIOLET_NAMES
        ]
        values = dict.fromkeys(visible_names or layout.emitters, 1.0)
    return values | dict.fromkeys(layout.intensity_channels, 1.0)


class FixtureState:
    """Fades each channel separately, so that a streamed level cannot interrupt a colour fade."""

    def __init__(self, layout: ChannelLayout) -> None:
        self._layout = layout
        self._default_values = _get_default_values(layout)
        self._channel_fades: dict[str, LinearFade[float]] = {}
        self._color: Rgb | None = None
        self._is_level_set = False
        self._level = LinearFade(0.0)
        self._named_channel_level = LinearFade(0.0)
        """Scales the channels that can be set by name. Until a level is set, setting one makes this 1."""

    def update_layout(self, layout: ChannelLayout, time_s: float) -> None:
        """Switch to `layout` at `time_s`, keeping the look."""
        if layout != self._layout:
            self._layout, self._default_values = layout, _get_default_values(layout)
            if self._color and layout.has_color:
                self._set_color(self._color, time_s, 0.0)

    def apply_look(self, look: FixtureLook, time_s: float, fade_s: float) -> None:
        """Start a fade of `fade_s` to `look` at `time_s`. A colour implies full level until one is set."""
        level = look.level
        if look.color and self._layout.has_color:
            self._set_color(look.color, time_s, fade_s)
            if level is None and not self._is_level_set:
                level = 1.0
        if level is not None:
            self._is_level_set = True
            self._level.start_fade(level, fade_s, time_s)
            self._named_channel_level.start_fade(level, fade_s, time_s)
            self._clear_fine_values(self._layout.intensity_channels)
        values = {name: value for name, value in look.channels if name in self._layout.settable_names}
        self._clear_fine_values(values)
        for name, value in values.items():
            self._set_named_channel(name, value, time_s, fade_s)

    def is_fading(self, time_s: float) -> bool:
        """Return whether the level or any channel is still fading at `time_s`."""
        return any(fade.is_fading(time_s) for fade in (self._level, *self._channel_fades.values()))

    def render_channels(self, time_s: float, is_blackout: bool) -> bytes:
        """Return the DMX value of each channel at `time_s`, producing no light if `is_blackout`."""
        layout = self._layout
        values = {name: self._compute_output(name, time_s, is_blackout) for name in layout.names}
        channels = [round(_MAX_8_BIT_VALUE * values[name]) for name in layout.names]
        for fine_index, coarse_name in layout.fine_indices.items():
            fine_fade, value = self._channel_fades.get(layout.names[fine_index]), values[coarse_name]
            if not fine_fade:
                coarse_index = layout.names.index(coarse_name)
                channels[coarse_index], channels[fine_index] = round(_MAX_16_BIT_VALUE * value).to_bytes(2)
            elif value or coarse_name in layout.mechanical_channels:
                channels[fine_index] = round(_MAX_8_BIT_VALUE * fine_fade.get_value(time_s))
            else:
                channels[fine_index] = 0
        return bytes(channels)

    def _compute_output(self, name: str, time_s: float, is_blackout: bool) -> float:
        if is_blackout and self._is_zeroed_by_blackout(name):
            return 0.0
        fade = self._channel_fades.get(name)
        value = fade.get_value(time_s) if fade else self._default_values.get(name, 0.0)
        return value * self._get_level(name, time_s) if name in self._layout.level_channels else value

    def _is_zeroed_by_blackout(self, name: str) -> bool:
        if "dimmer" in self._layout.intensity_channels:
            return name == "dimmer"
        # Without a `dimmer`, any channel that is not known to be mechanical may be producing light.
        return name not in self._layout.mechanical_channels

    def _get_level(self, name: str, time_s: float) -> float:
        """Return the level that scales the light from channel `name` at `time_s`."""
        layout = self._layout
        is_settable = (layout.intensity_channels or {name}).isdisjoint({"dimmer", *layout.primary_channels})
        is_independent = is_settable and not (layout.intensity_channels and layout.primary_channels)
        return (self._named_channel_level if is_independent else self._level).get_value(time_s)

    def _start_fade(self, name: str, value: float, time_s: float, fade_s: float) -> None:
        fade = self._channel_fades.setdefault(name, LinearFade(self._default_values.get(name, 0.0)))
        fade.start_fade(value, fade_s, time_s)

    def _start_fade_if_lit(self, name: str, value: float, time_s: float, fade_s: float) -> None:
        """Fade channel `name` to `value` over `fade_s` from `time_s`, or set it immediately while dark.

        Setting it immediately keeps a fade-in from showing the previous colour.
        """
        self._start_fade(name, value, time_s, fade_s if self._get_level(name, time_s) else 0.0)

    def _set_color(self, color: Rgb, time_s: float, fade_s: float) -> None:
        self._color = color
        values = _mix_color(self._layout, color)
        self._clear_fine_values(values)
        for name, value in values.items():
            self._start_fade_if_lit(name, value, time_s, fade_s)

    def _set_named_channel(self, name: str, value: float, time_s: float, fade_s: float) -> None:
        layout = self._layout
        for group in (layout.intensity_channels, layout.emitters.keys() - layout.primary_channels):
            if name in group:
                # Once one channel of a group is set by name, the others no longer default to full.
                for other_name in group - self._channel_fades.keys():
                    self._start_fade_if_lit(other_name, 0.0, time_s, fade_s)
        if name in layout.level_channels and not self._is_level_set:
            self._named_channel_level = LinearFade(1.0)
        self._start_fade(name, value, time_s, 0.0 if name in layout.selector_channels else fade_s)

    def _clear_fine_values(self, coarse_names: Container[str]) -> None:
        """Return the fine channels of `coarse_names` to 16-bit control, if they were set by name."""
        for fine_index, coarse_name in self._layout.fine_indices.items():
            if coarse_name in coarse_names:
                self._channel_fades.pop(self._layout.names[fine_index], None)
