"""Arithmetic on fields: float32 arrays with one value for each pixel."""

import cv2
import numpy as np
from numpy.typing import ArrayLike

from stagefx.core.arrays import FloatArray

type Field = FloatArray | float

_MAX_DIRECT_SIGMA_PX = 4
"""A wider blur is computed at a reduced resolution."""


def smooth_step(start: Field, end: Field, values: Field) -> FloatArray:
    """Return a smooth transition from 0, where `values` equals `start`, to 1, where it equals `end`."""
    fraction = np.clip((values - start) * (1 / (end - start)), 0, 1)
    return fraction * fraction * (3 - 2 * fraction)


def mix_fields(first: Field, second: Field, fraction: Field) -> FloatArray:
    """Return the linear interpolation from `first` to `second` at `fraction`."""
    return np.asarray(first + (second - first) * fraction, np.float32)


def compute_bell(distance: Field, width: Field) -> FloatArray:
    """Return a Gaussian of `distance` that is 1 at 0 and 1/e at `width`."""
    # The limit avoids denormal results, which are many times slower.
    return np.exp(-np.minimum(np.square(distance / width, dtype=np.float32), 30))


def wrap_coordinate(values: FloatArray, period: float) -> FloatArray:
    """Return the signed offset of `values` from the nearest multiple of `period`."""
    return values - period * np.rint(values * (1 / period))


def resize_field(field: FloatArray, shape: tuple[int, ...]) -> FloatArray:
    """Return the 2D `field` resampled to `shape`, which is rows and columns."""
    interpolation = cv2.INTER_AREA if shape[0] < field.shape[0] else cv2.INTER_LINEAR
    return cv2.resize(field, (shape[1], shape[0]), interpolation=interpolation)


def blur_field(field: FloatArray, sigma_px: float) -> FloatArray:
    """Return the 2D `field` after a Gaussian blur of `sigma_px`."""
    if sigma_px <= _MAX_DIRECT_SIGMA_PX or min(field.shape) < 2:
        return cv2.GaussianBlur(field, (0, 0), max(sigma_px, 0.1))
    reduced = resize_field(field, (field.shape[0] // 2, field.shape[1] // 2))
    return resize_field(blur_field(reduced, sigma_px / 2), field.shape)


def sample_field(field: FloatArray, columns: ArrayLike, rows: ArrayLike) -> FloatArray:
    """Return the 2D `field` interpolated at `columns` and `rows`, which broadcast together."""
    maps = np.broadcast_arrays(np.atleast_2d(columns), np.atleast_2d(rows))
    column_map, row_map = (np.ascontiguousarray(values, np.float32) for values in maps)
    return cv2.remap(field, column_map, row_map, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
