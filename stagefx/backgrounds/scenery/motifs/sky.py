"""The sky of a landscape, in tones: its gradient, the sun or moon, stars, clouds and birds."""

from dataclasses import dataclass

import numpy as np

from stagefx.backgrounds.scenery.color_scheme import Mood
from stagefx.backgrounds.scenery.drawing.canvas import Canvas
from stagefx.backgrounds.scenery.drawing.fields import compute_bell, resize_field, smooth_step
from stagefx.backgrounds.scenery.drawing.light import accumulate_points
from stagefx.backgrounds.scenery.drawing.scene import Scene
from stagefx.backgrounds.scenery.drawing.shapes import build_arcs, build_strokes
from stagefx.core.arrays import FloatArray


@dataclass(frozen=True)
class _SkyTones:
    zenith: float
    horizon: float
    glow: float
    sun_elevation_range: tuple[float, float]


_TONES_BY_MOOD = {
    Mood.DAWN: _SkyTones(0.27, 0.66, 0.3, (0.03, 0.2)),
    Mood.DAY: _SkyTones(0.38, 0.76, 0.22, (0.3, 0.42)),
    Mood.DUSK: _SkyTones(0.17, 0.63, 0.33, (0.015, 0.18)),
    Mood.NIGHT: _SkyTones(0.13, 0.52, 0.3, (0.22, 0.36)),
}


@dataclass(frozen=True)
class Sky:
    """A drawn sky, over which a family draws its land."""

    tones: Canvas
    haze: FloatArray
    """The tones without clouds or sun, which distant land approaches."""
    sun: complex


def draw_sky(scene: Scene, horizon: float, cloud_cover: float, sun: complex | None = None) -> Sky:
    """Return a sky for `scene` down to `horizon`, with `cloud_cover` from 0 to 1.

    The position `sun`, which is the moon's at night, is by default off centre and follows the mood.
    """
    levels = _TONES_BY_MOOD[scene.mood]
    if sun is None:
        sun_x = scene.pick_option(-1, 1) * scene.pick_number(0.25, 0.62) * scene.half_width
        sun = complex(sun_x, max(0.12, horizon - scene.pick_number(*levels.sun_elevation_range)))
    x, y = scene.get_coarse_grid(4)
    distance = np.hypot((x - sun.real) * (1 if scene.mood is Mood.NIGHT else 0.6), y - sun.imag)
    gradient = (y / horizon).clip(0, 1) ** 1.35
    haze = levels.zenith + (levels.horizon - 0.05 - levels.zenith) * gradient
    haze = resize_field(haze + levels.glow / (1 + (distance / 0.2) ** 1.5), scene.shape)
    sky = Sky(scene.create_tone_canvas(haze), haze, sun)
    if scene.mood is Mood.NIGHT:
        stars = scene.scatter_points(700, 0, horizon)
        weights = scene.pick_numbers(0.3, 1, len(stars)) ** 6 * (1 - stars.imag / horizon)
        sky.tones.pixels += accumulate_points(scene, stars, 3.5e-6 * weights, 0.0007).clip(0, 0.7)
        draw_moon(
            scene,
            sky.tones,
            sun,
            scene.pick_number(0.04, 0.075),
            is_crescent=scene.pick_option(True, False, False),
        )
    else:
        radius = 0.018 if scene.mood is Mood.DAY else scene.pick_number(0.026, 0.042)
        region = sky.tones.crop_around(sun, 8 * radius)
        distance = region.compute_distance(sun) / radius
        region.pixels += 0.13 * compute_bell(distance, 3.2) + 0.16 * compute_bell(distance, 1.6)
        region.paint_color(1.2, smooth_step(1.12, 0.8, distance))
    _draw_clouds(scene, sky, horizon, cloud_cover)
    return sky


def draw_moon(
    scene: Scene, tones: Canvas, center: complex, radius: float, *, is_crescent: bool = False
) -> None:
    """Draw a moon of `radius` at `center` on the canvas `tones` of `scene`; full unless `is_crescent`."""
    region = tones.crop_around(center, 4 * radius)
    distance = region.compute_distance(center) / radius
    region.pixels += (0.03 if is_crescent else 0.13) * compute_bell(distance, 1.7)
    region = tones.crop_around(center, radius)
    distance = region.compute_distance(center) / radius
    u, v = (offset / radius * (1 + 0.35 * distance**4) for offset in region.get_offsets(center))
    maria = smooth_step(-0.5, 1.1, scene.create_noise()(u * 0.45, v * 0.45))
    surface = (
        0.98 - 0.13 * maria - 0.016 * scene.create_noise("billow")(u * 2.2, v * 2.2) - 0.04 * distance**6
    )
    alpha = region.compute_coverage((1 - distance) * radius)
    if is_crescent:
        alpha *= 0.06 + 0.94 * smooth_step(
            0.9, 1.02, region.compute_distance(center + radius * (0.3 - 0.3j)) / radius
        )
    region.paint_color(surface + 0.08 * is_crescent, alpha)


def _draw_clouds(scene: Scene, sky: Sky, horizon: float, cover: float) -> None:
    """Draw a layer of cloud in perspective, lit where its density falls toward the sun."""
    region = sky.tones.crop_region(bottom=horizon)
    noise, coarse_noise = scene.create_noise(), scene.create_noise("soft")
    shear, frequency = scene.pick_number(-0.35, 0.35), scene.pick_number(0.45, 0.8)
    elevation = (horizon - region.y).clip(0)
    depth = frequency / (elevation + 0.16)
    u, v = region.x * depth * 0.8, depth * 1.7
    u = u + shear * v
    density = noise(u, v) * 0.75 + coarse_noise(u * 0.35, v * 0.5) * 0.7 + (2.4 * cover - 1.4)
    distance = region.compute_distance(sky.sun)
    density += 0.16 * noise(u * 4.3 + 0.2 * density, v * 3.1)
    density -= (0.8 + 0.7 * density.clip(0)) * compute_bell(distance, 0.13)
    thickness = region.apply_blur(density.clip(0, 2.5), 0.002)
    light = np.tanh(region.compute_slope(thickness, -1j) * 0.014)
    proximity = 1 / (1 + np.square(distance * 2.2))
    if scene.mood is Mood.DAY:
        shift = 0.27 - 0.09 * thickness - 0.06 * light
    else:
        shift = (0.07 + 0.13 * proximity) * (1 + 0.75 * light) - (0.06 + 0.09 * proximity) * thickness
    alpha = smooth_step(-0.35, 0.9, density) * smooth_step(0, 0.12, elevation)
    region.paint_color(sky.haze[region.window] + shift, alpha)


def draw_birds(scene: Scene, tones: Canvas, center: complex, tone: float) -> None:
    """Draw a small flock of `tone` around `center` on the canvas `tones`, unless `scene` is at night."""
    count = scene.pick_option(5, 7, 11)
    positions = (
        center + scene.pick_numbers(-0.13, 0.13, count) * (1 + 0.3j) + 0.017 * scene.scatter_offsets(count)
    )
    spans, lifts_rad = scene.pick_numbers(0.006, 0.012, count), scene.pick_numbers(0.25, 1.1, count)
    if scene.mood is not Mood.NIGHT:
        wings = build_arcs(positions, [-lifts_rad, np.pi + lifts_rad * 0.8], spans, [[1.1], [-1.1]], 6)
        tones.paint_polygons([build_strokes(wings, spans * 0.2)], tone, 0.75)
