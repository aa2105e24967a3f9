"""Multi-person tracking: each performer's keypoints give their crop in the next frame."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import cv2

from stagefx.core.arrays import ImageArray
from stagefx.core.normalized_rect import FULL_FRAME, NormalizedRect
from stagefx.core.observations import VisionRequirements
from stagefx.core.performer import Performer, PixelKeypoints, create_tracked_performer
from stagefx.inference.sessions import DEFAULT_SESSION_CONFIG, SessionConfig
from stagefx.vision.estimators.detector import PERSON_DETECTOR, SingleShotDetector
from stagefx.vision.estimators.pose import PoseEstimate, PoseEstimator, compute_person_crop
from stagefx.vision.preprocessing.crops import RotatedCrop
from stagefx.vision.preprocessing.person_masks import PersonMask
from stagefx.vision.preprocessing.tiles import TileScheduler
from stagefx.vision.tracking.association import Track, TrackAssociator
from stagefx.vision.tracking.hand_tracker import HandTracker
from stagefx.vision.tracking.occlusion import find_partners, resolve_occlusions
from stagefx.vision.tracking.optical_flow import Keyframe, create_keyframe
from stagefx.vision.tracking.proposals import (
    compute_prominence,
    detect_proposals,
    is_same_person,
    verify_proposals,
)

type ProjectionTest = Callable[[ImageArray, PoseEstimate, float], bool]
"""Returns whether a pose in an image is projected, given how high it may have jumped in pixels."""


@dataclass(frozen=True)
class TrackerConfig:
    """The tuning values of `PerformerTracker`. Ratios are relative to the side of a performer's crop."""

    min_presence_score: float = 0.5
    min_quality: float = 0.15
    """A track is lost below this `PoseEstimate.quality`, or below `min_presence_score`."""
    min_partner_distance_ratio: float = 0.07
    """If two performers' hips are closer, one covers the other, and only the better pose is kept."""
    max_crop_offset: float = 0.15
    """If the estimated crop differs more than this from the input crop, inference is repeated."""
    max_jump_ratio: float = 0.3
    """How far above the floor a performer who is already tracked may be."""
    search_margin: float = 0.3
    """The stage area may mark only the floor, so the search extends this fraction of the frame above it."""
    empty_stage_tile_count: int = 3
    """The number of tiles searched per frame while nobody is tracked. Otherwise it is 1."""
    lost_search_duration_s: float = 1.0
    """How long the predicted position of a lost track has priority in the search."""
    lost_tile_ratio: float = 1.3
    """The side of the tile around that position."""
    scheduled_tile_period: int = 3
    """While a track is lost and another is visible, one search in this many still takes a scheduled tile."""
    max_visible_offset_ratio: float = 0.03
    """A track is not lost if a pose lies this close to its predicted position."""


_CONFIG = TrackerConfig()
_BODY_ONLY = VisionRequirements()


