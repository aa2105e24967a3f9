"""Transitions from one background to the next."""

from functools import cache

import numpy as np
from PIL import Image
from pygame import BLEND_RGB_MULT, Surface, transform

from stagefx.core.arrays import FloatArray
from stagefx.core.projector_state import Transition
from stagefx.projector.rendering.geometry import Size
from stagefx.projector.rendering.surfaces import (
    apply_smoothstep,
    blend_surface,
    create_premultiplied_overlay,
    scale_brightness,
)

_MASK_WIDTH_PX = 320
_EDGE_SOFTNESS = 0.22
"""The width of a mask's edge, as a fraction of the transition."""
_WIPE_SLOPE = 0.25
_NOISE_OCTAVE_CELL_COUNTS = (4, 8, 16, 32, 64)
_NOISE_FALLOFF_EXPONENT = 0.8
_NOISE_SEED = 4


def draw_transition(
    canvas: Surface,
    scratch: Surface,
    outgoing: Surface,
    incoming: Surface,
    transition: Transition,
    progress: float,
) -> None:
    """Draw `transition` from `outgoing` to `incoming` at `progress` (0 to 1) on `canvas`.

    `scratch` is an alpha surface of the same size, which is overwritten.
    """
    match transition:
        case "crossfade":
            canvas.blit(outgoing)
            blend_surface(canvas, incoming, progress)
        case "dip":
            canvas.blit(outgoing if progress < 0.5 else incoming)
            scale_brightness(canvas, abs(2 * progress - 1))
        case "push":
            offset_px = round(canvas.width * float(apply_smoothstep(np.array(progress))))
            canvas.blit(outgoing, (-offset_px, 0))
            canvas.blit(incoming, (canvas.width - offset_px, 0))
        case "wipe" | "iris" | "dissolve":
            thresholds = _compute_threshold_map(transition, canvas.size)
            alpha = apply_smoothstep((progress * (1 + _EDGE_SOFTNESS) - thresholds) / _EDGE_SOFTNESS)
            mask = create_premultiplied_overlay([np.full_like(alpha, 255)] * 3, alpha)
            transform.smoothscale(mask, scratch.size, scratch)
            _composite_with_mask(canvas, scratch, outgoing, incoming)


def _composite_with_mask(canvas: Surface, mask: Surface, outgoing: Surface, incoming: Surface) -> None:
    """Draw `outgoing` on `canvas`, with `incoming` over it where the white `mask` is opaque.

    It uses SDL's per-pixel alpha blit.
    """
    mask.blit(incoming, special_flags=BLEND_RGB_MULT)
    canvas.blit(outgoing)
    canvas.blit(mask)


@cache
def _compute_threshold_map(transition: Transition, screen_size: Size) -> FloatArray:
    """Return a low-resolution map of the progress, from 0 to 1, at which `transition` reaches each point.

    The map has the aspect ratio of `screen_size`.
    """
    width, height = _MASK_WIDTH_PX, max(2, round(_MASK_WIDTH_PX * screen_size[1] / screen_size[0]))
    y, x = np.indices((height, width), np.float32)
    thresholds: FloatArray
    if transition == "wipe":
        thresholds = x + _WIPE_SLOPE * y
    elif transition == "iris":
        thresholds = np.hypot(x - width / 2, y - height / 2)
    else:
        thresholds = _generate_fractal_noise((width, height))
    return (thresholds - thresholds.min()) / np.ptp(thresholds)


def _generate_fractal_noise(size: Size) -> FloatArray:
    rng, noise = np.random.default_rng(_NOISE_SEED), np.zeros(size[::-1], np.float32)
    for cell_count in _NOISE_OCTAVE_CELL_COUNTS:
        octave = Image.fromarray(rng.random((1 + cell_count * size[1] // size[0], cell_count), np.float32))
        noise += (
            np.asarray(octave.resize(size, Image.Resampling.BICUBIC)) / cell_count**_NOISE_FALLOFF_EXPONENT
        )
    return noise
