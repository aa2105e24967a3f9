"""Detecting saves of a running show's files, and loading them outside the engine's event loop."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from stagefx.core.clock import get_time_s
from stagefx.core.errors import StagefxError
from stagefx.cues.reload.cue_identity import CueMatches
from stagefx.cues.reload.state_migration import match_show_cues
from stagefx.project.loader import LoadedShow, load_project
from stagefx.project.reload.change_notifier import ChangeNotifier
from stagefx.show.yaml.parser import read_show_text
from stagefx.storage.formats.background_set import INDEX_FILE_NAME

POLL_INTERVAL_S = 0.25
"""Changed files are polled at this interval, and loaded once two polls agree.

The debounce of watchfiles cannot do this: it counts repeated writes to one file as a single change.
"""
RETRY_POLL_COUNT = 8
"""A rejected edit is retried after this many polls, since it may lack only a file or a free port."""


class ShowEdit(NamedTuple):
    """A newly saved version of the running show."""

    loaded_show: LoadedShow
    cue_matches: CueMatches
    has_changed_poses: bool = False
    age_s: float = 0.0
    """The time since any of the files last changed."""
    is_confirmed: bool = False
    """Whether the show file was saved twice with this text, which a partial write would not do."""


class _FileVersion(NamedTuple):
    """The metadata that changes when a file is saved."""

    modified_ns: int
    size_bytes: int


_FileVersions = dict[Path, _FileVersion | None]


async def watch_edits(
    running_show: LoadedShow,
    apply_edit: Callable[[ShowEdit], Awaitable[None]],
    set_rejection_reason: Callable[[str | None], None],
) -> None:
    """Call `apply_edit` for each save of the files of `running_show`, until cancelled.

    An edit that cannot be loaded, or for which `apply_edit` raises `StagefxError`, is reported to
    `set_rejection_reason` and retried. That callback receives None once an edit is applied.
    """
    watcher = _EditWatcher(running_show, apply_edit, set_rejection_reason)
    del running_show  # This stack frame would otherwise retain the first show after it is replaced.
    await watcher.run()


class _EditWatcher:
    """The state of `watch_edits`: the running show, and the file versions that were last read and applied."""

    def __init__(
        self,
        running_show: LoadedShow,
        apply_edit: Callable[[ShowEdit], Awaitable[None]],
        set_rejection_reason: Callable[[str | None], None],
    ) -> None:
        self._running_show = running_show
        self._apply_edit = apply_edit
        self._set_rejection_reason = set_rejection_reason
        self._versions: _FileVersions = {}
        self._applied_versions: _FileVersions = {}
        self._previous_text: str | None = None
        self._previous_version: _FileVersion | None = None
        """The show file's version when `_previous_text` was loaded."""

    async def run(self) -> None:
        """Wait for changes and apply them, until cancelled."""
        self._applied_versions = self._versions = await self._read_versions()
        if await asyncio.to_thread(_has_text_changed, self._running_show):
            await self._poll_until_applied()
        with closing(ChangeNotifier(RETRY_POLL_COUNT * POLL_INTERVAL_S)) as notifier:
            while True:
                if await self._refresh_versions():
                    await self._poll_until_applied()
                else:
                    await notifier.wait_for_change(self._versions)

    async def _poll_until_applied(self) -> None:
        """Load the files once they are stable, and retry until an edit is applied."""
        edit: ShowEdit | None = None
        stable_poll_count, changed_s = 0, get_time_s()
        while True:
            await asyncio.sleep(POLL_INTERVAL_S)
            if await self._refresh_versions():
                edit, stable_poll_count, changed_s = None, 0, get_time_s()
                continue
            stable_poll_count += 1
            if stable_poll_count % RETRY_POLL_COUNT == 1:
                edit = edit or await self._load_edit()
                if edit and await self._try_edit(edit._replace(age_s=get_time_s() - changed_s)):
                    return

    async def _load_edit(self) -> ShowEdit | None:
        """Return the saved show, or None if it is invalid or its files changed while they were read."""
        result = await asyncio.to_thread(_load_saved_show, self._running_show)
        if await self._read_versions() != self._versions:
            return None
        if isinstance(result, str):
            self._set_rejection_reason(result)
            return None
        text, version = result.loaded_show.text, self._versions[self._running_show.path]
        is_confirmed = text == self._previous_text and version != self._previous_version
        self._previous_text, self._previous_version = text, version
        has_changed_poses = any(
            self._versions[path] != self._applied_versions.get(path) for path in self._running_show.show.poses
        )
        return result._replace(has_changed_poses=has_changed_poses, is_confirmed=is_confirmed)

    async def _try_edit(self, edit: ShowEdit) -> bool:
        """Apply `edit`, and return whether it was accepted."""
        try:
            await self._apply_edit(edit)
        except StagefxError as error:
            self._set_rejection_reason(str(error))
            return False
        self._set_rejection_reason(None)
        self._running_show = edit.loaded_show
        # A file that the show names for the first time is not a further edit.
        versions = await self._read_versions()
        self._versions = {path: self._versions.get(path, version) for path, version in versions.items()}
        self._applied_versions = self._versions
        return True

    async def _refresh_versions(self) -> bool:
        """Read the file versions, and return whether they differ from the previous ones."""
        previous_versions, self._versions = self._versions, await self._read_versions()
        return self._versions != previous_versions

    async def _read_versions(self) -> _FileVersions:
        show = self._running_show.show
        index_paths = [show.backgrounds / INDEX_FILE_NAME] if show.backgrounds else []
        paths = [self._running_show.path, *show.poses, *index_paths]
        return await asyncio.to_thread(lambda: {path: _read_file_version(path) for path in paths})


def _read_file_version(path: Path) -> _FileVersion | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return _FileVersion(status.st_mtime_ns, status.st_size)


def _has_text_changed(running_show: LoadedShow) -> bool:
    """Return whether the file of `running_show` was saved, or became unreadable, since it was loaded."""
    try:
        return read_show_text(running_show.path) != running_show.text
    except StagefxError:
        return True


def _load_saved_show(running_show: LoadedShow) -> ShowEdit | str:
    """Return the edit of `running_show`, or an error message: a traceback would retain the rejected show."""
    try:
        saved_show = load_project(running_show.path)
    except StagefxError as error:
        return str(error)
    if not saved_show.show.model_fields_set:
        return f"{running_show.path} is empty"
    return ShowEdit(saved_show, match_show_cues(running_show.compiled, saved_show.compiled))
