"""Starting, driving and crashing an engine in the test's own process."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from stagefx.project.loader import load_project
from stagefx.runtime.engine import Engine, EngineOptions
from stagefx.runtime.engine_factory import open_engine
from support.polling import wait_until_async

TWO_FIXTURE_OUTPUT = "type: artnet, fixtures: {left: {address: 1}, right: {address: 2}}"
"""Output settings for the `write_show` fixture, whose levels `get_artnet_levels` reads."""


class SimulatedCrashError(Exception):
    """An unexpected exception, after which the engine leaves its checkpoint."""


@asynccontextmanager
async def start_engine(show_path, **options) -> AsyncIterator[Engine]:
    """Yield a headless engine that is ready, for the show at `show_path` with `EngineOptions(**options)`."""
    async with open_engine(load_project(show_path), EngineOptions(is_headless=True, **options)) as engine:
        await engine.wait_until_ready()
        yield engine


@asynccontextmanager
async def start_and_crash_engine(show_path, **options) -> AsyncIterator[Engine]:
    """Yield an engine for `show_path` with `options`, and simulate a crash at the end of the context."""
    with suppress(SimulatedCrashError):
        async with start_engine(show_path, **options) as engine:
            yield engine
            raise SimulatedCrashError


def submit_commands(engine: Engine, *commands):
    """Submit each of the operator `commands` to `engine`, in order."""
    for command in commands:
        engine.submit_command(command)


def has_log_message(engine: Engine, text):
    """Return whether a line in the operator's log of `engine` contains `text`."""
    return any(text in line.text for line in engine.get_snapshot().log_lines)


async def wait_for_log_message(engine: Engine, text):
    """Wait until a line in the operator's log of `engine` contains `text`."""
    await wait_until_async(lambda: has_log_message(engine, text))


async def wait_for_reload(engine: Engine):
    """Wait until `engine` has loaded at least one live edit."""
    await wait_until_async(lambda: engine.get_snapshot().revision)


def get_artnet_levels(desk):
    """Return the first two channels of the latest packet to `desk`, or None before the first."""
    return tuple(desk.packets[-1][1][18:20]) if desk.packets else None
