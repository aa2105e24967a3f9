"""Support for the page tests: a running show, a TCP proxy that can stall, and an HTTP client."""

import asyncio
import http.client
import json
import threading
from contextlib import asynccontextmanager, closing, contextmanager, suppress
from typing import NamedTuple

from yarl import URL

from stagefx.project.loader import load_project
from stagefx.runtime.engine import EngineOptions
from stagefx.runtime.engine_factory import open_engine
from stagefx.web.operator.routes import serve_operator_page
from support.polling import DEFAULT_TIMEOUT_S

LOOPBACK = "127.0.0.1"
_DISCARD_PORT = 9


def format_three_cue_show(console_port=_DISCARD_PORT):
    """Return a show whose cues 1, 1.10 and 2 send /dawn, /noon and /dusk to `console_port`."""
    return f"""\
name: Varnam
go_guard: 0s
outputs:
  desk: {{type: osc, host: {LOOPBACK}, port: {console_port}}}
cues:
  - {{number: 1, label: Dawn, do: {{to: desk, osc: /dawn}}}}
  - {{number: 1.10, label: Noon, do: {{to: desk, osc: /noon}}}}
  - {{number: 2, label: Dusk, do: {{to: desk, osc: /dusk}}}}
"""


@contextmanager
def enter_on_background_loop(manager):
    """Enter the asynchronous context `manager` on another thread, which leaves this one to Playwright."""
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever)
    thread.start()

    def run_on_loop(coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, loop).result(DEFAULT_TIMEOUT_S)

    try:
        value = run_on_loop(manager.__aenter__())
        try:
            yield value
        finally:
            run_on_loop(manager.__aexit__(None, None, None))
    finally:
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


def run_show_with_operator_page(directory, show_text, host=LOOPBACK, port=0):
    """Return a context that runs `show_text` from `directory` and yields its page's URL on `host`:`port`."""
    path = directory / "show.yaml"
    path.write_text(show_text, encoding="utf-8")
    return enter_on_background_loop(_serve_show(path, host, port))


@asynccontextmanager
async def _serve_show(path, host, port):
    options = EngineOptions(is_headless=True, recover_after_crash=False)
    async with (
        open_engine(load_project(path), options) as engine,
        serve_operator_page(engine, host, port) as url,
    ):
        yield url


class PausableTcpProxy:
    """Forwards TCP to `target_url`. While paused it withholds data and keeps its connections open."""

    def __init__(self, target_url):
        self.url = None
        """`target_url` with the proxy's port, once the context has been entered."""
        self._target_url = URL(target_url)
        self._forwarding_tasks = set()
        self._is_forwarding = asyncio.Event()

    async def __aenter__(self):
        self._loop = asyncio.get_running_loop()
        self._is_forwarding.set()
        self._server = await asyncio.start_server(self._accept_connection, LOOPBACK, 0)
        self.url = str(self._target_url.with_port(self._server.sockets[0].getsockname()[1]))
        return self

    async def __aexit__(self, *_):
        self._server.close()
        for task in self._forwarding_tasks:
            task.cancel()
        await asyncio.gather(*self._forwarding_tasks, return_exceptions=True)

    def pause_forwarding(self):
        """Hold all data in both directions. Any thread may call this."""
        self._loop.call_soon_threadsafe(self._is_forwarding.clear)

    def resume_forwarding(self):
        """Deliver the held data, and continue. Any thread may call this."""
        self._loop.call_soon_threadsafe(self._is_forwarding.set)

    async def _accept_connection(self, client_reader, client_writer):
        server_reader, server_writer = await asyncio.open_connection(LOOPBACK, self._target_url.port)
        for reader, writer in ((client_reader, server_writer), (server_reader, client_writer)):
            self._forwarding_tasks.add(asyncio.create_task(self._forward_stream(reader, writer)))

    async def _forward_stream(self, reader, writer):
        try:
            with suppress(ConnectionError):
                while data := await reader.read(65536):
                    await self._is_forwarding.wait()
                    writer.write(data)
        finally:
            writer.close()


class HttpResponse(NamedTuple):
    """The parts of a response that tests check."""

    status: int
    text: str
    location: str | None

    def parse_json(self):
        """Return the body's JSON value."""
        return json.loads(self.text)


def send_request(page_url, method, path, body=None, headers=None):
    """Send a `method` request for `path` with `body` to the port of `page_url` on loopback.

    The token of `page_url`, if any, is added. Redirects are not followed, and `headers` are sent unchanged.
    """
    url = URL(page_url)
    if token := url.query.get("token"):
        path += f"{'&' if '?' in path else '?'}token={token}"
    with closing(http.client.HTTPConnection(LOOPBACK, url.port, timeout=DEFAULT_TIMEOUT_S)) as connection:
        connection.request(method, path, body, headers or {})
        response = connection.getresponse()
        return HttpResponse(
            response.status, response.read().decode(errors="replace"), response.getheader("Location")
        )
