"""Association of each frame's poses with tracks, by predicted position and appearance."""

import itertools
import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto

import numpy as np

from stagefx.core.arrays import FloatArray, ImageArray
from stagefx.vision.estimators.pose import PoseEstimate
from stagefx.vision.preprocessing.crops import RotatedCrop
from stagefx.vision.preprocessing.person_masks import BodyRegion
from stagefx.vision.tracking.appearance import (
    compute_appearance,
    compute_limb_colors,
    measure_appearance_distance,
)


@dataclass(frozen=True)
class AssociationConfig:
    """The tuning values of `TrackAssociator`. Prediction errors are relative to the crop's side."""

    position_weight: float = 2.0
    position_decay_per_s: float = 3.0
    """The position cost is divided by `1 + position_decay_per_s * time since the last update`."""
    appearance_weight: float = 2.5
    source_track_bonus: float = 0.1
    """The cost reduction for the track whose crop a pose was estimated in."""
    max_cost: float = 1.2
    max_extrapolation_s: float = 0.6
    """The maximum duration for which a lost track is extrapolated at its last velocity."""
    max_solo_gap_s: float = 0.25
    """After a longer gap the only track may have found another person, so its ID is renewed."""
    max_prediction_error: float = 0.2
    """A larger error renews the track ID."""
    max_appearance_distance: float = 0.25
    """A larger change renews the track ID, if there are other tracks."""
    velocity_smoothing_per_s: float = 5.0
    max_appearance_smoothing: float = 0.1
    """The largest weight of one frame in the appearance's moving average, whose time constant is 1 s."""
    renumbering_duration_s: float = 2.0
    """A group is detected over several frames. For this long, each new member renumbers it from the left."""


_CONFIG = AssociationConfig()


class TrackState(Enum):
    """Whether a track was matched in the latest frame."""

    VISIBLE = auto()
    LOST = auto()
    """The track keeps its performer number until a new person needs it."""


@dataclass
class Track:
    """The state of one performer number across frames."""

    number: int
    track_id: int
    pose: PoseEstimate
    appearance: FloatArray
    limb_colors: FloatArray
    updated_s: float
    state: TrackState = TrackState.VISIBLE
    velocity: FloatArray = field(default_factory=lambda: np.zeros(2))
    """The track's velocity in pixels per second."""
    lost_frame_count: int = 0
    """The number of consecutive frames in which the track was not matched."""
    is_hidden: bool = False
    """Whether a partner covers the performer, so that their pose is lost or cannot be trusted."""

    def predict_crop(self, at_s: float) -> RotatedCrop:
        """Return the crop in which the performer is expected at `at_s`, assuming constant velocity."""
        elapsed_s = min(at_s - self.updated_s, _CONFIG.max_extrapolation_s)
        return self.pose.next_crop.translate_by(*(self.velocity * elapsed_s).tolist())

    def predict_region(self, at_s: float) -> BodyRegion:
        """Return the area that the performer is expected to cover at `at_s`."""
        crop = self.predict_crop(at_s)
        offset = np.subtract(crop[:2], self.pose.next_crop[:2])
        return BodyRegion(self.pose.keypoints[:, :2] + offset, crop.side_px)

    def measure_prediction_error(self, pose: PoseEstimate, at_s: float) -> float:
        """Return the distance of `pose` from the position predicted for `at_s`, in crop sides."""
        predicted_crop = self.predict_crop(at_s)
        return math.dist(pose.next_crop[:2], predicted_crop[:2]) / predicted_crop.side_px

    def scale_coordinates(self, factor: float) -> None:
        """Multiply the pose and the velocity by `factor`, after a change of frame size."""
        x, y, side_px, rotation_rad, _ = self.pose.next_crop
        self.pose = replace(
            self.pose,
            keypoints=self.pose.keypoints * (factor, factor, 1),
            next_crop=RotatedCrop(x * factor, y * factor, side_px * factor, rotation_rad),
        )
        self.velocity *= factor


