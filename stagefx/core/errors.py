"""Errors and warnings that reach users as a message instead of a traceback."""

from dataclasses import dataclass
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Any, override


class ErrorCode(StrEnum):
    """The category of a `StagefxError`. Callers branch on this, never on the message."""

    INVALID_ARGUMENT = "invalid_argument"
    """A command-line option, request parameter or function argument has an unusable value."""
    INVALID_SHOW = "invalid_show"
    UNKNOWN_NAME = "unknown_name"
    """A pose, image, cue, output or other named item does not exist."""
    FILE_NOT_FOUND = "file_not_found"
    FILE_UNREADABLE = "file_unreadable"
    FILE_DAMAGED = "file_damaged"
    UNSUPPORTED_FORMAT = "unsupported_format"
    NEWER_FORMAT = "newer_format"
    WRITE_FAILED = "write_failed"
    ALREADY_EXISTS = "already_exists"
    CONFLICT = "conflict"
    """The operation is valid, but not in the current state: a concurrent edit, a running job, a lock."""
    LIMIT_EXCEEDED = "limit_exceeded"
    INSUFFICIENT_DATA = "insufficient_data"
    """The input is readable, but holds too little to work with, such as no usable example."""
    DEVICE_UNAVAILABLE = "device_unavailable"
    """A camera, display, audio device, MIDI port or GPU cannot be used."""
    NETWORK_FAILURE = "network_failure"
    MISSING_DEPENDENCY = "missing_dependency"
    INTERNAL = "internal"


def _join_remedy(message: str, remedy: str) -> str:
    return f"{message}; {remedy}" if remedy else message


class StagefxError(Exception):
    """A failure that the user can correct.

    `message` names the cause, with the parameter and its value. `remedy` is an imperative clause, and is
    empty only where the message already lists what to change. `str()` joins the two.
    """

    def __init__(self, message: str, *, code: ErrorCode, remedy: str = "") -> None:
        super().__init__(_join_remedy(message, remedy))
        self.message = message
        self.code = code
        self.remedy = remedy

    def add_context(self, context: object) -> StagefxError:
        """Return an error with the same code and remedy, whose message starts with `context`."""
        return StagefxError(f"{context}: {self.message}", code=self.code, remedy=self.remedy)

    @override
    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle as the base class, whatever a subclass's constructor takes, to cross process boundaries."""
        return partial(StagefxError, code=self.code, remedy=self.remedy), (self.message,)


@dataclass(frozen=True, slots=True)
class Diagnostic:
    """A warning that does not stop the operation. `str()` joins its message and remedy."""

    code: str
    """A stable snake_case identifier, such as "too_few_examples"."""
    message: str
    remedy: str = ""
    names: tuple[str, ...] = ()
    """The poses or other named items that it concerns."""
    path: Path | None = None
    """The file that it concerns."""

    @override
    def __str__(self) -> str:
        return _join_remedy(self.message, self.remedy)
