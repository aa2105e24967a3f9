"""File operations that are confined to the show's directory and never overwrite or delete a file."""

import filecmp
import itertools
import tempfile
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from stagefx.core.errors import ErrorCode, StagefxError
from stagefx.core.unicode_paths import resolve_unicode_path
from stagefx.project.archive.manifest import is_portable_path
from stagefx.storage.media.images import find_media_files, is_hidden_name

MAX_NAME_BYTES = 200
_TRASH_DIRECTORY_NAME = "removed"


def validate_file_name(name: str) -> str:
    """Return `name` stripped and in NFC form. Raises `StagefxError` unless it is one portable component."""
    name = unicodedata.normalize("NFC", name.strip())
    if (
        "/" in name
        or not is_portable_path(name)
        or is_hidden_name(name)
        or len(name.encode()) > MAX_NAME_BYTES
    ):
        raise StagefxError(
            f'"{name[:MAX_NAME_BYTES]}" is not a valid name',
            code=ErrorCode.INVALID_ARGUMENT,
            remedy='keep it short, with no dot at either end and none of / \\ : * ? " < > |',
        )
    return name


def resolve_contained_path(directory: Path, relative_path: str) -> Path:
    """Return `relative_path` joined to `directory`.

    Raises `StagefxError` if the result is outside `directory`, including through a symlink.
    """
    if is_portable_path(relative_path):
        path = resolve_unicode_path(directory, relative_path)
        if path.resolve().is_relative_to(directory.resolve()):
            return path
    raise StagefxError(
        f'"{relative_path[:MAX_NAME_BYTES]}" is not inside {directory}',
        code=ErrorCode.INVALID_ARGUMENT,
        remedy="copy the file there instead of linking to it",
    )


def list_media_files(show_directory: Path, subdirectory: str, suffixes: frozenset[str]) -> list[str]:
    """Return the media with `suffixes` under `subdirectory`, as POSIX paths relative to `show_directory`."""
    directory = show_directory / subdirectory
    paths = find_media_files(directory, suffixes) if directory.is_dir() else []
    return [path.relative_to(show_directory).as_posix() for path in paths]


@contextmanager
def stage_new_file(show_directory: Path, subdirectory: str, file_name: str) -> Iterator[Path]:
    """Yield a temporary path to write, then move it to `file_name` in `subdirectory` of `show_directory`.

    If `file_name` exists, a number is appended to it. If an identical file exists, nothing is added.
    """
    target_path = resolve_contained_path(show_directory, f"{subdirectory}/{validate_file_name(file_name)}")
    with (
        _convert_os_errors(file_name),
        tempfile.TemporaryDirectory(prefix=".", dir=show_directory) as temporary_directory,
    ):
        temporary_path = Path(temporary_directory, target_path.name)
        yield temporary_path
        for candidate_path in _iterate_numbered_paths(target_path):
            if not candidate_path.exists():
                candidate_path.parent.mkdir(parents=True, exist_ok=True)
                temporary_path.rename(candidate_path)
                break
            if filecmp.cmp(temporary_path, candidate_path, shallow=False):
                break


def move_to_trash(show_directory: Path, relative_path: str) -> None:
    """Move `relative_path` to the trash in `show_directory`, since a camera capture has no other copy."""
    source_path = resolve_contained_path(show_directory, relative_path)
    target_path = resolve_contained_path(show_directory, f"{_TRASH_DIRECTORY_NAME}/{relative_path}")
    with _convert_os_errors(relative_path):
        target_path.parent.mkdir(parents=True, exist_ok=True)
        source_path.rename(next(path for path in _iterate_numbered_paths(target_path) if not path.exists()))


def _iterate_numbered_paths(path: Path) -> Iterator[Path]:
    yield path
    for number in itertools.count(2):
        yield path.with_stem(f"{path.stem} {number}")


@contextmanager
def _convert_os_errors(file_name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StagefxError(
            f"cannot store {file_name}: {error.strerror or error}",
            code=ErrorCode.WRITE_FAILED,
            remedy="check that the show's folder is writable and its disk is not full",
        ) from error
