"""Actions that rehearse or pack the show in the background, and that cancel any job."""

from functools import partial
from typing import Annotated

from pydantic import Field

from stagefx.project.archive.writer import ArchiveSummary, get_default_archive_path, write_archive
from stagefx.web.json_encoding import JsonObject
from stagefx.web.studio.file_store import resolve_contained_path
from stagefx.web.studio.jobs.runner import JobKind, StudioJob
from stagefx.web.studio.jobs.tasks import rehearse_show
from stagefx.web.studio.session import StudioSession


async def start_rehearsal(
    session: StudioSession, /, relative_path: Annotated[str, Field(alias="video")]
) -> None:
    """Start a job that rehearses the show against the video `relative_path`; `session` stores the result."""

    def store_rehearsal(rehearsal: JsonObject) -> list[str]:
        session.latest_rehearsal = rehearsal | {"file": relative_path}
        return []

    workspace = session.workspace
    video_path = resolve_contained_path(workspace.directory, relative_path)
    session.start_job(
        StudioJob("rehearse", partial(rehearse_show, workspace.path, video_path), store_rehearsal)
    )


async def start_packing(session: StudioSession, /) -> None:
    """Start a job that archives the show of `session` in its directory, without secrets or source images."""

    def format_summary(summary: ArchiveSummary) -> list[str]:
        messages = [
            f"{archive_path.name} holds {summary.file_count} files, {summary.size_bytes / 1e6:.0f} MB"
        ]
        if summary.has_withheld_secrets:
            messages.append("Passwords and passcodes were withheld: type them in after unpacking")
        return messages

    workspace = session.workspace
    archive_path = resolve_contained_path(workspace.directory, get_default_archive_path(workspace.path).name)
    session.start_job(StudioJob("pack", partial(write_archive, workspace.path, archive_path), format_summary))


async def cancel_jobs(session: StudioSession, /, kind: JobKind) -> None:
    """Cancel the running and queued jobs of `kind` in `session`."""
    await session.job_runner.cancel_jobs(kind)
