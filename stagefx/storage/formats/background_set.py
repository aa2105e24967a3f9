"""Reading, querying and writing a background set: a directory of images with a JSON index."""

import json
import unicodedata
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, get_args

from pydantic import ValidationError

from stagefx.core.errors import ErrorCode, StagefxError
from stagefx.core.file_errors import create_read_error
from stagefx.core.format_version import check_format_version
from stagefx.core.unicode_paths import resolve_unicode_path
from stagefx.storage.atomic_write import write_atomically
from stagefx.storage.formats.background_index import (
    BackgroundEntry,
    BackgroundIndex,
    ThemeKind,
    get_first_error,
    normalize_name,
)

SET_FORMAT_NAME = "stagefx backgrounds"
SET_FORMAT_VERSION = 2
"""Version 2 adds retired entries, reserved and former names, loops, and themes and moods in words."""
INDEX_FILE_NAME = "set.json"
CONTACT_SHEET_FILE_NAME = "contact-sheet.jpg"
CREDITS_FILE_NAME = "programme-credits.txt"
MAX_INDEX_BYTES = 8 * 2**20

_REPAIR_REMEDY = "correct the file, or restore a backup"


@dataclass(frozen=True)
class BackgroundSet:
    """A set's directory and index, with the lookups that `background` steps use."""

    directory: Path
    index: BackgroundIndex

    @property
    def entries(self) -> tuple[BackgroundEntry, ...]:
        """The active entries, in the order of `background: next`."""
        return self.index.pictures

    def get_image_path(self, entry: BackgroundEntry) -> Path:
        """Return the path that is projected for `entry`, in the Unicode form that is stored on disk."""
        return resolve_unicode_path(self.directory, entry.loop or entry.file)

    def list_missing_files(self) -> list[Path]:
        """Return the image paths of the active entries that have no file."""
        return [path for path in map(self.get_image_path, self.entries) if not path.is_file()]

    def get_next_entry(self, entry: BackgroundEntry | None) -> BackgroundEntry:
        """Return the active entry after `entry`, or the first if `entry` is None, retired or the last."""
        if not self.entries:
            raise StagefxError(
                f"{self.directory} holds no pictures",
                code=ErrorCode.INSUFFICIENT_DATA,
                remedy="fill it with `stagefx recommend`",
            )
        entry_index = self._indices_by_name.get(entry.name, -1) if entry else -1
        return self.entries[(entry_index + 1) % len(self.entries)]

    def find_by_name(self, name: str) -> BackgroundEntry | None:
        """Return the active or retired entry that has or had `name`, or None."""
        return self._entries_by_name.get(normalize_name(name))

    def is_retired(self, entry: BackgroundEntry) -> bool:
        """Return whether `entry`, a result of `find_by_name`, is outside the sequence of active entries."""
        return entry.name not in self._indices_by_name

    def find_best_entry_for_theme(self, kind: ThemeKind, name: str) -> BackgroundEntry | None:
        """Return the highest-ranked active entry of the theme with `kind` and `name`, or None."""
        return self._best_entries_by_theme.get((kind, normalize_name(name)))

    @cached_property
    def _indices_by_name(self) -> dict[str, int]:
        return {name: index for index, entry in enumerate(self.entries) for name in entry.all_names}

    @cached_property
    def _entries_by_name(self) -> dict[str, BackgroundEntry]:
        entries = self.entries + self.index.retired
        return {normalize_name(name): entry for entry in entries for name in entry.all_names}

    @cached_property
    def _best_entries_by_theme(self) -> dict[tuple[ThemeKind, str], BackgroundEntry]:
        entries_by_key = {unicodedata.normalize("NFC", entry.key): entry for entry in self.entries}
        best_entries: dict[tuple[ThemeKind, str], BackgroundEntry] = {}
        for kind in get_args(ThemeKind):
            for name, theme in self.index.get_themes(kind).items():
                ranked_entries = (entries_by_key.get(unicodedata.normalize("NFC", key)) for key in theme.best)
                if entry := next(filter(None, ranked_entries), None):
                    best_entries.setdefault((kind, normalize_name(name)), entry)
        return best_entries


class SetBuildResult(NamedTuple):
    """A newly built set, and the build's warnings."""

    background_set: BackgroundSet
    warnings: list[str]
    """The reason for each source image that was skipped."""


def read_background_set(directory: Path, index_path: Path | None = None) -> BackgroundSet:
    """Read the set in `directory`. `index_path` names a backup to read instead of its current index."""
    path = index_path or directory / INDEX_FILE_NAME
    try:
        with path.open("rb") as file:
            content = file.read(MAX_INDEX_BYTES + 1)
    except FileNotFoundError, NotADirectoryError:
        reason = f"is not a background set: it has no {INDEX_FILE_NAME}"
        raise StagefxError(
            f"{directory} {reason if directory.exists() else 'does not exist'}",
            code=ErrorCode.FILE_NOT_FOUND,
            remedy="make a set with `stagefx recommend`",
        ) from None
    except OSError as error:
        raise create_read_error(path, error) from error
    return BackgroundSet(directory, _decode_index(content, path))


def _decode_index(content: bytes, path: Path) -> BackgroundIndex:
    """Parse and validate `content`. Error messages name `path`."""
    if len(content) > MAX_INDEX_BYTES:
        raise StagefxError(
            f"{path} is larger than {MAX_INDEX_BYTES >> 20} MB",
            code=ErrorCode.LIMIT_EXCEEDED,
            remedy="split the set",
        )
    try:
        document = json.loads(content)
        if not isinstance(document, dict) or document.pop("format", None) != SET_FORMAT_NAME:
            raise StagefxError(
                f"{path} was not written by `stagefx recommend`",
                code=ErrorCode.UNSUPPORTED_FORMAT,
                remedy="name the directory of a background set",
            )
        check_format_version(document.pop("version", None), SET_FORMAT_VERSION, path)
        return BackgroundIndex.model_validate(document)
    except ValidationError as error:
        message = ": ".join(filter(None, (str(path), *get_first_error(error))))
        raise StagefxError(message, code=ErrorCode.FILE_DAMAGED, remedy=_REPAIR_REMEDY) from error
    except (ValueError, RecursionError) as error:
        raise StagefxError(
            f"{path} is not valid JSON: {error}", code=ErrorCode.FILE_DAMAGED, remedy=_REPAIR_REMEDY
        ) from error


def encode_index(index: BackgroundIndex) -> bytes:
    """Return `index` as the content of `set.json`."""
    header = {"format": SET_FORMAT_NAME, "version": SET_FORMAT_VERSION}
    text = json.dumps(header | index.model_dump(exclude_none=True), indent=2, ensure_ascii=False)
    # A file name that is not UTF-8 contains lone surrogates, which JSON can store as escapes.
    return f"{text}\n".encode(errors="backslashreplace")


def write_index(directory: Path, index: BackgroundIndex) -> BackgroundSet:
    """Atomically write `index` to `directory`. This commits a change to a set, so write its images first."""
    write_atomically(directory / INDEX_FILE_NAME, encode_index(index))
    return BackgroundSet(directory, index)
