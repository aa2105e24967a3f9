"""Conversion between sRGB and Björn Ottosson's Oklab, in which distances approximate perceived differences.

Colours are on the last axis, and sRGB values run from 0 to 1.
"""

import numpy as np
from numpy.typing import ArrayLike

from stagefx.core.arrays import FloatArray

_LINEAR_TO_LMS = np.array(
    [
        [0.4122214708, 0.5363325363, 0.0514459929],
        [0.2119034982, 0.6806995451, 0.1073969566],
        [0.0883024619, 0.2817188376, 0.6299787005],
    ]
)
_LMS_TO_OKLAB = np.array(
    [
        [0.2104542553, 0.7936177850, -0.0040720468],
        [1.9779984951, -2.4285922050, 0.4505937099],
        [0.0259040371, 0.7827717662, -0.8086757660],
    ]
)


def convert_to_oklab(srgb: ArrayLike) -> FloatArray:
    """Return the Oklab coordinates of `srgb`."""
    encoded = np.clip(srgb, 0, 1)
    linear = np.where(encoded <= 0.04045, encoded / 12.92, ((encoded + 0.055) / 1.055) ** 2.4)
    return np.cbrt(linear @ _LINEAR_TO_LMS.T) @ _LMS_TO_OKLAB.T


def convert_to_srgb(oklab: ArrayLike) -> FloatArray:
    """Return the sRGB values of `oklab`, clipped to the gamut."""
    lms = (np.asarray(oklab) @ np.linalg.inv(_LMS_TO_OKLAB).T) ** 3
    linear = (lms @ np.linalg.inv(_LINEAR_TO_LMS).T).clip(0, 1)
    return np.where(linear <= 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)
