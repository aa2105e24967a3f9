"""Forward kinematics of the synthetic dancer: 3D joint positions from limb angles.

Points are in metres from the floor below the dancer: x to the audience's right, y up, z towards the audience.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from stagefx.core.arrays import FloatArray
from stagefx.core.joints import JOINT_NAMES

HEIGHT_M = 1.72
ANKLE_HEIGHT_M = 0.07
SIDE_SIGNS = (("left", 1), ("right", -1))

# From the middle of the head, along its own left, up and forward.
NOSE_OFFSET_M = (0.0, -0.024, 0.108)
FACE_OFFSETS_M = {
    "eye_inner": (0.019, 0.008, 0.089),
    "eye": (0.034, 0.008, 0.085),
    "eye_outer": (0.049, 0.008, 0.075),
    "ear": (0.079, -0.005, 0.0),
    "mouth": (0.024, -0.06, 0.079),
}
# From the wrist, along the forearm and across the palm.
FINGER_OFFSETS_M = {"pinky": (0.105, -0.028), "index": (0.12, 0.018), "thumb": (0.07, 0.04)}


class LimbAngles(NamedTuple):
    """The angles of a limb's two segments in degrees. Abduction is 0 down, 90 sideways and 180 overhead."""

    upper_abduction: float
    lower_abduction: float
    upper_flexion: float = 0.0
    lower_flexion: float = 0.0


class BodyPose(NamedTuple):
    """The angles of all limbs, the trunk and the head, and the height above the floor."""

    left_arm: LimbAngles
    right_arm: LimbAngles
    left_leg: LimbAngles
    right_leg: LimbAngles
    lean_deg: float = 0.0
    """Towards the dancer's own left."""
    bow_deg: float = 0.0
    head_yaw_deg: float = 0.0
    turn_deg: float = 0.0
    lift_m: float = 0.0

    def mirror_sides(self) -> BodyPose:
        """Return the pose with left and right exchanged."""
        limbs = self.right_arm, self.left_arm, self.right_leg, self.left_leg
        return BodyPose(*limbs, -self.lean_deg, self.bow_deg, -self.head_yaw_deg, -self.turn_deg, self.lift_m)

    def interpolate_to(self, other: BodyPose, fraction: float) -> BodyPose:
        """Return the pose at `fraction` of the way to `other`, interpolating each angle linearly."""
        start, end = np.hstack(self), np.hstack(other)
        angles = (start + (end - start) * fraction).tolist()
        left_arm, right_arm, left_leg, right_leg = (
            LimbAngles(*angles[index : index + 4]) for index in range(0, 16, 4)
        )
        return BodyPose(left_arm, right_arm, left_leg, right_leg, *angles[16:])


def create_rotation_matrix(axis: int, angle_deg: float) -> FloatArray:
    """Return the matrix that rotates column vectors anticlockwise by `angle_deg` about `axis` (0 is x)."""
    cos, sin = np.cos(np.radians(angle_deg)), np.sin(np.radians(angle_deg))
    first, second = (axis + 1) % 3, (axis + 2) % 3
    matrix = np.eye(3)
    matrix[[first, first, second, second], [first, second, first, second]] = cos, -sin, sin, cos
    return matrix


def normalize_vector(vector: FloatArray) -> FloatArray:
    """Return `vector` scaled to unit length. A zero vector stays zero."""
    return vector / max(float(vector @ vector) ** 0.5, 1e-9)


def compute_cross_product(a: FloatArray, b: FloatArray) -> FloatArray:
    """Return `a` x `b`. For a single pair this is ten times as fast as `np.cross`."""
    return np.array([a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]])


