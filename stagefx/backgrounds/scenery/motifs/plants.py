"""The polygons of trees and grasses."""

import numpy as np

from stagefx.backgrounds.scenery.drawing.scene import Scene
from stagefx.backgrounds.scenery.drawing.shapes import (
    UP_RAD,
    Points,
    build_arcs,
    build_leaves,
    build_strokes,
    transform_shape,
)
from stagefx.core.arrays import FloatArray


def build_pines(scene: Scene, bases: Points, heights: FloatArray) -> Points:
    """Return a conifer at each of `bases`, of `heights`, varied by the generator of `scene`."""
    level = np.linspace(0, 1, 36)
    is_tip = np.arange(36) % 2
    widths = level**0.9 * np.where(is_tip, 0.2, 0.06) * scene.pick_numbers(0.55, 1.3, 2, len(bases), 36)
    y = 1j * (level * 1.1 - 1 + 0.03 * is_tip)
    return transform_shape(np.hstack([y + widths[0], (y - widths[1])[:, ::-1]]), bases, heights)


def build_palm(scene: Scene, base: complex, height: float, lean_rad: float) -> list[Points]:
    """Return a coconut palm of `height` at `base`, which leans by `lean_rad`, varied by `scene`."""
    trunk = build_arcs(base, UP_RAD + lean_rad * 1.6, height, -lean_rad * 1.5, 16)
    frond_count, leaflet_count = (15, 30) if height > 0.2 else (13, 14)
    spread_rad = np.linspace(-2.25, 2.25, frond_count) + scene.pick_numbers(-0.16, 0.16, frond_count)
    lengths = height**0.9 * scene.pick_numbers(0.27, 0.38, frond_count)
    fraction = np.linspace(0, 1, leaflet_count)
    ribs = build_arcs(trunk[-1], UP_RAD + spread_rad * 0.95, lengths, 0, leaflet_count)
    ribs += 0.36j * lengths[:, None] * fraction**2.4
    tangents = np.exp(1j * np.angle(np.gradient(ribs, axis=-1)))
    directions = tangents * np.exp([[[0.85j]], [[-0.85j]]]) + 0.65j
    angles_rad = np.angle(directions) + scene.pick_numbers(-0.12, 0.12, *directions.shape)
    leaflet_lengths = 0.2 * lengths[:, None] * np.sin(0.15 + 2.65 * fraction) ** 0.7
    return [
        build_strokes(trunk, height * 0.03, height * 0.016),
        build_strokes(ribs, height * 0.005),
        build_leaves(ribs, angles_rad, leaflet_lengths, 2.1 / leaflet_count),
    ]


def grow_branches(
    scene: Scene, starts: Points, angles_rad: FloatArray, length: float, width: float, level_count: int
) -> tuple[list[Points], Points]:
    """Return the polygons of limbs that fork `level_count` times, and points along their outer twigs.

    The limbs leave `starts` at `angles_rad`, with a first segment of about `length` and `width`. They are
    varied by the generator of `scene`.
    """
    polygons, twigs = [], []
    widths = np.full(len(starts), width)
    for _ in range(level_count):
        count = len(starts)
        bends_rad = scene.pick_numbers(-0.9, 0.9, count)
        paths = build_arcs(starts, angles_rad, length * scene.pick_numbers(0.6, 1.3, count), bends_rad, 8)
        paths[:, 2:-1] += length * 0.012 * scene.scatter_offsets(count, 5)
        polygons.append(build_strokes(paths, widths, widths * 0.74))
        twigs.append(paths[:, 3::2].ravel())
        end_angles_rad = np.angle(paths[:, -1] - paths[:, -2])
        forks_rad = scene.pick_numbers(0.45, 1, count) * scene.rng.choice([-1, 1], count)
        starts = np.concatenate([paths[:, -1] * 0.8 + paths[:, -2] * 0.2, paths[:, -3]])
        angles_rad = np.concatenate([end_angles_rad - 0.5 * bends_rad, end_angles_rad + forks_rad])
        widths = np.concatenate([widths * 0.74, widths * 0.52])
        length *= 0.74
    return polygons, np.concatenate(twigs[-2:])


def build_foliage(
    scene: Scene, centers: Points, spread: float, leaf_count: int, leaf_length: float
) -> Points:
    """Return `leaf_count` leaves of about `leaf_length` within about `spread` of each of `centers`."""
    shape = len(centers), leaf_count
    offsets = (
        spread * np.sqrt(scene.pick_numbers(0, 1, *shape)) * np.exp(1j * scene.pick_numbers(0, 6.3, *shape))
    )
    origins = centers[:, None] + 1.3 * offsets.real + 0.7j * offsets.imag
    lengths = leaf_length * scene.pick_numbers(0.6, 1.3, *shape)
    return build_leaves(origins, scene.pick_numbers(-0.7, 3.8, *shape), lengths, 0.48)


def build_grass(scene: Scene, bases: Points, heights: FloatArray | float) -> Points:
    """Return a blade at each of `bases`, up to `heights`, varied by the generator of `scene`."""
    count = len(bases)
    lengths, leans_rad = heights * scene.pick_numbers(0.35, 1, count), scene.pick_numbers(-0.3, 0.3, count)
    paths = build_arcs(bases, UP_RAD + leans_rad, lengths, leans_rad * scene.pick_numbers(0, 5, count))
    return build_strokes(paths, lengths * 0.022)


def build_ferns(scene: Scene, bases: Points, length: float) -> Points:
    """Return the leaflets of a fern of about `length` at each of `bases`, varied by `scene`."""
    spread_rad = scene.pick_numbers(-1, 1, len(bases), 5)
    lengths = length * scene.pick_numbers(0.6, 1.1, len(bases), 5)
    ribs = build_arcs(bases[:, None], UP_RAD + spread_rad * 0.7, lengths, spread_rad * 1.9, 20)
    angles_rad = np.angle(np.gradient(ribs, axis=-1)) + np.reshape([1.1, -1.1], (2, 1, 1, 1))
    return build_leaves(ribs, angles_rad, 0.2 * lengths[..., None] * np.sin(np.linspace(0.7, 3, 20)), 0.26)
