"""The demo's backgrounds, generated from noise so that it needs no image files."""

from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

from stagefx.core.arrays import FloatArray
from stagefx.demo.synthetic.primitives import parse_hex_color
from stagefx.storage.atomic_write import write_atomically

_WIDTH, _HEIGHT = 1152, 528
_X = np.linspace(0, 1, _WIDTH, dtype=np.float32)
_Y = np.linspace(0, 1, _HEIGHT, dtype=np.float32)[:, None]


def _parse_color(code: str) -> FloatArray:
    return np.array(parse_hex_color(code), np.float32)


class _Canvas:
    """A floating-point BGR image. Positions are fractions of the image, and colours are hexadecimal."""

    def __init__(self, sky_colors: str, seed: int) -> None:
        stops = np.array([_parse_color(code) for code in sky_colors.split()])
        column = [np.interp(_Y[:, 0], np.linspace(0, 0.75, len(stops)), channel) for channel in stops.T]
        self.pixels = np.repeat(np.stack(column, axis=1)[:, None], _WIDTH, axis=1).astype(np.float32)
        self.random = np.random.default_rng(seed)

    def generate_noise(self, columns: int, rows: int = 1, octaves: int = 5) -> FloatArray:
        """Return `octaves` of fractal noise, mostly in [-1, 1], on `columns` by `rows` cells.

        The noise is one-dimensional if `rows` is 1.
        """
        size = (_WIDTH, _HEIGHT if rows > 1 else 1)
        grids = (
            self.random.uniform(-1, 1, (rows << n if rows > 1 else 1, columns << n)) / 2**n
            for n in range(octaves)
        )
        return np.sum(
            [cv2.resize(grid.astype(np.float32), size, interpolation=cv2.INTER_CUBIC) for grid in grids], 0
        )

    def blend_color(self, alpha: FloatArray, color: FloatArray) -> None:
        """Blend `color` into each pixel with the opacity `alpha`."""
        self.pixels += (color - self.pixels) * alpha.clip(0, 1)[..., None]

    def add_light(self, light: FloatArray, code: str) -> None:
        """Screen-blend the colour `code` at the intensity `light`."""
        self.pixels += (255 - self.pixels) * (light.clip(0, 1)[..., None] * (_parse_color(code) / 255))

    def draw_disc(self, x: float, y: float, radius: float, code: str, glow: str) -> None:
        """Draw a disc of colour `code` and `radius` at (`x`, `y`), with a halo of colour `glow`."""
        distance = np.hypot((_X - x) * _WIDTH / _HEIGHT, _Y - y)
        self.add_light(0.9 * np.exp(-distance / (2.6 * radius)), glow)
        self.blend_color((radius - distance) * _HEIGHT / 2, _parse_color(code))

    def draw_stars(self) -> None:
        """Draw random stars that fade towards the bottom."""
        points = self.random.random((_HEIGHT, _WIDTH), np.float32) ** 2600
        self.add_light(cv2.GaussianBlur(points, (0, 0), 0.7) * 3.5 * (1 - _Y), "ffffff")

    def draw_terrain(self, skyline: FloatArray, crest: str, base: str) -> None:
        """Fill below `skyline` with a gradient from the colour `crest` to the colour `base`."""
        depth = _Y - skyline
        shade = (
            _parse_color(crest)
            + (_parse_color(base) - _parse_color(crest)) * (depth / 0.25).clip(0, 1)[..., None]
        )
        self.blend_color(depth * _HEIGHT, shade)

    def draw_pines(self, ground: float, max_height: float, count: int, code: str, mist: str) -> None:
        """Draw `count` trees up to `max_height` on a slope at `ground`, fading from `code` to `mist`."""
        slope = ground + 0.04 * self.generate_noise(4)[0]
        mask = np.where(slope < _Y, 255, 0).astype(np.uint8)
        for x, size in zip(
            self.random.integers(0, _WIDTH, count), self.random.uniform(0.5, 1, count), strict=True
        ):
            height = max_height * size * _HEIGHT
            for tier in np.linspace(0.1, 1, 9):
                y, half_width = (
                    slope[x] * _HEIGHT - height * (1 - tier),
                    height * tier * self.random.uniform(0.14, 0.2),
                )
                triangle = np.array([(x, y - height * 0.24), (x + half_width, y), (x - half_width, y)]) * 16
                cv2.fillConvexPoly(mask, triangle.astype(np.int32), (255,), cv2.LINE_AA, 4)
        mist_fraction = ((_Y - ground + 0.05) / 0.2).clip(0, 1)[..., None]
        self.blend_color(
            mask / np.float32(255),
            _parse_color(code) + (_parse_color(mist) - _parse_color(code)) * mist_fraction,
        )


