"""Maps performers to screen pixels, and smooths their motion between camera frames."""

import math
from dataclasses import dataclass

import numpy as np

from stagefx.core.arrays import FloatArray
from stagefx.core.joints import JOINT_INDEX
from stagefx.core.performer import NormalizedKeypoints, Performer
from stagefx.core.projector_state import UNIT_SQUARE, Corners
from stagefx.core.silhouette import Silhouette
from stagefx.projector.rendering.geometry import Size, compute_screen_homography, transform_points

EMITTER_JOINT_NAMES = ("left_index", "right_index", "left_toe", "right_toe")
"""The joints that trails and particles originate from."""

_EMITTER_JOINTS = [JOINT_INDEX[name] for name in EMITTER_JOINT_NAMES]
_FALLBACK_JOINTS = [JOINT_INDEX[name] for name in ("left_wrist", "right_wrist", "left_ankle", "right_ankle")]
"""Each replaces the corresponding emitter joint while that is not visible."""
_TORSO_JOINTS = [JOINT_INDEX[name] for name in ("left_shoulder", "right_shoulder", "left_hip", "right_hip")]


@dataclass(frozen=True, slots=True)
class PerformerSmoothingConfig:
    """Tuning values for following performers on the screen."""

    min_joint_confidence: float = 0.4
    max_center_offset_screens: float = 2
    """A joint farther than this from the screen's centre is discarded as an outlier."""
    torso_range: tuple[float, float] = (0.04, 0.4)
    """The limits of the torso length, in screen heights."""
    track_timeout_s: float = 0.4
    """A performer starts to fade out after this long without a measurement."""
    opacity_fade_s: float = 0.4
    figure_timeout_s: float = 0.2
    figure_fade_s: float = 0.25
    """With `figure_timeout_s`, the same for the effects that draw the body."""
    # Time constants of the exponential filters.
    limb_time_constant_s: float = 0.022
    center_time_constant_s: float = 0.16
    size_time_constant_s: float = 0.8

    @property
    def expiry_s(self) -> float:
        """The time from the last measurement to the end of the fade-out."""
        return self.track_timeout_s + self.opacity_fade_s


@dataclass(frozen=True, slots=True)
class _ScreenMeasurement:
    """One performer in one camera frame, in screen pixels."""

    at_s: float
    limb_positions: FloatArray
    hip_center: FloatArray
    torso_px: float
    camera_to_screen: FloatArray
    """The homography from fractions of the camera's frame to screen pixels, for this performer."""


class SmoothedPerformer:
    """The filtered screen position of one track. The position of a limb that is not visible is NaN."""

    def __init__(
        self, number: int, measurement: _ScreenMeasurement, config: PerformerSmoothingConfig
    ) -> None:
        self.number, self.measurement, self._config = number, measurement, config
        self.limb_positions = self.previous_limb_positions = measurement.limb_positions
        self._first_stage_positions = measurement.limb_positions
        self.center, self.torso_px = measurement.hip_center, measurement.torso_px
        self.opacity = 0.0
        self.silhouette: Silhouette | None = None
        self.silhouette_at_s = -math.inf
        self.silhouette_to_screen = measurement.camera_to_screen
        self.figure_opacity = 0.0
        """Like `opacity`, but it falls as soon as masks stop arriving, since a frozen body is conspicuous."""

    def advance_time(self, now_s: float, step_s: float) -> None:
        """Run the filters and the opacity fade for the `step_s` that ends at `now_s`."""
        config, measurement = self._config, self.measurement
        is_tracked = now_s - measurement.at_s < config.track_timeout_s
        self.opacity = min(
            1, max(0, self.opacity + (step_s if is_tracked else -step_s) / config.opacity_fade_s)
        )
        has_mask = now_s - self.silhouette_at_s < config.figure_timeout_s
        opacity_step = (step_s if has_mask else -step_s) / config.figure_fade_s
        self.figure_opacity = min(1, max(0, self.figure_opacity + opacity_step))
        if not (has_mask or self.figure_opacity):
            self.silhouette = None
        # Two filters in series round the corners of the path between camera frames.
        limb_decay = math.exp(-step_s / config.limb_time_constant_s)
        self._first_stage_positions = _apply_low_pass(
            self._first_stage_positions, measurement.limb_positions, limb_decay
        )
        self.previous_limb_positions = self.limb_positions
        self.limb_positions = _apply_low_pass(self.limb_positions, self._first_stage_positions, limb_decay)
        center_decay = math.exp(-step_s / config.center_time_constant_s)
        self.center = _apply_low_pass(self.center, measurement.hip_center, center_decay)
        self.torso_px += (measurement.torso_px - self.torso_px) * -math.expm1(
            -step_s / config.size_time_constant_s
        )


