"""The motion embedding: a performer's last 0.7 s as a unit vector that tolerates another view or build."""

from functools import cache
from importlib import resources

import numpy as np

from stagefx.core.arrays import FloatArray
from stagefx.core.choreography import STORED_JOINTS
from stagefx.core.joints import MIRRORED_JOINTS
from stagefx.inference.sessions import ModelSession, SessionConfig, open_session

SAMPLE_LAGS = np.array([14, 10, 7, 4, 2, 0])
"""The age of each sample of the model's input window, in sample periods."""
QUERY_TEMPOS = np.array([0.56, 1.0, 1.75])
"""A performance is embedded with its windows stretched for each of these tempos, as filmed and mirrored."""
QUERY_LAGS = np.rint(SAMPLE_LAGS / QUERY_TEMPOS[:, None]).astype(np.intp)
TAUGHT_TEMPO_INDEX = 1
EMBEDDING_SIZE = 32
_MODEL_JOINT_COUNT = 13
_OPPOSITE_JOINTS = np.array([STORED_JOINTS.index(MIRRORED_JOINTS[joint]) for joint in STORED_JOINTS])
_FLIP_X = np.array([-1, 1, 1], np.float32)
_BATCH_SAMPLE_COUNT = 512


@cache
def load_embedding_model() -> ModelSession:
    """Return the process's single-threaded session of the motion embedding model."""
    with resources.as_file(resources.files("stagefx.models") / "motion_embedding.onnx") as path:
        return open_session(path, SessionConfig("cpu", thread_count=1))


def mirror_joints(joints: FloatArray) -> FloatArray:
    """Return `joints` (..., joint, 3) flipped horizontally, with left and right exchanged."""
    return joints.take(_OPPOSITE_JOINTS, axis=-2) * _FLIP_X


def embed_windows(windows: FloatArray) -> FloatArray:
    """Return the embeddings of `windows` (batch, lag, joint, 3), whose last samples must not be NaN."""
    windows = windows[:, :, :_MODEL_JOINT_COUNT].astype(np.float32)
    is_missing = np.isnan(windows[:, :, 0, 0])
    if is_missing.any():
        for lag_index in reversed(range(len(SAMPLE_LAGS) - 1)):
            rows = is_missing[:, lag_index]
            windows[rows, lag_index] = windows[rows, lag_index + 1]
    return load_embedding_model()(windows)[0]


def embed_samples(samples: FloatArray) -> FloatArray:
    """Return the embeddings (sample, performer, :) of `samples`, with zeros for a performer not in view."""
    embeddings = np.zeros((*samples.shape[:2], EMBEDDING_SIZE), np.float32)
    for performer_index in range(samples.shape[1]):
        visible = np.flatnonzero(~np.isnan(samples[:, performer_index, 0, 0]))
        for start in range(0, len(visible), _BATCH_SAMPLE_COUNT):
            indexes = visible[start : start + _BATCH_SAMPLE_COUNT]
            windows = samples[np.maximum(indexes[:, None] - SAMPLE_LAGS, 0), performer_index]
            embeddings[indexes, performer_index] = embed_windows(windows)
    return embeddings
