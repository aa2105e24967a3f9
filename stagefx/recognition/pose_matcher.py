"""Open-set classification of a body or hand pose: the nearest taught class, with a calibrated score."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

import numpy as np

from stagefx.core.arrays import FloatArray
from stagefx.core.observations import ACCEPTANCE_THRESHOLD, PoseKind
from stagefx.core.performer import PoseMatch
from stagefx.recognition.gallery import ClassExamples, ExampleGallery, align_class_examples, compute_distances
from stagefx.recognition.held_shapes import select_negative_shapes
from stagefx.recognition.leg_contrast import compute_leg_error
from stagefx.recognition.pose_features import (
    BODY_FEATURE_SPEC,
    HAND_FEATURE_SPEC,
    MIRRORED_VARIANTS,
    UNMIRRORED_VARIANTS,
    VARIANT_COUNT,
    FeatureSpec,
    PoseFeatures,
)
from stagefx.storage.formats.pose_file import NO_POSE_LABEL, PoseExample, PoseLibrary

FEATURE_SPECS: dict[PoseKind, FeatureSpec] = {"body": BODY_FEATURE_SPEC, "hand": HAND_FEATURE_SPEC}


@dataclass(frozen=True)
class MatcherConfig:
    """The tuning values of `PoseMatcher` and of threshold calibration."""

    max_runner_up_ratio: float = 0.85
    """The ratio test: the largest accepted distance, relative to the runner-up's."""
    noise_ratio: float = 0.7
    """Both distances get this fraction of the threshold in quadrature, so that noise cannot break a tie."""
    min_noise_distance: float = 0.03
    """That noise is at most this plus the class's spread, since one dancer in one costume varies less."""
    min_visible_fraction: float = 0.3
    """A pose is rejected if less of its discriminative weight is visible."""
    ample_visible_fraction: float = 0.85
    """Below this fraction, the threshold shrinks in proportion."""
    min_discriminative_weight: float = 0.02
    """The weight factor of a feature in which a pose equals the rest pose."""
    score_exponent: float = 1.5
    """The steepness with which the score falls as the normalised error grows."""
    spread_ratio: float = 0.3
    """A class's threshold grows by this fraction of its median nearest-neighbour distance."""
    rest_clearance_ratio: float = 1.3
    """A pose is distinct from the rest pose if their distance is this many thresholds."""
    rest_outlier_ratio: float = 0.6
    """An example near rest is dropped if its distance from rest is below this ratio of its class's median."""
    max_mirror_distance_ratio: float = 1.5
    """Two classes are a mirror pair only if their mirrored distance is under this many thresholds."""
    min_mirror_gain: float = 1.5
    min_mirror_margin_ratio: float = 0.5
    """Their unmirrored distance must exceed the mirrored times `min_mirror_gain`, by this many thresholds."""


_CONFIG = MatcherConfig()


class ClassDistances(NamedTuple):
    """The distances of one query. Arrays are in the order of `PoseMatcher.names`."""

    distances: FloatArray
    mirrored_distances: FloatArray
    """To the mirror image of each sided class, and infinite for the others."""
    negative_distance: float
    """To the nearest example of no pose."""
    visible_fractions: FloatArray
    """The visible fraction of the features that distinguish each class from the rest pose."""
    run_through_distance: float = math.inf
    """To the nearest shape of a run-through that is no taught pose."""
    leg_error: float = 0.0
    """The result of `compute_leg_error` for the nearest class."""


def calibrate_thresholds(
    kind: PoseKind, examples: Sequence[PoseExample], is_sided: bool = False
) -> PoseLibrary:
    """Return the library of `examples` of `kind`, with thresholds that grow with each class's spread.

    If `is_sided`, a mirror image is a different pose.
    """
    spec, thresholds = FEATURE_SPECS[kind], {}
    for name, class_features in _extract_features_by_name(examples, spec).items():
        if name == NO_POSE_LABEL:
            continue
        spread = _measure_spread(align_class_examples(class_features, is_sided), spec)
        thresholds[name] = min(spec.min_threshold + _CONFIG.spread_ratio * spread, spec.max_threshold)
    return PoseLibrary(kind, is_sided, thresholds, tuple(examples))


def _measure_spread(examples: ClassExamples, spec: FeatureSpec) -> float:
    """Return the median nearest-neighbour distance of `examples`, or a default of `spec` for a single one."""
    distances = examples.nearest_neighbor_distances[:-1]
    return float(np.median(distances)) if len(distances) > 1 else spec.min_threshold / 2


def find_rest_examples(examples: Sequence[PoseFeatures], spec: FeatureSpec) -> np.ndarray:
    """Return a mask of the `examples` that show the rest pose of `spec`, unlike the others of their class.

    These were captured before or after the pose, and would make it match anyone at rest.
    """
    if spec.rest_pose is None:
        return np.zeros(len(examples), bool)
    distances = compute_distances(
        *spec.extract_features(spec.rest_pose), *_stack_first_variants(examples)
    ).min(axis=0)
    max_distance = _CONFIG.rest_clearance_ratio * spec.max_threshold
    return distances < min(max_distance, _CONFIG.rest_outlier_ratio * float(np.median(distances)))


