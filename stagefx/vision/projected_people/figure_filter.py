"""Decides whether a body in a camera frame is the projector's copy of a performer.

The `silhouette`, `live` and `fill` effects project human figures. One that is tracked is projected again, so
it would outlast the performer, hold a performer number and fire cues.
"""

import math
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from stagefx.core.arrays import FloatArray, ImageArray
from stagefx.core.joints import JOINT_INDEX, LIMB_JOINTS
from stagefx.core.performer import Performer, PixelKeypoints
from stagefx.core.silhouette import MAX_ECHO_DELAY_S
from stagefx.vision.estimators.pose import PoseEstimate
from stagefx.vision.projected_people.screen_geometry import ScreenPolygon

_TORSO_JOINTS = [JOINT_INDEX[f"{side}_{name}"] for name in ("shoulder", "hip") for side in ("left", "right")]
_ANKLES = [JOINT_INDEX["left_ankle"], JOINT_INDEX["right_ankle"]]
_MASK_SAMPLE_STRIDE = 4
_MIN_MASK_LEVEL = 200


@dataclass(frozen=True, slots=True)
class ProjectedFigureConfig:
    """Tuning values for telling projected figures from performers. Lengths are in torsos."""

    figure_lifetime_s: float = 0.8
    """How long a figure can be visible after its last mask: its fade, plus projector and camera latency."""
    max_track_gap_s: float = 0.25
    max_track_offset: float = 0.3
    max_track_speed_per_s: float = 4.0
    max_track_foot_rise: float = 0.5
    max_track_size_ratio: float = 1.25
    """With the four values above, when a body continues a performer's track."""
    min_separation: float = 1.0
    """The distance from a tracked performer within which no new body is accepted."""
    screen_margin: float = 0.1
    """Covers the error of the calibration, and the blur of a mask."""
    min_off_screen_fraction: float = 0.015
    """The part of a body's mask that must be off the screen to show that it is not projected."""
    min_off_screen_ratio: float = 0.5
    """The same, relative to the performers. The model extends a figure's mask a little past the edge."""
    max_remaining_off_screen_ratio: float = 0.25
    min_expected_off_screen_fraction: float = 0.03
    """A performer who had this much off the screen keeps more than that ratio of it, unless they jump."""
    min_jump_height: float = 0.1
    floor_tolerance: float = 0.3
    min_ankle_confidence: float = 0.5
    min_copy_log_scale: float = 0.08
    max_copy_distance: float = 0.25
    """The mean distance between the joints of a copy and its original, relative to their spread."""
    max_rescaled_copy_distance: float = 0.45
    """Larger, because the first estimate of a copy comes from a crop that is aligned with the performer."""
    min_distinct_count: int = 6
    """How many times in a row a new body must differ from every projected pose."""
    candidate_lifetime_s: float = 1.5


class _Body(NamedTuple):
    """A body at `at_s`, in frame widths, since a camera's decode scale varies."""

    at_s: float
    center: FloatArray
    torso_length: float
    floor_y: float
    radius: float
    """The root mean square distance of the limb joints from their centroid."""
    shape: FloatArray
    """The limb joints relative to their centroid, in units of `radius`."""