class TrackAssociator:
    """Maintains up to `max_performers` tracks, and renews a track's ID whenever its identity is ambiguous."""

    def __init__(self, max_performers: int) -> None:
        self.tracks_by_number: dict[int, Track] = {}
        self._max_performers = max_performers
        self._track_ids = itertools.count(1)
        self._group_started_s = 0.0

    @property
    def visible_tracks(self) -> list[Track]:
        """The tracks that were matched in the latest frame, ordered by performer number."""
        return [
            track for _, track in sorted(self.tracks_by_number.items()) if track.state is TrackState.VISIBLE
        ]

    def assign_poses(
        self,
        image: ImageArray,
        poses: Sequence[PoseEstimate],
        source_tracks: Sequence[Track | None],
        at_s: float,
    ) -> None:
        """Update or start one track for each of `poses` in `image` at `at_s`, and mark the others as lost.

        `source_tracks` gives the track whose crop each pose came from, or None if it is new or ambiguous.
        """
        appearances = [compute_appearance(image, pose) for pose in poses]
        indexes_by_number = self._match_poses_greedily(poses, appearances, source_tracks, at_s)
        for track in self.tracks_by_number.values():
            track.state = TrackState.VISIBLE if track.number in indexes_by_number else TrackState.LOST
            track.lost_frame_count = 0 if track.number in indexes_by_number else track.lost_frame_count + 1
        for number, index in indexes_by_number.items():
            self._update_track(
                self.tracks_by_number[number], poses[index], appearances[index], source_tracks[index], at_s
            )
        new_indexes = set(range(len(poses))) - set(indexes_by_number.values())
        for index in sorted(new_indexes, key=lambda index: poses[index].next_crop.x):
            number = self._allocate_number(indexes_by_number)
            self.tracks_by_number[number] = Track(
                number,
                next(self._track_ids),
                poses[index],
                appearances[index],
                compute_limb_colors(image, poses[index]),
                at_s,
            )
            indexes_by_number[number] = index
        if new_indexes and len(new_indexes) == len(poses):
            self._group_started_s = at_s
        if new_indexes and at_s - self._group_started_s <= _CONFIG.renumbering_duration_s:
            self._renumber_from_left(indexes_by_number)

    def _match_poses_greedily(
        self,
        poses: Sequence[PoseEstimate],
        appearances: Sequence[FloatArray],
        source_tracks: Sequence[Track | None],
        at_s: float,
    ) -> dict[int, int]:
        """Return the index in `poses` for each performer number matched at `at_s`, lowest cost first.

        `appearances` and `source_tracks` have an item for each pose. A pose's source track gets
        `source_track_bonus`.
        """
        if len(self.tracks_by_number) == len(poses) == 1 and (solo_track := source_tracks[0]):
            appearances = [solo_track.appearance]  # A lighting cue must not end a soloist's track.
        pairs = sorted(
            (
                _compute_cost(track, pose, appearances[index], at_s)
                - _CONFIG.source_track_bonus * (source_tracks[index] is track),
                index,
                number,
            )
            for index, pose in enumerate(poses)
            for number, track in self.tracks_by_number.items()
        )
        indexes_by_number: dict[int, int] = {}
        for cost, index, number in pairs:
            if (
                cost < _CONFIG.max_cost
                and index not in indexes_by_number.values()
                and number not in indexes_by_number
            ):
                indexes_by_number[number] = index
        return indexes_by_number

    def _update_track(
        self,
        track: Track,
        pose: PoseEstimate,
        appearance: FloatArray,
        source_track: Track | None,
        at_s: float,
    ) -> None:
        elapsed_s, is_solo = at_s - track.updated_s, len(self.tracks_by_number) == 1
        is_unambiguous = source_track is track or (is_solo and elapsed_s <= _CONFIG.max_solo_gap_s)
        is_continuous = (
            is_unambiguous and track.measure_prediction_error(pose, at_s) <= _CONFIG.max_prediction_error
        )
        # A lighting cue also changes a soloist's colours, so appearance counts only among several tracks.
        has_changed_appearance = (
            not is_solo
            and measure_appearance_distance(appearance, track.appearance) > _CONFIG.max_appearance_distance
        )
        if not is_continuous or has_changed_appearance or track.is_hidden:
            track.track_id = next(self._track_ids)
        if is_continuous and elapsed_s > 0:
            velocity = np.subtract(pose.next_crop[:2], track.pose.next_crop[:2]) / elapsed_s
            track.velocity += min(1, _CONFIG.velocity_smoothing_per_s * elapsed_s) * (
                velocity - track.velocity
            )
        track.appearance += min(_CONFIG.max_appearance_smoothing, elapsed_s) * (appearance - track.appearance)
        track.pose, track.updated_s = pose, at_s

    def _allocate_number(self, visible_numbers: Collection[int]) -> int:
        """Return the lowest unused number, or else the longest lost one outside `visible_numbers`."""
        numbers = [number for number in range(1, self._max_performers + 1) if number not in visible_numbers]
        tracks = self.tracks_by_number
        return min(numbers, key=lambda number: tracks[number].updated_s if number in tracks else -math.inf)

    def _renumber_from_left(self, numbers: Collection[int]) -> None:
        tracks = sorted(
            (self.tracks_by_number[number] for number in numbers), key=lambda track: track.pose.next_crop.x
        )
        for number, track in zip(sorted(numbers), tracks, strict=True):
            track.number, self.tracks_by_number[number] = number, track


def _compute_cost(track: Track, pose: PoseEstimate, appearance: FloatArray, at_s: float) -> float:
    """Return the cost of matching `pose`, with the descriptor `appearance`, to `track` at `at_s`.

    The weight of the position decays with the time since the track's last update.
    """
    decay = 1 + _CONFIG.position_decay_per_s * (at_s - track.updated_s)
    position_cost = _CONFIG.position_weight * (track.measure_prediction_error(pose, at_s) / decay)
    if position_cost >= _CONFIG.max_cost:
        return math.inf
    return position_cost + _CONFIG.appearance_weight * measure_appearance_distance(
        appearance, track.appearance
    )
