"""Noisy keypoints of synthetic poses, and pose libraries of them, which need no model."""

import numpy as np

from stagefx.demo.synthetic.kinematics import LimbAngles, compute_world_joints
from stagefx.demo.synthetic.poses import REST
from stagefx.recognition.pose_matcher import calibrate_thresholds
from stagefx.storage.formats.pose_file import PoseExample

RAISED_ARM = LimbAngles(165, 170)
ARMS_UP = REST._replace(left_arm=RAISED_ARM, right_arm=RAISED_ARM)
SQUAT = ARMS_UP._replace(left_leg=LimbAngles(60, -10), right_leg=LimbAngles(60, -10))


def create_keypoints(pose, seed=99, occluded_joints=(), pixels_per_meter=200):
    """Return packed keypoints of `pose` at `pixels_per_meter`, with noise from `seed`.

    `occluded_joints` get a low confidence and a large error.
    """
    rng = np.random.default_rng(seed)
    world = compute_world_joints(pose) * (1, -1, -1) + rng.normal(0, 0.012, (33, 3))
    keypoints = np.column_stack(
        [world[:, :2] * pixels_per_meter + rng.uniform(300, 900, 2), np.ones(33), world]
    )
    keypoints[list(occluded_joints), 2] = 0.02
    keypoints[list(occluded_joints), :2] += rng.normal(0, 60, (len(occluded_joints), 2))
    return keypoints


def create_library(is_sided=False, occluded_joints=(), example_count=5, **poses_by_name):
    """Return a library with `example_count` examples of each of `poses_by_name`, sided if `is_sided`.

    `occluded_joints` is as in `create_keypoints`.
    """
    examples = [
        PoseExample(name, f"{name}/{seed}.jpg", create_keypoints(pose, seed, occluded_joints))
        for name, pose in poses_by_name.items()
        for seed in range(example_count)
    ]
    return calibrate_thresholds("body", examples, is_sided)
