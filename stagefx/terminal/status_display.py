"""The terminal UI of a running show: keyboard control, and a log that scrolls above a status panel."""

import asyncio
import queue
import sys
import threading
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from typing import NamedTuple

from stagefx.consoles.remote.stall_detection import StallMonitor
from stagefx.core.clock import get_time_s
from stagefx.core.diagnostics.task_monitor import start_monitored_task
from stagefx.runtime.engine import Engine
from stagefx.runtime.run_summary import replace_control_characters
from stagefx.runtime.snapshot import EngineSnapshot, OperatorLogLine
from stagefx.terminal.key_bindings import KeyHandler
from stagefx.terminal.keyboard import capture_keyboard
from stagefx.terminal.status_format import (
    PanelRow,
    StyledText,
    build_status_panel,
    format_status_line,
)

_FIRST_STATUS_LINE_DELAY_S = 1.0
_STATUS_LINE_INTERVAL_S = 10.0
_RENDERER_EXIT_TIMEOUT_S = 0.5
_LOG_STYLES = {"fired": "bold green", "notice": "", "warning": "yellow"}


class _DisplayUpdate(NamedTuple):
    snapshot: EngineSnapshot
    prompt: str


type _RenderFunction = Callable[[list[OperatorLogLine], _DisplayUpdate], None]
"""Takes the log lines that are new, and the update that holds them."""


@asynccontextmanager
async def open_terminal_ui(engine: Engine) -> AsyncIterator[None]:
    """Show the state of `engine` on standard error and control it by key, while the context is open.

    A thread does the writing, since a terminal or a pipe that is not being read can block indefinitely.
    """
    key_handler, loop = KeyHandler(engine.submit_command, engine.stop), asyncio.get_running_loop()
    updates: queue.Queue[_DisplayUpdate | None] = queue.Queue()
    render_thread = threading.Thread(target=_render_updates, args=(updates,), daemon=True)

    async def queue_updates() -> None:
        async for snapshot in engine.stream_snapshots():
            if updates.empty():
                updates.put(_DisplayUpdate(snapshot, key_handler.prompt))

    def handle_keys(keys: list[str]) -> None:
        key_handler.handle_keys(keys, stall_monitor.get_delay_s())

    with (
        StallMonitor() as stall_monitor,
        capture_keyboard(lambda keys: loop.call_soon_threadsafe(handle_keys, keys)),
    ):
        render_thread.start()
        update_task = start_monitored_task(queue_updates(), "terminal status")
        try:
            yield
        finally:
            update_task.cancel()
            updates.put(_DisplayUpdate(engine.get_snapshot(), ""))
            updates.put(None)
            render_thread.join(_RENDERER_EXIT_TIMEOUT_S)


def _render_updates(updates: queue.Queue[_DisplayUpdate | None]) -> None:
    """Render each of `updates` until None arrives or standard error closes."""
    last_line_number = 0
    open_renderer = _open_panel_renderer if sys.stderr.isatty() else _open_plain_renderer
    with suppress(OSError), open_renderer() as render_update:
        while update := updates.get():
            new_lines = [line for line in update.snapshot.log_lines if line.number > last_line_number]
            render_update(new_lines, update)
            last_line_number = new_lines[-1].number if new_lines else last_line_number


@contextmanager
def _open_panel_renderer() -> Iterator[_RenderFunction]:
    from rich.console import Console, Group
    from rich.live import Live
    from rich.text import Text

    displayed_panel: list[PanelRow] = []

    def assemble_row(row: PanelRow) -> Text:
        return Text.assemble(*((replace_control_characters(text), style) for text, style in row))

    def render_update(new_lines: list[OperatorLogLine], update: _DisplayUpdate) -> None:
        nonlocal displayed_panel
        for line in new_lines:
            row = [StyledText(f"{line.time}  ", "dim"), StyledText(line.text, _LOG_STYLES[line.kind])]
            live.console.print(assemble_row(row))
        if (panel := build_status_panel(update.snapshot, update.prompt)) != displayed_panel:
            displayed_panel = panel
            live.update(Group(*map(assemble_row, panel)), refresh=True)

    console = Console(stderr=True)
    with Live(console=console, auto_refresh=False, transient=True, redirect_stdout=False) as live:
        yield render_update


@contextmanager
def _open_plain_renderer() -> Iterator[_RenderFunction]:
    next_status_s = get_time_s() + _FIRST_STATUS_LINE_DELAY_S

    def render_update(new_lines: list[OperatorLogLine], update: _DisplayUpdate) -> None:
        nonlocal next_status_s
        snapshot, texts = update.snapshot, [f"{line.time}  {line.text}" for line in new_lines]
        if get_time_s() >= next_status_s and snapshot.is_ready and snapshot.camera.state != "starting":
            next_status_s = get_time_s() + _STATUS_LINE_INTERVAL_S
            texts.append(format_status_line(snapshot))
        for text in texts:
            print(replace_control_characters(text), file=sys.stderr, flush=True)

    yield render_update
