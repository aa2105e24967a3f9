"""Image templates of the people in a background, and matching them against a body in a camera frame."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from stagefx.core.arrays import FloatArray, ImageArray
from stagefx.core.joints import JOINT_INDEX, LIMB_JOINTS, MIRRORED_JOINTS

PATCH_SIDE_PX = 64
_ALIGNMENT_JOINTS = [JOINT_INDEX["nose"], *LIMB_JOINTS]
_JOINT_ORDERS = (_ALIGNMENT_JOINTS, [MIRRORED_JOINTS[joint] for joint in _ALIGNMENT_JOINTS])
"""Left and right are exchanged by a mirrored view, and sometimes by the pose model."""
_PADDING_PX = 8
"""The border of a warped camera patch, which leaves room for the alignment to move."""

TEMPLATE_DTYPE = np.dtype(
    [("patch", "u1", (PATCH_SIDE_PX, PATCH_SIDE_PX)), ("joints", "<f4", (len(_ALIGNMENT_JOINTS), 3))]
)
"""A greyscale patch around one person, with the x, y and weight of each joint in patch coordinates."""
type Templates = NDArray[np.void]


@dataclass(frozen=True, slots=True)
class TemplateMatchConfig:
    """Tuning values for matching a body against templates."""

    margin_ratio: float = 0.15
    """The context around the joints in a patch, as a fraction of their extent."""
    min_joint_weight: float = 0.02
    """The weight in the alignment of a joint that is hidden or outside the image."""
    max_pose_error: float = 0.15
    """The RMS joint distance after alignment, as a fraction of the patch, above which pixels are skipped."""
    candidate_count: int = 8
    """The number of templates with the nearest poses whose pixels are compared."""
    refined_count: int = 2
    """The number of best candidates whose alignment is refined."""
    refinement_iterations: int = 12
    min_initial_correlation: float = 0.1
    """The correlation that a candidate needs before refinement."""
    min_correlation: float = 0.75
    """The correlation after refinement from which a body is the person in the template."""
    band_sigmas_px: tuple[float, float] = (0.6, 1.6)
    """The Gaussians of the band-pass filter, which removes sensor noise and uneven lighting."""
    contrast_floor: float = 0.25
    """Limits the gain of local contrast normalisation, as a fraction of the patch's mean contrast."""


DEFAULT_MATCH_CONFIG = TemplateMatchConfig()


def create_template(
    image: ImageArray, joints: FloatArray, config: TemplateMatchConfig = DEFAULT_MATCH_CONFIG
) -> Templates:
    """Return an array with the template of the person at pixel `joints` in `image`, or empty if none fits.

    `config` holds the tuning values.
    """
    points = joints[_ALIGNMENT_JOINTS, :2]
    start, end = _compute_crop_bounds(image, points, config.margin_ratio)
    if (end - start).min() < _PADDING_PX:
        return np.zeros(0, TEMPLATE_DTYPE)
    gray = cv2.cvtColor(image[start[1] : end[1], start[0] : end[0]], cv2.COLOR_BGR2GRAY)
    is_visible = ((points >= start) & (points <= end)).all(axis=1)
    weights = np.maximum(joints[_ALIGNMENT_JOINTS, 2] * is_visible, config.min_joint_weight)
    template = np.zeros(1, TEMPLATE_DTYPE)
    template["patch"] = cv2.resize(gray, (PATCH_SIDE_PX,) * 2, interpolation=cv2.INTER_AREA)
    template["joints"] = np.column_stack(((points - start) * PATCH_SIDE_PX / (end - start), weights))
    return template


