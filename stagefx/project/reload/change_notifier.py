"""Waiting for the operating system to report a change near a set of files."""

import asyncio
import logging
import threading
from collections.abc import Iterable, Iterator
from pathlib import Path

logger = logging.getLogger(__name__)


class ChangeNotifier:
    """Waits for file system events, in a worker thread.

    Every wait ends after `timeout_s` at the latest, since a network share may deliver no events. The caller
    must therefore compare the files itself.
    """

    def __init__(self, timeout_s: float) -> None:
        self._timeout_s = timeout_s
        self._stop_event = threading.Event()
        self._directories: set[Path] = set()
        self._changes: Iterator[object] = iter(())

    async def wait_for_change(self, paths: Iterable[Path]) -> None:
        """Wait until the directory of one of `paths` changes, or for the timeout."""
        await asyncio.to_thread(self._wait_blocking, paths)

    def close(self) -> None:
        """End the current wait, which cancelling its task does not do."""
        self._stop_event.set()

    def _wait_blocking(self, paths: Iterable[Path]) -> None:
        # Editors save by renaming a new file over the old one, which would end a watch on the file itself.
        parents = {parent for path in paths for parent in (path.parent, path.resolve().parent)}
        if (directories := set(filter(Path.is_dir, parents))) != self._directories:
            self._directories, self._changes = directories, self._watch_directories(directories)
        if next(self._changes, None) is None:
            self._stop_event.wait(self._timeout_s)

    def _watch_directories(self, directories: set[Path]) -> Iterator[object]:
        """Yield on each change in `directories` and on each timeout. Stops if events are unavailable."""
        # The import takes 35 ms, so it runs in this thread and not before the show starts.
        import watchfiles

        # It logs every change, and the log file may be in one of `directories`.
        logging.getLogger("watchfiles").setLevel(logging.WARNING)
        try:
            yield from watchfiles.watch(
                *directories,
                watch_filter=None,
                debounce=0,
                recursive=False,
                stop_event=self._stop_event,
                rust_timeout=round(1000 * self._timeout_s),
                yield_on_timeout=True,
            )
        except (OSError, RuntimeError) as error:
            logger.warning("Cannot watch %s, so polling every %g s: %s", directories, self._timeout_s, error)
