"""JPEG thumbnails of images and of video frames, since a browser cannot decode every format."""

import io
from contextlib import closing
from functools import lru_cache
from pathlib import Path

import cv2
from PIL import Image

from stagefx.camera.video_reader import VideoReader
from stagefx.core.arrays import ImageArray
from stagefx.core.errors import ErrorCode, StagefxError
from stagefx.storage.media.file_types import is_video
from stagefx.storage.media.images import read_image

_JPEG_QUALITY = 85
_CACHE_ENTRY_COUNT = 512


def encode_frame_as_jpeg(bgr_image: ImageArray, max_side_px: int) -> bytes:
    """Return `bgr_image` as a JPEG, downscaled so that neither side exceeds `max_side_px`."""
    return _encode_jpeg(cv2.cvtColor(bgr_image, cv2.COLOR_BGR2RGB), max_side_px)


def create_thumbnail(path: Path, max_side_px: int, at_s: float | None = None) -> bytes:
    """Return a JPEG of the image or video at `path`, with neither side over `max_side_px`.

    For a video it shows the frame at `at_s`, or the middle frame if that is None.
    """
    if not path.is_file():
        raise StagefxError(
            f"there is no file {path}", code=ErrorCode.FILE_NOT_FOUND, remedy="reload the page"
        )
    return _render_thumbnail(path, path.stat().st_mtime_ns, max_side_px, at_s)


@lru_cache(maxsize=_CACHE_ENTRY_COUNT)
def _render_thumbnail(path: Path, _mtime_ns: int, max_side_px: int, at_s: float | None) -> bytes:
    """Return the JPEG that `create_thumbnail` specifies for `path`, `max_side_px` and `at_s`.

    `_mtime_ns` only invalidates the cache when the file changes.
    """
    if not is_video(path):
        return _encode_jpeg(read_image(path, max_side_px), max_side_px)
    video = VideoReader(path)
    max_time_s = max(0, video.frame_count - 2) / video.fps
    start_s = max_time_s / 2 if at_s is None else min(at_s, max_time_s)
    with closing(video.read_frames(start_s)) as frames:
        frame = next(frames, None)
    if frame is None:
        raise StagefxError(
            f"{path} has no frame at {start_s:.1f} s",
            code=ErrorCode.FILE_DAMAGED,
            remedy="export the video again",
        )
    return encode_frame_as_jpeg(frame.image, max_side_px)


def _encode_jpeg(rgb_image: ImageArray, max_side_px: int) -> bytes:
    image = Image.fromarray(rgb_image)
    image.thumbnail((max_side_px, max_side_px), Image.Resampling.BILINEAR)
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=_JPEG_QUALITY)
    return buffer.getvalue()
