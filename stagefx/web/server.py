"""Serves one page and the static assets behind the access checks."""

import errno
import mimetypes
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from aiohttp import web

from stagefx.core.errors import ErrorCode, StagefxError
from stagefx.web.access_control import ASSET_URL_PREFIX, AccessControl

_ASSET_DIRECTORY = Path(__file__).with_name("assets")
_CONTENT_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml", ".html": "text/html"}
"""Not from `mimetypes`: the Windows registry may map .js to text/plain, which browsers refuse to run."""
_ANY_FREE_PORT = 0
_SHUTDOWN_TIMEOUT_S = 0.1


@asynccontextmanager
async def serve_application(
    app: web.Application, page_name: str, access_control: AccessControl, port: int | None, default_port: int
) -> AsyncIterator[int]:
    """Serve `app` behind `access_control`, with the page `page_name` at the root, and yield the bound port.

    If `port` is None, the server binds `default_port`, or any free port if that one is in use.
    """
    _add_asset_routes(app, page_name)
    access_control.install_checks(app)
    runner = web.AppRunner(
        app, access_log=None, shutdown_timeout=_SHUTDOWN_TIMEOUT_S, handler_cancellation=True
    )
    await runner.setup()
    try:
        candidate_ports = (default_port, _ANY_FREE_PORT) if port is None else (port,)
        await _bind_first_port(runner, access_control.host, candidate_ports)
        yield runner.addresses[0][1]
    finally:
        await runner.cleanup()


def create_file_response(path: Path) -> web.FileResponse:
    """Return the user's file at `path`, with a content type that a browser cannot execute."""
    content_type = mimetypes.guess_file_type(path)[0] or ""
    if not content_type.startswith(("image/", "video/")) or "xml" in content_type:
        content_type = "application/octet-stream"
    return web.FileResponse(path, headers={"Content-Type": content_type})


def _add_asset_routes(app: web.Application, page_name: str) -> None:
    paths_by_url = {
        ASSET_URL_PREFIX + path.relative_to(_ASSET_DIRECTORY).as_posix(): path
        for path in _ASSET_DIRECTORY.rglob("*.*")
        if path.suffix != ".html"
    }
    paths_by_url["/"] = _ASSET_DIRECTORY / page_name / "index.html"

    async def get_asset(request: web.Request) -> web.FileResponse:
        path = paths_by_url[request.path]
        content_type = f"{_CONTENT_TYPES[path.suffix]}; charset=utf-8"
        return web.FileResponse(path, headers={"Content-Type": content_type})

    app.add_routes(web.get(url, get_asset) for url in paths_by_url)


async def _bind_first_port(runner: web.AppRunner, host: str, ports: tuple[int, ...]) -> None:
    for port in ports:
        try:
            return await web.TCPSite(runner, host, port).start()
        except (OSError, OverflowError, UnicodeError) as error:
            last_error = error
    if isinstance(last_error, OSError) and last_error.errno == errno.EADDRINUSE:
        raise StagefxError(
            f"port {port} is in use", code=ErrorCode.CONFLICT, remedy="choose another with --port"
        )
    raise StagefxError(
        f"cannot serve the page on {host}, port {port} ({last_error})",
        code=ErrorCode.NETWORK_FAILURE,
        remedy="check --host and --port",
    )
