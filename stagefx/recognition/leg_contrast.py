"""A test that a pose's legs are present, which the mean distance over all limbs can miss.

Dancers make every shape of the arms while standing, so matching arms and torso say little about the legs.
"""

from dataclasses import dataclass

import numpy as np

from stagefx.recognition.gallery import ClassExamples
from stagefx.recognition.pose_features import LEG_FEATURE_MASKS, PoseFeatures


@dataclass(frozen=True)
class LegContrastConfig:
    """The tuning values of `compute_leg_error`."""

    noise_distance: float = 0.1
    """Added in quadrature to both distances, so that a pose with standing legs has a ratio near 1."""
    max_distance_ratio: float = 1.25
    """The largest accepted ratio of a leg's distance from the examples to its distance from standing."""


_CONFIG = LegContrastConfig()


def compute_leg_error(
    query: PoseFeatures, variant: int, examples: ClassExamples, rest: PoseFeatures
) -> float:
    """Return how much nearer a leg of `query`, in `variant`, is to `rest` than to the median of `examples`.

    The result is 0 if neither leg is nearer to `rest`, and 1 at the acceptance limit.
    """
    features = np.vstack([examples.features[:-1], rest.features])
    weights = np.vstack([examples.weights[:-1], rest.weights])
    squared_errors = query.weights[variant] * weights * (query.features[variant] - features) ** 2
    # The divisor has the weights of an unoccluded query, so a hidden leg is no evidence either way.
    distances = squared_errors @ LEG_FEATURE_MASKS / (rest.weights[0] * weights @ LEG_FEATURE_MASKS)
    example_distances, rest_distances = np.split(distances + _CONFIG.noise_distance**2, [-len(rest.features)])
    ratios = np.median(example_distances, axis=0) / rest_distances[rest_distances.sum(axis=1).argmin()]
    return max(0.0, (float(ratios.max()) ** 0.5 - 1) / (_CONFIG.max_distance_ratio - 1))
