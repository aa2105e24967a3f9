"""The segments of a recording in which a performer came close to satisfying a cue's condition."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import inf

from stagefx.core.observations import ACCEPTANCE_THRESHOLD, MatchSubject
from stagefx.cues.condition_matcher import (
    IDLE,
    ConditionMatcher,
    MatcherState,
    ObservedFrame,
    advance_matcher,
)


@dataclass(frozen=True)
class CandidateSegmentConfig:
    """The limits that define a candidate segment."""

    score_margin: float = 0.15
    """A score this far below the threshold still starts a segment."""
    max_gap_s: float = 0.3
    """Segments that are no further apart than this are merged."""


_CONFIG = CandidateSegmentConfig()


def _replace_setting(matcher: ConditionMatcher, threshold: float, hold_s: float) -> ConditionMatcher:
    """Return `matcher` with `threshold` and `hold_s`. A stage that is a movement has no hold."""
    hold_durations_s = tuple(
        0.0 if any(matcher.pose_kinds.get(name) == "movement" for name in stage) else hold_s
        for stage in matcher.stages
    )
    condition = matcher.condition.model_copy(update={"threshold": threshold, "hold": hold_s})
    return replace(matcher, condition=condition, hold_durations_s=hold_durations_s)


def _make_last_hold_infinite(matcher: ConditionMatcher) -> ConditionMatcher:
    """Return a variant of `matcher` that never fires, and so tracks the last stage for its whole hold."""
    return replace(matcher, hold_durations_s=(*matcher.hold_durations_s[:-1], inf))


def _score_best_stage(matcher: ConditionMatcher, subject: MatchSubject) -> float:
    return max(matcher.compute_score(index, subject) for index in range(len(matcher.stages)))


def score_frame(matcher: ConditionMatcher, frame: ObservedFrame) -> float:
    """Return the score in `frame` of the lowest-scoring performer that `matcher` requires, at any stage."""
    scores = sorted(_score_best_stage(matcher, subject) for subject in frame.subjects)
    required_count = matcher.get_required_count(frame)
    return scores[-required_count] if len(scores) >= required_count else 0.0


class CandidateSegment:
    """Consecutive frames that nearly or fully satisfy a condition.

    Every result comes from replaying the frames through the show's own matcher.
    """

    def __init__(self, matcher: ConditionMatcher, frames: Sequence[ObservedFrame]) -> None:
        self.matcher = matcher
        self.start_s, self.end_s = frames[0].captured_s, frames[-1].captured_s
        self._frames = frames
        self._outcomes: dict[tuple[float, float], bool] = {}

    def clip_to_span(self, start_s: float, end_s: float) -> CandidateSegment | None:
        """Return the part from `start_s` to `end_s`, or None if that holds no frame."""
        frames = [frame for frame in self._frames if start_s <= frame.captured_s <= end_s]
        return CandidateSegment(self.matcher, frames) if frames else None

    def would_fire(self, threshold: float, hold_s: float) -> bool:
        """Return whether the condition would fire in this segment with `threshold` and `hold_s`."""
        if (threshold, hold_s) not in self._outcomes:
            results = self._replay_frames(_replace_setting(self.matcher, threshold, hold_s))
            self._outcomes[threshold, hold_s] = any(has_matched for _, _, has_matched in results)
        return self._outcomes[threshold, hold_s]

    @property
    def satisfies_condition(self) -> bool:
        """Whether it would fire with the show's own threshold and hold."""
        return self.would_fire(self.matcher.condition.threshold, self.matcher.condition.hold)

    @cached_property
    def peak_score(self) -> float:
        return max(score_frame(self.matcher, frame) for frame in self._frames)

    @cached_property
    def max_firing_threshold(self) -> float:
        """The highest threshold, in hundredths, at which it fires with the show's hold, or 0 if none."""
        hold_s = self.matcher.condition.hold
        percentages = range(1, 100)
        return (
            bisect_left(percentages, True, key=lambda value: not self.would_fire(value / 100, hold_s)) / 100
        )

    @cached_property
    def held_s(self) -> float:
        """The longest hold of the last stage at the show's threshold."""
        matcher, max_held_s = _make_last_hold_infinite(self.matcher), 0.0
        last_index = len(matcher.stages) - 1
        for frame, state, _ in self._replay_frames(matcher):
            tracks = state.tracks.values()
            holds_s = sorted(track.held_s or 0.0 for track in tracks if track.stage_index == last_index)
            if len(holds_s) >= (required_count := matcher.get_required_count(frame)):
                max_held_s = max(max_held_s, holds_s[-required_count])
        return max_held_s

    @cached_property
    def completed_stage_count(self) -> int:
        states = (state for _, state, _ in self._replay_frames(self.matcher))
        return max((track.stage_index for state in states for track in state.tracks.values()), default=0)

    @cached_property
    def performer_number(self) -> int:
        """The performer with the highest score."""
        subjects = (subject for frame in self._frames for subject in frame.subjects)
        return max(subjects, key=lambda subject: _score_best_stage(self.matcher, subject)).number

    @cached_property
    def competing_poses(self) -> tuple[str, ...]:
        """The other poses of the same kind that this performer matched, most frequent first."""
        pose_kinds, expected_names = self.matcher.pose_kinds, self.matcher.pose_names
        expected_kinds = {pose_kinds.get(name) for name in expected_names}
        frame_counts = Counter(
            match.name
            for frame in self._frames
            for subject in frame.subjects
            if subject.number == self.performer_number
            for match in subject.matches
            if match.score >= ACCEPTANCE_THRESHOLD
            and match.name not in expected_names
            and pose_kinds.get(match.name) in expected_kinds
        )
        return tuple(name for name, _ in frame_counts.most_common())

    def _replay_frames(self, matcher: ConditionMatcher) -> Iterator[tuple[ObservedFrame, MatcherState, bool]]:
        state = IDLE
        for frame in self._frames:
            state, match = advance_matcher(matcher, state, frame)
            yield frame, state, match is not None


