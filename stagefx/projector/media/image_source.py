"""Background sources for an image that is static, or that slowly pans and zooms."""

import math
from typing import NamedTuple, override

import numpy as np
from pygame import Rect, Surface, transform

from stagefx.core.arrays import FloatArray
from stagefx.core.projector_state import ImageMotion
from stagefx.projector.rendering.geometry import Size
from stagefx.projector.rendering.surfaces import blend_surface, create_surface

OVERSCAN_RATIO = 1.12
"""The size of a moving image relative to the screen, which is also its maximum zoom."""

_PATH_DURATION_S = 30.0
_EASING_DEPTH = 0.8
"""The fraction by which the speed falls at each end of the path."""
_BLEND_STEPS_PER_VIEW = 4


class _Viewport(NamedTuple):
    """A zoom from 0 to 1, and a position from 0 to 1 within the range that the zoom allows."""

    zoom: float
    x: float
    y: float


_MOTION_PATHS: dict[ImageMotion, tuple[_Viewport, _Viewport]] = {
    "zoom_in": (_Viewport(0, 0.5, 0.5), _Viewport(1, 0.5, 0.5)),
    "zoom_out": (_Viewport(1, 0.5, 0.5), _Viewport(0, 0.5, 0.5)),
    "pan_left": (_Viewport(1, 1, 0.5), _Viewport(1, 0, 0.5)),
    "pan_right": (_Viewport(1, 0, 0.5), _Viewport(1, 1, 0.5)),
    "drift": (_Viewport(0.3, 0.1, 0.8), _Viewport(1, 0.8, 0.2)),
}


class BackgroundSource:
    """A static, screen-sized `surface`. Subclasses animate it."""

    def __init__(self, surface: Surface) -> None:
        self.surface = surface
        self.error_message: str | None = None

    def advance_time(self, elapsed_s: float) -> bool:
        """Update `surface` for `elapsed_s` after its first display, and return whether it changed."""
        return False

    def wait_for_frame(self) -> None:
        """Block until `advance_time` has its next frame available."""

    def close(self) -> None:
        """Release any file or thread."""


class PanZoomSource(BackgroundSource):
    """Moves a viewport over `image` along the path of `motion`, reversing at each end.

    SDL crops only at whole pixels, which judders at a few pixels a second. Views are therefore rendered one
    pixel apart, and crossfaded.
    """

    def __init__(self, image: Surface, size: Size, motion: ImageMotion) -> None:
        super().__init__(create_surface(size))
        self._image = image
        self._start_edges, self._end_edges = map(self._compute_edges, _MOTION_PATHS[motion])
        self._view_count = max(1, round(np.abs(self._end_edges - self._start_edges).max()))
        self._next_view = create_surface(size)
        self._blend_step = 0
        self._draw_view(0, self.surface)

    @override
    def advance_time(self, elapsed_s: float) -> bool:
        pass_count, phase = divmod(elapsed_s / _PATH_DURATION_S, 1)
        distance = pass_count + phase - _EASING_DEPTH * math.sin(2 * math.pi * phase) / (2 * math.pi)
        step = int(distance * self._view_count * _BLEND_STEPS_PER_VIEW)
        if step <= self._blend_step:
            return False
        view_index = math.ceil(step / _BLEND_STEPS_PER_VIEW)
        if view_index > math.ceil(self._blend_step / _BLEND_STEPS_PER_VIEW):
            self._draw_view(view_index, self._next_view)
        opacity = (step - self._blend_step) / (view_index * _BLEND_STEPS_PER_VIEW - self._blend_step)
        blend_surface(self.surface, self._next_view, opacity)
        self._blend_step = step
        return True

    def _compute_edges(self, viewport: _Viewport) -> FloatArray:
        """Return the left, top, right and bottom of `viewport` in the image's pixels."""
        margin_px = np.subtract(self._image.size, self.surface.size) * viewport.zoom
        top_left = margin_px * (viewport.x, viewport.y)
        return np.array((*top_left, *(top_left + self._image.size - margin_px)))

    def _draw_view(self, view_index: int, destination: Surface) -> None:
        progress = 1 - abs(view_index / self._view_count % 2 - 1)
        edges = self._start_edges + (self._end_edges - self._start_edges) * progress
        left, top, right, bottom = np.rint(edges).tolist()
        crop = self._image.subsurface(Rect(left, top, right - left, bottom - top))
        transform.smoothscale(crop, destination.size, destination)
