"""Actions that build and edit the show's background set."""

import asyncio
from typing import Annotated

from pydantic import Field

from stagefx.backgrounds import set_editor
from stagefx.backgrounds.set_editor import IMAGE_OPERATIONS, ImageOperationName
from stagefx.storage.formats.background_index import MAX_IMAGE_COUNT
from stagefx.web.studio.background_set import WorkspaceBackgroundSet
from stagefx.web.studio.session import StudioSession


async def start_build(
    session: StudioSession,
    /,
    image_count: Annotated[int, Field(alias="top", ge=1, le=MAX_IMAGE_COUNT)],
    keep_people: bool,
) -> None:
    """Start a job in `session` that builds a set of `image_count` images from the uploads.

    People are removed unless `keep_people`.
    """
    background_set = await asyncio.to_thread(WorkspaceBackgroundSet, session.workspace)
    session.start_job(await asyncio.to_thread(background_set.create_build_job, image_count, keep_people))


async def start_similar_image_search(session: StudioSession, /, name: str) -> None:
    """Start a job in `session` that adds images similar to the image `name` to the set."""
    background_set = await asyncio.to_thread(WorkspaceBackgroundSet, session.workspace)
    session.start_job(background_set.create_similar_images_job(name))


def apply_set_edit(
    session: StudioSession,
    /,
    name: str,
    operation_name: Annotated[ImageOperationName, Field(alias="verdict")],
) -> None:
    """Apply `operation_name` (keep, release, reject or restore) to the image `name` of `session`."""
    IMAGE_OPERATIONS[operation_name](WorkspaceBackgroundSet(session.workspace).directory, name)


def move_image(session: StudioSession, /, name: str, position: Annotated[int, Field(alias="place")]) -> None:
    """Move the image `name` to `position`, counted from 1, in the set of `session`."""
    set_editor.move_image(WorkspaceBackgroundSet(session.workspace).directory, name, position)


def rename_image(session: StudioSession, /, name: str, new_name: Annotated[str, Field(alias="to")]) -> None:
    """Rename the image `name` in the set of `session` to `new_name`."""
    set_editor.rename_image(WorkspaceBackgroundSet(session.workspace).directory, name, new_name)
