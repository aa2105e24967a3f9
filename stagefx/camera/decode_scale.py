"""The choice between decoding a JPEG frame at full size and at half size, which takes a third less time."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stagefx.core.observations import VisionRequirements
from stagefx.core.performer import Performer


@dataclass(frozen=True)
class DecodeScaleConfig:
    """The thresholds of `DecodeScaleSelector`. Sizes are a performer's longer side at full resolution."""

    enter_size_px: int = 460
    """The pose model's input is 256 pixels, across a crop that is a quarter larger than the performer."""
    exit_size_px: int = 410
    """Lower than `enter_size_px`, for hysteresis."""
    min_frame_count: int = 15
    """The number of consecutive frames of large performers before the size is halved."""


_CONFIG = DecodeScaleConfig()


class DecodeScaleSelector:
    """Selects half size while all `max_performers` are tracked and their crops are downscaled anyway."""

    def __init__(self, max_performers: int) -> None:
        self._max_performers = max_performers
        self._large_frame_count = 0

    def is_half_size_sufficient(self, requirements: VisionRequirements) -> bool:
        """Return whether half size loses nothing that `requirements` needs. Hands need full resolution."""
        return self._large_frame_count >= _CONFIG.min_frame_count and not requirements.hands

    def update(self, performers: Sequence[Performer], full_size: tuple[int, int]) -> None:
        """Record the `performers` of one frame, whose unreduced width and height are `full_size`."""
        is_halving = self._large_frame_count >= _CONFIG.min_frame_count
        min_size_px = _CONFIG.exit_size_px if is_halving else _CONFIG.enter_size_px
        are_all_large = len(performers) == self._max_performers and all(
            _measure_size_px(performer, full_size) >= min_size_px for performer in performers
        )
        self._large_frame_count = self._large_frame_count + 1 if are_all_large else 0


def _measure_size_px(performer: Performer, frame_size: tuple[int, int]) -> float:
    if performer.keypoints is None:
        return 0.0
    return float((np.ptp(performer.keypoints.fractions[:, :2], axis=0) * frame_size).max())
