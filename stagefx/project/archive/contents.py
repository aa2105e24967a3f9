"""Selecting the files that a show needs, and assigning each a portable name in the archive."""

import os
from collections.abc import Collection, Container, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from stagefx.core.errors import ErrorCode, StagefxError
from stagefx.core.unicode_paths import resolve_unicode_path
from stagefx.project.archive.manifest import is_portable_path
from stagefx.project.loader import LoadedShow
from stagefx.show.diagnostics import KeyPath
from stagefx.show.schema.field_types import resolve_show_path
from stagefx.show.yaml.editor import set_yaml_value
from stagefx.show.yaml.parser import parse_yaml_document
from stagefx.storage.formats.background_index import BackgroundIndex, normalize_name
from stagefx.storage.formats.background_set import (
    CONTACT_SHEET_FILE_NAME,
    INDEX_FILE_NAME,
    BackgroundSet,
    encode_index,
)

ArchiveMembers = dict[str, Path | bytes]
"""The source file or the content of each member, by its name."""

_RELOCATION_DIRECTORY = "gathered"
_PATH_KEYS = {
    "poses",
    "backgrounds",
    "camera",
    "background",
    "preshow",
    "closing",
    "music",
    "image",
    "mask",
    "font",
}


class ArchiveContents(NamedTuple):
    """The files that a show refers to, and its text with paths that are valid inside the archive."""

    show_text: str
    members: ArchiveMembers
    relocated_paths: list[str]


def collect_contents(loaded_show: LoadedShow, with_originals: bool) -> ArchiveContents:
    """Return the contents for `loaded_show`. `with_originals` adds the source images of its set."""
    used_paths, background_set = _list_used_paths(loaded_show), loaded_show.background_set
    show_text, relocated_paths = loaded_show.text, []
    members: ArchiveMembers = {}
    names_by_path: dict[Path, str] = {}
    for key_path, path_text in _iterate_path_values(parse_yaml_document(show_text, loaded_show.path).data):
        path = resolve_show_path(loaded_show.path.parent, path_text)
        if background_set and key_path == ("backgrounds",):
            new_members = _list_set_members(background_set, used_paths, with_originals)
        elif path in used_paths and path.is_file():
            new_members = {"": path}
        else:
            continue
        if path not in names_by_path:
            name = os.path.normpath(path_text.replace("\\", "/")).replace("\\", "/")
            if _needs_relocation(name, names_by_path.values()):
                file_name = path.name if is_portable_path(path.name) else f"file{path.suffix}"
                name = f"{_RELOCATION_DIRECTORY}/{len(names_by_path) + 1}/{file_name}"
                relocated_paths.append(path_text)
            names_by_path[path] = name
        name = names_by_path[path]
        if name.startswith(_RELOCATION_DIRECTORY) or ".." in path_text:
            show_text = set_yaml_value(show_text, key_path, name)
        members |= {Path(name, child).as_posix(): content for child, content in new_members.items()}
    if invalid_name := next((name for name in members if not is_portable_path(name)), None):
        raise StagefxError(
            f"the file name {invalid_name} is not valid on every operating system",
            code=ErrorCode.UNSUPPORTED_FORMAT,
            remedy="rename it",
        )
    return ArchiveContents(show_text, members, relocated_paths)


def _list_used_paths(loaded_show: LoadedShow) -> set[Path]:
    show, compiled = loaded_show.show, loaded_show.compiled
    default_names = filter(None, (show.projector.preshow, show.projector.closing, show.projector.font))
    return {
        Path(loaded_show.camera_source),
        *show.poses,
        *compiled.music_files,
        *(image.file for image in compiled.images),
        *(overlay.file for overlay in compiled.overlays if overlay.file),
        *(resolve_show_path(loaded_show.path.parent, name) for name in default_names),
    }


def _iterate_path_values(value: Any, key_path: KeyPath = ()) -> Iterator[tuple[KeyPath, str]]:
    """Yield the key path and text of each string that may be a path in `value`, which is at `key_path`."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from _iterate_path_values(value[key], (*key_path, key))
    elif key_path[0] == "poses" or key_path[-1] in _PATH_KEYS:
        yield key_path, value


def _needs_relocation(name: str, assigned_names: Collection[str]) -> bool:
    """Return whether `name` is unportable, reserved, or one of `assigned_names` except for its case."""
    has_collision = any(
        other != name and normalize_name(other) == normalize_name(name) for other in assigned_names
    )
    is_portable = name == "." or is_portable_path(name)
    return has_collision or not is_portable or name.startswith(_RELOCATION_DIRECTORY)


def _list_set_members(
    background_set: BackgroundSet, used_paths: Container[Path], with_originals: bool
) -> ArchiveMembers:
    """Return the archive members for `background_set`, by their paths inside the set.

    Unless `with_originals`, they exclude source images, rejected images and retired images that are not in
    `used_paths`.
    """
    index = background_set.index if with_originals else _strip_originals(background_set, used_paths)
    names = [name for entry in index.list_entries() for name in entry.stored_files]
    if with_originals:
        names.append(CONTACT_SHEET_FILE_NAME)  # The contact sheet includes the source images.
    paths = {name: resolve_unicode_path(background_set.directory, name) for name in names}
    existing_paths = {name: path for name, path in paths.items() if path.is_file()}
    return {INDEX_FILE_NAME: encode_index(index), **existing_paths}


def _strip_originals(background_set: BackgroundSet, used_paths: Container[Path]) -> BackgroundIndex:
    """Return the index of `background_set` with only its active images and retired ones in `used_paths`.

    The build configuration is removed too, since a rebuild without the rejected entries would restore them.
    """
    index = background_set.index
    retired = [entry for entry in index.retired if background_set.get_image_path(entry) in used_paths]
    omitted = [*index.rejected, *(entry for entry in index.retired if entry not in retired)]
    return index.copy_with(
        pictures=tuple(entry.copy_with(before=None) for entry in index.pictures),
        retired=tuple(entry.copy_with(before=None) for entry in retired),
        rejected=(),
        reserved_names=(*index.reserved_names, *(name for entry in omitted for name in entry.all_names)),
        recipe=None,
    )
