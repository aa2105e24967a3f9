import asyncio
import logging
import stat
import threading

import pytest

from stagefx.core.diagnostics import log_file
from stagefx.core.diagnostics.error_monitor import monitor_errors
from stagefx.core.diagnostics.log_file import LogFileHandler, get_log_path, install_log_handler
from stagefx.core.diagnostics.task_monitor import start_monitored_task
from support.polling import wait_until

CAMERA_URL = "rtsp://admin:hunter2@127.0.0.1/main"

logger = logging.getLogger("stagefx.example")


@pytest.fixture(autouse=True)
def extend_flush_timeout(monkeypatch):
    monkeypatch.setattr(log_file, "_FLUSH_TIMEOUT_S", 60)


def raise_error():
    raise ValueError(f"cannot open {CAMERA_URL}")


def test_log_is_private_and_bounded_and_keeps_the_newest_records(monkeypatch):
    monkeypatch.setattr(log_file, "MAX_LOG_BYTES", 2000)
    with install_log_handler(LogFileHandler()):
        for index in range(200):
            logger.info("record %d", index)
    assert get_log_path().read_text().endswith("record 199\n")
    files = sorted(get_log_path().parent.iterdir())
    assert [file.name for file in files] == ["stagefx.log", "stagefx.log.1"]
    assert all(file.stat().st_size < 2100 and stat.S_IMODE(file.stat().st_mode) == 0o600 for file in files)


def test_blocked_disk_does_not_block_the_caller(monkeypatch):
    unblocked, written_texts = threading.Event(), []
    monkeypatch.setattr(
        log_file, "append_to_log", lambda text: unblocked.wait() and written_texts.append(text)
    )
    monkeypatch.setattr(log_file, "_FLUSH_TIMEOUT_S", 0.05)
    monkeypatch.setattr(log_file, "_MAX_QUEUED_RECORDS", 5)
    with install_log_handler(LogFileHandler()) as handler:
        for index in range(20):
            logger.info("record %d", index)
    assert "timed out" in handler.write_error
    unblocked.set()
    wait_until(lambda: len(written_texts) >= 5)
    assert "records dropped" in "".join(written_texts)


def test_logging_resumes_after_a_full_disk(capsys):
    get_log_path().symlink_to("/dev/full")
    with install_log_handler(LogFileHandler()) as handler:
        logger.info("lost")
        assert "No space left" in wait_until(lambda: handler.write_error)
        get_log_path().unlink()
        logger.info("kept")
    dropped, kept = get_log_path().read_text().splitlines()
    assert (dropped, kept[-4:]) == ("(1 records dropped)", "kept")
    assert capsys.readouterr().err == ""


def test_failures_of_tasks_callbacks_and_threads_are_reported_once_and_logged():
    async def raise_error_async():
        raise_error()

    async def run_failing_tasks():
        cancelled = start_monitored_task(asyncio.Event().wait(), "idle")
        await asyncio.wait([start_monitored_task(raise_error_async(), "reload") for _ in range(2)])
        asyncio.get_running_loop().call_soon(raise_error)
        cancelled.cancel()
        await asyncio.wait([cancelled])

    messages = []
    with install_log_handler(LogFileHandler()), monitor_errors(messages.append):
        asyncio.run(run_failing_tasks())
        (thread := threading.Thread(target=raise_error, name="decoder")).start()
        thread.join()
    detail = f"failed (ValueError: cannot open rtsp://admin:***@127.0.0.1/main); see {get_log_path()}"
    sources = ("Background task 'reload'", "An event handler", "Thread 'decoder'")
    assert messages == [f"{source} {detail}" for source in sources]
    log_text = get_log_path().read_text()
    assert log_text.count("in raise_error\n") == 4
    assert "hunter2" not in log_text
