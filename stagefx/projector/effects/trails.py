"""The `trails` effect: ribbons that twist and taper along the recent paths of hands and feet."""

import math
from collections import deque
from dataclasses import dataclass
from typing import NamedTuple, override

import numpy as np
from pygame import (
    BLEND_PREMULTIPLIED,
    BLEND_RGB_ADD,
    Rect,
    Surface,
    draw,
    surfarray,
    transform,
)

from stagefx.core.arrays import FloatArray
from stagefx.core.projector_state import Rgb
from stagefx.projector.effects.base import EffectContext, EffectRenderer
from stagefx.projector.effects.glow_sprites import draw_glow_sprites
from stagefx.projector.effects.performer_smoothing import SmoothedPerformer
from stagefx.projector.rendering.surfaces import apply_smoothstep, create_alpha_surface

_MIN_SAMPLE_COUNT = 4
_SMOOTHED_SAMPLE_COUNT = 96
_EDGE_WIDTH_PX = 2
"""Polygons are not antialiased, so lines of this width cover their edges."""
_GLOW_ROW_COUNT = 120
"""The resolution of the glow over the screen's height."""
_GLOW_RADIUS_CELLS = 2
_GLOW_GAIN = 0.9
_CORNERS, _COLOR, _AGE = np.s_[:8], np.s_[8:12], 12
"""The columns of a segment."""


@dataclass(frozen=True, slots=True)
class TrailConfig:
    """Tuning values for the ribbons. Lengths are in torsos, and speeds in torsos a second."""

    duration_range_s: tuple[float, float] = (0.3, 2.0)
    """The length of a ribbon at `size` 0 and 1."""
    half_widths: tuple[float, ...] = (0.15, 0.15, 0.09, 0.09)
    """For each of `EMITTER_JOINT_NAMES`."""
    speed_range: tuple[float, float] = (0.35, 1.4)
    """The speeds at which a ribbon has no width and its full width, so that jitter draws nothing."""
    speed_window_s: float = 0.2
    """The speed is averaged over this time on each side."""
    taper_length: float = 0.8
    """A ribbon widens over this distance from each end."""
    min_extent: float = 0.12
    """A limb that stays within this distance is at rest."""
    max_jump_length: float = 0.9
    """A longer step in one frame is a tracking error, and breaks the ribbon."""
    twist_rad_per_length: float = 0.75
    smoothing_s: float = 0.07
    """The standard deviation of the Gaussian filter along a path."""
    segment_length: float = 0.035
    max_segment_count: int = 320
    """Shared between all ribbons, in proportion to their widths."""
    sink_length: float = 0.4
    """How far a ribbon sinks in its lifetime, so that repeated gestures do not pile up."""
    min_gain: float = 0.62
    """The brightness of a ribbon that is seen edge-on."""
    sheen_gain: float = 0.5
    """The fraction of white in a ribbon that faces the viewer."""
    back_gain: float = 0.8
    opacity: float = 0.88
    """How much of the background it replaces. Its light is added in full."""
    tip_radius: float = 0.1
    """The radius of the point of light at each limb."""


class _PathSample(NamedTuple):
    at_s: float
    positions: FloatArray
    distances: FloatArray
    """The distance that each limb has travelled, which fixes the twist to the ribbon."""


