"""Greedy selection of a diverse subset of a shortlist, trading relevance against image quality."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from stagefx.backgrounds.ranking.relevance import CandidateShortlist
from stagefx.core.arrays import FloatArray


@dataclass(frozen=True)
class SelectionConfig:
    """Tuning values for the selection."""

    quality_weight: float = 0.5
    """The relevance, in standard deviations, that offsets a quality penalty of 1."""
    optimistic_quantile: float = 0.25
    """An unmeasured candidate is assumed to have this quantile of the measured penalties."""
    redundancy_onset: float = 0.97
    """The fraction of the duplicate similarity above which an image, such as a burst's next, ranks lower."""


_CONFIG = SelectionConfig()


class SelectedCandidate(NamedTuple):
    """An index into a shortlist, and the candidate's score when it was selected."""

    candidate_index: int
    score: float
    penalty_weight: float
    """The score that a quality penalty of 1 costs."""


def select_diverse_candidates(
    shortlist: CandidateShortlist,
    count: int,
    excluded_embeddings: FloatArray,
    duplicate_similarity: float,
    measure_penalty: Callable[[int], float | None],
    diversify: bool = True,
) -> Iterator[SelectedCandidate]:
    """Yield up to `count` candidates from `shortlist`, best first.

    None exceeds `duplicate_similarity` to an earlier one or to `excluded_embeddings`. With `diversify`,
    each selection also lowers the scores of similar candidates. `measure_penalty` returns a candidate's
    quality penalty, or None to exclude it; it is slow, so only the current best candidate is measured.
    """
    config, embeddings = _CONFIG, shortlist.embeddings
    max_similarities = (embeddings @ excluded_embeddings.T).max(1, initial=0)
    redundancies = np.zeros(len(embeddings))
    relevance_std = float(shortlist.compute_relevance().std())
    penalty_weight = config.quality_weight * max(relevance_std, 1e-6)
    penalties = np.full(len(embeddings), np.nan)  # NaN until measured, and infinite if excluded.
    for _ in range(count):
        relevance = shortlist.compute_relevance() - relevance_std * redundancies
        while True:
            scores = relevance - penalty_weight * _estimate_penalties(penalties)
            scores[max_similarities > duplicate_similarity] = -np.inf
            best_index = int(scores.argmax())
            if not np.isfinite(scores[best_index]):
                return
            if not np.isnan(penalties[best_index]):
                break
            penalty = measure_penalty(best_index)
            penalties[best_index] = np.inf if penalty is None else penalty
        yield SelectedCandidate(best_index, float(scores[best_index]), penalty_weight)
        similarities = embeddings @ embeddings[best_index]
        max_similarities = np.maximum(max_similarities, similarities)
        if diversify:
            shortlist.decay_weights(best_index)
            redundancy = np.interp(similarities / duplicate_similarity, (config.redundancy_onset, 1), (0, 1))
            redundancies = np.maximum(redundancies, redundancy)


def _estimate_penalties(penalties: FloatArray) -> FloatArray:
    """Return `penalties` with each NaN replaced by the `optimistic_quantile` of the measured values."""
    measured = penalties[np.isfinite(penalties)]
    estimate = np.quantile(measured, _CONFIG.optimistic_quantile) if len(measured) else 0
    return np.where(np.isnan(penalties), estimate, penalties)
