"""The composition root of a live show: the engine, the terminal UI and the operator page."""

import asyncio
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, nullcontext
from importlib import import_module

from stagefx.cli.output import display_progress, print_message_in_background
from stagefx.cli.parameters import DEFAULT_HOST
from stagefx.cli.process_settings import (
    freeze_existing_objects,
    register_termination_callback,
    shorten_thread_switch_interval,
)
from stagefx.cues.vision_requirements import get_max_requirements
from stagefx.inference.model_store import fetch_show_models
from stagefx.project.loader import LoadedShow
from stagefx.runtime.engine import Engine, EngineOptions
from stagefx.runtime.engine_factory import open_engine
from stagefx.runtime.workers.vision.client import resolve_frame_source
from stagefx.terminal.status_display import open_terminal_ui

type EngineExtension = Callable[[Engine], AbstractAsyncContextManager[object]]
"""Returns a context that stays open for as long as the engine runs."""


def run_show(
    loaded_show: LoadedShow,
    options: EngineOptions,
    *,
    host: str = DEFAULT_HOST,
    port: int | None = None,
    extension: EngineExtension = nullcontext,
) -> None:
    """Run `loaded_show` with `options` and `extension` until it stops, then print its summary.

    The operator page is served on `host` and `port`. Missing models are downloaded first.
    """
    if resolve_frame_source(loaded_show, options.source) is not None:
        with display_progress() as progress:
            fetch_show_models(progress, get_max_requirements(loaded_show.compiled))
    shorten_thread_switch_interval()
    engine = asyncio.run(_run_engine(loaded_show, options, host, port, extension))
    print(engine.get_summary())


async def _run_engine(
    loaded_show: LoadedShow, options: EngineOptions, host: str, port: int | None, extension: EngineExtension
) -> Engine:
    stop_event = asyncio.Event()
    register_termination_callback(stop_event.set)
    async with (
        open_engine(loaded_show, options, stop_event) as engine,
        open_terminal_ui(engine),
        extension(engine),
    ):
        # The web server is imported on a thread, so that GO works and the workers start meanwhile.
        await asyncio.to_thread(import_module, "stagefx.web.operator.routes")
        from stagefx.web.operator.routes import serve_operator_page

        async with serve_operator_page(engine, host, port) as url:
            # The URL contains the operator's token, so it bypasses the log, which every page receives.
            print_message_in_background(f"Operator page: {url}")
            freeze_existing_objects()
            await engine.wait_until_stopped()
    return engine
