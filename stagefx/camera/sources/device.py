"""A camera that is attached to this machine."""

from collections.abc import Iterator, Mapping
from typing import override

import cv2
import numpy as np
from cv2_enumerate_cameras import enumerate_cameras, supported_backends

from stagefx.camera.sources.base import CapturedFrame, FrameSource
from stagefx.core.clock import get_time_s
from stagefx.core.errors import ErrorCode, StagefxError

REQUESTED_WIDTH_PX, REQUESTED_HEIGHT_PX, REQUESTED_FPS = 1280, 720, 30.0
_NATIVE_BACKENDS = (cv2.CAP_V4L2, cv2.CAP_DSHOW, cv2.CAP_AVFOUNDATION)
_BACKEND = next((backend for backend in _NATIVE_BACKENDS if backend in supported_backends), cv2.CAP_ANY)


def list_attached_cameras() -> dict[int, str]:
    """Return each attached camera's identity by index: its name, with the USB vendor and product IDs."""
    return {
        camera.index: camera.name
        if camera.vid is None
        else f"{camera.name} ({camera.vid:04x}:{camera.pid:04x})"
        for camera in enumerate_cameras(_BACKEND)
    }


def find_camera_index(name: str, cameras: Mapping[int, str]) -> int:
    """Return the index of the only one of `cameras` whose identity contains `name`, ignoring case."""
    matches = [index for index, identity in cameras.items() if name.casefold() in identity.casefold()]
    exact_matches = [index for index in matches if cameras[index].casefold() == name.casefold()]
    if len(matches := exact_matches or matches) == 1:
        return matches[0]
    if matches:
        listing = _format_cameras({index: cameras[index] for index in matches})
        raise StagefxError(
            f'"{name}" matches {len(matches)} cameras ({listing})',
            code=ErrorCode.INVALID_ARGUMENT,
            remedy="use the number of one",
        )
    raise StagefxError(
        f'there is no camera named "{name}" ({_format_cameras(cameras)}), and that file does not exist',
        code=ErrorCode.DEVICE_UNAVAILABLE,
        remedy="plug the camera in, or correct the name",
    )


def _format_cameras(cameras: Mapping[int, str]) -> str:
    return ", ".join(f"{index} is {name}" for index, name in sorted(cameras.items())) or "none is plugged in"


class DeviceSource(FrameSource):
    """A camera opened first by `index_or_name`, then by `identity`, since a replug can change its index."""

    should_reopen_when_frozen = True
    nominal_fps = REQUESTED_FPS

    def __init__(self, index_or_name: int | str, identity: str | None = None) -> None:
        self._index_or_name, self.identity = index_or_name, identity
        self._expected_match_count = 1
        """The most cameras seen with this identity. With fewer, the missing one may be this one."""

    @override
    def read_frames(self) -> Iterator[CapturedFrame]:
        index = self._resolve_index(list_attached_cameras())
        device = cv2.VideoCapture(index, _BACKEND)
        if not device.isOpened():
            raise StagefxError(
                f"cannot open camera {index}, {self.identity}",
                code=ErrorCode.DEVICE_UNAVAILABLE,
                remedy="close other programs that use it, and check that this one is allowed to",
            )
        # USB 2 limits uncompressed 720p to 10 frames a second.
        device.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
        device.set(cv2.CAP_PROP_FRAME_WIDTH, REQUESTED_WIDTH_PX)
        device.set(cv2.CAP_PROP_FRAME_HEIGHT, REQUESTED_HEIGHT_PX)
        device.set(cv2.CAP_PROP_FPS, REQUESTED_FPS)
        return _capture_frames(device)

    def _resolve_index(self, cameras: Mapping[int, str]) -> int:
        """Return this camera's current index among `cameras`. It never substitutes another camera."""
        if isinstance(self._index_or_name, str):
            self._index_or_name = find_camera_index(self.identity or self._index_or_name, cameras)
        if self.identity is None:
            if self._index_or_name not in cameras:
                raise StagefxError(
                    f"there is no camera {self._index_or_name} ({_format_cameras(cameras)})",
                    code=ErrorCode.DEVICE_UNAVAILABLE,
                    remedy="name a camera, a video file or a stream with --source",
                )
            self.identity = cameras[self._index_or_name]
        matches = [index for index, identity in cameras.items() if identity == self.identity]
        self._expected_match_count = max(self._expected_match_count, len(matches))
        if len(matches) < self._expected_match_count:
            raise StagefxError(
                f"{self.identity} is unplugged", code=ErrorCode.DEVICE_UNAVAILABLE, remedy="plug it in again"
            )
        if len(matches) == 1:
            self._index_or_name = matches[0]
        elif self._index_or_name not in matches:
            raise StagefxError(
                f"{len(matches)} cameras are called {self.identity}",
                code=ErrorCode.DEVICE_UNAVAILABLE,
                remedy="choose one with --source",
            )
        return self._index_or_name


def _capture_frames(device: cv2.VideoCapture) -> Iterator[CapturedFrame]:
    """Yield the frames of `device` until it fails. Each is timestamped before it is decoded."""
    try:
        while device.grab():
            captured_s = get_time_s()
            is_decoded, image = device.retrieve()
            if is_decoded:
                yield CapturedFrame(captured_s, np.asarray(image, np.uint8))
    finally:
        device.release()
