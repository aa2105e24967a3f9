"""Scoring the relevance of each library image to a dancer's positive and negative examples."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from stagefx.backgrounds.embedding.extractors import normalize_rows
from stagefx.backgrounds.embedding.image_index import ImageIndex
from stagefx.core.arrays import FloatArray
from stagefx.storage.formats.background_index import RankingMethod


@dataclass(frozen=True)
class RelevanceConfig:
    """Tuning values for scoring a library."""

    shortlist_size: int = 2000
    """A larger library is reduced to this many candidates by an approximate scan."""
    inverse_temperature: float = 6
    """Relevance is a log-sum-exp over the examples, so an image need match only one of a dancer's styles."""
    max_similarity: float = 0.6
    """An example that is itself in the library counts as a very good match, not as a perfect one."""
    neighbor_count: int = 5
    """An image's similarities are averaged with those of this many library images that are nearest to it."""
    min_images_per_neighbor: int = 20
    """A small library uses fewer neighbours, since it has too few images of each style."""
    negative_weight: float = 0.5
    diversity_decay: float = 0.15
    """The fraction of its weight that an example loses when an image similar to it is selected."""
    reference_sample_count: int = 2000
    """The library's mean and covariance are estimated from at most this many images."""
    mean_prior_count: int = 5
    """Shrinks the mean of a small sample towards zero, as if it had this many more zero vectors."""
    min_variance_ridge: float = 0.01
    variance_ridge_scale: float = 2
    """The ridge that is added to each variance is this divided by the sample count, or the minimum."""
    scan_example_count: int = 24
    scan_block_rows: int = 1024


RELEVANCE_CONFIG = RelevanceConfig()


@dataclass(frozen=True)
class PreferenceVectors:
    """The embeddings of the positive examples, with a weight for each, and of the negative examples."""

    positives: FloatArray
    weights: FloatArray
    negatives: FloatArray


@dataclass(frozen=True)
class PreferenceExamples:
    """The images that define a dancer's preferences."""

    positives: Sequence[tuple[ImageIndex, float]]
    """Groups of images, each with its total weight."""
    negatives: ImageIndex
    excluded: Sequence[ImageIndex]
    """Neither these nor their near-duplicates may be selected."""

    def map_groups(self, transform_group: Callable[[ImageIndex], ImageIndex]) -> PreferenceExamples:
        """Return a copy with `transform_group` applied to every group of images."""
        return PreferenceExamples(
            [(transform_group(group), weight) for group, weight in self.positives],
            transform_group(self.negatives),
            [transform_group(group) for group in self.excluded],
        )

    def to_vectors(self) -> PreferenceVectors:
        """Return the embeddings, with each group's weight divided equally among its images."""
        weights = [np.full(len(group.rows), weight / len(group.rows)) for group, weight in self.positives]
        positives = np.vstack([group.get_embeddings() for group, _ in self.positives])
        return PreferenceVectors(positives, np.concatenate(weights), self.negatives.get_embeddings())

    def get_excluded_embeddings(self) -> FloatArray:
        """Return the embeddings of all the groups in `excluded`, stacked."""
        return np.vstack([group.get_embeddings() for group in self.excluded])


@dataclass
class CandidateShortlist:
    """The most relevant images of a library, and their similarities to the examples."""

    library_indexes: NDArray[np.intp]
    embeddings: FloatArray
    similarities: FloatArray
    """A row for each candidate, and a column for each example or one for all of them."""
    weights: FloatArray
    """One for each column of `similarities`."""
    offsets: FloatArray
    """The part of each candidate's relevance that does not depend on the positive examples."""

    @classmethod
    def from_shortlists(cls, shortlists: Sequence[CandidateShortlist]) -> CandidateShortlist:
        """Return the candidates of all `shortlists`, which have the same library and examples."""
        return cls(
            np.concatenate([shortlist.library_indexes for shortlist in shortlists]),
            np.concatenate([shortlist.embeddings for shortlist in shortlists]),
            np.concatenate([shortlist.similarities for shortlist in shortlists]),
            shortlists[0].weights,
            np.concatenate([shortlist.offsets for shortlist in shortlists]),
        )

    def select_subset(self, indexes: NDArray[np.intp]) -> CandidateShortlist:
        """Return a shortlist of the candidates at `indexes`."""
        return CandidateShortlist(
            self.library_indexes[indexes],
            self.embeddings[indexes],
            self.similarities[indexes],
            self.weights,
            self.offsets[indexes],
        )

    def compute_relevance(self) -> FloatArray:
        """Return each candidate's score under the current `weights`."""
        return _compute_log_sum_exp(self.similarities, self.weights) + self.offsets

    def decay_weights(self, candidate_index: int) -> None:
        """Reduce the weights of the examples that match `candidate_index`, in favour of other styles."""
        if len(self.weights) > 1:
            similarities = self.similarities[candidate_index].clip(0)
            decay = RELEVANCE_CONFIG.diversity_decay * similarities / similarities.max().clip(1e-6)
            # Double precision, since hundreds of selections leave very small weights.
            self.weights = self.weights * (1 - decay).astype(float)


def sample_reference_embeddings(library: ImageIndex) -> FloatArray:
    """Return the embeddings of a seeded random sample of `library`, for estimating its statistics."""
    indexes = np.random.default_rng(0).permutation(len(library.rows))
    return library.get_embeddings(indexes[: RELEVANCE_CONFIG.reference_sample_count])


