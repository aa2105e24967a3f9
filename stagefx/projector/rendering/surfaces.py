"""Surface operations in one pixel format, which keeps blits on SDL's fast paths and needs no display."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from pygame import (
    BLEND_PREMULTIPLIED,
    BLEND_RGB_MULT,
    BLEND_RGBA_MULT,
    SRCALPHA,
    Rect,
    Surface,
    surfarray,
    transform,
)
from pygame.image import frombuffer

from stagefx.core.arrays import FloatArray
from stagefx.projector.rendering.geometry import Size

_RGB_MASKS = (0xFF0000, 0xFF00, 0xFF)
_ALPHA_MASK = 0xFF000000


def create_surface(size: Size) -> Surface:
    """Return an opaque black surface of `size`."""
    return Surface(size, 0, 32, (*_RGB_MASKS, 0))


def create_alpha_surface(size: Size) -> Surface:
    """Return a transparent surface of `size`."""
    return Surface(size, SRCALPHA, 32, (*_RGB_MASKS, _ALPHA_MASK))


def get_pixel_view(surface: Surface) -> NDArray[np.uint32]:
    """Return a row-major view of the pixels of `surface`, which cannot be blitted while the view exists."""
    return surfarray.pixels2d(surface).T


def convert_image_to_surface(image: Image.Image) -> Surface:
    """Return a copy of the RGB `image` as a surface."""
    surface = create_surface(image.size)
    surface.get_buffer().write(image.tobytes("raw", "BGRX"))
    return surface


def convert_array_to_surface(pixels: FloatArray) -> Surface:
    """Return a surface from rows of `pixels` with three channels or one, clipped to 0 to 255."""
    surface = create_surface((pixels.shape[1], pixels.shape[0]))
    surfarray.pixels3d(surface)[:] = pixels.clip(0, 255).astype(np.uint8).swapaxes(0, 1)
    return surface


def wrap_pixels(pixels: NDArray[np.uint32]) -> Surface:
    """Return an alpha surface that shares the contiguous rows of BGRA `pixels`."""
    return frombuffer(pixels.data, pixels.shape[::-1], "BGRA")


def create_premultiplied_overlay(rgb_planes: Sequence[FloatArray], alpha: FloatArray) -> Surface:
    """Return an overlay that occludes by `alpha` (0 to 1) and adds `rgb_planes` (0 to 255)."""
    pixels = np.empty((*alpha.shape, 4), np.uint8)
    for channel, plane in enumerate((*rgb_planes[::-1], 255 * alpha + 0.5)):
        pixels[..., channel] = plane.clip(0, 255)
    return frombuffer(pixels.data, pixels.shape[1::-1], "BGRA")


def draw_overlay(canvas: Surface, area: Rect, overlay: Surface, scratch: Surface, opacity: float = 1) -> None:
    """Composite the premultiplied `overlay` over `area` of `canvas` with `opacity`.

    It is scaled in the buffer `scratch`, which is at least as large as `area`.
    """
    if overlay.size != area.size:
        overlay = transform.smoothscale(overlay, area.size, scratch.subsurface((0, 0), area.size))
        scale_opacity(overlay, opacity)
    elif opacity < 1:
        overlay = scale_opacity(overlay, opacity, scratch.subsurface((0, 0), area.size))
    canvas.blit(overlay, area, special_flags=BLEND_PREMULTIPLIED)


def scale_opacity(overlay: Surface, opacity: float, destination: Surface | None = None) -> Surface:
    """Return the premultiplied `overlay` scaled by `opacity`, in place or as a copy in `destination`."""
    gains = (round(255 * opacity),) * 4
    if destination is not None:
        destination.fill(gains)
        destination.blit(overlay, special_flags=BLEND_RGBA_MULT)
        return destination
    if opacity < 1:
        overlay.fill(gains, special_flags=BLEND_RGBA_MULT)
    return overlay


def blend_surface(canvas: Surface, source: Surface, opacity: float) -> None:
    """Blend `source` over `canvas` with `opacity` from 0 to 1."""
    source.set_alpha(round(255 * opacity))
    canvas.blit(source)
    source.set_alpha(None)


def scale_brightness(canvas: Surface, gain: float) -> None:
    """Multiply the pixels of `canvas` by `gain`, from 0 to 1."""
    if gain < 1:
        canvas.fill((round(255 * gain),) * 3, special_flags=BLEND_RGB_MULT)


def apply_smoothstep(values: FloatArray) -> FloatArray:
    """Return the cubic Hermite easing of `values`, clamped to 0 to 1."""
    values = np.clip(values, 0, 1)
    return values * values * (3 - 2 * values)
