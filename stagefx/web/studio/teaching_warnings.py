"""The warnings of the latest teaching job, which are stored in the examples directory."""

import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, Field

from stagefx.core.errors import Diagnostic
from stagefx.storage.atomic_write import write_atomically

_FILE_NAME = ".warnings.json"


class StoredWarning(BaseModel, frozen=True, serialize_by_alias=True):
    """One item of the file. Each field's alias is its key."""

    code: str = Field(default="", alias="code")
    message: str = Field(alias="message")
    remedy: str = Field(default="", alias="remedy")
    names: tuple[str, ...] = Field(default=(), alias="names")
    """The poses that it concerns."""
    source: str | None = Field(default=None, alias="source")
    """The example that it concerns, as a POSIX path relative to the examples directory."""

    @property
    def text(self) -> str:
        """The message and the remedy, without the example's path."""
        return str(Diagnostic(self.code, self.message, self.remedy))


def write_warnings(examples_directory: Path, diagnostics: Iterable[Diagnostic]) -> None:
    """Replace the warnings in `examples_directory` with `diagnostics`."""
    items = [
        StoredWarning(
            code=diagnostic.code,
            message=diagnostic.message,
            remedy=diagnostic.remedy,
            names=diagnostic.names,
            source=diagnostic.path.relative_to(examples_directory).as_posix() if diagnostic.path else None,
        ).model_dump()
        for diagnostic in diagnostics
    ]
    write_atomically(examples_directory / _FILE_NAME, json.dumps(items).encode())


def read_warnings(examples_directory: Path) -> list[StoredWarning]:
    """Return the warnings in `examples_directory`, or none if their file is missing or damaged.

    An item that is a string, as release 0.1.0 writes, becomes a warning with no pose and no example.
    """
    with suppress(OSError, ValueError, TypeError):
        items = json.loads((examples_directory / _FILE_NAME).read_bytes())
        return [
            StoredWarning.model_validate({"message": item} if isinstance(item, str) else item)
            for item in items
        ]
    return []
