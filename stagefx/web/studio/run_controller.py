"""Runs the show, or shows the projector's test card, from the studio."""

import asyncio
from contextlib import AsyncExitStack

from stagefx.core.diagnostics.task_monitor import start_monitored_task
from stagefx.core.errors import StagefxError
from stagefx.core.projector_state import Corners, ProjectorState
from stagefx.journal.writer import get_journal_directory
from stagefx.project.loader import load_project
from stagefx.runtime.engine import Engine, EngineOptions
from stagefx.runtime.engine_factory import open_engine
from stagefx.runtime.workers.projector.client import ProjectorClient
from stagefx.runtime.workers.projector.messages import HANDOVER_FILE_NAME
from stagefx.web.operator.routes import serve_operator_page
from stagefx.web.studio.workspace import ShowWorkspace


class RunController:
    """Owns the engine while the show runs, and otherwise the projector that shows the test card."""

    def __init__(self, workspace: ShowWorkspace, host: str) -> None:
        self.operator_url: str | None = None
        """None unless the show is running."""
        self.exit_message = ""
        """The summary of the latest run, or the error that ended it or the test card."""
        self.test_card_corners: Corners | None = None
        """None unless the test card is visible."""
        self._workspace = workspace
        self._host = host
        self._engine: Engine | None = None
        self._run_task: asyncio.Task[None] | None = None
        self._test_card_projector: ProjectorClient | None = None

    @property
    def is_running(self) -> bool:
        return self._engine is not None

    async def start_show(self, options: EngineOptions) -> None:
        """Hide the test card, then start the engine with `options` and serve its operator page."""
        await self.set_test_card(None)
        loaded_show = await asyncio.to_thread(load_project, self._workspace.path)
        async with AsyncExitStack() as stack:
            engine = await stack.enter_async_context(open_engine(loaded_show, options))
            self.operator_url = await stack.enter_async_context(serve_operator_page(engine, self._host, None))
            self._engine, self.exit_message = engine, ""
            self._run_task = start_monitored_task(self._run_until_stopped(engine, stack.pop_all()), "show")

    async def stop_show(self) -> None:
        """Hide the test card, and stop the show if it is running."""
        await self.set_test_card(None)
        if self._engine and self._run_task:
            self._engine.stop()
            await asyncio.shield(self._run_task)

    async def set_test_card(self, corners: Corners | None) -> None:
        """Show the test card with the keystone `corners`, or hide it if that is None.

        It appears on the running show's projector, or else on one that is opened for it.
        """
        self.test_card_corners = corners
        if self._engine:
            self._engine.preview_keystone(corners)
        elif self._test_card_projector and corners:
            self._test_card_projector.preview_keystone(corners)
        elif projector := self._test_card_projector:
            self._test_card_projector = None
            await projector.close()
        elif corners:
            self._open_test_card_projector()

    def _open_test_card_projector(self) -> None:
        def handle_stop(error: StagefxError | None) -> None:
            self.exit_message = str(error or "")
            start_monitored_task(self.set_test_card(None), "test card shutdown")

        loaded_show = self._workspace.load_projector_only_show()
        projector = ProjectorClient(
            ProjectorState(),
            get_journal_directory(self._workspace.path) / HANDOVER_FILE_NAME,
            on_open=lambda _: projector.preview_keystone(self.test_card_corners),
            on_health_change=lambda: None,
            on_stop=handle_stop,
        )
        self._test_card_projector, self.exit_message = projector, ""
        projector.apply_show(loaded_show)

    async def _run_until_stopped(self, engine: Engine, stack: AsyncExitStack) -> None:
        try:
            async with stack:
                await engine.wait_until_stopped()
            self.exit_message = str(engine.get_summary())
        except StagefxError as error:
            self.exit_message = f"The show could not run: {error}"
        finally:
            self._engine = self.operator_url = self.test_card_corners = None
