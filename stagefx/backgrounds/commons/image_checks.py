"""Choosing a download's resolution, and verifying that it is an image that can fill the screen."""

import io
import warnings
from dataclasses import dataclass

from PIL import ExifTags, Image

from stagefx.backgrounds.commons.licenses import FileRejectedError
from stagefx.storage.media.file_types import MAX_IMAGE_PIXELS

_THUMBNAIL_WIDTHS = (960, 1280, 1920, 3840)
"""The largest of Wikimedia's standard widths. Its servers refuse a request for any other."""
_TRANSPOSED_ORIENTATIONS = (5, 6, 7, 8)


@dataclass(frozen=True)
class DownloadSizeConfig:
    """Tuning values for the size of a download, relative to the screen's."""

    typical_aspect_ratio: float = 1.5
    crop_margin: float = 1.25
    """The preferred excess of resolution, which lets a crop exclude part of the image."""
    min_visible_fraction: float = 0.4
    """The fraction of the image that must remain after cropping it to the screen's aspect ratio."""


_CONFIG = DownloadSizeConfig()


def select_thumbnail_width(screen_size: tuple[int, int]) -> int | None:
    """Return the standard thumbnail width for `screen_size`, or None if only originals are large enough."""
    min_width = max(screen_size[0], screen_size[1] * _CONFIG.typical_aspect_ratio)
    if min_width > _THUMBNAIL_WIDTHS[-1]:
        return None
    preferred_width = min(min_width * _CONFIG.crop_margin, _THUMBNAIL_WIDTHS[-1])
    return next(width for width in _THUMBNAIL_WIDTHS if width >= preferred_width)


def can_fill_screen(
    image_size: tuple[int, int], screen_size: tuple[int, int], thumbnail_width: int | None = None
) -> bool:
    """Return whether `image_size`, reduced to `thumbnail_width` if wider, can be cropped to `screen_size`."""
    (width, height), (screen_width, screen_height) = image_size, screen_size
    if width < screen_width or height < screen_height:
        return False
    if thumbnail_width and height * thumbnail_width < screen_height * width:
        return False
    smaller_area, larger_area = sorted((width * screen_height, height * screen_width))
    return smaller_area / larger_area >= _CONFIG.min_visible_fraction


def verify_jpeg(content: bytes) -> tuple[int, int]:
    """Decode `content` and return its upright size. Raises `FileRejectedError` unless it is a valid JPEG."""
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            Image.open(io.BytesIO(content), formats=["JPEG"]) as image,
        ):
            width, height = image.size
            if width * height > MAX_IMAGE_PIXELS:
                raise Image.DecompressionBombError
            image.draft(None, (1, 1))  # The smallest scale still reads the whole stream.
            image.load()
            is_transposed = image.getexif().get(ExifTags.Base.Orientation) in _TRANSPOSED_ORIENTATIONS
    except Image.DecompressionBombError:
        raise FileRejectedError(f"it has more than {MAX_IMAGE_PIXELS // 10**6} megapixels") from None
    except OSError, ValueError, SyntaxError, EOFError:
        raise FileRejectedError("it is not a valid JPEG image") from None
    return (height, width) if is_transposed else (width, height)
