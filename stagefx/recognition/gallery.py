"""Weighted nearest-neighbour search over the examples of every class, by one matrix product."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from stagefx.core.arrays import FloatArray
from stagefx.recognition.pose_features import UNMIRRORED_VARIANTS, FeatureSpec, PoseFeatures


@dataclass(frozen=True)
class GalleryConfig:
    """The tuning values for weighting features and examples."""

    half_weight_variance: float = 0.15
    """A feature with this variance within a class has half its weight."""
    outlier_penalty_ratio: float = 0.5
    """An outlier may be mislabelled, so this fraction of its nearest-neighbour distance is a penalty."""
    max_outlier_penalty_ratio: float = 0.9
    """The limit of that penalty, relative to `FeatureSpec.min_threshold`."""


_CONFIG = GalleryConfig()


class ClassExamples(NamedTuple):
    """The examples of one class in their mutually closest variants, with their mean as the last row."""

    features: FloatArray
    weights: FloatArray
    nearest_neighbor_distances: FloatArray
    """From each example to the closest other one; 0 for the mean."""


def compute_distances(
    features: FloatArray, weights: FloatArray, other_features: FloatArray, other_weights: FloatArray
) -> FloatArray:
    """Return the root mean square difference between each row of `features` and of `other_features`.

    Each feature counts by the product of its `weights` and `other_weights`.
    """
    squared_sums = build_query_terms(features, weights) @ build_gallery_terms(other_features, other_weights)
    return np.sqrt(np.maximum(squared_sums, 0) / (weights @ other_weights.T))


def build_query_terms(features: FloatArray, weights: FloatArray) -> FloatArray:
    """Return the left factor of the expanded squared difference, for a query's `features` and `weights`."""
    weighted_features = weights * features
    return np.concatenate([weighted_features * features, weighted_features, weights], axis=-1)


def build_gallery_terms(features: FloatArray, weights: FloatArray) -> FloatArray:
    """Return the right factor that matches `build_query_terms`, for examples' `features` and `weights`."""
    return np.concatenate([weights, -2 * weights * features, weights * features**2], axis=1).T


def align_class_examples(examples: Sequence[PoseFeatures], is_sided: bool) -> ClassExamples:
    """Return `examples`, each in the variant closest to their medoid. If `is_sided`, none is mirrored."""
    allowed_variants = UNMIRRORED_VARIANTS if is_sided else slice(None)
    features = np.array([example.features[allowed_variants] for example in examples])
    weights = np.array([example.weights[allowed_variants] for example in examples])
    variant_distances = compute_distances(features, weights, features[:, 0], weights[:, 0])
    distances = variant_distances.min(axis=1)
    medoid_index = distances.sum(axis=0).argmin()
    selection = np.arange(len(examples)), variant_distances[:, :, medoid_index].argmin(axis=1)
    features, weights = features[selection], weights[selection]

    mean = np.average(features, axis=0, weights=weights)
    # Occluded features are imputed from the mean, or the example would match any value of them.
    imputed_weights = np.maximum(weights.mean(axis=0) - weights, 0)
    total_weights = weights + imputed_weights
    features = (weights * features + imputed_weights * mean) / total_weights
    weights = total_weights / (1 + np.median((features - mean) ** 2, axis=0) / _CONFIG.half_weight_variance)
    np.fill_diagonal(distances, np.inf)
    neighbor_distances = distances.min(axis=1) if len(examples) > 1 else np.zeros(1)
    return ClassExamples(
        np.vstack([features, mean]),
        np.vstack([weights, weights.mean(axis=0)]),
        np.append(neighbor_distances, 0),
    )


class ExampleGallery:
    """The examples of all `classes`, precomputed for distance queries."""

    def __init__(self, classes: Sequence[ClassExamples], spec: FeatureSpec) -> None:
        features, weights, neighbor_distances = (
            np.concatenate(column) for column in zip(*classes, strict=True)
        )
        self._terms = np.ascontiguousarray(build_gallery_terms(features, weights), np.float32)
        self._weights = np.ascontiguousarray(weights.T, np.float32)
        max_penalty = _CONFIG.max_outlier_penalty_ratio * spec.min_threshold
        self._squared_penalties = (
            np.minimum(_CONFIG.outlier_penalty_ratio * neighbor_distances, max_penalty) ** 2
        )
        self._class_offsets = np.cumsum([0, *(len(examples.features) for examples in classes[:-1])])

    def compute_nearest_distances(self, query: PoseFeatures) -> FloatArray:
        """Return the distance from each variant of `query` to the nearest example of each class."""
        weights = query.weights.astype(np.float32)
        terms = build_query_terms(query.features.astype(np.float32), weights)
        squared_distances = terms @ self._terms / (weights @ self._weights) + self._squared_penalties
        return np.sqrt(np.maximum(np.minimum.reduceat(squared_distances, self._class_offsets, axis=1), 0))
