"""Locating lines of text, such as watermarks and captions, as chains of aligned connected components."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from stagefx.backgrounds.imaging.cropping import BooleanMask, downscale_image, get_image_size
from stagefx.core.arrays import FloatArray, ImageArray


@dataclass(frozen=True)
class TextDetectionConfig:
    """Tuning values for detecting text. Unless named otherwise, lengths are in glyph heights."""

    analysis_sides_px: tuple[int, ...] = (1600, 560)
    """Small text is found at the first size, and large text at the second."""
    max_stroke_width_px: int = 9
    min_contrasts: tuple[int, ...] = (22, 60)
    """The 8-bit thresholds for a stroke: a low one for faint text, and a high one for text on texture."""
    glyph_height_range_px: tuple[int, int] = (6, 70)
    max_glyph_aspect_ratio: float = 4
    min_glyph_fill_fraction: float = 0.18
    max_glyph_count: int = 1200
    """If there are more, those with the highest contrast are retained."""
    max_glyph_gap: float = 0.9
    max_baseline_offset: float = 0.1
    max_glyph_ratio: float = 1.7
    """The limit on the ratio of the heights of adjacent glyphs."""
    max_contrast_ratio: float = 1.4
    min_glyphs_per_line: int = 5
    min_line_aspect_ratio: float = 3.5
    max_median_fill_fraction: float = 0.72
    """A row of windows or posts is more solid than a row of letters."""
    min_median_aspect_ratio: float = 0.4
    """Reeds and fence posts are narrower than letters."""
    max_line_height: float = 1.9
    min_width_variation: float = 0.08
    """The standard deviation of the glyphs' widths over their mean. An ornament repeats one shape."""
    surround_height: float = 0.5
    max_surround_density_ratio: float = 0.25
    """The density of strokes above and below a line, relative to that inside it. Texture has no gap."""


_CONFIG = TextDetectionConfig()


def detect_text_boxes(image: ImageArray) -> FloatArray:
    """Return the normalised left, top, right and bottom of each line of light or dark text in `image`."""
    gray = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    kernel = np.ones((_CONFIG.max_stroke_width_px,) * 2, np.uint8)
    boxes = []
    for side_px in {min(side_px, max(gray.shape)) for side_px in _CONFIG.analysis_sides_px}:
        scaled = downscale_image(gray, side_px)
        for operation in (cv2.MORPH_TOPHAT, cv2.MORPH_BLACKHAT):
            contrasts = np.asarray(cv2.morphologyEx(scaled, operation, kernel))
            for min_contrast in _CONFIG.min_contrasts:
                lines = _find_lines(contrasts, contrasts > min_contrast)
                boxes += [np.divide(line, get_image_size(scaled) * 2) for line in lines]
    return np.reshape(boxes, (-1, 4))


def _find_lines(contrasts: ImageArray, strokes: BooleanMask) -> Iterator[tuple[int, int, int, int]]:
    """Yield the pixel box of each line of text in `strokes`, a thresholded copy of `contrasts`."""
    from scipy.sparse.csgraph import connected_components

    glyphs, glyph_contrasts = _find_glyphs(contrasts, strokes)
    if len(glyphs) < _CONFIG.min_glyphs_per_line:
        return
    _, line_labels = connected_components(_link_glyphs(glyphs, glyph_contrasts), directed=False)
    for label in np.flatnonzero(np.bincount(line_labels) >= _CONFIG.min_glyphs_per_line):
        lefts, tops, widths, heights, areas = glyphs[line_labels == label].T
        left, top, right, bottom = lefts.min(), tops.min(), (lefts + widths).max(), (tops + heights).max()
        margin_px = round(_CONFIG.surround_height * (bottom - top))
        columns = strokes[:, left:right]
        surround = np.vstack([columns[max(0, top - margin_px) : top], columns[bottom : bottom + margin_px]])
        if (
            right - left > _CONFIG.min_line_aspect_ratio * (bottom - top)
            and np.median(areas / (widths * heights)) < _CONFIG.max_median_fill_fraction
            and np.median(widths / heights) > _CONFIG.min_median_aspect_ratio
            and bottom - top < _CONFIG.max_line_height * np.median(heights)
            and widths.std() > _CONFIG.min_width_variation * widths.mean()
            and surround.sum()
            <= _CONFIG.max_surround_density_ratio * columns[top:bottom].mean() * surround.size
        ):
            yield left, top, right, bottom


def _find_glyphs(contrasts: ImageArray, strokes: BooleanMask) -> tuple[NDArray[np.int32], FloatArray]:
    """Return the components of `strokes` that have a glyph's shape, and the mean of `contrasts` in each.

    A component's columns are its left, top, width, height and area.
    """
    count, labels, stats, _ = cv2.connectedComponentsWithStats(strokes.view(np.uint8))
    _, _, widths, heights, areas = stats.T
    mean_contrasts = np.bincount(labels[strokes], contrasts[strokes], count) / areas.clip(1)
    min_height_px, max_height_px = _CONFIG.glyph_height_range_px
    is_glyph = (
        (heights >= min_height_px)
        & (heights <= max_height_px)
        & (widths < _CONFIG.max_glyph_aspect_ratio * heights)
        & (areas > _CONFIG.min_glyph_fill_fraction * widths * heights)
        & (mean_contrasts > 0)
    )
    indexes = np.argsort(-mean_contrasts * is_glyph)[: min(is_glyph.sum(), _CONFIG.max_glyph_count)]
    return stats[indexes].astype(np.int32), mean_contrasts[indexes]


def _link_glyphs(glyphs: NDArray[np.int32], contrasts: FloatArray) -> BooleanMask:
    """Return which of `glyphs` (columns) follow each other one (rows) on a line, with similar `contrasts`."""
    lefts, tops, widths, heights, _ = glyphs.T
    gaps = lefts - (lefts + widths)[:, None]
    first, second = np.nonzero((gaps >= -1) & (gaps < _CONFIG.max_glyph_gap * heights[:, None]))
    bottoms, max_heights = tops + heights, np.maximum(heights[first], heights[second])
    offsets = np.minimum(np.abs(bottoms[first] - bottoms[second]), np.abs(tops[first] - tops[second]))
    links = np.zeros(gaps.shape, bool)
    links[first, second] = (
        (offsets <= np.maximum(1, _CONFIG.max_baseline_offset * max_heights))
        & (max_heights < _CONFIG.max_glyph_ratio * np.minimum(heights[first], heights[second]))
        & (np.abs(np.log(contrasts[first] / contrasts[second])) < np.log(_CONFIG.max_contrast_ratio))
    )
    return links
