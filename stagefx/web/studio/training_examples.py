"""The studio's training examples: for each kind of pose, a directory and the pose file taught from it."""

import itertools
from contextlib import suppress
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Literal, get_args

from stagefx.core.errors import Diagnostic, ErrorCode, StagefxError
from stagefx.project.taught_names import read_taught_names
from stagefx.storage.formats.background_index import normalize_name
from stagefx.storage.formats.pose_file import NO_POSE_LABEL, PoseLibrary, read_pose_file
from stagefx.web.studio.file_store import move_to_trash, resolve_contained_path, validate_file_name
from stagefx.web.studio.jobs.runner import StudioJob
from stagefx.web.studio.jobs.tasks import enroll_poses
from stagefx.web.studio.responses import ExampleItem, ExampleSetItem, PoseItem
from stagefx.web.studio.teaching_warnings import StoredWarning, read_warnings, write_warnings
from stagefx.web.studio.uploads import UploadCategory
from stagefx.web.studio.workspace import ShowWorkspace

TeachableKind = Literal["body", "hand", "movement"]
TEACHABLE_KINDS: tuple[TeachableKind, ...] = get_args(TeachableKind)
_MAX_POSE_NAME_LENGTH = 60


class ExampleSet:
    """The examples of one kind, in `examples/<stem>/<pose>/`, and their pose file `<stem>.poses`.

    Every path that is a string is in POSIX form, and relative to the show's directory.
    """

    def __init__(self, workspace: ShowWorkspace, kind: TeachableKind) -> None:
        self._workspace = workspace
        self._show_directory = workspace.directory
        self._kind = kind
        stem = _choose_stem(workspace.directory, kind)
        self._subdirectory = f"examples/{stem}"
        self._pose_file_name = f"{stem}.poses"

    def has_poses(self) -> bool:
        """Return whether any pose has an example. Negative examples alone do not count."""
        return bool(self._list_files_by_pose().keys() - {NO_POSE_LABEL})

    def get_pose_category(self, name: str) -> UploadCategory:
        """Return the destination for examples of the pose `name`, which may be new.

        A name that differs from an existing pose's only in case or Unicode form refers to that pose.
        """
        name = validate_file_name(name)
        if len(name) > _MAX_POSE_NAME_LENGTH:
            raise StagefxError(
                f'the name "{name}" has {len(name)} characters',
                code=ErrorCode.INVALID_ARGUMENT,
                remedy=f"use at most {_MAX_POSE_NAME_LENGTH}",
            )
        existing_names = {normalize_name(pose_name): pose_name for pose_name in self._list_files_by_pose()}
        existing_name = existing_names.get(normalize_name(name))
        if not existing_name and name in read_taught_names(self._workspace.read_show().poses).parts_by_name:
            raise StagefxError(
                f'the show has a "{name}" already',
                code=ErrorCode.ALREADY_EXISTS,
                remedy="choose another name",
            )
        return UploadCategory(f"{self._subdirectory}/{existing_name or name}")

    def remove_examples(self, name: str, relative_path: str | None) -> None:
        """Move the example `relative_path` to the trash, or the pose `name` if it is None or the only one."""
        files = self._list_files_by_pose().get(name, [])
        if not files or relative_path not in (None, *files):
            raise StagefxError(
                f'"{name}" has no example {relative_path or "at all"}',
                code=ErrorCode.FILE_NOT_FOUND,
                remedy="reload the page",
            )
        pose_subdirectory = f"{self._subdirectory}/{name}"
        move_to_trash(
            self._show_directory, relative_path if relative_path and len(files) > 1 else pose_subdirectory
        )

    def remove_pose_file(self) -> None:
        """Remove the pose file from the show, and move it to the trash if it exists."""
        self._workspace.update_section(
            "poses", lambda value: [name for name in _convert_to_list(value) if name != self._pose_file_name]
        )
        if (self._show_directory / self._pose_file_name).exists():
            move_to_trash(self._show_directory, self._pose_file_name)

    def create_teaching_job(self, is_sided: bool | None) -> StudioJob[list[Diagnostic]]:
        """Return a job that writes the pose file. If `is_sided` is None, the file's current value stays."""
        if is_sided is None:
            library = self._read_library()
            is_sided = bool(library and library.is_sided)
        examples_directory = resolve_contained_path(self._show_directory, self._subdirectory)
        output_path = resolve_contained_path(self._show_directory, self._pose_file_name)
        function = partial(enroll_poses, examples_directory, output_path, self._kind, is_sided)
        return StudioJob("teach", function, self._register_pose_file)

    def describe_examples(self) -> ExampleSetItem:
        """Return each pose's examples, with the warnings of the latest teaching job."""
        library = self._read_library()
        used_sources = {example.source for example in library.examples} if library else set()
        warnings = read_warnings(self._show_directory / self._subdirectory)
        return ExampleSetItem(
            is_sided=bool(library and library.is_sided),
            poses=[
                self._describe_pose(name, files, used_sources, warnings)
                for name, files in self._list_files_by_pose().items()
            ],
            warnings=[warning.text for warning in warnings if not (warning.source or warning.names)],
        )

    def _describe_pose(
        self, name: str, files: list[str], used_sources: set[str], warnings: list[StoredWarning]
    ) -> PoseItem:
        examples = []
        for file in files:
            source = file.removeprefix(f"{self._subdirectory}/")
            texts = [warning.text for warning in warnings if warning.source == source]
            examples.append(ExampleItem(file=file, is_used=source in used_sources, warnings=texts))
        pose_texts = [warning.text for warning in warnings if name in warning.names and not warning.source]
        return PoseItem(name=name, examples=examples, warnings=pose_texts)

    def _register_pose_file(self, diagnostics: list[Diagnostic]) -> list[str]:
        """Store `diagnostics` for the pose cards, and add the pose file to the show if it is missing."""
        write_warnings(resolve_contained_path(self._show_directory, self._subdirectory), diagnostics)
        if self._show_directory / self._pose_file_name not in self._workspace.read_show().poses:
            self._workspace.update_section(
                "poses", lambda value: [*_convert_to_list(value), self._pose_file_name]
            )
        return []

    def _list_files_by_pose(self) -> dict[str, list[str]]:
        files_by_pose: dict[str, list[str]] = {}
        for file in UploadCategory(self._subdirectory).list_files(self._show_directory):
            parts = PurePosixPath(file).relative_to(self._subdirectory).parts
            if len(parts) > 1:
                files_by_pose.setdefault(parts[0], []).append(file)
        return files_by_pose

    def _read_library(self) -> PoseLibrary | None:
        with suppress(StagefxError):
            return read_pose_file(self._show_directory / self._pose_file_name)
        return None


def _choose_stem(show_directory: Path, kind: TeachableKind) -> str:
    """Return the first of `kind`, `kind`-2, ... that has examples or no pose file in `show_directory`.

    A pose file without an examples directory, such as one from an archive, must not be overwritten.
    """
    stems = itertools.chain([kind], (f"{kind}-{number}" for number in itertools.count(2)))
    return next(
        stem
        for stem in stems
        if (show_directory / "examples" / stem).exists() or not (show_directory / f"{stem}.poses").exists()
    )


def _convert_to_list(value: str | list[str] | None) -> list[str]:
    return [value] if isinstance(value, str) else value or []
