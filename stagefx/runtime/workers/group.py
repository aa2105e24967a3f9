"""The clients of all of a run's workers, for the operations that apply to each of them."""

import asyncio
from dataclasses import dataclass

from stagefx.project.loader import LoadedShow
from stagefx.runtime.operator_log import ActiveFaults
from stagefx.runtime.workers.base import WorkerClient
from stagefx.runtime.workers.music.client import MusicClient
from stagefx.runtime.workers.projector.client import ProjectorClient
from stagefx.runtime.workers.vision.client import VisionClient


@dataclass(frozen=True, slots=True)
class WorkerGroup:
    """The vision, projector and music clients of one run."""

    vision: VisionClient
    projector: ProjectorClient
    music: MusicClient
    is_headless: bool
    """The projector's state is tracked, but its process is never started."""

    @property
    def clients(self) -> tuple[WorkerClient, ...]:
        return self.vision, self.projector, self.music

    @property
    def pids(self) -> dict[str, int]:
        """The process id of each running worker, by role."""
        supervisors = (supervisor for client in self.clients for supervisor in client.supervisors)
        return {supervisor.role: pid for supervisor in supervisors if (pid := supervisor.pid)}

    async def apply_show(self, loaded_show: LoadedShow, has_changed_poses: bool = False) -> None:
        """Start or reconfigure the workers that `loaded_show` needs. `has_changed_poses` restarts vision."""
        await self.vision.apply_show(loaded_show, has_changed_poses)
        if not self.is_headless:
            self.projector.apply_show(loaded_show)
        self.music.apply_show(loaded_show)

    def get_faults(self) -> ActiveFaults:
        """Return the current faults of all workers."""
        return {subject: text for client in self.clients for subject, text in client.get_faults().items()}

    async def close(self) -> None:
        """Stop all worker processes concurrently."""
        await asyncio.gather(*(client.close() for client in self.clients))
