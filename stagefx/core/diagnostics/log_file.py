"""The diagnostic log: one size-bounded file per user, shared by all stagefx processes."""

import logging
import os
import queue
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import override

from stagefx.core.diagnostics.redaction import redact_secrets
from stagefx.core.state_directory import get_state_directory

MAX_LOG_BYTES = 2 << 20
"""At this size the file becomes `stagefx.log.1`, replacing the previous one."""
_MAX_RECORD_LENGTH = 64 << 10
_MAX_QUEUED_RECORDS = 1000
_FLUSH_TIMEOUT_S = 1.0
_FORMAT = "%(asctime)s %(levelname)s %(name)s[%(process)d] %(message)s"

logger = logging.getLogger(__name__)


def get_log_path() -> Path:
    """Return the absolute path of the diagnostic log, which may not exist yet."""
    return get_state_directory().absolute() / "stagefx.log"


def append_to_log(text: str) -> None:
    """Append `text` to the log file, rotating it first if it is full. Raises `OSError`.

    Unlike `RotatingFileHandler`, this holds no file open, so any process may rotate it, on Windows too.
    """
    path = get_log_path()
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with suppress(FileNotFoundError):
        if path.stat().st_size >= MAX_LOG_BYTES:
            path.replace(path.with_suffix(".log.1"))
    with open(path, "ab", opener=partial(os.open, mode=0o600)) as file:
        file.write(text.encode(errors="backslashreplace"))


class LogFileHandler(logging.Handler):
    """Formats, redacts and writes records on a background thread, so that logging never blocks or raises.

    Records that do not fit in the queue or on the disk are dropped, and counted in the next one written.
    """

    def __init__(self) -> None:
        super().__init__()
        self.setFormatter(logging.Formatter(_FORMAT))
        self.write_error: str | None = None
        """Why the latest record was not written, or None if it was."""
        self._is_open = True
        self._overflow_count = 0
        self._queue: queue.SimpleQueue[logging.LogRecord | None] = queue.SimpleQueue()
        self._writer = threading.Thread(target=self._write_records, name="log writer", daemon=True)
        self._writer.start()

    @override
    def emit(self, record: logging.LogRecord) -> None:
        if self._queue.qsize() < _MAX_QUEUED_RECORDS:
            self._queue.put(record)
        else:
            self._overflow_count += 1

    @override
    def close(self) -> None:
        """Wait up to `_FLUSH_TIMEOUT_S` for queued records to be written."""
        if self._is_open:  # `logging` closes every handler again at exit.
            self._is_open = False
            self._queue.put(None)
            self._writer.join(_FLUSH_TIMEOUT_S)
            if self._writer.is_alive():
                self.write_error = f"the write timed out after {_FLUSH_TIMEOUT_S:g} s"
        super().close()

    def _write_records(self) -> None:
        failure_count = reported_count = 0
        while record := self._queue.get():
            dropped_count = failure_count + self._overflow_count
            prefix = f"({count} records dropped)\n" if (count := dropped_count - reported_count) else ""
            try:
                text = redact_secrets(self.format(record))
                if len(text) > _MAX_RECORD_LENGTH:
                    text = f"{text[: _MAX_RECORD_LENGTH // 2]}\n[...]\n{text[-_MAX_RECORD_LENGTH // 2 :]}"
                append_to_log(f"{prefix}{text}\n")
                self.write_error, reported_count = None, dropped_count
            except Exception as error:  # Formatting can raise anything, and must not end this thread.
                self.write_error, failure_count = str(error), failure_count + 1


@contextmanager
def install_log_handler[HandlerT: logging.Handler](handler: HandlerT) -> Iterator[HandlerT]:
    """Send this process's records and its threads' uncaught exceptions to `handler`, then close it."""
    previous_hooks = threading.excepthook, sys.unraisablehook
    threading.excepthook, sys.unraisablehook = _log_thread_exception, _log_unraisable_exception
    logging.getLogger("stagefx").setLevel(logging.INFO)
    logging.root.addHandler(handler)
    try:
        yield handler
    finally:
        logging.root.removeHandler(handler)
        threading.excepthook, sys.unraisablehook = previous_hooks
        handler.close()


def _log_thread_exception(arguments: threading.ExceptHookArgs) -> None:
    if arguments.exc_type is not SystemExit:
        logger.error("Thread %r failed", threading.current_thread().name, exc_info=arguments.exc_value)


def _log_unraisable_exception(arguments: sys.UnraisableHookArgs) -> None:
    logger.warning(arguments.err_msg or "Exception ignored", exc_info=arguments.exc_value)
