"""Noise as a function of position, so that a scene has the same composition at every resolution."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Literal

import cv2
import numpy as np

from stagefx.backgrounds.scenery.drawing.fields import Field, sample_field
from stagefx.core.arrays import FloatArray

type NoiseKind = Literal["smooth", "soft", "fractal", "billow", "ridged"]
"""One octave; weak or strong fine octaves; rounded lobes like cumulus; sharp crests like mountains."""

NOISE_PERIOD = 8
"""Noise repeats at this distance on both axes. Its largest features are about 1 apart."""
_TILE_SIDE_PX = 1024


@dataclass(frozen=True)
class NoiseField:
    """Noise of mean 0 and standard deviation 1."""

    kind: NoiseKind
    offset_u: float
    offset_v: float

    def __call__(self, u: Field, v: Field = 0.0) -> FloatArray:
        """Return the 2D field of values at the coordinates `u` and `v`, which broadcast together."""
        return sample_field(
            _create_tile(self.kind), _convert_to_px(u + self.offset_u), _convert_to_px(v + self.offset_v)
        )

    def sample_drifting(self, u: Field, v: Field, phase: float, drift: complex) -> FloatArray:
        """Return noise at `u` and `v` that moves by `drift` as `phase` goes from 0 to 1, yet repeats.

        Two copies cross-fade at constant variance, and each jumps back while its weight is 0.
        """
        first, second = (
            math.sin(math.pi * age) * self(u - drift.real * age + offset, v - drift.imag * age + offset)
            for age, offset in ((phase % 1, 0), ((phase + 0.5) % 1, 3.3))
        )
        return first + second


def _convert_to_px(coordinate: Field) -> FloatArray:
    periods = np.asarray(coordinate, np.float32) * (1 / NOISE_PERIOD)
    return (periods - np.floor(periods)) * _TILE_SIDE_PX


def _filter_white_noise(seed: int, compute_gain: Callable[[FloatArray], FloatArray]) -> FloatArray:
    """Return a periodic tile whose amplitude at each frequency, in cycles per unit, is `compute_gain`."""
    step = NOISE_PERIOD / _TILE_SIDE_PX
    frequency = np.hypot(np.fft.fftfreq(_TILE_SIDE_PX, step)[:, None], np.fft.rfftfreq(_TILE_SIDE_PX, step))
    angles_rad = np.random.default_rng(seed).random(frequency.shape, np.float32) * math.tau
    gain = compute_gain(frequency.astype(np.float32))
    return np.fft.irfft2(gain * (np.cos(angles_rad) + 1j * np.sin(angles_rad)))


def _create_lobes(cell_count: int) -> FloatArray:
    """Return a periodic tile of domes around random points, about `cell_count` to a side."""
    background = np.ones((_TILE_SIDE_PX, _TILE_SIDE_PX), np.uint8)
    background[*np.random.default_rng(cell_count).integers(_TILE_SIDE_PX, size=(2, cell_count**2))] = 0
    margin_px = _TILE_SIDE_PX // cell_count
    distance = cv2.distanceTransform(np.pad(background, margin_px, "wrap"), cv2.DIST_L2, cv2.DIST_MASK_5)
    return -(np.minimum(distance[margin_px:-margin_px, margin_px:-margin_px] / margin_px, 1.1) ** 1.6)


def _sum_ridges() -> FloatArray:
    """Return a ridged multifractal, in which each octave is strongest on the crests of the previous one."""
    base = _create_tile("smooth")
    total = np.zeros((_TILE_SIDE_PX, _TILE_SIDE_PX), np.float32)
    weight: FloatArray = np.ones_like(total)
    for octave, stride in enumerate((1, 2, 5, 9, 19)):
        indices = (np.arange(_TILE_SIDE_PX) * stride + 211 * octave) % _TILE_SIDE_PX
        crest = (1 - 0.42 * np.abs(base[indices][:, indices])).clip(0) ** 2
        total += crest * weight / stride**1.05
        weight = 0.3 + 0.7 * crest * weight
    return total


@cache
def _create_tile(kind: NoiseKind) -> FloatArray:
    match kind:
        case "smooth":
            tile = _filter_white_noise(1, lambda f: f * np.exp(-np.minimum((f / 0.62) ** 2, 30)))
        case "soft":
            tile = _filter_white_noise(2, lambda f: f * (f * f + 0.3) ** -1.85)
        case "fractal":
            tile = _filter_white_noise(3, lambda f: f * (f * f + 0.25) ** -1.4)
        case "billow":
            tile = np.sum([_create_lobes(count) / count**0.85 for count in (9, 21, 48, 110)], axis=0)
        case "ridged":
            tile = _sum_ridges()
    return np.pad((tile - tile.mean()) / tile.std(), (0, 2), "wrap").astype(np.float32)
