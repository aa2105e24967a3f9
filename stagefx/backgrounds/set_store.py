"""Transactional updates of a set directory: its index, its backups and its generated image files."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from filelock import FileLock
from pydantic import ValidationError

from stagefx.backgrounds.commons.credits import format_programme_credits
from stagefx.backgrounds.contact_sheet import render_contact_sheet
from stagefx.core.errors import ErrorCode, StagefxError
from stagefx.core.file_errors import create_write_error
from stagefx.storage.atomic_write import write_atomically
from stagefx.storage.backups import create_backup, list_backups
from stagefx.storage.formats.background_index import BackgroundIndex, get_first_error
from stagefx.storage.formats.background_set import (
    CONTACT_SHEET_FILE_NAME,
    CREDITS_FILE_NAME,
    INDEX_FILE_NAME,
    BackgroundSet,
    read_background_set,
    write_index,
)

IMAGE_DIRECTORY_NAME = "pictures"
ORIGINAL_DIRECTORY_NAME = "before"
_GENERATED_DIRECTORY_NAMES = (IMAGE_DIRECTORY_NAME, ORIGINAL_DIRECTORY_NAME)
"""Only files in these directories are ever deleted."""


def update_set(
    set_directory: Path,
    transform_index: Callable[[BackgroundIndex], BackgroundIndex],
    new_files: Mapping[str, bytes] = {},
    back_up: bool = True,
) -> BackgroundSet:
    """Apply `transform_index` to the current index, so that an edit made during a long build survives.

    `new_files` holds images by their path relative to `set_directory`. `back_up` is False for the later
    steps of one command.
    """
    try:
        set_directory.mkdir(parents=True, exist_ok=True)
        with FileLock(set_directory / ".lock"):
            old_index = read_index_or_empty(set_directory)
            new_index = BackgroundIndex.model_validate(transform_index(old_index).model_dump())
            old_files = list_generated_files(set_directory)
            for file in _collect_generated_files(new_index) & new_files.keys():
                write_atomically(set_directory / file, new_files[file])
            if back_up and new_index != old_index:
                create_backup(set_directory / INDEX_FILE_NAME)
            background_set = write_index(set_directory, new_index)
            write_atomically(set_directory / CONTACT_SHEET_FILE_NAME, render_contact_sheet(background_set))
            _write_programme_credits(background_set)
            for file in old_files - list_generated_files(set_directory):
                with suppress(OSError):  # Windows cannot delete a file that a viewer has open.
                    (set_directory / file).unlink()
            return background_set
    except ValidationError as error:
        raise StagefxError(get_first_error(error)[1], code=ErrorCode.INVALID_ARGUMENT) from error
    except OSError as error:
        raise create_write_error(set_directory, error, "write to") from error


def read_index_or_empty(set_directory: Path) -> BackgroundIndex:
    """Return the index in `set_directory`, or an empty one if the set does not exist yet."""
    has_index = (set_directory / INDEX_FILE_NAME).exists()
    return read_background_set(set_directory).index if has_index else BackgroundIndex()


def list_generated_files(set_directory: Path) -> set[str]:
    """Return the generated images that the index in `set_directory`, or a backup of it, refers to."""
    files = _collect_generated_files(read_index_or_empty(set_directory))
    for backup_path in list_backups(set_directory / INDEX_FILE_NAME).values():
        with suppress(StagefxError):
            files |= _collect_generated_files(read_background_set(set_directory, backup_path).index)
    return files


def _write_programme_credits(background_set: BackgroundSet) -> None:
    """Write the credits of the active images of `background_set`, or delete the file if none has one."""
    path = background_set.directory / CREDITS_FILE_NAME
    if text := format_programme_credits(
        entry.credit for entry in background_set.entries if entry.has_attribution
    ):
        write_atomically(path, text.encode(errors="replace"))
    else:
        path.unlink(missing_ok=True)


def _collect_generated_files(index: BackgroundIndex) -> set[str]:
    # An entry without an id was added by the user.
    files = (file for entry in index.list_entries() if entry.id for file in entry.stored_files)
    return {file for file in files if file.partition("/")[0] in _GENERATED_DIRECTORY_NAMES}
