"""A motion gate that distinguishes a held pose from a similar shape that a dance pauses in."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from stagefx.core.performer import Performer, PixelKeypoints, PoseMatch
from stagefx.recognition.keypoint_filter import KeypointFilter
from stagefx.recognition.pose_matcher import PoseMatcher


@dataclass(frozen=True)
class MotionGateConfig:
    """How still a held pose must be, and for how long. Both are interpolated linearly from its score."""

    motion_scores: tuple[float, ...] = (0.55, 0.8)
    max_motions: tuple[float, ...] = (0.012, 0.04)
    """The limit of `FilteredKeypoints.motion` at each of `motion_scores`."""
    duration_scores: tuple[float, ...] = (0.5, 0.8)
    min_durations_s: tuple[float, ...] = (2.0, 0.0)
    """How long the motion must have been within its limit at each of `duration_scores`."""
    near_miss_score: float = 0.4
    """Stillness at a lower score does not count towards the duration at a higher one."""


_CONFIG = MotionGateConfig()


class _StillInterval(NamedTuple):
    key: tuple[str, bool]
    """The nearest pose's name, and whether its score reaches `near_miss_score`."""
    start_s: float


class MotionGatedMatcher:
    """Runs `matcher` on filtered keypoints, and marks a match as transient until the limbs have settled."""

    def __init__(self, matcher: PoseMatcher) -> None:
        self._matcher = matcher
        self._filter = KeypointFilter()
        self._still_intervals: dict[int, _StillInterval] = {}

    def match_performers(
        self, performers: Sequence[Performer[PixelKeypoints]], at_s: float
    ) -> dict[int, PoseMatch]:
        """Return, by track ID, the nearest pose of each of `performers` in the frame at `at_s`."""
        previous_intervals, self._still_intervals, matches = self._still_intervals, {}, {}
        for track_id, (keypoints, motion) in self._filter.filter_performers(performers, at_s).items():
            match = self._matcher.select_match(self._matcher.compute_class_distances(keypoints))
            is_transient = True
            if motion <= np.interp(match.score, _CONFIG.motion_scores, _CONFIG.max_motions):
                key = match.name, match.score >= _CONFIG.near_miss_score
                previous = previous_intervals.get(track_id)
                start_s = previous.start_s if previous and previous.key == key else at_s
                self._still_intervals[track_id] = _StillInterval(key, start_s)
                is_transient = at_s - start_s < get_min_still_duration_s(match.score)
            matches[track_id] = replace(match, is_transient=is_transient)
        return matches


def get_min_still_duration_s(score: float) -> float:
    """Return how long a pose with `score` must be still before it can fire."""
    return float(np.interp(score, _CONFIG.duration_scores, _CONFIG.min_durations_s))
