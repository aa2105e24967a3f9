"""Fixtures for tests that run an engine."""

from contextlib import closing

import pytest

from stagefx.project.reload import file_watcher
from support.cli_runner import write_solid_images
from support.fake_consoles import FakeUdpConsole


@pytest.fixture
def desk():
    """A fake desk that records UDP packets."""
    with closing(FakeUdpConsole()) as console:
        yield console


@pytest.fixture
def write_show(tmp_path, desk):
    """Return a function that writes `text` as a show with an output for `desk`, beside red and blue PNGs."""
    write_solid_images(tmp_path, red=(200, 0, 0), blue=(0, 0, 200))

    def write_show_file(text, output_settings="type: osc"):
        path = tmp_path / "show.yaml"
        output = f"{{{output_settings}, host: 127.0.0.1, port: {desk.port}}}"
        path.write_text(f"outputs:\n  desk: {output}\n{text}")
        return path

    return write_show_file


@pytest.fixture(autouse=True)
def shorten_reload_delays(monkeypatch):
    """Shorten the reload delays of an engine in this process, through `monkeypatch`."""
    monkeypatch.setattr(file_watcher, "POLL_INTERVAL_S", 0.01)
    monkeypatch.setattr("stagefx.project.reload.edit_validation.TRUNCATION_DELAY_S", 0.2)
