"""The error of tracked joints against a synthetic dancer's ground truth."""

import numpy as np

from stagefx.core.joints import LIMB_JOINTS

MAX_ERROR = 0.05
"""The limit of `measure_error` for a correctly tracked dancer."""


def measure_error(performer, ground_truth):
    """Return the mean error of the limb joints of `performer`, relative to the size of `ground_truth`."""
    offsets_px = performer.keypoints.pixels[LIMB_JOINTS, :2] - ground_truth[LIMB_JOINTS]
    return np.linalg.norm(offsets_px, axis=1).mean() / np.ptp(ground_truth, axis=0).max()
