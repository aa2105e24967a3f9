"""Pull-based WebSocket feeds. A client requests each item, so nothing queues up for a stalled client."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from typing import Any

from aiohttp import WSMsgType, web

from stagefx.core.diagnostics.task_monitor import start_monitored_task

MAX_CONNECTIONS = 32
_HEARTBEAT_INTERVAL_S = 10
_MAX_MESSAGE_BYTES = 4096

type FeedChannel = Callable[[], Awaitable[str | bytes]]
"""Waits for the channel's next item, and returns it."""
type ClientMessageHandler = Callable[[dict[str, Any]], object]


class WebSocketHub:
    """The open WebSocket connections of one application."""

    def __init__(self, app: web.Application) -> None:
        self._requests_by_socket: dict[web.WebSocketResponse, web.Request] = {}
        app.on_shutdown.append(self._abort_connections)

    @property
    def connection_count(self) -> int:
        return len(self._requests_by_socket)

    async def serve_connection(
        self,
        request: web.Request,
        channels: Mapping[str, FeedChannel],
        handle_message: ClientMessageHandler | None = None,
    ) -> web.WebSocketResponse:
        """Upgrade `request` to a WebSocket, and serve it until it closes.

        The message `{"want": name}` requests one item from `channels[name]`, and is ignored if there is no
        such channel. Any other JSON object goes to `handle_message`.
        """
        if self.connection_count >= MAX_CONNECTIONS:
            raise web.HTTPServiceUnavailable(text=f"{MAX_CONNECTIONS} pages are open already.")
        socket = web.WebSocketResponse(
            compress=False, heartbeat=_HEARTBEAT_INTERVAL_S, max_msg_size=_MAX_MESSAGE_BYTES
        )
        await socket.prepare(request)
        request_events = {name: asyncio.Event() for name in channels}
        relay_tasks = [
            start_monitored_task(_relay_items(socket, channel, request_events[name]), f"{name} feed")
            for name, channel in channels.items()
        ]
        self._requests_by_socket[socket] = request
        try:
            async for raw_message in socket:
                message = _parse_json_object(raw_message.data) if raw_message.type is WSMsgType.TEXT else {}
                if request_event := request_events.get(str(message.get("want"))):
                    request_event.set()
                elif message and "want" not in message and handle_message:
                    handle_message(message)
        finally:
            del self._requests_by_socket[socket]
            for task in relay_tasks:
                task.cancel()
        return socket

    async def _abort_connections(self, _: web.Application) -> None:
        # A closing handshake would wait for a stalled client.
        for request in self._requests_by_socket.values():
            if request.transport:
                request.transport.abort()


def _parse_json_object(text: str) -> dict[str, Any]:
    """Return the JSON object in `text`, or an empty dictionary if `text` holds anything else."""
    with suppress(ValueError, RecursionError):
        if isinstance(value := json.loads(text), dict):
            return value
    return {}


async def _relay_items(
    socket: web.WebSocketResponse, channel: FeedChannel, request_event: asyncio.Event
) -> None:
    with suppress(ConnectionError):
        while await request_event.wait():
            request_event.clear()
            item = await channel()
            await (socket.send_str(item) if isinstance(item, str) else socket.send_bytes(item))
