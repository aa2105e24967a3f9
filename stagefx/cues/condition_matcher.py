"""Matching one `when` condition against frames: holds, dropouts, releases, sequences and ensembles."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from stagefx.core.normalized_rect import NormalizedRect
from stagefx.core.observations import (
    ACCEPTANCE_THRESHOLD,
    STILLNESS_WINDOW_S,
    FrameClassification,
    FrameObservation,
    MatchSubject,
    PoseKind,
)
from stagefx.cues.config import HOLD_TRACKING
from stagefx.show.schema.conditions import CueCondition, PerformerSelector

_EPSILON_S = 1e-6
"""The rounding error that is tolerated in a sum of frame intervals."""


class ObservedFrame(NamedTuple):
    """An observation that is neither frozen nor out of order, with its timing."""

    observation: FrameObservation
    elapsed_s: float
    """The interval since the previous frame, or 0 after a gap."""
    performer_count: int
    """The count that `who: everyone` requires. It includes briefly occluded performers."""

    @property
    def captured_s(self) -> float:
        return self.observation.captured_s

    @property
    def subjects(self) -> tuple[MatchSubject, ...]:
        return self.observation.subjects


class HoldPhase(Enum):
    """The state of one track's hold of the pose of its current stage."""

    NOT_STARTED = auto()
    AMBIGUOUS = auto()
    """The pose has alternated with another, and must be held for a penalty time before its hold starts."""
    HOLDING = auto()


class TrackProgress(NamedTuple):
    """The progress of one track through the stages of a condition."""

    stage_index: int = 0
    phase: HoldPhase = HoldPhase.NOT_STARTED
    held_s: float = 0.0
    """The duration of the hold. It is 0 unless `phase` is `HOLDING`."""
    penalty_s: float = 0.0
    """The remaining penalty. It is 0 unless `phase` is `AMBIGUOUS`."""
    absent_s: float = 0.0
    """The duration for which the stage's pose has been absent."""
    score: float = 0.0

    def has_held(self, duration_s: float) -> bool:
        """Return whether the stage's pose has been held for `duration_s`."""
        return (
            self.phase is not HoldPhase.NOT_STARTED
            and self.held_s - self.penalty_s + _EPSILON_S >= duration_s
        )


class MatcherState(NamedTuple):
    """The progress of one condition: either holds by track, or a release that all tracks share."""

    tracks: Mapping[int, TrackProgress] = {}
    """The progress of each track, by track ID."""
    is_awaiting_release: bool = False
    """Whether the pose has been consumed, and must be released before it can match again."""
    released_s: float = 0.0
    """The duration of that release so far."""


IDLE = MatcherState()
AWAITING_RELEASE = MatcherState(is_awaiting_release=True)
_INITIAL_PROGRESS = TrackProgress()


class ConditionMatch(NamedTuple):
    """The score and the number of the performer with which a condition is met."""

    score: float
    performer: int


