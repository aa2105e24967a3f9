"""Background subtraction. It uses no body model, so that wings, masks and skirts stay in the foreground."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from stagefx.core.arrays import FloatArray, ImageArray


@dataclass(frozen=True)
class ForegroundConfig:
    """Tuning values for background subtraction. Colour distances are in CIELAB units."""

    lightness_weight: float = 0.5
    """Below 1, so that soft shadows stay in the background."""
    color_threshold_range: tuple[float, float] = (4.0, 9.0)
    """The foreground's minimum distance from the background, in a clean image and in a noisy one."""
    noise_multiplier: float = 5
    """Within that range, the threshold is this multiple of the median distance."""
    area_fraction_range: tuple[float, float] = (0.003, 0.6)
    """A mask that covers less or more of the image is rejected."""
    max_border_fraction: float = 0.12
    """A mask that covers more of the top, left and right borders is rejected."""
    min_component_ratio: float = 1 / 8
    """A connected component is noise if it is smaller than this fraction of the largest."""
    min_retained_fraction: float = 0.8
    """A mask is rejected if less of it remains after the noise is removed."""
    merge_kernel_px: int = 5
    """The dilation that joins nearby components."""
    closing_kernel_px: int = 3
    thumbnail_size: tuple[int, int] = (32, 32)
    """The size at which an image is compared with those of the empty stage."""
    side_margin_count: int = 20
    """A wall's colour is sampled in a margin on each side, of which this many would fill the width."""
    fit_iteration_count: int = 5
    pixel_stride: int = 3
    """The subsampling for the fit of a wall and for the noise estimate."""


_CONFIG = ForegroundConfig()


def find_foreground_mask(image: ImageArray, empty_stages: Sequence[ImageArray]) -> ImageArray | None:
    """Return a mask of where `image` differs from the nearest of `empty_stages`, or from a plain wall.

    Return None if neither is its background.
    """
    colors = _convert_to_lab(image)
    if empty_stages:
        mask = _threshold_difference(colors - _convert_to_lab(_match_empty_stage(image, empty_stages)))
        if mask is not None:
            return mask
    return _threshold_difference(colors - _fit_background_model(colors))


def _match_empty_stage(image: ImageArray, empty_stages: Sequence[ImageArray]) -> FloatArray:
    """Return the one of `empty_stages` that is nearest to `image`, at its size and exposure."""
    thumbnail = _create_thumbnail(image)
    nearest = min(empty_stages, key=lambda stage: cv2.norm(_create_thumbnail(stage), thumbnail, cv2.NORM_L1))
    stage = cv2.resize(nearest, image.shape[1::-1], interpolation=cv2.INTER_AREA)
    # The camera's automatic exposure changes when a performer enters.
    gain = np.median((thumbnail + 1.0) / (_create_thumbnail(stage) + 1.0), axis=(0, 1))
    return (stage * gain).clip(0, 255)


def _create_thumbnail(image: ImageArray) -> ImageArray:
    return cv2.resize(image, _CONFIG.thumbnail_size, interpolation=cv2.INTER_NEAREST)


def _convert_to_lab(image: ImageArray | FloatArray) -> FloatArray:
    colors = cv2.cvtColor(cv2.blur(image.astype(np.float32) / 255, (2, 2)), cv2.COLOR_BGR2Lab)
    return colors * np.array([_CONFIG.lightness_weight, 1, 1], np.float32)


def _fit_background_model(colors: FloatArray) -> FloatArray:
    """Return a smooth model of the background of `colors`.

    Each row is interpolated between its two ends, which allows for a floor. A polynomial, fitted to the
    inliers, adds uneven illumination.
    """
    height, width = colors.shape[:2]
    margin_px, stride = max(1, width // _CONFIG.side_margin_count), _CONFIG.pixel_stride
    left, right = (
        np.median(side, axis=1, keepdims=True) for side in (colors[:, :margin_px], colors[:, -margin_px:])
    )
    y, x = np.meshgrid(np.linspace(-1, 1, height), np.linspace(-1, 1, width), indexing="ij")
    wall = left + (right - left) * (x[..., None] + 1) / 2
    basis = np.stack([(1 - x * x) * term for term in (1, x, y, x * x, y * y)], axis=-1)
    design_matrix = basis[::stride, ::stride].reshape(-1, basis.shape[-1])
    residuals = (colors - wall)[::stride, ::stride].reshape(-1, 3)
    coefficients = np.zeros((basis.shape[-1], 3))
    for _ in range(_CONFIG.fit_iteration_count):
        errors = np.linalg.norm(residuals - design_matrix @ coefficients, axis=1)
        is_inlier = errors < np.mean(_CONFIG.color_threshold_range)
        coefficients = np.linalg.lstsq(design_matrix[is_inlier], residuals[is_inlier])[0]
    return wall + basis @ coefficients


def _threshold_difference(difference: FloatArray) -> ImageArray | None:
    """Return a 0 or 255 mask of where the norm of `difference` exceeds a noise-adaptive threshold.

    Return None if the mask violates `area_fraction_range`, `max_border_fraction` or `min_retained_fraction`.
    """
    distances = np.linalg.norm(difference, axis=2)
    noise_level = np.median(distances[:: _CONFIG.pixel_stride, :: _CONFIG.pixel_stride])
    threshold = np.clip(_CONFIG.noise_multiplier * noise_level, *_CONFIG.color_threshold_range)
    mask = (distances > threshold).astype(np.uint8)
    border = np.concatenate([mask[0], mask[:, 0], mask[:, -1]])
    min_area_fraction, max_area_fraction = _CONFIG.area_fraction_range
    if border.mean() > _CONFIG.max_border_fraction or not min_area_fraction < mask.mean() < max_area_fraction:
        return None
    merged_mask = cv2.dilate(mask, np.ones((_CONFIG.merge_kernel_px,) * 2, np.uint8))
    _, component_labels, stats, _ = cv2.connectedComponentsWithStats(merged_mask)
    areas = stats[1:, cv2.CC_STAT_AREA]
    retained_indexes = np.flatnonzero(areas > areas.max() * _CONFIG.min_component_ratio)
    if areas[retained_indexes].sum() < _CONFIG.min_retained_fraction * areas.sum():
        return None
    mask = mask * np.isin(component_labels, retained_indexes + 1)
    closing_kernel = np.ones((_CONFIG.closing_kernel_px,) * 2, np.uint8)
    return cv2.morphologyEx(mask, cv2.MORPH_CLOSE, closing_kernel) * np.uint8(255)
