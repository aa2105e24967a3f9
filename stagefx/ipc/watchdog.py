"""Detection of whether a worker that sends no heartbeat is stuck, or only waiting for a CPU core."""

from collections.abc import Callable
from dataclasses import dataclass

from stagefx.ipc.cpu_sampler import CpuSample


@dataclass(frozen=True, slots=True)
class WatchdogConfig:
    """The watchdog's timeouts and thresholds."""

    check_interval_s: float = 0.1
    """The interval between calls of `Watchdog.check_timeout`."""
    heartbeat_timeout_s: float = 0.7
    """The stall that marks a ready worker as stuck. Workers send ten or more messages a second."""
    startup_timeout_s: float = 30.0
    """The stall that marks a starting worker as stuck."""
    startup_idle_timeout_s: float = 5.0
    """A worker that is loading or downloading uses some CPU time within this interval."""
    unsampled_check_count: int = 1
    """A healthy worker can miss this many checks, for which no CPU sample is taken."""
    slow_threshold_s: float = 0.3
    """The wait for a core that marks a ready worker as slow."""
    slow_startup_threshold_s: float = 5.0
    """The wait for a core that marks a starting worker as slow."""
    slow_warning_duration_s: float = 5.0
    """The duration for which a worker stays marked as slow."""


@dataclass(slots=True)
class _HeartbeatGap:
    """Totals since the worker's last message."""

    check_count: int = 0
    stalled_s: float = 0.0
    """Time spent blocked, stopped or computing."""
    waiting_s: float = 0.0
    """Time spent runnable, without a core."""
    idle_s: float = 0.0
    """Time since the worker last used the CPU or was runnable."""
    cpu_time_s: float | None = None
    """The cumulative CPU time at the previous sample."""


class Watchdog:
    """Times the gap between a worker's messages, excluding the time that it waits for a core.

    Time spent blocked, stopped or computing counts towards the timeouts, which `timeout_scale` multiplies.
    One check counts for at most `check_interval_s`, so a suspended engine does not time out its workers.
    """

    def __init__(
        self,
        read_sample: Callable[[float], CpuSample],
        now_s: float,
        timeout_scale: float,
        config: WatchdogConfig | None = None,
    ) -> None:
        self.has_started = False
        self._read_sample, self._timeout_scale = read_sample, timeout_scale
        self._config = config or WatchdogConfig()
        self._last_check_s = now_s
        self._slow_until_s = float("-inf")
        self._gap = _HeartbeatGap()

    @property
    def is_slow(self) -> bool:
        """Whether CPU contention has delayed the worker within the last `slow_warning_duration_s`."""
        return self._last_check_s < self._slow_until_s

    def record_message(self) -> None:
        """Mark the worker as started, and reset its timeouts."""
        self.has_started = True
        self._gap = _HeartbeatGap()

    def check_timeout(self, now_s: float) -> bool:
        """Return whether the worker has timed out at `now_s`. Call it every `check_interval_s`."""
        config, gap, scale = self._config, self._gap, self._timeout_scale
        self._accumulate_gap(now_s)
        slow_threshold_s = config.slow_threshold_s if self.has_started else config.slow_startup_threshold_s
        if gap.waiting_s >= slow_threshold_s:
            self._slow_until_s = now_s + config.slow_warning_duration_s
        if self.has_started:
            return gap.stalled_s > config.heartbeat_timeout_s * scale
        return (
            gap.stalled_s > config.startup_timeout_s * scale
            or gap.idle_s > config.startup_idle_timeout_s * scale
        )

    def _accumulate_gap(self, now_s: float) -> None:
        """Attribute the time from the last check to `now_s` to stalling or to waiting for a core."""
        gap = self._gap
        counted_s = min(now_s - self._last_check_s, self._config.check_interval_s)
        self._last_check_s = now_s
        gap.check_count += 1
        if gap.check_count > self._config.unsampled_check_count:
            sample = self._read_sample(now_s)
            used_s = 0.0 if gap.cpu_time_s is None else sample.cpu_time_s - gap.cpu_time_s
            gap.cpu_time_s = sample.cpu_time_s
            gap.idle_s = 0.0 if used_s or sample.is_runnable else gap.idle_s + counted_s
            if sample.is_runnable:
                gap.waiting_s += max(0.0, counted_s - used_s)
                counted_s = min(counted_s, used_s)
        gap.stalled_s += counted_s