class TemplateMatcher:
    """Finds whether a body in a camera frame is an image of one of `templates`.

    Joints select and align the candidates, and pixels decide, so a dancer who only strikes the same pose
    as a projected person does not match.
    """

    def __init__(self, templates: Templates, config: TemplateMatchConfig = DEFAULT_MATCH_CONFIG) -> None:
        self._patches, self._config = templates["patch"], config
        points, weights = templates["joints"][..., :2], templates["joints"][..., 2:]
        self._weights = weights / weights.sum(axis=1, keepdims=True)
        self._points = np.concatenate((points, np.ones_like(weights)), axis=2)
        weighted = (self._points * self._weights).swapaxes(1, 2)
        self._solvers = np.linalg.pinv(weighted @ self._points) @ weighted
        """For each template, the matrix that maps camera joints to the least-squares affine transform."""

    def matches_body(self, image: ImageArray, joints: FloatArray) -> bool:
        """Return whether the body at pixel `joints` in the BGR `image` matches a template."""
        return self.compute_correlation(image, joints) >= self._config.min_correlation

    def compute_correlation(self, image: ImageArray, joints: FloatArray) -> float:
        """Return the best correlation of the body at `joints` in `image` with a template, or 0 if none."""
        config = self._config
        if not (candidates := self._select_candidates(joints)):
            return 0.0
        points = joints[_ALIGNMENT_JOINTS, :2]
        start, end = _compute_crop_bounds(image, points, 3 * config.margin_ratio)
        if (end - start).min() < _PADDING_PX:
            return 0.0
        # Reducing the crop first prevents aliasing in the warp.
        size = np.minimum(end - start, 3 * PATCH_SIDE_PX)
        gray = cv2.cvtColor(image[start[1] : end[1], start[0] : end[0]], cv2.COLOR_BGR2GRAY)
        crop = cv2.resize(gray, size.tolist(), interpolation=cv2.INTER_AREA)
        pairs = []
        for index, affine in candidates:
            origin = (affine[2] - _PADDING_PX * affine[:2].sum(axis=0)) - start
            warp = (np.vstack((affine[:2], origin)) * size / (end - start)).T
            warped = cv2.warpAffine(
                crop,
                warp,
                (PATCH_SIDE_PX + 2 * _PADDING_PX,) * 2,
                flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
                borderMode=cv2.BORDER_REPLICATE,
            )
            template, observed = self._extract_detail(self._patches[index]), self._extract_detail(warped)
            _, correlation, _, offset = cv2.minMaxLoc(
                cv2.matchTemplate(observed, template, cv2.TM_CCOEFF_NORMED)
            )
            pairs.append((correlation, template, observed, offset))
        pairs.sort(key=lambda pair: -pair[0])
        return max(self._refine_correlation(*pair) for pair in pairs[: config.refined_count])

    def _select_candidates(self, joints: FloatArray) -> list[tuple[int, FloatArray]]:
        """Return the index and 3 by 2 patch-to-frame transform of the templates nearest to `joints`."""
        candidates = []
        for order in _JOINT_ORDERS:
            points = joints[order, :2].astype(np.float32)
            affines = self._solvers @ points
            squared_errors = ((self._points @ affines - points) ** 2 * self._weights).sum(axis=(1, 2))
            scales = np.linalg.norm(affines[:, :2], axis=(1, 2)) * PATCH_SIDE_PX / np.sqrt(2)
            errors = np.sqrt(squared_errors) / np.maximum(scales, 1)
            nearest = np.argsort(errors)[: self._config.candidate_count]
            candidates += [(errors[index], index, affines[index]) for index in nearest]
        candidates.sort(key=lambda candidate: candidate[0])
        return [
            (index, affine)
            for error, index, affine in candidates[: self._config.candidate_count]
            if error <= self._config.max_pose_error
        ]

    def _extract_detail(self, patch: NDArray[np.generic]) -> FloatArray:
        """Return `patch` band-passed and normalised by local contrast, so that no single edge dominates."""
        fine_sigma, coarse_sigma = self._config.band_sigmas_px
        levels = patch.astype(np.float32)
        detail = cv2.GaussianBlur(levels, (0, 0), fine_sigma) - cv2.GaussianBlur(levels, (0, 0), coarse_sigma)
        contrast = cv2.GaussianBlur(np.abs(detail), (0, 0), coarse_sigma)
        return np.asarray(detail / (contrast + self._config.contrast_floor * contrast.mean() + 1e-3))

    def _refine_correlation(
        self, correlation: float, template: FloatArray, observed: FloatArray, offset: tuple[int, int]
    ) -> float:
        """Return the correlation of `template` with `observed` after optimising a homography between them.

        The homography starts as a translation by `offset`. The result is at least the initial `correlation`,
        which is refined only between `min_initial_correlation` and `min_correlation`.
        """
        config = self._config
        if not config.min_initial_correlation <= correlation < config.min_correlation:
            return correlation
        warp = np.array([[1, 0, offset[0]], [0, 1, offset[1]], [0, 0, 1]], np.float32)
        criteria = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, config.refinement_iterations, 2e-3)
        try:
            refined, _ = cv2.findTransformECC(
                template, observed, warp, cv2.MOTION_HOMOGRAPHY, criteria, None, 3
            )
        except cv2.error:  # OpenCV reports a diverging optimisation as an error.
            return correlation
        return max(correlation, refined)


def _compute_crop_bounds(
    image: ImageArray, points: FloatArray, margin_ratio: float
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Return the top left and bottom right of the box around `points`, clipped to `image`.

    The box has a margin of `margin_ratio` times its longer side.
    """
    margin_px = margin_ratio * np.ptp(points, axis=0).max()
    bounds = np.array([points.min(axis=0) - margin_px, points.max(axis=0) + margin_px])
    start, end = bounds.round().clip(0, image.shape[1::-1]).astype(np.intp)
    return start, end
