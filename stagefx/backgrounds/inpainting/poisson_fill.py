"""Inpainting by patch offsets and Poisson blending.

Whole regions are shifted into the mask, mostly horizontally, which continues floor lines and curtain
folds. Only their gradients are copied, and the colours are solved from the boundary, so no seam shows.
"""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from scipy import fft, ndimage, sparse
from scipy.sparse.linalg import splu

from stagefx.backgrounds.imaging.cropping import BooleanMask, dilate_mask
from stagefx.core.arrays import FloatArray, ImageArray


@dataclass(frozen=True)
class InpaintingConfig:
    """Tuning values for inpainting. Pixel distances apply at the solver's resolution."""

    solver_side_px: int = 224
    """Colours are solved at this size. Finer detail is copied at full resolution."""
    min_solver_side_px: int = 8
    max_offset_count: int = 12
    min_offset_separation_px: float = 4
    context_width_px: int = 8
    """The band around the mask in which an offset's error is measured."""
    masked_error_weight: float = 0.5
    """The weight of the error inside the mask, relative to that in the band."""
    error_offset: float = 50
    """Added to an offset's mean squared error, so that coverage decides among offsets with small errors."""
    vertical_offset_cost: float = 40
    """An offset's score is divided by 1 plus this times its vertical component, in image heights."""
    image_margin_px: int = 2
    """The margin that is never a source, since an image's outermost pixels are often a thin frame."""
    max_color_difference: float = 45
    """A source that is more 8-bit levels from the expected colour is a lamp, a prop or a border."""
    color_blur_sigma_px: float = 2
    mismatch_margin_px: int = 2
    """Sources this near to a mismatched one are not copied either."""
    vertical_gradient_weight: float = 0.15
    """A stage has horizontal bands of backdrop and floor, so colour diffuses mostly along rows."""
    residual_blur_sigma_px: float = 5
    vertical_residual_weight: float = 0.5


_CONFIG = InpaintingConfig()


class InpaintingResult(NamedTuple):
    """An inpainted image, and a measure of its artifacts."""

    image: ImageArray
    gradient_residual: FloatArray
    """A low-resolution map of the solution's deviation from the copied gradients, visible as an artifact."""


def inpaint_image(image: ImageArray, mask: BooleanMask) -> InpaintingResult:
    """Return `image` with the region `mask` filled from its surroundings. Other pixels are unchanged."""
    height, width = mask.shape
    scale = min(1, _CONFIG.solver_side_px / max(height, width))
    solver_size = [max(_CONFIG.min_solver_side_px, round(side * scale)) for side in (width, height)]
    small_mask = cv2.resize(mask.astype(np.float32), solver_size, interpolation=cv2.INTER_AREA) > 0
    small_image = cv2.resize(image.astype(np.float32), solver_size, interpolation=cv2.INTER_AREA)
    diffused, _ = _solve_poisson(small_image, small_mask, np.zeros((*small_mask.shape, 2)))
    small_offsets = _select_patch_offsets(diffused, small_mask)
    solution, gradient_residual = _solve_poisson(small_image, small_mask, small_offsets)

    def upscale_map(values: FloatArray, interpolation: int = cv2.INTER_LINEAR) -> FloatArray:
        return cv2.resize(values.astype(np.float32), (width, height), interpolation=interpolation)

    base_layer = upscale_map(solution)
    detail_layer = np.where(upscale_map(small_mask)[..., None] > 0, 0, image - base_layer)
    offset_scale = width / solver_size[0], height / solver_size[1]
    offsets = np.rint(upscale_map(small_offsets, cv2.INTER_NEAREST) * offset_scale)
    source_coordinates = (np.dstack(np.meshgrid(range(width), range(height))) + offsets).astype(np.float32)
    filled = base_layer + cv2.remap(detail_layer, source_coordinates, None, cv2.INTER_NEAREST)
    inpainted = np.where(mask[..., None], filled.round().clip(0, 255).astype(np.uint8), image)
    return InpaintingResult(inpainted, gradient_residual)


class _OffsetScorer:
    """Scores every patch offset at once: each product of spectra is a cross-correlation over the image."""

    def __init__(self, expected: FloatArray, is_source: BooleanMask) -> None:
        self._padded_shape = tuple(fft.next_fast_len(2 * side, real=True) for side in is_source.shape)
        axes = (np.rint(fft.fftfreq(side, 1 / side)) for side in self._padded_shape)
        self.dy, self.dx = np.meshgrid(*axes, indexing="ij")
        self._channels = np.moveaxis(expected.astype(np.float64), 2, 0)
        self._energy = (self._channels**2).sum(0)
        self._source_spectrum = self._compute_spectrum(is_source)
        self._energy_spectrum = self._compute_spectrum(self._energy * is_source)
        self._channel_spectra = self._compute_spectrum(self._channels * is_source)

    def compute_scores(self, priors: FloatArray, weights: FloatArray, unfilled: BooleanMask) -> FloatArray:
        """Return `priors` times each offset's coverage of `unfilled`, over its error under `weights`."""
        weight_spectrum = self._compute_spectrum(weights).conj()
        overlaps = self._invert_spectrum(weight_spectrum * self._source_spectrum)
        square_terms = (
            self._compute_spectrum(self._energy * weights).conj() * self._source_spectrum
            + weight_spectrum * self._energy_spectrum
        )
        cross_terms = (self._compute_spectrum(self._channels * weights).conj() * self._channel_spectra).sum(0)
        mean_errors = self._invert_spectrum(square_terms - 2 * cross_terms).clip(0) / overlaps.clip(1)
        coverage = self._invert_spectrum(self._compute_spectrum(unfilled).conj() * self._source_spectrum)
        return priors * (coverage > 0.5) * coverage / (mean_errors + _CONFIG.error_offset)

    def _compute_spectrum(self, values: FloatArray | BooleanMask) -> FloatArray:
        return fft.rfft2(values.astype(np.float64), self._padded_shape)

    def _invert_spectrum(self, spectrum: FloatArray) -> FloatArray:
        return fft.irfft2(spectrum, self._padded_shape)


