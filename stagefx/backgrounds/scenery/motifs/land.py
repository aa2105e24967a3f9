"""Ridges, tree lines and mist."""

import numpy as np

from stagefx.backgrounds.scenery.drawing.canvas import Canvas
from stagefx.backgrounds.scenery.drawing.fields import compute_bell, resize_field, smooth_step
from stagefx.backgrounds.scenery.drawing.scene import Scene
from stagefx.backgrounds.scenery.drawing.shapes import Points
from stagefx.backgrounds.scenery.motifs.sky import Sky
from stagefx.core.arrays import FloatArray


def mask_below(canvas: Canvas, profile: FloatArray, bottom: float = 1) -> tuple[Canvas, FloatArray]:
    """Return the crop of `canvas` from the row of heights `profile` to `bottom`, and the mask below it."""
    region = canvas.crop_region(top=float(profile.min()), bottom=bottom)
    slope = np.gradient(profile, axis=1) * canvas.scale_px
    return region, region.compute_coverage((region.y - profile) / np.sqrt(1 + slope * slope))


def build_ground(scene: Scene, profile: FloatArray, bottom: float) -> Points:
    """Return the polygon that spans the width of `scene`, from the row of heights `profile` to `bottom`."""
    edge = scene.half_width + 0.1
    corners = [
        complex(edge, profile[0, -1]),
        complex(edge, bottom),
        complex(-edge, bottom),
        complex(-edge, profile[0, 0]),
    ]
    return np.append(scene.x[0] + 1j * profile[0], corners)


def scatter_on_profile(scene: Scene, profile: FloatArray, density: float) -> Points:
    """Return random points on the row of heights `profile`, with `density` per unit of `scene`'s width."""
    x = scene.scatter_points(density).real
    return x + 1j * np.interp(x, scene.x[0], profile[0])


def draw_hills(scene: Scene, sky: Sky, horizon: float, height: float, contrast: float) -> None:
    """Draw hills of about `height` on `horizon`, darker than the haze of `sky` by the fraction `contrast`."""
    outline = 0.2 * scene.create_noise("ridged")(scene.x * 1.3) + 0.12 * scene.create_noise()(scene.x * 1.5)
    profile = horizon - height * (0.6 + outline)
    region, mask = mask_below(sky.tones, profile)
    mist = smooth_step(horizon - height * 1.2, horizon, region.y)
    region.paint_color(sky.haze[region.window] * (1 - contrast * (1 - 0.6 * mist)), mask)


def draw_tree_line(scene: Scene, sky: Sky, base: float, heights: FloatArray, contrast: float) -> None:
    """Draw a wood on the level `base`, of the row `heights`, darker than `sky`'s haze by `contrast`."""
    region = sky.tones.crop_region(top=base - 1.6 * float(heights.max()) - 0.02, bottom=base)
    crowns = scene.create_noise("billow")(region.x * 13, region.y * 15)
    leaves = scene.create_noise()(region.x * 70, region.y * 80)
    depth = region.y - base + heights + np.minimum(heights, 0.04) * (0.16 * crowns + 0.06 * leaves)
    relief = region.compute_slope(region.apply_blur(crowns + 0.25 * leaves, 0.001), 1j).clip(-150, 150)
    mist = smooth_step(base - 0.05, base, region.y)
    tone = sky.haze[region.window] * (1 - contrast * (1 - 0.16 * mist - relief * 0.0003))
    region.paint_color(tone, region.compute_coverage(depth * 0.7) * region.compute_coverage(base - region.y))


def add_mist(scene: Scene, level: float, thickness: float, tone: float, opacity: float) -> None:
    """Animate a band of mist in `scene` at the height `level`, of `thickness`, `tone` and peak `opacity`."""
    noise, color = scene.create_noise(), scene.ramp.map_tones(tone)

    def draw_mist(frame: Canvas, phase: float) -> None:
        region = frame.crop_region(top=level - 2.4 * thickness, bottom=level + 2.4 * thickness)
        x, y = region.get_coarse_grid(3)
        density = smooth_step(-1.3, 2, noise.sample_drifting(x * 1.3, y * 0.55 / thickness, phase, 0.16))
        region.paint_color(
            color, resize_field(opacity * density * compute_bell(y - level, thickness), region.shape)
        )

    scene.add_animation(draw_mist)
