"""The final rendering stage: corner-pin keystone correction, and mirroring for rear projection."""

import math
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from pygame import Surface

from stagefx.core.projector_state import UNIT_SQUARE, Corners
from stagefx.projector.rendering.geometry import Size, compute_screen_homography
from stagefx.projector.rendering.surfaces import blend_surface, create_surface, get_pixel_view

_TILE_SIDE_PX = 64
"""Pixels are gathered tile by tile. In row order, a slanted read misses the cache on most lines: a 1080p
frame took 3 to 9 ms, depending on the corners, against 4 to 5 ms in tile order."""
_SUBPIXEL_OFFSETS = (0.25, 0.75)
"""The two sample positions in each output pixel. Their mean antialiases slanted edges."""
_MIN_PERSPECTIVE_WEIGHT = 1e-4


class KeystoneWarp:
    """Maps frames of `size` to the quadrilateral `corners`, mirrored horizontally if `is_rear`."""

    def __init__(self, size: Size, corners: Corners, is_rear: bool) -> None:
        self._size, self._corners, self._is_rear = size, corners, is_rear
        column_count, row_count = (math.ceil(side / _TILE_SIDE_PX) for side in size)
        self._padded_size = (column_count * _TILE_SIDE_PX, row_count * _TILE_SIDE_PX)

    @property
    def has_perspective(self) -> bool:
        return self._corners != UNIT_SQUARE

    def transform_frame(self, frame: Surface, *, antialias: bool) -> Surface:
        """Return the transformed `frame`, or `frame` itself if no transform is configured.

        The next call overwrites the result. `antialias` triples the cost.
        """
        if not (self.has_perspective or self._is_rear):
            return frame
        output = self._padded_output.subsurface((0, 0), self._size)
        if not self.has_perspective:
            get_pixel_view(output)[:] = get_pixel_view(frame)[:, ::-1]
            return output
        frame.set_at((0, 0), 0)  # Every output pixel outside the corners reads this pixel.
        _gather_pixels(frame, self._source_indices[0], self._padded_output)
        if antialias:
            second_sample = create_surface(self._padded_size)
            _gather_pixels(frame, self._source_indices[1], second_sample)
            blend_surface(output, second_sample, 0.5)
        return output

    @cached_property
    def _padded_output(self) -> Surface:
        return create_surface(self._padded_size)

    @cached_property
    def _source_indices(self) -> NDArray[np.int32]:
        """The flat input index of each output pixel, by subpixel offset and then as in `_view_as_tiles`."""
        width, height = self._size
        padded_width, padded_height = self._padded_size
        homography = compute_screen_homography(self._corners, self._size).astype(np.float32)
        tile_grid_shape = (padded_height // _TILE_SIDE_PX, padded_width // _TILE_SIDE_PX)
        indices = np.empty((len(_SUBPIXEL_OFFSETS), *tile_grid_shape, _TILE_SIDE_PX, _TILE_SIDE_PX), np.int32)
        for sample_indices, offset in zip(indices, _SUBPIXEL_OFFSETS, strict=True):
            output_x = (np.arange(padded_width, dtype=np.float32) + offset) / width
            output_x = 1 - output_x if self._is_rear else output_x
            output_y = (np.arange(padded_height, dtype=np.float32) + offset) / height
            # One row of tiles at a time keeps the temporary arrays small.
            for tile_row, band_y in zip(sample_indices, output_y.reshape(-1, _TILE_SIDE_PX, 1), strict=True):
                x, y, weight = (row[0] * output_x + (row[1] * band_y + row[2]) for row in homography)
                weight = np.maximum(weight, _MIN_PERSPECTIVE_WEIGHT)
                x, y = np.floor(x / weight).astype(np.int32), np.floor(y / weight).astype(np.int32)
                is_inside = (x >= 0) & (x < width) & (y >= 0) & (y < height)
                tile_row[:] = _view_as_tiles(np.where(is_inside, y * width + x, 0))[0]
        return indices


def _view_as_tiles[T: np.generic](pixels: NDArray[T]) -> NDArray[T]:
    """Return a view of the 2D array `pixels` with the axes tile row, tile column, y and x."""
    return pixels.reshape(len(pixels) // _TILE_SIDE_PX, _TILE_SIDE_PX, -1, _TILE_SIDE_PX).swapaxes(1, 2)


def _gather_pixels(source: Surface, source_indices: NDArray[np.int32], destination: Surface) -> None:
    source_pixels = get_pixel_view(source).ravel()
    for tile_row, indices in zip(_view_as_tiles(get_pixel_view(destination)), source_indices, strict=True):
        tile_row[:] = source_pixels.take(indices, mode="clip")
