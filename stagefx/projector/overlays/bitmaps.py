"""Renders titles and masks to compressed bitmaps. Importing this module loads neither pygame nor Typst."""

import zlib
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageChops, ImageFilter, ImageOps

from stagefx.core.errors import StagefxError
from stagefx.core.projector_state import ScreenMask, Title
from stagefx.storage.media.images import open_image


@dataclass(frozen=True, slots=True)
class OverlayConfig:
    """Tuning values for the appearance of titles and masks."""

    shadow_radius: float = 0.09
    """The blur radius of the shadow that separates a title from the background, in font sizes."""
    shadow_gain: float = 1.3
    max_shadow_opacity: float = 0.6
    min_shadowed_luma: int = 70
    """Darker text has no shadow, which would only smudge it."""
    image_blur_radius: float = 0.1
    """The blur radius of a mask image at `softness` 1, relative to its shorter side."""


_CONFIG = OverlayConfig()


class CompressedBitmap(NamedTuple):
    """Premultiplied BGRA pixels of `size`, at `position` on the screen."""

    position: tuple[int, int]
    size: tuple[int, int]
    compressed_pixels: bytes

    def decompress_pixels(self) -> bytes:
        """Return the rows of pixels, with four bytes for each."""
        return zlib.decompress(self.compressed_pixels)


def render_titles(
    titles: Sequence[Title], screen_size: tuple[int, int]
) -> list[CompressedBitmap | StagefxError]:
    """Return the bitmap of each of `titles` on a screen of `screen_size`, or the error that prevents it."""
    from stagefx.projector.overlays.typesetting import open_typesetter

    results: list[CompressedBitmap | StagefxError] = []
    with ExitStack() as stack:
        get_typesetter = cache(lambda font: stack.enter_context(open_typesetter(font)))
        for title in titles:
            try:
                results.append(
                    _shade_title(title, get_typesetter(title.font).render_title(title, screen_size))
                )
            except StagefxError as error:
                results.append(error)
    return results


def render_mask(mask: ScreenMask, screen_size: tuple[int, int]) -> CompressedBitmap:
    """Return a black bitmap of `screen_size` that is transparent where `mask` leaves the frame visible.

    Raises `StagefxError` if its image is unreadable.
    """
    left, top, right, bottom = (round(edge) for edge in np.multiply(mask.area, screen_size * 2).tolist())
    size = (max(1, right - left), max(1, bottom - top))
    shape = _load_mask_image(mask.file, size, mask.softness) if mask.file else _draw_shape(mask, size)
    visibility, black = Image.new("L", screen_size), Image.new("L", screen_size)
    visibility.paste(shape, (left, top))
    alpha = visibility if mask.is_inverted else ImageOps.invert(visibility)
    return _compress_bands((black, black, black, alpha), (0, 0))


def _shade_title(title: Title, coverage: Image.Image) -> CompressedBitmap:
    """Return `coverage` in the colour of `title`, over a soft shadow, cropped to its content."""
    radius_px = _CONFIG.shadow_radius * title.size * coverage.height
    left, top, right, bottom = coverage.getbbox() or (0, 0, 1, 1)
    margin_px = round(3 * radius_px)
    left, top = max(0, left - margin_px), max(0, top - margin_px)
    right, bottom = min(coverage.width, right + margin_px), min(coverage.height, bottom + margin_px)
    alpha = coverage = coverage.crop((left, top, right, bottom))
    if np.dot(title.color, (0.299, 0.587, 0.114)) >= _CONFIG.min_shadowed_luma:
        levels = np.minimum(_CONFIG.shadow_gain * np.arange(256), 255 * _CONFIG.max_shadow_opacity)
        shadow = coverage.filter(ImageFilter.GaussianBlur(radius_px)).point(levels.astype(int).tolist())
        alpha = ImageChops.screen(coverage, shadow)
    bands = [coverage.point([level * value // 255 for level in range(256)]) for value in title.color[::-1]]
    return _compress_bands((*bands, alpha), (left, top))


def _draw_shape(mask: ScreenMask, size: tuple[int, int]) -> Image.Image:
    """Return the shape of `mask`, filling `size`. The soft edge lies inside it, so no light spills."""
    x, y = (np.linspace(-1, 1, 2 * side + 1, dtype=np.float32)[1::2] for side in size)
    edge_width_px = max(1.0, mask.softness * min(size) / 2)
    if mask.shape == "oval":
        depths_px = [(1 - np.sqrt(x**2 + y[:, None] ** 2)) * min(size) / 2]
    else:
        sides_px = [
            (1 + sign * axis) * side / 2
            for sign in (1, -1)
            for axis, side in ((x, size[0]), (y[:, None], size[1]))
        ]
        # A side on the screen's edge stays sharp, unless all four are.
        depths_px = [
            depth_px for depth_px, edge in zip(sides_px, mask.area, strict=True) if 0 < edge < 1
        ] or sides_px
    levels = np.full(size[::-1], 255, np.float32)
    for depth_px in depths_px:
        ramp = (depth_px / edge_width_px).clip(0, 1)
        levels *= ramp * ramp * (3 - 2 * ramp)
    return Image.fromarray(levels.round().astype(np.uint8))


def _load_mask_image(path: Path, size: tuple[int, int], softness: float) -> Image.Image:
    """Return the luma of the image `path` over black, stretched to `size` and blurred by `softness`."""
    image = open_image(path, max_side_px=2 * max(size))
    levels = ImageChops.multiply(image.convert("L"), image.convert("RGBA").getchannel("A"))
    blur = ImageFilter.GaussianBlur(softness * _CONFIG.image_blur_radius * min(size))
    return levels.resize(size, Image.Resampling.BILINEAR).filter(blur)


def _compress_bands(bands: Sequence[Image.Image], position: tuple[int, int]) -> CompressedBitmap:
    return CompressedBitmap(
        position, bands[0].size, zlib.compress(Image.merge("RGBA", bands).tobytes(), level=1)
    )
