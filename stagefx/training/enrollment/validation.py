"""Checking a pose library for confusable poses, outlier examples and occluded limbs."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import compress
from pathlib import Path

import numpy as np

from stagefx.core.arrays import FloatArray
from stagefx.core.errors import Diagnostic
from stagefx.core.joints import JOINT_INDEX
from stagefx.core.observations import ACCEPTANCE_THRESHOLD
from stagefx.recognition.gallery import align_class_examples
from stagefx.recognition.pose_features import PoseFeatures
from stagefx.recognition.pose_matcher import FEATURE_SPECS, PoseMatcher, find_rest_examples
from stagefx.storage.formats.pose_file import NO_POSE_LABEL, PoseExample, PoseLibrary
from stagefx.training.diagnostics import ExampleDiagnostic, create_outlier_warning

_JOINTS_BY_LIMB = {"legs": ("knee", "ankle"), "arms": ("elbow", "wrist")}


@dataclass(frozen=True)
class PoseValidationConfig:
    """The limits beyond which a pose or an example gets a warning."""

    min_confused_fraction: Fraction = Fraction(1, 3)
    """Two poses are confusable if this fraction of one's examples would be accepted as the other."""
    outlier_distance_ratio: float = 2.0
    """The distance to the nearest other example of the pose, in multiples of the pose's threshold."""
    min_limb_visibility: float = 0.3
    """A pair of limbs is occluded if the mean visibility of its joints is lower."""


_CONFIG = PoseValidationConfig()


def validate_poses(poses: PoseLibrary, examples_directory: Path = Path()) -> list[Diagnostic]:
    """Return the warnings about `poses`, whose examples' sources are relative to `examples_directory`."""
    diagnostics = [_create_confusion_warning(*pair) for pair in find_confusable_pairs(poses)]
    for name, examples in _group_examples(poses).items():
        diagnostics += _iterate_outlier_warnings(poses, name, examples, examples_directory)
        if poses.part == "body":
            diagnostics += _iterate_occlusion_warnings(name, examples)
    return diagnostics


def find_confusable_pairs(poses: PoseLibrary) -> list[tuple[str, str]]:
    """Return each pair of names in `poses` where many examples of the first are accepted as the second.

    The second name is `NO_POSE_LABEL` for a pose that is close to the rest pose or a negative example.
    """
    matcher = PoseMatcher(poses)
    thresholds = np.array(list(poses.thresholds.values()))
    confusion_counts, example_counts = Counter[tuple[str, str]](), Counter[str]()
    for name, examples in _group_examples(poses).items():
        is_rest = find_rest_examples(_extract_features(poses, examples), FEATURE_SPECS[poses.part])
        for example in compress(examples, ~is_rest):
            result = matcher.compute_class_distances(_get_keypoints(poses, example))
            accepted_names = [matcher.names[index] for index in np.flatnonzero(result.distances < thresholds)]
            if result.negative_distance < ACCEPTANCE_THRESHOLD * poses.thresholds[name]:
                accepted_names.append(NO_POSE_LABEL)
            confusion_counts.update((name, other) for other in accepted_names if other != name)
            example_counts[name] += 1
    pairs = [
        pair
        for pair, count in confusion_counts.items()
        if count >= _CONFIG.min_confused_fraction * example_counts[pair[0]]
    ]
    return [(first, second) for first, second in pairs if first < second or (second, first) not in pairs]


def _create_confusion_warning(name: str, other_name: str) -> Diagnostic:
    if other_name == NO_POSE_LABEL:
        message = (
            f'"{name}" is too like standing still or an example in {NO_POSE_LABEL},'
            " so it may be taken for unknown"
        )
        return Diagnostic("confusable_with_negatives", message, names=(name,))
    message = f'"{name}" and "{other_name}" are too alike, so either may be taken for unknown'
    return Diagnostic("confusable_poses", message, "change one", (name, other_name))


def _group_examples(poses: PoseLibrary) -> dict[str, list[PoseExample]]:
    """Return the examples of `poses` by name, without the negative examples."""
    examples_by_name = defaultdict(list)
    for example in poses.examples:
        if example.name != NO_POSE_LABEL:
            examples_by_name[example.name].append(example)
    return examples_by_name


def _get_keypoints(poses: PoseLibrary, example: PoseExample) -> FloatArray:
    """Return the keypoints of `example` in `poses`; for a two-hand mudra, those of the first hand."""
    return example.values[0] if poses.part == "hand" else example.values


def _extract_features(poses: PoseLibrary, examples: list[PoseExample]) -> list[PoseFeatures]:
    spec = FEATURE_SPECS[poses.part]
    return [spec.extract_features(_get_keypoints(poses, example)) for example in examples]


def _iterate_outlier_warnings(
    poses: PoseLibrary, name: str, examples: list[PoseExample], examples_directory: Path
) -> Iterator[Diagnostic]:
    if len(examples) < 2:
        return
    features = _extract_features(poses, examples)
    neighbor_distances = align_class_examples(features, poses.is_sided).nearest_neighbor_distances
    rest_mask = find_rest_examples(features, FEATURE_SPECS[poses.part])
    for example, distance, is_rest in zip(examples, neighbor_distances, rest_mask, strict=False):
        path = examples_directory / example.source
        if is_rest:
            message = f'shows plain standing, unlike the rest of "{name}", and is not used'
            yield ExampleDiagnostic("rest_pose_example", message, names=(name,), path=path)
        elif len(examples) > 2 and distance > _CONFIG.outlier_distance_ratio * poses.thresholds[name]:
            yield create_outlier_warning(path, name)


def _iterate_occlusion_warnings(name: str, examples: list[PoseExample]) -> Iterator[Diagnostic]:
    for limbs, joints in _JOINTS_BY_LIMB.items():
        joint_indexes = [JOINT_INDEX[f"{side}_{joint}"] for side in ("left", "right") for joint in joints]
        visibility = np.mean([example.values[joint_indexes, 2] for example in examples])
        if visibility < _CONFIG.min_limb_visibility:
            message = f'the {limbs} are hidden in "{name}", so they will not count towards it'
            yield Diagnostic("occluded_limbs", message, names=(name,))
