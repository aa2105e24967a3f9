"""Generates the demo's show, and runs its mock desk."""

import asyncio
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from importlib import resources
from pathlib import Path

from stagefx.core.choreography import format_position
from stagefx.core.clock import get_time_s
from stagefx.core.diagnostics.task_monitor import start_monitored_task
from stagefx.core.progress import ProgressCallback
from stagefx.demo.frame_source import CAMERA_VIEW, open_dance_source
from stagefx.demo.mock_console import MockConsole
from stagefx.demo.shared_state import STAGE_SIZE, DemoStatus, SharedSpriteBuffer
from stagefx.demo.synthetic.backgrounds import write_backgrounds
from stagefx.demo.synthetic.dance import compute_run_through_joints
from stagefx.demo.synthetic.frames import write_examples
from stagefx.project.loader import LoadedShow, load_project
from stagefx.runtime.engine import Engine, EngineOptions
from stagefx.show.schema.conditions import CueCondition
from stagefx.storage.atomic_write import write_atomically
from stagefx.storage.formats.pose_file import PoseExample, PoseLibrary, write_pose_file
from stagefx.training.enrollment.poses import enroll_examples

_STATUS_INTERVAL_S = 1 / 30
_RESTART_DELAY_S = 3.0


def _format_condition(condition: CueCondition | None) -> str:
    """Return the pose or the time that `condition` waits for, short enough for a cue's tile."""
    if condition is None:
        return ""
    return next(iter(condition.stages[-1]), "" if condition.at is None else format_position(condition.at))


class DemoApplication:
    """The demo's files in a temporary directory, and the services that run beside its engine."""

    def __init__(self, directory: Path, desk_socket: socket.socket) -> None:
        """Use `directory` for the show, and bind the UDP socket `desk_socket` on loopback."""
        self._directory, self._socket = directory, desk_socket
        self._sprite_path = directory / "dancer.pixels"
        desk_socket.bind(("127.0.0.1", 0))

    def prepare_show(self, progress: ProgressCallback) -> LoadedShow:
        """Generate the poses, backgrounds and show file, reporting to `progress`, and return the show."""
        directory = self._directory
        run_through = PoseExample("day", "run-through", compute_run_through_joints(CAMERA_VIEW, STAGE_SIZE))
        write_pose_file(directory / "dance.poses", PoseLibrary("choreography", False, {}, (run_through,)))
        examples_directory = write_examples(directory / "examples", ("star",))
        write_pose_file(
            directory / "star.poses", enroll_examples(examples_directory, progress=progress).poses
        )
        write_backgrounds(directory)
        SharedSpriteBuffer(self._sprite_path, create=True)
        show_text = resources.files("stagefx.shows").joinpath("demo/show.yaml").read_bytes()
        write_atomically(
            directory / "show.yaml", show_text.replace(b"9000", b"%d" % self._socket.getsockname()[1])
        )
        return load_project(directory / "show.yaml")

    def create_engine_options(self, headless: bool, duration_s: float | None) -> EngineOptions:
        """Return the engine's options, with no window if `headless`.

        The dance loops for `duration_s`, or plays once if that is None.
        """
        source_factory = partial(open_dance_source, self._sprite_path, is_looping=duration_s is not None)
        return EngineOptions(
            source_factory,
            headless,
            True,
            recover_after_crash=False,
            duration_s=duration_s,
            projector_module="stagefx.demo.window",
        )

    @asynccontextmanager
    async def run_mock_console(self, engine: Engine) -> AsyncIterator[None]:
        """Run the mock desk, and send its state and that of `engine` to the window, inside the context."""
        engine.log_notice(f"The show file is {engine.loaded_show.path}; an edit takes effect at once")
        transport, desk = await asyncio.get_running_loop().create_datagram_endpoint(
            lambda: MockConsole(engine.log_notice), sock=self._socket
        )
        status_task = start_monitored_task(self._publish_status(engine, desk), "demo operator")
        try:
            yield
        finally:
            status_task.cancel()
            transport.close()

    async def _publish_status(self, engine: Engine, desk: MockConsole) -> None:
        """Send the `DemoStatus` of `engine` and `desk` periodically, and restart a finished cue list."""
        last_standby_s = get_time_s()
        while True:
            snapshot, at_s = engine.get_snapshot(), get_time_s()
            cues = tuple(
                (cue.number, cue.label, _format_condition(cue.when)) for cue in engine.loaded_show.show.cues
            )
            engine.send_to_projector(
                DemoStatus(
                    self._sprite_path,
                    snapshot,
                    cues,
                    desk.get_fixture_colors(at_s),
                    desk.master_level,
                    desk.last_message,
                )
            )
            if snapshot.cues.standby or not cues:
                last_standby_s = at_s
            elif at_s - last_standby_s > _RESTART_DELAY_S:
                engine.submit_command("jump", cues[0][0], "demo")
            await asyncio.sleep(_STATUS_INTERVAL_S)
