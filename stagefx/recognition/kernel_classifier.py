"""Open-set classification by kernel ridge regression, with a Gaussian process as the novelty measure."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from stagefx.core.arrays import FloatArray
from stagefx.core.observations import ACCEPTANCE_THRESHOLD


@dataclass(frozen=True)
class KernelClassifierConfig:
    """The tuning values of `KernelClassifier`. They assume the scale of `extract_hand_features`."""

    kernel_gamma: float = 0.6
    """The kernel is the exponential of minus this times the squared distance."""
    ridge_penalty: float = 0.02
    noise_variance: float = 0.1
    """The observation noise of each class's Gaussian process."""
    max_row_count: int = 2400
    """The limit on the training rows of all classes, which bounds the time to fit and to match."""
    min_class_row_count: int = 10
    """A class keeps this many rows, even if `max_row_count` is then exceeded."""
    output_error_weight: float = 0.2
    """The cost of an output below 1, and of a runner-up above 0, relative to the novelty."""
    max_error: float = 0.332
    """The sum of the novelty and those costs at which the score is `ACCEPTANCE_THRESHOLD`."""
    max_runner_up_ratio: float = 0.58
    """The largest accepted output of the runner-up, relative to the best class's."""
    score_exponent: float = 1.5
    """The steepness with which the score falls as the normalised error grows."""


_CONFIG = KernelClassifierConfig()


class KernelResponse(NamedTuple):
    """The response of a `KernelClassifier` to the views of one query."""

    outputs: FloatArray
    """By view and class: about 1 for the class shown, and about 0 for the others."""
    similarities: FloatArray
    """By view and training row: the value of the kernel."""


class KernelClassifier:
    """Fits one output to each of `rows_by_class`, whose rows are in descending order of importance."""

    def __init__(self, rows_by_class: Sequence[FloatArray]) -> None:
        max_count = _compute_class_row_limit([len(rows) for rows in rows_by_class])
        row_counts = [min(len(rows), max_count) for rows in rows_by_class]
        self._rows = np.concatenate([rows[:max_count] for rows in rows_by_class], dtype=np.float32)
        self._squared_norms = np.square(self._rows).sum(axis=1)
        self._class_slices = [
            slice(end - count, end) for count, end in zip(row_counts, np.cumsum(row_counts), strict=True)
        ]
        kernel = self._compute_similarities(self._rows).astype(float)
        targets = np.repeat(np.eye(len(row_counts)), row_counts, axis=0)
        self._coefficients = np.linalg.solve(
            kernel + _CONFIG.ridge_penalty * np.eye(len(kernel)), targets
        ).astype(np.float32)
        self._class_precisions = [
            np.linalg.inv(kernel[rows, rows] + _CONFIG.noise_variance * np.eye(count))
            for rows, count in zip(self._class_slices, row_counts, strict=True)
        ]

    def compute_response(self, views: FloatArray) -> KernelResponse:
        """Return the response to `views`, which has one row of features for each view of the query."""
        similarities = self._compute_similarities(views.astype(np.float32))
        return KernelResponse(similarities @ self._coefficients, similarities)

    def measure_novelty(self, response: KernelResponse, class_index: int) -> float:
        """Return how unlike the class at `class_index` the first view in `response` is, from 0 to 1.

        It is the posterior deviation given that class alone, so the other classes do not affect it.
        """
        similarities = response.similarities[0, self._class_slices[class_index]]
        explained_variance = similarities @ self._class_precisions[class_index] @ similarities
        return float(np.sqrt(max(0.0, 1 - explained_variance)))

    def _compute_similarities(self, rows: FloatArray) -> FloatArray:
        products = (self._rows @ rows.T).T
        squared_distances = np.square(rows).sum(axis=1, keepdims=True) + self._squared_norms - 2 * products
        return np.exp(-_CONFIG.kernel_gamma * squared_distances)


def compute_score(novelty: float, output: float, runner_up_output: float) -> float:
    """Return the score, from 0 to 1, of a class with `novelty` and `output`, against `runner_up_output`."""
    output, runner_up_output = min(max(output, 1e-6), 1.0), max(runner_up_output, 0.0)
    error = (novelty + _CONFIG.output_error_weight * (1 - output + runner_up_output)) / _CONFIG.max_error
    ambiguity = runner_up_output / (_CONFIG.max_runner_up_ratio * output)
    return float(ACCEPTANCE_THRESHOLD ** (max(error, ambiguity) ** _CONFIG.score_exponent))


def _compute_class_row_limit(row_counts: Sequence[int]) -> int:
    """Return the largest limit per class that keeps the sum of `row_counts` within `max_row_count`."""
    limits = np.arange(_CONFIG.min_class_row_count, _CONFIG.max_row_count + 1)
    totals = np.minimum(limits[:, None], row_counts).sum(axis=1)
    return int(limits[totals <= _CONFIG.max_row_count].max(initial=_CONFIG.min_class_row_count))
