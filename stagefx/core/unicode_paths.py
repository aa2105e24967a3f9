"""Resolving paths whose accents may be stored in another Unicode normalisation form."""

import unicodedata
from contextlib import suppress
from functools import reduce
from pathlib import Path


def resolve_unicode_path(directory: Path, relative_path: str) -> Path:
    """Return `directory / relative_path`, with each component in the form that is stored on disk.

    Editors write NFC and macOS stores NFD, which Linux and Windows treat as different names. A component
    that exists in neither form is returned unchanged.
    """
    if relative_path.isascii():
        return directory / relative_path
    return reduce(_resolve_component, Path(relative_path).parts, directory)


def _resolve_component(directory: Path, name: str) -> Path:
    with suppress(OSError, ValueError):
        if not (directory / name).exists():
            normalized_name = unicodedata.normalize("NFC", name)
            for entry in directory.iterdir():
                if unicodedata.normalize("NFC", entry.name) == normalized_name:
                    return entry
    return directory / name
