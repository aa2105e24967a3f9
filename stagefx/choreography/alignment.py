"""Offline alignment of a whole recording, by combining a forward pass with a backward pass.

The backward pass is independent of the forward one, so it exposes a live follower that is off by a repeat.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from stagefx.choreography.observation import SampleObservation, SampleObserver
from stagefx.choreography.position_filter import PositionDistribution
from stagefx.choreography.reference import ChoreographyReference
from stagefx.choreography.tracking import PositionTracker
from stagefx.core.arrays import FloatArray
from stagefx.core.choreography import SAMPLE_RATE_HZ
from stagefx.core.progress import ProgressCallback, ignore_progress

MIN_ALIGNED_FRACTION = 0.3
"""The aligned fraction of both recording and reference below which they are different dances."""
MAX_STEP_S = 0.4
"""The maximum step between consecutive samples' positions that does not count as a jump."""
_MIN_PROBABILITY = 0.8
_TOLERANCE = SAMPLE_RATE_HZ // 2
_MIN_LOST_PROBABILITY = 1e-4
"""Where the passes contradict each other, this floor makes them tie, and the sample stays unaligned."""


class OfflineAlignment(NamedTuple):
    """The position in the reference of each sample of a recording."""

    positions_s: FloatArray
    """For each sample of the recording, its time in the reference, or NaN."""
    is_mirrored: bool
    is_same_dance: bool


def align_recording(
    reference: ChoreographyReference,
    samples: FloatArray,
    progress: ProgressCallback = ignore_progress,
    task: str = "",
) -> OfflineAlignment:
    """Return the alignment of `samples` (sample, performer, joint, 3) to `reference`.

    Progress is reported to `progress` under the name `task`.
    """
    observations = list(map(SampleObserver().observe_sample, samples))
    forward = []
    for distribution in _run_pass(reference, observations):
        forward.append(distribution)
        progress(task, len(forward), 2 * len(samples))
    indexes, mirrored_total = np.empty(len(samples)), 0.0
    for done_count, backward in enumerate(_run_pass(reference.create_reversed(), reversed(observations)), 1):
        index = len(samples) - done_count
        indexes[index] = _combine_passes(forward.pop(), backward, len(reference))
        mirrored_total += backward.mirror_balance
        progress(task, len(samples) + done_count, 2 * len(samples))

    # Standing still matches any dance, so what counts is how much of the reference is covered.
    steps = np.diff(indexes)
    is_running = (steps > 0.2) & (steps < MAX_STEP_S * SAMPLE_RATE_HZ)
    visible_count = sum(observation is not None for observation in observations)
    fraction = max(
        is_running.sum() / max(1, visible_count), steps[is_running].sum() / reference.is_visible.sum()
    )
    return OfflineAlignment(
        indexes / SAMPLE_RATE_HZ, mirrored_total > 0, bool(fraction >= MIN_ALIGNED_FRACTION)
    )


def _run_pass(
    reference: ChoreographyReference, observations: Iterable[SampleObservation | None]
) -> Iterator[PositionDistribution]:
    tracker = PositionTracker(reference)
    for observation in observations:
        tracker.process_observation(observation)
        yield tracker.filter.get_distribution()


def _combine_passes(
    forward: PositionDistribution, backward: PositionDistribution, sample_count: int
) -> float:
    """Return the reference index given by the product of `forward` and `backward`, or NaN if uncertain.

    `sample_count` is the length of the reference, which `backward` indexes in reverse.
    """
    backward_indexes = sample_count - 1 - backward.indexes
    indexes = np.union1d(forward.indexes, backward_indexes)
    if not len(indexes):
        return np.nan
    # The lost probability of a pass is distributed uniformly over the reference.
    lost = (
        np.array([forward.lost_probability, backward.lost_probability]) + _MIN_LOST_PROBABILITY
    ) / sample_count
    factors = np.repeat(lost[:, None], len(indexes), axis=1)
    factors[0, indexes.searchsorted(forward.indexes)] += forward.probabilities
    factors[1, indexes.searchsorted(backward_indexes)] += backward.probabilities
    probabilities = factors[0] * factors[1]
    near = probabilities * (np.abs(indexes - indexes[probabilities.argmax()]) <= _TOLERANCE)
    total = probabilities.sum() + lost.prod() * (sample_count - len(indexes))
    return near @ indexes / near.sum() if near.sum() >= _MIN_PROBABILITY * total else np.nan


def find_crossing_times(positions_s: FloatArray, position_s: float) -> list[float]:
    """Return each time of a recording at which its aligned `positions_s` reach `position_s`."""
    before, after = positions_s[:-1], positions_s[1:]
    indexes = np.flatnonzero((before < position_s) & (position_s <= after) & (after - before < MAX_STEP_S))
    return ((indexes + (position_s - before[indexes]) / (after - before)[indexes]) / SAMPLE_RATE_HZ).tolist()
