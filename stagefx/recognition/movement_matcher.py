"""Online detection of taught movements, at half to twice their tempo, by subsequence dynamic time warping.

Each sample extends the best warping path to every template sample, so no history is stored. dtaidistance's
subsequence search needs the whole series, and cannot reduce the weight of an occluded joint.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from stagefx.core.arrays import FloatArray
from stagefx.core.observations import ACCEPTANCE_THRESHOLD
from stagefx.core.performer import Performer, PixelKeypoints, PoseMatch
from stagefx.recognition.gallery import build_gallery_terms, build_query_terms
from stagefx.recognition.motion_features import (
    SAMPLE_RATE_HZ,
    FixedRateResampler,
    MotionFeatureExtractor,
    extract_sequence_features,
)
from stagefx.recognition.pose_features import PoseFeatures, pack_body_keypoints
from stagefx.recognition.rotated_views import create_rotated_examples
from stagefx.storage.formats.pose_file import NO_POSE_LABEL, PoseLibrary

MIN_MOVEMENT_THRESHOLD, MAX_MOVEMENT_THRESHOLD = 0.58, 0.62
"""The range of a distance threshold. Holding a movement's mean pose has a distance of 1."""


@dataclass(frozen=True)
class MovementMatcherConfig:
    """The tuning values of movement matching. Costs are squared distances."""

    min_feature_variance: float = 0.02
    """Added to each feature's variance, so that a static feature keeps some weight."""
    label_swap_cost: float = 0.3
    """The cost of matching a sample with its left and right labels swapped."""
    warp_cost: float = 0.03
    """The cost per template sample of a step at double or half tempo."""
    local_time_constant_s: float = 0.3
    """The time constant of the moving average that gives a path's local cost."""
    peak_distance_weight: float = 0.7
    """The distance is at least this times the worst local one, or half of a movement would match."""
    max_runner_up_ratio: float = 0.9
    """The ratio test: the largest accepted distance, relative to that of the best other movement."""
    score_exponent: int = 3
    max_normalized_error: int = 5
    """The clamp that keeps the score above 0."""


_CONFIG = MovementMatcherConfig()
_UNREACHABLE_COST = 1e9
_PADDING_COLUMNS = 2
"""The columns before each template, from which a path can start at any time."""


@dataclass(frozen=True, slots=True)
class WarpingState:
    """The last two rows of the warping table."""

    paths: FloatArray
    """The total, local and peak local cost of the best path, for each mirror variant and template sample."""
    previous_paths: FloatArray
    costs: FloatArray
    """The cost of the latest sample against each template sample."""


def compute_feature_weights(sequence: PoseFeatures) -> tuple[FloatArray, float]:
    """Return the per-sample feature weights of `sequence`, scaled by variance, and its mean variance."""
    features, weights = sequence.features[:, 0], sequence.weights[:, 0]
    variances = np.average((features - np.average(features, 0, weights)) ** 2, 0, weights)
    scaled_weights = weights * np.sqrt(variances + _CONFIG.min_feature_variance)
    return scaled_weights, float(np.average(variances, weights=scaled_weights.sum(axis=0)))


class MovementTemplates:
    """The samples of all `sequences`, concatenated. Their mirror images also match unless `is_sided`."""

    def __init__(self, sequences: Sequence[FloatArray], is_sided: bool) -> None:
        features, weights, variances = [], [], []
        padding = ((_PADDING_COLUMNS, 0), (0, 0))
        for sequence in map(extract_sequence_features, sequences):
            sample_weights, variance = compute_feature_weights(sequence)
            features.append(np.pad(sequence.features[:, 0], padding))
            weights.append(np.pad(sample_weights, padding, "edge"))
            variances.append(np.full(len(sample_weights) + _PADDING_COLUMNS, variance))
        self._terms = build_gallery_terms(np.concatenate(features), np.concatenate(weights)).astype(
            np.float32
        )
        self._weights = (np.concatenate(weights).T * (np.concatenate(variances) + 1e-6)).astype(np.float32)
        self._lengths = np.array([len(sequence) for sequence in sequences])
        self._end_columns = np.cumsum(self._lengths + _PADDING_COLUMNS) - 1
        self._start_columns = self._end_columns - self._lengths
        self._mirror_count = 1 if is_sided else 2

    def create_state(self) -> WarpingState:
        """Return the state before the first sample."""
        paths = np.full((3, self._mirror_count, self._end_columns[-1] + 1), _UNREACHABLE_COST, np.float32)
        paths[..., self._start_columns] = 0
        return WarpingState(paths, paths, paths[0])

    def advance_state(self, state: WarpingState, sample: PoseFeatures) -> WarpingState:
        """Return `state` after `sample`, with each path extended at normal, double or half tempo."""
        features, weights = (array[: 2 * self._mirror_count].astype(np.float32) for array in sample)
        variant_costs = build_query_terms(features, weights) @ self._terms / (weights @ self._weights)
        costs = np.minimum(variant_costs[::2], variant_costs[1::2] + _CONFIG.label_swap_cost)
        warp_cost = _CONFIG.warp_cost
        normal_paths = _extend_paths(state.paths[..., 1:-1], costs[:, 2:])
        fast_paths = _extend_paths(
            _extend_paths(state.paths[..., :-2], costs[:, 1:-1] + warp_cost), costs[:, 2:] + warp_cost
        )
        slow_paths = _extend_paths(
            state.previous_paths[..., 1:-1], (state.costs + costs)[:, 2:] / 2 + warp_cost
        )
        best_paths = np.where(fast_paths[0] < normal_paths[0], fast_paths, normal_paths)
        paths = np.empty_like(state.paths)
        paths[..., 2:] = np.where(slow_paths[0] < best_paths[0], slow_paths, best_paths)
        paths[..., self._start_columns], paths[..., self._start_columns - 1] = 0, _UNREACHABLE_COST
        return WarpingState(paths, state.paths, costs)

    def compute_distances(self, state: WarpingState) -> FloatArray:
        """Return the distance to each template of the best path that ends at the latest sample of `state`."""
        total_costs, _, peak_costs = state.paths[..., self._end_columns]
        costs = np.maximum(total_costs / self._lengths, _CONFIG.peak_distance_weight**2 * peak_costs)
        return np.sqrt(costs.clip(0)).min(axis=0)


