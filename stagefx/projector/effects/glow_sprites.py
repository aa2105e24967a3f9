"""The cached point-light sprites that trails and particles are drawn with."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from pygame import Surface

from stagefx.core.arrays import FloatArray
from stagefx.core.projector_state import Rgb
from stagefx.projector.rendering.surfaces import apply_smoothstep, convert_array_to_surface

# Radius, intensity and colour are quantised, which keeps the distinct sprites few enough to cache.
_MAX_CACHED_SPRITES = 600
_MAX_INTENSITY_STEP = 24
_MIN_RADIUS_PX, _MAX_RADIUS_PX = 2, 64
_RADIUS_STEP_RATIO = 1.07
_COLOR_STEP = 17


@dataclass(frozen=True, slots=True)
class GlowProfile:
    """Tuning values for a sprite: a Gaussian core in an exponential halo. Distances are in radii."""

    core_radius: float = 0.2
    core_gain: float = 0.7
    halo_decay_rate: float = 2.6
    halo_gain: float = 0.9
    saturation_exponent: float = 2.6
    """Applied to the colour at zero intensity, so that a fading sprite becomes more saturated."""
    saturation_exponent_range: float = 1.6
    """Subtracted from that exponent at full intensity."""
    brightness_exponent: float = 0.7


_PROFILE = GlowProfile()


def draw_glow_sprites(
    surface: Surface,
    positions: FloatArray,
    radii_px: FloatArray,
    intensities: FloatArray,
    color: Rgb,
    blend_flags: int,
) -> None:
    """Blit a sprite of `color` on `surface` at each of `positions`, with pygame's `blend_flags`.

    `radii_px` and `intensities` (0 to 1) have one value for each position.
    """
    radius_steps = np.rint(np.log(radii_px.clip(_MIN_RADIUS_PX, _MAX_RADIUS_PX)) / np.log(_RADIUS_STEP_RATIO))
    radii = np.rint(_RADIUS_STEP_RATIO**radius_steps).astype(int)
    intensity_steps = np.rint(intensities * _MAX_INTENSITY_STEP).astype(int)
    red, green, blue = (_COLOR_STEP * round(value / _COLOR_STEP) for value in color)
    keys, key_indices = np.unique(radii * (_MAX_INTENSITY_STEP + 1) + intensity_steps, return_inverse=True)
    sprites = [
        _render_sprite(*divmod(key, _MAX_INTENSITY_STEP + 1), (red, green, blue)) for key in keys.tolist()
    ]
    top_lefts = (np.rint(positions) - radii[:, None]).tolist()
    surface.fblits(
        list(zip(map(sprites.__getitem__, key_indices.tolist()), top_lefts, strict=True)), blend_flags
    )


@lru_cache(maxsize=_MAX_CACHED_SPRITES)
def _render_sprite(radius_px: int, intensity_step: int, color: Rgb) -> Surface:
    """Return a glow sprite of `radius_px` in `color`.

    It fades from white through `color` to black as `intensity_step` falls to 0.
    """
    intensity = intensity_step / _MAX_INTENSITY_STEP
    distance = np.hypot(*np.indices((2 * radius_px + 1,) * 2, np.float32) - radius_px)[..., None] / radius_px
    core = np.exp(-((distance / _PROFILE.core_radius) ** 2))
    halo = np.exp(-_PROFILE.halo_decay_rate * distance) * apply_smoothstep(2 * (1 - distance))
    peak = max(*color, 1)
    exponent = _PROFILE.saturation_exponent - _PROFILE.saturation_exponent_range * intensity
    tint = (np.array(color, np.float32) / peak) ** exponent
    profile = tint * (_PROFILE.halo_gain * halo + _PROFILE.core_gain * core) + intensity**2 * core
    return convert_array_to_surface(peak * intensity**_PROFILE.brightness_exponent * profile)
