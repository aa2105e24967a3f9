"""How a command reports an exception on the terminal and in the diagnostic log."""

import os
import pty
import subprocess

import pytest

from stagefx.core.diagnostics.log_file import get_log_path
from support.cli_runner import STAGEFX_COMMAND


@pytest.fixture
def failing_command(monkeypatch):
    def raise_key_error() -> None:
        raise KeyError("http://127.0.0.1/?token=" + "abc123".upper())

    monkeypatch.setattr("stagefx.cli.commands.schema.run_command", raise_key_error)
    return "schema"


def test_unexpected_exception_names_the_log_and_prints_no_traceback(invoke_cli, failing_command):
    result = invoke_cli(failing_command)
    assert result.returncode == 1
    assert result.stderr.splitlines() == [
        "error: unexpected KeyError: 'http://127.0.0.1/?token=***'",
        f"Details are in {get_log_path()}",
    ]
    log_text = get_log_path().read_text()
    assert "Traceback" in log_text and "in raise_key_error" in log_text
    assert "ABC123" not in log_text


def test_unwritable_log_is_reported_with_the_exception(invoke_cli, failing_command):
    get_log_path().mkdir()
    error_line, log_line = invoke_cli(failing_command).stderr.splitlines()
    assert error_line.startswith("error: unexpected KeyError")
    assert log_line.startswith(f"The details could not be written to {get_log_path()}")


def test_input_error_on_a_terminal_names_the_log(tmp_path):
    controller_fd, terminal_fd = pty.openpty()
    with os.fdopen(controller_fd, "rb", buffering=0) as output, os.fdopen(terminal_fd, "wb") as stderr:
        result = subprocess.run([*STAGEFX_COMMAND, "check", tmp_path / "missing.yaml"], stderr=stderr)
        assert result.returncode == 1
        text = b""
        while os.fsencode(get_log_path()) not in text:
            text += output.read(4096)
    assert text.startswith(b"error: ") and b"Traceback" not in text
    assert "Traceback" in get_log_path().read_text()