def _extend_paths(paths: FloatArray, costs: FloatArray) -> FloatArray:
    total_costs, local_costs, peak_costs = paths
    local_costs = local_costs + (costs - local_costs) / (_CONFIG.local_time_constant_s * SAMPLE_RATE_HZ)
    return np.array([total_costs + costs, local_costs, np.maximum(peak_costs, local_costs)])


def compute_min_distances(templates: MovementTemplates, samples: FloatArray) -> FloatArray:
    """Return the smallest distance from each of `templates` to any subsequence of `samples`."""
    state, min_distances = templates.create_state(), np.array(np.inf)
    for features, weights in zip(*extract_sequence_features(samples), strict=True):
        state = templates.advance_state(state, PoseFeatures(features, weights))
        min_distances = np.minimum(min_distances, templates.compute_distances(state))
    return min_distances


@dataclass
class _TrackProgress:
    """The matching state of one track."""

    warping_state: WarpingState
    resampler: FixedRateResampler = field(default_factory=FixedRateResampler)
    extractor: MotionFeatureExtractor = field(default_factory=MotionFeatureExtractor)
    match: PoseMatch | None = None


class MovementMatcher:
    """Matches each track's recent motion against the movements in `library`."""

    def __init__(self, library: PoseLibrary) -> None:
        examples = [example for example in library.examples if example.name != NO_POSE_LABEL]
        examples += create_rotated_examples(examples, library.view_angles_deg)
        self._templates = MovementTemplates([example.values for example in examples], library.is_sided)
        self._names = np.array([example.name for example in examples])
        self._thresholds = np.array([library.thresholds[example.name] for example in examples])
        self._progress_by_track: dict[int, _TrackProgress] = {}

    def match_performers(
        self, performers: Sequence[Performer[PixelKeypoints]], at_s: float
    ) -> dict[int, PoseMatch]:
        """Return, by track ID, the nearest movement that ends at `at_s` for each of `performers`."""
        self._progress_by_track = {
            track_id: progress
            for track_id, progress in self._progress_by_track.items()
            if not progress.resampler.is_discontinuous_at(at_s)
        }
        matches = {}
        for performer in performers:
            if performer.track_id not in self._progress_by_track:
                self._progress_by_track[performer.track_id] = _TrackProgress(self._templates.create_state())
            progress, keypoints = self._progress_by_track[performer.track_id], pack_body_keypoints(performer)
            if np.isfinite(keypoints).all():
                self._advance_track(progress, keypoints, at_s)
            if progress.match:
                matches[performer.track_id] = progress.match
        return matches

    def _advance_track(self, progress: _TrackProgress, keypoints: FloatArray, at_s: float) -> None:
        for sample in progress.resampler.resample_frame(keypoints, at_s):
            features = progress.extractor.extract_features(sample)
            progress.warping_state = self._templates.advance_state(progress.warping_state, features)
            progress.match = self._select_match(self._templates.compute_distances(progress.warping_state))

    def _select_match(self, distances: FloatArray) -> PoseMatch:
        best_index = (distances / self._thresholds).argmin()
        distance, name = distances[best_index], self._names[best_index]
        runner_up_distance = distances[self._names != name].min(initial=np.inf)
        ambiguity = distance / (_CONFIG.max_runner_up_ratio * runner_up_distance + 1e-9)
        error = min(max(distance / self._thresholds[best_index], ambiguity), _CONFIG.max_normalized_error)
        return PoseMatch(str(name), float(ACCEPTANCE_THRESHOLD ** (error**_CONFIG.score_exponent)))
