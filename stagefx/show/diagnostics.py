"""The errors and warnings of a show file, and their locations."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from stagefx.core.errors import ErrorCode, StagefxError

MAX_REPORTED_ERRORS = 100
MAX_COLLECTED_ERRORS = 5 * MAX_REPORTED_ERRORS
"""Validation stops here. It exceeds the reported count, since duplicates and consequences are dropped."""

_MAX_MESSAGE_LENGTH = 500
_TRUNCATED_HEAD_LENGTH, _TRUNCATED_TAIL_LENGTH = 250, 200

KeyPath = tuple[str | int, ...]
"""The mapping keys and list indices that lead from a document's root to a value."""


class ShowDiagnostic(NamedTuple):
    """An error or warning at a line of a show file."""

    file: Path
    line: int
    message: str

    def __str__(self) -> str:
        # The message quotes the file, whose control characters must not reach a terminal.
        text = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in self.message)
        if len(text) > _MAX_MESSAGE_LENGTH:
            text = f"{text[:_TRUNCATED_HEAD_LENGTH]}...{text[-_TRUNCATED_TAIL_LENGTH:]}"
        return f"{self.file}:{self.line}: {text}"


class ValidationIssue(NamedTuple):
    """An error or warning at a key path, before the loader maps it to a line."""

    key_path: KeyPath
    message: str
    required_section: str | None = None
    """A top-level key. If that section is invalid, this issue may be a consequence, and is not reported."""
    is_warning: bool = False


class ShowValidationError(StagefxError):
    """A show is invalid. The message lists `diagnostics` in line order, without duplicates."""

    def __init__(self, diagnostics: Iterable[ShowDiagnostic]) -> None:
        self.diagnostics = tuple(sorted(set(diagnostics)))
        error_count = len(self.diagnostics)
        lines = [str(diagnostic) for diagnostic in self.diagnostics[:MAX_REPORTED_ERRORS]]
        if error_count > 1:
            total = f"more than {MAX_REPORTED_ERRORS}" if error_count > MAX_REPORTED_ERRORS else error_count
            lines.insert(0, f"the show has {total} mistakes")
        super().__init__("\n".join(lines), code=ErrorCode.INVALID_SHOW)
