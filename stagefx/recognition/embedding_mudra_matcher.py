"""Matching of mudras by the hand model's embedding together with its keypoints."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from stagefx.core.arrays import FloatArray
from stagefx.core.observations import ACCEPTANCE_THRESHOLD
from stagefx.core.performer import PoseMatch
from stagefx.recognition.kernel_classifier import KernelClassifier, KernelResponse, compute_score
from stagefx.recognition.keypoint_mudra_matcher import SINGLE_HAND_SCORE_SCALE
from stagefx.recognition.mudra_features import (
    MIRRORED_VIEWS,
    UNMIRRORED_VIEWS,
    extract_embeddings,
    extract_hand_features,
    extract_pair_features,
)
from stagefx.storage.formats.pose_file import NO_POSE_LABEL, PoseExample


@dataclass(frozen=True)
class EmbeddingMudraConfig:
    """The tuning values of `EmbeddingMudraMatcher` and `find_mirror_pair_names`."""

    max_mirror_distance_ratio: float = 0.6
    """The largest distance from a mudra to the other's mirror image, relative to that to the other itself."""
    max_shared_output_ratio: float = 4.0
    """The most output that a one-handed mudra takes over from two-handed ones, relative to its own."""


_CONFIG = EmbeddingMudraConfig()


class _NamedClassifier:
    """Classifies among `features_by_name`, which has an array of (view, feature) for each sample.

    The mirrored views of `sided_names` are used neither to fit nor to match.
    """

    def __init__(
        self, features_by_name: Mapping[str, list[FloatArray]], sided_names: Collection[str]
    ) -> None:
        self.names = list(features_by_name)
        self._is_sided = np.array([name in sided_names for name in self.names])
        self._classifier = KernelClassifier(
            [_stack_rows(samples, name in sided_names) for name, samples in features_by_name.items()]
        )

    def compute_outputs(self, features: FloatArray) -> tuple[FloatArray, KernelResponse]:
        """Return the mean output of each class over the views in `features`, and the `KernelResponse`."""
        response = self._classifier.compute_response(features)
        outputs = response.outputs
        return np.where(
            self._is_sided, outputs[UNMIRRORED_VIEWS].mean(axis=0), outputs.mean(axis=0)
        ), response

    def select_match(
        self, outputs: FloatArray, response: KernelResponse, negative_output: float = 0.0
    ) -> PoseMatch:
        """Return the mudra with the highest of `outputs`. `negative_output` is one more runner-up."""
        index = int(np.where(np.array(self.names) == NO_POSE_LABEL, -np.inf, outputs).argmax())
        runner_up_output = float(np.delete(outputs, index).max(initial=negative_output))
        novelty = self._classifier.measure_novelty(response, index)
        return PoseMatch(self.names[index], compute_score(novelty, float(outputs[index]), runner_up_output))


class EmbeddingMudraMatcher:
    """Matches hands against the views of `examples`. `sided_names` differ from their mirror image."""

    def __init__(self, examples: Sequence[PoseExample], sided_names: Collection[str]) -> None:
        hand_features: dict[str, list[FloatArray]] = defaultdict(list)
        pair_features: dict[str, list[FloatArray]] = defaultdict(list)
        for example in examples:
            if example.views is None:
                continue
            features = [extract_hand_features(views) for views in example.views]
            hand_features[example.name] += features
            if len(features) == 2 and example.name != NO_POSE_LABEL:
                pair_features[example.name] += [
                    extract_pair_features(example.values[::step], features[::step]) for step in (1, -1)
                ]
        self._hand_classifier = _NamedClassifier(hand_features, sided_names)
        self._pair_classifier = _NamedClassifier(pair_features, sided_names) if pair_features else None
        self._two_handed_names = set(pair_features)
        self._is_two_handed = np.array([name in pair_features for name in hand_features])
        self._is_negative = np.array([name == NO_POSE_LABEL for name in hand_features])

    def match_hands(self, hands: Sequence[FloatArray], views: Sequence[FloatArray]) -> list[PoseMatch]:
        """Return a match for each of the packed `hands` and `views`. A two-handed mudra is given for both."""
        features = [extract_hand_features(hand_views) for hand_views in views]
        results = [self._hand_classifier.compute_outputs(rows) for rows in features]
        if len(hands) == 2 and self._pair_classifier:
            negative_output = float(np.mean([outputs[self._is_negative].sum() for outputs, _ in results]))
            pair_result = self._pair_classifier.compute_outputs(
                extract_pair_features(np.array(hands), features)
            )
            pair_match = self._pair_classifier.select_match(*pair_result, negative_output)
            if pair_match.score >= ACCEPTANCE_THRESHOLD:
                return [pair_match, pair_match]
        return [self._match_single_hand(*result) for result in results]

    def _match_single_hand(self, outputs: FloatArray, response: KernelResponse) -> PoseMatch:
        is_one_handed = ~(self._is_two_handed | self._is_negative)
        if self._two_handed_names and is_one_handed.any():
            # A one-handed mudra shares its output with any two-handed one that has the same hand shape.
            merged_outputs = np.where(self._is_two_handed, -np.inf, outputs)
            best_index = np.where(is_one_handed, outputs, -np.inf).argmax()
            merged_outputs[best_index] += np.clip(
                outputs[self._is_two_handed].sum(),
                0,
                _CONFIG.max_shared_output_ratio * abs(outputs[best_index]),
            )
            match = self._hand_classifier.select_match(merged_outputs, response)
            if match.score >= ACCEPTANCE_THRESHOLD:
                return match
        match = self._hand_classifier.select_match(outputs, response)
        if match.name in self._two_handed_names:
            return replace(match, score=match.score * SINGLE_HAND_SCORE_SCALE)
        return match


def find_mirror_pair_names(examples: Sequence[PoseExample]) -> set[str]:
    """Return the mudras of `examples` whose mean embedding is that of another one's mirror image."""
    embeddings_by_name: dict[str, list[FloatArray]] = defaultdict(list)
    for example in examples:
        if example.views is not None and example.name != NO_POSE_LABEL:
            embeddings_by_name[example.name] += map(extract_embeddings, example.views)
    means, mirrored_means = (
        np.array(
            [np.mean(embeddings, axis=0)[views].mean(axis=0) for embeddings in embeddings_by_name.values()]
        )
        for views in (UNMIRRORED_VIEWS, MIRRORED_VIEWS)
    )
    is_pair = np.array(
        [
            np.linalg.norm(mirrored_means - mean, axis=1)
            < _CONFIG.max_mirror_distance_ratio * np.linalg.norm(means - mean, axis=1)
            for mean in means
        ]
    )
    return set(compress(embeddings_by_name, (is_pair | is_pair.T).any(axis=1)))


def _stack_rows(samples: Sequence[FloatArray], is_sided: bool) -> FloatArray:
    """Return the views of `samples` as rows, ordered so that any prefix is representative.

    If `is_sided`, mirrored views are omitted.
    """
    shuffled = [samples[index] for index in np.random.default_rng(0).permutation(len(samples)).tolist()]
    selected = [sample[UNMIRRORED_VIEWS] if is_sided else sample for sample in shuffled]
    view_indexes = np.concatenate([np.arange(len(sample)) for sample in selected])
    return np.concatenate(selected)[np.argsort(view_indexes, kind="stable")]