class ProjectedFigureFilter:
    """Remembers the performers whose masks were sent to the projector, and rejects their copies."""

    def __init__(self, config: ProjectedFigureConfig | None = None) -> None:
        self._config = config or ProjectedFigureConfig()
        self._now_s = 0.0
        self._figures: deque[_Body] = deque()
        self._tracks: dict[int, list[_Body]] = {}
        """Each track's bodies in the last `max_track_gap_s`."""
        self._claims: dict[int, _Body] = {}
        """The body that continues each track in the current frame."""
        self._candidates: deque[tuple[_Body, bool]] = deque()
        """Each recent new body, and whether it resembled a figure."""
        self._off_screen_fractions: deque[tuple[_Body, float]] = deque()

    @property
    def is_active(self) -> bool:
        """Whether a figure may be on the screen."""
        return bool(self._figures)

    def advance_time(self, now_s: float) -> None:
        """Start the frame that was captured at `now_s`, and forget what has left the screen by then."""
        config, self._now_s = self._config, now_s
        self._claims = {}
        if self._figures and not 0 <= now_s - self._figures[-1].at_s <= config.figure_lifetime_s:
            self._figures.clear()
        while self._figures and now_s - self._figures[0].at_s > MAX_ECHO_DELAY_S + config.figure_lifetime_s:
            self._figures.popleft()
        while self._candidates and now_s - self._candidates[0][0].at_s > config.candidate_lifetime_s:
            self._candidates.popleft()
        while (
            self._off_screen_fractions
            and now_s - self._off_screen_fractions[0][0].at_s > config.figure_lifetime_s
        ):
            self._off_screen_fractions.popleft()
        self._tracks = {
            track_id: recent_bodies
            for track_id, bodies in self._tracks.items()
            if (recent_bodies := [body for body in bodies if now_s - body.at_s <= config.max_track_gap_s])
        }

    def record_performers(self, performers: Sequence[Performer[PixelKeypoints]]) -> None:
        """Record the `performers` of the current frame. Those with a silhouette are about to be projected."""
        for performer in performers:
            body = self._describe_body(performer.keypoints.pixels, performer.keypoints.frame_size[0])
            self._tracks.setdefault(performer.track_id, []).append(body)
            if performer.silhouette:
                self._figures.append(body)

    def is_copy(self, image: ImageArray, pose: PoseEstimate, screen: ScreenPolygon | None) -> bool:
        """Return whether `pose` in `image` may be a projected figure. `screen` is None if uncalibrated."""
        config, body = self._config, self._describe_body(pose.keypoints, image.shape[1])
        if screen and (fraction := self._measure_off_screen_fraction(image, pose, body, screen)) is not None:
            usual_fraction = np.median([earlier for _, earlier in self._off_screen_fractions] or 0)
            if fraction >= max(config.min_off_screen_fraction, config.min_off_screen_ratio * usual_fraction):
                self._off_screen_fractions.append((body, fraction))
                return False
            if self._has_lost_off_screen_part(body, fraction):
                return True
        if (track_id := self._find_continued_track(body)) is not None:
            if any(self._is_rescaled_copy(body, earlier) for earlier in self._tracks[track_id]):
                return True
            self._claims[track_id] = body
            return False
        # A figure that is partly behind a performer is estimated with the performer's legs.
        min_distance = config.min_separation * body.torso_length
        if any(math.dist(body.center, claim.center) < min_distance for claim in self._claims.values()):
            return True
        if screen is None and self._is_on_floor(image, pose, body):
            return False
        return not (self._tracks and self._is_distinct(body))

    def _describe_body(self, keypoints: FloatArray, frame_width_px: int) -> _Body:
        points = keypoints[:, :2] / frame_width_px
        shoulder_center, hip_center = points[_TORSO_JOINTS].reshape(2, 2, 2).mean(axis=1)
        shape = points[LIMB_JOINTS] - points[LIMB_JOINTS].mean(axis=0)
        radius = math.sqrt((shape**2).sum(axis=1).mean()) + 1e-9
        center, torso_length = (shoulder_center + hip_center) / 2, math.dist(shoulder_center, hip_center)
        return _Body(
            self._now_s,
            center,
            torso_length + 1e-9,
            float(points[LIMB_JOINTS, 1].max()),
            radius,
            shape / radius,
        )

    def _measure_off_screen_fraction(
        self, image: ImageArray, pose: PoseEstimate, body: _Body, screen: ScreenPolygon
    ) -> float | None:
        """Return the fraction of the mask of `pose` that is in `image` but off `screen`, if it has a mask."""
        if (silhouette := pose.silhouette) is None:
            return None
        cells = np.argwhere(silhouette.mask[::_MASK_SAMPLE_STRIDE, ::_MASK_SAMPLE_STRIDE] >= _MIN_MASK_LEVEL)
        points = (
            _MASK_SAMPLE_STRIDE * cells[:, ::-1] @ silhouette.mask_to_frame[:, :2].T
            + silhouette.mask_to_frame[:, 2]
        )
        points_px = points[((points >= 0) & (points < 1)).all(axis=1)] * image.shape[1::-1]
        margin_px = self._config.screen_margin * body.torso_length * image.shape[1]
        return np.count_nonzero(screen.measure_distances_outside(points_px) > margin_px) / max(
            1, len(points_px)
        )

    def _has_lost_off_screen_part(self, body: _Body, fraction: float) -> bool:
        """Return whether `body`, at the same height, just had far more than `fraction` off the screen."""
        config = self._config
        return any(
            earlier_fraction >= config.min_expected_off_screen_fraction
            and fraction < config.max_remaining_off_screen_ratio * earlier_fraction
            and abs(earlier.center[1] - body.center[1]) < config.min_jump_height * body.torso_length
            and self._is_continuation(body, earlier)
            for earlier, earlier_fraction in self._off_screen_fractions
        )

    def _is_on_floor(self, image: ImageArray, pose: PoseEstimate, body: _Body) -> bool:
        """Return whether `body`, which describes `pose`, stands as low in `image` as the performers do.

        A screen behind them ends above their feet, and without calibration a figure is wholly on it.
        """
        floor_y = float(np.median([figure.floor_y for figure in self._figures]))
        return bool(
            max(floor_y, body.floor_y) < image.shape[0] / image.shape[1]
            and pose.keypoints[_ANKLES, 2].max() >= self._config.min_ankle_confidence
            and body.floor_y >= floor_y - self._config.floor_tolerance * body.torso_length
        )

    def _find_continued_track(self, body: _Body) -> int | None:
        """Return the nearest track that `body` continues, of those that no other body has in this frame."""
        distances = {
            track_id: math.dist(body.center, bodies[-1].center)
            for track_id, bodies in self._tracks.items()
            if self._is_continuation(body, bodies[-1])
            and np.array_equal(self._claims.get(track_id, body).center, body.center)
        }
        return min(distances, key=distances.__getitem__, default=None)

    def _is_continuation(self, body: _Body, earlier: _Body) -> bool:
        config = self._config
        max_offset = config.max_track_offset + config.max_track_speed_per_s * min(
            body.at_s - earlier.at_s, config.max_track_gap_s
        )
        size_ratio = body.torso_length / earlier.torso_length
        return (
            math.dist(body.center, earlier.center) <= max_offset * earlier.torso_length
            and max(size_ratio, 1 / size_ratio) <= config.max_track_size_ratio
            and earlier.floor_y - body.floor_y <= config.max_track_foot_rise * earlier.torso_length
        )

    def _is_rescaled_copy(self, body: _Body, earlier: _Body) -> bool:
        """Return whether `body` is `earlier` at another scale and higher up, as no movement makes it."""
        config = self._config
        log_ratios = np.log((body.torso_length / earlier.torso_length, body.radius / earlier.radius))
        return bool(
            max(log_ratios.min(), -log_ratios.max()) > config.min_copy_log_scale
            and earlier.floor_y - body.floor_y > config.floor_tolerance * earlier.torso_length
            and _measure_shape_distance(body, [earlier]) <= config.max_rescaled_copy_distance
        )

    def _is_distinct(self, body: _Body) -> bool:
        """Record the new `body`, and return whether it has repeatedly differed from every figure."""
        distance = _measure_shape_distance(body, self._figures)
        self._candidates.append((body, distance <= self._config.max_copy_distance))
        nearby = [
            (earlier.at_s, is_similar)
            for earlier, is_similar in self._candidates
            if self._is_continuation(body, earlier)
        ]
        return (
            not any(is_similar for _, is_similar in nearby)
            and len(set(nearby)) >= self._config.min_distinct_count
        )


def _measure_shape_distance(body: _Body, figures: Iterable[_Body]) -> float:
    """Return the mean joint distance from `body` to the nearest in shape of `figures`, mirrored or not."""
    shapes = np.array([figure.shape for figure in figures])
    pairs = np.concatenate((shapes, shapes * (-1, 1))).reshape(2 * len(shapes), -1, 2, 2)
    # Each left and right pair is compared in both orders, since a silhouette has no front.
    orders = body.shape.reshape(-1, 2, 2), body.shape.reshape(-1, 2, 2)[:, ::-1]
    distances = np.minimum(*(np.linalg.norm(pairs - order, axis=3).mean(axis=2) for order in orders))
    return float(distances.mean(axis=1).min())
