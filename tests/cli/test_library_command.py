"""The `library` command, against the stand-in for Wikimedia Commons."""

import json
import socket

import pytest

from stagefx.backgrounds.commons.http_client import API_URL_VARIABLE
from stagefx.storage.media.images import find_media_files
from support.cli_runner import render_jpeg_frames, run_cli
from support.fake_commons import start_fake_commons


@pytest.fixture(autouse=True)
def commons():
    with start_fake_commons() as server:
        server.add_file("River at dawn.jpg", size=(2400, 1600))
        server.add_file("Forest.jpg", size=(2400, 1600))
        yield server


def test_process_downloads_image_and_writes_credits(tmp_path):
    directory = tmp_path / "new/library"
    result = run_cli("library", directory, "--theme", "a river at dawn", "--count", 1, "--json")
    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout) == {
        "image": str(directory / "river-dawn-1.jpg"),
        "words": "river dawn",
        "title": "River at dawn",
        "author": "Author 1",
        "link": "https://commons.wikimedia.org/w/index.php?curid=1",
        "licence": "CC BY-SA 4.0",
        "licence_link": "https://creativecommons.org/licenses/by-sa/4.0/",
        "share_alike": True,
    }
    assert "on Wikimedia Commons for: river dawn\n" in result.stderr
    assert "“River at dawn” by Author 1" in (directory / "commons-credits.txt").read_text("utf-8")
    assert find_media_files(directory) == [directory / "river-dawn-1.jpg"]


def test_theme_without_results_is_warning_unless_all_are(invoke_cli, tmp_path):
    result = invoke_cli("library", tmp_path, "--theme", "lava", "--theme", "forest", "--count", 1)
    assert (result.returncode, result.stdout) == (0, f"{tmp_path / 'forest-2.jpg'}  CC BY-SA 4.0  Author 2\n")
    assert 'warning: found only 0 of 1 images for "lava"' in result.stderr
    assert invoke_cli("library", tmp_path, "--theme", "lava").returncode == 1


def test_dry_run_sends_and_writes_nothing(invoke_cli, commons, tmp_path):
    result = invoke_cli("library", tmp_path / "library", "--theme", "a river at dawn", "--dry-run")
    assert (result.returncode, result.stdout) == (0, "river dawn\n")
    assert (commons.requests, list(tmp_path.iterdir())) == ([], [])


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        ([], "neither --theme nor --dancer"),
        (["--theme", "river", "--theme", "of the!"], "'of the!' has no keyword"),
        (["--theme", "x" * 101], "more than 100 characters"),
        (["--theme", "river"] * 31, "the limit is 30"),
        (["--theme", "river", "--count", 0], "--count 0 is not from 1 to 100"),
        (["--theme", "river", "--size", "big"], "--size big"),
        (["--theme", "river", "--size", "0x0"], "--size 0x0"),
        (["--theme", "river", "--contact", "a@example.org\nb"], "--contact"),
    ],
)
def test_invalid_argument_is_refused_before_any_request(
    invoke_cli, commons, tmp_path, arguments, expected_message
):
    result = invoke_cli("library", tmp_path, *arguments)
    assert (result.returncode, commons.requests) == (1, [])
    assert expected_message in result.stderr


def test_unreachable_service_fails_without_retry(invoke_cli, commons, tmp_path, monkeypatch):
    with socket.socket() as unlistened_socket:
        unlistened_socket.bind(("127.0.0.1", 0))
        monkeypatch.setenv(API_URL_VARIABLE, f"http://127.0.0.1:{unlistened_socket.getsockname()[1]}/")
        result = invoke_cli("library", tmp_path, "--theme", "river")
    assert (result.returncode, commons.time_s) == (1, 0)
    assert "error: cannot connect to 127.0.0.1" in result.stderr


def test_dancer_adds_themes_and_only_their_words_are_sent(invoke_cli, commons, tmp_path):
    (tmp_path / "private").mkdir()
    (tmp_path / "private/private.jpg").write_bytes(render_jpeg_frames("tree")[0])
    arguments = "library", tmp_path / "library", "--theme", "forest", "--dancer", tmp_path / "private"
    themes = invoke_cli(*arguments, "--dry-run").stdout.splitlines()
    assert (themes[0], len(themes), commons.requests) == ("forest", 5, [])

    result = invoke_cli(*arguments, "--count", 1)
    assert result.returncode == 0, result.stderr
    assert result.stderr.index("The dancer's photos suggest") < result.stderr.index("Searching")
    queries = [request.parameters["gsrsearch"] for request in commons.list_requests("api")]
    assert set(themes) <= {query.partition(" filemime:")[0] for query in queries}
    assert "private" not in repr(commons.requests)