@dataclass(frozen=True, slots=True)
class ConditionMatcher:
    """A condition with its names resolved. Each stage is a set of poses that must be detected together."""

    condition: CueCondition
    stages: tuple[tuple[str, ...], ...]
    hold_durations_s: tuple[float, ...]
    """The hold duration of each stage. A movement needs no hold."""
    zone: NormalizedRect | None
    pose_kinds: Mapping[str, PoseKind]
    requires_hands: bool
    ends_in_movement: bool
    uses_frame_classifier: bool

    @property
    def pose_names(self) -> tuple[str, ...]:
        return tuple(name for stage in self.stages for name in stage)

    def get_required_count(self, frame: ObservedFrame) -> int:
        """Return how many subjects of `frame` must meet the condition together."""
        return self.condition.who.min_count or max(1, frame.performer_count)

    def is_eligible(self, subject: MatchSubject) -> bool:
        """Return whether `subject` satisfies the condition's `who` and `zone`."""
        required_number = self.condition.who.performer
        if isinstance(subject, FrameClassification):
            if self.uses_frame_classifier:
                return True
            if not self._accepts_untracked_subject(subject):
                return False
        elif required_number is not None and subject.number != required_number:
            return False
        return self.zone is None or self.zone.contains_point(*subject.position)

    def has_subject(self, frame: ObservedFrame) -> bool:
        """Return whether `frame` has a performer, or a frame classification that the condition uses."""
        classification = frame.observation.classification
        return bool(frame.observation.performers or (classification and self.is_eligible(classification)))

    def _accepts_untracked_subject(self, subject: FrameClassification) -> bool:
        """Return whether `subject`, which a CNN located while nobody was tracked, concerns the condition.

        It has no number and no sides, and does not count towards an ensemble.
        """
        condition, pose_names = self.condition, self.pose_names
        is_unspecific = condition.who == PerformerSelector() and condition.hand == "either"
        return is_unspecific and any(match.name in pose_names for match in subject.matches)

    def compute_score(self, stage_index: int, subject: MatchSubject) -> float:
        """Return the lowest score of `subject` among the poses of `stage_index`, or 0 if it is ineligible."""
        if not self.is_eligible(subject):
            return 0.0
        required_hand, min_score = self.condition.hand, 1.0
        for name in self.stages[stage_index]:
            best_score, hand_scores = 0.0, []
            for match in subject.matches:
                if match.name == name and match.score > 0:
                    if match.hand is None or required_hand in ("either", match.hand):
                        best_score = max(best_score, match.score)
                    elif required_hand == "both":
                        hand_scores.append(match.score)
            min_score = min(min_score, min(hand_scores) if len(hand_scores) > 1 else best_score)
        return min_score

    def is_awaiting_stillness(self, subject: MatchSubject, frame: ObservedFrame) -> bool:
        """Return whether the match of `subject` in `frame` is transient, and must not fire yet.

        A short hold is intended to match transient poses. A sequence or an ensemble is unlikely by chance.
        """
        if (
            self.condition.hold < STILLNESS_WINDOW_S
            or len(self.stages) > 1
            or self.get_required_count(frame) > 1
        ):
            return False
        return any(match.is_transient and match.name in self.stages[0] for match in subject.matches)

    def matches_frame(self, frame: ObservedFrame, min_score: float) -> bool:
        """Return whether enough subjects of `frame` reach `min_score` in the last stage."""
        match_count = sum(self.compute_score(-1, subject) >= min_score for subject in frame.subjects)
        return match_count >= self.get_required_count(frame)


def create_matcher(
    condition: CueCondition, pose_kinds: Mapping[str, PoseKind], zones: Mapping[str, NormalizedRect]
) -> ConditionMatcher:
    """Return the matcher of `condition`, with its names resolved in `pose_kinds` and `zones`.

    Raises KeyError if its zone is not among `zones`.
    """
    stages = condition.stages
    kinds_by_stage = [{pose_kinds.get(name) for name in stage} for stage in stages]
    return ConditionMatcher(
        condition=condition,
        stages=stages,
        hold_durations_s=tuple(0.0 if "movement" in kinds else condition.hold for kinds in kinds_by_stage),
        zone=zones[condition.zone] if condition.zone else None,
        pose_kinds=pose_kinds,
        requires_hands=any("hand" in kinds for kinds in kinds_by_stage),
        ends_in_movement="movement" in kinds_by_stage[-1],
        uses_frame_classifier=any("picture" in kinds for kinds in kinds_by_stage),
    )


def create_matcher_state(
    matcher: ConditionMatcher | None, frames: Iterable[ObservedFrame] | None
) -> MatcherState:
    """Return the state in which `matcher` starts to listen.

    A pose that is already held must not fire, so a single-stage condition first awaits a release if any of
    `frames` matches it, or if `frames` is None because the camera has timed out.
    """
    if matcher is None or len(matcher.stages) > 1:
        return IDLE
    if frames is None or any(matcher.matches_frame(frame, matcher.condition.threshold) for frame in frames):
        return AWAITING_RELEASE
    return IDLE


def get_state_after_match(matcher: ConditionMatcher) -> MatcherState:
    """Return the state of `matcher` once its match is consumed. A sequence restarts without a release."""
    return AWAITING_RELEASE if len(matcher.stages) == 1 else IDLE


