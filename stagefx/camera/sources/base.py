"""The interface of a frame source, and the sources that play stored frames in real time."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import override

import cv2
import numpy as np

from stagefx.camera.rotation import rotate_image
from stagefx.camera.video_reader import TimestampedFrame, VideoReader
from stagefx.core.arrays import ImageArray
from stagefx.core.clock import get_time_s


@dataclass(frozen=True, slots=True)
class CapturedFrame:
    """One frame as its source delivered it."""

    captured_s: float
    content: ImageArray | bytes
    """A JPEG stays compressed, so that a dropped frame costs no decoding."""
    rotation_deg: int = 0
    """The clockwise rotation that `decode_image` applies."""
    is_damaged: bool = False
    """The frame depends on lost video data, so it may be distorted."""

    @property
    def is_compressed(self) -> bool:
        return isinstance(self.content, bytes)

    def decode_image(self, at_half_size: bool = False) -> ImageArray | None:
        """Return the rotated BGR image, or None for a corrupt JPEG. `at_half_size` applies only to a JPEG."""
        if not isinstance(self.content, bytes):
            return rotate_image(self.content, self.rotation_deg)
        flags = cv2.IMREAD_REDUCED_COLOR_2 if at_half_size else cv2.IMREAD_COLOR
        image = cv2.imdecode(np.frombuffer(self.content, np.uint8), flags)
        return None if image is None else rotate_image(np.asarray(image, np.uint8), self.rotation_deg)


class FrameSource(ABC):
    """A blocking source of frames. `CameraReader` confines the blocking to a thread."""

    is_live = True
    """A live source neither ends nor repeats a frame, unless it has a fault."""
    should_reopen_when_frozen = False
    nominal_fps: float | None = None
    """The frame rate that was requested from the device."""
    identity: str | None = None
    """The key that finds the same device after it has been reconnected."""

    @abstractmethod
    def read_frames(self) -> Iterator[CapturedFrame]:
        """Open the source and yield its frames.

        Raises `StagefxError` if it cannot be opened, and `TimeoutError` if it sends no data.
        """


FrameSourceFactory = Callable[[], FrameSource]


class ImageSequenceSource(FrameSource):
    """Plays the images `frames` at the constant rate `fps`."""

    is_live = False

    def __init__(self, frames: Iterable[ImageArray], fps: float) -> None:
        self._images, self._fps = frames, fps

    @override
    def read_frames(self) -> Iterator[CapturedFrame]:
        return _play_in_real_time(
            TimestampedFrame(index, index / self._fps, image) for index, image in enumerate(self._images)
        )


class VideoFileSource(FrameSource):
    """Plays the video file `path` by its own timestamps from `start_s`, where a restarted process resumes."""

    is_live = False

    def __init__(self, path: Path, start_s: float = 0.0) -> None:
        self._video, self._start_s = VideoReader(path), start_s

    @override
    def read_frames(self) -> Iterator[CapturedFrame]:
        return _play_in_real_time(self._video.read_frames(self._start_s))


def _play_in_real_time(frames: Iterable[TimestampedFrame]) -> Iterator[CapturedFrame]:
    """Yield each of `frames` when it is due.

    A late frame gets the current time, so that a slow disk or renderer is not counted as camera latency.
    """
    origin_s = None
    for frame in frames:
        if origin_s is None:
            origin_s = get_time_s() - frame.at_s
        time.sleep(max(0.0, origin_s + frame.at_s - get_time_s()))
        yield CapturedFrame(get_time_s(), frame.image, is_damaged=frame.is_damaged)
