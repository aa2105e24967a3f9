"""A performer's outline in one frame. Importing this module loads no NumPy."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from stagefx.core.arrays import FloatArray, ImageArray

MAX_ECHO_DELAY_S = 1.2
"""The age of the oldest silhouette that the projector displays while its performer is tracked."""


@dataclass(frozen=True, slots=True)
class Silhouette:
    """A performer's segmentation mask."""

    mask: ImageArray
    """255 inside the body."""
    mask_to_frame: FloatArray
    """The 2 by 3 affine map from the mask's pixels to fractions of the frame."""
    pixels: ImageArray | None = None
    """The frame's pixels under `mask`, as premultiplied BGRA of the same size. Only `live` needs them."""
