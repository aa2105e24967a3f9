"""Pixel measurements that decide whether an image is fit to project."""

from dataclasses import dataclass

import cv2
import numpy as np

from stagefx.backgrounds.imaging.cropping import (
    ImageSize,
    compute_gradient_magnitude,
    downscale_image,
    get_image_size,
    resize_image,
)
from stagefx.core.arrays import FloatArray, ImageArray

THUMBNAIL_SIDE_PX = 160
"""The longer side of the thumbnails that the functions here take."""
MAX_UPSCALE = 2
"""The limit on the enlargement of a source. On an 8 m screen at 1080p, its pixels are then 8 mm wide."""


@dataclass(frozen=True)
class QualityConfig:
    """Tuning values for the measurements. Levels are 8-bit, and lengths are in a thumbnail's pixels."""

    edge_percentile: float = 99.7
    detail_sigma_px: float = 3
    min_detail: float = 3.3
    """The mean local contrast below which an image is bare."""
    backdrop_height_fraction: float = 0.7
    """The upper part of an image, which shows the backdrop and not the floor."""
    plain_sigma_px: float = 1.5
    max_plain_contrast: float = 2
    max_black_level: int = 45
    min_white_level: int = 225
    max_plain_fraction: float = 0.7
    max_blank_fraction: float = 0.25
    """The limit on the fraction of a backdrop that is both plain and black or white."""
    duplicate_scales: tuple[float, ...] = (0.64, 0.72, 0.8, 0.9, 1, 1.11, 1.25, 1.39, 1.56)
    duplicate_side_px: int = 64
    duplicate_margin_fraction: float = 0.2
    min_duplicate_correlation: float = 0.8


_CONFIG = QualityConfig()


def compute_upscale(image_size: ImageSize, screen_size: ImageSize) -> float:
    """Return the factor by which `image_size` must be scaled to cover `screen_size`."""
    return max(screen_size[0] / image_size[0], screen_size[1] / image_size[1])


def measure_sharpness(image: ImageArray) -> float:
    """Return the strength of the edges of `image`, relative to their strength after a slight blur.

    `image` has the screen's size, and is measured at `1 / MAX_UPSCALE` of that. The result is near 1 for a
    blurred or previously enlarged image, and above 1.5 for a sharp one.
    """
    reduced = downscale_image(image, max(get_image_size(image)) // MAX_UPSCALE)
    gray = cv2.cvtColor(reduced, cv2.COLOR_RGB2GRAY).astype(np.float32)
    strength, blurred_strength = (
        np.percentile(compute_gradient_magnitude(version), _CONFIG.edge_percentile)
        for version in (gray, cv2.GaussianBlur(gray, (0, 0), 1))
    )
    return float(strength / (blurred_strength + 1e-3))


def measure_detail(thumbnail: ImageArray) -> float:
    """Return the mean local contrast of `thumbnail`, in 8-bit levels."""
    return float(np.abs(_apply_high_pass(thumbnail, _CONFIG.detail_sigma_px)).mean())


def is_bare(thumbnail: ImageArray) -> bool:
    """Return whether `thumbnail` has as little detail as a wall or a floor."""
    return measure_detail(thumbnail) < _CONFIG.min_detail


def has_plain_backdrop(thumbnail: ImageArray) -> bool:
    """Return whether so much of `thumbnail` is plain that it would be bare without its people."""
    backdrop = thumbnail[: max(1, round(_CONFIG.backdrop_height_fraction * len(thumbnail)))]
    contrasts = np.abs(_apply_high_pass(backdrop, _CONFIG.plain_sigma_px)).max(2)
    is_plain = contrasts < _CONFIG.max_plain_contrast
    is_blank = (backdrop.max(2) < _CONFIG.max_black_level) | (backdrop.min(2) > _CONFIG.min_white_level)
    return bool(
        is_plain.mean() > _CONFIG.max_plain_fraction
        or (is_plain & is_blank).mean() > _CONFIG.max_blank_fraction
    )


def is_near_duplicate(thumbnail: ImageArray, other_thumbnail: ImageArray) -> bool:
    """Return whether `thumbnail` is a cropped, mirrored or recoloured copy of `other_thumbnail`."""

    def extract_structure(image: ImageArray, scale: float) -> FloatArray:
        size = round(scale * _CONFIG.duplicate_side_px), round(scale * _CONFIG.duplicate_side_px)
        return _apply_high_pass(resize_image(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), size), 2)

    margin_px = round(_CONFIG.duplicate_margin_fraction * _CONFIG.duplicate_side_px)
    center = extract_structure(thumbnail, 1)[margin_px:-margin_px, margin_px:-margin_px]
    # The correlation with a uniform template is undefined.
    return float(center.std()) > 1 and any(
        cv2.matchTemplate(extract_structure(other_thumbnail, scale), template, cv2.TM_CCOEFF_NORMED).max()
        > _CONFIG.min_duplicate_correlation
        for scale in _CONFIG.duplicate_scales
        for template in (center, np.ascontiguousarray(center[:, ::-1]))
    )


def _apply_high_pass(image: ImageArray, sigma_px: float) -> FloatArray:
    levels = image.astype(np.float32)
    return levels - cv2.GaussianBlur(levels, (0, 0), sigma_px)
