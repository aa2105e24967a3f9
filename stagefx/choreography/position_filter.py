"""A beam-pruned forward filter over position and tempo: a hidden Markov model, one sample at a time.

For each sample of the run-through in the beam, the filter holds the probability that the dance is running
there or is paused there, at each tempo, as filmed or mirrored. What remains is the probability of being
lost: before the start, after a cut, or in another dance.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stagefx.choreography.embedding import QUERY_TEMPOS
from stagefx.core.arrays import FloatArray
from stagefx.core.choreography import SAMPLE_RATE_HZ

Indexes = NDArray[np.intp]

TEMPOS = np.geomspace(0.4, 2.5, 16)
_STATE_TEMPOS = np.tile(TEMPOS, 2)
"""A position's running states: each tempo as filmed, then mirrored. Its paused states follow."""
_RUNNING, _PAUSED = slice(len(_STATE_TEMPOS)), slice(len(_STATE_TEMPOS), None)
_NEAREST_QUERIES = np.abs(np.log(TEMPOS[:, None] / QUERY_TEMPOS)).argmin(axis=1)
_STATE_QUERIES = np.concatenate([_NEAREST_QUERIES, _NEAREST_QUERIES + len(QUERY_TEMPOS)])
_SHIFTS = np.arange(4)
_SHIFT_WEIGHTS = np.maximum(0, 1 - np.abs(_SHIFTS[:, None] - _STATE_TEMPOS)).astype(np.float32)[..., None]
"""The probability of advancing by each of `_SHIFTS` samples in each running state."""
_MOMENTS = np.kron([[1, 0], [0, 1], [0, 0]], np.ones(len(_STATE_TEMPOS))).astype(np.float32)
_MOMENTS[2, _RUNNING] = _STATE_TEMPOS
"""Sums a position's states to its running probability, its paused probability and its weighted tempo."""
_PROBABILITY_FLOOR = np.float32(1e-24)
"""Keeps every state clear of subnormal numbers, which are a hundred times slower."""


@dataclass(frozen=True)
class FilterConfig:
    """Probabilities are per sample, except `mirror_prior`."""

    tempo_step_probability: float = 0.005
    tempo_jump_probability: float = 4e-4
    tempo_prior_spread: float = 0.27
    """The standard deviation of the logarithm of the tempo when the dance is found."""
    mirror_prior: float = 0.06
    mirror_switch_probability: float = 5e-4
    """The probability of switching between mirrored and unmirrored, as a dancer may for one passage."""
    pause_probability: float = 0.006
    resume_probability: float = 0.015
    loss_probability: float = 4e-7
    loss_in_pause_probability: float = 2e-4
    beam_size: int = 256
    """The number of positions kept. Fewer would drop competing positions and overstate the confidence."""
    min_probability: float = 1e-12
    tolerance_s: float = 0.5


class FilterEstimate(NamedTuple):
    """The filter's most probable position, with its tempo and confidence."""

    sample_index: float
    tempo: float = 0.0
    running_probability: float = 0.0
    paused_probability: float = 0.0
    """This and `running_probability` count only positions within `tolerance_s` of `sample_index`."""
    competing_probability: float = 0.0
    """The total probability of positions more than twice `tolerance_s` away."""


class PositionDistribution(NamedTuple):
    """The filter's posterior over the positions in its beam."""

    indexes: NDArray[np.int32]
    probabilities: FloatArray
    lost_probability: float
    mirror_balance: float
    """The probability of running mirrored, minus that of running as filmed."""


def _build_transitions(config: FilterConfig, tempo_prior: FloatArray) -> FloatArray:
    """Return the transition matrix of one position's states, before any shift, for `config`.

    `tempo_prior` is the distribution of the tempo after a tempo jump.
    """
    steps = np.eye(len(TEMPOS), k=1) + np.eye(len(TEMPOS), k=-1)
    tempo_changes = (
        config.tempo_step_probability * steps + config.tempo_jump_probability * tempo_prior[:, None]
    )
    tempo_changes += np.diag(1 - tempo_changes.sum(axis=0))
    switch = config.mirror_switch_probability
    running = np.kron([[1 - switch, switch], [switch, 1 - switch]], tempo_changes)
    pause, resume, identity = config.pause_probability, config.resume_probability, np.eye(len(running))
    return np.block(
        [
            [(1 - pause - config.loss_probability) * running, resume * running],
            [pause * identity, (1 - resume - config.loss_in_pause_probability) * identity],
        ]
    ).astype(np.float32)


