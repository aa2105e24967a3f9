"""Classification of frames, and detection of a lost, frozen, dark or slow camera."""

from collections import deque
from dataclasses import dataclass
from enum import Enum, auto

import cv2
import numpy as np

from stagefx.core.arrays import ImageArray
from stagefx.core.camera_health import CameraHealth, CameraState


@dataclass(frozen=True)
class CameraHealthConfig:
    """The thresholds of `CameraHealthMonitor`."""

    lost_timeout_s: float = 0.7
    """The time without a frame after which the camera is lost."""
    frozen_timeout_s: float = 0.5
    """The duration of identical frames after which the camera is frozen."""
    max_duplicate_s: float = 0.15
    """In dim light some cameras keep their frame rate by sending each frame several times, for this long."""
    dark_level: int = 12
    """A frame is dark if no cell of its thumbnail reaches this value."""
    min_fps: float = 12.0
    """A lower frame rate is slow, whatever the nominal rate."""
    min_nominal_fps_ratio: float = 0.7
    """A frame rate below this fraction of the nominal rate is slow."""
    rate_window_s: float = 2.0
    """The length of history from which the frame rate is measured."""


_CONFIG = CameraHealthConfig()
_SAMPLE_GRID_SIZE, _THUMBNAIL_SIZE = (160, 96), (40, 24)


class FrameVerdict(Enum):
    """Whether a frame is usable, which decides how it is processed."""

    FRESH = auto()
    """A new image, which is tracked."""
    DARK = auto()
    """Too dark to track. It counts as an empty stage."""
    DUPLICATED = auto()
    """A copy that only pads the frame rate. It is skipped."""
    REPEATED = auto()
    """A copy of an image that has been unchanged for over `max_duplicate_s`. `is_evidence` is False."""
    DAMAGED = auto()
    """Decoded from a lost reference frame, so possibly distorted. `is_evidence` is False."""

    @property
    def is_evidence(self) -> bool:
        """Whether the frame shows the current state of the stage."""
        return self in (FrameVerdict.FRESH, FrameVerdict.DARK)


def create_thumbnail(image: ImageArray) -> ImageArray:
    """Return `image` as 40 by 24 cells. Each averages only 16 pixels: cheap, yet robust to sensor noise."""
    samples = cv2.resize(image, _SAMPLE_GRID_SIZE, interpolation=cv2.INTER_NEAREST)
    return np.asarray(cv2.resize(samples, _THUMBNAIL_SIZE, interpolation=cv2.INTER_AREA), np.uint8)


def _is_too_dark(image: ImageArray) -> bool:
    """Return whether every cell of the thumbnail of `image` is below `dark_level`."""
    return bool(create_thumbnail(image).max() < _CONFIG.dark_level)


class CameraHealthMonitor:
    """Derives the health of a source from its frames. It reads no clock: all times are parameters.

    Identical frames are a fault only if `is_live`. `nominal_fps` is the rate requested from the device.
    """

    def __init__(self, now_s: float, is_live: bool = True, nominal_fps: float | None = None) -> None:
        self._is_live, self._nominal_fps = is_live, nominal_fps
        self._received_s = self._changed_s = now_s
        self._image: ImageArray | None = None
        self._is_dark = False
        self._copy_count = 0
        self._distinct_counts: deque[tuple[float, int]] = deque()
        """For each recent frame, its capture time and the number of distinct frames until then."""

    @property
    def is_frozen(self) -> bool:
        """Whether the source has sent only identical frames for `frozen_timeout_s`."""
        return self._received_s - self._changed_s >= _CONFIG.frozen_timeout_s

    def classify_frame(
        self, image: ImageArray, captured_s: float, received_count: int, is_damaged: bool = False
    ) -> FrameVerdict:
        """Record `image`, captured at `captured_s`, and return its verdict.

        `received_count` includes dropped frames, so that they count towards the frame rate. `is_damaged`
        is the decoder's flag.
        """
        previous_image, self._image = self._image, image
        self._is_dark = _is_too_dark(image)
        is_copy = self._is_live and not self._is_dark and _is_identical(image, previous_image)
        self._copy_count += is_copy
        self._record_arrival(captured_s, received_count - self._copy_count)
        if is_copy:
            is_padding = captured_s - self._changed_s < _CONFIG.max_duplicate_s
            return FrameVerdict.DUPLICATED if is_padding else FrameVerdict.REPEATED
        self._changed_s = captured_s
        if is_damaged:
            return FrameVerdict.DAMAGED
        return FrameVerdict.DARK if self._is_dark else FrameVerdict.FRESH

    def get_health(
        self, now_s: float, dropped_count: int = 0, error_message: str | None = None
    ) -> CameraHealth:
        """Return the health at `now_s`, with `dropped_count`. `error_message` explains a lost camera."""
        size = (0, 0) if self._image is None else (self._image.shape[1], self._image.shape[0])
        if now_s - self._received_s > _CONFIG.lost_timeout_s:
            detail = f"Camera lost: {error_message or 'no frames are arriving'}"
            return CameraHealth("lost", detail, 0, size, dropped_count)
        if not self._distinct_counts:
            return CameraHealth()
        (first_s, first_count), (last_s, last_count) = self._distinct_counts[0], self._distinct_counts[-1]
        fps = (last_count - first_count) / (last_s - first_s) if last_s > first_s else 0.0
        state, detail = self._get_state(fps, is_fps_reliable=last_s - first_s > _CONFIG.rate_window_s / 2)
        return CameraHealth(state, detail, fps, size, dropped_count)

    def _record_arrival(self, captured_s: float, distinct_count: int) -> None:
        if captured_s - self._received_s > _CONFIG.lost_timeout_s:
            self._distinct_counts.clear()
        self._received_s = captured_s
        self._distinct_counts.append((captured_s, distinct_count))
        while captured_s - self._distinct_counts[0][0] > _CONFIG.rate_window_s:
            self._distinct_counts.popleft()

    def _get_state(self, fps: float, is_fps_reliable: bool) -> tuple[CameraState, str]:
        if self._is_dark:
            return "too dark", "The stage is too dark to see anyone"
        if self.is_frozen:
            return "frozen", "The camera is frozen: it keeps sending the same picture"
        if is_fps_reliable and self._nominal_fps and fps < _CONFIG.min_nominal_fps_ratio * self._nominal_fps:
            return "slow", f"The camera gives {fps:.0f} frames a second, not {self._nominal_fps:.0f}"
        if is_fps_reliable and fps < _CONFIG.min_fps:
            return "slow", f"The camera gives only {fps:.0f} frames a second"
        return "ok", ""


def _is_identical(image: ImageArray, other: ImageArray | None) -> bool:
    """Return whether `image` and `other` have the same shape and pixels.

    One row is compared first: sensor noise shows in any row, which usually saves the full comparison.
    """
    if other is None or image.shape != other.shape:
        return False
    middle_row = len(image) // 2
    return np.array_equal(image[middle_row], other[middle_row]) and np.array_equal(image, other)
