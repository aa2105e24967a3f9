"""Refines the pose model's mask with the frame's colours, and cuts out the performer's pixels.

The model's mask is coarse, and weak at hands, hems and headdresses. The colours of its confident interior and
of its surroundings decide the pixels near its edge.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from stagefx.core.arrays import FloatArray, ImageArray
from stagefx.core.joints import JOINT_INDEX
from stagefx.core.silhouette import Silhouette


@dataclass(frozen=True, slots=True)
class SilhouetteRefinementConfig:
    """Tuning values for refining a mask. Pixels are those of the working patch."""

    crop_side_px: int = 360
    """The side of the pose model's crop, which sets the resolution of the working patch."""
    max_cutout_scale: float = 1.6
    """The cut-out's resolution relative to the working patch, if the frame has that much."""
    margin_px: int = 28
    """Added around the model's mask, for the parts that it misses and for a sample of the background."""
    min_body_level: int = 64
    interior_level: int = 200
    histogram_bin_count: int = 12
    histogram_floor: float = 2e-4
    """Added to each colour's frequency, so that a colour that is rare in both samples proves nothing."""
    max_color_evidence: float = 5.0
    model_weight: float = 3.2
    """The log-odds of a pixel that the model is certain of, and their negative just outside its mask."""
    evidence_per_px: float = 0.16
    """The log-odds lost with each pixel of distance from the model's mask."""
    background_distance_px: float = 9
    hand_radius_px: int = 17
    """The radius around each hand joint within which the distance from the mask does not count."""
    hand_evidence: float = 1.2
    min_joint_confidence: float = 0.5
    edge_blur_px: float = 1.0
    edge_gain: float = 110
    """The mask's level for each unit of log-odds, around 128."""
    min_component_ratio: float = 0.04
    """A smaller part than this, relative to the largest, is dropped unless it contains a hand joint."""
    max_hole_area_px: int = 50


_CONFIG = SilhouetteRefinementConfig()
_HAND_JOINTS = [JOINT_INDEX[f"{side}_{name}"] for side in ("left", "right") for name in ("wrist", "index")]


def refine_silhouette(
    image: ImageArray, silhouette: Silhouette, joints: FloatArray, with_pixels: bool
) -> Silhouette | None:
    """Return the model's `silhouette` in `image`, refined, upright and cropped. None if it is empty.

    `joints` has rows of x and y in fractions of `image`, then confidence. `with_pixels` adds the cut-out.
    """
    frame_size = np.array(image.shape[1::-1])
    mask_to_frame = silhouette.mask_to_frame * frame_size[:, None]
    scale = _CONFIG.crop_side_px / (len(silhouette.mask) * math.hypot(*mask_to_frame[:, 0]))
    if (
        bounds := _compute_bounds(silhouette.mask, mask_to_frame, _CONFIG.margin_px / scale, frame_size)
    ) is None:
        return None
    top_left, bottom_right = bounds
    region = image[top_left[1] : bottom_right[1], top_left[0] : bottom_right[0]]
    patch_size = np.maximum(1, np.rint((bottom_right - top_left) * scale)).astype(int)
    scales = patch_size / (bottom_right - top_left)
    # The half pixels convert between pixel centres and the pixel edges that resizing aligns.
    mask_to_patch = (
        np.column_stack((mask_to_frame[:, :2], mask_to_frame[:, 2] - top_left + 0.5)) * scales[:, None]
    )
    mask_to_patch[:, 2] -= 0.5
    prior = cv2.warpAffine(silhouette.mask, mask_to_patch, patch_size.tolist())
    hands = joints[_HAND_JOINTS]
    hand_points = (hands[hands[:, 2] >= _CONFIG.min_joint_confidence, :2] * frame_size - top_left) * scales
    mask = _segment_patch(cv2.resize(region, patch_size.tolist()), prior, hand_points.astype(int).tolist())
    if not mask.any():
        return None
    pixels = None
    if with_pixels:
        cutout_size = (
            np.rint(patch_size * np.clip(1 / scale, 1, _CONFIG.max_cutout_scale)).astype(int).tolist()
        )
        mask = cv2.resize(mask, cutout_size)
        opaque_pixels = cv2.cvtColor(cv2.resize(region, cutout_size), cv2.COLOR_BGR2BGRA)
        pixels = cv2.multiply(opaque_pixels, cv2.merge([mask] * 4), scale=1 / 255)
    pixel_size = (bottom_right - top_left) / mask.shape[::-1]
    x, y, width, height = cv2.boundingRect(mask)
    cropped = np.s_[y : y + height, x : x + width]
    to_frame = np.column_stack((np.diag(pixel_size), top_left + pixel_size * (x, y))) / frame_size[:, None]
    return Silhouette(mask[cropped].copy(), to_frame, None if pixels is None else pixels[cropped].copy())