def _apply_low_pass(value: FloatArray, target: FloatArray, decay: float) -> FloatArray:
    """Return `value` with its distance to `target` scaled by `decay`. A NaN `value` becomes `target`."""
    return np.where(np.isnan(value), target, target + (value - target) * decay)


class PerformerSmoother:
    """Holds a `SmoothedPerformer` for each track, on a screen at `corners_in_camera`.

    A change of identity starts a new track, so effects crossfade instead of drawing a line between people.
    """

    def __init__(
        self, screen_size: Size, corners_in_camera: Corners, config: PerformerSmoothingConfig | None = None
    ) -> None:
        self._screen_size, self._config = screen_size, config or PerformerSmoothingConfig()
        self._is_calibrated = corners_in_camera != UNIT_SQUARE
        self._camera_to_screen = compute_screen_homography(corners_in_camera, screen_size)
        self._performers_by_track: dict[int, SmoothedPerformer] = {}

    def get_performers(self, number: int | None) -> list[SmoothedPerformer]:
        """Return the tracks of performer `number`, or all of them if it is None."""
        return [
            performer
            for performer in self._performers_by_track.values()
            if number in (None, performer.number)
        ]

    def update_performers(self, performers: tuple[Performer, ...], now_s: float, aspect_ratio: float) -> None:
        """Record `performers` of a frame of `aspect_ratio` at `now_s`, except those without a torso."""
        for performer in performers:
            keypoints = performer.keypoints
            if keypoints and (measurement := self._map_to_screen(keypoints, now_s, aspect_ratio)):
                smoothed = self._performers_by_track.setdefault(
                    performer.track_id, SmoothedPerformer(performer.number, measurement, self._config)
                )
                smoothed.measurement = measurement
                if performer.silhouette:
                    smoothed.silhouette, smoothed.silhouette_at_s = performer.silhouette, now_s
                    smoothed.silhouette_to_screen = measurement.camera_to_screen

    def advance_time(self, now_s: float, step_s: float) -> None:
        """Advance every track by the `step_s` that ends at `now_s`, and remove those that have expired."""
        for track_id, performer in list(self._performers_by_track.items()):
            performer.advance_time(now_s, step_s)
            if now_s - performer.measurement.at_s > self._config.expiry_s:
                del self._performers_by_track[track_id]

    def _compute_homography(self, center_x: float, aspect_ratio: float) -> FloatArray:
        """Return the map to the screen for a body at `center_x` in a frame of `aspect_ratio`.

        Without calibration, positions span the whole screen, but the body keeps its proportions.
        """
        if self._is_calibrated:
            return self._camera_to_screen
        width, height = self._screen_size
        x_scale = height * aspect_ratio
        return np.array(((x_scale, 0, (width - x_scale) * center_x), (0, height, 0), (0, 0, 1)))

    def _map_to_screen(
        self, keypoints: NormalizedKeypoints, now_s: float, aspect_ratio: float
    ) -> _ScreenMeasurement | None:
        config, joints = self._config, np.where(np.isfinite(keypoints.fractions), keypoints.fractions, np.nan)
        homography = self._compute_homography(float(joints[_TORSO_JOINTS, 0].mean()), aspect_ratio)
        points = transform_points(homography, joints[:, :2])
        points[(np.abs(points / self._screen_size - 0.5) > config.max_center_offset_screens).any(axis=1)] = (
            np.nan
        )
        shoulder_center, hip_center = points[_TORSO_JOINTS].reshape(2, 2, 2).mean(axis=1)
        torso_px = math.dist(shoulder_center, hip_center)
        if math.isnan(torso_px):
            return None
        points[~(joints[:, 2] >= config.min_joint_confidence)] = np.nan
        emitters = points[_EMITTER_JOINTS]
        limb_positions = np.where(np.isnan(emitters), points[_FALLBACK_JOINTS], emitters)
        min_torso_px, max_torso_px = (limit * self._screen_size[1] for limit in config.torso_range)
        return _ScreenMeasurement(
            now_s, limb_positions, hip_center, min(max(torso_px, min_torso_px), max_torso_px), homography
        )
