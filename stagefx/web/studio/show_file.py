"""Atomic writes to a show file, with undo and with detection of concurrent changes."""

import hashlib
from collections import deque
from pathlib import Path

from stagefx.core.errors import ErrorCode, StagefxError
from stagefx.show.yaml.parser import MAX_SHOW_BYTES, read_show_text
from stagefx.storage.atomic_write import write_atomically

_MAX_UNDO_COUNT = 100


def compute_version(text: str) -> str:
    """Return a hash of `text`, by which a page states the contents that it is editing."""
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]


class VersionedShowFile:
    """A show file with an undo history, which any change by another program invalidates."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._undo_stack: deque[str] = deque(maxlen=_MAX_UNDO_COUNT)
        self._redo_stack: deque[str] = deque()
        self._last_written_text: str | None = None

    def read_text(self) -> str:
        """Return the file's current text."""
        return read_show_text(self.path)

    def read_version(self, expected_version: str) -> str:
        """Return the file's text. Raises `StagefxError` unless it has `expected_version`."""
        text = self.read_text()
        if compute_version(text) != expected_version:
            raise StagefxError(
                f"{self.path.name} was changed elsewhere in the meantime, so nothing was saved",
                code=ErrorCode.CONFLICT,
                remedy="look at the show as it is now, and make the change again",
            )
        return text

    def save_text(self, text: str, expected_version: str) -> None:
        """Replace the file's contents with `text` as an undoable edit, if it has `expected_version`."""
        previous_text = self.read_version(expected_version)
        if text == previous_text:
            return
        was_changed_externally = previous_text != self._last_written_text
        self._write_text(text)
        if was_changed_externally:  # An undo past the external change would discard it.
            self._undo_stack.clear()
        self._undo_stack.append(previous_text)
        self._redo_stack.clear()

    def get_history_counts(self, current_text: str) -> tuple[int, int]:
        """Return the numbers of available undos and redos, given that the file holds `current_text`."""
        if current_text != self._last_written_text:
            return 0, 0
        return len(self._undo_stack), len(self._redo_stack)

    def undo_edit(self) -> None:
        """Restore the text from before the latest edit."""
        self._restore_text(self._undo_stack, self._redo_stack, "undo")

    def redo_edit(self) -> None:
        """Restore the text from before the latest undo."""
        self._restore_text(self._redo_stack, self._undo_stack, "redo")

    def _restore_text(self, source_stack: deque[str], target_stack: deque[str], operation: str) -> None:
        if not source_stack or self._last_written_text is None:
            raise StagefxError(
                f"there is nothing to {operation} in {self.path.name}", code=ErrorCode.CONFLICT
            )
        current_text = self.read_version(compute_version(self._last_written_text))
        self._write_text(source_stack[-1])
        source_stack.pop()
        target_stack.append(current_text)

    def _write_text(self, text: str) -> None:
        content = text.encode(errors="replace")
        if len(content) > MAX_SHOW_BYTES:
            raise StagefxError(
                f"{self.path.name} would have {len(content)} bytes, larger than {MAX_SHOW_BYTES >> 20} MB",
                code=ErrorCode.LIMIT_EXCEEDED,
                remedy="split it into several shows",
            )
        write_atomically(self.path, content)
        self._last_written_text = content.decode()
