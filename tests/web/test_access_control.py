"""The Host, Origin and token checks of both pages, and the secrets that they must not reveal."""

import asyncio
import json
import stat

import aiohttp
import pytest
from yarl import URL

from stagefx.core.state_directory import get_state_directory
from stagefx.project.loader import load_project
from stagefx.runtime.engine import EngineOptions
from stagefx.runtime.engine_factory import open_engine
from stagefx.web.access_control import AccessControl
from stagefx.web.operator.feed import VIEW_ONLY_MESSAGE
from stagefx.web.operator.routes import serve_operator_page
from stagefx.web.studio.routes import serve_studio_page
from stagefx.web.tokens import LOOPBACK_TOKEN_FILE_NAME, load_loopback_token
from support.cli_runner import start_show_process
from support.polling import wait_until
from support.web_server import (
    LOOPBACK,
    enter_on_background_loop,
    format_three_cue_show,
    run_show_with_operator_page,
    send_request,
)


def remove_token(url):
    return str(URL(url).with_query(None))


def get_token(url):
    return URL(url).query["token"]


def build_feed_url(page_url):
    return URL(page_url).with_host(LOOPBACK).with_path("/feed", keep_query=True)


async def request_state(websocket):
    await websocket.send_json({"want": "state"})
    return await websocket.receive_json()


async def send_go_command(page_url):
    """Send GO from a client of `page_url`, and return the first state that reports an outcome."""
    async with aiohttp.ClientSession() as client, client.ws_connect(build_feed_url(page_url)) as websocket:
        state = await request_state(websocket)
        await websocket.send_json({"press": "go", "cue": "1", "seen": state["at"]})
        while not state["refused"] and state["state"]["cues"]["standby"] == "1":
            state = await request_state(websocket)
        return state


async def read_viewer_state(operator_url):
    """Return the text of the first state message that a viewer of the server at `operator_url` receives."""
    share_url = URL(operator_url).with_host(LOOPBACK).with_path("/share", keep_query=True)
    async with aiohttp.ClientSession() as client:
        links = await (await client.get(share_url)).json()
        viewer_url = links["viewer"][0]["link"]
        assert (await client.get(share_url.with_query(token=get_token(viewer_url)))).status == 403
        async with client.ws_connect(build_feed_url(viewer_url)) as websocket:
            await websocket.send_json({"want": "state"})
            return await websocket.receive_str()


def test_both_pages_reject_foreign_host_and_origin(studio_url, tmp_path):
    with run_show_with_operator_page(tmp_path, format_three_cue_show()) as operator_url:
        for url in (studio_url, operator_url):
            assert send_request(url, "GET", "/").status == 200
            assert send_request(url, "GET", "/", headers={"Host": "rebound.example"}).status == 403
            assert send_request(url, "GET", "/feed", headers={"Origin": "http://other.example"}).status == 403
    assert send_request(studio_url, "POST", "/do/pack", "{}", {"Origin": "http://127.0.0.1:1"}).status == 403


def test_loopback_command_requires_token(tmp_path, console):
    with run_show_with_operator_page(tmp_path, format_three_cue_show(console.port)) as url:
        state = asyncio.run(send_go_command(remove_token(url)))
        assert (state["role"], state["refused"]) == ("anonymous", VIEW_ONLY_MESSAGE)
        assert state["state"]["cues"]["standby"] == "1"
        assert get_token(url) not in json.dumps(state)
        assert send_request(remove_token(url), "GET", "/share").status == 403
        assert send_request(remove_token(url), "GET", "/?token=guess").status == 403

        assert asyncio.run(send_go_command(url))["state"]["cues"]["standby"] == "1.10"
        assert wait_until(lambda: console.received_addresses) == ["/dawn"]


