"""What a dancer's images say about the backgrounds that suit them: costume colours and settings."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial

import cv2
import numpy as np

from stagefx.backgrounds.embedding.cache import load_or_compute
from stagefx.backgrounds.embedding.extractors import SIGLIP_EXTRACTOR
from stagefx.backgrounds.embedding.image_index import ImageIndex, IndexedImage, index_files, list_source_files
from stagefx.backgrounds.semantics.dance_styles import infer_settings
from stagefx.core.arrays import FloatArray, ImageArray
from stagefx.core.joints import JOINT_INDEX
from stagefx.core.progress import ProgressCallback
from stagefx.vision.still_image_estimator import StillImageEstimator


@dataclass(frozen=True)
class CostumeSamplingConfig:
    """Tuning values for sampling the colours of a costume."""

    max_image_count: int = 12
    image_side_px: int = 384
    pixels_per_image: int = 64
    thigh_width_ratio: float = 0.3
    """Relative to the length of the torso."""


_CONFIG = CostumeSamplingConfig()
_TORSO_JOINTS = [JOINT_INDEX[name] for name in ("left_shoulder", "right_shoulder", "right_hip", "left_hip")]
_THIGH_JOINTS = [[JOINT_INDEX[f"{side}_hip"], JOINT_INDEX[f"{side}_knee"]] for side in ("left", "right")]


@dataclass
class DancerProfile:
    """The profile of the dancer in `examples`. Each part is computed on first use."""

    examples: ImageIndex
    progress: ProgressCallback

    @cached_property
    def settings(self) -> Mapping[str, float]:
        """The scenes that suit the dancer's styles, with weights up to 1."""
        paths = list_source_files(self.examples.images)
        index = index_files(paths, SIGLIP_EXTRACTOR, "Reading the dancer's photos", [], self.progress)
        return infer_settings(index.get_embeddings())

    @cached_property
    def costume_pixels_by_image(self) -> Mapping[IndexedImage, ImageArray]:
        """RGB rows from the costume in a sample of the examples, or from their centres if none has a pose."""
        images = sorted(self.examples.images, key=lambda image: image.id)[: _CONFIG.max_image_count]
        estimator = StillImageEstimator()
        records = {
            image: load_or_compute(("costume", image.id), partial(_sample_costume, image, estimator))
            for image in images
        }
        posed_images = [image for image in images if records[image]["has_pose"]]
        return {image: records[image]["pixels"] for image in posed_images or images}

    @cached_property
    def costume_pixels(self) -> ImageArray:
        """All the rows of `costume_pixels_by_image`."""
        return np.vstack(list(self.costume_pixels_by_image.values()))


def _sample_costume(source: IndexedImage, estimator: StillImageEstimator) -> dict[str, ImageArray | bool]:
    """Return a cache record with `pixels` of the main person that `estimator` finds in `source`."""
    image = np.asarray(source.open(_CONFIG.image_side_px).convert("RGB"))
    height, width = image.shape[:2]
    mask = np.zeros((height, width), np.uint8)
    if poses := estimator.estimate_poses(np.ascontiguousarray(image[..., ::-1])):
        _draw_costume_region(mask, poses[0].keypoints[:, :2])
    has_pose = bool(mask.any())
    pixels = (
        image[mask > 0] if has_pose else image[height // 3 :, width // 3 : 1 + 2 * width // 3].reshape(-1, 3)
    )
    return {"pixels": np.random.default_rng(0).choice(pixels, _CONFIG.pixels_per_image), "has_pose": has_pose}


def _draw_costume_region(mask: ImageArray, keypoints: FloatArray) -> None:
    """Set the pixels of `mask` that the torso and the thighs of `keypoints` cover."""
    points = keypoints.astype(np.int32)
    torso = points[_TORSO_JOINTS]
    cv2.fillConvexPoly(mask, cv2.convexHull(torso), 1)
    thickness_px = _CONFIG.thigh_width_ratio * np.linalg.norm(torso[:2].mean(0) - torso[2:].mean(0))
    cv2.polylines(mask, list(points[_THIGH_JOINTS]), False, 1, max(1, round(thickness_px)))