class PositionFilter:
    """A hidden Markov model over position, tempo, side and pause, with a pruned beam and a lost state."""

    def __init__(self, sample_count: int, config: FilterConfig) -> None:
        self._config, self._sample_count = config, sample_count
        tempo_prior = np.exp(-0.5 * (np.log(TEMPOS) / config.tempo_prior_spread) ** 2)
        tempo_prior /= tempo_prior.sum()
        side_prior = 1 - config.mirror_prior, config.mirror_prior
        self._entry_prior = np.kron(side_prior, tempo_prior).astype(np.float32)[:, None]
        self._transitions = _build_transitions(config, tempo_prior)
        self.indexes: Indexes = np.zeros(0, np.intp)
        """The samples of the run-through that are in the beam, in ascending order."""
        self._states = np.zeros((len(self._transitions), 0), np.float32)
        self._moments = _MOMENTS @ self._states
        self._lost_probability = 1.0

    def predict(self, entry_indexes: Indexes, entry_probabilities: FloatArray) -> None:
        """Advance by a sample, moving `entry_probabilities` of the lost state to distinct `entry_indexes`."""
        config, entering = self._config, self._lost_probability * entry_probabilities
        running, paused, _ = self._moments.sum(axis=1).tolist()
        self._lost_probability += (
            config.loss_probability * running + config.loss_in_pause_probability * paused
        )

        indexes = np.concatenate([(self.indexes + _SHIFTS[:, None]).ravel(), entry_indexes, [-1]])
        indexes.sort()
        indexes = indexes[1:][indexes[1:] > indexes[:-1]]
        states = np.zeros((len(self._states), len(indexes)), np.float32)
        states[:, indexes.searchsorted(self.indexes)] = self._transitions @ (
            self._states + _PROBABILITY_FLOOR
        )
        # `indexes` lists each previous index before its successors, so a sample shift is a column shift.
        shifted = states[_RUNNING] * _SHIFT_WEIGHTS
        states[_RUNNING] = shifted[0]
        for shift in range(1, len(_SHIFTS)):
            states[_RUNNING, shift:] += shifted[shift, :, :-shift]
        if len(entry_indexes):
            states[_RUNNING, indexes.searchsorted(entry_indexes)] += self._entry_prior * entering
            self._lost_probability -= float(entering.sum())
        if (inside_count := indexes.searchsorted(self._sample_count)) < len(indexes):
            self._lost_probability += float(states[:, inside_count:].sum())
        self.indexes, self._states = indexes[:inside_count], states[:, :inside_count]

    def update(self, query_ratios: FloatArray | None = None, paused_ratio: float = 1.0) -> None:
        """Multiply the states by their likelihood ratios against the lost state.

        `query_ratios` (query, index) are for the running states, and are None if nobody is in view.
        `paused_ratio` is for the paused states.
        """
        if query_ratios is not None:
            self._states[_RUNNING] *= query_ratios.take(_STATE_QUERIES, axis=0)
            self._states[_PAUSED] *= paused_ratio
        self._moments = _MOMENTS @ self._states

    def prune_beam(self, local_range: tuple[int, int] | None) -> None:
        """Normalise, and keep the `beam_size` most probable positions.

        Positions outside `local_range` are ranked against the best of them, not the best of all. Their prior
        is so much lower that they would otherwise be dropped before they could gather evidence.
        """
        config, probabilities = self._config, self._moments[0] + self._moments[1]
        total = self._lost_probability + float(probabilities.sum())
        is_kept = probabilities >= config.min_probability * total
        if (excess_count := len(probabilities) - config.beam_size) > 0:
            if local_range:
                local = slice(*self.indexes.searchsorted(local_range).tolist())
                local_ranks = probabilities[local] / probabilities[local].max(initial=_PROBABILITY_FLOOR)
                probabilities[local] = 0
                probabilities /= probabilities.max(initial=_PROBABILITY_FLOOR)
                probabilities[local] = local_ranks
            is_kept[probabilities.argpartition(excess_count)[:excess_count]] = False
        kept, scale = is_kept.nonzero()[0], 1 / total
        self._lost_probability *= scale
        self.indexes = self.indexes.take(kept)
        self._states, self._moments = (
            self._states.take(kept, axis=1) * scale,
            self._moments.take(kept, axis=1) * scale,
        )

    def restrict_to_interval(self, first_index: int, last_index: int, outside_weight: float) -> None:
        """Scale the probability of positions outside `first_index` to `last_index` by `outside_weight`.

        The probability that is removed is added to the lost state.
        """
        start, stop = self.indexes.searchsorted((first_index, last_index + 1)).tolist()
        for outside in (slice(start), slice(stop, len(self.indexes))):
            if outside.stop > (outside.start or 0):
                self._lost_probability += (1 - outside_weight) * float(self._moments[:2, outside].sum())
                self._states[:, outside] *= outside_weight
                self._moments[:, outside] *= outside_weight

    def get_distribution(self) -> PositionDistribution:
        """Return the current posterior, marginalised over tempo and side."""
        as_filmed, mirrored = self._states[_RUNNING].reshape(2, -1).sum(axis=1).tolist()
        probabilities = self._moments[0] + self._moments[1]
        return PositionDistribution(
            self.indexes.astype(np.int32), probabilities, self._lost_probability, mirrored - as_filmed
        )

    def get_estimate(self) -> FilterEstimate | None:
        """Return the most probable position with its statistics, or None if the beam is empty."""
        if not len(self.indexes):
            return None
        indexes, probabilities = self.indexes, self._moments[0] + self._moments[1]
        centre, tolerance = float(indexes[probabilities.argmax()]), self._config.tolerance_s * SAMPLE_RATE_HZ
        for _ in range(2):  # Mean shift, since the peak of a skewed distribution is not its centre.
            near = slice(*indexes.searchsorted((centre - tolerance, centre + tolerance)).tolist())
            running, paused, weighted_tempo = self._moments[:, near].sum(axis=1).tolist()
            centre += float(probabilities[near] @ (indexes[near] - centre)) / (running + paused)
        competing = float(probabilities @ (np.abs(indexes - centre) > 2 * tolerance))
        return FilterEstimate(centre, weighted_tempo / (running + paused), running, paused, competing)
