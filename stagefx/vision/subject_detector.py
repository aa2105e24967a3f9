"""Finding the subject of a trained CNN in a single image."""

import math
from dataclasses import dataclass
from functools import cached_property

from stagefx.core.arrays import ImageArray
from stagefx.inference.sessions import SessionConfig
from stagefx.storage.formats.model_metadata import CnnPart
from stagefx.vision.estimators.detector import PERSON_DETECTOR, SingleShotDetector
from stagefx.vision.estimators.hands import compute_hand_crop
from stagefx.vision.estimators.pose import PoseEstimate, PoseEstimator
from stagefx.vision.preprocessing.crops import RotatedCrop
from stagefx.vision.preprocessing.subject_crops import compute_body_crop
from stagefx.vision.preprocessing.tiles import build_tile_pyramid
from stagefx.vision.still_image_estimator import StillImageEstimator
from stagefx.vision.tracking.proposals import compute_prominence, detect_proposals, verify_proposals


@dataclass(frozen=True)
class SubjectDetectionConfig:
    """The tuning values of `SubjectDetector`."""

    sufficient_quality: float = 0.5
    """The search stops at the first pyramid level with a pose of this `PoseEstimate.quality`."""
    max_proposals_per_level: int = 2


_CONFIG = SubjectDetectionConfig()


class SubjectDetector:
    """Finds the most prominent body or hand in independent images. Each model is loaded on first use.

    Bodies are searched as the live tracker does, and not exhaustively, so that a costume which defeats the
    tracker in a show also counts as undetected in training and evaluation.
    """

    def __init__(self, session_config: SessionConfig) -> None:
        self._session_config = session_config
        self._still_estimator = StillImageEstimator(session_config=session_config)

    @cached_property
    def _person_detector(self) -> SingleShotDetector:
        return SingleShotDetector(PERSON_DETECTOR, self._session_config)

    @cached_property
    def _pose_estimator(self) -> PoseEstimator:
        return PoseEstimator(self._session_config)

    def detect_crops(self, image: ImageArray, part: CnnPart) -> list[RotatedCrop]:
        """Return the crop of the most prominent `part` in `image`, or nothing if there is none.

        A second hand is included if it overlaps the first, as in a two-handed mudra.
        """
        if part == "hand":
            crops = [compute_hand_crop(hand) for hand in self._still_estimator.estimate_hands(image)]
            return [crop for crop in crops if math.dist(crop[:2], crops[0][:2]) < crops[0].side_px]
        pose = self._find_pose(image) if part == "body" else None
        return [compute_body_crop(pose.keypoints, image.shape[1::-1])] if pose else []

    def _find_pose(self, image: ImageArray) -> PoseEstimate | None:
        height, width = image.shape[:2]
        poses: list[PoseEstimate] = []
        for tiles in build_tile_pyramid(width, height):
            proposals = detect_proposals(self._person_detector, image, tiles, ())[
                : _CONFIG.max_proposals_per_level
            ]
            poses += verify_proposals(self._pose_estimator, image, proposals, ())
            if any(pose.quality >= _CONFIG.sufficient_quality for pose in poses):
                break
        return max(
            poses, key=lambda pose: pose.quality**2 * compute_prominence(pose.next_crop, width), default=None
        )