def _render_sunrise() -> _Canvas:
    canvas = _Canvas("1d1f52 59357f c4527a f99a5c ffd98a", 3)
    canvas.add_light(canvas.generate_noise(4, 12) * 0.45 * np.exp(-(((_Y - 0.3) / 0.18) ** 2)), "ff9a70")
    canvas.draw_disc(0.7, 0.5, 0.085, "fff3cf", "ffc060")
    for index, (crest, base) in enumerate(
        (("b5587c", "ec9078"), ("74396f", "bd6076"), ("42255a", "74396f"), ("1b1436", "2a1a46"))
    ):
        canvas.draw_terrain(
            0.58 + 0.1 * index + 0.07 * canvas.generate_noise(8 - index, octaves=7), crest, base
        )
    return canvas


def _render_forest() -> _Canvas:
    canvas = _Canvas("1f6b70 6cb79c dcecb0", 5)
    canvas.draw_disc(0.28, 0.2, 0.06, "fffbe0", "fff0a0")
    canvas.draw_terrain(0.42 + 0.08 * canvas.generate_noise(6), "6aae98", "b5dba8")
    canvas.draw_pines(0.62, 0.17, 130, "3f8c7c", "8cc79e")
    canvas.draw_pines(0.78, 0.3, 50, "1d5f5a", "4d9a7e")
    canvas.draw_pines(0.97, 0.6, 15, "0a2c30", "08232a")
    return canvas


def _render_dunes() -> _Canvas:
    canvas = _Canvas("2a0d2c 701a34 cf4626 f79a38", 8)
    canvas.draw_disc(0.3, 0.46, 0.17, "ffcf70", "ff7020")
    for index, (crest, base) in enumerate(
        (("c8502a", "8c2a26"), ("a83a22", "5a1722"), ("7a2420", "33101e"), ("421320", "1c0a16"))
    ):
        canvas.draw_terrain(
            0.62 + 0.09 * index + 0.055 * canvas.generate_noise(7 - index, octaves=1), crest, base
        )
    return canvas


def _render_sea() -> _Canvas:
    canvas = _Canvas("030820 0a1f4e 1c4d86", 2)
    canvas.draw_stars()
    canvas.draw_disc(0.74, 0.27, 0.085, "eef3fb", "6f9ad8")
    canvas.add_light(canvas.generate_noise(5, 10) * 0.3 * np.exp(-(((_Y - 0.42) / 0.14) ** 2)), "8fb0e0")
    canvas.draw_terrain(
        0.66 + 0.3 * (_X - 0.36) * (_X > 0.1) - 0.078 * (_X <= 0.1) + 0.025 * canvas.generate_noise(14),
        "071330",
        "071330",
    )
    canvas.draw_terrain(np.full_like(_X, 0.66), "143c72", "040e2c")
    path = np.exp(-(((_X - 0.74) / (0.02 + 0.22 * np.abs(_Y - 0.64))) ** 2))
    canvas.add_light(
        (canvas.generate_noise(26, 170, 2) + 0.5 * path - 0.2) * (0.08 + 0.8 * path) * (_Y > 0.662), "cfe2ff"
    )
    return canvas


def _render_aurora() -> _Canvas:
    canvas = _Canvas("05051c 0a1436 0d3446", 11)
    canvas.draw_stars()
    for edge_y, code, falloff in ((0.36, "a040e0", 0.2), (0.52, "30f5a0", 0.17)):
        above = edge_y + 0.13 * canvas.generate_noise(6, octaves=2) - _Y
        rays = (0.75 + 0.3 * canvas.generate_noise(45, octaves=3)) * (
            0.7 + 0.35 * canvas.generate_noise(5, octaves=1)
        )
        canvas.add_light(rays * np.exp(-np.maximum(above / falloff, -above / 0.025)), code)
    canvas.draw_terrain(0.72 + 0.08 * canvas.generate_noise(9, octaves=7), "1c4058", "0b1c34")
    canvas.draw_pines(0.95, 0.24, 40, "040a18", "040a18")
    return canvas


def _render_night() -> _Canvas:
    canvas = _Canvas("040416 0e0f38 2b1f5a", 6)
    band = np.exp(-(((_Y - 0.75 + 0.8 * _X) / 0.2) ** 2))
    canvas.add_light(band * (0.3 + 0.22 * canvas.generate_noise(12, 6, 6)), "9a80e8")
    canvas.draw_stars()
    canvas.draw_terrain(0.78 + 0.05 * canvas.generate_noise(6, octaves=7), "12102e", "1b1642")
    canvas.draw_terrain(0.9 + 0.04 * canvas.generate_noise(4), "060614", "060614")
    return canvas


BACKGROUND_RENDERERS: dict[str, Callable[[], _Canvas]] = {
    "sunrise": _render_sunrise,
    "forest": _render_forest,
    "dunes": _render_dunes,
    "sea": _render_sea,
    "aurora": _render_aurora,
    "night": _render_night,
}


def write_backgrounds(directory: Path) -> None:
    """Write each background to `directory` as `<name>.jpg`."""
    for name, render in BACKGROUND_RENDERERS.items():
        _, jpeg = cv2.imencode(".jpg", render().pixels.clip(0, 255).astype(np.uint8))
        write_atomically(directory / f"{name}.jpg", jpeg.tobytes())
