"""Extracting an image's dominant colours, ordered by their suitability for stage lighting."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from stagefx.core.arrays import ImageArray


@dataclass(frozen=True)
class PaletteConfig:
    """Tuning values for clustering and ranking colours. Colour values are 8-bit levels."""

    max_color_count: int = 5
    min_alpha: int = 128
    sample_count: int = 20_000
    cluster_count: int = 16
    kmeans_threshold: int = 20
    """Pillow's `kmeans` argument."""
    min_cluster_size: int = 100
    min_color_distance: float = 48
    """The Euclidean distance in RGB from every colour that is already selected."""
    brightness_weight: float = 0.15
    """The weight of brightness in a colour's score, relative to that of chroma."""
    vividness_offset: float = 2
    brightness_offset: float = 5.0
    """The two offsets give black a small positive score."""
    full_brightness: float = 100
    """A darker colour's score falls with the square of its brightness."""


_CONFIG = PaletteConfig()


def extract_hex_palette(image: Image.Image) -> tuple[str, ...]:
    """Return the dominant colours of `image` as `#rrggbb` strings, ignoring its transparent pixels."""
    pixels = np.asarray(image.convert("RGBA")).reshape(-1, 4)
    return format_hex_colors(find_dominant_colors(pixels[pixels[:, 3] >= _CONFIG.min_alpha, :3]))


def format_hex_colors(colors: ImageArray) -> tuple[str, ...]:
    """Return the RGB rows `colors` as `#rrggbb` strings."""
    return tuple(f"#{bytes(color).hex()}" for color in colors)


def find_dominant_colors(pixels: ImageArray) -> ImageArray:
    """Return the dominant colours of `pixels` as RGB rows; black if there are no pixels.

    A fixture cannot emit black, so vivid colours rank above frequent ones.
    """
    pixels = pixels.reshape(-1, 3)
    if not len(pixels):
        return np.zeros((1, 3), np.uint8)
    samples = pixels[np.random.default_rng(0).integers(len(pixels), size=_CONFIG.sample_count)]
    quantized = Image.fromarray(samples[None]).quantize(
        _CONFIG.cluster_count, Image.Quantize.MAXCOVERAGE, kmeans=_CONFIG.kmeans_threshold
    )
    colors = np.reshape(quantized.getpalette() or (), (-1, 3))
    cluster_sizes = np.bincount(np.asarray(quantized).ravel(), minlength=len(colors))
    chroma, brightness = np.ptp(colors, axis=1), colors.max(1)
    vividness = chroma + _CONFIG.brightness_weight * brightness + _CONFIG.vividness_offset
    visibility = (brightness + _CONFIG.brightness_offset).clip(max=_CONFIG.full_brightness) ** 2
    selected_colors: list[ImageArray] = []
    for index in np.argsort(-(np.sqrt(cluster_sizes) * vividness * visibility)):
        distances = (np.linalg.norm(colors[index] - color) for color in selected_colors)
        is_distinct = all(distance > _CONFIG.min_color_distance for distance in distances)
        if is_distinct and cluster_sizes[index] > _CONFIG.min_cluster_size:
            selected_colors.append(colors[index])
    return np.array(selected_colors[: _CONFIG.max_color_count], np.uint8)
