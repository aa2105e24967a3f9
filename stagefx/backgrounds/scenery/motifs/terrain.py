"""Rendering a height field in perspective.

The ground is sampled in rows of constant depth, from near to far, with one sample for each pixel column.
"""

import numpy as np

from stagefx.backgrounds.scenery.drawing.canvas import Canvas
from stagefx.core.arrays import FloatArray


def create_ground_grid(canvas: Canvas, near: float, far: float) -> tuple[FloatArray, FloatArray]:
    """Return the lateral position and the depth of samples between `near` and `far`, for `canvas`."""
    depth = np.geomspace(near, far, max(300, canvas.scale_px), dtype=np.float32)[:, None]
    return canvas.x * depth, depth


def compute_shadow_depth(lateral: FloatArray, heights: FloatArray, side: int, sun_slope: float) -> FloatArray:
    """Return how far `heights` lie below the shadow of a sun on `side` (-1 or 1), at `sun_slope`."""
    clearance = (heights - side * sun_slope * lateral)[:, ::-side]
    return (np.maximum.accumulate(clearance, axis=1) - clearance)[:, ::-side]


def paint_terrain(canvas: Canvas, screen_y: FloatArray, tones: FloatArray) -> FloatArray:
    """Paint ground samples of `tones`, which project to `screen_y`, on `canvas`; return their mask.

    Each pixel is the exact average of the visible samples that it spans, which anti-aliases every crest.
    """
    # In each column, a sample covers the span from the highest nearer sample up to its own projection.
    skyline = np.ascontiguousarray(np.maximum.accumulate(-screen_y, axis=0).T, float)
    integral = np.cumsum(np.diff(skyline, prepend=skyline[:, :1]) * tones.T, axis=1)
    region = canvas.crop_region(top=-skyline.max())
    edges = -np.append(region.y[:, 0], region.y[-1] + 1 / canvas.scale_px)[::-1] + 0.5 / canvas.scale_px
    at_edges = np.array([np.interp(edges, *column) for column in zip(skyline, integral, strict=True)])
    mask = canvas.compute_coverage(canvas.y + skyline[:, -1].astype(np.float32))
    region.pixels *= 1 - mask[region.window]
    region.pixels += np.diff(at_edges).astype(np.float32).T[::-1] * canvas.scale_px
    return mask
