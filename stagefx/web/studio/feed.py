"""The studio's WebSocket feed, and the lifecycle of the camera preview that it streams."""

import asyncio
from contextlib import suppress

from aiohttp import web

from stagefx.core.errors import StagefxError
from stagefx.web.studio.queries import build_state_message
from stagefx.web.studio.session import StudioSession
from stagefx.web.websocket import FeedChannel, WebSocketHub

_IDLE_INTERVAL_S = 1 / 4
_PREVIEW_STATE_INTERVAL_S = 1 / 12
_PREVIEW_FRAME_INTERVAL_S = 1 / 24
_UNUSED_PREVIEW_TIMEOUT_S = 10


class StudioFeed:
    """Serves the `state` and `frame` channels of a session at `/feed`."""

    def __init__(self, app: web.Application, session: StudioSession) -> None:
        self._session = session
        self._preview_controller = session.preview_controller
        self._hub = WebSocketHub(app)
        app.router.add_get("/feed", self._serve_feed)

    async def monitor_preview(self) -> None:
        """Apply show changes to the preview, and stop it after an idle timeout with no open page."""
        applied_revision, unused_s = "", 0.0
        while True:
            await asyncio.sleep(_IDLE_INTERVAL_S)
            unused_s = 0 if self._hub.connection_count else unused_s + _IDLE_INTERVAL_S
            if not self._preview_controller.preview:
                continue
            if unused_s > _UNUSED_PREVIEW_TIMEOUT_S:
                async with self._session.device_lock:
                    await self._preview_controller.stop_preview()
            elif (revision := self._session.get_revision()) != applied_revision:
                applied_revision = revision
                with suppress(StagefxError):  # The show's own diagnostics report the cause.
                    await self._preview_controller.reload_config()

    async def _serve_feed(self, request: web.Request) -> web.WebSocketResponse:
        channels: dict[str, FeedChannel] = {"state": self._wait_for_state, "frame": self._wait_for_frame}
        return await self._hub.serve_connection(request, channels)

    async def _wait_for_state(self) -> str:
        await asyncio.sleep(
            _PREVIEW_STATE_INTERVAL_S if self._preview_controller.preview else _IDLE_INTERVAL_S
        )
        return build_state_message(self._session).to_json()

    async def _wait_for_frame(self) -> bytes:
        while True:
            await asyncio.sleep(
                _PREVIEW_FRAME_INTERVAL_S if self._preview_controller.preview else _IDLE_INTERVAL_S
            )
            if preview := self._preview_controller.preview:
                with suppress(StagefxError):  # The `state` channel reports why there is no frame.
                    return await preview.wait_for_jpeg()
