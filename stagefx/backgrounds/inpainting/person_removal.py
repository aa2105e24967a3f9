"""Cropping an image to the backdrop behind its people, and inpainting those that remain in the crop."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from stagefx.backgrounds.imaging.cropping import (
    BooleanMask,
    CropConstraints,
    CropWindow,
    compute_saliency,
    find_best_crop,
    get_image_size,
    resize_map,
)
from stagefx.backgrounds.inpainting.poisson_fill import inpaint_image
from stagefx.backgrounds.inpainting.segmentation import (
    PERSON_SCORE_COLUMN,
    build_inpainting_mask,
    detect_objects,
)
from stagefx.backgrounds.rejection import ImageRejectedError, RejectionReason
from stagefx.core.arrays import ImageArray
from stagefx.core.progress import ProgressCallback


@dataclass(frozen=True)
class PersonRemovalConfig:
    """The limits for cropping and inpainting. Lengths are in the person's heights, unless named otherwise."""

    crop_mask_fractions: tuple[float, ...] = (0.02, 0.12, 0.3)
    """The limits on the inpainted fraction of a crop. Each applies only if no crop meets the one before."""
    max_mask_fraction: float = 0.62
    """The limit in the whole image, which is the only one if the crop is not confined to the backdrop."""
    min_foreground_height_fraction: float = 0.2
    """A person who is this fraction of the image's height stands on a floor that must be cropped away."""
    floor_depth: float = 0.2
    """How far above the feet the floor meets the backdrop."""
    shadow_extent: tuple[float, float] = (0.6, 1)
    """How far the shadow or reflection of a distant person extends to each side, and below the feet."""
    max_crop_artifact_score: float = 3.4
    """The limit on the gradient residual inside the crop."""
    artifact_kernel_px: int = 15
    """An artifact's extent, at the residual map's resolution."""
    inpainted_saliency_weight: float = 0.3
    penalty_per_mask_fraction: float = 6
    max_person_score: float = 0.5
    """The limit on the person score in the detector's second pass, which runs on the result."""


_CONFIG = PersonRemovalConfig()
_NEGLIGIBLE_FRACTION = 1e-4


class PersonRemovalResult(NamedTuple):
    """An inpainted and cropped image, and the penalty for its remaining defects."""

    image: ImageArray
    """The cropped image, with the screen's aspect ratio and the source's scale."""
    quality_penalty: float


def remove_people(
    image: ImageArray,
    person_mask: BooleanMask,
    constraints: CropConstraints,
    crop_to_backdrop: bool,
    progress: ProgressCallback,
) -> PersonRemovalResult:
    """Return a crop of `image` within `constraints`, with the region `person_mask` inpainted.

    With `crop_to_backdrop`, the crop excludes the floor and as much of the people as possible. Raises
    `ImageRejectedError`. Progress is reported to `progress`.
    """
    floor_mask, shadow_mask = _locate_floor_and_shadows(person_mask)
    mask = build_inpainting_mask(person_mask) | shadow_mask
    if crop_to_backdrop:
        constraints = constraints._replace(excluded_masks=(*constraints.excluded_masks, floor_mask))
    window = _find_crop(image, mask, constraints, _CONFIG.crop_mask_fractions if crop_to_backdrop else (1,))
    if not window or mask.mean() > _CONFIG.max_mask_fraction:
        raise ImageRejectedError(RejectionReason.NO_CROP)
    if mask[window].any():
        image, gradient_residual = inpaint_image(image, mask)
        kernel = np.ones((_CONFIG.artifact_kernel_px,) * 2, np.uint8)
        artifact_scores = resize_map(np.asarray(cv2.dilate(gradient_residual, kernel)), get_image_size(image))
        if artifact_scores[window].max() > _CONFIG.max_crop_artifact_score:
            raise ImageRejectedError(RejectionReason.ARTIFACT)
    crop = np.ascontiguousarray(image[window])
    if detect_objects(crop, progress)[:, PERSON_SCORE_COLUMN].max() > _CONFIG.max_person_score:
        raise ImageRejectedError(RejectionReason.RESIDUAL_PERSON)
    return PersonRemovalResult(crop, _CONFIG.penalty_per_mask_fraction * float(mask[window].mean()))


def _find_crop(
    image: ImageArray, mask: BooleanMask, constraints: CropConstraints, mask_fractions: tuple[float, ...]
) -> CropWindow | None:
    """Return the crop of `image` within `constraints` with the lowest of `mask_fractions` of `mask`."""
    saliency = compute_saliency(image)
    coverage = resize_map(mask, get_image_size(saliency))
    saliency *= 1 - (1 - _CONFIG.inpainted_saliency_weight) * coverage
    if mask.mean() > mask_fractions[0]:
        # Otherwise the largest crop would include the edge of a near person, which inpaints badly.
        mask_fractions = (_NEGLIGIBLE_FRACTION, *mask_fractions)
    size = get_image_size(image)
    windows = (find_best_crop(saliency, size, constraints, coverage / limit) for limit in mask_fractions)
    return next(filter(None, windows), None)


def _locate_floor_and_shadows(person_mask: BooleanMask) -> tuple[BooleanMask, BooleanMask]:
    """Return masks of the floor under the near people in `person_mask`, and of the distant ones' shadows."""
    floor_mask, shadow_mask = np.zeros_like(person_mask), np.zeros_like(person_mask)
    image_height = len(person_mask)
    _, _, stats, _ = cv2.connectedComponentsWithStats(person_mask.view(np.uint8))
    for left, top, width, height, _ in stats[1:].tolist():
        floor_top = round(top + (1 - _CONFIG.floor_depth) * height)
        if height < _CONFIG.min_foreground_height_fraction * image_height:
            dx, dy = (round(extent * height) for extent in _CONFIG.shadow_extent)
            shadow_mask[floor_top : top + height + dy, max(0, left - dx) : left + width + dx] = True
        elif top + height < image_height:  # Otherwise the feet are below the image.
            floor_mask[floor_top:] = True
    return floor_mask, shadow_mask
