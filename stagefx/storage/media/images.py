"""Finding image and video files, and decoding images to upright sRGB."""

import io
import os
import warnings
from contextlib import suppress
from pathlib import Path

import numpy as np
import pillow_heif
from PIL import Image, ImageCms, ImageOps, UnidentifiedImageError

from stagefx.core.arrays import ImageArray
from stagefx.core.errors import ErrorCode, StagefxError
from stagefx.storage.media.file_types import IMAGE_SUFFIXES, MAX_IMAGE_PIXELS, VIDEO_SUFFIXES, is_in_category

pillow_heif.register_heif_opener()

_TRANSPARENCY_FILL = (128, 128, 128, 255)


class ImageDecodeError(StagefxError):
    """The image file `path` cannot be decoded, because of `reason`."""

    def __init__(self, path: Path, reason: str, code: ErrorCode = ErrorCode.FILE_DAMAGED) -> None:
        super().__init__(f"{path}: {reason}", code=code, remedy="export it again, or use another file")
        self.reason = reason


def find_media_files(
    directory: Path, suffixes: frozenset[str] = IMAGE_SUFFIXES | VIDEO_SUFFIXES
) -> list[Path]:
    """Return the sorted paths below `directory` in the category of `suffixes`, except hidden ones."""
    if not directory.is_dir():
        raise StagefxError(
            f"{directory} {'is not a folder' if directory.exists() else 'does not exist'}",
            code=ErrorCode.FILE_NOT_FOUND,
            remedy="check the path",
        )
    paths = []
    for parent, directory_names, file_names in os.walk(directory):
        directory_names[:] = [name for name in directory_names if not is_hidden_name(name)]
        paths += [Path(parent, name) for name in file_names if not is_hidden_name(name)]
    return sorted(path for path in paths if is_in_category(path, suffixes))


def is_hidden_name(name: str) -> bool:
    """Return whether `name` is a dotfile or macOS's metadata directory."""
    return name.startswith(".") or name == "__MACOSX"


def open_image(path: Path, max_side_px: int | None = None) -> Image.Image:
    """Decode `path` to an upright sRGB image, downscaled so that no side exceeds `max_side_px`.

    The mode is RGBA if the file has transparency, and RGB otherwise. Raises `ImageDecodeError`.
    """
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path) as source:
            if source.width * source.height > MAX_IMAGE_PIXELS:
                raise Image.DecompressionBombError
            if max_side_px:
                scale = max_side_px / max(source.size)
                source.draft(None, (max(1, int(source.width * scale)), max(1, int(source.height * scale))))
            image = _convert_to_srgb(ImageOps.exif_transpose(source))
    except Image.DecompressionBombError:
        reason = f"it has more than {MAX_IMAGE_PIXELS // 10**6} megapixels"
        raise ImageDecodeError(path, reason, ErrorCode.LIMIT_EXCEEDED) from None
    except UnidentifiedImageError:
        raise ImageDecodeError(path, "it is empty, or not a picture", ErrorCode.UNSUPPORTED_FORMAT) from None
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        reason = f"it cannot be read ({getattr(error, 'strerror', None) or error})"
        raise ImageDecodeError(path, reason, ErrorCode.FILE_UNREADABLE) from None
    if max_side_px and (scale := max_side_px / max(image.size)) < 1:
        width, height = (max(1, round(side * scale)) for side in image.size)
        return image.resize((width, height), Image.Resampling.LANCZOS, reducing_gap=2)
    return image


def read_image(path: Path, max_side_px: int | None = None) -> ImageArray:
    """Decode `path` to an RGB array of at most `max_side_px` a side, compositing transparency over grey."""
    image = open_image(path, max_side_px)
    if image.mode == "RGBA":
        image = Image.alpha_composite(Image.new("RGBA", image.size, _TRANSPARENCY_FILL), image).convert("RGB")
    return np.asarray(image)


def _convert_to_srgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I;16"):
        # Pillow clips 16-bit grey instead of scaling it.
        return Image.fromarray((np.asarray(image) >> 8).astype(np.uint8)).convert("RGB")
    mode = "RGBA" if image.has_transparency_data else "RGB"
    if image.mode in (mode, "CMYK") and (profile := image.info.get("icc_profile")):
        # An image with a damaged ICC profile is still usable, with less accurate colours.
        with suppress(ImageCms.PyCMSError):
            srgb = ImageCms.createProfile("sRGB")
            return ImageCms.profileToProfile(image, io.BytesIO(profile), srgb, outputMode=mode) or image
    return image.convert(mode)
