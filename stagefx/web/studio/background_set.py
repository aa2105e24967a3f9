"""The show's background set, as the studio locates, builds and lists it."""

from contextlib import suppress
from functools import partial
from pathlib import Path

from stagefx.backgrounds.set_store import read_index_or_empty
from stagefx.core.errors import ErrorCode, StagefxError
from stagefx.show.schema.root import Show
from stagefx.storage.formats.background_index import BackgroundIndex, SetBuildConfig
from stagefx.web.json_encoding import JsonObject
from stagefx.web.studio.file_store import resolve_contained_path
from stagefx.web.studio.jobs import tasks
from stagefx.web.studio.jobs.runner import StudioJob
from stagefx.web.studio.uploads import UPLOAD_CATEGORIES
from stagefx.web.studio.workspace import ShowWorkspace

_DEFAULT_DIRECTORY_NAME = "backgrounds"
_SOURCE_CATEGORY_NAMES = ("dancer", "library")
"""The upload categories that fill the `SetBuildConfig` fields of the same names."""


class WorkspaceBackgroundSet:
    """The set that the show names, or else the one in the default directory. It may not exist yet."""

    def __init__(self, workspace: ShowWorkspace, show: Show | None = None) -> None:
        """Locate the set of `show`, which is read from `workspace` if it is None."""
        configured_directory = (show or workspace.read_show()).backgrounds
        self.directory: Path = configured_directory or resolve_contained_path(
            workspace.directory, _DEFAULT_DIRECTORY_NAME
        )
        self._workspace = workspace

    def create_build_job(self, image_count: int, keep_people: bool) -> StudioJob[list[str]]:
        """Return a job that builds a set of `image_count` images, and removes people unless `keep_people`.

        A set from `stagefx recommend` keeps each of its source directories until uploads replace it.
        """
        show_directory = self._workspace.directory
        source_directories = {
            name: str(show_directory / UPLOAD_CATEGORIES[name].subdirectory)
            for name in _SOURCE_CATEGORY_NAMES
            if UPLOAD_CATEGORIES[name].list_files(show_directory)
        }
        previous_config = read_index_or_empty(self.directory).recipe or SetBuildConfig()
        config = previous_config.copy_with(top=image_count, keep_people=keep_people, **source_directories)
        if not (config.dancer or config.style):
            raise StagefxError(
                "the set has no photos of the dancer to start from",
                code=ErrorCode.INSUFFICIENT_DATA,
                remedy="drop some in first",
            )
        return StudioJob("build", partial(tasks.build_set, self.directory, config), self._register_set)

    def create_similar_images_job(self, name: str) -> StudioJob[list[str]]:
        """Return a job that adds images similar to the one called `name`."""
        return StudioJob("build", partial(tasks.add_similar_images, self.directory, name), self._register_set)

    def encode_index(self) -> JsonObject:
        """Return the set's images, rejected images and build settings, with the keys of `set.json`."""
        index = BackgroundIndex()
        with suppress(StagefxError):  # The show's own diagnostics report an unreadable set.
            index = read_index_or_empty(self.directory)
        return index.model_dump(include={"pictures", "rejected", "recipe"})

    def _register_set(self, warnings: list[str]) -> list[str]:
        """Add the default directory to the show unless it names a set, and return `warnings`."""
        self._workspace.update_section("backgrounds", lambda value: value or f"{_DEFAULT_DIRECTORY_NAME}/")
        return warnings
