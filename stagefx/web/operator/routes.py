"""The operator page's HTTP routes."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypedDict

from aiohttp import web

from stagefx.core.diagnostics.task_monitor import start_monitored_task
from stagefx.core.projector_state import format_color
from stagefx.web.access_control import AccessControl, AccessRole
from stagefx.web.operator.feed import VIEW_ONLY_MESSAGE, OperatorFeed, OperatorSession
from stagefx.web.server import create_file_response, serve_application
from stagefx.web.websocket import FeedChannel, WebSocketHub

if TYPE_CHECKING:
    from stagefx.runtime.engine import Engine

_DEFAULT_PORT = 7470
_COLOR_SVG = (
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 16 9">'
    '<rect width="16" height="9" fill="{color}"/></svg>'
)


@asynccontextmanager
async def serve_operator_page(engine: Engine, host: str, port: int | None) -> AsyncIterator[str]:
    """Serve the page for `engine` on `host` and `port`, and yield its URL with the operator's token.

    If `port` is None, the default port is used, or any free port if that one is in use.
    """
    access_control = await asyncio.to_thread(AccessControl, host, allow_viewers=True)
    app = web.Application()
    feed = OperatorFeed(engine)
    routes = _OperatorRoutes(app, feed, access_control)
    async with serve_application(app, "operator", access_control, port, _DEFAULT_PORT) as bound_port:
        routes.port = bound_port
        relay_task = start_monitored_task(feed.relay_snapshots(), "operator page updates")
        try:
            yield access_control.list_urls("operator", bound_port)[0]
        finally:
            relay_task.cancel()


class _ShareLink(TypedDict):
    """A URL, and its QR code as a data URI."""

    link: str
    code: str


class _ShareResponse(TypedDict):
    """The body of `GET /share`."""

    on_network: bool
    operator: list[_ShareLink]
    viewer: list[_ShareLink]


class _OperatorRoutes:
    """The request handlers, which register themselves with the application."""

    def __init__(self, app: web.Application, feed: OperatorFeed, access_control: AccessControl) -> None:
        self.port = 0
        self._feed = feed
        self._access_control = access_control
        self._hub = WebSocketHub(app)
        app.add_routes(
            [
                web.get("/feed", self._serve_feed),
                web.get("/share", self._get_share_links),
                web.get("/picture", self._get_image),
            ]
        )

    async def _serve_feed(self, request: web.Request) -> web.WebSocketResponse:
        session = OperatorSession(self._access_control.authorize_request(request))
        channels: dict[str, FeedChannel] = {"state": partial(self._feed.wait_for_state, session)}
        if session.role != "anonymous":
            channels["frame"] = self._feed.wait_for_frame
        return await self._hub.serve_connection(
            request, channels, partial(self._feed.handle_command, session)
        )

    async def _get_share_links(self, request: web.Request) -> web.Response:
        if self._access_control.authorize_request(request) != "operator":
            raise web.HTTPForbidden(text=VIEW_ONLY_MESSAGE)
        response = _ShareResponse(
            on_network=self._access_control.is_on_network,
            operator=await asyncio.to_thread(self._build_share_links, "operator"),
            viewer=await asyncio.to_thread(self._build_share_links, "viewer"),
        )
        return web.json_response(response)

    def _build_share_links(self, role: AccessRole) -> list[_ShareLink]:
        import segno

        return [
            _ShareLink(link=url, code=segno.make_qr(url).svg_data_uri(light="#fff", omitsize=True))
            for url in self._access_control.list_urls(role, self.port)
        ]

    async def _get_image(self, request: web.Request) -> web.StreamResponse:
        """Return the file for the `key` in `request` unchanged, so that the engine decodes no image."""
        key = request.query.get("key", "")
        if not (source := self._feed.get_image_source(key)):
            raise web.HTTPNotFound(text=f"The show has no image with key {key!r}.")
        if isinstance(source, Path):
            return create_file_response(source)
        return web.Response(text=_COLOR_SVG.format(color=format_color(source)), content_type="image/svg+xml")