class FrameIndex:
    """A recording's frames indexed by pose, so that a condition costs time only for its own frames."""

    def __init__(self, frames: Sequence[ObservedFrame]) -> None:
        self.frames = frames
        self._indices_by_pose: dict[str, list[int]] = defaultdict(list)
        for index, frame in enumerate(frames):
            for name in {match.name for subject in frame.subjects for match in subject.matches}:
                self._indices_by_pose[name].append(index)

    def find_frame_indices(self, pose_names: Sequence[str]) -> Sequence[int]:
        """Return the frame indexes where any of `pose_names` is a nearest pose, or all if it is empty."""
        if not pose_names:
            return range(len(self.frames))
        return sorted({index for name in pose_names for index in self._indices_by_pose[name]})

    def measure_mirror_only_s(self, matcher: ConditionMatcher) -> float:
        """Return the total time for which only the mirror image of a sided pose of `matcher` matched."""
        pose_names = matcher.pose_names
        return sum(
            frame.elapsed_s
            for frame in (self.frames[index] for index in self.find_frame_indices(pose_names))
            if any(
                match.is_mirror_only and match.name in pose_names
                for subject in frame.subjects
                for match in subject.matches
            )
        )

    def find_segments(self, matcher: ConditionMatcher) -> list[CandidateSegment]:
        """Return the candidate segments of `matcher`, in order of time."""
        threshold = matcher.condition.threshold
        min_score = max(threshold - _CONFIG.score_margin, threshold / 2)
        relaxed_matcher = _make_last_hold_infinite(_replace_setting(matcher, min_score, 0.0))
        bounds: list[tuple[int, int]] = []
        scanned_index = -1
        for first in self.find_frame_indices(matcher.stages[0]):
            if first <= scanned_index or score_frame(matcher, self.frames[first]) < min_score:
                continue
            last, scanned_index = self._scan_segment(relaxed_matcher, first)
            gap_s = self.frames[first].captured_s - self.frames[bounds[-1][1]].captured_s if bounds else inf
            bounds.append((bounds.pop()[0] if gap_s <= _CONFIG.max_gap_s else first, last))
        return [CandidateSegment(matcher, self.frames[first : last + 1]) for first, last in bounds]

    def _scan_segment(self, matcher: ConditionMatcher, first_index: int) -> tuple[int, int]:
        """Advance `matcher` from the frame at `first_index` until it has no active track.

        Return the index of the last frame that reached the threshold, and the index at which the scan ended.
        """
        state, last_index = IDLE, first_index
        for index in range(first_index, len(self.frames)):
            state, _ = advance_matcher(matcher, state, self.frames[index])
            if not state.tracks:
                break
            if score_frame(matcher, self.frames[index]) >= matcher.condition.threshold:
                last_index = index
        return last_index, index
