"""Tests of the optical flow at limb joints, on drawn dancers with exact joints."""

import cv2
import numpy as np
import pytest

from stagefx.core.joints import LIMB_JOINTS
from stagefx.demo.synthetic.poses import REST, DanceStep
from stagefx.vision.tracking.limb_flow import measure_limb_flow
from support.synthetic_dancers import create_dancer, render_frames


@pytest.fixture(scope="module")
def frames():
    """The image and joints of each frame of a dancer who moves from rest to the star in the first second."""
    dancer = create_dancer(DanceStep(REST, 0, 0), DanceStep("star", 1, 0.5))
    return [(image, joints[0]) for _, image, joints in render_frames([dancer])]


def measure_mean_flow(previous_image, image, joints):
    return np.linalg.norm(measure_limb_flow(previous_image, image, joints), axis=1).mean()


def test_flow_matches_motion_of_joints(frames):
    (previous_image, previous_joints), (image, joints) = frames[14:16]
    points = joints[LIMB_JOINTS, :2]
    expected = (points - previous_joints[LIMB_JOINTS, :2]) / np.linalg.norm(np.ptp(points, axis=0))
    errors = np.linalg.norm(measure_limb_flow(previous_image, image, joints) - expected, axis=1)
    assert np.nanmean(errors) < 0.5 * np.linalg.norm(expected, axis=1).mean()


@pytest.mark.parametrize(
    "change_image",
    [lambda image: image, lambda image: image // 2, lambda image: cv2.resize(image, None, fx=2, fy=2)],
    ids=["sensor noise", "fade", "decode scale"],
)
def test_still_dancer_has_no_flow(frames, change_image):
    (previous_image, _), (image, joints) = frames[-2:]
    assert measure_mean_flow(change_image(previous_image), image, joints) < 0.004


def test_cut_gives_no_flow_at_moved_limbs(frames):
    assert np.isnan(measure_limb_flow(frames[0][0], *frames[-1])).any()
