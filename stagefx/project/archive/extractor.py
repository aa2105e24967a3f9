"""Extracting a show's archive into an empty directory, either completely or not at all."""

import json
import shutil
import zipfile
import zlib
from pathlib import Path

from stagefx.core.errors import ErrorCode, StagefxError
from stagefx.core.format_version import check_format_version
from stagefx.core.progress import ProgressCallback, ignore_progress
from stagefx.project.archive.manifest import (
    ARCHIVE_FORMAT_NAME,
    ARCHIVE_FORMAT_VERSION,
    MANIFEST_FILE_NAME,
    MAX_ARCHIVE_BYTES,
    MAX_ARCHIVE_FILE_COUNT,
    is_portable_path,
)
from stagefx.storage.atomic_write import create_temporary_path

_MAX_COMPRESSION_RATIO = 20
"""`stagefx pack` does not compress, but a user may have zipped the directory again."""
_UNCHECKED_SIZE_BYTES = 2**20
_MAX_MANIFEST_BYTES = 2**16
_REPACK_REMEDY = "make it again with `stagefx pack`"


def extract_archive(
    archive_path: Path, directory: Path, progress: ProgressCallback = ignore_progress
) -> Path:
    """Extract `archive_path` into the new or empty `directory`, and return the show file's path.

    `progress` is called after each file.
    """
    try:
        if directory.exists() and (not directory.is_dir() or any(directory.iterdir())):
            raise StagefxError(
                f"{directory} is there already",
                code=ErrorCode.ALREADY_EXISTS,
                remedy="unpack into a new or empty folder",
            )
        with zipfile.ZipFile(archive_path) as archive:
            members = [member for member in archive.infolist() if not member.is_dir()]
            _validate_members(members, archive_path)
            show_name = _read_show_name(archive, archive_path)
            _extract_members(archive, members, directory, progress)
    except OSError as error:
        raise StagefxError(
            f"cannot unpack {archive_path} into {directory}: {error.strerror or error}",
            code=ErrorCode.WRITE_FAILED if archive_path.is_file() else ErrorCode.FILE_NOT_FOUND,
            remedy="check both paths and the free disk space",
        ) from error
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError, RuntimeError) as error:
        raise StagefxError(
            f"{archive_path} is damaged, or was not made by `stagefx pack`",
            code=ErrorCode.FILE_DAMAGED,
            remedy="copy it again from its source",
        ) from error
    return directory / show_name


def _validate_members(members: list[zipfile.ZipInfo], archive_path: Path) -> None:
    """Raise `StagefxError` if the `members` of `archive_path` exceed a size limit or have an unsafe path."""
    total_bytes = sum(member.file_size for member in members)
    if len(members) > MAX_ARCHIVE_FILE_COUNT or total_bytes > MAX_ARCHIVE_BYTES:
        raise StagefxError(
            f"{archive_path} holds more than {MAX_ARCHIVE_FILE_COUNT:,} files"
            f" or {MAX_ARCHIVE_BYTES >> 30} GB",
            code=ErrorCode.LIMIT_EXCEEDED,
            remedy=_REPACK_REMEDY,
        )
    if total_bytes > _MAX_COMPRESSION_RATIO * archive_path.stat().st_size + _UNCHECKED_SIZE_BYTES:
        raise StagefxError(
            f"{archive_path} would grow to more than {_MAX_COMPRESSION_RATIO} times its size",
            code=ErrorCode.LIMIT_EXCEEDED,
            remedy=_REPACK_REMEDY,
        )
    for member in members:
        if not is_portable_path(member.filename):
            raise StagefxError(
                f"{archive_path} holds {member.filename!r}, which is not a portable relative path",
                code=ErrorCode.UNSUPPORTED_FORMAT,
                remedy=_REPACK_REMEDY,
            )


def _read_show_name(archive: zipfile.ZipFile, archive_path: Path) -> str:
    """Return the show file's member name from the manifest of `archive`. Errors name `archive_path`."""
    with archive.open(MANIFEST_FILE_NAME) as file:
        manifest = json.loads(file.read(_MAX_MANIFEST_BYTES))
    if manifest["format"] != ARCHIVE_FORMAT_NAME:
        raise ValueError(f"format is {manifest['format']!r}, not {ARCHIVE_FORMAT_NAME!r}")
    check_format_version(manifest.get("version"), ARCHIVE_FORMAT_VERSION, archive_path)
    if archive.getinfo(manifest["show"]).is_dir():
        raise ValueError(f"show {manifest['show']!r} is a directory")
    return manifest["show"]


def _extract_members(
    archive: zipfile.ZipFile, members: list[zipfile.ZipInfo], directory: Path, progress: ProgressCallback
) -> None:
    """Extract the `members` of `archive` into `directory`, calling `progress` after each.

    Each is written as a regular file, so that none is a link to a path outside `directory`.
    """
    is_new_directory = not directory.exists()
    staging_directory = create_temporary_path(directory)
    staging_directory.mkdir(parents=True)
    try:
        for completed_count, member in enumerate(members, 1):
            target_path = staging_directory / member.filename
            target_path.parent.mkdir(parents=True, exist_ok=True)
            with archive.open(member) as source, target_path.open("xb") as target:
                shutil.copyfileobj(source, target)
            progress("Unpacking", completed_count, len(members))
        for child in list(staging_directory.iterdir()):
            child.rename(directory / child.name)
    finally:
        shutil.rmtree(staging_directory)
        if is_new_directory and not any(directory.iterdir()):
            directory.rmdir()
