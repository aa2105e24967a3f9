"""Turns logged internal errors into one-line messages for the user."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import override

from stagefx.core.diagnostics.log_file import get_log_path
from stagefx.core.diagnostics.redaction import redact_secrets

_MAX_REPORTED_ERRORS = 20


def describe_exception(error: BaseException) -> str:
    """Return the type of `error` and the first line of its message, redacted."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    first_line = redact_secrets(str(error)).strip().partition("\n")[0]
    return f"{type(error).__name__}: {first_line}" if first_line else type(error).__name__


class _ErrorHandler(logging.Handler):
    def __init__(self, on_error: Callable[[str], object]) -> None:
        super().__init__(logging.ERROR)
        self._on_error = on_error
        self._reported: set[str] = set()

    @override
    def emit(self, record: logging.LogRecord) -> None:
        error = record.exc_info[1] if record.exc_info else None
        summary = record.getMessage()
        if record.name == "asyncio":
            if isinstance(error, ConnectionError):
                return  # Windows' event loop logs a peer's disconnection as an error.
            summary = "An event handler failed"  # asyncio's own text varies with the callback's arguments.
        if error:
            summary += f" ({describe_exception(error)})"
        if summary not in self._reported and len(self._reported) < _MAX_REPORTED_ERRORS:
            self._reported.add(summary)
            self._on_error(f"{redact_secrets(summary)}; see {get_log_path()}")


@contextmanager
def monitor_errors(on_error: Callable[[str], object], *, include_libraries: bool = False) -> Iterator[None]:
    """Call `on_error` once for each distinct error of a background task, thread or event loop callback.

    `on_error` runs on the thread that logged the error, and must neither block nor raise.
    `include_libraries` adds the errors of third-party loggers.
    """
    handler = _ErrorHandler(on_error)
    names = [None] if include_libraries else ["stagefx", "asyncio"]
    for name in names:
        logging.getLogger(name).addHandler(handler)
    try:
        yield
    finally:
        for name in names:
            logging.getLogger(name).removeHandler(handler)
