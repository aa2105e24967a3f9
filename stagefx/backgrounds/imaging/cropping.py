"""Resizing, border removal and saliency-based cropping of images for the projector."""

import io
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from stagefx.core.arrays import FloatArray, ImageArray

type BooleanMask = NDArray[np.bool_]
type ImageSize = tuple[int, int]
"""Width and height in pixels."""


@dataclass(frozen=True)
class BorderConfig:
    """Tuning values for detecting a mount or letterbox."""

    max_depth_fraction: float = 0.25
    """A border extends at most this far into the image."""
    sampled_column_count: int = 200
    color_tolerance: int = 24
    """A pixel within this many 8-bit levels of the border's colour belongs to it."""
    max_border_outlier_fraction: float = 0.1
    """The border ends at the first row with a larger fraction of other colours."""
    edge_width_px: int = 3
    min_edge_fraction: float = 0.75
    """Within `edge_width_px` of the border's end, a row must have this fraction of other colours."""
    min_extra_trim_px: int = 2
    extra_trim_divisor: int = 100
    """The image's height divided by this is trimmed beyond the border."""


@dataclass(frozen=True)
class CroppingConfig:
    """Tuning values for cropping and encoding."""

    saliency_side_px: int = 160
    brightness_weight: float = 1 / 8
    """The weight of brightness in saliency, relative to the gradient's magnitude."""
    center_bias: float = 0.02
    """The score that a crop loses at either end of its range."""
    scale_step: float = 0.95
    """The ratio between successive sizes of a crop that must avoid part of the image."""
    jpeg_quality: int = 92


_BORDER_CONFIG = BorderConfig()
_CONFIG = CroppingConfig()


class CropWindow(NamedTuple):
    """A region of an image, usable as an array index."""

    rows: slice
    columns: slice


class CropConstraints(NamedTuple):
    """The requirements for a crop of one image."""

    screen_size: ImageSize
    """The crop has its aspect ratio."""
    min_width_px: float = 0
    excluded_masks: tuple[BooleanMask, ...] = ()
    """The regions of the image that the crop must not touch."""


def get_image_size(image: ImageArray | FloatArray | BooleanMask) -> ImageSize:
    """Return the width and height of `image`."""
    return image.shape[1], image.shape[0]


def resize_image(image: ImageArray, size: ImageSize) -> ImageArray:
    """Return `image` at `size`, with area interpolation to downscale and cubic to upscale."""
    is_downscaling = size[0] * size[1] < image.shape[0] * image.shape[1]
    interpolation = cv2.INTER_AREA if is_downscaling else cv2.INTER_CUBIC
    return np.asarray(cv2.resize(image, size, interpolation=interpolation))


def downscale_image(image: ImageArray, max_side_px: int) -> ImageArray:
    """Return `image` with its aspect ratio and no side above `max_side_px`. It is never upscaled."""
    width, height = get_image_size(image)
    scale = min(1, max_side_px / max(width, height))
    return resize_image(image, (max(1, round(width * scale)), max(1, round(height * scale))))


def resize_map(values: FloatArray | BooleanMask, size: ImageSize) -> FloatArray:
    """Return the map `values` at `size`, as float32."""
    return np.asarray(cv2.resize(values.astype(np.float32), size, interpolation=cv2.INTER_AREA), np.float32)


def dilate_mask(mask: BooleanMask, radius_px: float) -> BooleanMask:
    """Return `mask` dilated by a disc of `radius_px`."""
    if not mask.any():
        return mask
    return cv2.distanceTransform((~mask).astype(np.uint8), cv2.DIST_L2, 3) <= radius_px + 0.5


def encode_background_jpeg(image: ImageArray) -> bytes:
    """Return the RGB `image` as a JPEG file with no metadata."""
    buffer = io.BytesIO()
    Image.fromarray(image).save(buffer, "JPEG", quality=_CONFIG.jpeg_quality)
    return buffer.getvalue()


def trim_border(image: ImageArray) -> ImageArray:
    """Return `image` without a mount or letterbox: a uniform margin that ends in a mostly straight edge."""
    for _ in range(2):  # A margin occludes the ends of the adjacent margins' edges until it is removed.
        for _ in range(4):
            image = np.rot90(image[_measure_top_border_px(image) :])
    return np.ascontiguousarray(image)


