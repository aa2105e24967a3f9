"""`stagefx studio` as a process."""

import subprocess

from support.cli_runner import STAGEFX_COMMAND
from support.polling import DEFAULT_TIMEOUT_S
from support.web_server import send_request


def test_studio_creates_show_prints_working_url_and_exits_on_sigterm(tmp_path):
    command = [*STAGEFX_COMMAND, "studio", tmp_path / "varnam", "--port", "0", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = process.stdout.readline().removeprefix("Studio: ").strip()
            assert send_request(url, "GET", "/project").parse_json()["file"] == "show.yaml"
        finally:
            process.terminate()
        _, stderr = process.communicate(timeout=DEFAULT_TIMEOUT_S)
    assert process.returncode == 0
    assert stderr == "Ctrl+C closes it, and any show that it is running.\n"