async def test_camera_frames_require_token(tmp_path, monkeypatch):
    async def get_fake_frame(_):
        return b"jpeg"

    async def receive_message_types(url):
        async with aiohttp.ClientSession() as client, client.ws_connect(build_feed_url(url)) as websocket:
            await websocket.send_json({"want": "frame"})
            message_types = set()
            for _ in range(3):
                await websocket.send_json({"want": "state"})
                message_types.add((await websocket.receive()).type)
            return message_types

    monkeypatch.setattr("stagefx.web.operator.feed.OperatorFeed.wait_for_frame", get_fake_frame)
    loaded_show = load_project(tmp_path / "show.yaml", format_three_cue_show())
    async with (
        open_engine(loaded_show, EngineOptions("none", is_headless=True)) as engine,
        serve_operator_page(engine, LOOPBACK, 0) as url,
    ):
        assert aiohttp.WSMsgType.BINARY in await receive_message_types(url)
        assert await receive_message_types(remove_token(url)) == {aiohttp.WSMsgType.TEXT}


@pytest.mark.parametrize(
    ("method", "path"), [("GET", "/"), ("GET", "/project"), ("GET", "/feed"), ("POST", "/do/stop")]
)
def test_studio_requires_token_on_loopback(studio_url, method, path):
    assert send_request(remove_token(studio_url), method, path).status == 403


def test_launch_url_redirects_to_token_only_once(show_path):
    launch_urls = []
    with enter_on_background_loop(serve_studio_page(show_path, LOOPBACK, 0, None, launch_urls.append)) as url:
        [launch_url] = launch_urls
        first, second = (send_request(launch_url, "GET", URL(launch_url).path_qs) for _ in range(2))
    assert get_token(url) not in launch_url
    assert (first.status, first.location) == (302, URL(url).path_qs)
    assert second.status == 403


def test_loopback_token_persists_in_private_file_and_is_not_used_on_network():
    token = load_loopback_token()
    assert load_loopback_token() == token
    assert stat.S_IMODE((get_state_directory() / LOOPBACK_TOKEN_FILE_NAME).stat().st_mode) == 0o600
    [network_url] = AccessControl("stage.example", allow_viewers=True).list_urls("operator", 7470)
    assert get_token(network_url) != token


@pytest.mark.parametrize("content", [b"", b"short", b"\xff" * 22])
def test_invalid_loopback_token_file_is_replaced(content):
    path = get_state_directory() / LOOPBACK_TOKEN_FILE_NAME
    path.write_bytes(content)
    token = load_loopback_token()
    assert len(token) == 22
    assert path.read_text() == token


def test_unwritable_state_directory_gives_temporary_token(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("STAGEFX_STATE", str(tmp_path / "file/state"))
    assert load_loopback_token() != load_loopback_token()


@pytest.mark.own_network
def test_network_server_requires_token_from_local_client(tmp_path):
    with run_show_with_operator_page(tmp_path, format_three_cue_show(), host="0.0.0.0") as url:
        assert send_request(remove_token(url), "GET", "/").status == 403
        assert send_request(remove_token(url), "GET", "/?token=guess").status == 403
        assert send_request(url, "GET", "/").status == 200


@pytest.mark.own_network
def test_operator_token_reaches_terminal_but_not_viewer_or_journal(tmp_path):
    show_path = tmp_path / "show.yaml"
    show_path.write_text(format_three_cue_show())
    with start_show_process(show_path, "--headless", "--source", "none", "--host", "0.0.0.0") as process:
        url = next(line for line in process.log_lines if "Operator page" in line).split()[-1]
        state_text = asyncio.run(read_viewer_state(url))
        process.stop()
    assert json.loads(state_text)["role"] == "viewer"
    assert get_token(url) not in state_text
    [journal_path] = get_state_directory().rglob("*.journal")
    assert get_token(url) not in journal_path.read_text()


async def test_secrets_in_log_lines_are_redacted_for_pages(tmp_path):
    loaded_show = load_project(tmp_path / "show.yaml", format_three_cue_show())
    async with (
        open_engine(loaded_show, EngineOptions("none", is_headless=True)) as engine,
        serve_operator_page(engine, LOOPBACK, 0) as url,
    ):
        engine.log_notice(f"Logged {url} and rtsp://admin:s3cret@camera.test/")
        while "Logged" not in (state_text := await read_viewer_state(url)):
            pass
    assert get_token(url) not in state_text
    assert "s3cret" not in state_text
