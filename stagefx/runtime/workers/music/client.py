"""The engine's client of the music worker."""

from collections.abc import Callable
from dataclasses import replace
from typing import override

from stagefx.core.actions import PlayMusic, StopMusic
from stagefx.core.clock import get_time_s
from stagefx.ipc.supervisor import WorkerSupervisor
from stagefx.project.loader import LoadedShow
from stagefx.runtime.operator_log import ActiveFaults
from stagefx.runtime.workers.base import WorkerClient, get_overload_faults
from stagefx.runtime.workers.music.messages import MUSIC_MODULE, MusicAction, TimedMusicAction


class MusicClient(WorkerClient):
    """Sends music actions, and keeps the current track so that a restarted process resumes it.

    `on_health_change` is called when the process fails.
    """

    def __init__(self, on_health_change: Callable[[], None]) -> None:
        self._on_health_change = on_health_change
        self._supervisor: WorkerSupervisor | None = None
        self._track: PlayMusic | None = None
        self._track_issued_s = 0.0
        self._error_message: str | None = None

    @property
    @override
    def supervisors(self) -> tuple[WorkerSupervisor, ...]:
        return (self._supervisor,) if self._supervisor else ()

    def apply_show(self, loaded_show: LoadedShow) -> None:
        """Start the process if `loaded_show` has music and it is not yet running."""
        if loaded_show.compiled.music_files and not self._supervisor:
            self._supervisor = WorkerSupervisor(
                "music",
                self._get_current_track,
                self._handle_heartbeat,
                lambda *_: self._on_health_change(),
                MUSIC_MODULE,
            )

    def send_action(self, action: MusicAction) -> None:
        """Send `action` to the process, stamped with the current time."""
        now_s = get_time_s()
        if isinstance(action, PlayMusic):
            self._track, self._track_issued_s = action, now_s
        elif isinstance(action, StopMusic):
            self._track = None
        elif self._track:
            self._track = replace(self._track, volume=action.volume)
        if self._supervisor:
            self._supervisor.send(TimedMusicAction(action, now_s))

    @override
    def get_faults(self) -> ActiveFaults:
        if self._supervisor and self._supervisor.error:
            return {"music restarting": f"The music player is restarting: {self._supervisor.error}"}
        faults = {self._error_message: f"Music: {self._error_message}"} if self._error_message else {}
        return faults | get_overload_faults(self._supervisor)

    @override
    async def close(self) -> None:
        if self._supervisor:
            await self._supervisor.close()

    def _get_current_track(self) -> TimedMusicAction | None:
        return TimedMusicAction(self._track, self._track_issued_s) if self._track else None

    def _handle_heartbeat(self, error_message: str | None) -> None:
        self._error_message = error_message
