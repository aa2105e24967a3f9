"""The single-shot detectors for people and for palms."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from stagefx.core.arrays import FloatArray, ImageArray
from stagefx.inference.model_store import fetch_model
from stagefx.inference.sessions import SessionConfig, open_session
from stagefx.vision.preprocessing.crops import RotatedCrop, preprocess_crops
from stagefx.vision.preprocessing.person_masks import NO_MASK, PersonMask


@dataclass(frozen=True)
class DetectorSpec:
    """The input format, anchor layout and postprocessing limits of a detector model."""

    model_name: str
    input_size_px: int
    anchor_grids: tuple[tuple[int, int], ...]
    """For each output layer, the number of cells per side and of anchors per cell."""
    has_signed_input: bool
    """Whether input values range from -1 to 1, rather than from 0 to 1."""
    iou_threshold: float = 0.3
    """Boxes that overlap more than this are merged into one detection."""
    max_detections_per_tile: int = 8


PERSON_DETECTOR = DetectorSpec("person_detector", 224, ((28, 2), (14, 2), (7, 6)), has_signed_input=True)
PALM_DETECTOR = DetectorSpec("palm_detector", 192, ((24, 2), (12, 6)), has_signed_input=False)


class Detection(NamedTuple):
    """A square box around a face or a palm, with the model's alignment keypoints, in frame pixels."""

    score: float
    center: FloatArray
    size_px: float
    keypoints: FloatArray


class SingleShotDetector:
    """Runs the detector model that `spec` describes."""

    def __init__(self, spec: DetectorSpec, session_config: SessionConfig) -> None:
        self._spec = spec
        self.session = open_session(fetch_model(spec.model_name), session_config)
        self._anchors = spec.input_size_px * np.concatenate(
            [
                np.repeat(
                    (np.indices((cell_count,) * 2).T.reshape(-1, 2) + 0.5) / cell_count, anchor_count, axis=0
                )
                for cell_count, anchor_count in spec.anchor_grids
            ]
        )

    def detect_objects(
        self, image: ImageArray, tiles: Sequence[RotatedCrop], min_score: float, mask: PersonMask = NO_MASK
    ) -> list[Detection]:
        """Return the detections in `tiles` of `image` outside `mask` that reach `min_score`, best first."""
        size_px = self._spec.input_size_px
        batch = preprocess_crops(image, tiles, size_px, cv2.BORDER_CONSTANT, masks=[mask] * len(tiles))
        boxes, logits = self.session(batch * 2 - 1 if self._spec.has_signed_input else batch)
        detections = [
            detection
            for tile, tile_boxes, tile_logits in zip(tiles, boxes, logits[..., 0], strict=True)
            for detection in self._postprocess_tile(tile, tile_boxes, apply_sigmoid(tile_logits), min_score)
        ]
        return sorted(detections, key=lambda detection: -detection.score)

    def _postprocess_tile(
        self, tile: RotatedCrop, boxes: FloatArray, scores: FloatArray, min_score: float
    ) -> list[Detection]:
        """Return the detections in `tile` from the `boxes` whose `scores` reach `min_score`.

        Weighted non-maximum suppression jitters less than keeping only the best anchor.
        """
        spec = self._spec
        detections: list[Detection] = []
        remaining = np.flatnonzero(scores >= min_score)
        while len(remaining) and len(detections) < spec.max_detections_per_tile:
            # The pairs are the box's centre, the box's size, and then the keypoints.
            pairs = boxes[remaining].reshape(len(remaining), -1, 2)
            points, sides = pairs + self._anchors[remaining, None], np.maximum(pairs[:, 1, 0], 1)
            best_index = scores[remaining].argmax()
            is_merged = _compute_iou(points[:, 0], sides, best_index) > spec.iou_threshold
            weights = scores[remaining][is_merged] / scores[remaining][is_merged].sum()
            mean_points = tile.map_to_frame(np.tensordot(weights, points[is_merged], 1), spec.input_size_px)
            size_px = float(weights @ sides[is_merged]) * tile.side_px / spec.input_size_px
            score = float(scores[remaining[best_index]])
            detections.append(Detection(score, mean_points[0], size_px, mean_points[2:]))
            remaining = remaining[~is_merged]
        return detections


def apply_sigmoid(logits: FloatArray) -> FloatArray:
    """Return the logistic function of `logits`, in a form that cannot overflow."""
    return 0.5 + 0.5 * np.tanh(0.5 * logits)


def _compute_iou(centers: FloatArray, sides: FloatArray, index: np.intp) -> FloatArray:
    """Return the intersection over union of the squares of `centers` and `sides` with the one at `index`."""
    overlaps = (sides + sides[index])[:, None] / 2 - np.abs(centers - centers[index])
    intersections = np.clip(overlaps, 0, np.minimum(sides, sides[index])[:, None]).prod(axis=1)
    return intersections / (sides**2 + sides[index] ** 2 - intersections)