class PerformerTracker:
    """Tracks up to `max_performers` whose feet are in `stage` and in none of `excluded_areas`.

    The models that `max_requirements` needs are loaded and warmed at construction. A pose for which
    `is_projected` returns True is ignored.
    """

    def __init__(
        self,
        max_performers: int = 1,
        stage: NormalizedRect = FULL_FRAME,
        excluded_areas: Sequence[NormalizedRect] = (),
        session_config: SessionConfig = DEFAULT_SESSION_CONFIG,
        max_requirements: VisionRequirements = _BODY_ONLY,
        is_projected: ProjectionTest | None = None,
    ) -> None:
        cv2.setNumThreads(1)  # On crops this small, OpenCV's thread pool only competes with inference.
        self._max_performers, self._stage, self._excluded_areas = max_performers, stage, excluded_areas
        self._is_projected = is_projected
        self._detector = SingleShotDetector(PERSON_DETECTOR, session_config)
        self._detector.session.warm_up(_CONFIG.empty_stage_tile_count)
        self._estimator = self._mask_estimator = PoseEstimator(session_config)
        if max_requirements.silhouette:
            self._mask_estimator = PoseEstimator(session_config, with_silhouette=True)
        for estimator in {self._estimator, self._mask_estimator}:
            estimator.session.warm_up(max_performers)
        self._hand_tracker = HandTracker(session_config, max_performers) if max_requirements.hands else None
        self.provider = self._estimator.session.provider
        self._associator = TrackAssociator(max_performers)
        self._keyframes: dict[int, Keyframe] = {}
        self._search_count, self._frame_size = 0, (1, 1)
        self._set_frame_size(*self._frame_size)

    @property
    def hidden_numbers(self) -> list[int]:
        """The performers whom a partner covered in the latest frame. `track_frame` omits them."""
        return sorted(
            number for number, track in self._associator.tracks_by_number.items() if track.is_hidden
        )

    def track_frame(
        self, image: ImageArray, at_s: float, requirements: VisionRequirements = _BODY_ONLY
    ) -> list[Performer[PixelKeypoints]]:
        """Return the performers in `image` at `at_s`, by number, with what `requirements` asks for."""
        if image.shape[1::-1] != self._frame_size:
            self._set_frame_size(*image.shape[1::-1])
        estimator = self._mask_estimator if requirements.silhouette else self._estimator
        # Optical flow cannot propagate a mask, and a GPU runs the model faster than the CPU computes flow.
        should_propagate = self.provider == "CPU" and not requirements.silhouette
        propagated = self._propagate_poses(image, at_s) if should_propagate else {}
        poses, source_tracks = self._update_poses(estimator, image, at_s, propagated)
        if len(poses) < self._max_performers and (requirements.search or not poses):
            new_poses = self._search_frame(estimator, image, at_s, poses)
            poses, source_tracks = poses + new_poses, source_tracks + [None] * len(new_poses)
        self._associator.assign_poses(image, poses, source_tracks, at_s)
        tracks = self._associator.visible_tracks
        poses_by_track = {track.track_id: track.pose for track in tracks}
        self._update_keyframes(image, at_s, poses_by_track if should_propagate else {}, propagated)
        poses_by_number = resolve_occlusions(image, self._associator.tracks_by_number.values(), at_s)
        tracks = [track for track in tracks if not track.is_hidden]
        hands = {}
        if self._hand_tracker and requirements.hands:
            hands = self._hand_tracker.track_hands(
                image, {track.track_id: poses_by_number[track.number] for track in tracks}
            )
        return [
            create_tracked_performer(
                track.number,
                track.track_id,
                PixelKeypoints(
                    poses_by_number[track.number].keypoints,
                    track.pose.world_keypoints,
                    self._frame_size,
                    hands.get(track.track_id, {}),
                ),
                track.pose.silhouette,
            )
            for track in tracks
        ]

    def _set_frame_size(self, width: int, height: int) -> None:
        """Rescale the tracks to `width` and `height`, since the decode scale changes during a show."""
        for track in self._associator.tracks_by_number.values():
            track.scale_coordinates(width / self._frame_size[0])
        self._frame_size = (width, height)
        search_area = self._stage._replace(top=max(0, self._stage.top - _CONFIG.search_margin))
        self._tile_scheduler = TileScheduler(width, height, search_area)
        self._keyframes = {}

    def _propagate_poses(self, image: ImageArray, at_s: float) -> dict[int, PoseEstimate]:
        """Return, by track ID, the poses that optical flow can propagate to `image` at `at_s`."""
        return {
            track_id: pose
            for track_id, keyframe in self._keyframes.items()
            if (pose := keyframe.propagate_pose(image, at_s))
        }

    def _update_keyframes(
        self,
        image: ImageArray,
        at_s: float,
        poses: Mapping[int, PoseEstimate],
        propagated: Mapping[int, PoseEstimate],
    ) -> None:
        """Store a keyframe of `image` at `at_s` for each of `poses`, unless that pose is in `propagated`."""
        self._keyframes = {
            track_id: self._keyframes[track_id]
            if propagated.get(track_id) is pose
            else create_keyframe(image, pose, at_s)
            for track_id, pose in poses.items()
        }

    def _update_poses(
        self, estimator: PoseEstimator, image: ImageArray, at_s: float, propagated: Mapping[int, PoseEstimate]
    ) -> tuple[list[PoseEstimate], list[Track | None]]:
        """Return each visible track's pose in `image` at `at_s`, and its source track, None if ambiguous.

        `estimator` runs for the tracks that are not in `propagated`.
        """
        tracks = self._associator.visible_tracks
        candidates = [(propagated[track.track_id], track) for track in tracks if track.track_id in propagated]
        moving_tracks = [track for track in tracks if track.track_id not in propagated]
        crops = [track.predict_crop(at_s) for track in moving_tracks]
        masks = [_create_partner_mask(track, tracks, at_s) for track in moving_tracks]
        candidates += zip(_estimate_with_retry(estimator, image, crops, masks), moving_tracks, strict=True)

        poses: list[PoseEstimate] = []
        source_tracks: list[Track | None] = []
        for pose, track in sorted(candidates, key=lambda candidate: -candidate[0].quality):
            is_weak = pose.presence_score < _CONFIG.min_presence_score or pose.quality < _CONFIG.min_quality
            if is_weak or not self._is_performer(image, pose, _CONFIG.max_jump_ratio):
                continue
            duplicate_index = next((i for i, kept in enumerate(poses) if _is_duplicate(pose, kept)), None)
            if duplicate_index is None:
                poses.append(pose)
                source_tracks.append(track)
            else:
                source_tracks[duplicate_index] = None  # Two crops converged on one person of either track.
        return poses, source_tracks

    def _search_frame(
        self, estimator: PoseEstimator, image: ImageArray, at_s: float, tracked_poses: list[PoseEstimate]
    ) -> list[PoseEstimate]:
        """Return the poses that `estimator` finds in tiles of `image` at `at_s`, except `tracked_poses`."""
        tiles = self._select_search_tiles(image, at_s, tracked_poses)
        proposals = [
            proposal
            for proposal in detect_proposals(self._detector, image, tiles, tracked_poses)
            if self._stage._replace(top=0).contains_point(*proposal.keypoints[0] / self._frame_size)
        ]
        width = self._frame_size[0]
        proposals.sort(
            key=lambda proposal: -proposal.score * compute_prominence(compute_person_crop(proposal), width)
        )
        missing_count = self._max_performers - len(tracked_poses)
        # The second batch keeps a person who is always rejected from hiding a performer permanently.
        for batch in (proposals[:missing_count], proposals[missing_count : 2 * missing_count]):
            poses = verify_proposals(
                estimator, image, batch, tracked_poses, lambda pose: self._is_performer(image, pose)
            )
            if poses:
                return poses
        return []

    def _select_search_tiles(
        self, image: ImageArray, at_s: float, tracked_poses: Sequence[PoseEstimate]
    ) -> list[RotatedCrop]:
        self._search_count += 1
        lost_crops = [
            track.predict_crop(at_s)
            for track in self._associator.tracks_by_number.values()
            if (track.is_hidden or at_s - track.updated_s < _CONFIG.lost_search_duration_s)
            and not any(
                track.measure_prediction_error(pose, at_s) < _CONFIG.max_visible_offset_ratio
                for pose in tracked_poses
            )
        ]
        tiles = []
        if lost_crops and (not tracked_poses or self._search_count % _CONFIG.scheduled_tile_period):
            crop = lost_crops[self._search_count % len(lost_crops)]
            tiles.append(crop._replace(side_px=_CONFIG.lost_tile_ratio * crop.side_px, rotation_rad=0))
        tile_count = 1 if tracked_poses else _CONFIG.empty_stage_tile_count
        return tiles + self._tile_scheduler.select_tiles(image, tile_count - len(tiles))

    def _is_performer(self, image: ImageArray, pose: PoseEstimate, jump_ratio: float = 0.0) -> bool:
        """Return whether `pose` is a real person on the stage, up to `jump_ratio` crop sides above the floor.

        The feet decide the position, since the body of a dancer in front of the screen overlaps it.
        """
        keypoints = PixelKeypoints(pose.keypoints, pose.world_keypoints, self._frame_size)
        x, y = keypoints.normalize_joints().compute_floor_position()
        jump_height_px = jump_ratio * pose.next_crop.side_px
        is_on_stage = any(
            self._stage.contains_point(x, floor_y)
            and not any(area.contains_point(x, floor_y) for area in self._excluded_areas)
            for floor_y in (y, y + jump_height_px / self._frame_size[1])
        )
        return is_on_stage and not (self._is_projected and self._is_projected(image, pose, jump_height_px))