def _measure_top_border_px(image: ImageArray) -> int:
    config = _BORDER_CONFIG
    width, height = get_image_size(image)
    column_stride = max(1, width // config.sampled_column_count)
    top_rows = image[: int(height * config.max_depth_fraction), ::column_stride].astype(np.int16)
    outlier_fractions = (np.abs(top_rows - np.median(image[0], axis=0)).max(2) > config.color_tolerance).mean(
        1
    )
    border_px = int(np.argmax(outlier_fractions > config.max_border_outlier_fraction))
    # The dark top of a stage also ends in a straight line, but lower down or less sharply.
    edge_fraction = outlier_fractions[border_px : border_px + config.edge_width_px].max(initial=0)
    if border_px and edge_fraction > config.min_edge_fraction:
        return border_px + max(config.min_extra_trim_px, height // config.extra_trim_divisor)
    return 0


def compute_gradient_magnitude(gray: FloatArray) -> FloatArray:
    """Return the magnitude of the Sobel gradient of the single-channel image `gray`."""
    return np.hypot(cv2.Sobel(gray, -1, 1, 0), cv2.Sobel(gray, -1, 0, 1))


def compute_saliency(image: ImageArray) -> FloatArray:
    """Return a low-resolution map of the detail and brightness of `image`, with a mean of about 1."""
    gray = cv2.cvtColor(downscale_image(image, _CONFIG.saliency_side_px), cv2.COLOR_RGB2GRAY).astype(
        np.float32
    )
    saliency = np.sqrt(compute_gradient_magnitude(gray) + gray * _CONFIG.brightness_weight)
    return saliency / (saliency.mean() + 1e-3)


def create_box_mask(boxes: FloatArray, size: ImageSize) -> BooleanMask:
    """Return a mask of `size` that covers `boxes`, whose rows are normalised left, top, right and bottom."""
    mask = np.zeros(size[::-1], bool)
    for left, top, right, bottom in np.rint(boxes.clip(0) * (size * 2)).astype(int):
        mask[top:bottom, left:right] = True
    return mask


def find_best_crop(
    saliency: FloatArray, image_size: ImageSize, constraints: CropConstraints, costs: FloatArray | float = 0
) -> CropWindow | None:
    """Return the largest crop of `image_size` within `constraints`, positioned to maximise `saliency`.

    The mean of the map `costs`, which has the size of `saliency`, must not exceed 1 in the crop. Return None
    if no crop qualifies.
    """
    map_size = get_image_size(saliency)
    costs = np.broadcast_to(costs, saliency.shape).astype(np.float32)
    for mask in constraints.excluded_masks:
        costs += 2 * saliency.size * (resize_map(mask, map_size) > 0)
    full_size, screen_size = np.array(image_size), np.array(constraints.screen_size)
    exact_size = screen_size * (full_size / screen_size).min()
    while round(exact_size[0]) >= max(1, constraints.min_width_px):
        crop_size = np.rint(exact_size).astype(int).clip(1)
        # Rounding up makes the window on the map contain the crop.
        column_count, row_count = np.ceil(crop_size * map_size / full_size).astype(int)
        is_allowed = _compute_window_means(costs, np.ones((row_count, column_count))) <= 1
        if is_allowed.any():
            weights = np.outer(1 + np.hanning(row_count), 1 + np.hanning(column_count))
            scores = _compute_window_means(saliency, weights)
            row_offsets, column_offsets = (np.abs(np.linspace(-1, 1, length)) for length in scores.shape)
            scores -= _CONFIG.center_bias * (row_offsets[:, None] + column_offsets)
            row, column = np.unravel_index(np.where(is_allowed, scores, -np.inf).argmax(), scores.shape)
            left, top = np.minimum(np.ceil(full_size * (column, row) / map_size), full_size - crop_size)
            return CropWindow(
                slice(int(top), int(top + crop_size[1])), slice(int(left), int(left + crop_size[0]))
            )
        exact_size *= _CONFIG.scale_step
    return None


def _compute_window_means(values: FloatArray, weights: FloatArray) -> FloatArray:
    """Return the mean of `values` under the window `weights`, at each position where it fits."""
    kernel = (weights / weights.sum()).astype(np.float32)
    return np.asarray(cv2.matchTemplate(values.astype(np.float32), kernel, cv2.TM_CCORR))
