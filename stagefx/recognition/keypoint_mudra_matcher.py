"""Matching of one-handed and two-handed mudras by keypoints alone."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from stagefx.core.arrays import FloatArray
from stagefx.core.observations import ACCEPTANCE_THRESHOLD
from stagefx.core.performer import PoseMatch
from stagefx.recognition.pose_matcher import ClassDistances, PoseMatcher
from stagefx.storage.formats.pose_file import PoseLibrary

SINGLE_HAND_SCORE_SCALE = ACCEPTANCE_THRESHOLD / 2
"""Keeps the score of one hand for a two-handed mudra below the threshold."""


@dataclass(frozen=True)
class KeypointMudraConfig:
    """The tuning values for two-handed mudras."""

    gap_tolerance: float = 1.0
    """How much farther apart two hands may be than in any example, in hand lengths."""
    single_hand_penalty: float = 0.06
    """Added in quadrature to one hand's distance from a two-handed mudra, so that it loses a tie."""


_CONFIG = KeypointMudraConfig()


class KeypointMudraMatcher:
    """Matches hands against the mudras in `libraries`. A mudra with any example of two hands needs both."""

    def __init__(self, *libraries: PoseLibrary) -> None:
        self._pose_matcher = PoseMatcher(*libraries)
        gaps_by_name = defaultdict(list)
        for example in (example for library in libraries for example in library.examples):
            if len(example.values) == 2:
                gaps_by_name[example.name].append(_measure_gap(example.values))
        names = self._pose_matcher.names
        self._is_two_handed = np.array([name in gaps_by_name for name in names])
        self._max_gaps = (
            np.array([max(gaps_by_name.get(name, [-np.inf])) for name in names]) + _CONFIG.gap_tolerance
        )

    def list_sided_names(self) -> list[str]:
        """Return the mudras that differ from their mirror image."""
        return self._pose_matcher.list_sided_names()

    def is_mirror_image(self, hand: FloatArray, name: str) -> bool:
        """Return whether the packed `hand` is nearer to the mirror image of the mudra `name` than to it."""
        result, index = self._pose_matcher.compute_class_distances(hand), self._pose_matcher.names.index(name)
        return bool(result.mirrored_distances[index] < result.distances[index])

    def is_nearest_to_negative(self, hand: FloatArray) -> bool:
        """Return whether the packed `hand` is nearer to a negative example than to any mudra."""
        result = self._pose_matcher.compute_class_distances(hand)
        return bool(result.negative_distance < result.distances.min())

    def match_hands(self, hands: Sequence[FloatArray]) -> list[PoseMatch]:
        """Return one match for each of the packed `hands`. A two-handed mudra is returned for both."""
        results = [self._pose_matcher.compute_class_distances(hand) for hand in hands]
        if len(hands) == 2 and (is_within_gap := _measure_gap(np.array(hands)) <= self._max_gaps).any():
            first, second = results
            distances = np.where(is_within_gap, np.maximum(first.distances, second.distances), np.inf)
            pair_match = self._pose_matcher.select_match(first._replace(distances=distances))
            if pair_match.score >= ACCEPTANCE_THRESHOLD:
                return [pair_match, pair_match]
        return [self._match_single_hand(result) for result in results]

    def _match_single_hand(self, result: ClassDistances) -> PoseMatch:
        distances = np.hypot(result.distances, _CONFIG.single_hand_penalty * self._is_two_handed)
        match = self._pose_matcher.select_match(result._replace(distances=distances))
        if self._is_two_handed[self._pose_matcher.names.index(match.name)]:
            return replace(match, score=match.score * SINGLE_HAND_SCORE_SCALE)
        return match


def _measure_gap(hands: FloatArray) -> float:
    """Return the distance between the centres of two packed `hands`, in hand lengths."""
    points = hands[..., :2]
    hand_length = np.linalg.norm(np.ptp(points, axis=1), axis=1).mean()
    return float(np.linalg.norm(np.diff(points.mean(axis=1), axis=0)) / max(hand_length, 1e-6))