def _is_duplicate(pose: PoseEstimate, other: PoseEstimate) -> bool:
    """Return whether `pose` and `other` are of one person, or each of one half of a person."""
    return pose.measure_distance(other) < _CONFIG.min_partner_distance_ratio or is_same_person(pose, other)


def _create_partner_mask(track: Track, tracks: Sequence[Track], at_s: float) -> PersonMask:
    """Return the mask that removes the partners among `tracks` from the crop of `track` at `at_s`."""
    partner_regions = [partner.predict_region(at_s) for partner in find_partners(track, tracks)]
    return PersonMask(partner_regions, [track.predict_region(at_s)] if partner_regions else [])


def _estimate_with_retry(
    estimator: PoseEstimator, image: ImageArray, crops: Sequence[RotatedCrop], masks: Sequence[PersonMask]
) -> list[PoseEstimate]:
    """Run `estimator` on `crops` of `image` with `masks`, and again where the crop was misaligned.

    That happens after a leap or a video cut, and a second inference is better than a frame of bad keypoints.
    """
    poses = estimator.estimate_poses(image, crops, masks)
    retry_indexes = [
        index
        for index, pose in enumerate(poses)
        if pose.crop.measure_offset(pose.next_crop) > _CONFIG.max_crop_offset
    ]
    retries = estimator.estimate_poses(
        image, [poses[index].next_crop for index in retry_indexes], [masks[index] for index in retry_indexes]
    )
    for index, retry in zip(retry_indexes, retries, strict=True):
        poses[index] = max(poses[index], retry, key=lambda pose: pose.quality)
    return poses
