"""Atomic file replacement: a write either completes or leaves the previous file unchanged."""

import os
import secrets
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from stagefx.core.file_errors import create_write_error


def create_temporary_path(directory: Path) -> Path:
    """Return a hidden, random path in `directory`, from which a rename within it is atomic."""
    return directory / f".{secrets.token_hex(6)}.draft"


@contextmanager
def open_atomic_writer(path: Path, mode: int | None = None) -> Iterator[BinaryIO]:
    """Yield a file that replaces `path` if the block raises nothing.

    The file gets the permissions `mode`. By default it keeps those of `path`, which may be private.
    """
    target_path = path.resolve()
    temporary_path = create_temporary_path(target_path.parent)
    try:
        target_path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with temporary_path.open("xb") as file:
                with suppress(OSError):  # `target_path` may be absent, and FAT has no permissions.
                    permissions = stat.S_IMODE(target_path.stat().st_mode if mode is None else mode)
                    temporary_path.chmod(permissions | stat.S_IWUSR)
                yield file
                file.flush()
                os.fsync(file.fileno())
            temporary_path.replace(target_path)
        finally:
            temporary_path.unlink(missing_ok=True)
    except OSError as error:
        raise create_write_error(path, error) from error


def write_atomically(path: Path, content: bytes) -> None:
    """Atomically replace `path` with `content`, creating its parent directories."""
    with open_atomic_writer(path) as file:
        file.write(content)
