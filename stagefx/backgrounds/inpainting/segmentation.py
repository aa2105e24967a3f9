"""Detecting and segmenting the people in an image, with their costumes and props."""

import hashlib
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from stagefx.backgrounds.embedding.cache import load_or_compute
from stagefx.backgrounds.imaging.cropping import BooleanMask, dilate_mask, get_image_size
from stagefx.core.arrays import FloatArray, ImageArray
from stagefx.core.progress import ProgressCallback
from stagefx.inference.sessions import DEFAULT_SESSION_CONFIG
from stagefx.vision.estimators.detector import PERSON_DETECTOR, Detection, SingleShotDetector
from stagefx.vision.preprocessing.tiles import build_tile_pyramid

PERSON_SCORE_COLUMN = 4
_OBJECT_SCORE_COLUMN = 5


@dataclass(frozen=True)
class SegmentationConfig:
    """Tuning values for segmenting people. Box coordinates are fractions of the image."""

    min_person_score: float = 0.3
    min_face_score: float = 0.3
    min_large_person_score: float = 0.06
    """A large figure in a mask and a wide costume scores very low, so this marks an image as uncertain."""
    min_large_box_height: float = 0.35
    min_object_score: float = 0.3
    min_costume_overlap: float = 0.3
    """An object with this fraction of its box on a person is costume, as a skirt detected as a kite is."""
    max_prompt_count: int = 32
    group_box_margins: tuple[tuple[float, float], ...] = ((0.05, 0.25), (0.2, 0.6))
    """The side and top margins of further prompts, since boxes often end below a crown or above a skirt."""
    min_person_coverage: float = 0.7
    """A mask from such a prompt that covers less of the people is a mask of the backdrop."""
    max_covered_corner_count: int = 2
    """A mask from a group prompt that covers more of the image's corners is a mask of the backdrop."""
    base_margin_px: float = 3
    margin_per_height: float = 0.035
    """The inpainting margin is `base_margin_px` plus this fraction of the people's height."""
    dilation_ratio: float = 1.8
    """The dilation radius in inpainting margins, which is also the unit of `erosion_ratio`."""
    erosion_ratio: float = 0.8


_CONFIG = SegmentationConfig()


def detect_objects(image: ImageArray, progress: ProgressCallback) -> FloatArray:
    """Return the result of `DetrPersonDetector.detect_objects` for `image`, reporting to `progress`."""
    from stagefx.backgrounds.pretrained_models import DetrPersonDetector, load_shared_model

    return load_shared_model(DetrPersonDetector, progress).detect_objects(image)


def segment_people(image: ImageArray, progress: ProgressCallback) -> BooleanMask | None:
    """Return a mask of the people in `image` and what they wear or hold; None if detection is uncertain.

    Progress is reported to `progress`.
    """
    # The strings "people" and "inside" are part of the cache format.
    cache_key = "people", image.shape, hashlib.sha256(image.tobytes()).hexdigest()
    logits = load_or_compute(cache_key, lambda: {"inside": _compute_mask_logits(image, progress)})["inside"]
    if not logits.size:
        return None
    return cv2.resize(logits, get_image_size(image), interpolation=cv2.INTER_LINEAR) > 0


def _compute_mask_logits(image: ImageArray, progress: ProgressCallback) -> FloatArray:
    """Return a low-resolution map that is positive on the people in `image`; empty if that is uncertain.

    Progress is reported to `progress`.
    """
    from stagefx.backgrounds.pretrained_models import SamSegmenter, load_shared_model

    detections = detect_objects(image, progress)
    people = detections[detections[:, PERSON_SCORE_COLUMN] > _CONFIG.min_person_score]
    if not len(people):
        return np.zeros((0, 0) if _has_uncertain_person(detections) else (1, 1), np.float32)
    sorted_people = people[np.argsort(-people[:, PERSON_SCORE_COLUMN])]
    boxes = np.vstack([sorted_people, _find_costume_objects(detections, people)])[
        : _CONFIG.max_prompt_count, :4
    ]
    prompts = np.vstack([boxes, _compute_group_boxes(people)])
    candidate_logits = load_shared_model(SamSegmenter, progress).segment_boxes(image, prompts)
    # A box's candidate masks differ on whether they include a skirt or a headdress, so take their union.
    logits = candidate_logits[: len(boxes)].max((0, 1))
    person_mask = logits > 0
    for group_logits in candidate_logits[len(boxes) :].reshape(-1, *logits.shape):
        if _is_foreground_mask(group_logits > 0, person_mask):
            logits = np.maximum(logits, group_logits)
    return logits


def _has_uncertain_person(detections: FloatArray) -> bool:
    is_large = detections[:, 3] - detections[:, 1] > _CONFIG.min_large_box_height
    min_scores = np.where(is_large, _CONFIG.min_large_person_score, _CONFIG.min_person_score)
    return bool((detections[:, PERSON_SCORE_COLUMN] > min_scores).any())


def _is_foreground_mask(mask: BooleanMask, person_mask: BooleanMask) -> bool:
    covers_people = (mask & person_mask).sum() > _CONFIG.min_person_coverage * person_mask.sum()
    return bool(covers_people and mask[[0, -1]][:, [0, -1]].sum() <= _CONFIG.max_covered_corner_count)


def _compute_group_boxes(people: FloatArray) -> FloatArray:
    """Return enlarged boxes around all of the detections `people`."""
    (left, top), (right, bottom) = people[:, :2].min(0), people[:, 2:4].max(0)
    boxes = [
        [left - margin, top - top_margin, right + margin, bottom + margin]
        for margin, top_margin in _CONFIG.group_box_margins
    ]
    return np.array(boxes).clip(0, 1)


def _find_costume_objects(detections: FloatArray, people: FloatArray) -> FloatArray:
    """Return the `detections` of other objects that largely overlap one of `people`."""
    is_object = detections[:, _OBJECT_SCORE_COLUMN] > _CONFIG.min_object_score
    objects = detections[is_object & (detections[:, PERSON_SCORE_COLUMN] <= _CONFIG.min_person_score)]
    top_lefts = np.maximum(objects[:, None, :2], people[:, :2])
    bottom_rights = np.minimum(objects[:, None, 2:4], people[:, 2:4])
    intersection_areas = (bottom_rights - top_lefts).clip(0).prod(2)
    areas = (objects[:, 2:4] - objects[:, :2]).prod(1)
    return objects[intersection_areas.max(1) > _CONFIG.min_costume_overlap * areas]


def detect_faces(image: ImageArray) -> list[Detection]:
    """Return the faces in the RGB `image`, using the live engine's detector, which needs no torch."""
    (full_frame_tile,), *_ = build_tile_pyramid(*get_image_size(image))
    bgr_image = np.ascontiguousarray(image[..., ::-1])
    return _load_face_detector().detect_objects(bgr_image, [full_frame_tile], _CONFIG.min_face_score)


@cache
def _load_face_detector() -> SingleShotDetector:
    return SingleShotDetector(PERSON_DETECTOR, DEFAULT_SESSION_CONFIG)


def build_inpainting_mask(person_mask: BooleanMask) -> BooleanMask:
    """Return `person_mask` dilated and closed, to cover fingers, hair, glow and the gaps between limbs."""
    rows = np.flatnonzero(person_mask.any(1))
    margin_px = _CONFIG.base_margin_px + _CONFIG.margin_per_height * (rows[-1] - rows[0])
    dilated_mask = dilate_mask(person_mask, _CONFIG.dilation_ratio * margin_px)
    return ~dilate_mask(~dilated_mask, _CONFIG.erosion_ratio * margin_px)
