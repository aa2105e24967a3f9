"""Backups of replaced files: `a/name.ext` is kept as `a/.stagefx-backups/name.<number>.ext`."""

import re
import shutil
from contextlib import suppress
from pathlib import Path

from stagefx.core.file_errors import create_write_error
from stagefx.storage.atomic_write import open_atomic_writer

BACKUP_DIRECTORY = ".stagefx-backups"
MAX_BACKUP_COUNT = 10
MAX_BACKUP_BYTES = 2**30
"""Both limits apply to the backups of one file. The newest backup is kept whatever its size."""


def list_backups(path: Path) -> dict[int, Path]:
    """Return the backups of `path` by number, newest first."""
    path = path.resolve()
    directory = path.parent / BACKUP_DIRECTORY
    pattern = re.compile(rf"{re.escape(path.stem)}\.([0-9]+){re.escape(path.suffix)}")
    matches = ((pattern.fullmatch(file.name), file) for file in directory.glob("*"))
    return dict(sorted(((int(match[1]), file) for match, file in matches if match), reverse=True))


def create_backup(path: Path) -> Path | None:
    """Copy `path` to a new backup and return its path, or None if `path` is absent or empty.

    It is a copy, since a hard link would be truncated by `cp BACKUP PATH` if the replacement failed.
    """
    path = path.resolve()
    try:
        if not (path.is_file() and (status := path.stat()).st_size):
            return None
        number = max(list_backups(path), default=0) + 1
        backup_path = path.parent / BACKUP_DIRECTORY / f"{path.stem}.{number}{path.suffix}"
        with path.open("rb") as source, open_atomic_writer(backup_path, status.st_mode) as target:
            shutil.copyfileobj(source, target, 2**20)
    except OSError as error:
        raise create_write_error(path, error, "back up") from error
    _delete_excess_backups(path)
    return backup_path


def _delete_excess_backups(path: Path) -> None:
    total_bytes = 0
    for index, backup_path in enumerate(list_backups(path).values()):
        with suppress(OSError):
            total_bytes += backup_path.stat().st_size
            if index >= MAX_BACKUP_COUNT or (index and total_bytes > MAX_BACKUP_BYTES):
                backup_path.unlink()
