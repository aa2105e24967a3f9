"""Sampling of a process's CPU time and scheduling state."""

import sys
from contextlib import suppress
from dataclasses import dataclass

import psutil

_HAS_THREAD_STATES = sys.platform == "linux"
_MAX_SATURATED_IDLE_FRACTION = 0.1
"""The system is saturated if its cores are idle for at most this fraction of the time."""
_MAX_SCHEDULING_GAP_S = 2.0
"""A runnable process receives some CPU time within this interval, even on a saturated system."""


@dataclass(frozen=True, slots=True)
class CpuSample:
    """The scheduling state of a process at one instant."""

    cpu_time_s: float
    """The cumulative CPU time of all threads."""
    is_runnable: bool
    """A thread is running or waiting for a core, as opposed to blocked or stopped."""


class CpuSampler:
    """Reads the scheduling state of the process `pid`."""

    def __init__(self, pid: int) -> None:
        self._pid = pid
        self._cpu_time_s = 0.0
        self._last_progress_s = float("-inf")
        self._system_idle_s = self._system_total_s = 0.0

    def read_sample(self, now_s: float) -> CpuSample:
        """Return the state at `now_s`. A process that has exited or cannot be inspected is not runnable."""
        with suppress(psutil.Error, OSError):
            process = psutil.Process(self._pid)
            # On Windows, a virtual environment's python.exe is a launcher whose child is the interpreter.
            if sys.platform == "win32" and sys.prefix != sys.base_prefix:
                process = max((process, *process.children()), key=psutil.Process.num_threads)
            if (cpu_time_s := sum(process.cpu_times()[:2])) > self._cpu_time_s:
                self._cpu_time_s, self._last_progress_s = cpu_time_s, now_s
            return CpuSample(cpu_time_s, self._is_runnable(process, now_s))
        return CpuSample(self._cpu_time_s, is_runnable=False)

    def _is_runnable(self, process: psutil.Process, now_s: float) -> bool:
        status = process.status()
        if status == psutil.STATUS_STOPPED:
            return False
        if _HAS_THREAD_STATES:
            return status == psutil.STATUS_RUNNING or any(
                _is_thread_runnable(thread.id) for thread in process.threads()
            )
        # Windows and macOS report a blocked process as running. There, a process is assumed to be runnable
        # if no core is free and it still receives some CPU time.
        return self._is_system_saturated() and now_s - self._last_progress_s < _MAX_SCHEDULING_GAP_S

    def _is_system_saturated(self) -> bool:
        """Return whether all cores were busy since the previous call.

        `psutil.cpu_percent` is unsuitable, because it shares its interval between callers.
        """
        times = psutil.cpu_times()
        idle_s, total_s = times.idle - self._system_idle_s, sum(times) - self._system_total_s
        self._system_idle_s, self._system_total_s = times.idle, sum(times)
        return idle_s <= _MAX_SATURATED_IDLE_FRACTION * total_s


def _is_thread_runnable(thread_id: int) -> bool:
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(thread_id).status() == psutil.STATUS_RUNNING
    return False
