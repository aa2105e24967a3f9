"""The `spot` effect: a pool of light on each performer, which only ever brightens the frame."""

import math
from dataclasses import dataclass
from typing import override

import numpy as np
from pygame import BLEND_RGB_ADD, BLEND_RGB_MULT, Rect, Surface, transform

from stagefx.core.arrays import FloatArray
from stagefx.projector.effects.base import EffectContext, EffectRenderer
from stagefx.projector.rendering.surfaces import apply_smoothstep, convert_array_to_surface

_LIGHT_REDUCTION = 3
"""The added light is computed at this much less than the frame's resolution. The frame keeps its detail."""


@dataclass(frozen=True, slots=True)
class SpotConfig:
    """Tuning values for the follow spot. Distances are in spot radii unless stated."""

    beam_gain: float = 0.3
    """The light on a black background. The rest is in proportion to the image, which keeps its contrast."""
    radius_range_torsos: tuple[float, float] = (1.2, 3.8)
    """The radius at `size` 0 and 1."""
    outer_radius: float = 1.1
    edge_width: float = 0.26
    upward_offset: float = 0.05
    """The offset from the performer's hips to the spot's centre."""
    radial_falloff: float = 0.25
    """The loss of intensity at one radius."""
    mask_row_count: int = 100
    """The resolution of the mask over the screen's height. A soft edge can be upscaled."""
    fade_s: float = 0.4
    glide_time_constant_s: float = 0.25
    """How quickly a spot closes the distance to a performer who is found again elsewhere."""
    hold_s: float = 3.0
    """How long a lost performer's spot stays while another performer is lit. The last spot stays lit."""


class _Spot:
    """The pool of light of one performer number, which outlives each of its tracks."""

    def __init__(self, geometry: FloatArray) -> None:
        self.target = geometry
        """The centre's x and y, and the torso length, in pixels."""
        self.offset = np.zeros(3)
        self.track: object = None
        self.measured_s = -math.inf
        self.opacity = 0.0


class SpotRenderer(EffectRenderer):
    """Renders the follow spots, and holds each where its performer was last seen."""

    default_color = (255, 226, 180)

    def __init__(self, config: SpotConfig | None = None) -> None:
        self._config = config or SpotConfig()
        self._spots: dict[int, _Spot] = {}
        self._is_fading = False

    @property
    @override
    def has_residual_motion(self) -> bool:
        return self._is_fading

    @override
    def draw_effect(self, canvas: Surface, scratch: Surface, context: EffectContext) -> None:
        self._follow_performers(context)
        self._fade_spots(context)
        config, screen = self._config, canvas.get_rect()
        radius_torsos = float(np.interp(context.size, (0, 1), config.radius_range_torsos))
        circles = [
            (*((spot.target + spot.offset) * (1, 1, radius_torsos)).tolist(), spot.opacity)
            for spot in self._spots.values()
        ]
        boxes = [
            Rect(x, y, 0, 0).inflate((2 * (config.outer_radius + config.upward_offset) * radius_px,) * 2)
            for x, y, radius_px, _ in circles
        ]
        if not (area := boxes[0].unionall(boxes).clip(screen) if boxes else Rect()):
            return
        mask = self._compute_mask(circles, area, screen.h)[..., None]
        pool = convert_array_to_surface(mask * context.level * np.array(context.color, np.float32))
        _illuminate_region(canvas.subsurface(area), pool, scratch.subsurface(area), config.beam_gain)

    def _follow_performers(self, context: EffectContext) -> None:
        """Move each spot to the latest track of its performer in `context`, gliding if the track is new."""
        by_age = sorted(context.performers, key=lambda performer: performer.measurement.at_s)
        for number, performer in {performer.number: performer for performer in by_age}.items():
            geometry = np.array((*performer.center, performer.torso_px))
            spot = self._spots.setdefault(number, _Spot(geometry))
            if spot.track is not performer:
                spot.offset += spot.target - geometry
            spot.offset *= math.exp(-context.step_s / self._config.glide_time_constant_s)
            spot.target, spot.track, spot.measured_s = geometry, performer, performer.measurement.at_s

    def _fade_spots(self, context: EffectContext) -> None:
        """Fade each spot in, or out if it has been superseded by the time step of `context`."""
        config, self._is_fading = self._config, False
        latest_s = max((spot.measured_s for spot in self._spots.values()), default=0)
        for number, spot in list(self._spots.items()):
            is_lit = latest_s - spot.measured_s < config.hold_s and context.performer_number in (None, number)
            spot.opacity = min(1, spot.opacity + (1 if is_lit else -1) * context.step_s / config.fade_s)
            self._is_fading |= spot.opacity < 1
            if spot.opacity < 0:
                del self._spots[number]

    def _compute_mask(
        self, circles: list[tuple[float, ...]], area: Rect, screen_height_px: int
    ) -> FloatArray:
        """Return the intensity over `area` of `circles`, each an x, y, radius and opacity, from 0 to 1.

        `screen_height_px` corresponds to `mask_row_count` rows of the mask.
        """
        config = self._config
        column_count, row_count = (2 + side * config.mask_row_count // screen_height_px for side in area.size)
        grid_x = np.linspace(area.left, area.right, column_count, dtype=np.float32)
        grid_y = np.linspace(area.top, area.bottom, row_count, dtype=np.float32)[:, None]
        mask = np.zeros((row_count, column_count), np.float32)
        for x, y, radius_px, opacity in circles:
            distance = (
                np.sqrt((grid_x - x) ** 2 + (grid_y - y + config.upward_offset * radius_px) ** 2) / radius_px
            )
            edge = apply_smoothstep((config.outer_radius - distance) / config.edge_width)
            mask = np.maximum(mask, edge * (1 - config.radial_falloff * distance**2) * opacity)
        return mask


def _illuminate_region(region: Surface, pool: Surface, scratch: Surface, beam_gain: float) -> None:
    """Add `pool`, enlarged, times (1 - `region`) times (`region` + `beam_gain`) to `region`.

    This lifts shadows and mid-tones, and never clips a highlight. `scratch` has the size of `region`.
    """
    size = math.ceil(region.width / _LIGHT_REDUCTION), math.ceil(region.height / _LIGHT_REDUCTION)
    image, light = transform.scale(region, size), transform.smoothscale(pool, size)
    headroom = transform.invert(image)
    image.fill((round(255 * beam_gain),) * 3, special_flags=BLEND_RGB_ADD)
    light.blit(image, special_flags=BLEND_RGB_MULT)
    light.blit(headroom, special_flags=BLEND_RGB_MULT)
    region.blit(transform.smoothscale(light, region.size, scratch), special_flags=BLEND_RGB_ADD)
