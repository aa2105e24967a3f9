"""Binding each name in a set to one image across builds, since cues refer to images by name."""

import itertools
import unicodedata
from collections.abc import Sequence

from stagefx.backgrounds.embedding.image_index import IndexedImage
from stagefx.storage.formats.background_index import (
    MAX_IMAGE_COUNT,
    RESERVED_NAMES,
    BackgroundEntry,
    BackgroundIndex,
    normalize_name,
)

_MAX_DERIVED_NAME_LENGTH = 80


def derive_name(image: IndexedImage) -> str:
    """Return a name for `image` from its file name and, for a video frame, its time."""
    # A bare number would be mistaken for a position in the set.
    stem = f"{image.path.parent.name}-{image.path.stem}" if image.path.stem.isdecimal() else image.path.stem
    characters = (character for character in stem if unicodedata.category(character) not in ("Cc", "Cs"))
    name = unicodedata.normalize("NFC", "".join(characters))[:_MAX_DERIVED_NAME_LENGTH].strip() or "photo"
    return name if image.at_s is None else f"{name} at {image.at_s:.0f}s"


def assign_names(candidates: Sequence[BackgroundEntry], index: BackgroundIndex) -> list[BackgroundEntry]:
    """Return `candidates`, each with its names and edited credit in `index`, or else with an unused name."""
    entries = index.list_entries()
    entries_by_identity = {identity: entry for entry in entries for identity in (entry.file, entry.key)}
    used_names = {*RESERVED_NAMES, *map(normalize_name, index.reserved_names)}
    used_names |= {normalize_name(name) for entry in entries for name in entry.all_names}
    named_candidates = []
    for candidate in candidates:
        # Identical pixels give an identical file name, whichever source they came from.
        if entry := entries_by_identity.get(candidate.key) or entries_by_identity.get(candidate.file):
            credit = entry.credit if entry.has_attribution else candidate.credit
            named_candidates.append(
                candidate.copy_with(
                    id=entry.id, name=entry.name, former_names=entry.former_names, credit=credit
                )
            )
            continue
        suffixed_names = (f"{candidate.name}-{number}" for number in itertools.count(2))
        names = itertools.chain([candidate.name], suffixed_names)
        name = next(name for name in names if normalize_name(name) not in used_names)
        used_names.add(normalize_name(name))
        named_candidates.append(candidate.copy_with(name=name))
    return named_candidates


def replace_sequence(
    index: BackgroundIndex, entries: Sequence[BackgroundEntry], warnings: list[str]
) -> BackgroundIndex:
    """Return `index` with `entries` as its sequence, and with the images that left the sequence retired.

    Beyond `MAX_IMAGE_COUNT` retired images, the oldest are removed and listed in `warnings`. Their names
    stay reserved.
    """
    names = {entry.name for entry in entries}
    retired_entries = [entry for entry in index.retired + index.pictures if entry.name not in names]
    removed_names = [name for entry in retired_entries[:-MAX_IMAGE_COUNT] for name in entry.all_names]
    if removed_names:
        warnings.append(
            f"a set holds {MAX_IMAGE_COUNT} retired pictures, so cues can no longer name these:"
            f" {', '.join(removed_names)}; the backup of set.json still has them"
        )
    return index.copy_with(
        pictures=tuple(entries),
        retired=tuple(retired_entries[-MAX_IMAGE_COUNT:]),
        reserved_names=(*index.reserved_names, *removed_names),
    )
