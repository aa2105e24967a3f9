"""Where projected people were recently rejected."""

import math
from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

from stagefx.core.arrays import ImageArray
from stagefx.vision.preprocessing.crops import RotatedCrop


@dataclass(frozen=True, slots=True)
class RejectionHistoryConfig:
    """How long a rejection lasts, and how closely another body must coincide with it."""

    lifetime_frames: int = 15
    """Counted in frames that contain a body. It bridges the frames of a video that match no template."""
    max_offset_ratio: float = 0.2
    """The distance between the centres, in crop sides."""
    max_size_ratio: float = 1.4


class _Rejection(NamedTuple):
    frame_index: int
    x: float
    y: float
    side: float
    """In frame widths, like `x` and `y`, since a camera's decode scale varies."""


class RejectionHistory:
    """The positions and sizes of the bodies that were rejected in the latest frames."""

    def __init__(self, config: RejectionHistoryConfig | None = None) -> None:
        self._config = config or RejectionHistoryConfig()
        self._rejections: deque[_Rejection] = deque()
        self._image: ImageArray | None = None
        self._frame_index = 0

    def record_rejection(self, image: ImageArray, crop: RotatedCrop) -> None:
        """Record that the body in `crop` of `image` is projected."""
        self._rejections.append(self._normalize_crop(image, crop))

    def contains_crop(self, image: ImageArray, crop: RotatedCrop) -> bool:
        """Return whether the body in `crop` of `image` coincides with a recent rejection."""
        config, body = self._config, self._normalize_crop(image, crop)
        while (
            self._rejections and self._frame_index - self._rejections[0].frame_index > config.lifetime_frames
        ):
            self._rejections.popleft()
        return any(
            math.hypot(body.x - rejection.x, body.y - rejection.y) <= config.max_offset_ratio * rejection.side
            and max(body.side, rejection.side) <= config.max_size_ratio * min(body.side, rejection.side)
            for rejection in self._rejections
        )

    def _normalize_crop(self, image: ImageArray, crop: RotatedCrop) -> _Rejection:
        """Return `crop` in frame widths, and count a new frame if `image` is not the previous one."""
        if image is not self._image:
            self._image, self._frame_index = image, self._frame_index + 1
        width = image.shape[1]
        return _Rejection(self._frame_index, crop.x / width, crop.y / width, crop.side_px / width)
