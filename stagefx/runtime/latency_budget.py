"""Statistics of the latency from capture to decision, and load shedding to keep it within its budget."""

from collections import Counter, deque
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import islice

from stagefx.core.observations import VisionRequirements

_SEARCH_FEATURE = "the search for more performers"
_SILHOUETTE_FEATURE = "silhouettes"
SHEDDING_ORDER = (_SEARCH_FEATURE, _SILHOUETTE_FEATURE)
"""Hands are never shed: they run only while a cue requires them, and that cue could then never fire."""


@dataclass(frozen=True, slots=True)
class LoadSheddingConfig:
    """The thresholds at which the load-shedding level changes."""

    window_frame_count: int = 10
    """The number of recent frames on which each decision is based."""
    overrun_fraction: float = 0.5
    """The level rises if at least this fraction of the window is over the budget."""
    recovery_delay_s: float = 5.0
    """The level falls after this long without a rise or a fall."""
    search_duty_cycle: float = 0.2
    """The fraction of each second in which a shed search still runs, to find a performer who enters."""
    history_frame_count: int = 100
    """The number of recent latencies that are kept for the operator's statistics."""


class LatencyHistogram:
    """Counts latencies in bins of 0.1 ms, so that memory use does not grow with the length of the run."""

    def __init__(self, latencies_s: Iterable[float] = ()) -> None:
        self._bin_counts: Counter[float] = Counter()
        for latency_s in latencies_s:
            self.add(latency_s)

    def __len__(self) -> int:
        return self._bin_counts.total()

    def add(self, latency_s: float) -> None:
        """Count one sample of `latency_s`."""
        self._bin_counts[round(1000 * latency_s, 1)] += 1

    def get_percentile_ms(self, fraction: float) -> float:
        """Return the latency that `fraction` of the samples do not exceed, or 0 if there are none."""
        remaining_count = fraction * len(self)
        for latency_ms, count in sorted(self._bin_counts.items()):
            if (remaining_count := remaining_count - count) <= 0:
                return latency_ms
        return 0.0


class LatencyBudget:
    """Records each frame's latency, and sheds optional vision work while it exceeds `budget_s`."""

    def __init__(self, budget_s: float = float("inf"), config: LoadSheddingConfig | None = None) -> None:
        self._config = config or LoadSheddingConfig()
        self.budget_s = budget_s
        self.overrun_count = 0
        self.histogram = LatencyHistogram()
        self.recent_latencies_s: deque[float] = deque(maxlen=self._config.history_frame_count)
        self._level = 0
        self._level_frame_count = 0
        self._level_start_s = 0.0

    @property
    def shed_features(self) -> tuple[str, ...]:
        return SHEDDING_ORDER[: self._level]

    def record_latency(self, latency_s: float, now_s: float) -> None:
        """Record a frame that was decided at `now_s` after `latency_s`, and adjust the shedding level."""
        config = self._config
        self.histogram.add(latency_s)
        self.recent_latencies_s.append(latency_s)
        self.overrun_count += latency_s > self.budget_s
        self._level_frame_count += 1
        if self._level_frame_count < config.window_frame_count:
            return
        window_s = islice(reversed(self.recent_latencies_s), config.window_frame_count)
        window_overrun_count = sum(sample_s > self.budget_s for sample_s in window_s)
        if window_overrun_count >= config.overrun_fraction * config.window_frame_count:
            self._change_level(+1, now_s)
        elif now_s - self._level_start_s >= config.recovery_delay_s:
            self._change_level(-1, now_s)

    def apply_load_shedding(self, requirements: VisionRequirements, now_s: float) -> VisionRequirements:
        """Return `requirements` without the features that are shed at `now_s`."""
        if not self._level:
            return requirements
        return replace(
            requirements,
            search=requirements.search and now_s % 1 < self._config.search_duty_cycle,
            silhouette=requirements.silhouette and _SILHOUETTE_FEATURE not in self.shed_features,
        )

    def _change_level(self, increment: int, now_s: float) -> None:
        self._level = min(max(self._level + increment, 0), len(SHEDDING_ORDER))
        self._level_frame_count, self._level_start_s = 0, now_s
