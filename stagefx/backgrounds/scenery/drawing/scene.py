"""A scene under construction: a canvas with its colours, its random generator and its animations."""

import math
from collections.abc import Callable

import numpy as np

from stagefx.backgrounds.scenery.color_scheme import ColorScheme, Mood
from stagefx.backgrounds.scenery.drawing.canvas import Canvas
from stagefx.backgrounds.scenery.drawing.noise import NOISE_PERIOD, NoiseField, NoiseKind
from stagefx.backgrounds.scenery.drawing.shapes import Points
from stagefx.core.arrays import FloatArray

type Animation = Callable[[Canvas, float], None]
"""Draws on a frame at a phase. It must have period 1 in the phase, and use no random generator."""


class Scene(Canvas):
    """Records static drawing as layers between animations, so that a frame repeats only the animations.

    The number of random values that a family draws must not depend on `size`, except through its aspect
    ratio, or a preview would differ from the full image.
    """

    def __init__(
        self, size: tuple[int, int], colors: ColorScheme, mood: Mood, rng: np.random.Generator
    ) -> None:
        width, height = size
        x = (np.arange(width, dtype=np.float32)[None] + 0.5 - width / 2) / height
        y = (np.arange(height, dtype=np.float32)[:, None] + 0.5) / height
        super().__init__(np.zeros((3, height, width), np.float32), x, y, height)
        self.half_width = width / height / 2
        self.ramp, self.accents, self.mood, self.rng = colors.ramp, colors.accents, mood, rng
        self.petal_ramp = colors.petal_ramp
        self._background = self.pixels
        self._steps: list[tuple[Animation, Canvas]] = []

    def create_noise(self, kind: NoiseKind = "fractal") -> NoiseField:
        """Return a new noise field of `kind`."""
        return NoiseField(kind, self.pick_number(0, NOISE_PERIOD), self.pick_number(0, NOISE_PERIOD))

    def pick_number(self, low: float, high: float) -> float:
        """Return a random number between `low` and `high`."""
        return low + (high - low) * self.rng.random()

    def pick_numbers(self, low: float, high: float, *shape: int) -> FloatArray:
        """Return an array of `shape` with random numbers between `low` and `high`."""
        return low + (high - low) * self.rng.random(shape, np.float32)

    def pick_option[Option](self, *options: Option) -> Option:
        """Return one of `options` at random."""
        return options[self.rng.integers(len(options))]

    def scale_count(self, density: float) -> int:
        """Return the number of items, at least 1, that gives `density` of them per unit of width."""
        return math.ceil(density * 2 * self.half_width)

    def scatter_points(self, density: float, top: float = 0, bottom: float = 1) -> Points:
        """Return random points between `top` and `bottom`, with `density` of them per unit of width."""
        count = self.scale_count(density)
        return self.pick_numbers(-1.05, 1.05, count) * self.half_width + 1j * self.pick_numbers(
            top, bottom, count
        )

    def scatter_offsets(self, *shape: int) -> Points:
        """Return an array of `shape` with points from the standard normal distribution."""
        return self.rng.normal(size=shape) + 1j * self.rng.normal(size=shape)

    def paint_tones(self, tones: FloatArray) -> None:
        """Replace the background, before any animation is added, with the colours of the field `tones`."""
        self.pixels[:] = self.ramp.map_tones(tones)

    def add_animation(self, animation: Animation) -> None:
        """Draw `animation` on each frame, above all drawing so far. Later drawing goes on a new layer."""
        self.pixels = np.zeros(self.pixels.shape, np.float32)
        self.opacity = np.zeros(self.shape, np.float32)
        self._steps.append((animation, Canvas(self.pixels, self.x, self.y, self.scale_px, self.opacity)))

    def discard_empty_regions(self) -> None:
        """Crop each layer to the rows that it changes. Call it once, after all drawing."""
        for index, (animation, layer) in enumerate(self._steps):
            assert layer.opacity is not None
            used_y = self.y[layer.opacity.any(axis=1) | layer.pixels.any(axis=(0, 2))]
            self._steps[index] = (
                animation,
                layer.crop_region(top=float(used_y.min(initial=1)), bottom=float(used_y.max(initial=0))),
            )

    def compose_frame(self, phase: float) -> FloatArray:
        """Return new sRGB planes with all layers, and all animations at `phase`."""
        frame = Canvas(self._background.copy(), self.x, self.y, self.scale_px)
        for animation, layer in self._steps:
            animation(frame, phase)
            assert layer.opacity is not None
            frame.pixels[:, *layer.window] *= 1 - layer.opacity
            frame.pixels[:, *layer.window] += layer.pixels
        return frame.pixels
