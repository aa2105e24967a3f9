"""The studio's HTTP routes."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from stagefx.core.diagnostics.task_monitor import start_monitored_task
from stagefx.core.errors import ErrorCode, StagefxError
from stagefx.project.archive.writer import get_default_archive_path
from stagefx.show.yaml.parser import MAX_SHOW_BYTES
from stagefx.storage.formats.background_index import get_first_error
from stagefx.web.access_control import AccessControl
from stagefx.web.json_encoding import serialize_json
from stagefx.web.server import create_file_response, serve_application
from stagefx.web.studio.actions.dispatch import ACTIONS, dispatch_action
from stagefx.web.studio.background_set import WorkspaceBackgroundSet
from stagefx.web.studio.feed import StudioFeed
from stagefx.web.studio.file_store import resolve_contained_path
from stagefx.web.studio.queries import build_config_response, build_project_response
from stagefx.web.studio.responses import ErrorResponse
from stagefx.web.studio.session import StudioSession
from stagefx.web.studio.thumbnails import create_thumbnail
from stagefx.web.studio.training_examples import ExampleSet, TeachableKind
from stagefx.web.studio.uploads import get_upload_category, receive_upload

_DEFAULT_PORT = 7480
_MAX_REQUEST_BYTES = 4 * MAX_SHOW_BYTES
"""Allows for the JSON escaping of a whole show file. Uploads are streamed, and have their own limits."""
_MAX_CONCURRENT_THUMBNAILS = 2
"""Decoding many large images at once would exhaust the memory."""
_ACTION_ARGUMENTS = TypeAdapter(dict[str, Any])


@asynccontextmanager
async def serve_studio_page(
    show_path: Path,
    host: str,
    port: int | None,
    source_override: str | None,
    launch_browser: Callable[[str], object] | None = None,
) -> AsyncIterator[str]:
    """Serve the studio for `show_path` on `host` and `port`, and yield its URL with the token.

    `source_override` replaces the show's camera. `launch_browser` is called with a single-use URL.
    """
    access_control = await asyncio.to_thread(AccessControl, host, allow_viewers=False)
    app = web.Application(client_max_size=_MAX_REQUEST_BYTES, middlewares=[_convert_errors])
    session = StudioSession(show_path, host, source_override)
    feed = StudioFeed(app, session)
    _StudioRoutes(session).register_routes(app)
    async with serve_application(app, "studio", access_control, port, _DEFAULT_PORT) as bound_port:
        monitor_task = start_monitored_task(feed.monitor_preview(), "camera preview")
        try:
            if launch_browser:
                launch_browser(access_control.create_launch_url(bound_port))
            yield access_control.list_urls("operator", bound_port)[0]
        finally:
            monitor_task.cancel()
            await session.close()


@web.middleware
async def _convert_errors(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Return the response of `handler`, or status 400 with an `ErrorResponse` if it rejects `request`."""
    try:
        return await handler(request)
    except ValidationError as error:
        message = ": ".join(filter(None, get_first_error(error)))
        return _create_error_response(StagefxError(message, code=ErrorCode.INVALID_ARGUMENT))
    except StagefxError as error:
        return _create_error_response(error)


def _create_error_response(error: StagefxError, status: int = web.HTTPBadRequest.status_code) -> web.Response:
    return web.json_response(text=ErrorResponse.from_error(error).to_json(), status=status)


class _UploadQuery(BaseModel):
    """The query of `PUT /upload`, which names either a category, or a kind and a pose."""

    file_name: str = Field(alias="name")
    category_name: str = Field(default="", alias="shelf")
    pose_kind: TeachableKind | None = Field(default=None, alias="part")
    pose_name: str = Field(default="", alias="pose")


class _ThumbnailQuery(BaseModel):
    """The query of `GET /picture`."""

    relative_path: str = Field(alias="file")
    is_in_set: bool = Field(default=False, alias="in_set")
    """Whether the path is relative to the background set instead of the show's directory."""
    max_side_px: int = Field(default=320, alias="side", ge=16, le=1280)
    at_s: float | None = Field(default=None, alias="at", ge=0, allow_inf_nan=False)


class _StudioRoutes:
    """The request handlers. Whatever reads files runs on a thread, since the loop may be running a show."""

    def __init__(self, session: StudioSession) -> None:
        self._session = session
        self._workspace = session.workspace
        self._thumbnail_semaphore = asyncio.Semaphore(_MAX_CONCURRENT_THUMBNAILS)

    def register_routes(self, app: web.Application) -> None:
        """Add the handlers to `app`."""
        app.add_routes(
            [
                web.get("/basics", self._get_config),
                web.get("/project", self._get_project),
                web.get("/picture", self._get_thumbnail),
                web.get("/archive", self._get_archive),
                web.put("/upload", self._put_upload),
                web.post("/do/{action}", self._post_action),
            ]
        )

    async def _get_config(self, _: web.Request) -> web.Response:
        body = await asyncio.to_thread(lambda: build_config_response(self._session).to_json())
        return web.json_response(text=body)

    async def _get_project(self, _: web.Request) -> web.Response:
        body = await asyncio.to_thread(lambda: build_project_response(self._session).to_json())
        return web.json_response(text=body)

    async def _get_thumbnail(self, request: web.Request) -> web.Response:
        query = _ThumbnailQuery.model_validate(dict(request.query))
        async with self._thumbnail_semaphore:
            jpeg = await asyncio.to_thread(self._render_thumbnail, query)
        return web.Response(body=jpeg, content_type="image/jpeg", headers={"Cache-Control": "max-age=30"})

    def _render_thumbnail(self, query: _ThumbnailQuery) -> bytes:
        workspace = self._workspace
        directory = WorkspaceBackgroundSet(workspace).directory if query.is_in_set else workspace.directory
        return create_thumbnail(
            resolve_contained_path(directory, query.relative_path), query.max_side_px, query.at_s
        )

    async def _get_archive(self, _: web.Request) -> web.FileResponse:
        return create_file_response(get_default_archive_path(self._workspace.path))

    async def _put_upload(self, request: web.Request) -> web.Response:
        query = _UploadQuery.model_validate(dict(request.query))
        if query.pose_kind:
            example_set = ExampleSet(self._workspace, query.pose_kind)
            category = await asyncio.to_thread(example_set.get_pose_category, query.pose_name)
        else:
            category = get_upload_category(query.category_name)
        await receive_upload(request, self._workspace.directory, category, query.file_name)
        self._session.record_change()
        return web.json_response(None)

    async def _post_action(self, request: web.Request) -> web.Response:
        name = request.match_info["action"]
        if name not in ACTIONS:
            remedy = f"use one of {', '.join(ACTIONS)}"
            error = StagefxError(f"unknown action {name!r}", code=ErrorCode.UNKNOWN_NAME, remedy=remedy)
            return _create_error_response(error, web.HTTPNotFound.status_code)
        arguments = _ACTION_ARGUMENTS.validate_json(await request.read())
        return web.json_response(text=serialize_json(await dispatch_action(self._session, name, arguments)))
