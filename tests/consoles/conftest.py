"""Fixtures for the tests of outputs and remote inputs."""

from types import SimpleNamespace

import pytest

from stagefx.consoles.remote import midi_input, osc_input, stall_detection


@pytest.fixture
def virtual_clock(monkeypatch):
    """A clock whose `time_s` is the time that the remote inputs read."""
    clock = SimpleNamespace(time_s=1000.0)
    for module in (midi_input, osc_input, stall_detection):
        monkeypatch.setattr(module, "get_time_s", lambda: clock.time_s)
    return clock
