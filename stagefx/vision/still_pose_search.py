"""The exhaustive search for every person in a single image."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import batched

from stagefx.core.arrays import ImageArray
from stagefx.core.limits import MAX_PERFORMERS
from stagefx.vision.estimators.detector import Detection, SingleShotDetector
from stagefx.vision.estimators.pose import PoseEstimate, PoseEstimator
from stagefx.vision.preprocessing.crops import RotatedCrop
from stagefx.vision.preprocessing.tiles import build_tile_pyramid, build_tile_row
from stagefx.vision.tracking.proposals import (
    compute_prominence,
    create_person_mask,
    detect_proposals,
    is_same_person,
    verify_proposals,
)


@dataclass(frozen=True)
class StillPoseSearchConfig:
    """The tuning values of `StillPoseSearch`. Qualities are `PoseEstimate.quality`."""

    sufficient_quality: float = 0.65
    """The search for the first person stops at the first pyramid level with a pose of this quality."""
    tile_batch_size: int = 4
    max_proposals_per_level: int = 8
    window_scales: tuple[float, ...] = (1.25, 0.85, 0.6)
    """The sides of the pose model's sliding windows, relative to the image's height."""
    window_stride_ratio: float = 0.25
    """The largest distance between adjacent windows, relative to their side."""
    max_window_step_count: int = 20
    min_window_qualities: tuple[float, ...] = (0.05, 0.2, 0.3, 0.45)
    """The quality that a window must reach in each successive alignment."""
    min_masked_quality: float = 0.4
    """A further pose is a duplicate if it falls below this once the people before it are masked."""
    partner_tile_scale: float = 1.2
    """The side of the tiles that are searched for partners, relative to the first person's crop."""
    max_partner_pass_count: int = 3
    min_partner_size_ratio: float = 0.6
    """A person whose crop is smaller than this, relative to the most prominent one's, is a spectator."""


_CONFIG = StillPoseSearchConfig()


class StillPoseSearch:
    """Finds people in independent images with the person `detector` and the pose `estimator`."""

    def __init__(self, detector: SingleShotDetector, estimator: PoseEstimator) -> None:
        self._detector, self._estimator = detector, estimator

    def find_poses(self, image: ImageArray) -> list[PoseEstimate]:
        """Return one pose for each person in `image`, most prominent first, without distant spectators."""
        candidates = self._search_pyramid(image)
        if all(pose.quality < _CONFIG.min_window_qualities[-1] for pose in candidates):
            candidates += self._search_windows(image)
        if not candidates:
            return []
        poses = self._add_partners(image, self._remove_duplicates(image, candidates))
        poses = _sort_by_prominence(poses, image.shape[1])
        min_side_px = _CONFIG.min_partner_size_ratio * poses[0].next_crop.side_px
        return [pose for pose in poses if pose.next_crop.side_px >= min_side_px]

    def _search_pyramid(self, image: ImageArray) -> list[PoseEstimate]:
        """Return the detected poses in `image`, with duplicates. Finer tiles are searched only if needed."""
        height, width = image.shape[:2]
        (full_tile,), *finer_levels = build_tile_pyramid(width, height)
        rotated_tiles = [full_tile._replace(rotation_rad=quarter * math.pi / 2) for quarter in (1, 2, 3)]
        poses: list[PoseEstimate] = []
        for tiles in ([full_tile], rotated_tiles, *finer_levels):
            poses += verify_proposals(self._estimator, image, self._detect_proposals(image, tiles, ()), ())
            if any(pose.quality >= _CONFIG.sufficient_quality for pose in poses):
                break
        return poses

    def _search_windows(self, image: ImageArray) -> list[PoseEstimate]:
        """Return the poses on which sliding windows across `image` converge, with duplicates.

        The detector looks for a face, so it misses a silhouette, a back view or a head that is thrown back.
        """
        height, width = image.shape[:2]
        crops = []
        for scale in _CONFIG.window_scales:
            step_count = math.ceil(width / (_CONFIG.window_stride_ratio * scale * height))
            step_count = min(max(2, step_count), _CONFIG.max_window_step_count)
            crops += [
                RotatedCrop(width * step / step_count, height / 2, scale * height)
                for step in range(1, step_count)
            ]
        poses: list[PoseEstimate] = []
        for min_quality in _CONFIG.min_window_qualities:
            poses = [
                pose
                for batch in batched(crops, _CONFIG.tile_batch_size, strict=False)
                for pose in self._estimator.estimate_poses(image, batch)
                if pose.quality >= min_quality
            ]
            crops = [pose.next_crop for pose in poses]
        return poses

    def _remove_duplicates(self, image: ImageArray, candidates: Sequence[PoseEstimate]) -> list[PoseEstimate]:
        """Return one of `candidates` for each person in `image`, most prominent first.

        Two fits of one body can differ in every joint, so each further one must survive masking the others.
        """
        distinct_poses: list[PoseEstimate] = []
        for pose in sorted(candidates, key=lambda pose: -pose.quality):
            if not any(is_same_person(pose, other) for other in distinct_poses):
                distinct_poses.append(pose)
        first_pose, *further_poses = _sort_by_prominence(distinct_poses, image.shape[1])
        poses = [first_pose]
        for candidate in further_poses:
            (pose,) = self._estimator.estimate_poses(
                image, [candidate.next_crop], [create_person_mask(poses)]
            )
            if pose.quality >= _CONFIG.min_masked_quality and not any(
                is_same_person(pose, other) for other in poses
            ):
                poses.append(pose)
        return poses

    def _add_partners(self, image: ImageArray, known_poses: Sequence[PoseEstimate]) -> list[PoseEstimate]:
        """Return `known_poses` and the people who are detected in `image` once those are masked.

        The detector tends to report only one person in a tile.
        """
        height, width = image.shape[:2]
        crop, poses = known_poses[0].next_crop, list(known_poses)
        tiles = build_tile_row(width, height, crop.y, _CONFIG.partner_tile_scale * crop.side_px)
        for _ in range(_CONFIG.max_partner_pass_count):
            known_count = len(poses)
            for proposal in self._detect_proposals(image, tiles, poses):
                poses += verify_proposals(self._estimator, image, [proposal], poses)
            if len(poses) == known_count or len(poses) >= MAX_PERFORMERS:
                break
        return poses

    def _detect_proposals(
        self, image: ImageArray, tiles: Sequence[RotatedCrop], known_poses: Sequence[PoseEstimate]
    ) -> list[Detection]:
        """Return the best detections in `tiles` of `image`, except for `known_poses`."""
        proposals = [
            proposal
            for batch in batched(tiles, _CONFIG.tile_batch_size, strict=False)
            for proposal in detect_proposals(self._detector, image, batch, known_poses)
        ]
        return sorted(proposals, key=lambda proposal: -proposal.score)[: _CONFIG.max_proposals_per_level]


def _sort_by_prominence(poses: Sequence[PoseEstimate], frame_width: int) -> list[PoseEstimate]:
    return sorted(
        poses, key=lambda pose: -(pose.quality**2) * compute_prominence(pose.next_crop, frame_width)
    )