def compute_world_joints(pose: BodyPose) -> FloatArray:
    """Return a row for each of `JOINT_NAMES` in `pose`, with the lower foot `lift_m` above the floor."""
    chest = create_rotation_matrix(2, -pose.lean_deg) @ create_rotation_matrix(0, pose.bow_deg)
    pelvis = create_rotation_matrix(2, -0.35 * pose.lean_deg)
    neck = chest @ (0, 0.5, 0)
    points: dict[str, FloatArray] = {}
    arms, legs = (pose.left_arm, pose.right_arm), (pose.left_leg, pose.right_leg)
    for (side, sign), arm, leg in zip(SIDE_SIGNS, arms, legs, strict=True):
        shoulder = neck + chest @ (0.172 * sign, 0, 0)
        elbow = shoulder + 0.28 * chest @ _compute_limb_direction(
            sign, arm.upper_abduction, arm.upper_flexion
        )
        wrist = elbow + 0.25 * chest @ _compute_limb_direction(sign, arm.lower_abduction, arm.lower_flexion)
        hip = pelvis @ (0.092 * sign, 0, 0)
        knee = hip + 0.42 * _compute_limb_direction(sign, leg.upper_abduction, leg.upper_flexion)
        ankle = knee + 0.41 * _compute_limb_direction(sign, leg.lower_abduction, leg.lower_flexion)
        limbs = {
            "shoulder": shoulder,
            "elbow": elbow,
            "wrist": wrist,
            "hip": hip,
            "knee": knee,
            "ankle": ankle,
        }
        points |= {f"{side}_{name}": point for name, point in limbs.items()}
    floor = min(points["left_ankle"][1], points["right_ankle"][1]) - ANKLE_HEIGHT_M - pose.lift_m
    for side, sign in SIDE_SIGNS:
        ankle = points[f"{side}_ankle"]
        extension = np.clip((ankle[1] - floor - ANKLE_HEIGHT_M) / 0.25, 0, 1)
        flat_direction, shin_direction = (
            np.array([0.55 * sign, -0.3, 0.75]),
            normalize_vector(ankle - points[f"{side}_knee"]),
        )
        points[f"{side}_toe"] = ankle + 0.165 * normalize_vector(
            flat_direction * (1.2 - extension) + shin_direction * extension
        )
    head = chest @ create_rotation_matrix(1, pose.head_yaw_deg)
    return (add_extremity_joints(points, head) - (0, floor, 0)) @ create_rotation_matrix(1, pose.turn_deg).T


def add_extremity_joints(limbs: Mapping[str, FloatArray], head: FloatArray) -> FloatArray:
    """Return all joints: `limbs` plus face, fingers and heels. `head` has columns left, up, forward."""
    points = dict(limbs)
    head_center = (points["left_shoulder"] + points["right_shoulder"]) / 2 + head @ (0, 0.205, 0.012)
    points["nose"] = head_center + head @ NOSE_OFFSET_M
    for side, sign in SIDE_SIGNS:
        for name, (left, up, forward) in FACE_OFFSETS_M.items():
            points[f"{side}_{name}"] = head_center + head @ (left * sign, up, forward)
        wrist, ankle = points[f"{side}_wrist"], points[f"{side}_ankle"]
        forearm_axis = normalize_vector(wrist - points[f"{side}_elbow"])
        palm_axis = sign * compute_cross_product(head[:, 2], forearm_axis)
        for name, (length, width) in FINGER_OFFSETS_M.items():
            points[f"{side}_{name}"] = wrist + forearm_axis * length + palm_axis * width
        shin, foot = (
            normalize_vector(ankle - points[f"{side}_knee"]),
            normalize_vector(points[f"{side}_toe"] - ankle),
        )
        points[f"{side}_heel"] = ankle + 0.055 * shin - 0.035 * foot
    return np.array([points[name] for name in JOINT_NAMES])


def _compute_limb_direction(sign: int, abduction_deg: float, flexion_deg: float) -> FloatArray:
    abduction, forward = np.radians(abduction_deg), np.radians(flexion_deg)
    return np.array(
        [sign * np.sin(abduction) * np.cos(forward), -np.cos(abduction) * np.cos(forward), np.sin(forward)]
    )
