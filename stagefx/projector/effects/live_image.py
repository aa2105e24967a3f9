"""The `live` effect: each performer's own image, cut out of the camera's frame, with delayed echoes."""

from collections import deque
from dataclasses import dataclass
from typing import NamedTuple, override

import numpy as np
from pygame import BLEND_RGB_ADD, BLEND_RGB_MULT, Rect, Surface, transform

from stagefx.core.projector_state import Rgb
from stagefx.core.silhouette import MAX_ECHO_DELAY_S
from stagefx.projector.effects.base import EffectContext, EffectRenderer
from stagefx.projector.effects.figures import map_figure
from stagefx.projector.effects.performer_smoothing import SmoothedPerformer
from stagefx.projector.rendering.surfaces import draw_overlay, wrap_pixels


@dataclass(frozen=True, slots=True)
class LiveImageConfig:
    """Tuning values for the echoes. At `size` 1, the last is `MAX_ECHO_DELAY_S` late."""

    echo_opacities: tuple[float, ...] = (0.42, 0.4, 0.3, 0.27)
    """From the newest echo to the oldest. Brighter ones engage the flash limiter in an ordinary dance."""
    echo_offsets_torsos: tuple[float, ...] = (2.4, -2.4, 4.8, -4.8)
    """The horizontal offset of each at `size` 1. Without one, the performer would hide the echoes."""
    echo_scale: float = 0.6
    """The resolution of an echo relative to the live image, which bounds the memory of the history."""
    min_echo_interval_s: float = 0.03
    """A faster camera's frames are not all kept, for the same reason."""
    echo_fade_in_s: float = 0.2
    max_echo_gap_s: float = 0.4
    """An echo disappears during a longer gap in the history, as when the performer was off the screen."""


class _EchoFrame(NamedTuple):
    at_s: float
    surface: Surface
    area: Rect


class _FigureHistory:
    """The latest image of one performer, and the earlier ones from which the echoes are played."""

    def __init__(self, start_s: float) -> None:
        self.start_s = start_s
        self.mapped_at_s: float | None = None
        self.latest: tuple[Surface, Rect] | None = None
        self.echoes: deque[_EchoFrame] = deque()


class LiveImageRenderer(EffectRenderer):
    """Renders the cut-outs. The effect's colour tints only the echoes."""

    default_color = (255, 205, 140)

    def __init__(self, config: LiveImageConfig | None = None) -> None:
        self._config = config or LiveImageConfig()
        self._histories: dict[SmoothedPerformer, _FigureHistory] = {}

    @override
    def draw_effect(self, canvas: Surface, scratch: Surface, context: EffectContext) -> None:
        self._histories = {
            performer: self._histories.get(performer) or _FigureHistory(context.now_s)
            for performer in context.performers
            if performer.silhouette
        }
        for performer, history in self._histories.items():
            self._record_figure(performer, history, canvas.get_rect(), context)
            if context.size > 0:
                self._draw_echoes(canvas, scratch, performer, context)
        for performer, history in self._histories.items():
            if history.latest:
                surface, area = history.latest
                draw_overlay(canvas, area, surface, scratch, context.level * performer.figure_opacity)

    def _record_figure(
        self, performer: SmoothedPerformer, history: _FigureHistory, screen: Rect, context: EffectContext
    ) -> None:
        """Add the cut-out of `performer` within `screen` to `history`, if it is new in `context`."""
        config, at_s, echoes = self._config, performer.silhouette_at_s, history.echoes
        while len(echoes) > 1 and echoes[1].at_s < context.now_s - MAX_ECHO_DELAY_S:
            echoes.popleft()
        if performer.silhouette is None or at_s == history.mapped_at_s:
            return
        history.mapped_at_s, history.latest = at_s, None
        figure = map_figure(performer.silhouette, performer.silhouette_to_screen, screen, with_pixels=True)
        if figure is None:
            return
        surface = wrap_pixels(np.array(figure.image).view(np.uint32)[..., 0])
        history.latest = surface, figure.area
        if not echoes or at_s - echoes[-1].at_s >= config.min_echo_interval_s:
            echo = _tint_echo(transform.smoothscale_by(surface, config.echo_scale), context.color)
            echoes.append(_EchoFrame(at_s, echo, figure.area))

    def _draw_echoes(
        self,
        canvas: Surface,
        scratch: Surface,
        performer: SmoothedPerformer,
        context: EffectContext,
    ) -> None:
        config, history = self._config, self._histories[performer]
        interval_s = context.size * MAX_ECHO_DELAY_S / len(config.echo_opacities)
        for index in reversed(range(len(config.echo_opacities))):
            due_s = context.now_s - (index + 1) * interval_s
            echo = next((echo for echo in reversed(history.echoes) if echo.at_s <= due_s), None)
            if echo and due_s - echo.at_s < config.max_echo_gap_s:
                opacity = context.level * performer.figure_opacity * config.echo_opacities[index]
                opacity *= float(np.clip((due_s - history.start_s) / config.echo_fade_in_s, 0, 1))
                offset_px = context.size * config.echo_offsets_torsos[index] * performer.torso_px
                draw_overlay(canvas, echo.area.move(offset_px, 0), echo.surface, scratch, opacity)


def _tint_echo(surface: Surface, color: Rgb) -> Surface:
    """Return the premultiplied `surface` in shades of `color`, brightened so that a dark costume shows."""
    echo = transform.grayscale(surface)
    echo.blit(echo.copy(), special_flags=BLEND_RGB_ADD)
    echo.fill(color, special_flags=BLEND_RGB_MULT)
    return echo
