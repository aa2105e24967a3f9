"""The state that all of the studio's requests share."""

import asyncio
from contextlib import suppress
from pathlib import Path

from stagefx.core.errors import ErrorCode, StagefxError
from stagefx.web.json_encoding import JsonObject
from stagefx.web.studio.jobs.runner import JobRunner, StudioJob
from stagefx.web.studio.preview_controller import PreviewController
from stagefx.web.studio.run_controller import RunController
from stagefx.web.studio.workspace import ShowWorkspace


class StudioSession:
    """The studio's components for one show, and the rule that a running show excludes other work."""

    def __init__(self, show_path: Path, host: str, source_override: str | None) -> None:
        self.source_override = source_override
        self.workspace = ShowWorkspace(show_path)
        self.job_runner = JobRunner(on_finish=self.record_change)
        self.preview_controller = PreviewController(self.workspace, source_override)
        self.run_controller = RunController(self.workspace, host)
        self.device_lock = asyncio.Lock()
        """Held while the camera, a desk or the projector is acquired or released."""
        self.latest_rehearsal: JsonObject | None = None
        self._change_count = 0

    def record_change(self) -> None:
        """Change the revision, which makes every page fetch the project again."""
        self._change_count += 1

    def get_revision(self) -> str:
        """Return a value that changes after each action, and whenever any program writes the show file."""
        mtime_ns = 0
        with suppress(OSError):
            mtime_ns = self.workspace.path.stat().st_mtime_ns
        return f"{self._change_count} {mtime_ns}"

    def require_show_stopped(self) -> None:
        """Raise `StagefxError` if the show is running, since other work could delay its cues."""
        if self.run_controller.is_running:
            raise StagefxError(
                "the show is running, and comes first", code=ErrorCode.CONFLICT, remedy="stop it under Run"
            )

    def start_job[ResultT](self, job: StudioJob[ResultT]) -> None:
        """Run `job` in the background. Raises `StagefxError` if the show is running."""
        self.require_show_stopped()
        self.job_runner.start_job(job)

    async def close(self) -> None:
        """Cancel every job, stop the show and release the camera."""
        await asyncio.gather(self.job_runner.cancel_jobs(), self._release_devices())

    async def _release_devices(self) -> None:
        async with self.device_lock:
            await self.run_controller.stop_show()
            await self.preview_controller.stop_preview()