def _compute_bounds(
    mask: ImageArray, mask_to_frame: FloatArray, margin_px: float, frame_size: FloatArray
) -> tuple[FloatArray, FloatArray] | None:
    """Return the body's box in `mask` under `mask_to_frame`, plus `margin_px`, within `frame_size`."""
    points = cv2.findNonZero(cv2.compare(mask[::2, ::2].copy(), _CONFIG.min_body_level, cv2.CMP_GT))
    if points is None:
        return None
    hull = 2 * cv2.convexHull(points).reshape(-1, 2) @ mask_to_frame[:, :2].T + mask_to_frame[:, 2]
    top_left = (hull.min(axis=0) - margin_px).clip(0, frame_size).astype(int)
    bottom_right = (hull.max(axis=0) + margin_px).clip(0, frame_size).astype(int)
    return (top_left, bottom_right) if (bottom_right > top_left).all() else None


def _segment_patch(patch: ImageArray, prior: ImageArray, hand_points: list[list[int]]) -> ImageArray:
    """Return the mask of the body in `patch`, given the model's mask `prior` and the `hand_points`."""
    config = _CONFIG
    hands = np.zeros_like(prior)
    for point in hand_points:
        cv2.circle(hands, point, config.hand_radius_px, 255, cv2.FILLED)
    distances_px = cv2.distanceTransform(
        cv2.compare(prior, config.min_body_level, cv2.CMP_LE), cv2.DIST_L2, 3
    )
    interior = cv2.erode(cv2.compare(prior, config.interior_level, cv2.CMP_GT), None)
    background = cv2.compare(distances_px, config.background_distance_px, cv2.CMP_GT) & ~hands
    log_odds = prior * np.float32(2 * config.model_weight / 255) - config.model_weight
    log_odds += np.where(hands, np.float32(config.hand_evidence), distances_px * -config.evidence_per_px)
    log_odds += _compute_color_evidence(patch, interior, background)
    log_odds[cv2.erode(interior, None, iterations=2) > 0] = config.model_weight
    log_odds = cv2.GaussianBlur(log_odds, (0, 0), config.edge_blur_px)
    mask = (log_odds * config.edge_gain + 128).clip(0, 255).astype(np.uint8)
    return _remove_fragments(mask, hand_points)


def _compute_color_evidence(patch: ImageArray, interior: ImageArray, background: ImageArray) -> FloatArray:
    """Return the log-odds that each colour of `patch` comes from the `interior` and not the `background`."""
    bin_count = _CONFIG.histogram_bin_count
    blue, green, red = cv2.split(cv2.LUT(patch, (np.arange(256) * bin_count // 256).astype(np.uint8)))
    bins = (blue.astype(np.uint16) * bin_count + green) * bin_count + red
    counts = [
        cv2.calcHist([bins], [0], sample, [bin_count**3], [0, bin_count**3])
        for sample in (interior, background)
    ]
    inside, outside = (count.ravel() / max(1, count.sum()) + _CONFIG.histogram_floor for count in counts)
    return np.log(inside / outside).clip(-_CONFIG.max_color_evidence, _CONFIG.max_color_evidence).take(bins)


def _remove_fragments(mask: ImageArray, hand_points: list[list[int]]) -> ImageArray:
    """Return `mask` without small holes, nor small separate parts that contain none of `hand_points`."""
    contours, _ = cv2.findContours(
        cv2.compare(mask, 127, cv2.CMP_GT), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE
    )
    areas = [cv2.contourArea(contour, oriented=True) for contour in contours]  # A hole's is positive.
    min_area = _CONFIG.min_component_ratio * -min(areas, default=0)
    kept_parts = [
        contour
        for contour, area in zip(contours, areas, strict=True)
        if area < 0
        and (
            -area >= min_area
            or any(cv2.pointPolygonTest(contour, point, False) >= 0 for point in hand_points)
        )
    ]
    holes = [
        contour for contour, area in zip(contours, areas, strict=True) if 0 < area < _CONFIG.max_hole_area_px
    ]
    support = cv2.drawContours(np.zeros_like(mask), kept_parts, -1, 255, cv2.FILLED)
    mask = cv2.drawContours(mask, holes, -1, 255, cv2.FILLED) & cv2.dilate(support, None)
    return mask | cv2.erode(cv2.compare(mask, 127, cv2.CMP_GT), None)