def _select_patch_offsets(expected: FloatArray, mask: BooleanMask) -> FloatArray:
    """Return the offset (dx, dy) from each pixel of `mask` to its source; zero where it has none.

    `expected` is the image with `mask` filled by diffusion. Offsets are selected greedily.
    """
    height, width = mask.shape
    margin_px = _CONFIG.image_margin_px
    is_interior = np.pad(np.ones((height - 2 * margin_px, width - 2 * margin_px), bool), margin_px)
    # A source pixel needs unmasked neighbours to have a gradient.
    is_source = ~dilate_mask(mask, 1) & is_interior
    scorer = _OffsetScorer(expected, is_source)
    blurred = cv2.GaussianBlur(expected, (0, 0), _CONFIG.color_blur_sigma_px)
    priors = 1 / (1 + _CONFIG.vertical_offset_cost * np.abs(scorer.dy) / height)
    offsets, unfilled = np.zeros((height, width, 2), np.float32), mask.copy()
    for _ in range(_CONFIG.max_offset_count):
        is_context = ~mask & dilate_mask(unfilled, _CONFIG.context_width_px)
        scores = scorer.compute_scores(priors, is_context + _CONFIG.masked_error_weight * unfilled, unfilled)
        if not scores.any():
            break
        dx, dy = scorer.dx.flat[scores.argmax()], scorer.dy.flat[scores.argmax()]
        priors[np.hypot(scorer.dx - dx, scorer.dy - dy) < _CONFIG.min_offset_separation_px] = 0
        translation = np.array([[1, 0, -dx], [0, 1, -dy]])
        color_differences = np.abs(cv2.warpAffine(blurred, translation, (width, height)) - blurred).max(2)
        has_source = cv2.warpAffine(is_source.astype(np.uint8), translation, (width, height)) > 0
        is_mismatched = has_source & (color_differences > _CONFIG.max_color_difference)
        is_assigned = unfilled & has_source & ~dilate_mask(is_mismatched, _CONFIG.mismatch_margin_px)
        offsets[is_assigned] = dx, dy
        unfilled &= ~is_assigned
    return offsets


def _solve_poisson(
    image: FloatArray, mask: BooleanMask, offsets: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Fill `mask` in `image` by a least-squares fit to the gradients at `offsets`, with a fixed boundary.

    Return the filled image and its gradient residual.
    """
    height, width = mask.shape
    colors, is_unknown = image.reshape(-1, 3).astype(np.float64), mask.ravel()
    # Each pair of adjacent pixels, `starts[i]` and `ends[i]`, that touches the mask gives one equation.
    pixel_indexes = np.arange(height * width).reshape(height, width)
    starts = np.concatenate([pixel_indexes[:, :-1].ravel(), pixel_indexes[:-1].ravel()])
    ends = np.concatenate([pixel_indexes[:, 1:].ravel(), pixel_indexes[1:].ravel()])
    touches_mask = is_unknown[starts] | is_unknown[ends]
    starts, ends = starts[touches_mask], ends[touches_mask]
    is_vertical = ends - starts > 1
    flat_offsets = (offsets[..., 1] * width + offsets[..., 0]).astype(int).ravel()
    pair_offsets = np.where(flat_offsets[starts] != 0, flat_offsets[starts], flat_offsets[ends])
    has_source = (pair_offsets != 0) & (starts + pair_offsets >= 0) & (ends + pair_offsets < len(colors))
    pair_offsets = pair_offsets * has_source
    target_gradients = (colors[ends + pair_offsets] - colors[starts + pair_offsets]) * has_source[:, None]

    identity = sparse.eye_array(len(colors), format="csr")
    gradient_operator = (identity[ends] - identity[starts]).tocsc()
    target_gradients -= gradient_operator[:, ~is_unknown] @ colors[~is_unknown]
    design_matrix = gradient_operator[:, is_unknown]
    equation_weights = np.where(is_vertical, _CONFIG.vertical_gradient_weight, 1)
    weighted_transpose = design_matrix.T @ sparse.diags_array(equation_weights)
    factorization = splu((weighted_transpose @ design_matrix).tocsc(), permc_spec="MMD_AT_PLUS_A")
    colors[is_unknown] = factorization.solve(weighted_transpose @ target_gradients)

    residuals = np.zeros((len(colors), 2, 3), np.float32)
    residuals[starts, is_vertical.astype(int)] = design_matrix @ colors[is_unknown] - target_gradients
    gradient_residual = _reduce_residuals(residuals.reshape(height, width, 2, 3))
    return colors.reshape(height, width, 3).astype(np.float32), gradient_residual


def _reduce_residuals(residuals: FloatArray) -> FloatArray:
    """Return a map of the local magnitude of `residuals`, whose axes are row, column, direction, channel."""
    # Blurring signed values cancels the residuals of two different textures, and keeps those of a glow.
    blurred = ndimage.gaussian_filter(residuals, _CONFIG.residual_blur_sigma_px, axes=(0, 1))
    magnitudes = np.hypot(blurred[:, :, 0], _CONFIG.vertical_residual_weight * blurred[:, :, 1])
    return magnitudes.max(2).astype(np.float32)