class TrailRenderer(EffectRenderer):
    """Records each performer's limb positions and renders their ribbons."""

    default_color = (70, 200, 255)

    def __init__(self, config: TrailConfig | None = None) -> None:
        self._config = config or TrailConfig()
        self._histories: dict[SmoothedPerformer, deque[_PathSample]] = {}

    @override
    def draw_effect(self, canvas: Surface, scratch: Surface, context: EffectContext) -> None:
        self._histories = {
            performer: self._histories.get(performer, deque()) for performer in context.performers
        }
        duration_s = float(np.interp(context.size, (0, 1), self._config.duration_range_s))
        ribbons: list[FloatArray] = [np.empty((0, _AGE + 1))]
        for performer in self._histories:
            self._record_sample(performer, context.now_s, duration_s)
            ribbons += self._build_ribbons(performer, context, duration_s)
        _draw_segments(canvas, scratch, np.concatenate(ribbons))
        for performer in self._histories:
            tips = performer.limb_positions[~np.isnan(performer.limb_positions[:, 0])]
            radii_px = np.full(len(tips), self._config.tip_radius * performer.torso_px)
            intensities = np.full(len(tips), 0.7 * context.level * performer.opacity)
            draw_glow_sprites(canvas, tips, radii_px, intensities, context.color, BLEND_RGB_ADD)

    def _record_sample(self, performer: SmoothedPerformer, now_s: float, duration_s: float) -> None:
        """Append the limbs of `performer` at `now_s` to its history, and keep the last `duration_s`."""
        history, positions = self._histories[performer], performer.limb_positions
        steps = np.hypot(*(positions - performer.previous_limb_positions).T) / performer.torso_px
        distances = history[-1].distances if history else np.arange(len(positions), dtype=float)
        positions = np.where(steps[:, None] > self._config.max_jump_length, np.nan, positions)
        history.append(_PathSample(now_s, positions, distances + np.nan_to_num(steps)))
        while history[0].at_s < now_s - duration_s:
            history.popleft()

    def _build_ribbons(
        self, performer: SmoothedPerformer, context: EffectContext, duration_s: float
    ) -> list[FloatArray]:
        """Return the segments of each unbroken path of `performer` in the `duration_s` before `context`."""
        config = self._config
        times_s, paths, distances = map(np.array, zip(*self._histories[performer], strict=True))
        ribbons = []
        for limb_index, half_width in enumerate(config.half_widths):
            max_count = int(
                config.max_segment_count * half_width / sum(config.half_widths) / len(self._histories)
            )
            for run in _find_unbroken_runs(paths[:, limb_index]):
                extent = np.ptp(paths[run, limb_index], axis=0).max() / performer.torso_px
                if run.stop - run.start < _MIN_SAMPLE_COUNT or extent < config.min_extent:
                    continue
                times = (times_s[run] - context.now_s) / duration_s
                samples = np.column_stack(
                    (times, paths[run, limb_index] / performer.torso_px, distances[run, limb_index])
                )
                samples = _smooth_path(samples, config.smoothing_s / duration_s)
                segments = self._build_segments(samples, half_width, duration_s, max_count, context.color)
                segments[:, _CORNERS] *= performer.torso_px
                segments[:, _COLOR] *= context.level * performer.opacity
                ribbons.append(segments)
        return ribbons

    def _build_segments(
        self, samples: FloatArray, half_width: float, duration_s: float, max_count: int, color: Rgb
    ) -> FloatArray:
        """Return up to `max_count` rows of four corners, RGBA and age, for a ribbon of `half_width`.

        `samples` has rows of time, x, y and distance travelled. The time is in units of `duration_s`, from -1
        to 0 at the limb. `color` is the ribbon's unshaded colour.
        """
        config, (times, x, y, distances) = self._config, samples.T
        travelled = np.concatenate(((0,), np.hypot(np.diff(x), np.diff(y)).cumsum()))
        ends = np.clip(
            times + config.speed_window_s / duration_s * np.array([[-1], [1]]), times[0], times[-1]
        )
        speeds = np.ptp(np.interp(ends, times, travelled), axis=0) / (
            np.ptp(ends, axis=0) * duration_s + 1e-9
        )
        y = y + config.sink_length * times**2
        lengths = np.concatenate(((0,), (np.hypot(np.diff(x), np.diff(y)) + 1e-6).cumsum()))
        offsets = np.linspace(0, lengths[-1], min(max_count, int(lengths[-1] / config.segment_length)) + 2)
        x, y, ages, distances, speeds = (
            np.interp(offsets, lengths, column) for column in (x, y, -times, distances, speeds)
        )
        end_distances = np.minimum(offsets, lengths[-1] - offsets) / config.taper_length
        half_widths = (
            half_width * np.sqrt((1 - ages).clip(0)) * np.sin(math.pi / 2 * end_distances.clip(0, 1))
        )
        half_widths *= apply_smoothstep(np.interp(speeds, config.speed_range, (0, 1)))
        # The cross-section turns steadily in the screen's plane, like a broad nib. The ribbon therefore
        # appears to twist, and does not fold at a sharp turn as an offset curve would.
        angles = distances * config.twist_rad_per_length
        centers = np.column_stack((x, y))
        spans = np.column_stack((np.cos(angles), np.sin(angles))) * half_widths[:, None]
        left, right = centers + spans, centers - spans
        colors = self._shade_segments(np.arctan2(np.diff(y), np.diff(x)) - angles[1:], color)
        colors *= (apply_smoothstep(1.8 * (1 - ages)) * apply_smoothstep(speeds / config.speed_range[0] - 1))[
            1:, None
        ]
        segments = np.column_stack((left[:-1], left[1:], right[1:], right[:-1], colors, ages[1:]))
        return segments[colors[:, 3] >= 1]

    def _shade_segments(self, angles: FloatArray, color: Rgb) -> FloatArray:
        """Return the premultiplied RGBA of segments of `color` at `angles` to their cross-sections."""
        config, facing = self._config, np.sin(angles)[:, None]
        gains = config.min_gain + (1 - config.min_gain) * np.abs(facing)
        gains *= np.where(facing < 0, config.back_gain, 1)
        colors = gains * (color + config.sheen_gain * facing**6 * (max(color) - np.array(color)))
        return np.column_stack((colors, np.full(len(colors), 255 * config.opacity)))


