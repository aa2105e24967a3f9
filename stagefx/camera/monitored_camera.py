"""The first stage of the live frame loop: decoding the latest frame and classifying it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from stagefx.camera.decode_scale import DecodeScaleSelector
from stagefx.camera.health_monitor import CameraHealthMonitor, FrameVerdict
from stagefx.camera.reader import CameraReader
from stagefx.core.arrays import ImageArray
from stagefx.core.camera_health import CameraHealth
from stagefx.core.clock import get_time_s
from stagefx.core.observations import VisionRequirements
from stagefx.core.performer import Performer

MIN_REOPEN_INTERVAL_S = 1.0


class ClassifiedFrame(NamedTuple):
    """A decoded frame of a camera or a video file, with its health verdict."""

    sequence_number: int
    """The frame's 0-based number, which also counts dropped and skipped frames."""
    at_s: float
    image: ImageArray
    verdict: FrameVerdict


class MonitoredCamera:
    """Decodes the frames of `reader`, tracks its health, and reopens a frozen device.

    If `allow_half_size`, JPEG frames are decoded at half size while all `max_performers` are large enough.
    """

    def __init__(self, reader: CameraReader, max_performers: int, allow_half_size: bool = True) -> None:
        self.reader = reader
        self.full_size = (0, 0)
        """The width and height of the latest frame, as if it had been decoded at full size."""
        self._allow_half_size = allow_half_size
        self._scale_selector = DecodeScaleSelector(max_performers)
        self._monitor = CameraHealthMonitor(get_time_s(), reader.source.is_live, reader.source.nominal_fps)
        self._reopened_s = 0.0

    def read_frame(self, timeout_s: float, requirements: VisionRequirements) -> ClassifiedFrame | None:
        """Return the latest frame, at the resolution that `requirements` needs.

        Returns None if no frame arrives within `timeout_s`, or if it is undecodable or a duplicate.
        """
        if (captured := self.reader.read_latest(timeout_s)) is None:
            return None
        is_halved = (
            self._allow_half_size
            and captured.is_compressed
            and self._scale_selector.is_half_size_sufficient(requirements)
        )
        if (image := captured.decode_image(is_halved)) is None:
            return None
        scale = 2 if is_halved else 1
        self.full_size = (scale * image.shape[1], scale * image.shape[0])
        received_count = self.reader.received_count
        verdict = self._monitor.classify_frame(
            image, captured.captured_s, received_count, captured.is_damaged
        )
        self._reopen_frozen_source()
        if verdict is FrameVerdict.DUPLICATED:
            return None
        return ClassifiedFrame(received_count - 1, captured.captured_s, image, verdict)

    def update_decode_scale(self, performers: Sequence[Performer]) -> None:
        """Choose the resolution of the next frame from the sizes of `performers` in the latest one."""
        self._scale_selector.update(performers, self.full_size)

    def get_health(self) -> CameraHealth:
        """Return the camera's current health, with the full frame size."""
        health = self._monitor.get_health(get_time_s(), self.reader.dropped_count, self.reader.error_message)
        return replace(health, size=self.full_size)

    def _reopen_frozen_source(self) -> None:
        is_stuck = self._monitor.is_frozen and self.reader.source.should_reopen_when_frozen
        if is_stuck and (now_s := get_time_s()) - self._reopened_s > MIN_REOPEN_INTERVAL_S:
            self._reopened_s = now_s
            self.reader.reopen_source()
