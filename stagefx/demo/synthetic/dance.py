"""The demo's piece: a continuous phrase built on Bharatanatyam steps, and the tempo of its performance."""

import numpy as np

from stagefx.choreography.sampling import stack_joints
from stagefx.core.arrays import FloatArray
from stagefx.core.choreography import SAMPLE_RATE_HZ
from stagefx.demo.synthetic.dancer_renderer import DancerView, project_body
from stagefx.demo.synthetic.kinematics import BodyPose, LimbAngles, compute_world_joints
from stagefx.demo.synthetic.poses import ARMS_ROUND, CROUCH, POSES, REST, DanceStep, SyntheticDance

BEAT_S = 0.45

_BENT_LEG, _LIFTED_LEG, _EXTENDED_LEG = (
    LimbAngles(42, -26, 14),
    LimbAngles(58, -62, 18, -12),
    LimbAngles(44, 46),
)
_OPEN_ARM, _FOLDED_ARM = LimbAngles(88, 84), LimbAngles(78, -84, 10, 30)
_HALF_SIT = BodyPose(_OPEN_ARM, _OPEN_ARM, _BENT_LEG, _BENT_LEG)
_HANDS_AT_CHEST = _HALF_SIT._replace(left_arm=_FOLDED_ARM, right_arm=_FOLDED_ARM)
_STAMP = _HALF_SIT._replace(right_leg=_LIFTED_LEG, lean_deg=5)
_HEEL_OUT = BodyPose(
    _FOLDED_ARM, LimbAngles(70, 64), _BENT_LEG, _EXTENDED_LEG, lean_deg=-14, head_yaw_deg=-30
)
_REACH = BodyPose(
    LimbAngles(150, 158),
    LimbAngles(48, 40),
    LimbAngles(4, 2),
    LimbAngles(24, 26),
    lean_deg=12,
    head_yaw_deg=20,
)
_SWEEP = BodyPose(
    LimbAngles(70, 95),
    LimbAngles(10, -60, 30, 30),
    LimbAngles(20, -4, 14),
    LimbAngles(12, 14),
    lean_deg=8,
    head_yaw_deg=25,
)
_LEAP = BodyPose(LimbAngles(72, 84), LimbAngles(72, 84), LimbAngles(4, 0), LimbAngles(4, 0))


def _create_step(pose: BodyPose, beat_count: float = 1, **options: float) -> DanceStep:
    return DanceStep(pose, beat_count * BEAT_S, 0, **options)


def _alternate_sides(pose: BodyPose, between: BodyPose, count: int) -> list[DanceStep]:
    """Return `pose` to the right and the left in turn, `count` times in all, with `between` after each."""
    sides = (pose.mirror_sides() if index % 2 else pose for index in range(count))
    return [_create_step(target) for side in sides for target in (side, between)]


def _create_crossing_steps(travel: float) -> list[DanceStep]:
    """Return two arm-sweep steps that move the dancer right by `travel`, mirrored unless it is positive."""
    poses = (_SWEEP, _REACH.mirror_sides()) if travel > 0 else (_SWEEP.mirror_sides(), _REACH)
    return [_create_step(pose, 1.5, travel=travel / 2) for pose in poses]


DANCE = SyntheticDance(
    [
        *(DanceStep(REST, 0, 0.5), _create_step(ARMS_ROUND), _create_step(POSES["tree"], 2)),
        *(_create_step(_HALF_SIT, 1.5), *_alternate_sides(_STAMP, _HALF_SIT, 4)),
        *(_create_step(ARMS_ROUND), _create_step(ARMS_ROUND, 3, spin_deg=360, travel=-0.14)),
        *(_create_step(_HANDS_AT_CHEST), *_alternate_sides(_HEEL_OUT, _HANDS_AT_CHEST, 4)),
        *(_create_step(POSES["warrior"], 2), *_create_crossing_steps(0.15), *_create_crossing_steps(0.15)),
        *(_create_step(CROUCH), _create_step(_LEAP, 1.5, jump_m=0.4, travel=-0.1)),
        *(_create_step(POSES["temple"], 1.5), *_alternate_sides(POSES["crescent"], POSES["temple"], 2)),
        *(
            *_create_crossing_steps(-0.16),
            _create_step(POSES["kite"], 2),
            _create_step(_LEAP, 3, spin_deg=360),
        ),
        *(*_alternate_sides(_HEEL_OUT, _HANDS_AT_CHEST, 2), *_create_crossing_steps(0.1)),
        *(_create_step(CROUCH, 1.5), DanceStep("star", 0.6, 2.2), DanceStep(REST, 1.2, 2)),
    ]
)
"""The demo's dance, at the tempo of the run-through."""

_TEMPO_KNOTS = np.array([(0, 1.0), (5, 1.0), (10, 1.45), (16, 0.7), (21, 0.75), (26, 1.35), (31, 1.0)])
"""Times of the run-through, and the performance's tempo at each."""


def compute_performance_positions_s(fps: float) -> list[float]:
    """Return the time in `DANCE` that each frame of one performance at `fps` shows."""
    positions_s = [0.0]
    while positions_s[-1] < DANCE.duration_s:
        positions_s.append(positions_s[-1] + float(np.interp(positions_s[-1], *_TEMPO_KNOTS.T)) / fps)
    return positions_s


def compute_run_through_joints(view: DancerView, size: tuple[int, int]) -> FloatArray:
    """Return the samples of `DANCE` from `view` in frames of `size`, as `teach` stores those of a video.

    They are ground-truth joints, since filming and tracking a run-through would delay the demo.
    """
    samples = []
    for time_s in np.arange(0, DANCE.duration_s, 1 / SAMPLE_RATE_HZ).tolist():
        pose, offset_x = DANCE.sample_pose(time_s)
        joints = project_body(compute_world_joints(pose), view._replace(x=view.x + offset_x), size)
        joints[:, 2] = 1
        samples.append(stack_joints({1: joints}, (1 / size[1], 1 / size[1]), 1))
    return np.array(samples)