class PoseMatcher:
    """Matches against all `libraries` of one kind together, since poses from different files can also tie.

    Each of `run_throughs` is the `held_shapes` of a further library. With those of `libraries`, they supply
    negative examples.
    """

    def __init__(self, *libraries: PoseLibrary, run_throughs: Iterable[FloatArray] = ()) -> None:
        self._spec = spec = FEATURE_SPECS[libraries[0].part]
        self.names = [name for library in libraries for name in library.thresholds]
        self._thresholds = np.array([value for library in libraries for value in library.thresholds.values()])
        examples = _extract_features_by_name(
            (example for library in libraries for example in library.examples), spec
        )
        is_declared_sided = np.array([library.is_sided for library in libraries for _ in library.thresholds])
        self._is_sided = is_declared_sided | _find_mirror_pairs(
            [examples[name] for name in self.names], self._thresholds
        )
        self._variant_penalties = np.zeros((VARIANT_COUNT, len(self.names)))
        self._variant_penalties[MIRRORED_VARIANTS, self._is_sided] = np.inf
        classes = [
            align_class_examples(examples[name], is_sided)
            for name, is_sided in zip(self.names, self._is_sided, strict=True)
        ]
        self._discriminative_weights = np.array([class_examples.weights[-1] for class_examples in classes])
        self._unoccluded_weights = self._discriminative_weights.max(axis=0)
        self._classes = tuple(classes)
        self._spreads = np.array([_measure_spread(class_examples, spec) for class_examples in classes])
        self._noise_distances = _CONFIG.noise_ratio * self._thresholds
        self._rest = None if spec.rest_pose is None else spec.extract_features(spec.rest_pose)
        negatives = examples[NO_POSE_LABEL]
        if self._rest is not None:
            self._noise_distances = np.minimum(
                self._noise_distances, _CONFIG.min_noise_distance + self._spreads
            )
            negatives += self._weight_features_against_rest_pose(classes, self._rest)
        run_throughs = (*(shapes for library in libraries for shapes in library.held_shapes), *run_throughs)
        negative_shapes = [shape for shapes in run_throughs for shape in self._select_negative_shapes(shapes)]
        self._discriminative_weights /= self._discriminative_weights.sum(axis=1, keepdims=True)
        for group in filter(None, (negatives, negative_shapes)):
            classes.append(ClassExamples(*_stack_first_variants(group), np.zeros(len(group))))
        self._negative_columns = slice(len(self.names), len(self.names) + bool(negatives))
        self._gallery = ExampleGallery(classes, spec)

    def list_sided_names(self) -> list[str]:
        """Return the classes that were taught as sided, or that are the mirror image of another."""
        return list(compress(self.names, self._is_sided))

    def match_pose(self, keypoints: FloatArray) -> PoseMatch | None:
        """Return the nearest class to the packed `keypoints`, or None if any of them is not finite."""
        return (
            self.select_match(self.compute_class_distances(keypoints))
            if np.isfinite(keypoints).all()
            else None
        )

    def compute_class_distances(self, keypoints: FloatArray) -> ClassDistances:
        """Return the distances from the packed `keypoints` to each class, in the best permitted variant."""
        query, class_count = self._spec.extract_features(keypoints), len(self.names)
        distances = self._gallery.compute_nearest_distances(query)
        permitted_distances = distances[:, :class_count] + self._variant_penalties
        best_variants = permitted_distances.argmin(axis=0), np.arange(class_count)
        class_distances, leg_error = permitted_distances[best_variants], 0.0
        if self._rest is not None:
            index = class_distances.argmin()
            leg_error = compute_leg_error(query, best_variants[0][index], self._classes[index], self._rest)
        visibilities = np.minimum(query.weights / self._unoccluded_weights, 1)
        return ClassDistances(
            class_distances,
            np.where(self._is_sided, distances[MIRRORED_VARIANTS, :class_count].min(axis=0), np.inf),
            float(distances[:, self._negative_columns].min(initial=np.inf)),
            (visibilities @ self._discriminative_weights.T)[best_variants],
            float(distances[:, self._negative_columns.stop :].min(initial=np.inf)),
            leg_error,
        )

    def select_match(self, result: ClassDistances) -> PoseMatch:
        """Return the nearest class in `result`, or, with score 0, a sided class that fits only mirrored."""
        best_index = int(result.distances.argmin())
        error = self._compute_normalized_error(result, best_index)
        mirrored_index = int(result.mirrored_distances.argmin())
        max_mirrored_distance = min(
            self._thresholds[mirrored_index], _CONFIG.max_runner_up_ratio * result.distances[best_index]
        )
        if result.mirrored_distances[mirrored_index] < max_mirrored_distance and error > 1:
            return PoseMatch(self.names[mirrored_index], 0.0, is_mirror_only=True)
        return PoseMatch(
            self.names[best_index], float(ACCEPTANCE_THRESHOLD ** (error**_CONFIG.score_exponent))
        )

    def _compute_normalized_error(self, result: ClassDistances, index: int) -> float:
        """Return the largest of the distance, ambiguity, occlusion, run-through and leg errors.

        They are those of the class at `index` of `result`. The acceptance limit is 1.
        """
        distance, threshold = result.distances[index], self._thresholds[index]
        runner_up_distance = np.delete(result.distances, index).min(initial=result.negative_distance)
        noise = self._noise_distances[index]
        ambiguity = math.hypot(distance, noise) / (
            _CONFIG.max_runner_up_ratio * math.hypot(runner_up_distance, noise)
        )
        visible_fraction = result.visible_fractions[index]
        occlusion = max(0, 1 - visible_fraction) / (1 - _CONFIG.min_visible_fraction)
        # The visible features must match more closely when they are the only evidence for occluded ones.
        threshold_scale = min(
            max(visible_fraction, _CONFIG.min_visible_fraction) / _CONFIG.ample_visible_fraction, 1
        )
        # A run-through's shapes lie close to the pose, so they lower its score only near the midpoint.
        run_through_error = (distance / max(result.run_through_distance, 1e-9)) ** 2
        distance_error = distance / (threshold * threshold_scale)
        return max(distance_error, ambiguity, occlusion, run_through_error, result.leg_error)

    def _select_negative_shapes(self, shapes: FloatArray) -> list[PoseFeatures]:
        """Return the features of those `shapes` of one run-through that are negative examples."""
        if not (features := list(map(self._spec.extract_features, shapes))):
            return []
        gallery = ExampleGallery(self._classes, self._spec)
        distances = np.array([gallery.compute_nearest_distances(shape).min(axis=0) for shape in features])
        stacked_features = PoseFeatures(*map(np.array, zip(*features, strict=True)))
        return list(
            compress(
                features, select_negative_shapes(stacked_features, distances, self._thresholds, self._spreads)
            )
        )

    def _weight_features_against_rest_pose(
        self, classes: Sequence[ClassExamples], rest: PoseFeatures
    ) -> list[PoseFeatures]:
        """Weight the features in which `classes` differ from `rest`, and return it as a negative example.

        The result is empty if any class resembles `rest`, since standing still can be taught too.
        """
        distances = ExampleGallery(classes, self._spec).compute_nearest_distances(rest)
        means = np.array([class_examples.features[-1] for class_examples in classes])
        differences = means - rest.features[distances.argmin(axis=0)]
        self._discriminative_weights *= differences**2 + _CONFIG.min_discriminative_weight
        self._unoccluded_weights = rest.weights[0]
        return [rest] if (distances > _CONFIG.rest_clearance_ratio * self._thresholds).all() else []


