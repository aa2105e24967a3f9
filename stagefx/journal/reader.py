"""Reading a journal and validating each row, so that code which uses the rows needs no error handling."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path

from pydantic import ValidationError

from stagefx.core.errors import ErrorCode, StagefxError
from stagefx.core.format_version import check_format_version
from stagefx.journal.row_models import JOURNAL_VERSION, JournalRow, validate_header, validate_row

DAMAGED_JOURNAL_REMEDY = "use an unmodified copy of the journal"
_MAX_ROW_BYTES = 64 << 20
_MAX_STARTUP_S = 120.0
"""A run that lasts longer than this is not a failed start."""


def read_journal(path: Path) -> tuple[JournalRow, Iterator[JournalRow]]:
    """Return the header of `path` and one row for each later line, except a last line that is truncated.

    Raises StagefxError for an invalid header, and while iterating for an invalid row.
    """
    rows = _parse_lines(path)
    header = next(rows, {})
    if "stagefx_journal" not in header:
        raise StagefxError(
            f"{path} is not a stagefx journal",
            code=ErrorCode.UNSUPPORTED_FORMAT,
            remedy="name a .journal file, or a show file for its last performance",
        )
    check_format_version(header["stagefx_journal"], JOURNAL_VERSION, path)
    header = _validate_line(path, 1, header, validate_header)
    return header, (_validate_line(path, number, row, validate_row) for number, row in enumerate(rows, 2))


def is_failed_start(path: Path) -> bool:
    """Return whether the run in `path` fired nothing, and failed or received no input while starting."""
    has_input = False
    try:
        header, rows = read_journal(path)
        for row in rows:
            has_fired = any(action["is"] == "Fired" for action in row.get("actions", ()))
            if has_fired or "gap" in row or row["at_s"] - header["at_s"] > _MAX_STARTUP_S:
                return False
            if row.get("ended"):
                return True
            has_input |= row.get("event") in ("Saw", "Pressed") and row.get("origin") != "command line"
    except StagefxError:
        return path.stat().st_size == 0  # Any other damage is for the caller to report.
    return not has_input


def _validate_line(
    path: Path, line_number: int, row: JournalRow, validate: Callable[[JournalRow], JournalRow | None]
) -> JournalRow:
    try:
        if (validated_row := validate(row)) is not None:
            return validated_row
        cause = "unknown row type"
    except ValidationError as error:
        details = error.errors()[0]
        cause = f"{'.'.join(map(str, details['loc']))}: {details['msg']}"
    raise StagefxError(
        f"{path} is damaged at line {line_number}: {cause}",
        code=ErrorCode.FILE_DAMAGED,
        remedy=DAMAGED_JOURNAL_REMEDY,
    )


def _parse_lines(path: Path) -> Iterator[JournalRow]:
    """Yield each line of `path` as an object, or as a gap row if it is not a JSON object."""
    try:
        with path.open("rb") as file:
            while line := file.readline(_MAX_ROW_BYTES):
                try:
                    row = json.loads(line)
                except ValueError, RecursionError:
                    row = None
                if isinstance(row, dict):
                    yield row
                elif line.endswith(b"\n") or len(line) == _MAX_ROW_BYTES:
                    yield {"gap": True}
    except OSError as error:
        raise StagefxError(
            f"cannot read {path}: {error.strerror or error}",
            code=ErrorCode.FILE_NOT_FOUND
            if isinstance(error, FileNotFoundError)
            else ErrorCode.FILE_UNREADABLE,
            remedy="check the journal's path and permissions",
        ) from error
