"""Tests of keypoint filtering, the motion gate and negative examples from run-throughs."""

import numpy as np
import pytest

from stagefx.core.joints import LIMB_JOINTS, MIRRORED_JOINTS
from stagefx.core.observations import ACCEPTANCE_THRESHOLD
from stagefx.core.performer import PixelKeypoints, create_tracked_performer
from stagefx.demo.synthetic.kinematics import LimbAngles
from stagefx.demo.synthetic.poses import POSES, REST
from stagefx.recognition.body_matchers import create_body_matchers
from stagefx.recognition.keypoint_filter import KeypointFilter
from stagefx.recognition.motion_gate import MotionGatedMatcher
from stagefx.recognition.pose_matcher import PoseMatcher
from stagefx.storage.formats.pose_file import PoseExample, PoseLibrary, write_pose_file
from support.synthetic_keypoints import ARMS_UP, SQUAT, create_keypoints, create_library

FPS = 30
STILL_FLOW = np.zeros((len(LIMB_JOINTS), 2))
UNMATCHED_FLOW = np.full((len(LIMB_JOINTS), 2), np.nan)
SHALLOW_SQUAT = ARMS_UP.interpolate_to(SQUAT, 0.62)


def create_performer(keypoints, flow=None):
    return create_tracked_performer(
        1, 7, PixelKeypoints(keypoints[:, :3], keypoints[:, 3:], (1280, 720), {}, flow)
    )


def filter_frames(frames):
    keypoint_filter = KeypointFilter()
    return [
        keypoint_filter.filter_performers([create_performer(*frame)], index / FPS)[7]
        for index, frame in enumerate(frames)
    ]


def add_jitter(keypoints, frame_count, sigma_px=12):
    noise = np.random.default_rng(0).normal(0, sigma_px, (frame_count, len(keypoints), 2))
    return keypoints + np.pad(noise, ((0, 0), (0, 0), (0, 4)))


def measure_settling_time_s(matcher, keypoints):
    gate = MotionGatedMatcher(matcher)
    matches = [
        gate.match_performers([create_performer(keypoints)], index / FPS)[7] for index in range(3 * FPS)
    ]
    assert matches[-1].score >= ACCEPTANCE_THRESHOLD
    return [match.is_transient for match in matches].index(False) / FPS


def test_joint_jitter_on_still_pixels_is_no_motion_and_is_smoothed():
    frames = add_jitter(keypoints := create_keypoints(SQUAT), FPS)
    assert filter_frames((frame, None) for frame in frames)[-1].motion > 0.04
    result = filter_frames((frame, STILL_FLOW) for frame in frames)[-1]
    assert result.motion == 0
    assert np.abs(result.values - keypoints).mean() < 0.5 * np.abs(frames[-1] - keypoints).mean()


def test_spurious_flow_on_still_joints_is_no_motion():
    flows = np.random.default_rng(0).normal(0, 0.05, (FPS, *STILL_FLOW.shape))
    assert filter_frames((create_keypoints(SQUAT), flow) for flow in flows)[-1].motion == 0


def test_sudden_pose_change_passes_filter_on_first_frame():
    frames = [(create_keypoints(REST), STILL_FLOW)] * 10 + [
        (squat := create_keypoints(SQUAT), UNMATCHED_FLOW)
    ]
    np.testing.assert_allclose(filter_frames(frames)[-1].values, squat)


def test_swapped_side_labels_are_not_averaged():
    keypoints = create_keypoints(POSES["warrior"])
    result = filter_frames([(keypoints, STILL_FLOW), (keypoints[list(MIRRORED_JOINTS)], STILL_FLOW)] * 5)[-1]
    np.testing.assert_allclose(result.values, keypoints)


def test_non_finite_keypoints_give_no_result():
    assert KeypointFilter().filter_performers([create_performer(create_keypoints(SQUAT) * np.nan)], 0.0) == {}


def test_weak_match_must_be_still_for_longer_than_close_match():
    matcher = PoseMatcher(create_library(squat=SQUAT))
    assert measure_settling_time_s(matcher, create_keypoints(SQUAT, 1)) < 0.3
    assert 0.7 < measure_settling_time_s(matcher, create_keypoints(SHALLOW_SQUAT)) <= 2


def test_pose_with_bent_leg_rejects_same_arms_on_standing_legs():
    poses = [ARMS_UP._replace(left_leg=LimbAngles(angle, 0)) for angle in (25, 32, 39)]
    examples = tuple(PoseExample("step", "", create_keypoints(pose)) for pose in poses)
    matcher = PoseMatcher(PoseLibrary("body", False, {"step": 0.235}, examples))
    standing = create_keypoints(ARMS_UP)
    assert matcher.compute_class_distances(standing).distances[0] < 0.235
    assert (
        matcher.match_pose(standing).score
        < ACCEPTANCE_THRESHOLD
        < matcher.match_pose(create_keypoints(poses[0], 3)).score
    )


@pytest.mark.parametrize(("has_run_through", "is_lookalike_accepted"), [(False, True), (True, False)])
def test_choreography_in_show_rejects_lookalike_but_not_pose(
    tmp_path, has_run_through, is_lookalike_accepted
):
    paths = [tmp_path / "body.poses", tmp_path / "dance.poses"]
    write_pose_file(paths[0], create_library(squat=SQUAT))
    held_shapes = np.array([create_keypoints(pose, 20) for pose in (REST, SQUAT, SHALLOW_SQUAT)])
    take = PoseExample("dance", "take.mp4", np.ones((20, 1, 17, 3)))
    write_pose_file(paths[1], PoseLibrary("choreography", False, {}, (take,), held_shapes=(held_shapes,)))

    def is_accepted(pose):
        [matcher] = create_body_matchers(paths[: 1 + has_run_through])
        return (
            matcher.match_performers([create_performer(create_keypoints(pose))], 0.0)[7].score
            >= ACCEPTANCE_THRESHOLD
        )

    assert is_accepted(SQUAT)
    assert is_accepted(SHALLOW_SQUAT) == is_lookalike_accepted
