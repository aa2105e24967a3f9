"""Two-stage person detection: the detector makes proposals, and the pose model's heatmaps verify them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from stagefx.core.arrays import ImageArray
from stagefx.core.joints import JOINT_INDEX, LIMB_JOINTS, MIRRORED_JOINTS
from stagefx.vision.estimators.detector import Detection, SingleShotDetector
from stagefx.vision.estimators.pose import PoseEstimate, PoseEstimator, compute_person_crop
from stagefx.vision.preprocessing.crops import RotatedCrop
from stagefx.vision.preprocessing.person_masks import PersonMask


@dataclass(frozen=True)
class ProposalConfig:
    """The tuning values for detecting, verifying and ranking people. Qualities are `PoseEstimate.quality`."""

    min_detection_score: float = 0.3
    min_face_distance_ratio: float = 0.7
    """A detection closer to another face, relative to its own size, is a duplicate."""
    min_coarse_quality: float = 0.12
    """The quality in the detector's crop that justifies a second inference."""
    min_quality: float = 0.25
    detection_score_weight: float = 0.5
    min_combined_score: float = 0.8
    """The minimum of the quality plus the weighted detection score."""
    max_joint_distance_ratio: float = 0.05
    """Two joints coincide if they are closer than this, relative to the crop's side."""
    min_coincident_fraction: float = 0.5
    """Two poses are of one person if this fraction of their limb joints coincide."""
    center_weight: float = 1.1
    """The factor of prominence at the centre of the frame. It falls by 1 towards either edge."""
    min_position_weight: float = 0.1


_CONFIG = ProposalConfig()
_MIRRORED_LIMB_JOINTS = [MIRRORED_JOINTS[joint] for joint in LIMB_JOINTS]


def create_person_mask(poses: Sequence[PoseEstimate]) -> PersonMask:
    """Return the mask that removes the people of `poses` from a model's input."""
    return PersonMask([pose.region for pose in poses])


def detect_proposals(
    detector: SingleShotDetector,
    image: ImageArray,
    tiles: Sequence[RotatedCrop],
    tracked_poses: Sequence[PoseEstimate],
) -> list[Detection]:
    """Return the best result of `detector` per face in `tiles` of `image`, except for `tracked_poses`."""
    faces = [pose.keypoints[JOINT_INDEX["nose"], :2] for pose in tracked_poses]
    proposals, mask = [], create_person_mask(tracked_poses)
    for detection in detector.detect_objects(image, tiles, _CONFIG.min_detection_score, mask):
        min_distance_px = _CONFIG.min_face_distance_ratio * detection.size_px
        if all(np.linalg.norm(detection.center - face) > min_distance_px for face in faces):
            faces.append(detection.center)
            proposals.append(detection)
    return proposals


def verify_proposals(
    estimator: PoseEstimator,
    image: ImageArray,
    proposals: Sequence[Detection],
    tracked_poses: Sequence[PoseEstimate],
    is_eligible: Callable[[PoseEstimate], bool] = lambda _: True,
) -> list[PoseEstimate]:
    """Return the poses of the `proposals` in `image` that pass `is_eligible` and are not in `tracked_poses`.

    `estimator` runs twice: the first inference only corrects the detector's coarse crop.
    `tracked_poses` are masked, or the model would fit them in place of the person beside them.
    """
    mask, coarse_crops = create_person_mask(tracked_poses), [*map(compute_person_crop, proposals)]
    coarse_poses = estimator.estimate_poses(image, coarse_crops, [mask] * len(proposals))
    candidates = [
        (proposal, pose.next_crop)
        for proposal, pose in zip(proposals, coarse_poses, strict=True)
        if pose.quality >= _CONFIG.min_coarse_quality
    ]
    poses = estimator.estimate_poses(image, [crop for _, crop in candidates], [mask] * len(candidates))
    verified_poses: list[PoseEstimate] = []
    for (proposal, _), pose in zip(candidates, poses, strict=True):
        combined_score = pose.quality + _CONFIG.detection_score_weight * proposal.score
        if (
            pose.quality >= _CONFIG.min_quality
            and combined_score >= _CONFIG.min_combined_score
            and is_eligible(pose)
            and not any(is_same_person(pose, other) for other in (*tracked_poses, *verified_poses))
        ):
            verified_poses.append(pose)
    return verified_poses


def is_same_person(pose: PoseEstimate, other: PoseEstimate) -> bool:
    """Return whether the limb joints of `pose` and `other` coincide, with left and right in either order."""
    if pose.measure_distance(other) > 1 / 2:
        return False
    side_px = max(pose.next_crop.side_px, other.next_crop.side_px)
    points, max_distance_px = pose.keypoints[LIMB_JOINTS, :2], _CONFIG.max_joint_distance_ratio * side_px
    return any(
        np.mean(np.linalg.norm(points - other.keypoints[joints, :2], axis=1) < max_distance_px)
        >= _CONFIG.min_coincident_fraction
        for joints in (LIMB_JOINTS, _MIRRORED_LIMB_JOINTS)
    )


def compute_prominence(crop: RotatedCrop, frame_width: int) -> float:
    """Return a rank for the person in `crop`, from its size and its position across `frame_width`.

    A central position outweighs size, since a bystander is usually nearer the camera and off to one side.
    """
    position_weight = _CONFIG.center_weight - abs(2 * crop.x / frame_width - 1)
    return crop.side_px**0.5 * max(_CONFIG.min_position_weight, position_weight)
