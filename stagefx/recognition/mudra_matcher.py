"""Matching of mudras, by embedding where a pose file has a usable one, and otherwise by keypoints alone."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from stagefx.core.arrays import FloatArray
from stagefx.core.observations import ACCEPTANCE_THRESHOLD
from stagefx.core.performer import PoseMatch
from stagefx.inference.model_store import get_hand_embedding_id
from stagefx.recognition.embedding_mudra_matcher import EmbeddingMudraMatcher, find_mirror_pair_names
from stagefx.recognition.keypoint_mudra_matcher import KeypointMudraMatcher
from stagefx.recognition.mudra_features import has_current_view_size
from stagefx.recognition.pose_matcher import PoseMatcher
from stagefx.storage.formats.pose_file import NO_POSE_LABEL, PoseExample, PoseLibrary


class MudraMatcher:
    """Matches hands against the mudras in `libraries`. A mudra with any example of two hands needs both."""

    def __init__(self, *libraries: PoseLibrary) -> None:
        self._keypoint_matcher = KeypointMudraMatcher(*libraries)
        embedding_id = get_hand_embedding_id()
        examples: list[PoseExample] = []
        self._keypoint_only_names, self._sided_names = set[str](), set[str]()
        self._has_keypoint_only_negatives = False
        for library in libraries:
            if library.embedding_id == embedding_id and all(
                has_current_view_size(example.views) for example in library.examples
            ):
                examples += library.examples
                self._sided_names.update(library.thresholds if library.is_sided else ())
            else:
                self._keypoint_only_names.update(library.thresholds)
                self._has_keypoint_only_negatives |= any(
                    example.name == NO_POSE_LABEL for example in library.examples
                )
        if examples:
            # In a large vocabulary, keypoints alone mistake many similar mudras for mirror pairs.
            self._sided_names |= find_mirror_pair_names(examples) & {
                *self._keypoint_matcher.list_sided_names()
            }
        self._embedding_matcher = EmbeddingMudraMatcher(examples, self._sided_names) if examples else None

    def match_pose(self, hands: FloatArray, views: FloatArray | None = None) -> PoseMatch | None:
        """Return the best match among the packed `hands` and `views` of one image, or None if it has none."""
        matches = self.match_hands(list(hands), None if views is None else list(views))
        best_match = max(matches, key=lambda match: match.score, default=None)
        if (
            best_match
            and best_match.score < ACCEPTANCE_THRESHOLD
            and views is not None
            and self._embedding_matcher
        ):
            # Two estimates are often of one hand or of one shape, so all views vote on the nearest name.
            (joint_match,) = self.match_hands(list(hands[:1]), [np.concatenate(views)])
            return replace(joint_match, score=min(joint_match.score, best_match.score))
        return best_match

    def match_hands(
        self, hands: Sequence[FloatArray], views: Sequence[FloatArray] | None = None
    ) -> list[PoseMatch]:
        """Return one match for each of the packed `hands`. A two-handed mudra is returned for both.

        `views` has the result of `pack_hand_views` for each hand. Without it, only keypoints are compared.
        """
        if self._embedding_matcher is None or views is None or not np.isfinite(np.array(views)).all():
            return self._keypoint_matcher.match_hands(hands)
        matches = self._embedding_matcher.match_hands(hands, views)
        if not (self._keypoint_only_names or self._sided_names):
            return matches
        keypoint_matches = self._keypoint_matcher.match_hands(hands)
        return [
            keypoint_match if self._requires_keypoint_match(hand, match, keypoint_match) else match
            for hand, match, keypoint_match in zip(hands, matches, keypoint_matches, strict=True)
        ]

    def _requires_keypoint_match(self, hand: FloatArray, match: PoseMatch, keypoint_match: PoseMatch) -> bool:
        """Return whether `keypoint_match` of `hand` rests on evidence that the embedding's `match` lacks."""
        if keypoint_match.name in self._keypoint_only_names:
            return True
        if keypoint_match.is_mirror_only and match.score < ACCEPTANCE_THRESHOLD:
            return True
        if self._has_keypoint_only_negatives and self._keypoint_matcher.is_nearest_to_negative(hand):
            return True
        return match.name in self._sided_names and self._keypoint_matcher.is_mirror_image(hand, match.name)


class ImageMatcher:
    """Matches the observation of one still image against `library`, whether it holds bodies or hands."""

    def __init__(self, library: PoseLibrary) -> None:
        self._matcher = MudraMatcher(library) if library.part == "hand" else PoseMatcher(library)

    def match_pose(self, keypoints: FloatArray | None, views: FloatArray | None) -> PoseMatch | None:
        """Return the best match of the packed `keypoints` and `views`, or None if there are no keypoints."""
        if keypoints is None:
            return None
        if isinstance(self._matcher, MudraMatcher):
            return self._matcher.match_pose(keypoints, views)
        return self._matcher.match_pose(keypoints)
