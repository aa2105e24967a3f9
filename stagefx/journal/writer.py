"""Locating a show's journal files, and appending rows to one. `row_models` defines the rows."""

import hashlib
import os
import threading
from collections import deque
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from stagefx.core.errors import ErrorCode, StagefxError
from stagefx.core.state_directory import get_state_directory
from stagefx.journal.action_codec import encode_json
from stagefx.journal.reader import is_failed_start
from stagefx.journal.row_models import JOURNAL_VERSION, JournalRow

MAX_JOURNAL_COUNT = 50
"""The maximum number of journals for each show. Older journals are deleted."""
MAX_JOURNAL_BYTES = 2 << 30
"""Beyond this size, as in an installation that runs for weeks, only urgent rows are written."""
MAX_BACKLOG_BYTES = 32 << 20
"""The buffer for a full disk: about an hour of one performer. Urgent rows may use twice as much."""
_FLUSH_INTERVAL_S = 0.25
_CLOSE_TIMEOUT_S = 0.5


def get_journal_directory(show_path: Path) -> Path:
    """Return the directory for the journals of `show_path`.

    It is outside the show's own directory, which may be read-only, synchronised or on removable media.
    """
    digest = hashlib.sha256(os.fsencode(show_path.resolve())).hexdigest()[:8]
    return get_state_directory() / f"{show_path.stem[:40]}-{digest}"


def create_private_directory(directory: Path) -> None:
    """Create `directory` with mode 0700. An existing one gets that mode, which protects its files too."""
    directory.mkdir(0o700, parents=True, exist_ok=True)
    with suppress(OSError):  # FAT has no file modes.
        directory.chmod(0o700)


def open_private_file(path: str, flags: int) -> int:
    """Open `path` with `flags`, creating it with mode 0600. This is an `opener` for the built-in `open`."""
    return os.open(path, flags, 0o600)


def list_journals(directory: Path) -> list[Path]:
    """Return the journals in `directory`, least recently modified first."""
    return sorted(directory.glob("*.journal"), key=lambda path: path.stat().st_mtime)


def find_journal(path: Path) -> Path:
    """Return `path` if it is a journal, or the journal of the last performance if it is a show file."""
    if path.suffix.lower() not in (".yaml", ".yml"):
        return path
    if not (journals := list_journals(get_journal_directory(path))):
        raise StagefxError(
            f"{path} has not been run on this machine, so it has no journal",
            code=ErrorCode.FILE_NOT_FOUND,
            remedy="run it first, or name a .journal file",
        )
    return _find_last_performance(journals)


def _find_last_performance(journals: list[Path]) -> Path:
    """Return the last of `journals` that is not a failed start, or the last of all if each one is."""
    return next((path for path in reversed(journals) if not is_failed_start(path)), journals[-1])


class JournalWriter:
    """Appends rows to a new journal on a background thread, and buffers them in memory while writes fail."""

    def __init__(self, directory: Path, header: JournalRow, is_recovery: bool = False) -> None:
        """Start a journal in `directory` with `header`.

        If `is_recovery`, the header also names the journal that this one continues.
        """
        start_time = datetime.now().astimezone()
        if is_recovery:
            with suppress(OSError, IndexError):
                header = {**header, "continues": list_journals(directory)[-1].name}
        self.path = directory / f"{start_time:%Y-%m-%d_%H%M%S_%f}.journal"
        self.error_message: str | None = None
        """The error message of the last write to disk, or None if it succeeded."""
        self._queued_lines: deque[bytes] = deque()
        self._queued_byte_count = self._written_byte_count = 0
        self._is_dropping_rows = self._is_closing = False
        self._flush_requested = threading.Event()
        self.write(
            {"stagefx_journal": JOURNAL_VERSION, "started": start_time.isoformat(), **header}, is_urgent=True
        )
        self._thread = threading.Thread(target=self._run_write_loop, daemon=True)
        self._thread.start()

    def write(self, row: JournalRow, is_urgent: bool = False) -> None:
        """Queue `row` without blocking. If `is_urgent`, it is flushed at once and is the last to be dropped.

        Frames are not urgent, so cues still reach the report after a size limit. A gap row marks the loss.
        """
        backlog_bytes = self._queued_byte_count - self._written_byte_count
        if is_urgent:
            is_over_limit = backlog_bytes > 2 * MAX_BACKLOG_BYTES
        else:
            is_over_limit = backlog_bytes > MAX_BACKLOG_BYTES or self._queued_byte_count > MAX_JOURNAL_BYTES
        if is_over_limit:
            if not self._is_dropping_rows:
                self._is_dropping_rows = True
                self._enqueue_row({"gap": True})
            return
        self._enqueue_row(row)
        if is_urgent:
            self._flush_requested.set()
        else:
            self._is_dropping_rows = False

    def close(self) -> None:
        """Flush the queued rows and stop the thread, waiting for at most `_CLOSE_TIMEOUT_S`."""
        self._is_closing = True
        self._flush_requested.set()
        self._thread.join(_CLOSE_TIMEOUT_S)

    def _enqueue_row(self, row: JournalRow) -> None:
        line = f"{encode_json(row)}\n".encode()
        self._queued_byte_count += len(line)
        self._queued_lines.append(line)

    def _run_write_loop(self) -> None:
        with suppress(OSError):
            self._delete_old_journals()
        buffer = bytearray()
        while True:
            is_final_flush = self._is_closing  # Read before the queue is drained, so that no row is left.
            buffer += b"".join(self._queued_lines.popleft() for _ in range(len(self._queued_lines)))
            try:
                self._flush_buffer(buffer)
                self.error_message = None
            except OSError as error:
                self.error_message = error.strerror or str(error)
            if is_final_flush:
                return
            self._flush_requested.wait(_FLUSH_INTERVAL_S)
            self._flush_requested.clear()

    def _delete_old_journals(self) -> None:
        """Delete the oldest journals except the last performance, which failed starts must not evict."""
        journals = list_journals(self.path.parent)
        if expired := journals[: 1 - MAX_JOURNAL_COUNT]:
            for path in set(expired) - {_find_last_performance(journals)}:
                path.unlink()

    def _flush_buffer(self, buffer: bytearray) -> None:
        """Append `buffer` to the file, removing each part that is written, so that a retry resumes there."""
        if not buffer:
            return
        if not self._written_byte_count:
            create_private_directory(self.path.parent)
        with open(self.path, "ab", buffering=0, opener=open_private_file) as file:
            while buffer:
                byte_count = file.write(buffer)
                del buffer[:byte_count]
                self._written_byte_count += byte_count
