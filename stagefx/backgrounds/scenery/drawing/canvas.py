"""The drawing surface.

Lengths are in image heights: `y` runs down from 0 to 1, and `x` is 0 at the centre.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np

from stagefx.backgrounds.scenery.drawing.fields import Field, blur_field
from stagefx.backgrounds.scenery.drawing.shapes import Points
from stagefx.core.arrays import FloatArray

_SUBPIXEL_BITS = 4
_MAX_PREVIEW_HEIGHT_PX = 540
"""Up to this height, polygons are supersampled 4 times instead of 2, so that thin ones keep their weight."""


@dataclass
class Canvas:
    """A rectangle of pixels with their coordinates. A crop shares the pixels of its source."""

    pixels: FloatArray
    """Three sRGB planes, or one 2D field of tones."""
    x: FloatArray
    """One row of coordinates, as `y` is one column."""
    y: FloatArray
    scale_px: int
    """The number of pixels in one image height."""
    opacity: FloatArray | None = None
    """The alpha of a transparent layer, whose `pixels` are premultiplied."""
    window: tuple[slice, slice] = (slice(None), slice(None))
    """The rows and columns of a crop within its source."""

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and columns."""
        return self.y.size, self.x.size

    def create_tone_canvas(self, tone: Field = 0.0) -> Canvas:
        """Return a new canvas with the same coordinates and one plane, filled with `tone`."""
        return Canvas(np.full(self.shape, tone, np.float32), self.x, self.y, self.scale_px)

    def get_coarse_grid(self, divisor: int) -> tuple[FloatArray, FloatArray]:
        """Return `x` and `y` with `divisor` times fewer samples, for a smooth field to be resized later."""
        x, y = (cv2.resize(a, [max(1, n // divisor) for n in a.shape[::-1]]) for a in (self.x, self.y))
        return x, y

    def crop_region(
        self,
        left: float = -math.inf,
        top: float = -math.inf,
        right: float = math.inf,
        bottom: float = math.inf,
    ) -> Canvas:
        """Return the part between `left`, `top`, `right` and `bottom`, or else the nearest pixel."""
        window = self._find_span(self.y[:, 0], top, bottom), self._find_span(self.x[0], left, right)
        opacity = None if self.opacity is None else self.opacity[window]
        x, y = self.x[:, window[1]], self.y[window[0]]
        return Canvas(self.pixels[..., *window], x, y, self.scale_px, opacity, window)

    def crop_around(self, center: complex, radius: float) -> Canvas:
        """Return the square that extends `radius` from `center`."""
        x, y = center.real, center.imag
        return self.crop_region(x - radius, y - radius, x + radius, y + radius)

    def get_offsets(self, center: complex) -> tuple[FloatArray, FloatArray]:
        """Return `x` and `y` relative to `center`."""
        return self.x - float(center.real), self.y - float(center.imag)

    def compute_distance(self, center: complex, x_scale: float = 1) -> FloatArray:
        """Return each pixel's distance from `center`, with horizontal offsets multiplied by `x_scale`."""
        dx, dy = self.get_offsets(center)
        return np.sqrt(np.square(dx * x_scale) + dy * dy)

    def compute_coverage(self, depth: FloatArray) -> FloatArray:
        """Return the anti-aliased mask of a shape, from the signed distance `depth`, positive inside it."""
        return (depth * self.scale_px + 0.5).clip(0, 1)

    def apply_blur(self, field: FloatArray, sigma: float) -> FloatArray:
        """Return `field` after a Gaussian blur of `sigma` image heights."""
        return blur_field(field, sigma * self.scale_px)

    def compute_slope(self, field: FloatArray, direction: complex) -> FloatArray:
        """Return the rate at which `field` rises in `direction`, per image height."""
        dx, dy = direction.real, direction.imag
        kernel = np.array([[0, -dy, 0], [-dx, 0, dx], [0, dy, 0]], np.float32) * (self.scale_px / 2)
        return cv2.filter2D(field, -1, kernel, borderType=cv2.BORDER_REPLICATE)

    def paint_color(self, color: Field, alpha: Field = 1.0) -> None:
        """Composite `color`, which is a tone on a tone canvas, over the pixels with the opacity `alpha`."""
        # p + (c - p) * a = c + (p - c) * (1 - a), which needs no temporary planes.
        self.pixels -= color
        self.pixels *= 1 - alpha
        self.pixels += color
        if self.opacity is not None:
            self.opacity += (1 - self.opacity) * alpha

    def add_light(self, color: FloatArray, intensity: Field) -> None:
        """Add the sRGB `color`, multiplied by `intensity`, to the pixels."""
        for plane, level in zip(self.pixels, color, strict=True):
            plane += level * intensity

    def rasterize_polygons(self, batches: Iterable[Points], margin: float = 0) -> tuple[Canvas, FloatArray]:
        """Return the crop that bounds the polygons in `batches`, plus `margin`, and their mask in it."""
        batches = [batch.reshape(-1, batch.shape[-1]) for batch in batches]
        points = np.concatenate([batch.ravel() for batch in batches])
        x, y = (points.real, points.imag) if points.size else (self.x[:, :1], self.y[:1])
        region = self.crop_region(
            *np.array([x.min() - margin, y.min() - margin, x.max() + margin, y.max() + margin])
        )
        factor = 4 if self.scale_px <= _MAX_PREVIEW_HEIGHT_PX else 2
        mask = np.zeros((region.shape[0] * factor, region.shape[1] * factor), np.uint8)
        origin = complex(region.x[0, 0], region.y[0, 0])
        for batch in batches:
            positions_px = (batch - origin) * self.scale_px * factor + (factor - 1) / 2 * (1 + 1j)
            vertices = np.stack([positions_px.real, positions_px.imag], axis=-1) * 2**_SUBPIXEL_BITS
            # One call for all polygons would leave holes where they overlap.
            for polygon in vertices.round().astype(np.int32):
                cv2.fillPoly(mask, [polygon], 255, cv2.LINE_AA, _SUBPIXEL_BITS)
        return region, cv2.resize(mask, region.shape[::-1], interpolation=cv2.INTER_AREA) * np.float32(
            1 / 255
        )

    def paint_polygons(self, batches: Iterable[Points], color: Field, alpha: float = 1) -> None:
        """Fill the polygons in `batches` with the uniform `color`, at the opacity `alpha`."""
        region, mask = self.rasterize_polygons(batches)
        region.paint_color(color, mask * alpha)

    def _find_span(self, coordinates: FloatArray, start: float, end: float) -> slice:
        first, last = coordinates.searchsorted(np.array([start, end], np.float32)).tolist()
        first = min(max(first - 1, 0), len(coordinates) - 1)
        return slice(first, max(last + 1, first + 1))
