"""Classification of a performer, a hand or the stage area by a CNN from `stagefx train`."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from stagefx.core.arrays import FloatArray, ImageArray
from stagefx.core.normalized_rect import NormalizedRect
from stagefx.core.observations import ACCEPTANCE_THRESHOLD
from stagefx.core.performer import PixelKeypoints, PoseMatch
from stagefx.inference.sessions import SessionConfig, open_session
from stagefx.storage.formats.model_metadata import ModelMetadata, read_model_metadata
from stagefx.vision.preprocessing.crops import RotatedCrop
from stagefx.vision.preprocessing.subject_crops import (
    compute_performer_crops,
    compute_stage_crop,
    extract_patch,
    preprocess_patch,
)
from stagefx.vision.subject_detector import SubjectDetector


@dataclass(frozen=True)
class CropRefinementConfig:
    """The tuning values for moving a crop to the subject that the CNN locates in it."""

    max_crop_offset: float = 0.1
    """A crop is kept if its `RotatedCrop.measure_offset` from the subject is at most this."""
    max_move_count: int = 2
    """Each move costs one more inference."""


_CONFIG = CropRefinementConfig()
_MAX_AREA_DOWNSCALE = 4


class CropClassification(NamedTuple):
    """The most probable class of an image, and the crop from which it was read."""

    match: PoseMatch
    crop: RotatedCrop


class ImageClassifier:
    """Runs the trained CNN in the file `path`, which is warmed at construction. All images are BGR."""

    def __init__(self, path: Path, session_config: SessionConfig) -> None:
        self.metadata = read_model_metadata(path)
        self._session = open_session(path, session_config)
        self._session.warm_up()
        self._detector = SubjectDetector(session_config)
        self.provider = self._session.provider

    @property
    def searches_stage(self) -> bool:
        """Whether `classify_stage` applies when no performer or hand is detected."""
        return not self.metadata.crops or self.metadata.crops.searches_stage

    def classify_performer(self, image: ImageArray, keypoints: PixelKeypoints) -> list[PoseMatch]:
        """Return a match for the body, or for each hand, that `keypoints` locates in the frame `image`."""
        return [
            replace(self._classify_crop(image, crop).match, hand=side)
            for side, crop in compute_performer_crops(keypoints, self.metadata.part).items()
        ]

    def classify_stage(self, image: ImageArray) -> CropClassification:
        """Classify the stage area `image` without a detector: whole, or where the CNN locates its subject."""
        crop = compute_stage_crop(image)
        if self.metadata.part == "stage":
            return CropClassification(select_best_match(self.metadata, self.run_model(image, crop)[0]), crop)
        return self._classify_crop(image, crop, is_detected=False)

    def classify_still(self, image: ImageArray) -> CropClassification | None:
        """Classify the most prominent subject of the stage area `image`. Return None if there is none."""
        crops = self._detector.detect_crops(image, self.metadata.part)
        if not crops:
            return self.classify_stage(image) if self.searches_stage else None
        return max(
            (self._classify_crop(image, crop) for crop in crops), key=lambda result: result.match.score
        )

    def run_model(self, image: ImageArray, crop: RotatedCrop) -> list[FloatArray]:
        """Return the outputs for `crop` of `image`. Format version 1 ignores `crop`, and outputs no box.

        They are the confidences, the subject's box as `decode_box` takes it, and the feature maps.
        """
        metadata = self.metadata
        if metadata.crops:
            planes = preprocess_patch(extract_patch(image, crop, metadata.input_width_px), metadata.part)
        else:
            resized = _letterbox_image(image, metadata.input_width_px, metadata.input_height_px)
            planes = np.ascontiguousarray(resized.transpose(2, 0, 1), np.float32) / 255
        return [output[0] for output in self._session(planes[None])]

    def _classify_crop(
        self, image: ImageArray, crop: RotatedCrop, is_detected: bool = True
    ) -> CropClassification:
        """Classify `crop` of `image`, after moving it to the subject, since wrong joints give a wrong crop.

        If `is_detected`, it keeps the first crop's centre inside it, so that it cannot move to a neighbour.
        """
        origin = crop.x, crop.y
        confidences, box, *_ = self.run_model(image, crop)
        for _ in range(_CONFIG.max_move_count):
            subject = decode_box(crop, box)
            is_neighbor = is_detected and math.dist(origin, (subject.x, subject.y)) > subject.side_px / 2
            if is_neighbor or subject.measure_offset(crop) <= _CONFIG.max_crop_offset:
                break
            crop = subject
            confidences, box, *_ = self.run_model(image, crop)
        return CropClassification(select_best_match(self.metadata, confidences), crop)


def encode_box(crop: RotatedCrop, subject: RotatedCrop) -> FloatArray:
    """Return the x and y of `subject`, from -1 to 1 across `crop`, and the logarithm of its relative side."""
    axes = crop.get_affine_to_frame(2)[:, :2]
    x, y = np.linalg.solve(axes, (subject.x - crop.x, subject.y - crop.y))
    return np.array([x, y, math.log(subject.side_px / crop.side_px)], np.float32)


def decode_box(crop: RotatedCrop, box: FloatArray) -> RotatedCrop:
    """Return the subject that `box`, as from `encode_box`, locates in `crop`."""
    x, y = crop.map_to_frame(box[:2] + 1, 2).tolist()
    return RotatedCrop(x, y, crop.side_px * math.exp(box[2]), crop.rotation_rad)


def select_best_match(metadata: ModelMetadata, confidences: FloatArray) -> PoseMatch:
    """Return the top class of `confidences`, with the threshold in `metadata` at `ACCEPTANCE_THRESHOLD`."""
    best_index = int(confidences.argmax())
    score = np.interp(confidences[best_index], (0, metadata.threshold, 1), (0, ACCEPTANCE_THRESHOLD, 1))
    return PoseMatch(metadata.class_names[best_index], float(score))


def crop_image(image: ImageArray, area: NormalizedRect) -> ImageArray:
    """Return a view of `area` of `image`, at least one pixel wide and high."""
    height, width = image.shape[:2]
    top, left = int(area.top * height), int(area.left * width)
    bottom, right = max(top + 1, round(area.bottom * height)), max(left + 1, round(area.right * width))
    return image[top:bottom, left:right]


def _letterbox_image(image: ImageArray, width: int, height: int) -> ImageArray:
    """Return `image` scaled to fit `width` by `height` at the same aspect ratio, padded with its mean."""
    scale = min(width / image.shape[1], height / image.shape[0])
    inner_width, inner_height = (max(1, round(side * scale)) for side in image.shape[1::-1])
    if scale < 1 / _MAX_AREA_DOWNSCALE:
        # Area interpolation over a whole 1080p frame would take longer than the inference.
        image = cv2.resize(image, (inner_width * _MAX_AREA_DOWNSCALE, inner_height * _MAX_AREA_DOWNSCALE))
    image = cv2.resize(image, (inner_width, inner_height), interpolation=cv2.INTER_AREA)
    top, left = (height - inner_height) // 2, (width - inner_width) // 2
    bottom, right = height - inner_height - top, width - inner_width - left
    return cv2.copyMakeBorder(image, top, bottom, left, right, cv2.BORDER_CONSTANT, value=cv2.mean(image))