def _extract_features_by_name(
    examples: Iterable[PoseExample], spec: FeatureSpec
) -> dict[str, list[PoseFeatures]]:
    """Return the `spec` features of `examples` by class name, except those of `find_rest_examples`."""
    features: dict[str, list[PoseFeatures]] = defaultdict(list)
    for example in examples:
        # A two-handed mudra is stored as a stack of two hands.
        features[example.name] += map(
            spec.extract_features, example.values.reshape(-1, *example.values.shape[-2:])
        )
    for name in features.keys() - {NO_POSE_LABEL}:
        features[name] = list(compress(features[name], ~find_rest_examples(features[name], spec)))
    return features


def _stack_first_variants(examples: Sequence[PoseFeatures]) -> tuple[FloatArray, FloatArray]:
    """Return the features and the weights of `examples` as estimated, with one row per example."""
    return (
        np.array([example.features[0] for example in examples]),
        np.array([example.weights[0] for example in examples]),
    )


def _find_mirror_pairs(classes: Sequence[Sequence[PoseFeatures]], thresholds: FloatArray) -> np.ndarray:
    """Return a mask of the `classes` that mirror another within `thresholds`, and so are implicitly sided."""
    central_examples = [_select_central_example(examples) for examples in classes]
    features, weights = (np.array(column) for column in zip(*central_examples, strict=True))
    distances = compute_distances(features, weights, features[:, 0], weights[:, 0])
    unmirrored, mirrored = (
        distances[:, UNMIRRORED_VARIANTS].min(axis=1),
        distances[:, MIRRORED_VARIANTS].min(axis=1),
    )
    is_pair = (mirrored < _CONFIG.max_mirror_distance_ratio * thresholds) & (
        unmirrored > _CONFIG.min_mirror_gain * mirrored + _CONFIG.min_mirror_margin_ratio * thresholds
    )
    np.fill_diagonal(is_pair, False)
    return is_pair.any(axis=0) | is_pair.any(axis=1)


def _select_central_example(examples: Sequence[PoseFeatures]) -> PoseFeatures:
    """Return the one of `examples` that is closest to their mean."""
    features, weights, _ = align_class_examples(examples, is_sided=True)
    return examples[int(compute_distances(features[:-1], weights[:-1], features, weights)[:, -1].argmin())]