def advance_matcher(
    matcher: ConditionMatcher, state: MatcherState, frame: ObservedFrame
) -> tuple[MatcherState, ConditionMatch | None]:
    """Return the state that follows `state` after `frame`, and the match if `matcher` is satisfied.

    The match is returned for every frame until the caller consumes it with `get_state_after_match`.
    """
    if state.is_awaiting_release:
        return _advance_release(matcher, state.released_s, frame), None

    state = _transfer_progress(matcher, state, frame)
    subjects, last_stage_index = frame.subjects, len(matcher.stages) - 1
    tracks, completed_count, match = {}, 0, None
    for subject in subjects:
        progress = _advance_track(matcher, state.tracks.get(subject.track_id), subject, frame.elapsed_s)
        if progress is None:
            continue
        tracks[subject.track_id] = progress
        if progress.stage_index == last_stage_index and progress.has_held(matcher.hold_durations_s[-1]):
            completed_count += 1
            if progress.score >= matcher.condition.threshold and not matcher.is_awaiting_stillness(
                subject, frame
            ):
                match = ConditionMatch(progress.score, subject.number)
    if state.tracks:
        visible_ids = {subject.track_id for subject in subjects}
        for track_id, previous in state.tracks.items():
            if track_id not in visible_ids and (
                progress := _advance_absence(matcher, previous, frame.elapsed_s)
            ):
                tracks[track_id] = progress
    if not tracks:
        return IDLE, None
    return MatcherState(tracks), match if completed_count >= matcher.get_required_count(frame) else None


def compute_progress(matcher: ConditionMatcher, state: MatcherState, frame: ObservedFrame) -> float:
    """Return the mean progress in `state`, from 0 to 1, of the most advanced tracks.

    The track count is the number of subjects that `matcher` requires in `frame`.
    """
    if not state.tracks:
        return 0.0

    def compute_fraction(progress: TrackProgress) -> float:
        hold_s = matcher.hold_durations_s[progress.stage_index]
        hold_fraction = 1.0 if progress.has_held(hold_s) else progress.held_s / (hold_s or 1)
        return (progress.stage_index + hold_fraction) / len(matcher.stages)

    required_count = matcher.get_required_count(frame)
    return sum(sorted(map(compute_fraction, state.tracks.values()))[-required_count:]) / required_count


def _transfer_progress(matcher: ConditionMatcher, state: MatcherState, frame: ObservedFrame) -> MatcherState:
    """Return `state` with its progress moved between a lone performer and the untracked subject of a CNN.

    The tracker finds and loses a performer in costume repeatedly, which must not restart a hold of `matcher`.
    """
    if len(state.tracks) != 1 or matcher.uses_frame_classifier:
        return state
    [(track_id, progress)], observation = state.tracks.items(), frame.observation
    match observation.performers:
        case [performer] if track_id == FrameClassification.track_id:
            return MatcherState({performer.track_id: progress})
        case [] if observation.classification and matcher.is_eligible(observation.classification):
            return MatcherState({FrameClassification.track_id: progress})
    return state


def _advance_release(matcher: ConditionMatcher, released_s: float, frame: ObservedFrame) -> MatcherState:
    """Return the state of `matcher` after `frame`, given a release that has lasted `released_s`.

    All tracks share the release, so that a renewed track cannot fire a second time. It pauses while a
    performer who may still hold the pose is hidden.
    """
    if matcher.matches_frame(frame, HOLD_TRACKING.hysteresis_ratio * matcher.condition.threshold):
        return AWAITING_RELEASE
    if any(matcher.condition.who.performer in (None, number) for number in frame.observation.hidden_numbers):
        return MatcherState(is_awaiting_release=True, released_s=released_s)
    released_s += frame.elapsed_s * (
        1 if matcher.has_subject(frame) else HOLD_TRACKING.untracked_release_rate
    )
    if released_s + _EPSILON_S >= matcher.condition.release:
        return IDLE
    return MatcherState(is_awaiting_release=True, released_s=released_s)


