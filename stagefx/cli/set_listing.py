"""Prints a background set for `recommend` and `set`. The `--json` keys are a public format."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from stagefx.cli.output import print_json_row, print_message

if TYPE_CHECKING:
    from stagefx.storage.formats.background_index import BackgroundEntry
    from stagefx.storage.formats.background_set import BackgroundSet


def print_background_set(
    background_set: BackgroundSet, warnings: Iterable[object] = (), as_json: bool = False
) -> None:
    """Print the distinct `warnings`, then a line for each image of `background_set`, in JSON if `as_json`."""
    from stagefx.storage.formats.background_set import CONTACT_SHEET_FILE_NAME, CREDITS_FILE_NAME

    directory, index = background_set.directory, background_set.index
    for warning in dict.fromkeys(map(str, warnings)):
        print_message(warning.replace(f" {Path.cwd()}{os.sep}", " "))
    for rank, entry in enumerate(background_set.entries, 1):
        if as_json:
            print_json_row(_encode_entry(rank, entry, directory))
        else:
            print(_format_entry(rank, entry, directory))
    if index.rejected:
        print_message(f"rejected: {', '.join(entry.name for entry in index.rejected)}")
    if index.retired:
        print_message(f"retired, but cues can name them: {', '.join(entry.name for entry in index.retired)}")
    if (directory / CREDITS_FILE_NAME).exists():
        print_message(f"the credits for the programme are in {directory / CREDITS_FILE_NAME}")
    print_message(f"{len(background_set.entries)} backgrounds; see {directory / CONTACT_SHEET_FILE_NAME}")


def _encode_entry(rank: int, entry: BackgroundEntry, set_directory: Path) -> dict[str, object]:
    return {
        "rank": rank,
        "source": None if entry.is_generated else _format_path(entry.source or entry.file, set_directory),
        "image": _format_path(entry.file, set_directory),
        "loop": entry.loop and _format_path(entry.loop, set_directory),
        "theme": entry.theme or None,
        "name": entry.name,
        "palette": entry.palette,
        "credit": entry.credit,
        "kept": entry.kept,
        "source_s": entry.source_s,
        "score": entry.score,
        "resembles": entry.resembles and _format_path(entry.resembles, set_directory),
    }


def _format_entry(rank: int, entry: BackgroundEntry, set_directory: Path) -> str:
    origin = _format_path(entry.source, set_directory) if entry.source else entry.credit
    if entry.theme:
        origin += f', for "{entry.theme}"'
    elif entry.resembles:
        origin += f", like {_format_path(entry.resembles, set_directory)}"
    line = f"{rank:3}  {entry.name:<22} {'kept' if entry.kept else '':<4}  {entry.palette[0]}  {origin}"
    return line.encode(errors="replace").decode()


def _format_path(stored_path: str, set_directory: Path) -> str:
    """Return `stored_path` resolved against `set_directory`, without the working directory's prefix."""
    from stagefx.storage.formats.background_index import resolve_set_path

    return str(resolve_set_path(stored_path, set_directory)).removeprefix(f"{Path.cwd()}{os.sep}")
