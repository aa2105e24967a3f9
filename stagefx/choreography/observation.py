"""Each sample of a performance as the embeddings that are compared with the reference."""

from collections import deque
from typing import NamedTuple

import numpy as np

from stagefx.choreography.embedding import QUERY_LAGS, TAUGHT_TEMPO_INDEX, embed_windows, mirror_joints
from stagefx.core.arrays import FloatArray
from stagefx.core.choreography import STORED_JOINTS
from stagefx.core.joints import JOINT_INDEX

NOVELTY_LAG = 4
SPEED_LAG = 3
_LIMB_JOINTS = slice(1, 13)
_SHOULDER, _OPPOSITE_HIP = (STORED_JOINTS.index(JOINT_INDEX[name]) for name in ("left_shoulder", "right_hip"))
_QUERY_COUNT = 2 * len(QUERY_LAGS)
_STILL_SIMILARITY = 0.93
_MAX_STILL_SPEED = 0.1
_HISTORY_LENGTH = int(QUERY_LAGS.max()) + 1
# One row per query, and a last one that repeats the newest sample, as if the performer had frozen.
_WINDOW_LAGS = np.vstack([QUERY_LAGS, QUERY_LAGS, np.zeros_like(QUERY_LAGS[0])])[:, None]
_WINDOW_SIDES = np.array([*np.repeat([0, 1], len(QUERY_LAGS)), 0])[:, None, None]


class SampleObservation(NamedTuple):
    """The embeddings and motion measures of one live sample."""

    queries: FloatArray
    """(query, performer, :) for the performers in view, at each of `QUERY_TEMPOS`, then mirrored."""
    novelty: float
    """The recent change of the embedding, as a cosine distance. Near 0, a sample adds no evidence."""
    is_still: bool
    speed: float
    """The `compute_speeds` of the fastest performer. It shows a freeze sooner than `is_still`."""


def compute_novelty(current: FloatArray, earlier: FloatArray) -> FloatArray:
    """Return the largest cosine distance of any performer in `current` (..., performer, :) from `earlier`."""
    return (current * (current - earlier)).sum(axis=-1).max(axis=-1)


def compute_speeds(current: FloatArray, earlier: FloatArray) -> FloatArray:
    """Return the RMS distance of the limbs in `current` (..., joint, 3) from `earlier`, in torso lengths."""
    moves = current[..., _LIMB_JOINTS, :2] - earlier[..., _LIMB_JOINTS, :2]
    torso = current[..., _SHOULDER, :2] - current[..., _OPPOSITE_HIP, :2]
    return np.sqrt(
        (moves * moves).sum(axis=(-2, -1)) / (moves.shape[-2] * (torso * torso).sum(axis=-1) + 1e-9)
    )


class SampleObserver:
    """Keeps the recent samples of a live performance."""

    def __init__(self) -> None:
        self._history: FloatArray | None = None
        """A ring buffer (performer, side, age, joint, 3)."""
        self._sample_count = 0
        self._recent_embeddings: deque[FloatArray] = deque(maxlen=NOVELTY_LAG + 1)

    def observe_sample(self, sample: FloatArray) -> SampleObservation | None:
        """Add `sample` (performer, joint, 3) and return its observation, or None if nobody is in view."""
        if self._history is None:
            self._history = np.full((len(sample), 2, _HISTORY_LENGTH, *sample.shape[1:]), np.nan, np.float32)
        slot = self._sample_count % _HISTORY_LENGTH
        self._sample_count += 1
        self._history[:, 0, slot], self._history[:, 1, slot] = sample, mirror_joints(sample)
        visible = np.flatnonzero(~np.isnan(sample[:, 0, 0]))
        if not len(visible):
            return None
        speed = float(compute_speeds(sample, self._history[:, 0, slot - SPEED_LAG])[visible].max())
        may_be_still = not speed > _MAX_STILL_SPEED  # The speed of a performer who has just appeared is NaN.
        rows = slice(_QUERY_COUNT + may_be_still)
        windows = self._history[visible[:, None], _WINDOW_SIDES[rows], slot - _WINDOW_LAGS[rows]]
        embeddings = embed_windows(windows.reshape(-1, *windows.shape[2:])).reshape(*windows.shape[:2], -1)
        current = np.zeros((len(sample), embeddings.shape[2]), np.float32)
        current[visible] = latest = embeddings[TAUGHT_TEMPO_INDEX]
        self._recent_embeddings.append(current)
        is_still = may_be_still and bool((latest * embeddings[-1]).sum(axis=1).min() > _STILL_SIMILARITY)
        novelty = float(compute_novelty(current, self._recent_embeddings[0]))
        return SampleObservation(embeddings[:_QUERY_COUNT], novelty, is_still, speed)
