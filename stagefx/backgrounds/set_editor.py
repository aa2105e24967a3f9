"""The user's edits to a background set. None needs a model, and each is atomic."""

import difflib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Literal, Protocol

from stagefx.backgrounds.set_store import update_set
from stagefx.core.errors import ErrorCode, StagefxError
from stagefx.storage.formats.background_index import (
    BackgroundEntry,
    BackgroundIndex,
    find_entry_by_name,
    normalize_name,
)
from stagefx.storage.formats.background_set import BackgroundSet, read_background_set

type ImageOperationName = Literal["keep", "release", "reject", "restore"]


class ImageOperation(Protocol):
    """An edit that applies to any number of images, given by name."""

    def __call__(self, set_directory: Path, *names: str) -> BackgroundSet: ...


def get_entry(entries: Sequence[BackgroundEntry], name: str, description: str = "picture") -> BackgroundEntry:
    """Return the entry in `entries` whose current or former name is `name`.

    `description` is the noun for an entry in the error that is raised if there is none.
    """
    if entry := find_entry_by_name(entries, name):
        return entry
    suggestions = difflib.get_close_matches(name, [entry.name for entry in entries], 1)
    raise StagefxError(
        f'the set has no {description} named "{name}"',
        code=ErrorCode.UNKNOWN_NAME,
        remedy=f'did you mean "{suggestions[0]}"?' if suggestions else "run `stagefx set list` for the names",
    )


def keep_images(set_directory: Path, *names: str) -> BackgroundSet:
    """Pin the images `names` in `set_directory`, so that every rebuild leaves them at their positions."""
    return _update_entries(set_directory, names, kept=True)


def release_images(set_directory: Path, *names: str) -> BackgroundSet:
    """Unpin the images `names` in `set_directory`, so that a rebuild may replace them."""
    return _update_entries(set_directory, names, kept=False)


def reject_images(set_directory: Path, *names: str) -> BackgroundSet:
    """Move the images `names` in `set_directory` to the rejected list, which a rebuild uses as negatives."""

    def transform_index(index: BackgroundIndex) -> BackgroundIndex:
        entries = _select_entries(index.pictures + index.retired, names, is_kept=False)
        return _remove_entries(index, entries).copy_with(rejected=index.rejected + entries)

    return _update_existing_set(set_directory, transform_index)


def restore_images(set_directory: Path, *names: str) -> BackgroundSet:
    """Append the rejected or retired images `names` to the sequence in `set_directory`, and pin them."""

    def transform_index(index: BackgroundIndex) -> BackgroundIndex:
        entries = _select_entries(
            index.rejected + index.retired, names, is_kept=True, description="rejected or retired picture"
        )
        return _remove_entries(index, entries).copy_with(pictures=index.pictures + entries)

    return _update_existing_set(set_directory, transform_index)


IMAGE_OPERATIONS: Mapping[ImageOperationName, ImageOperation] = {
    "keep": keep_images,
    "release": release_images,
    "reject": reject_images,
    "restore": restore_images,
}
"""The keys are public: they are subcommands of `stagefx set` and values in the studio's requests."""


def rename_image(set_directory: Path, name: str, new_name: str) -> BackgroundSet:
    """Give the image `name` in `set_directory` the name `new_name`, and pin it.

    The old name keeps referring to the image until a later rename gives it to another.
    """

    def transform_index(index: BackgroundIndex) -> BackgroundIndex:
        target = get_entry(index.pictures, name)
        conflicting_entry = find_entry_by_name(index.rejected + index.retired, new_name)
        if conflicting_entry and normalize_name(conflicting_entry.name) == normalize_name(new_name):
            raise StagefxError(
                f'"{conflicting_entry.name}" names a rejected or retired picture',
                code=ErrorCode.ALREADY_EXISTS,
                remedy="restore and rename that one first",
            )

        def update_names(entry: BackgroundEntry) -> BackgroundEntry:
            old_names = entry.all_names if entry is target else entry.former_names
            field_values = {"name": new_name, "kept": True} if entry is target else {}
            former_names = tuple(
                old_name for old_name in old_names if normalize_name(old_name) != normalize_name(new_name)
            )
            return entry.copy_with(former_names=former_names, **field_values)

        return index.copy_with(
            pictures=tuple(map(update_names, index.pictures)),
            rejected=tuple(map(update_names, index.rejected)),
            retired=tuple(map(update_names, index.retired)),
        )

    return _update_existing_set(set_directory, transform_index)


def set_image_credit(set_directory: Path, name: str, credit: str) -> BackgroundSet:
    """Record `credit` as the attribution of the image `name` in `set_directory`, and pin it."""
    return _update_entries(set_directory, [name], credit=credit, kept=True)


def move_image(set_directory: Path, name: str, position: int) -> BackgroundSet:
    """Move the image `name` in `set_directory` to the 1-based `position` in the sequence, and pin it."""

    def transform_index(index: BackgroundIndex) -> BackgroundIndex:
        moved_entries = _select_entries(index.pictures, [name], is_kept=True)
        if not 1 <= position <= len(index.pictures):
            raise StagefxError(
                f"position {position} is out of range for a set of {len(index.pictures)} pictures",
                code=ErrorCode.INVALID_ARGUMENT,
                remedy=f"give a position from 1 to {len(index.pictures)}",
            )
        others = _remove_entries(index, moved_entries).pictures
        return index.copy_with(pictures=others[: position - 1] + moved_entries + others[position - 1 :])

    return _update_existing_set(set_directory, transform_index)


def _select_entries(
    entries: Sequence[BackgroundEntry], names: Sequence[str], is_kept: bool, description: str = "picture"
) -> tuple[BackgroundEntry, ...]:
    """Return the `entries` that `names` refer to, without duplicates and with `kept` set to `is_kept`.

    `description` is passed to `get_entry`.
    """
    selected_entries = dict.fromkeys(get_entry(entries, name, description) for name in names)
    return tuple(entry.copy_with(kept=is_kept) for entry in selected_entries)


def _remove_entries(index: BackgroundIndex, entries: Sequence[BackgroundEntry]) -> BackgroundIndex:
    names = {entry.name for entry in entries}
    pictures, rejected, retired = (
        tuple(entry for entry in group if entry.name not in names)
        for group in (index.pictures, index.rejected, index.retired)
    )
    return index.copy_with(pictures=pictures, rejected=rejected, retired=retired)


def _update_entries(set_directory: Path, names: Sequence[str], **field_values: object) -> BackgroundSet:
    def transform_index(index: BackgroundIndex) -> BackgroundIndex:
        targets = [get_entry(index.pictures, name) for name in names]
        entries = (entry.copy_with(**field_values) if entry in targets else entry for entry in index.pictures)
        return index.copy_with(pictures=tuple(entries))

    return _update_existing_set(set_directory, transform_index)


def _update_existing_set(
    set_directory: Path, transform_index: Callable[[BackgroundIndex], BackgroundIndex]
) -> BackgroundSet:
    read_background_set(set_directory)  # Raises for a mistyped directory, which must not become a set.
    return update_set(set_directory, transform_index)