def build_shortlist(
    method: RankingMethod,
    library: ImageIndex,
    preferences: PreferenceVectors,
    reference_embeddings: FloatArray | None = None,
    projection: FloatArray | None = None,
) -> CandidateShortlist:
    """Return the images of `library` that `method` ranks highest for `preferences`.

    `reference_embeddings` is an unbiased sample of the whole library, if `library` is only a subset.
    `projection` is a square matrix that the `styles` method multiplies every embedding by.
    """
    weights = (preferences.weights / preferences.weights.sum()).astype(np.float32)
    if method == "styles":
        if reference_embeddings is None:
            reference_embeddings = sample_reference_embeddings(library)
        whitening = _fit_whitening(reference_embeddings, projection)
        return _build_whitened_shortlist(library, preferences, weights, reference_embeddings, *whitening)
    is_nearest = method == "nearest"
    queries = preferences.positives if is_nearest else normalize_rows(weights @ preferences.positives)[None]

    def compute_similarities(embeddings: FloatArray) -> FloatArray:
        return (embeddings @ queries.T).max(1)

    indexes = _find_top_indexes(library, lambda block: compute_similarities(block) / _compute_norms(block))
    embeddings = library.get_embeddings(indexes)
    similarities = compute_similarities(embeddings)[:, None]
    negative_margins = (embeddings @ preferences.negatives.T - similarities).max(1, initial=0)
    penalties = RELEVANCE_CONFIG.negative_weight * negative_margins
    return CandidateShortlist(indexes, embeddings, similarities, np.ones(1), -penalties)


def _build_whitened_shortlist(
    library: ImageIndex,
    preferences: PreferenceVectors,
    weights: FloatArray,
    reference_embeddings: FloatArray,
    mean: FloatArray,
    whitening: FloatArray,
) -> CandidateShortlist:
    """Return the shortlist of `library` for `preferences`, whose positive examples have `weights`.

    Similarity is measured after applying the `mean` and `whitening` of `reference_embeddings`, which
    discounts what all dance images share: dancer and stage.
    """
    config = RELEVANCE_CONFIG

    def whiten_embeddings(embeddings: FloatArray) -> FloatArray:
        return normalize_rows((embeddings - mean) @ whitening)

    positives = whiten_embeddings(preferences.positives)
    # The scan uses the mean whitened norm in place of each image's, whose computation is most of the cost.
    mean_norm = np.linalg.norm((reference_embeddings - mean) @ whitening, axis=1).mean()
    scan_indexes = np.argsort(-weights, kind="stable")[:: math.ceil(len(weights) / config.scan_example_count)]
    queries = whitening @ positives[scan_indexes].T / mean_norm
    biases = mean @ queries

    def score_block(block: FloatArray) -> FloatArray:
        similarities = block @ queries / _compute_norms(block)[:, None] - biases
        return _compute_log_sum_exp(similarities, weights[scan_indexes])

    indexes = _find_top_indexes(library, score_block)
    embeddings = library.get_embeddings(indexes)
    candidates = whiten_embeddings(embeddings)
    similarities = _average_with_neighbors(
        (candidates @ positives.T).clip(max=config.max_similarity), candidates
    )
    negative_similarities = (candidates @ whiten_embeddings(preferences.negatives).T).max(1, initial=0)
    penalties = config.negative_weight * negative_similarities
    return CandidateShortlist(indexes, embeddings, similarities, weights, -penalties)


def _average_with_neighbors(similarities: FloatArray, embeddings: FloatArray) -> FloatArray:
    """Return each row of `similarities` averaged with the mean row of its neighbours in `embeddings`."""
    config = RELEVANCE_CONFIG
    if not (neighbor_count := min(config.neighbor_count, len(embeddings) // config.min_images_per_neighbor)):
        return similarities
    distances = -(embeddings @ embeddings.T)
    np.fill_diagonal(distances, np.inf)
    neighbor_indexes = np.argpartition(distances, neighbor_count)[:, :neighbor_count]
    return (similarities + similarities[neighbor_indexes].mean(1)) / 2


def _fit_whitening(embeddings: FloatArray, projection: FloatArray | None) -> tuple[FloatArray, FloatArray]:
    """Return the mean and the PCA whitening matrix of `embeddings`, both regularised for a small sample.

    The matrix first applies `projection`, if there is one.
    """
    config, sample_count = RELEVANCE_CONFIG, len(embeddings)
    mean = embeddings.sum(0) / (sample_count + config.mean_prior_count)
    if projection is None:
        projection = np.eye(len(mean), dtype=np.float32)
    centered = normalize_rows((embeddings - mean) @ projection)
    variances, eigenvectors = np.linalg.eigh(centered.T @ centered / sample_count)
    ridge = max(config.min_variance_ridge, config.variance_ridge_scale / sample_count)
    return mean, projection @ eigenvectors / np.sqrt(variances.clip(0) + ridge)


def _compute_log_sum_exp(similarities: FloatArray, weights: FloatArray) -> FloatArray:
    scale = RELEVANCE_CONFIG.inverse_temperature
    return np.log((np.exp(scale * similarities) @ weights).clip(np.finfo(weights.dtype).tiny)) / scale


def _compute_norms(block: FloatArray) -> FloatArray:
    return np.sqrt(np.einsum("ij,ij->i", block, block)).clip(1)


def _find_top_indexes(
    library: ImageIndex, score_block: Callable[[FloatArray], FloatArray]
) -> NDArray[np.intp]:
    """Return the unordered indexes of the images in `library` that `score_block` scores highest.

    The table is converted to floats a block at a time, so memory use is little more than its size.
    """
    shortlist_size, block_rows = RELEVANCE_CONFIG.shortlist_size, RELEVANCE_CONFIG.scan_block_rows
    if len(library.rows) <= shortlist_size:
        return np.arange(len(library.rows))
    scores = np.concatenate(
        [
            score_block(library.table[library.rows[start : start + block_rows]].astype(np.float32))
            for start in range(0, len(library.rows), block_rows)
        ]
    )
    return np.argpartition(-scores, shortlist_size)[:shortlist_size]
