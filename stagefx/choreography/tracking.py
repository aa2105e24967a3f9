"""The position in one choreography, estimated from one observation after another."""

import math
from dataclasses import dataclass, field

import numpy as np

from stagefx.choreography.observation import SampleObservation
from stagefx.choreography.position_filter import FilterConfig, FilterEstimate, PositionFilter
from stagefx.choreography.reference import ChoreographyReference, compute_similarities
from stagefx.choreography.search import PositionSearch, SearchConfig
from stagefx.core.choreography import MIN_CONFIDENCE, SAMPLE_RATE_HZ

_NO_ENTRIES = np.zeros(0, np.intp), np.zeros(0, np.float32)


@dataclass(frozen=True)
class TrackingConfig:
    """The settings of the position tracker, its filter and its search."""

    filter: FilterConfig = field(default_factory=FilterConfig)
    search: SearchConfig = field(default_factory=SearchConfig)
    search_below_probability: float = 0.9
    """The piece is searched only while the best position is running with less than this probability."""
    known_after_s: float = 0.85
    """How long a position must be confident before the search centres on it."""
    competitor_weight: float = 2.0
    """Another position counts this many times against confidence, since samples' errors are correlated."""
    still_log_ratio: float = 0.04
    """The evidence of a still sample for a pause, against running through a hold."""
    moving_log_ratio: float = -0.1
    """The evidence of a moving sample for a pause."""
    trust_gain: float = 0.15
    """The increase of trust per confident sample and unit of similarity above `min_baseline`."""
    trust_decay: float = 0.005
    """The decay of trust per low-confidence sample."""
    resume_s: float = 0.7
    """A paused position stays confident for this long after a stillness, while the dance resumes."""
    max_coasting_s: float = 0.5
    """The time with nobody in view after which the extrapolated position is no longer confident."""
    far_s: float = 15.0
    far_weight: float = 0.8
    """The factor per confident sample on positions beyond `far_s`, which suppresses a similar reprise."""
    hint_outside_weight: float = 1e-4


DEFAULT_TRACKING_CONFIG = TrackingConfig()


class PositionTracker:
    """Runs the position filter on each observation, and the search while the filter is lost."""

    def __init__(
        self, reference: ChoreographyReference, config: TrackingConfig = DEFAULT_TRACKING_CONFIG
    ) -> None:
        self._reference, self._config = reference, config
        self.filter = PositionFilter(len(reference), config.filter)
        self._search = PositionSearch(reference, config.search)
        self.estimate, self.confidence = FilterEstimate(0.0), 0.0
        self._trust = 0.0
        """The accumulated match quality of the performance, from 0 to 1."""
        self._confident_count = self._unseen_count = self._moving_count = 0

    def apply_interval_hint(self, first_index: int, last_index: int) -> None:
        """Move the position distribution to the reference samples from `first_index` to `last_index`."""
        self.filter.restrict_to_interval(first_index, last_index, self._config.hint_outside_weight)
        self._search.set_start_prior(first_index, last_index)
        self._confident_count = 0
        if not first_index <= self.estimate.sample_index <= last_index:
            self.estimate, self.confidence, self._trust = FilterEstimate(first_index), 0.0, 0.0

    def process_observation(self, observation: SampleObservation | None) -> None:
        """Advance by one sample. `observation` is None if nobody is in view."""
        if observation:
            self._advance_with_evidence(observation)
        else:
            self._advance_without_evidence()

    def _advance_with_evidence(self, observation: SampleObservation) -> None:
        config, reference, (queries, novelty, is_still, _) = self._config, self._reference, observation
        if self.confidence >= MIN_CONFIDENCE and self._trust > 0:
            index, distance = round(self.estimate.sample_index), round(config.far_s * SAMPLE_RATE_HZ)
            self.filter.restrict_to_interval(index - distance, index + distance, config.far_weight)
        is_searching = self.estimate.running_probability < config.search_below_probability
        self.filter.predict(
            *(self._search.find_entries(queries, self._trust) if is_searching else _NO_ENTRIES)
        )
        indexes = self.filter.indexes
        similarities = compute_similarities(reference.embeddings.take(indexes, axis=0), queries)
        baseline = reference.compute_baseline(queries, self.estimate.sample_index, self._trust)
        log_ratios = reference.compute_log_ratios(observation, similarities - baseline, indexes)
        if is_still:
            self.filter.update(np.exp(log_ratios - config.still_log_ratio))
        else:
            self.filter.update(np.exp(log_ratios), math.exp(config.moving_log_ratio))
        self.filter.prune_beam(self._search.get_local_range() if is_searching else None)
        self._unseen_count = 0
        self._update_estimate(is_still)

        trust_change = -config.trust_decay
        if self.confidence >= MIN_CONFIDENCE:
            similarity = float(similarities[:, indexes.searchsorted(self.estimate.sample_index - 0.5)].max())
            trust_change = config.trust_gain * (similarity - reference.config.min_baseline)
        self._trust = min(
            1.0, max(0.0, self._trust + reference.compute_novelty_weight(novelty) * trust_change)
        )

    def _advance_without_evidence(self) -> None:
        """Advance by a sample in which nobody is in view."""
        self.filter.predict(*_NO_ENTRIES)
        self.filter.update()
        self.filter.prune_beam(None)
        self._unseen_count += 1
        self._update_estimate(is_still=False)

    def _update_estimate(self, is_still: bool) -> None:
        config = self._config
        estimate = self.estimate = self.filter.get_estimate() or FilterEstimate(self.estimate.sample_index)
        self._moving_count = 0 if is_still else self._moving_count + 1
        is_pause_plausible = self._moving_count <= config.resume_s * SAMPLE_RATE_HZ
        confidence = estimate.running_probability + is_pause_plausible * estimate.paused_probability
        confidence /= 1 + (config.competitor_weight - 1) * estimate.competing_probability
        if (unseen_s := self._unseen_count / SAMPLE_RATE_HZ) > config.max_coasting_s:
            confidence *= MIN_CONFIDENCE * config.max_coasting_s / unseen_s
        self.confidence = min(1.0, confidence)
        self._confident_count = self._confident_count + 1 if confidence >= MIN_CONFIDENCE else 0
        if self._confident_count >= config.known_after_s * SAMPLE_RATE_HZ:
            self._search.set_recovery_prior(round(estimate.sample_index))
