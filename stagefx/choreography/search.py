"""The search for a lost follower's position, and the prior probability of each position."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from stagefx.choreography.position_filter import Indexes
from stagefx.choreography.reference import ChoreographyReference, compute_similarities
from stagefx.choreography.unreliable_intervals import find_start_candidate_indices
from stagefx.core.arrays import FloatArray
from stagefx.core.choreography import SAMPLE_RATE_HZ

_PRIOR_EXTENT = 6
"""The local search ends where the prior has fallen by this many factors of e."""
_GLOBAL_STRIDE = 2


@dataclass(frozen=True)
class LocalPrior:
    """A sharp peak at the start of the expected interval, on a plateau with exponential tails."""

    probability: float
    """The probability per sample of entering the choreography under this prior."""
    peak_share: float
    peak_width_s: float
    ahead_s: float
    behind_s: float = 0.5


Intervals = tuple[tuple[int, int], ...]
"""The first and last sample index of each interval in which the dance is expected."""


@lru_cache(maxsize=16)
def _compute_local_priors(
    prior: LocalPrior, intervals: Intervals, sample_count: int
) -> tuple[int, FloatArray]:
    """Return the first sample index near `intervals`, and each entry probability under `prior` from there.

    `sample_count` is the length of the reference.
    """
    ahead, behind, peak_width = SAMPLE_RATE_HZ * np.array([prior.ahead_s, prior.behind_s, prior.peak_width_s])
    firsts, lasts = np.array(intervals).T[..., None]
    start = max(0, round(firsts.min() - _PRIOR_EXTENT * behind))
    indexes = np.arange(start, min(sample_count, round(lasts.max() + _PRIOR_EXTENT * ahead)))
    distances = np.maximum((indexes - lasts) / ahead, (firsts - indexes) / behind).clip(min=0)
    plateaus = np.exp(-distances) * (1 - prior.peak_share) / (lasts - firsts + ahead + behind)
    peaks = np.exp(-np.abs(indexes - firsts) / peak_width) * prior.peak_share / (2 * peak_width)
    return start, prior.probability * (plateaus + peaks).max(axis=0)


@dataclass(frozen=True)
class SearchConfig:
    """The priors and the computation budget of the search."""

    start_prior: LocalPrior = LocalPrior(0.1, 0.7, 0.15, 2.8)
    """The prior at the start of the piece."""
    hint_prior: LocalPrior = LocalPrior(0.05, 0.0, 0.3, 0.3, 0.3)
    """The prior for an operator's hint. Its short tails distinguish between repeats."""
    recovery_prior: LocalPrior = LocalPrior(0.0012, 0.7, 1.2, 2.3)
    """The prior around the last known position."""
    global_probability: float = 2e-7
    """The probability per sample of entering at any position in the piece."""
    trusted_global_factor: float = 100.0
    """The factor on `global_probability` once the dance has been recognised."""
    block_sample_count: int = 2000
    """The number of reference samples searched per live sample. A longer piece is searched round-robin."""
    candidate_count: int = 12
    prior_weight: float = 0.05
    """The similarity penalty on a candidate for each factor of e by which its prior is lower."""


class PositionSearch:
    """Proposes positions at which a lost filter may re-enter the choreography."""

    def __init__(self, reference: ChoreographyReference, config: SearchConfig) -> None:
        self._reference, self._config = reference, config
        self._openings = tuple((index, index) for index in (0, *find_start_candidate_indices(reference)))
        self._prior, self._intervals = config.start_prior, self._openings
        self._call_count = 0

    def set_start_prior(self, first_index: int, last_index: int) -> None:
        """Set the local prior to the reference samples from `first_index` to `last_index`."""
        if first_index:
            self._prior, self._intervals = self._config.hint_prior, ((first_index, last_index),)
        else:
            # Within one block, since a peak that is searched round-robin would be scaled by the block count.
            last_index = min(last_index, self._config.block_sample_count // 2)
            self._prior, self._intervals = self._config.start_prior, ((0, last_index), *self._openings)

    def set_recovery_prior(self, index: int) -> None:
        """Centre the local prior on the reference sample `index`, the last known position."""
        self._prior, self._intervals = self._config.recovery_prior, ((index, index),)

    def get_local_range(self) -> tuple[int, int]:
        """Return the start and stop of the samples near the expected position."""
        start, priors = _compute_local_priors(self._prior, self._intervals, len(self._reference))
        return start, start + len(priors)

    def find_entries(self, queries: FloatArray, trust: float) -> tuple[Indexes, FloatArray]:
        """Return the indexes of the samples most similar to `queries`, and their prior probabilities.

        Calls alternate between local and global search. `trust`, from 0 to 1, raises the global prior.
        """
        iteration, is_global = divmod(self._call_count, 2)
        self._call_count += 1
        indexes, priors = (
            self._search_global_range(queries, iteration, trust)
            if is_global
            else self._search_local_range(queries, iteration)
        )
        return indexes, 2 * priors

    def _search_local_range(self, queries: FloatArray, iteration: int) -> tuple[Indexes, FloatArray]:
        first, priors = _compute_local_priors(self._prior, self._intervals, len(self._reference))
        start, scores, block_count = self._score_block(queries, range(first, first + len(priors)), iteration)
        priors = priors[start - first :][: len(scores)]
        offsets = self._select_candidates(scores + self._config.prior_weight * np.log(priors))
        return start + offsets, priors[offsets] * block_count

    def _search_global_range(
        self, queries: FloatArray, iteration: int, trust: float
    ) -> tuple[Indexes, FloatArray]:
        config, span = self._config, range(0, len(self._reference), _GLOBAL_STRIDE)
        start, scores, block_count = self._score_block(queries, span, iteration)
        prior = config.global_probability * config.trusted_global_factor**trust / len(span)
        offsets = self._select_candidates(scores)
        return start + _GLOBAL_STRIDE * offsets, np.full(len(offsets), prior * block_count)

    def _score_block(self, queries: FloatArray, span: range, iteration: int) -> tuple[int, FloatArray, int]:
        """Score one block of `span` against `queries`, selected round-robin by `iteration`.

        Return the block's start index, its similarities and the number of blocks.
        """
        size = self._config.block_sample_count
        block_count = -(-len(span) // size)
        block = span[iteration % block_count * size :][:size]
        embeddings = self._reference.embeddings[block.start : block.stop : block.step]
        return block.start, compute_similarities(embeddings, queries).max(axis=0), block_count

    def _select_candidates(self, scores: FloatArray) -> Indexes:
        count = min(self._config.candidate_count, len(scores))
        return scores.argpartition(-count)[-count:]
