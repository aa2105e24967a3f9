"""Non-blocking access to the latest frame of a source, with recovery from failures and stalls."""

import re
import threading
from dataclasses import replace
from pathlib import Path

import cv2

from stagefx.camera.sources.base import CapturedFrame, FrameSource, VideoFileSource
from stagefx.camera.sources.device import DeviceSource
from stagefx.camera.sources.network_stream import NetworkStreamSource
from stagefx.core.clock import get_time_s
from stagefx.core.errors import ErrorCode, StagefxError
from stagefx.show.camera_source import classify_source

RETRY_INTERVAL_S = 0.2
STALL_TIMEOUT_S = 1.0
OPEN_TIMEOUT_S = 10.0
MAX_BLOCKED_THREADS = 4


def open_source(name: str, identity: str | None = None, start_s: float = 0.0) -> FrameSource:
    """Return the source for `name`: a camera's index or name, a stream's URL or a video file.

    `identity` and `start_s` let a restarted process resume with the same device or playback position.
    """
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)  # The source reports its own errors.
    match classify_source(name, Path()):
        case "stream":
            return NetworkStreamSource(name)
        case "file":
            return VideoFileSource(Path(name), start_s)
        case "device_name":
            return DeviceSource(name, identity)
        case "device_index":
            return DeviceSource(_parse_device_index(name), identity)


def _parse_device_index(name: str) -> int:
    """Return the camera index of `name`, which is a number, a /dev/video path or a symbolic link to one."""
    device_path = str(Path(name).resolve()) if name.startswith("/dev/") else name
    if index_match := re.fullmatch(r"(?:/dev/video)?([0-9]{1,4})", device_path):
        return int(index_match[1])
    raise StagefxError(
        f"{name} {'is not a camera' if Path(name).exists() else 'does not exist'}",
        code=ErrorCode.DEVICE_UNAVAILABLE,
        remedy="give the number or name of a camera that is plugged in",
    )


class CameraReader:
    """Reads `source` on a thread and buffers one frame. A live source that fails or stalls is reopened."""

    def __init__(self, source: FrameSource, rotation_deg: int = 0) -> None:
        self.source = source
        self.rotation_deg = rotation_deg
        """The clockwise rotation of each frame that `read_latest` returns."""
        self.received_count = 0
        self.dropped_count = 0
        """The number of frames that a newer frame replaced before they were read."""
        self.error: StagefxError | None = None
        """The source's last failure, until it delivers a frame again."""
        self._condition = threading.Condition()
        self._latest_frame: CapturedFrame | None = None
        self._is_exhausted = False
        self._threads: list[threading.Thread] = []
        self._stop_event = threading.Event()
        self.reopen_source()

    @property
    def error_message(self) -> str | None:
        """The text of `error`, with its remedy."""
        return str(error) if (error := self.error) else None

    @property
    def has_ended(self) -> bool:
        """Whether a source that is not live has ended, and its last frame has been read."""
        with self._condition:
            return self._is_exhausted and self._latest_frame is None

    def read_latest(self, timeout_s: float) -> CapturedFrame | None:
        """Return the latest unread frame, or None if none arrives within `timeout_s`."""
        with self._condition:
            self._condition.wait_for(lambda: self._latest_frame is not None or self._is_exhausted, timeout_s)
            frame, self._latest_frame = self._latest_frame, None
        if self.source.is_live and get_time_s() > self._deadline_s:
            self.reopen_source()
        return frame and replace(frame, rotation_deg=self.rotation_deg)

    def reopen_source(self) -> None:
        """Open the source on a new thread. A blocked read cannot be interrupted, so its thread is abandoned.

        Raises `StagefxError` if `MAX_BLOCKED_THREADS` abandoned threads are still blocked.
        """
        self._threads = [thread for thread in self._threads if thread.is_alive()]
        if len(self._threads) >= MAX_BLOCKED_THREADS:
            raise StagefxError(
                f"the camera's driver does not answer after {len(self._threads)} attempts",
                code=ErrorCode.DEVICE_UNAVAILABLE,
                remedy="unplug the camera and plug it in again",
            )
        self._stop_event.set()
        self._stop_event = threading.Event()
        self._deadline_s = get_time_s() + OPEN_TIMEOUT_S
        self._threads.append(
            threading.Thread(target=self._read_with_retry, args=(self._stop_event,), daemon=True)
        )
        self._threads[-1].start()

    def close(self) -> None:
        """Stop reading, without waiting for the thread to end."""
        self._stop_event.set()

    def _read_with_retry(self, stop_event: threading.Event) -> None:
        while not stop_event.is_set():
            try:
                self._buffer_frames(stop_event)
            except StagefxError as error:
                self.error = error
            except TimeoutError:
                pass  # A timeout gives no cause, and the health monitor reports it as a lost camera.
            if not self.source.is_live:
                with self._condition:
                    self._is_exhausted = True
                    self._condition.notify()
                return
            if not stop_event.wait(RETRY_INTERVAL_S):
                self._deadline_s = get_time_s() + OPEN_TIMEOUT_S

    def _buffer_frames(self, stop_event: threading.Event) -> None:
        for frame in self.source.read_frames():
            with self._condition:
                if stop_event.is_set():
                    return
                self.received_count += 1
                self.dropped_count += self._latest_frame is not None
                self._latest_frame, self.error = frame, None
                self._deadline_s = get_time_s() + STALL_TIMEOUT_S
                self._condition.notify()
