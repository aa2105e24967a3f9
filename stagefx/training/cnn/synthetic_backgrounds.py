"""Random backgrounds for augmentation, with the edges and textures of natural images."""

from dataclasses import dataclass

import cv2
import numpy as np

from stagefx.core.arrays import FloatArray, ImageArray


@dataclass(frozen=True)
class SyntheticBackgroundConfig:
    """The ranges of a background's random parameters. An integer range excludes its upper bound."""

    supersampling: int = 2
    color_count_range: tuple[int, int] = (2, 7)
    gradient_cell_range: tuple[int, int] = (1, 5)
    """The rows and the columns of the grid of colours that is interpolated as the base layer."""
    max_sqrt_shape_count: float = 12
    shape_gain_range: tuple[float, float] = (0.5, 1.3)
    log_shape_radius_range: tuple[float, float] = (-4, -0.7)
    """The range of the logarithm of a shape's radius, relative to the image's shorter side."""
    line_width_range_px: tuple[int, int] = (1, 7)
    noise_cell_counts: tuple[int, ...] = (5, 15, 45)
    """The grid size of each octave of smooth noise."""
    max_sqrt_noise_std: float = 6


_CONFIG = SyntheticBackgroundConfig()


def render_random_background(rng: np.random.Generator, width: int, height: int) -> ImageArray:
    """Return a `width` by `height` image of a gradient, shapes of every size and noise, drawn from `rng`."""
    size = np.array([width, height]) * _CONFIG.supersampling
    palette = rng.uniform(0, 255, (rng.integers(*_CONFIG.color_count_range), 3))
    grid_shape = rng.integers(*_CONFIG.gradient_cell_range, size=2).tolist()
    grid = palette[rng.integers(len(palette), size=grid_shape)]
    canvas = cv2.resize(grid.astype(np.float32), size.tolist(), interpolation=cv2.INTER_CUBIC)
    for _ in range(int(rng.uniform(0, _CONFIG.max_sqrt_shape_count) ** 2)):
        _draw_random_shape(rng, canvas, palette)
    for cell_count in _CONFIG.noise_cell_counts:
        noise_std = rng.uniform(0, _CONFIG.max_sqrt_noise_std) ** 2
        noise = rng.normal(0, noise_std, (cell_count, cell_count)).astype(np.float32)
        canvas += cv2.resize(noise, size.tolist(), interpolation=cv2.INTER_CUBIC)[..., None]
    return cv2.resize(canvas, (width, height), interpolation=cv2.INTER_AREA).clip(0, 255).astype(np.uint8)


def _draw_random_shape(rng: np.random.Generator, canvas: FloatArray, palette: FloatArray) -> None:
    size = np.array(canvas.shape[1::-1])
    color = (rng.choice(palette) * rng.uniform(*_CONFIG.shape_gain_range)).tolist()
    radius = min(size) * np.exp(rng.uniform(*_CONFIG.log_shape_radius_range))
    vertices = (rng.uniform(0, size) + rng.normal(0, radius, (4, 2))).astype(np.int32)
    match rng.integers(4):
        case 0:
            cv2.circle(canvas, vertices[0].tolist(), int(radius / 2), color, cv2.FILLED)
        case 1:
            cv2.rectangle(canvas, vertices[0].tolist(), vertices[1].tolist(), color, cv2.FILLED)
        case 2:
            cv2.fillPoly(canvas, [vertices], color)
        case _:
            cv2.polylines(
                canvas, [vertices[:3]], False, color, int(rng.integers(*_CONFIG.line_width_range_px))
            )
