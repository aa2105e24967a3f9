"""Normalisation of dim or coloured stage light towards the daylight of the models' training data."""

from dataclasses import dataclass

import cv2
import numpy as np

from stagefx.core.arrays import FloatArray, ImageArray


@dataclass(frozen=True)
class IlluminationConfig:
    """The tuning values of illumination normalisation. Levels are pixel values from 0 to 255."""

    sample_stride_px: int = 8
    highlight_divisor: int = 50
    """A channel's white level is the value that one sample in this many reaches."""
    min_white_level: int = 6
    """The lower bound of a white level, which limits the gain."""
    target_white_level: int = 220
    well_lit_level: int = 150
    """A patch is unchanged if every channel's white level reaches this."""
    noisy_level: int = 60
    """A patch is also denoised if any channel's white level is below this."""
    bilateral_filter: tuple[int, int, int] = (3, 40, 2)
    """The diameter, colour sigma and spatial sigma that denoise the luminance."""
    chroma_scale: float = 0.25
    """The resolution at which the chroma is denoised."""
    min_skin_level: int = 50
    """The red level below which a sample is too noisy to be classified as skin."""
    skin_green_ratios: tuple[float, float] = (0.35, 0.9)
    """The range of green over red for skin under white to amber light."""
    skin_blue_ratios: tuple[float, float] = (0.25, 1.15)
    """The range of blue over green for that skin."""
    min_hand_skin_fraction: float = 0.04
    """The fraction of skin-coloured samples from which a hand's patch keeps its colours."""
    backlit_tint: tuple[float, float, float] = (0.0, 0.08, 0.4)
    """The BGR levels added to a backlit hand, for each level by which it is darker than the backdrop."""
    max_tint_contrast: int = 90
    """The upper bound of that difference."""
    min_tint_level: int = 40
    """The tint fades out towards this grey level, so that a dark sleeve does not become skin."""


_CONFIG = IlluminationConfig()
_CHROMA_OFFSET = 128


def normalize_hand_illumination(patch: ImageArray) -> ImageArray:
    """Return the BGR `patch` of a hand normalised, without white balancing if it has skin-coloured pixels.

    The highlights of such a patch are skin or costume. Mapping them to white would bleach the hand.
    A patch with no such pixels and a bright backdrop is tinted.
    """
    samples = _sample_pixels(patch)
    if _measure_skin_fraction(samples) >= _CONFIG.min_hand_skin_fraction:
        return _normalize_exposure(patch, samples)
    if np.median(samples, axis=0).min() >= _CONFIG.well_lit_level:
        return _tint_backlit_hand(patch, samples)
    return _balance_channels(patch, samples)


def normalize_illumination(patch: ImageArray) -> ImageArray:
    """Return the BGR `patch` white-balanced and brightened, or `patch` itself if it is well lit."""
    return _balance_channels(patch, _sample_pixels(patch))


def _balance_channels(patch: ImageArray, samples: ImageArray) -> ImageArray:
    """Return the BGR `patch` white-balanced and brightened, or `patch` itself if `samples` are well lit.

    The gain is computed per patch, not per frame, since a bright screen does not light the dancer.
    """
    white_levels = _measure_white_levels(samples)
    if white_levels.min() >= _CONFIG.well_lit_level:
        return patch
    gains = np.diag(_CONFIG.target_white_level / white_levels)
    if white_levels.min() >= _CONFIG.noisy_level:
        return np.asarray(cv2.transform(patch, gains))
    return _normalize_noisy_patch(patch, white_levels, gains)


def _sample_pixels(patch: ImageArray) -> ImageArray:
    grid = slice(_CONFIG.sample_stride_px // 2, None, _CONFIG.sample_stride_px)
    return patch[grid, grid].reshape(-1, 3)


def _measure_white_levels(samples: ImageArray) -> FloatArray:
    highlights = np.sort(samples, axis=0, kind="stable")[-len(samples) // _CONFIG.highlight_divisor]
    return np.asarray(np.maximum(highlights, _CONFIG.min_white_level), np.float32)


def _measure_skin_fraction(samples: ImageArray) -> float:
    """Return the fraction of the BGR `samples` that have the chromaticity of skin."""
    blue, green, red = samples.T.astype(np.float32)
    min_green_ratio, max_green_ratio = _CONFIG.skin_green_ratios
    min_blue_ratio, max_blue_ratio = _CONFIG.skin_blue_ratios
    is_skin = (
        (red >= _CONFIG.min_skin_level)
        & (green >= min_green_ratio * red)
        & (green <= max_green_ratio * red)
        & (blue >= min_blue_ratio * green)
        & (blue <= max_blue_ratio * green)
    )
    return np.count_nonzero(is_skin) / len(samples)


def _normalize_exposure(patch: ImageArray, samples: ImageArray) -> ImageArray:
    """Return `patch` with one gain for all channels, if its `samples` are underexposed in all of them."""
    white_level = float(_measure_white_levels(samples).max())
    if white_level >= _CONFIG.well_lit_level:
        return patch
    return np.asarray(cv2.convertScaleAbs(patch, alpha=_CONFIG.well_lit_level / white_level))


def _tint_backlit_hand(patch: ImageArray, samples: ImageArray) -> ImageArray:
    """Return `patch` with a skin tint in the mid-tones that are darker than the highlights of `samples`.

    Before a bright backdrop a camera records skin as grey, which the hand model often rejects.
    """
    levels = np.arange(256)
    contrasts = np.minimum(_measure_white_levels(samples).mean() - levels, levels - _CONFIG.min_tint_level)
    tints = np.outer(contrasts.clip(0, _CONFIG.max_tint_contrast), _CONFIG.backlit_tint).astype(np.uint8)
    gray = cv2.cvtColor(patch, cv2.COLOR_BGR2GRAY)
    return np.asarray(cv2.add(patch, cv2.applyColorMap(gray, tints[:, None])))


def _normalize_noisy_patch(patch: ImageArray, white_levels: FloatArray, gains: FloatArray) -> ImageArray:
    """Return `patch` with luminance weighted by `white_levels`, and blurred chroma scaled by `gains`.

    Applying `gains` directly would amplify the noise.
    """
    luma_weights = _CONFIG.target_white_level * white_levels / (white_levels @ white_levels)
    luma = cv2.bilateralFilter(cv2.transform(patch, luma_weights[None]), *_CONFIG.bilateral_filter)
    scale = _CONFIG.chroma_scale
    downscaled = cv2.resize(patch, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA).astype(np.float32)
    chroma = cv2.transform(cv2.blur(downscaled, (3, 3)), gains - luma_weights)
    chroma = cv2.resize(np.clip(chroma + _CHROMA_OFFSET, 0, 255).astype(np.uint8), luma.shape[::-1])
    return np.asarray(cv2.addWeighted(cv2.cvtColor(luma, cv2.COLOR_GRAY2BGR), 1, chroma, 1, -_CHROMA_OFFSET))
