"""Maps a performer's mask and pixels to the screen, for the effects that draw the body."""

from typing import NamedTuple

import numpy as np
from PIL import Image
from pygame import Rect

from stagefx.core.arrays import FloatArray
from stagefx.core.silhouette import Silhouette
from stagefx.projector.rendering.geometry import transform_points

_MAX_COORDINATE_PX = 1e5
"""A larger coordinate comes from a degenerate transform."""
_MIN_SIDE_PX = 2


class ScreenFigure(NamedTuple):
    """An upright `image` of a performer, which covers `area` of the screen once it is enlarged."""

    image: Image.Image
    area: Rect


def map_figure(
    silhouette: Silhouette,
    camera_to_screen: FloatArray,
    screen: Rect,
    padding_px: float = 0,
    with_pixels: bool = False,
) -> ScreenFigure | None:
    """Return the mask of `silhouette` under `camera_to_screen`, at about its own resolution.

    It has `padding_px` on each side, within `screen`. With `with_pixels`, the image holds the premultiplied
    BGRA pixels instead. Return None if there is nothing to draw.
    """
    if (source := silhouette.pixels if with_pixels else silhouette.mask) is None:
        return None
    height, width = source.shape[:2]
    source_to_screen = camera_to_screen @ np.vstack((silhouette.mask_to_frame, (0, 0, 1)))
    corners = transform_points(source_to_screen, np.array(((0, 0), (width, 0), (0, height), (width, height))))
    if not (np.abs(corners) < _MAX_COORDINATE_PX).all() or np.linalg.det(source_to_screen) == 0:
        return None
    bounds = Rect(corners.min(axis=0).tolist(), np.ptp(corners, axis=0).tolist())
    area = bounds.inflate(2 * padding_px, 2 * padding_px).clip(screen)
    scale = min(1, max(width, height) / max(1, *bounds.size))
    size = round(area.w * scale), round(area.h * scale)
    if min(size) < _MIN_SIDE_PX:
        return None
    image_to_screen = ((area.w / size[0], 0, area.x), (0, area.h / size[1], area.y), (0, 0, 1))
    image_to_source = np.linalg.solve(source_to_screen, image_to_screen)
    coefficients = (image_to_source / image_to_source[2, 2]).ravel()[:8].tolist()
    image = Image.frombytes("RGBa" if with_pixels else "L", (width, height), source.tobytes())
    if np.allclose(np.take(coefficients, (1, 3, 6, 7)), 0) and min(coefficients[0], coefficients[4]) > 0:
        # Without calibration the map only scales, by almost 1. Nearest sampling is then 15 times faster.
        return ScreenFigure(image.transform(size, Image.Transform.AFFINE, coefficients[:6]), area)
    return ScreenFigure(
        image.transform(size, Image.Transform.PERSPECTIVE, coefficients, Image.Resampling.BILINEAR), area
    )
