"""A glade in a misty forest, with shafts of light and fireflies."""

import numpy as np

from stagefx.backgrounds.scenery.color_scheme import GOLD_RAMP, LEAF_RAMP, Mood
from stagefx.backgrounds.scenery.drawing.fields import smooth_step
from stagefx.backgrounds.scenery.drawing.light import add_motes, compute_rays
from stagefx.backgrounds.scenery.drawing.scene import Scene
from stagefx.backgrounds.scenery.drawing.shapes import UP_RAD, Points
from stagefx.backgrounds.scenery.motifs.land import build_ground, scatter_on_profile
from stagefx.backgrounds.scenery.motifs.plants import build_ferns, build_foliage, build_grass, grow_branches


def draw_scene(scene: Scene) -> None:
    """Draw the family on `scene`."""
    light = complex(scene.pick_number(-0.4, 0.4) * scene.half_width, scene.pick_number(0.15, 0.4))
    peak = 0.55 if scene.mood is Mood.NIGHT else 0.62
    haze = 0.3 + peak / (1 + (scene.compute_distance(light, 0.85) / 0.42) ** 2)
    tones = scene.create_tone_canvas(haze)
    girth, crookedness = scene.pick_number(0.7, 1.4), scene.pick_number(0.3, 1.3)
    for nearness, density in ((0.0, 17), (0.22, 10), (0.45, 5.5), (0.7, 3), (1.0, 1.6)):
        ground = 0.76 + 0.21 * nearness
        count = scene.scale_count(density)
        positions = (np.arange(count) + scene.pick_numbers(0.1, 0.9, count)) / count * 2 - 1
        clearing = 0.62 * nearness**1.3
        x = np.copysign(clearing + (1.02 - clearing) * np.abs(positions), positions) * scene.half_width
        polygons = _build_trees(scene, x + 1j * ground, nearness, girth, crookedness)
        profile = (
            ground
            - 0.012
            + 0.009 * scene.create_noise("soft")(scene.x * 1.5)
            - 0.03 * (scene.x / scene.half_width) ** 2
        )
        polygons.append(
            build_grass(scene, scatter_on_profile(scene, profile + 0.004, 520), 0.02 + 0.04 * nearness)
        )
        if nearness > 0.3:
            bases = scatter_on_profile(scene, profile + 0.01, 7)
            polygons.append(
                build_ferns(scene, bases[np.abs(bases.real) > 0.5 * clearing], 0.02 + 0.17 * nearness**2)
            )
        region, mask = tones.rasterize_polygons([*polygons, build_ground(scene, profile, 1.1)])
        mist = smooth_step(ground - 0.3, ground + 0.04, region.y) * (1 - nearness)
        tone = haze[region.window] * (1 - (0.13 + 0.77 * nearness) * (1 - 0.55 * mist))
        if nearness > 0.3:
            softened = region.apply_blur(mask, 0.002 + 0.004 * nearness)
            rim = (region.compute_slope(softened, 1) * np.tanh((region.x - light.real) * 5)).clip(0)
            bark = scene.create_noise()(region.x * 32, region.y * 5)
            tone += (
                nearness
                * (rim * 0.0017 * (1 + 0.45 * bark) + 0.017 * bark)
                * smooth_step(ground, ground - 0.1, region.y)
            )
        region.paint_color(tone, mask)
    scene.paint_tones(tones.pixels)
    if scene.mood is Mood.DAY:
        scene.paint_color(LEAF_RAMP.map_tones(tones.pixels), 0.75)
    noise, color = scene.create_noise("soft"), scene.ramp.map_tones(0.85) * peak * 0.4
    source = complex(light.real * 1.5, light.imag - 0.4)
    scene.add_animation(
        lambda frame, phase: frame.add_light(color, compute_rays(frame, source, noise, 0.8, phase))
    )
    add_motes(scene, scene.scatter_points(36, 0.4, 0.95), GOLD_RAMP.map_tones(0.88) * 1.2)


def _build_trees(
    scene: Scene, bases: Points, nearness: float, girth: float, crookedness: float
) -> list[Points]:
    count = len(bases)
    rise = np.linspace(-0.03, 1.1, 40)
    sway = scene.create_noise("smooth")(rise * 1.3, scene.pick_numbers(0, 8, count, 1))
    trunks = (
        bases[:, None]
        - 1j * rise
        + crookedness * (0.022 * sway + scene.pick_numbers(-0.1, 0.1, count, 1) * rise)
    )
    widths = girth * (0.009 + 0.065 * nearness**1.7) * scene.pick_numbers(0.55, 1.3, count, 1)
    half_widths = widths / 2 * (1 - 0.4 * rise + 1.1 * np.exp(-rise.clip(0) * 22))
    polygons = [np.hstack([trunks - half_widths, (trunks + half_widths)[:, ::-1]])]
    starts = trunks[np.arange(count).repeat(2), scene.rng.integers(19, 32, 2 * count)]
    angles_rad = UP_RAD + np.tile([-1, 1], count) * scene.pick_numbers(0.5, 1.2, 2 * count)
    limbs, twigs = grow_branches(
        scene,
        starts,
        angles_rad,
        0.08 + 0.13 * nearness,
        float(widths.mean()) * 0.28,
        2 + int(2.2 * nearness),
    )
    leaves = build_foliage(scene, twigs, 0.03 + 0.025 * nearness, 10, 0.008 + 0.01 * nearness)
    return [*polygons, *limbs, leaves]
