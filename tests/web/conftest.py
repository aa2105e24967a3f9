"""Fixtures for the page tests: Debian's Chromium, a fake desk and a running studio."""

import shutil
from contextlib import closing

import pytest

from stagefx.project.template import create_show_from_template
from stagefx.web.studio.routes import serve_studio_page
from support.fake_consoles import FakeUdpConsole
from support.web_server import LOOPBACK, enter_on_background_loop

TIMEOUT_MS = 30_000


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=TIMEOUT_MS)
    executable_path = shutil.which("chromium")
    assert executable_path, "the page tests need Debian's chromium package"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable_path)


@pytest.fixture
def open_page(browser):
    """Yield a function that opens a URL in `browser`. Fail on a script error or non-loopback request."""
    context = browser.new_context(viewport={"width": 1440, "height": 900})
    context.set_default_timeout(TIMEOUT_MS)
    script_errors, requested_urls = [], []
    context.on("weberror", lambda event: script_errors.append(event.error))
    context.on("request", lambda request: requested_urls.append(request.url))

    def open_url(url):
        page = context.new_page()
        page.goto(url)
        return page

    yield open_url
    context.close()
    assert script_errors == []
    assert [url for url in requested_urls if f"//{LOOPBACK}:" not in url] == []


@pytest.fixture
def console():
    with closing(FakeUdpConsole()) as fake_console:
        yield fake_console


@pytest.fixture
def show_path(tmp_path):
    """Create a show from the template in a new subdirectory of `tmp_path`, and return its path."""
    path = tmp_path / "varnam/show.yaml"
    create_show_from_template(path)
    return path


@pytest.fixture
def camera_source():
    """The studio's `--source`. A test module overrides this fixture to supply a video."""
    return


@pytest.fixture
def studio_url(show_path, camera_source):
    with enter_on_background_loop(serve_studio_page(show_path, LOOPBACK, 0, camera_source)) as url:
        yield url
