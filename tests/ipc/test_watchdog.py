"""The watchdog's decisions, on a virtual clock."""

import os
from collections import namedtuple

import psutil
import pytest

from stagefx.ipc import cpu_sampler
from stagefx.ipc.cpu_sampler import CpuSample, CpuSampler
from stagefx.ipc.watchdog import Watchdog


def simulate_worker(cpu_fraction, is_runnable, has_started=True, duration_s=60, message_interval_s=None):
    """Return the time at which a simulated worker is declared stuck, or None, and whether it was slow.

    For `duration_s`, it uses `cpu_fraction` of a core, reports `is_runnable` and sends a message every
    `message_interval_s`. With `has_started`, it has already sent its first message.
    """
    watchdog = Watchdog(lambda now_s: CpuSample(now_s * cpu_fraction, is_runnable), 0, timeout_scale=1)
    if has_started:
        watchdog.record_message()
    was_slow = False
    for tick in range(1, 10 * duration_s):
        if watchdog.check_timeout(tick / 10):
            return tick / 10, was_slow
        was_slow |= watchdog.is_slow
        if message_interval_s and tick % round(10 * message_interval_s) == 0:
            watchdog.record_message()
    return None, was_slow


@pytest.mark.parametrize(("cpu_fraction", "message_interval_s"), [(0.1, 0.8), (0.1, 3), (0.01, 20), (0, 50)])
def test_starved_worker_is_slow_and_never_stuck(cpu_fraction, message_interval_s):
    assert simulate_worker(cpu_fraction, True, message_interval_s=message_interval_s) == (None, True)


def test_healthy_worker_is_neither_slow_nor_stuck():
    assert simulate_worker(0.5, True, message_interval_s=0.2) == (None, False)


@pytest.mark.parametrize(("cpu_fraction", "is_runnable"), [(0, False), (0.05, False), (1, True), (4, True)])
def test_blocked_or_spinning_worker_is_stuck_within_one_second(cpu_fraction, is_runnable):
    assert simulate_worker(cpu_fraction, is_runnable) == (pytest.approx(0.8, abs=0.11), False)


def test_starved_spinning_worker_is_stuck_after_same_cpu_time():
    assert simulate_worker(0.1, True)[0] == pytest.approx(6.3, abs=0.5)


@pytest.mark.parametrize(
    ("cpu_fraction", "is_runnable", "expected_s"),
    [(0, False, 5), (0.02, False, 30), (1, True, 30), (0.1, True, None)],
    ids=["blocked", "polling", "spinning", "starved"],
)
def test_startup_timeout_depends_on_cpu_use(cpu_fraction, is_runnable, expected_s):
    stuck_s, _ = simulate_worker(cpu_fraction, is_runnable, has_started=False)
    assert stuck_s == pytest.approx(expected_s, abs=0.3)


def test_suspended_engine_does_not_time_out_its_worker():
    watchdog = Watchdog(lambda _: CpuSample(0, False), 0, timeout_scale=1)
    watchdog.record_message()
    assert not watchdog.check_timeout(9)


def test_slow_warning_clears_after_load_ends():
    watchdog = Watchdog(lambda _: CpuSample(0, True), 0, timeout_scale=1)
    states = []
    for tick in range(1, 80):
        if tick == 1 or tick > 10:
            watchdog.record_message()
        watchdog.check_timeout(tick / 10)
        states.append(watchdog.is_slow)
    assert all(states[10:50])
    assert not any(states[65:])


@pytest.mark.parametrize(
    ("idle_s", "has_cpu_progress", "expected"), [(0, True, True), (3, True, False), (0, False, False)]
)
def test_runnable_state_is_inferred_without_thread_states(monkeypatch, idle_s, has_cpu_progress, expected):
    """Simulate the Windows and macOS code path for 3 s on two cores, and compare with `expected`.

    `idle_s` sets the system's idle time, and `has_cpu_progress` whether the worker uses CPU time.
    """
    SystemTimes = namedtuple("SystemTimes", "user idle")
    system_readings = iter([SystemTimes(100, 100), SystemTimes(106 - idle_s, 100 + idle_s)])
    process_readings = iter([(1, 0), (1 + 0.3 * has_cpu_progress, 0)])
    monkeypatch.setattr(cpu_sampler, "_HAS_THREAD_STATES", False)
    monkeypatch.setattr(psutil, "cpu_times", lambda: next(system_readings))
    monkeypatch.setattr(psutil.Process, "cpu_times", lambda _: next(process_readings))
    sampler = CpuSampler(os.getpid())
    sampler.read_sample(0)
    assert sampler.read_sample(3).is_runnable == expected
