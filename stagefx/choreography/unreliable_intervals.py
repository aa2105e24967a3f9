"""The intervals of a run-through in which the position estimate is unreliable."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stagefx.choreography.reference import ChoreographyReference
from stagefx.core.choreography import SAMPLE_RATE_HZ, format_position

MIN_EMPTY_S = 1.0
MIN_STILL_S = 3.0
MIN_REPEAT_COUNT = 6
MIN_REPEATED_S = 6.0
_MIN_WAIT_S = 1.5
_MAX_LEAD_IN_S = 60.0
_STILL_LAG = SAMPLE_RATE_HZ // 2
_STILL_SIMILARITY = 0.9
_REPEAT_SIMILARITY = 0.8
_PERIODS = range(SAMPLE_RATE_HZ * 2 // 5, 8 * SAMPLE_RATE_HZ)

Cause = Literal["nobody in view", "long stillness", "many identical repeats"]


class UnreliableInterval(NamedTuple):
    """An interval of a run-through in which the position estimate is unreliable, and the cause."""

    start_s: float
    end_s: float
    cause: Cause

    def __str__(self) -> str:
        return f"{format_position(self.start_s)} to {format_position(self.end_s)}: {self.cause}"


def find_runs(mask: NDArray[np.bool_], min_length: float = 1) -> Iterator[tuple[int, int]]:
    """Yield the start and stop index of each run of True in `mask` that has at least `min_length` items."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)
    return ((start, stop) for start, stop in edges.tolist() if stop - start >= min_length)


def find_unreliable_intervals(reference: ChoreographyReference) -> list[UnreliableInterval]:
    """Return the unreliable intervals of `reference`, in order of time."""
    is_still, is_repeated = _find_stillness(reference, MIN_STILL_S), np.zeros(len(reference), bool)
    for period in _PERIODS:
        min_length = max(MIN_REPEAT_COUNT * period, MIN_REPEATED_S * SAMPLE_RATE_HZ)
        for start, stop in _find_similar_runs(reference, period, _REPEAT_SIMILARITY, min_length):
            is_repeated[start:stop] = True
    masks: list[tuple[Cause, NDArray[np.bool_], float]] = [
        ("nobody in view", ~reference.is_visible, MIN_EMPTY_S),
        ("long stillness", is_still, MIN_STILL_S),
        ("many identical repeats", is_repeated & ~is_still & reference.is_visible, MIN_REPEATED_S),
    ]
    return sorted(
        UnreliableInterval(start / SAMPLE_RATE_HZ, (stop - 1) / SAMPLE_RATE_HZ, cause)
        for cause, mask, min_duration_s in masks
        for start, stop in find_runs(mask, min_duration_s * SAMPLE_RATE_HZ)
    )


def find_start_candidate_indices(reference: ChoreographyReference) -> list[int]:
    """Return the candidate start indexes in `reference`, since a recording often starts with stillness."""
    is_waiting = _find_stillness(reference, _MIN_WAIT_S) | ~reference.is_visible
    stops = (stop for _, stop in find_runs(is_waiting, _MIN_WAIT_S * SAMPLE_RATE_HZ))
    return [stop for stop in stops if stop < min(len(reference) / 2, _MAX_LEAD_IN_S * SAMPLE_RATE_HZ)]


def _find_stillness(reference: ChoreographyReference, min_duration_s: float) -> NDArray[np.bool_]:
    """Return a mask of the samples of `reference` that are in a stillness of at least `min_duration_s`."""
    is_still = np.zeros(len(reference), bool)
    for start, stop in _find_similar_runs(
        reference, _STILL_LAG, _STILL_SIMILARITY, min_duration_s * SAMPLE_RATE_HZ
    ):
        is_still[start:stop] = True
    return is_still


def _find_similar_runs(
    reference: ChoreographyReference, lag: int, min_similarity: float, min_length: float
) -> Iterator[tuple[int, int]]:
    """Yield the start and stop index of each self-similar run of at least `min_length` in `reference`.

    In such a run, the smoothed similarity to the sample `lag` later is at least `min_similarity`.
    """
    if len(reference) < max(min_length, lag + SAMPLE_RATE_HZ):
        return
    embeddings = reference.embeddings.reshape(len(reference), -1)
    similarities = np.einsum("sd,sd->s", embeddings[lag:], embeddings[:-lag]) / reference.performer_counts[
        lag:
    ].clip(min=1)
    smoothed = np.convolve(similarities, np.ones(_STILL_LAG) / _STILL_LAG, "same")
    for start, stop in find_runs(smoothed >= min_similarity, min_length - lag):
        yield start, stop + lag
