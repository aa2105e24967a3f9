"""Actions that capture, teach and remove training examples."""

import asyncio
import time
from typing import Annotated

from pydantic import Field

from stagefx.core.errors import ErrorCode, StagefxError
from stagefx.web.studio.file_store import stage_new_file
from stagefx.web.studio.session import StudioSession
from stagefx.web.studio.training_examples import ExampleSet, TeachableKind

_MAX_CAPTURE_DURATION_S = 20

_KindArgument = Annotated[TeachableKind, Field(alias="part")]


async def capture_example(
    session: StudioSession,
    /,
    kind: _KindArgument,
    name: str,
    duration_s: Annotated[float, Field(alias="seconds", ge=0, le=_MAX_CAPTURE_DURATION_S)],
) -> None:
    """Capture an example of the pose `name` of `kind` from the camera preview of `session`.

    It is a video of `duration_s`, or an image if `duration_s` is 0.
    """
    category = await asyncio.to_thread(ExampleSet(session.workspace, kind).get_pose_category, name)
    if not (preview := session.preview_controller.preview):
        raise StagefxError("the camera is off", code=ErrorCode.CONFLICT, remedy="turn it on")
    file_name = time.strftime("%Y-%m-%d %H.%M.%S") + (".mp4" if duration_s else ".jpg")
    with stage_new_file(session.workspace.directory, category.subdirectory, file_name) as path:
        await (preview.capture_video(path, duration_s) if duration_s else preview.capture_image(path))


async def start_teaching(
    session: StudioSession,
    /,
    kind: _KindArgument,
    is_sided: Annotated[bool | None, Field(alias="sided")] = None,
) -> None:
    """Start a job in `session` that enrols every pose of `kind`.

    If `is_sided` is None, its previous value is kept. If no pose has an example, the pose file is removed
    instead.
    """
    example_set = ExampleSet(session.workspace, kind)
    if await asyncio.to_thread(example_set.has_poses):
        session.start_job(await asyncio.to_thread(example_set.create_teaching_job, is_sided))
    else:
        await asyncio.to_thread(example_set.remove_pose_file)


async def remove_examples(
    session: StudioSession,
    /,
    kind: _KindArgument,
    name: str,
    relative_path: Annotated[str | None, Field(alias="file")] = None,
) -> None:
    """Remove the example `relative_path` of the pose `name` in `session`, then enrol `kind` again.

    If `relative_path` is None, every example of the pose is removed.
    """
    session.require_show_stopped()
    await asyncio.to_thread(ExampleSet(session.workspace, kind).remove_examples, name, relative_path)
    await start_teaching(session, kind)
