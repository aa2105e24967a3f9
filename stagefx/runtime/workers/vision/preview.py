"""Distribution of camera preview images, which are encoded only while there is a subscriber."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

MAX_PREVIEW_FPS = 12


class PreviewPublisher:
    """Publishes the latest preview JPEG to any number of subscribers."""

    def __init__(self) -> None:
        self._subscriber_count = 0
        self._last_request_s = 0.0
        self._jpeg = b""
        self._published_event = asyncio.Event()

    @asynccontextmanager
    async def open_subscription(self) -> AsyncIterator[None]:
        """Enable previews for the duration of the context."""
        self._subscriber_count += 1
        try:
            yield
        finally:
            self._subscriber_count -= 1

    async def wait_for_jpeg(self) -> bytes:
        """Return the next JPEG. A slow subscriber skips images, and delays no other."""
        await self._published_event.wait()
        return self._jpeg

    def claim_request(self, now_s: float) -> bool:
        """Return whether a preview is due at `now_s`, and if so record it as requested."""
        if not self._subscriber_count or now_s - self._last_request_s < 1 / MAX_PREVIEW_FPS:
            return False
        self._last_request_s = now_s
        return True

    def publish_jpeg(self, jpeg: bytes) -> None:
        """Deliver `jpeg` to the subscribers that are waiting."""
        self._jpeg = jpeg
        self._published_event.set()
        self._published_event.clear()
