"""The synthetic dancer's poses, and eased interpolation between them."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from stagefx.demo.synthetic.kinematics import BodyPose, LimbAngles

_HANGING, _STANDING, _ON_HIP = LimbAngles(11, 6, 0, 14), LimbAngles(3, 1, 2, -2), LimbAngles(42, -42, -12, 14)

REST = BodyPose(_HANGING, _HANGING, _STANDING, _STANDING)
POSES = {
    "star": BodyPose(LimbAngles(132, 140), LimbAngles(132, 140), LimbAngles(23, 22), LimbAngles(23, 22)),
    "tree": BodyPose(
        LimbAngles(150, 208, 8), LimbAngles(150, 208, 8), LimbAngles(58, -62, 18, -12), LimbAngles(-3, -2)
    ),
    "warrior": BodyPose(
        LimbAngles(90, 92), LimbAngles(88, 90), LimbAngles(66, 4, 10), LimbAngles(47, 49), head_yaw_deg=30
    ),
    "temple": BodyPose(
        LimbAngles(86, 172), LimbAngles(86, 172), LimbAngles(62, -8, 14), LimbAngles(62, -8, 14)
    ),
    "kite": BodyPose(
        LimbAngles(100, 106),
        LimbAngles(122, 130),
        LimbAngles(72, 76),
        LimbAngles(2, 0),
        lean_deg=-32,
        head_yaw_deg=-12,
    ),
    "crescent": BodyPose(
        _ON_HIP, LimbAngles(166, 222), LimbAngles(-2, -1), LimbAngles(17, 17), lean_deg=23, head_yaw_deg=10
    ),
}
CROUCH = BodyPose(
    LimbAngles(22, 16, -20),
    LimbAngles(22, 16, -20),
    LimbAngles(22, -12, 42, -28),
    LimbAngles(22, -12, 42, -28),
    bow_deg=18,
)
ARMS_ROUND = BodyPose(
    LimbAngles(68, 50, 16, 44), LimbAngles(68, 50, 16, 44), LimbAngles(2, -2), LimbAngles(2, -2)
)


class DanceStep(NamedTuple):
    """A movement into `pose`, which may be a key of `POSES`, followed by a hold."""

    pose: BodyPose | str
    move_s: float = 0.8
    hold_s: float = 1.2
    spin_deg: float = 0.0
    """The rotation during the movement, in multiples of 360."""
    jump_m: float = 0.0
    travel: float = 0.0
    """The displacement to the right during the movement, as a fraction of the frame."""


MOVEMENTS = {
    "turn": (
        DanceStep(ARMS_ROUND, 0.4, 0),
        DanceStep(ARMS_ROUND, 1.4, 0, spin_deg=360),
        DanceStep(REST, 0.4, 0),
    ),
    "jump": (
        DanceStep(CROUCH, 0.45, 0),
        DanceStep(REST, 0.6, 0, jump_m=0.5),
        DanceStep(REST.interpolate_to(CROUCH, 0.6), 0.2, 0),
        DanceStep(REST, 0.35, 0),
    ),
    "phrase": (
        DanceStep("crescent", 0.7, 0),
        DanceStep("temple", 0.7, 0),
        DanceStep("kite", 0.7, 0),
        DanceStep(REST, 0.7, 0),
    ),
}


class SyntheticDance:
    """A sequence of steps that starts from `REST`. The last pose is held indefinitely."""

    def __init__(self, steps: Sequence[DanceStep], tempo: float = 1.0) -> None:
        self.steps = [step._replace(move_s=step.move_s / tempo, hold_s=step.hold_s / tempo) for step in steps]
        self.duration_s = 0.0
        self.holds: list[tuple[str, float, float]] = []
        """Each named pose, with the times at which it is reached and left."""
        for step in self.steps:
            reached_s = self.duration_s + step.move_s
            self.duration_s = reached_s + step.hold_s
            if isinstance(step.pose, str):
                self.holds.append((step.pose, reached_s, self.duration_s))

    def sample_pose(self, time_s: float) -> tuple[BodyPose, float]:
        """Return the pose at `time_s`, and the displacement to the right as a fraction of the frame."""
        pose, offset_x = REST, 0.0
        for step in self.steps:
            target = POSES[step.pose] if isinstance(step.pose, str) else step.pose
            if time_s < step.move_s:
                fraction = max(time_s, 0) / step.move_s
                eased = (1 - math.cos(math.pi * fraction)) / 2
                interpolated = pose.interpolate_to(target, eased)
                lift_m = interpolated.lift_m + step.jump_m * 4 * fraction * (1 - fraction)
                rotated = interpolated._replace(
                    turn_deg=interpolated.turn_deg + step.spin_deg * eased, lift_m=lift_m
                )
                return rotated, offset_x + step.travel * eased
            pose, offset_x = target, offset_x + step.travel
            time_s -= step.move_s + step.hold_s
            if time_s < 0:
                break
        return pose, offset_x