def _advance_track(
    matcher: ConditionMatcher, progress: TrackProgress | None, subject: MatchSubject, elapsed_s: float
) -> TrackProgress | None:
    """Return `progress` through `matcher` after a frame that contains `subject` and lasts `elapsed_s`.

    Returns None if the track has no progress.
    """
    stage_index, threshold = progress.stage_index if progress else 0, matcher.condition.threshold
    score = matcher.compute_score(stage_index, subject)
    if score >= threshold:
        progress = _extend_hold(progress or _INITIAL_PROGRESS, score, elapsed_s)
        is_last_stage = stage_index + 1 == len(matcher.stages)
        if is_last_stage or not progress.has_held(matcher.hold_durations_s[stage_index]):
            return progress
        return TrackProgress(stage_index + 1)
    if progress is None:
        return None

    release_threshold = HOLD_TRACKING.hysteresis_ratio * threshold
    has_started = progress.phase is not HoldPhase.NOT_STARTED
    if has_started and score >= release_threshold:
        return progress._replace(absent_s=0.0, score=score)
    if stage_index and matcher.compute_score(stage_index - 1, subject) >= release_threshold:
        return TrackProgress(stage_index)  # `within` counts from the release of the previous pose.
    if stage_index and matcher.compute_score(0, subject) >= threshold:
        return _advance_track(matcher, None, subject, elapsed_s)  # The sequence restarts.
    if has_started and _has_competing_match(matcher, stage_index, subject):
        penalty_s = HOLD_TRACKING.ambiguity_penalty_s
        progress = progress._replace(phase=HoldPhase.AMBIGUOUS, held_s=0.0, penalty_s=penalty_s)
    return _advance_absence(matcher, progress, elapsed_s)


def _extend_hold(progress: TrackProgress, score: float, elapsed_s: float) -> TrackProgress:
    """Return `progress` with `score` recorded and `elapsed_s`, less any penalty, added to its hold.

    The first frame after an absence adds 0.
    """
    if progress.phase is HoldPhase.NOT_STARTED or progress.absent_s:
        elapsed_s = 0.0
    net_s = progress.held_s - progress.penalty_s + elapsed_s
    if net_s < 0:
        return TrackProgress(progress.stage_index, HoldPhase.AMBIGUOUS, penalty_s=-net_s, score=score)
    return TrackProgress(progress.stage_index, HoldPhase.HOLDING, net_s, score=score)


def _has_competing_match(matcher: ConditionMatcher, stage_index: int, subject: MatchSubject) -> bool:
    """Return whether `subject` matches a whole-body pose that competes with `stage_index` of `matcher`.

    A competing pose is another pose of the same kind as the stage's.
    """
    names, pose_kinds = matcher.stages[stage_index], matcher.pose_kinds
    whole_body_kinds = {pose_kinds.get(name) for name in names} & {"body", "picture"}
    return any(
        match.score >= ACCEPTANCE_THRESHOLD
        and match.name not in names
        and pose_kinds.get(match.name) in whole_body_kinds
        for match in subject.matches
    )


def _advance_absence(
    matcher: ConditionMatcher, progress: TrackProgress, elapsed_s: float
) -> TrackProgress | None:
    """Return `progress` after `elapsed_s` without the pose of `matcher`, or None on a timeout."""
    absent_s = progress.absent_s + (elapsed_s or _EPSILON_S)
    if progress.phase is not HoldPhase.NOT_STARTED and absent_s <= _get_hold_timeout_s(matcher, progress):
        return progress._replace(absent_s=absent_s, score=0.0)
    if progress.stage_index and absent_s <= matcher.condition.within:
        return TrackProgress(progress.stage_index, absent_s=absent_s)
    return None


def _get_hold_timeout_s(matcher: ConditionMatcher, progress: TrackProgress) -> float:
    if progress.phase is HoldPhase.AMBIGUOUS:
        return HOLD_TRACKING.ambiguity_penalty_s
    if matcher.ends_in_movement and progress.stage_index + 1 == len(matcher.stages):
        return HOLD_TRACKING.movement_sync_tolerance_s
    return HOLD_TRACKING.dropout_timeout_s
