"""The `silhouette` and `fill` effects: each performer's outline, around a colour or an image."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple, override

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFilter
from pygame import BLEND_PREMULTIPLIED, BLEND_RGB_MULT, Rect, Surface, transform

from stagefx.core.projector_state import Rgb
from stagefx.projector.effects.base import EffectContext, EffectRenderer
from stagefx.projector.effects.figures import map_figure
from stagefx.projector.effects.performer_smoothing import SmoothedPerformer
from stagefx.projector.rendering.surfaces import apply_smoothstep, draw_overlay, scale_opacity, wrap_pixels

_EDGE_SHIFT_BITS = 3
"""The colour table has a row for each of 32 levels of the edge, and a column for each level of the halo."""
_HALO_REDUCTION = 4


@dataclass(frozen=True, slots=True)
class SilhouetteConfig:
    """Tuning values for shading a mask. The gains multiply the effect's colour."""

    halo_range_torsos: tuple[float, float] = (0.02, 0.24)
    """The halo's blur radius at `size` 0 and 1."""
    padding_halos: float = 2.4
    edge_blur_px: int = 1
    """The box blur radius at the mask's resolution, which sets the width of the outline."""
    body_gain: float = 0.1
    body_opacity: float = 0.97
    inner_glow_gain: float = 0.3
    halo_gain: float = 1.5
    halo_opacity_ratio: float = 0.75
    """The part of the halo that replaces the background, so that a bright one does not clip to white."""


class _ShadedFigure(NamedTuple):
    cache_key: tuple[object, ...]
    area: Rect
    overlay: Surface
    mask: Image.Image


class SilhouetteRenderer(EffectRenderer):
    """Renders the silhouettes, and reuses each overlay until its mask or parameters change."""

    default_color = (190, 130, 255)

    def __init__(self, config: SilhouetteConfig | None = None) -> None:
        self._config = config or SilhouetteConfig()
        self._figures: dict[SmoothedPerformer, _ShadedFigure] = {}

    @override
    def draw_effect(self, canvas: Surface, scratch: Surface, context: EffectContext) -> None:
        previous_figures, self._figures = self._figures, {}
        for performer in context.performers:
            cache_key = (performer.silhouette_at_s, context.size, context.color)
            figure = previous_figures.get(performer)
            if figure is None or figure.cache_key != cache_key:
                figure = self._shade_figure(performer, context, canvas.get_rect(), cache_key)
            if figure and performer.silhouette:
                self._figures[performer] = figure
                self._draw_figure(canvas, scratch, figure, context.level * performer.figure_opacity, context)

    def _draw_figure(
        self, canvas: Surface, scratch: Surface, figure: _ShadedFigure, opacity: float, context: EffectContext
    ) -> None:
        draw_overlay(canvas, figure.area, figure.overlay, scratch, opacity)

    def _shade_figure(
        self,
        performer: SmoothedPerformer,
        context: EffectContext,
        screen: Rect,
        cache_key: tuple[object, ...],
    ) -> _ShadedFigure | None:
        """Return the overlay of `performer` with the parameters in `context`, tagged with `cache_key`.

        Return None if `performer` has no mask within `screen`.
        """
        config = self._config
        halo_px = performer.torso_px * float(np.interp(context.size, (0, 1), config.halo_range_torsos))
        silhouette, padding_px = performer.silhouette, config.padding_halos * halo_px
        figure = (
            map_figure(silhouette, performer.silhouette_to_screen, screen, padding_px) if silhouette else None
        )
        if figure is None:
            return None
        mask, area = figure
        edge = np.asarray(mask.filter(ImageFilter.BoxBlur(config.edge_blur_px)))
        halo_blur = ImageFilter.GaussianBlur(halo_px * mask.width / area.w / _HALO_REDUCTION)
        halo = mask.reduce(_HALO_REDUCTION).filter(halo_blur).resize(mask.size, Image.Resampling.BILINEAR)
        indices = (edge >> _EDGE_SHIFT_BITS).astype(np.uint16) << 8 | np.asarray(halo)
        pixels = _build_color_table(config, context.color).take(indices)
        return _ShadedFigure(cache_key, area, wrap_pixels(pixels), mask)


class FillRenderer(SilhouetteRenderer):
    """Reveals the effect's image, which stays fixed on the screen, inside each silhouette."""

    default_color = (255, 226, 180)

    def __init__(self) -> None:
        super().__init__(
            SilhouetteConfig(
                halo_range_torsos=(0.01, 0.12), body_gain=0, body_opacity=0, inner_glow_gain=0, halo_gain=0.9
            )
        )

    @override
    def _draw_figure(
        self, canvas: Surface, scratch: Surface, figure: _ShadedFigure, opacity: float, context: EffectContext
    ) -> None:
        if context.image:
            stencil = wrap_pixels(np.asarray(figure.mask) * np.uint32(0x01010101))
            layer = transform.smoothscale(stencil, figure.area.size, scratch.subsurface(figure.area))
            layer.blit(context.image, area=figure.area, special_flags=BLEND_RGB_MULT)
            canvas.blit(scale_opacity(layer, opacity), figure.area, special_flags=BLEND_PREMULTIPLIED)
        super()._draw_figure(canvas, scratch, figure, opacity, context)


@lru_cache(maxsize=2)
def _build_color_table(config: SilhouetteConfig, color: Rgb) -> NDArray[np.uint32]:
    """Return the flat table of premultiplied pixels for `config`. None is brighter than `color`."""
    edge = np.linspace(0, 1, 256 >> _EDGE_SHIFT_BITS, dtype=np.float32)[:, None]
    halo = np.linspace(0, 1, 256, dtype=np.float32)
    coverage, interior = apply_smoothstep((edge - 0.1) / 0.4), apply_smoothstep((edge - 0.55) / 0.45)
    inner_glow = config.body_gain + config.inner_glow_gain * apply_smoothstep(1.5 * (1 - halo))
    outer_glow = np.minimum(0.8, config.halo_gain * halo)
    gain = (1 - coverage) * outer_glow + (coverage - interior) + interior * inner_glow
    alpha = (1 - coverage) * outer_glow * config.halo_opacity_ratio + (coverage - interior)
    alpha += interior * config.body_opacity
    # A dimmer pixel is more saturated, as the edge of a coloured light is.
    peak = max(*color, 1)
    planes = [peak * gain * (value / peak) ** (1.8 - 0.8 * gain) for value in color[::-1]]
    return np.dstack((*planes, 255 * alpha)).round().clip(0, 255).astype(np.uint8).view(np.uint32).ravel()
