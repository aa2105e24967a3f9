"""Storage of a running show's checkpoint. A file that exists at start-up means that the last run crashed."""

import os
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from stagefx.core.errors import ErrorCode, StagefxError
from stagefx.journal.writer import create_private_directory, open_private_file
from stagefx.runtime.recovery.checkpoint import RecoveryCheckpoint, decode_checkpoint, encode_checkpoint

_REFRESH_INTERVAL_S = 10.0
"""An unchanged checkpoint is rewritten at this interval, so that its age is the time since the crash."""
_RETRY_INTERVAL_S = 1.0
_CLOSE_TIMEOUT_S = 5.0
_BLOCK_BYTES = 8192


class StoredCheckpoint(NamedTuple):
    """A checkpoint that an earlier run left, and the time since it was written."""

    checkpoint: RecoveryCheckpoint
    age_s: float


class CheckpointFile:
    """Holds the lock of a running show in `directory`, and writes its checkpoints on a thread."""

    def __init__(self, directory: Path) -> None:
        self.write_error: str | None = None
        """The reason why the latest checkpoint is not on disk."""
        self._path = directory / "bookmark.json"
        self._lock = FileLock(directory / "running.lock", thread_local=False)
        self._checkpoint: RecoveryCheckpoint | None = None
        self._wake_event = threading.Event()
        self._is_closing = False
        self._writer = threading.Thread(target=self._run_writer, name="checkpoint writer", daemon=True)

    def open(self) -> bool:
        """Acquire the lock and start the writer. Return False if another run holds the lock.

        An unwritable directory must not stop the show, so the writer reports that and retries.
        """
        try:
            self._acquire_lock()
        except Timeout:
            return False
        except OSError:
            pass
        self._writer.start()
        return True

    def read(self) -> StoredCheckpoint | None:
        """Return the checkpoint on disk, or None. Raises `StagefxError` if it is unreadable or damaged."""
        if not self._lock.is_locked:
            return None  # It could not be deleted either, so every later run would resume from it.
        try:
            content, modified_s = self._path.read_bytes(), self._path.stat().st_mtime
        except FileNotFoundError:
            return None
        except OSError as error:
            raise StagefxError(
                f"cannot read {self._path}: {error.strerror or error}",
                code=ErrorCode.FILE_UNREADABLE,
                remedy="check standby before GO",
            ) from error
        if not content.strip():
            return None
        return StoredCheckpoint(decode_checkpoint(content, self._path), time.time() - modified_s)

    def save(self, checkpoint: RecoveryCheckpoint) -> None:
        """Schedule `checkpoint` to be written if it has changed, without blocking."""
        if checkpoint != self._checkpoint:
            self._checkpoint = checkpoint
            self._wake_event.set()

    def close(self, should_delete: bool) -> None:
        """Write the latest checkpoint, or remove the file if `should_delete`, and release the lock."""
        if should_delete:
            self._checkpoint = None
        self._is_closing = True
        self._wake_event.set()
        self._writer.join(_CLOSE_TIMEOUT_S)
        if should_delete and self._lock.is_locked:
            with suppress(OSError):
                self._path.unlink()
        self._lock.release()

    def _acquire_lock(self) -> None:
        if not self._lock.is_locked:
            create_private_directory(self._path.parent)
            self._lock.acquire(blocking=False)

    def _run_writer(self) -> None:
        is_closing = False
        while not is_closing:
            self._wake_event.wait(_RETRY_INTERVAL_S if self.write_error else _REFRESH_INTERVAL_S)
            self._wake_event.clear()
            is_closing = self._is_closing
            if checkpoint := self._checkpoint:
                try:
                    self._acquire_lock()
                    self._write_content(encode_checkpoint(checkpoint))
                    self.write_error = None
                except OSError as error:
                    self.write_error = f"cannot write {self._path}: {error.strerror or error}"

    def _write_content(self, content: bytes) -> None:
        """Replace the file with `content` atomically. On a full disk, overwrite it within its padding."""
        temporary_path = self._path.with_suffix(".tmp")
        try:
            padded_bytes = (2 * len(content) // _BLOCK_BYTES + 1) * _BLOCK_BYTES
            with open(temporary_path, "wb", opener=open_private_file) as file:
                file.write(content.ljust(padded_bytes))
            # Renaming before the fsync lets a killed process recover without waiting for the disk.
            temporary_path.replace(self._path)
            if not self._wake_event.is_set():
                self._overwrite_file(b"")
        except OSError as replace_error:
            with suppress(OSError):
                temporary_path.unlink()
            try:
                self._overwrite_file(content.ljust(self._path.stat().st_size))
            except OSError:
                with suppress(OSError):
                    self._path.unlink()  # A stale checkpoint would repeat cues.
                raise replace_error from None

    def _overwrite_file(self, content: bytes) -> None:
        """Write `content` over the start of the file, and flush the whole file to the disk."""
        with self._path.open("r+b") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
