"""Writing one zip archive of a show, the files that it refers to, and the pretrained models that it needs."""

import json
import shutil
import zipfile
from pathlib import Path
from typing import BinaryIO, NamedTuple

from stagefx.core.errors import ErrorCode, StagefxError
from stagefx.core.progress import ProgressCallback, ignore_progress
from stagefx.inference.model_store import fetch_show_models, load_model_manifest
from stagefx.project.archive.bundled_models import MODELS_DIRECTORY_NAME
from stagefx.project.archive.contents import ArchiveMembers, collect_contents
from stagefx.project.archive.manifest import (
    ARCHIVE_FILE_TYPE,
    ARCHIVE_FORMAT_NAME,
    ARCHIVE_FORMAT_VERSION,
    MANIFEST_FILE_NAME,
    MAX_ARCHIVE_BYTES,
    MAX_ARCHIVE_FILE_COUNT,
    is_portable_path,
)
from stagefx.project.loader import load_project
from stagefx.project.template import DEFAULT_SHOW_FILE_NAME, get_show_title
from stagefx.show.json_schema import SCHEMA_FILE_NAME, format_json_schema
from stagefx.show.secrets import redact_show_secrets
from stagefx.storage.output_files import open_output, validate_output

_OWNER_ONLY_MODE = 0o600


class ArchiveSummary(NamedTuple):
    """The result of `write_archive`."""

    file_count: int
    size_bytes: int
    relocated_paths: list[str]
    """The paths, as written in the show, that were outside its directory or not portable."""
    has_withheld_secrets: bool


def get_default_archive_path(show_path: Path) -> Path:
    """Return a path in the directory of `show_path`, named after the show."""
    return show_path.with_name(f"{get_show_title(show_path)}.stagefx.zip")


def write_archive(
    show_path: Path,
    archive_path: Path,
    progress: ProgressCallback = ignore_progress,
    with_secrets: bool = False,
    with_originals: bool = False,
) -> ArchiveSummary:
    """Write the show `show_path` to `archive_path`, calling `progress` after each file.

    Credentials are included only `with_secrets`, and the set's source images only `with_originals`.
    """
    contents = collect_contents(load_project(show_path), with_originals)
    input_paths = [show_path, *(source for source in contents.members.values() if isinstance(source, Path))]
    validate_output(archive_path, ARCHIVE_FILE_TYPE, input_paths)
    show_name = show_path.name if is_portable_path(show_path.name) else DEFAULT_SHOW_FILE_NAME
    show_text = contents.show_text if with_secrets else redact_show_secrets(contents.show_text)
    manifest = {"format": ARCHIVE_FORMAT_NAME, "version": ARCHIVE_FORMAT_VERSION, "show": show_name}
    members: ArchiveMembers = {
        MANIFEST_FILE_NAME: json.dumps(manifest).encode(),
        show_name: show_text.encode(),
        SCHEMA_FILE_NAME: format_json_schema().encode(),
        **contents.members,
        **_fetch_model_members(progress),
    }
    _validate_size(members)
    with open_output(archive_path, ARCHIVE_FILE_TYPE, _OWNER_ONLY_MODE if with_secrets else None) as file:
        _write_members(file, members, progress)
    return ArchiveSummary(
        file_count=len(members),
        size_bytes=archive_path.stat().st_size,
        relocated_paths=contents.relocated_paths,
        has_withheld_secrets=show_text != contents.show_text,
    )


def _fetch_model_members(progress: ProgressCallback) -> ArchiveMembers:
    """Download any missing show model, reporting to `progress`, and return all their files by member name."""
    fetch_show_models(progress)
    members: ArchiveMembers = {}
    for model in load_model_manifest().values():
        if not model.studio:
            paths = (model.path,) if model.hub else (model.path, model.checksum_path)
            members |= {f"{MODELS_DIRECTORY_NAME}/{path.name}": path for path in paths}
    return members


def _validate_size(members: ArchiveMembers) -> None:
    total_bytes = sum(
        len(source) if isinstance(source, bytes) else source.stat().st_size for source in members.values()
    )
    if len(members) > MAX_ARCHIVE_FILE_COUNT or total_bytes > MAX_ARCHIVE_BYTES:
        raise StagefxError(
            f"an archive holds at most {MAX_ARCHIVE_FILE_COUNT:,} files and {MAX_ARCHIVE_BYTES >> 30} GB,"
            f" and this show has {len(members):,} files and {total_bytes / 2**30:.1f} GB",
            code=ErrorCode.LIMIT_EXCEEDED,
            remedy="use fewer or smaller media files",
        )


def _write_members(file: BinaryIO, members: ArchiveMembers, progress: ProgressCallback) -> None:
    # No compression: media and models hardly shrink, and extraction can then reject a decompression bomb.
    with zipfile.ZipFile(file, "w") as archive:
        for completed_count, (name, source) in enumerate(members.items(), 1):
            if isinstance(source, bytes):
                archive.writestr(name, source)
            else:
                with source.open("rb") as source_file, archive.open(name, "w", force_zip64=True) as member:
                    shutil.copyfileobj(source_file, member)
            progress("Packing", completed_count, len(members))
