"""Detecting saves of a running show's file."""

import asyncio
import errno
from contextlib import asynccontextmanager, suppress

import pytest
import watchfiles

from stagefx.project.loader import load_project
from stagefx.project.reload import file_watcher
from stagefx.storage.atomic_write import write_atomically
from support.polling import wait_until_async


@pytest.fixture
def show_path(tmp_path, monkeypatch):
    monkeypatch.setattr(file_watcher, "POLL_INTERVAL_S", 0.02)
    (path := tmp_path / "show.yaml").write_text("name: first\n")
    return path


@asynccontextmanager
async def watch_show_names(show_path):
    """Watch `show_path`, and yield the list that receives the show name of each applied edit."""
    names = []

    async def record_edit(edit):
        names.append(edit.loaded_show.show.name)

    task = asyncio.create_task(file_watcher.watch_edits(load_project(show_path), record_edit, lambda _: None))
    try:
        yield names
    finally:
        task.cancel()
        with suppress(asyncio.CancelledError):
            await task


async def test_replaced_file_is_detected_by_event_before_timeout(show_path, monkeypatch):
    monkeypatch.setattr(file_watcher, "RETRY_POLL_COUNT", 10**6)
    async with watch_show_names(show_path) as names:
        for name in ("second", "third"):
            write_atomically(show_path, f"name: {name}\n".encode())
            # An event before the watch starts is lost, so the condition keeps causing new ones.
            await wait_until_async(lambda name=name: show_path.with_name("other").touch() or name in names)
    assert names == ["second", "third"]


async def test_save_is_detected_by_polling_when_events_are_unavailable(show_path, monkeypatch):
    failures = []

    def fail_to_watch(*directories, **_):
        failures.append(directories)
        raise OSError(errno.ENOSPC, "watch limit reached")

    monkeypatch.setattr(watchfiles, "watch", fail_to_watch)
    async with watch_show_names(show_path) as names:
        await wait_until_async(lambda: failures)
        show_path.write_text("name: second\n")
        await wait_until_async(lambda: names)
    assert (names, len(failures)) == (["second"], 1)
