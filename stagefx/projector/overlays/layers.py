"""The title and mask layers, which crossfade from one overlay to the next."""

from abc import ABC, abstractmethod
from concurrent.futures import Future, wait
from typing import NamedTuple, override

from pygame import BLEND_RGBA_ADD, Surface

from stagefx.core.interpolation import LinearFade
from stagefx.core.projector_state import Overlay
from stagefx.projector.overlays.cache import OverlayBitmap, OverlayCache
from stagefx.projector.rendering.surfaces import draw_overlay, scale_opacity

_MAX_VISIBLE_OVERLAYS = 4
"""If cues interrupt more fades than this, the faintest overlay is dropped."""


class _PendingOverlay(NamedTuple):
    overlay: Overlay | None
    fade_s: float
    future: Future[OverlayBitmap | None]


class _VisibleOverlay(NamedTuple):
    bitmap: OverlayBitmap
    opacity: LinearFade[float]


class OverlayLayer(ABC):
    """Displays overlays from `cache`, with `scratch` as a buffer. Each stays until the next has loaded."""

    def __init__(self, cache: OverlayCache, scratch: Surface) -> None:
        self._cache, self._scratch = cache, scratch
        self._pending: _PendingOverlay | None = None
        self._visible: dict[Overlay, _VisibleOverlay] = {}
        self._opacities: dict[Overlay, float] = {}

    @property
    def is_loading(self) -> bool:
        return self._pending is not None

    def request_change(self, overlay: Overlay | None, fade_s: float) -> None:
        """Start loading `overlay`, and then crossfade to it over `fade_s`. None fades the layer out."""
        if self._pending:
            self._pending.future.cancel()
        if overlay and overlay not in self._visible:
            future = self._cache.open_overlay(overlay)
        else:
            future = Future()
            future.set_result(self._visible[overlay].bitmap if overlay else None)
        self._pending = _PendingOverlay(overlay, fade_s, future)

    def wait_for_sources(self) -> None:
        """Block until the pending overlay has loaded."""
        if self._pending:
            wait([self._pending.future])

    def advance_time(self, now_s: float, can_change: bool = True) -> bool:
        """Advance the fades to `now_s`, and return whether the layer has changed.

        An overlay that has loaded is displayed only if `can_change`.
        """
        if can_change and self._pending and self._pending.future.done():
            (overlay, fade_s, future), self._pending = self._pending, None
            self._start_crossfade(overlay, future.result(), fade_s, now_s)
        self._visible = {
            overlay: visible
            for overlay, visible in self._visible.items()
            if visible.opacity.target or visible.opacity.is_fading(now_s)
        }
        previous_opacities = self._opacities
        self._opacities = {key: visible.opacity.get_value(now_s) for key, visible in self._visible.items()}
        return self._opacities != previous_opacities

    @abstractmethod
    def draw_overlays(self, canvas: Surface) -> None:
        """Composite the layer over `canvas`, as of the latest `advance_time`."""

    def _start_crossfade(
        self, overlay: Overlay | None, bitmap: OverlayBitmap | None, fade_s: float, now_s: float
    ) -> None:
        if overlay and bitmap and overlay not in self._visible:
            if len(self._visible) == _MAX_VISIBLE_OVERLAYS:
                del self._visible[min(self._visible, key=self._opacities.__getitem__)]
            self._visible[overlay] = _VisibleOverlay(bitmap, LinearFade(0.0))
        for key, visible in self._visible.items():
            visible.opacity.start_fade(float(key == overlay), fade_s, now_s)


class TitleLayer(OverlayLayer):
    """Draws titles. One that cannot be rendered removes the previous title, which would be out of date."""

    @override
    def draw_overlays(self, canvas: Surface) -> None:
        for overlay, opacity in self._opacities.items():
            surface, position = self._visible[overlay].bitmap
            draw_overlay(canvas, surface.get_rect(topleft=position), surface, self._scratch, opacity)


class MaskLayer(OverlayLayer):
    """Draws masks. One that cannot be rendered keeps the previous mask, so that no light spills."""

    def __init__(self, cache: OverlayCache, scratch: Surface) -> None:
        super().__init__(cache, scratch)
        self._sum_buffer: Surface | None = None

    @override
    def draw_overlays(self, canvas: Surface) -> None:
        screen = canvas.get_rect()
        masks = [(self._visible[key].bitmap.surface, opacity) for key, opacity in self._opacities.items()]
        if len(masks) > 1:
            # The weighted masks are summed, so that an area which all of them cover stays black.
            self._sum_buffer = self._sum_buffer or self._scratch.copy()
            self._sum_buffer.fill((0, 0, 0, len(masks)))  # This offsets the rounding of the weights.
            for surface, opacity in masks:
                self._sum_buffer.blit(
                    scale_opacity(surface, opacity, self._scratch), special_flags=BLEND_RGBA_ADD
                )
            masks = [(self._sum_buffer, 1.0)]
        else:
            self._sum_buffer = None
        for surface, opacity in masks:
            draw_overlay(canvas, screen, surface, self._scratch, opacity)

    @override
    def _start_crossfade(
        self, overlay: Overlay | None, bitmap: OverlayBitmap | None, fade_s: float, now_s: float
    ) -> None:
        if bitmap or overlay is None:
            super()._start_crossfade(overlay, bitmap, fade_s, now_s)
