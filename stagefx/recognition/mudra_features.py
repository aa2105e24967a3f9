"""The features of one hand, or of two hands as one shape, from the hand model's keypoints and embedding.

A view is one estimate of a hand, packed into a row. A hand in a video frame has one view. A hand in a still
image has several, of augmented crops, and those at odd indexes are mirrored.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stagefx.core.arrays import FloatArray
from stagefx.core.performer import HAND_EMBEDDING_SIZE, HAND_KEYPOINT_COUNT, HandKeypoints

UNMIRRORED_VIEWS, MIRRORED_VIEWS = slice(0, None, 2), slice(1, None, 2)


@dataclass(frozen=True)
class MudraFeatureConfig:
    """The scales of the features, relative to the embedding as a unit vector."""

    keypoint_distance_scale: float = 1.6
    layout_scale: float = 0.6
    """Applies to the root mean square change of the distances between two hands, in hand lengths."""
    layout_keypoints: tuple[int, ...] = (0, 4, 8, 9, 20)
    """The wrist, the tips of the thumb, index and little finger, and the middle knuckle."""


_CONFIG = MudraFeatureConfig()
_POINT_VALUE_COUNT = 3 * HAND_KEYPOINT_COUNT
_FIRST_KEYPOINTS, _SECOND_KEYPOINTS = np.triu_indices(HAND_KEYPOINT_COUNT, 1)


def pack_hand_views(estimates: Sequence[HandKeypoints]) -> FloatArray:
    """Return the stored form of `estimates` of one hand: for each, its keypoints and then its embedding."""
    return np.array([np.append(hand.points, hand.embedding) for hand in estimates], np.float32)


def has_current_view_size(views: FloatArray | None) -> bool:
    """Return whether `views` has rows of the size that `pack_hand_views` returns."""
    return views is not None and views.shape[-1] == _POINT_VALUE_COUNT + HAND_EMBEDDING_SIZE


def extract_embeddings(views: FloatArray) -> FloatArray:
    """Return the embedding of each of the packed `views`, as a unit vector."""
    return _normalize_rows(views[:, _POINT_VALUE_COUNT:])


def extract_hand_features(views: FloatArray) -> FloatArray:
    """Return, for each of the packed `views`, its embedding and the pairwise distances of its keypoints."""
    points = views[:, :_POINT_VALUE_COUNT].reshape(len(views), -1, 3)
    distances = np.linalg.norm(points[:, _FIRST_KEYPOINTS] - points[:, _SECOND_KEYPOINTS], axis=-1)
    return np.hstack(
        [extract_embeddings(views), _CONFIG.keypoint_distance_scale * _normalize_rows(distances)]
    )


def extract_pair_features(hands: FloatArray, features: Sequence[FloatArray]) -> FloatArray:
    """Return, for each view, the `features` of both packed `hands`, and how they lie to each other.

    The layout is invariant to rotation, scale and mirroring, but depends on the order of `hands`.
    """
    points = hands[..., :2]
    hand_length = max(float(np.linalg.norm(np.ptp(points, axis=1), axis=1).mean()), 1e-6)
    first_points, second_points = points[:, _CONFIG.layout_keypoints]
    distances = np.linalg.norm(first_points[:, None] - second_points, axis=-1).ravel() / hand_length
    layout = _CONFIG.layout_scale * distances / np.sqrt(len(distances))
    return np.hstack([np.hstack(features) / np.sqrt(2), np.tile(layout, (len(features[0]), 1))])


def _normalize_rows(rows: FloatArray) -> FloatArray:
    return rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-9)
