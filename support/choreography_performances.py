"""Performances of the demo's dance as joints, with exact positions and no rendering."""

from functools import cache

import numpy as np

from stagefx.choreography.follower import ChoreographyFollower
from stagefx.choreography.reference import build_reference
from stagefx.choreography.sampling import resample_frames, stack_joints
from stagefx.core.choreography import FollowerKey
from stagefx.demo.synthetic.dance import DANCE
from stagefx.demo.synthetic.dancer_renderer import DancerView, project_body
from stagefx.demo.synthetic.kinematics import BodyPose, LimbAngles, compute_world_joints
from stagefx.demo.synthetic.poses import DanceStep, SyntheticDance

FPS = 30
END_S = 27.0
"""The time at which the demo's dance stops moving and holds a pose."""


def create_random_dance(seed, step_count=60):
    """Return a continuous dance through `step_count` random poses, seeded with `seed`."""
    random = np.random.default_rng(seed)

    def draw_shape():
        arms = (LimbAngles(*random.uniform((10, -60), (160, 200))) for _ in range(2))
        legs = (LimbAngles(*random.uniform((0, -25), (45, 25))) for _ in range(2))
        return BodyPose(*arms, *legs, lean_deg=random.uniform(-15, 15))

    return SyntheticDance([DanceStep(draw_shape(), random.uniform(0.35, 0.7), 0) for _ in range(step_count)])


VARIED_DANCE = create_random_dance(0)
"""A dance that, unlike the demo's, repeats no passage."""


@cache
def compute_dance_world_joints(dance, position_s):
    """Return the world joints of `dance` at `position_s`."""
    return compute_world_joints(dance.sample_pose(position_s)[0])


def compute_joints(positions_s, dance=DANCE, yaw_deg=0, seed=0):
    """Return the joints (frame, 1, joint, 3) of `dance` at `positions_s`, viewed from `yaw_deg`.

    `seed` seeds jitter like a pose model's. A frame is NaN where its position is NaN.
    """
    random, frames = np.random.default_rng(seed), []
    for position_s in positions_s:
        joints_by_number = {}
        if not np.isnan(position_s):
            joints = project_body(
                compute_dance_world_joints(dance, round(position_s * 60) / 60),
                DancerView(yaw_deg=yaw_deg),
                (1, 1),
            )
            joints_by_number[1] = np.c_[
                joints[:, :2] + random.normal(0, 0.002, (len(joints), 2)), np.ones(len(joints))
            ]
        frames.append(stack_joints(joints_by_number, (1, 1), 1))
    return np.array(frames)


def list_positions_s(start_s=0, end_s=END_S, tempo=1, fps=FPS):
    """Return each frame's position from `start_s` to `end_s`, at `tempo` and `fps`."""
    return np.arange(start_s, end_s, tempo / fps)


def resample_joints(joints):
    """Return the samples of `joints`, which has a row for each frame at `FPS`."""
    return resample_frames((index / FPS, frame) for index, frame in enumerate(joints))


@cache
def create_reference(dance=DANCE):
    """Return the reference of one run-through of `dance`."""
    return build_reference(
        resample_joints(compute_joints(list_positions_s(0, dance.duration_s), dance, seed=1))
    )


def follow_joints(joints, reference=None, fps=FPS, performer=None, hints=None):
    """Return the estimate in `reference` for each frame of `joints` at `fps`, following `performer`.

    `hints` maps a frame's index to the hint that is applied before it.
    """
    follower, estimates = (
        ChoreographyFollower(FollowerKey("day", performer), reference or create_reference()),
        [],
    )
    for index, frame in enumerate(joints):
        if hints and index in hints:
            follower.apply_hint(hints[index])
        estimates.append(follower.process_frame(frame, index / fps))
    return estimates
