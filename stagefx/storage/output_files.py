"""Writing a command's output file, which replaces only a file of the same type and backs it up first."""

import json
import os
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from stat import S_ISREG
from typing import BinaryIO, NamedTuple

from stagefx.core.errors import ErrorCode, StagefxError
from stagefx.core.file_errors import create_write_error
from stagefx.storage.atomic_write import open_atomic_writer
from stagefx.storage.backups import create_backup

_MAX_HEADER_BYTES = 2**22


class OutputFileType(NamedTuple):
    """A file format that a command writes, and the test that identifies an existing file as that format."""

    description: str
    """A noun phrase for error messages."""
    matches_content: Callable[[BinaryIO], bool]
    """For a file of another format, it may raise instead of returning False."""
    suffixes: tuple[str, ...] = ()
    """The file name must end in one of these, if there are any."""


def has_zip_format(file: BinaryIO, member_name: str, format_name: str) -> bool:
    """Return whether the JSON member `member_name` of the zip `file` declares the format `format_name`."""
    try:
        with zipfile.ZipFile(file) as archive, archive.open(member_name) as member:
            return json.loads(member.read(_MAX_HEADER_BYTES))["format"] == format_name
    except zipfile.BadZipFile, zlib.error, EOFError, RuntimeError:
        return False


def validate_output(path: Path, file_type: OutputFileType, input_paths: Iterable[Path] = ()) -> None:
    """Raise `StagefxError` if `path` is unwritable, one of `input_paths`, or a file not of `file_type`.

    Commands call this before their slow work.
    """
    if file_type.suffixes and path.suffix.lower() not in file_type.suffixes:
        raise StagefxError(
            f"the name of {path} must end in {file_type.suffixes[0]}, as it is {file_type.description}",
            code=ErrorCode.INVALID_ARGUMENT,
        )
    try:
        if path.exists():
            if any(input_path.exists() and path.samefile(input_path) for input_path in input_paths):
                raise StagefxError(
                    f"{path} is an input of this command",
                    code=ErrorCode.INVALID_ARGUMENT,
                    remedy="choose another output name",
                )
            if not _is_replaceable(path, file_type):
                raise StagefxError(
                    f"{path} exists and is not {file_type.description}, so it was not replaced",
                    code=ErrorCode.ALREADY_EXISTS,
                    remedy="choose another output name, or delete it",
                )
    except OSError as error:
        raise create_write_error(path, error) from error
    validate_output_directory(path.resolve().parent)


def validate_output_directory(directory: Path) -> None:
    """Raise `StagefxError` unless `directory` is writable or can be created."""
    directory = directory.resolve()
    ancestor = next((path for path in (directory, *directory.parents) if path.exists()), directory)
    if not (ancestor.is_dir() and os.access(ancestor, os.W_OK | os.X_OK)):
        raise StagefxError(
            f"cannot write to {directory}: {ancestor} is not "
            + ("writable" if ancestor.is_dir() else "a directory"),
            code=ErrorCode.WRITE_FAILED,
            remedy="choose another output directory",
        )


@contextmanager
def open_output(path: Path, file_type: OutputFileType, mode: int | None = None) -> Iterator[BinaryIO]:
    """Yield a file of `file_type`, with the permissions `mode`, that atomically replaces `path`.

    The previous file is backed up first. Nothing changes if the block raises.
    """
    validate_output(path, file_type)
    with open_atomic_writer(path, mode) as file:
        yield file
        validate_output(path, file_type)  # The file may have changed during the block.
        create_backup(path)


def write_output(path: Path, file_type: OutputFileType, content: bytes) -> None:
    """Back up `path` and atomically replace it with `content`, unless it is a file not of `file_type`."""
    with open_output(path, file_type) as file:
        file.write(content)


def _is_replaceable(path: Path, file_type: OutputFileType) -> bool:
    status = path.stat()
    if not S_ISREG(status.st_mode):
        return False
    with path.open("rb") as file:
        try:
            return status.st_size == 0 or file_type.matches_content(file)
        except LookupError, TypeError, ValueError, RecursionError:
            return False
