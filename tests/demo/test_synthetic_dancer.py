import socket

import numpy as np
import pytest

from stagefx.camera.video_reader import VideoReader
from stagefx.core.joints import LIMB_JOINTS
from stagefx.demo.synthetic.dancer_renderer import COSTUMES
from stagefx.demo.synthetic.poses import POSES
from stagefx.vision.still_image_estimator import StillImageEstimator
from stagefx.vision.tracking.tracker import PerformerTracker
from support.synthetic_dancers import create_dancer, render_frames


def measure_error_px(actual, expected):
    return np.hypot(*(actual[LIMB_JOINTS, :2] - expected[LIMB_JOINTS]).T).mean()


def test_pose_model_locates_joints_of_each_synthetic_pose():
    estimator = StillImageEstimator()
    for pose, costume in zip(POSES, COSTUMES, strict=False):
        *_, (_, image, (expected_joints,)) = render_frames([create_dancer(pose, costume=costume)], fps=1)
        assert (
            measure_error_px(estimator.detect_performers(image)[0].keypoints.pixels, expected_joints) < 8
        ), pose


def test_tracker_follows_synthetic_video(warrior_video):
    tracker = PerformerTracker()
    errors = [
        measure_error_px(performer.keypoints.pixels, warrior_video.joints[frame.index][0])
        for frame in VideoReader(warrior_video.path)
        for performer in tracker.track_frame(frame.image, frame.at_s)
    ]
    assert len(errors) > 0.95 * len(warrior_video.joints)
    assert max(errors) < 10


@pytest.mark.own_network
def test_own_network_marker_leaves_only_loopback():
    assert [name for _, name in socket.if_nameindex()] == ["lo"]
