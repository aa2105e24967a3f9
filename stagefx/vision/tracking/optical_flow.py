"""Propagation of keypoints over a few frames by optical flow, at a twentieth of the pose model's cost."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from stagefx.core.arrays import ImageArray
from stagefx.core.joints import JOINT_INDEX, LIMB_JOINTS
from stagefx.vision.estimators.pose import PoseEstimate
from stagefx.vision.preprocessing.crops import RotatedCrop, extract_crop


@dataclass(frozen=True)
class OpticalFlowConfig:
    """The tuning values of Lucas-Kanade propagation. Pixels are those of the patch."""

    patch_size_px: int = 128
    window_size_px: int = 11
    max_pyramid_level: int = 1
    max_iteration_count: int = 6
    convergence_px: float = 0.05
    max_keyframe_age_s: float = 0.11
    """The pose model runs at least this often."""
    min_keyframe_quality: float = 0.45
    max_displacement_px: float = 3.0
    max_residual_ratio: float = 0.12
    """The largest intensity error around a displaced joint, relative to the patch's intensity range."""


_CONFIG = OpticalFlowConfig()
_TERMINATION_CRITERIA = (
    cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS,
    _CONFIG.max_iteration_count,
    _CONFIG.convergence_px,
)
_FLOW_JOINTS = [*LIMB_JOINTS, JOINT_INDEX["nose"]]
"""The joints at which flow is computed. Every other joint moves with one of them."""
_PARENT_PARTS = {"pinky": "wrist", "index": "wrist", "thumb": "wrist", "heel": "ankle", "toe": "ankle"}


def _find_flow_index(joint_name: str) -> int:
    """Return the index in `_FLOW_JOINTS` of the joint whose displacement `joint_name` takes."""
    side, _, part = joint_name.partition("_")
    joint = JOINT_INDEX.get(f"{side}_{_PARENT_PARTS.get(part, part)}")
    return _FLOW_JOINTS.index(joint if joint in _FLOW_JOINTS else JOINT_INDEX["nose"])


_FLOW_INDEXES = [_find_flow_index(name) for name in JOINT_INDEX]
_HIP_FLOW_INDEXES = [_find_flow_index("left_hip"), _find_flow_index("right_hip")]


@dataclass(frozen=True, slots=True)
class Keyframe:
    """A pose from the model, with a greyscale patch of the frame in which it was estimated."""

    pose: PoseEstimate
    at_s: float
    patch: ImageArray

    def propagate_pose(self, image: ImageArray, at_s: float) -> PoseEstimate | None:
        """Return the pose displaced to `image` at `at_s`, or None if the pose model must run.

        The model must run if the keyframe is older than `max_keyframe_age_s` or below `min_keyframe_quality`,
        or if a joint's flow fails or exceeds `max_displacement_px` or `max_residual_ratio`.
        """
        pose, crop = self.pose, self.pose.next_crop
        if (
            not 0 <= at_s - self.at_s <= _CONFIG.max_keyframe_age_s
            or pose.quality < _CONFIG.min_keyframe_quality
        ):
            return None
        to_frame = crop.get_affine_to_frame(_CONFIG.patch_size_px)
        patch_points = cv2.transform(
            pose.keypoints[None, _FLOW_JOINTS, :2], cv2.invertAffineTransform(to_frame)
        )
        start_points = np.clip(patch_points[0], 0, _CONFIG.patch_size_px - 1).astype(np.float32)
        end_points, statuses, residuals = cv2.calcOpticalFlowPyrLK(
            self.patch,
            _extract_patch(image, crop),
            start_points,
            start_points.copy(),
            winSize=(_CONFIG.window_size_px,) * 2,
            maxLevel=_CONFIG.max_pyramid_level,
            criteria=_TERMINATION_CRITERIA,
            minEigThreshold=0,
        )
        patch_displacements = end_points - start_points
        intensity_range = int(self.patch.max()) - int(self.patch.min())
        if (
            not statuses.all()
            or np.abs(patch_displacements).max() > _CONFIG.max_displacement_px
            or residuals.max() > _CONFIG.max_residual_ratio * intensity_range
        ):
            return None
        displacements = patch_displacements @ to_frame[:, :2].T
        keypoints = pose.keypoints.copy()
        keypoints[:, :2] += displacements[_FLOW_INDEXES]
        next_crop = crop.translate_by(*displacements[_HIP_FLOW_INDEXES].mean(axis=0).tolist())
        return replace(pose, keypoints=keypoints, next_crop=next_crop)


def create_keyframe(image: ImageArray, pose: PoseEstimate, at_s: float) -> Keyframe:
    """Return the keyframe of `pose`, which was estimated in `image` at `at_s`."""
    return Keyframe(pose, at_s, _extract_patch(image, pose.next_crop))


def _extract_patch(image: ImageArray, crop: RotatedCrop) -> ImageArray:
    return np.asarray(cv2.cvtColor(extract_crop(image, crop, _CONFIG.patch_size_px), cv2.COLOR_BGR2GRAY))