def _find_unbroken_runs(points: FloatArray) -> list[slice]:
    """Return the slices of the rows of `points` between NaN gaps."""
    boundaries = np.flatnonzero(np.diff(~np.isnan(points[:, 0]), prepend=False, append=False)).tolist()
    return list(map(slice, boundaries[::2], boundaries[1::2], strict=True))


def _smooth_path(samples: FloatArray, deviation: float) -> FloatArray:
    """Return `samples`, whose first column is a rising time, resampled through a Gaussian of `deviation`.

    The filter narrows towards the newest sample, so that the ribbon stays attached to the limb.
    """
    times = np.linspace(samples[0, 0], samples[-1, 0], _SMOOTHED_SAMPLE_COUNT)
    min_deviation = (times[-1] - times[0]) / (2 * len(samples)) + 1e-9
    deviations = np.minimum(deviation, (times[-1] - times) / 2 + min_deviation)
    exponents = -0.5 * ((times[:, None] - samples[:, 0]) / deviations[:, None]).astype(np.float32) ** 2
    weights = np.exp(np.maximum(exponents, -30))
    return weights @ samples / weights.sum(axis=1, keepdims=True, dtype=float)


def _draw_segments(canvas: Surface, scratch: Surface, segments: FloatArray) -> None:
    """Draw `segments`, as `_build_segments` returns them but in pixels, on `canvas` by way of `scratch`."""
    if not len(segments):
        return
    segments = segments[np.argsort(-segments[:, _AGE], kind="stable")]
    corners = segments[:, _CORNERS].reshape(-1, 4, 2)
    glow_cell_px = max(1, canvas.height // _GLOW_ROW_COUNT)
    bounds = Rect(corners.min(axis=(0, 1)).tolist(), np.ptp(corners, axis=(0, 1)).tolist())
    area = bounds.inflate(8 * glow_cell_px, 8 * glow_cell_px).clip(canvas.get_rect())
    if min(area.size) < glow_cell_px:
        return
    corners = corners - area.topleft
    glow = _render_glow(
        corners / glow_cell_px, segments[:, _COLOR], np.floor_divide(area.size, glow_cell_px).tolist()
    )
    layer = transform.smoothscale(glow, area.size, scratch.subsurface(area))
    for quad, color in zip(corners.tolist(), segments[:, _COLOR].astype(int).tolist(), strict=True):
        draw.polygon(layer, color, quad)
        draw.aaline(layer, color, quad[0], quad[1], _EDGE_WIDTH_PX)
        draw.aaline(layer, color, quad[2], quad[3], _EDGE_WIDTH_PX)
    canvas.blit(layer, area, special_flags=BLEND_PREMULTIPLIED)


def _render_glow(corners: FloatArray, colors: FloatArray, size: list[int]) -> Surface:
    """Return an additive overlay of `size`, with a blurred point of `colors` at each of `corners`."""
    glow = create_alpha_surface((size[0], size[1]))
    columns, rows = corners.astype(int).clip(0, np.subtract(size, 1)).T
    surfarray.pixels3d(glow)[columns, rows] = _GLOW_GAIN * colors[:, :3]
    return transform.box_blur(glow, _GLOW_RADIUS_CELLS, repeat_edge_pixels=False)
