"""Converting the operating system's file errors to `StagefxError`."""

from pathlib import Path

from stagefx.core.errors import ErrorCode, StagefxError


def create_read_error(path: Path, error: OSError) -> StagefxError:
    """Return the error to raise when reading `path` fails with `error`."""
    is_missing = isinstance(error, FileNotFoundError)
    return StagefxError(
        f"cannot read {path}: {error.strerror or error}",
        code=ErrorCode.FILE_NOT_FOUND if is_missing else ErrorCode.FILE_UNREADABLE,
        remedy="check the path" if is_missing else "check the path and its permissions",
    )


def create_write_error(path: Path, error: OSError, operation: str = "write") -> StagefxError:
    """Return the error to raise when `operation`, a verb phrase, fails on `path` with `error`."""
    return StagefxError(
        f"cannot {operation} {path}: {error.strerror or error}",
        code=ErrorCode.WRITE_FAILED,
        remedy="check the permissions and the free disk space",
    )
