"""Renders a show's titles and masks ahead of their cues, and opens them off the render thread."""

import asyncio
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import batched
from typing import NamedTuple

from pygame import Surface, image

from stagefx.core.errors import StagefxError
from stagefx.core.projector_state import Overlay, ScreenMask, Title
from stagefx.ipc.jobs import run_job
from stagefx.projector.overlays.bitmaps import CompressedBitmap, render_mask, render_titles
from stagefx.projector.rendering.geometry import Size

_PRELOAD_BATCH_SIZE = 16
"""The titles of a batch share one subprocess. A reload or an exit waits for at most one batch."""


class OverlayBitmap(NamedTuple):
    """A premultiplied `surface`, and the `position` of its top left corner on the screen."""

    surface: Surface
    position: tuple[int, int]


class _CacheEntry(NamedTuple):
    result: CompressedBitmap | StagefxError
    source_mtime_ns: int | None


class OverlayCache:
    """Stores each overlay as a compressed bitmap for a screen of `size`."""

    def __init__(self, size: Size) -> None:
        self._size = size
        self._entries: dict[Overlay, _CacheEntry] = {}
        # Separate executors, so that a cue never queues behind preloading, nor a mask behind a title.
        self._preload_executor = ThreadPoolExecutor(1, "preload overlays")
        self._open_executor = ThreadPoolExecutor(2, "open overlay")
        self._preload_futures: list[Future[None]] = []

    @property
    def errors(self) -> list[StagefxError]:
        return [result for result, _ in self._entries.copy().values() if isinstance(result, StagefxError)]

    @property
    def pending_preload_count(self) -> int:
        return sum(not future.done() for future in self._preload_futures)

    def preload_overlays(self, overlays: Sequence[Overlay]) -> None:
        """Discard the entries not in `overlays`, and render those that are new, failed or modified."""
        for future in self._preload_futures:
            future.cancel()
        entries = self._entries
        self._entries = {overlay: entries[overlay] for overlay in overlays if overlay in entries}
        self._preload_futures = [
            self._preload_executor.submit(self._preload_batch, batch)
            for batch in batched(overlays, _PRELOAD_BATCH_SIZE, strict=False)
        ]

    def open_overlay(self, overlay: Overlay) -> Future[OverlayBitmap | None]:
        """Start opening `overlay`. If it cannot be drawn, the result is None and `errors` has the cause."""
        return self._open_executor.submit(self._open_bitmap, overlay)

    def close(self) -> None:
        """Stop the threads, without waiting for an overlay that is being rendered."""
        self._preload_executor.shutdown(wait=False, cancel_futures=True)
        self._open_executor.shutdown(wait=False, cancel_futures=True)

    def _open_bitmap(self, overlay: Overlay) -> OverlayBitmap | None:
        entry = self._entries.get(overlay)
        if entry is None or isinstance(entry.result, StagefxError):
            entry = self._render_overlays([overlay])[overlay]
        if isinstance(bitmap := entry.result, StagefxError):
            return None
        return OverlayBitmap(
            image.frombuffer(bitmap.decompress_pixels(), bitmap.size, "BGRA"), bitmap.position
        )

    def _preload_batch(self, overlays: Sequence[Overlay]) -> None:
        self._render_overlays([overlay for overlay in overlays if not self._is_current(overlay)])

    def _is_current(self, overlay: Overlay) -> bool:
        result, mtime_ns = self._entries.get(overlay, (None, None))
        return isinstance(result, CompressedBitmap) and mtime_ns == _read_mtime_ns(overlay)

    def _render_overlays(self, overlays: Sequence[Overlay]) -> dict[Overlay, _CacheEntry]:
        """Render `overlays`, and store and return their entries."""
        mtimes_ns = {overlay: _read_mtime_ns(overlay) for overlay in overlays}
        results: dict[Overlay, CompressedBitmap | StagefxError] = {}
        for mask in (overlay for overlay in overlays if isinstance(overlay, ScreenMask)):
            try:
                results[mask] = render_mask(mask, self._size)
            except StagefxError as error:
                results[mask] = error
        if titles := [overlay for overlay in overlays if isinstance(overlay, Title)]:
            try:
                bitmaps = asyncio.run(run_job("titles", partial(render_titles, titles, self._size)))
            except StagefxError as error:
                bitmaps = [error for _ in titles]
            results.update(zip(titles, bitmaps, strict=True))
        entries = {overlay: _CacheEntry(result, mtimes_ns[overlay]) for overlay, result in results.items()}
        self._entries.update(entries)
        return entries


def _read_mtime_ns(overlay: Overlay) -> int | None:
    with suppress(OSError):
        return overlay.file.stat().st_mtime_ns if overlay.file else None
    return None
