"""Tiling of a frame for the person detector, which misses anyone shorter than about a third of its input."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from stagefx.core.arrays import FloatArray, ImageArray
from stagefx.core.normalized_rect import FULL_FRAME, NormalizedRect
from stagefx.vision.preprocessing.crops import RotatedCrop


@dataclass(frozen=True)
class TilingConfig:
    """The tuning values of the tile pyramid and of `TileScheduler`."""

    min_side_px: int = 280
    min_side_ratio: float = 0.22
    """The smallest tile, relative to the stage's longer side: 420 px in 1080p."""
    max_level_ratio: float = 2.2
    """The largest ratio between the tile sides of consecutive levels."""
    max_stride_ratio: float = 0.6
    """The largest distance between adjacent tiles, relative to their side."""
    single_tile_ratio: float = 1.05
    """One tile covers an axis that is up to this many times its side."""
    thumbnail_size_px: int = 64
    """The resolution at which motion is detected."""
    motion_threshold: int = 12
    """The difference in any channel above which a thumbnail pixel has changed."""
    motion_gain: int = 60
    """A tile's priority grows `1 + motion_gain * changed fraction` times as fast as a static tile's."""
    max_motion_fraction: float = 0.05
    """The upper bound of that changed fraction."""


_CONFIG = TilingConfig()


def build_tile_pyramid(
    width: int, height: int, stage: NormalizedRect = FULL_FRAME
) -> list[list[RotatedCrop]]:
    """Return the levels of tiles that cover `stage` in a frame of `width` by `height` pixels.

    The first level is one tile, and each later one is an overlapping grid of smaller tiles.
    """
    left, top, right, bottom = np.multiply(stage, (width, height, width, height)).tolist()
    max_side = max(right - left, bottom - top)
    min_side = _compute_min_side(max_side)
    level_count = 1 + math.ceil(math.log(max_side / min_side, _CONFIG.max_level_ratio))
    return [
        [
            RotatedCrop(x, y, side)
            for y in _compute_centers(top, bottom, side)
            for x in _compute_centers(left, right, side)
        ]
        for side in np.geomspace(max_side, min_side, level_count).tolist()
    ]


def build_tile_row(width: int, height: int, y: float, side_px: float) -> list[RotatedCrop]:
    """Return overlapping tiles at `y` across a frame of `width` by `height` pixels.

    Their side is `side_px`, limited to the range of the pyramid's.
    """
    max_side = max(width, height)
    side = min(max_side, max(side_px, _compute_min_side(max_side)))
    return [RotatedCrop(x, y, side) for x in _compute_centers(0, width, side)]


def _compute_min_side(max_side: float) -> float:
    return min(max_side, max(_CONFIG.min_side_px, _CONFIG.min_side_ratio * max_side))


def _compute_centers(start: float, end: float, side: float) -> list[float]:
    if end - start <= _CONFIG.single_tile_ratio * side:
        return [(start + end) / 2]
    tile_count = 1 + math.ceil((end - start - side) / (_CONFIG.max_stride_ratio * side))
    return np.linspace(start + side / 2, end - side / 2, tile_count).tolist()


class TileScheduler:
    """Distributes a tile pyramid over frames. Every tile is selected; large and changing ones more often."""

    def __init__(self, width: int, height: int, stage: NormalizedRect) -> None:
        levels = build_tile_pyramid(width, height, stage)
        self._tiles = [tile for level in levels for tile in level]
        self._priority_increments = np.array([len(level) ** -0.5 for level in levels for _ in level])
        self._priorities = self._priority_increments.copy()
        self._selection_counts = np.zeros(len(self._tiles), int)
        self._tile_masks = np.array([_create_tile_mask(tile, width, height) for tile in self._tiles])
        self._previous_thumbnail: ImageArray | None = None

    def select_tiles(self, image: ImageArray, tile_count: int) -> list[RotatedCrop]:
        """Return the `tile_count` tiles of highest priority, given the motion in `image`, and reset those."""
        motion = np.minimum(self._measure_motion(image), _CONFIG.max_motion_fraction)
        self._priorities += self._priority_increments * (1 + _CONFIG.motion_gain * motion)
        indexes = np.argsort(-self._priorities, kind="stable")[:tile_count]
        # Each selection rotates the tile by 90 degrees, so that lying and inverted poses are detected.
        tiles = [
            self._tiles[index]._replace(rotation_rad=self._selection_counts[index] % 4 * math.pi / 2)
            for index in indexes
        ]
        self._priorities[indexes] = 0
        self._selection_counts[indexes] += 1
        return tiles

    def _measure_motion(self, image: ImageArray) -> FloatArray:
        """Return the fraction of each tile in which `image` differs from that of the previous call."""
        thumbnail = np.asarray(cv2.resize(image, (_CONFIG.thumbnail_size_px,) * 2))
        previous = thumbnail if self._previous_thumbnail is None else self._previous_thumbnail
        self._previous_thumbnail = thumbnail
        is_changed = cv2.absdiff(thumbnail, previous).max(axis=2) > _CONFIG.motion_threshold
        return (self._tile_masks & is_changed).sum((1, 2)) / np.maximum(self._tile_masks.sum((1, 2)), 1)


def _create_tile_mask(tile: RotatedCrop, width: int, height: int) -> np.ndarray:
    """Return which pixels `tile` covers in the thumbnail of a frame of `width` by `height`."""
    size_px = _CONFIG.thumbnail_size_px
    corners = np.array([tile.x, tile.y]) + np.array([[-1], [1]]) * tile.side_px / 2
    (left, top), (right, bottom) = np.clip(corners / (width, height) * size_px, 0, size_px).astype(int)
    mask = np.zeros((size_px, size_px), bool)
    mask[top:bottom, left:right] = True
    return mask
