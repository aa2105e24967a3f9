"""Classifying a file as a still image, an animation, a video or audio, without importing a decoder up front.

The content determines the type. The suffixes only keep a damaged file in its category, so that it is
reported instead of ignored, and avoid opening every file of a large directory.
"""

import warnings
from pathlib import Path
from typing import Literal

IMAGE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jfif", ".png", ".heic", ".heif", ".avif", ".webp", ".bmp", ".gif", ".tif", ".tiff"}
)
VIDEO_SUFFIXES = frozenset({".mp4", ".mov", ".m4v", ".avi", ".mkv", ".webm", ".mts", ".mpg", ".mpeg", ".wmv"})
AUDIO_SUFFIXES = frozenset({".wav", ".flac", ".ogg", ".opus", ".mp3", ".aif", ".aiff", ".m4a"})
MAX_IMAGE_PIXELS = 120_000_000
_ANIMATION_FORMATS = ("GIF", "PNG", "WEBP", "AVIF")
"""The further frames of a TIFF or a phone's JPEG are pages or depth maps."""


def is_video(path: Path) -> bool:
    """Return whether `path` is a video. An animated image is not; see `is_moving_background`."""
    if path.suffix.lower() in VIDEO_SUFFIXES:
        return True
    if _detect_image_type(path):
        return False
    from stagefx.storage.media.containers import has_stream

    return has_stream(path, "video")


def is_moving_background(path: Path) -> bool:
    """Return whether the projector plays `path` with the video decoder."""
    return _detect_image_type(path) == "animated" or is_video(path)


def is_in_category(path: Path, suffixes: frozenset[str]) -> bool:
    """Return whether `path` has one of `suffixes`, or is the same type of media under another suffix."""
    if (suffix := path.suffix.lower()) in suffixes:
        return True
    if suffix in IMAGE_SUFFIXES:
        return False
    if suffixes >= AUDIO_SUFFIXES:
        from stagefx.storage.media.containers import has_stream

        return has_stream(path, "audio")
    return suffixes >= VIDEO_SUFFIXES and is_video(path)


def _detect_image_type(path: Path) -> Literal["still", "animated"] | None:
    """Return the type of the image `path`, or None if Pillow does not identify it."""
    from PIL import Image

    if not path.is_file():
        return None
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path) as image:
            if image.format == "MPEG":  # Pillow identifies MPEG video, but cannot decode it.
                return None
            is_animated = image.format in _ANIMATION_FORMATS and getattr(image, "is_animated", False)
            return "animated" if is_animated else "still"
    except Image.DecompressionBombError:
        return "still"
    except OSError, ValueError, SyntaxError, EOFError:
        return None
