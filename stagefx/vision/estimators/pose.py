"""The pose model: from a crop around one person to their keypoints and their next crop."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stagefx.core.arrays import FloatArray, ImageArray
from stagefx.core.joints import JOINT_NAMES, LIMB_JOINTS
from stagefx.core.silhouette import Silhouette
from stagefx.inference.model_store import fetch_model
from stagefx.inference.sessions import SessionConfig, open_session
from stagefx.vision.estimators.detector import Detection, apply_sigmoid
from stagefx.vision.estimators.segmentation import create_silhouette
from stagefx.vision.preprocessing.crops import RotatedCrop, preprocess_crops
from stagefx.vision.preprocessing.person_masks import BodyRegion, PersonMask


@dataclass(frozen=True)
class PoseEstimationConfig:
    """The tuning values of the pose model's preprocessing and postprocessing."""

    crop_scale: float = 2.5
    """A crop's side, relative to the distance from the hip centre to the top of the body."""
    refinement_radius: int = 3
    """The radius, in heatmap cells, of the window whose centroid refines a keypoint."""
    min_refinement_score: float = 0.5
    """A keypoint is refined only if the heatmap's peak in that window exceeds this."""


_CONFIG = PoseEstimationConfig()
_INPUT_SIZE_PX = 256
_HEATMAP_SIZE = 64
_JOINT_COUNT = len(JOINT_NAMES)
_ALIGNMENT_LANDMARKS = [33, 34]
"""The model's extra landmarks that define the next crop: the hip centre and the top of the body."""
_WINDOW_OFFSETS = np.arange(-_CONFIG.refinement_radius, _CONFIG.refinement_radius + 1)
_HEATMAP_CHANNELS = np.arange(_JOINT_COUNT)[:, None, None]


@dataclass(frozen=True, slots=True)
class PoseEstimate:
    """The pose model's output for one crop. It may be a false positive, and has no identity."""

    keypoints: FloatArray
    """A row for each of `JOINT_NAMES`: x and y in frame pixels, then confidence."""
    world_keypoints: FloatArray
    presence_score: float
    heatmap_scores: FloatArray
    """The heatmap's peak near each keypoint. The regressed confidence is high even on noise."""
    crop: RotatedCrop
    """The model's input."""
    next_crop: RotatedCrop
    """The crop that is aligned with this pose."""
    silhouette: Silhouette | None = None

    @property
    def quality(self) -> float:
        """The presence score times the mean heatmap score of the limb joints, from 0 to 1."""
        return self.presence_score * float(self.heatmap_scores[LIMB_JOINTS].mean())

    @property
    def region(self) -> BodyRegion:
        """The approximate area that the person covers in the frame."""
        return BodyRegion(self.keypoints[:, :2], self.next_crop.side_px)

    def measure_distance(self, other: PoseEstimate) -> float:
        """Return the distance from this person's hips to those of `other`, relative to the larger crop."""
        side_px = max(self.next_crop.side_px, other.next_crop.side_px)
        return math.dist(self.next_crop[:2], other.next_crop[:2]) / side_px


def compute_person_crop(detection: Detection) -> RotatedCrop:
    """Return the pose model's input crop for the person detector's `detection`."""
    return RotatedCrop.from_points(detection.keypoints[0], detection.keypoints[1], _CONFIG.crop_scale)


class PoseEstimator:
    """Runs the pose model, with its segmentation head if `with_silhouette`."""

    def __init__(self, session_config: SessionConfig, with_silhouette: bool = False) -> None:
        self.session = open_session(
            fetch_model("pose_with_mask" if with_silhouette else "pose"), session_config
        )

    def estimate_poses(
        self, image: ImageArray, crops: Sequence[RotatedCrop], masks: Sequence[PersonMask] | None = None
    ) -> list[PoseEstimate]:
        """Return one estimate for each of `crops` of `image`, from one batched inference.

        `masks` gives the people to remove from each crop.
        """
        if not crops:
            return []
        outputs = self.session(preprocess_crops(image, crops, _INPUT_SIZE_PX, masks=masks))
        return [
            _postprocess_outputs(image, crop, *heads) for crop, *heads in zip(crops, *outputs, strict=True)
        ]


def _postprocess_outputs(
    image: ImageArray,
    crop: RotatedCrop,
    landmarks: FloatArray,
    presence: FloatArray,
    world_landmarks: FloatArray,
    heatmaps: FloatArray,
    mask_logits: FloatArray | None = None,
) -> PoseEstimate:
    landmarks = landmarks.reshape(-1, 5)  # x, y, depth, visibility logit, presence logit
    points, heatmap_scores = _refine_keypoints(landmarks[:_JOINT_COUNT, :2], heatmaps)
    confidences = apply_sigmoid(landmarks[:_JOINT_COUNT, 3])
    keypoints = np.column_stack([crop.map_to_frame(points, _INPUT_SIZE_PX), confidences])
    cos, sin = math.cos(crop.rotation_rad), math.sin(crop.rotation_rad)
    rotation = np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])
    world_keypoints = world_landmarks.reshape(-1, 3)[:_JOINT_COUNT] @ rotation
    center, top = crop.map_to_frame(landmarks[_ALIGNMENT_LANDMARKS, :2], _INPUT_SIZE_PX)
    next_crop = RotatedCrop.from_points(center, top, _CONFIG.crop_scale)
    silhouette = None if mask_logits is None else create_silhouette(image, crop, mask_logits)
    return PoseEstimate(
        keypoints, world_keypoints, float(presence[0]), heatmap_scores, crop, next_crop, silhouette
    )


def _refine_keypoints(points: FloatArray, heatmaps: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return `points` moved to the local centroids of `heatmaps` where those are strong, and the peaks."""
    cell_size_px = _INPUT_SIZE_PX / _HEATMAP_SIZE
    cells = np.clip((points / cell_size_px).astype(int)[:, :, None] + _WINDOW_OFFSETS, 0, _HEATMAP_SIZE - 1)
    columns, rows = cells[:, 0, None, :], cells[:, 1, :, None]
    scores = apply_sigmoid(heatmaps[_HEATMAP_CHANNELS, rows, columns]) + 1e-9
    moments = np.stack([(scores * coordinates).sum((1, 2)) for coordinates in (columns, rows)], 1)
    centroids, peaks = moments / scores.sum((1, 2))[:, None], scores.max((1, 2))
    return np.where(peaks[:, None] > _CONFIG.min_refinement_score, centroids * cell_size_px, points), peaks
