"""Validating that a file named in a show exists and is readable, without decoding it."""

import warnings
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from stat import S_ISREG
from typing import BinaryIO

from stagefx.show.diagnostics import KeyPath, ValidationIssue
from stagefx.show.suggestions import find_closest_match

_HEADER_CHECKED_SUFFIXES = (".jpg", ".jpeg", ".png")
_MAX_SUGGESTION_CANDIDATES = 500


def validate_file(path: Path, key_path: KeyPath) -> Iterator[ValidationIssue]:
    """Yield an issue at `key_path` if `path` is missing, unreadable, empty or an image with a bad header."""
    try:
        if not S_ISREG(path.stat().st_mode):
            # Reading a pipe or a device can block indefinitely.
            yield ValidationIssue(key_path, f"{path} is {'a folder' if path.is_dir() else 'not a file'}")
            return
        with path.open("rb") as file:
            if not file.read(1):
                yield ValidationIssue(key_path, f"{path} is empty")
            elif path.suffix.lower() in _HEADER_CHECKED_SUFFIXES and not _has_image_header(file):
                yield ValidationIssue(key_path, f"{path} is damaged, or is not a picture")
    except FileNotFoundError:
        siblings = islice(path.parent.glob("*"), _MAX_SUGGESTION_CANDIDATES)
        closest_name = find_closest_match(path.name, (sibling.name for sibling in siblings))
        suggestion = f'; did you mean "{closest_name}"?' if closest_name else ""
        yield ValidationIssue(key_path, f"there is no file {path}{suggestion}")
    except (OSError, ValueError) as error:
        yield ValidationIssue(key_path, f"cannot read {path}: {getattr(error, 'strerror', error)}")


def _has_image_header(file: BinaryIO) -> bool:
    """Return whether `file` has a valid image header.

    It is not decoded: decoding a set takes seconds, and the projector does that at start-up.
    """
    from PIL import Image

    try:
        with warnings.catch_warnings(action="ignore"), Image.open(file):
            return True
    except Image.DecompressionBombError:
        return True
    except OSError:
        file.seek(4)
        return file.read(4) == b"ftyp"  # Phones save HEIC under any suffix.
