"""Upload categories, and the validation and storage of uploaded files."""

import asyncio
import mimetypes
import shutil
from pathlib import Path
from typing import NamedTuple

from aiohttp import web

from stagefx.core.errors import ErrorCode, StagefxError
from stagefx.storage.media.file_types import AUDIO_SUFFIXES, IMAGE_SUFFIXES, VIDEO_SUFFIXES, is_in_category
from stagefx.web.studio.file_store import MAX_NAME_BYTES, list_media_files, move_to_trash, stage_new_file

MAX_IMAGE_MB = 100
MAX_VIDEO_MB = 4000
"""This limit also applies to audio."""
_BYTES_PER_MB = 10**6
_RESERVED_DISK_BYTES = 200 * _BYTES_PER_MB


class UploadCategory(NamedTuple):
    """A destination for uploads. By default it accepts images and videos."""

    subdirectory: str
    suffixes: frozenset[str] = IMAGE_SUFFIXES | VIDEO_SUFFIXES
    description: str = "a photo or a clip"
    """The accepted files, as error messages name them."""

    def list_files(self, show_directory: Path) -> list[str]:
        """Return this category's files, as POSIX paths relative to `show_directory`."""
        return list_media_files(show_directory, self.subdirectory, self.suffixes)


UPLOAD_CATEGORIES = {
    "dancer": UploadCategory("photos/dancer"),
    "library": UploadCategory("photos/library"),
    "recordings": UploadCategory("recordings", VIDEO_SUFFIXES, "a video"),
    "music": UploadCategory("music", AUDIO_SUFFIXES, "an audio file"),
}


def get_upload_category(name: str) -> UploadCategory:
    """Return the category called `name`. Raises `StagefxError` if there is none."""
    if name not in UPLOAD_CATEGORIES:
        raise StagefxError(
            f"unknown upload category {name!r}",
            code=ErrorCode.UNKNOWN_NAME,
            remedy=f"use one of {', '.join(UPLOAD_CATEGORIES)}",
        )
    return UPLOAD_CATEGORIES[name]


def discard_upload(show_directory: Path, relative_path: str) -> None:
    """Move `relative_path` to the trash in `show_directory`, if it is a file of an upload category."""
    if not any(
        relative_path in category.list_files(show_directory) for category in UPLOAD_CATEGORIES.values()
    ):
        raise StagefxError(
            f'"{relative_path[:MAX_NAME_BYTES]}" is not an uploaded file',
            code=ErrorCode.FILE_NOT_FOUND,
            remedy="reload the page",
        )
    move_to_trash(show_directory, relative_path)


async def receive_upload(
    request: web.Request, show_directory: Path, category: UploadCategory, file_name: str
) -> None:
    """Store the body of `request` as `file_name`, in the subdirectory of `show_directory` for `category`.

    The name and the size are validated before the body is read, and the content before the file is kept.
    """
    suffix = Path(file_name).suffix.lower()
    display_name = file_name[:MAX_NAME_BYTES]
    type_error = StagefxError(
        f"{display_name} is not {category.description}",
        code=ErrorCode.UNSUPPORTED_FORMAT,
        remedy="choose another file",
    )
    # Files are served by suffix, so one that a browser would run as a page or a script is rejected.
    media_type = mimetypes.guess_file_type(file_name)[0]
    if suffix not in category.suffixes and media_type and not media_type.startswith(("audio/", "video/")):
        raise type_error
    _validate_size(
        request, show_directory, display_name, MAX_IMAGE_MB if suffix in IMAGE_SUFFIXES else MAX_VIDEO_MB
    )
    with stage_new_file(show_directory, category.subdirectory, file_name) as temporary_path:
        with temporary_path.open("wb") as file:
            async for chunk in request.content.iter_any():
                await asyncio.to_thread(file.write, chunk)
        if not await asyncio.to_thread(is_in_category, temporary_path, category.suffixes):
            raise type_error


def _validate_size(request: web.Request, show_directory: Path, display_name: str, limit_mb: int) -> None:
    size_bytes = request.content_length
    if not size_bytes or "Content-Encoding" in request.headers:
        raise StagefxError(
            f"{display_name} is empty, or was sent without its true size",
            code=ErrorCode.INVALID_ARGUMENT,
            remedy="check that the file opens, and send it again",
        )
    if size_bytes > limit_mb * _BYTES_PER_MB:
        raise StagefxError(
            f"{display_name} is larger than {limit_mb} MB, the limit for such a file",
            code=ErrorCode.LIMIT_EXCEEDED,
            remedy="export a smaller copy",
        )
    required_bytes = size_bytes + _RESERVED_DISK_BYTES
    if required_bytes > shutil.disk_usage(show_directory).free:
        raise StagefxError(
            f"there is no room on the disk for {display_name}",
            code=ErrorCode.WRITE_FAILED,
            remedy=f"make {required_bytes / _BYTES_PER_MB:.0f} MB free",
        )
