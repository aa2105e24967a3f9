"""Selects 200 poses from the AIST++ phrases, and each dancer's instances of them.

In each of four genres, three dancers perform ten phrases at four tempi. The third dancer of each genre is
held out. Every frame is first rotated so that the hips face the camera. A candidate pose is a frame of a
training dancer, and each take of its phrase gives one instance: its nearest frame, if that is close enough.
Candidates are selected by their number of training instances, unless they resemble an earlier selection or
the held-out dancer never takes them. All labels thus come from the recorded 3D joints.
"""

from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from stagefx.core.arrays import FloatArray
from stagefx.demo.synthetic.kinematics import add_extremity_joints

POSE_COUNT = 200
MAX_INSTANCE_DISTANCE_M = 0.1
"""The largest distance of an instance from its pose, as `measure_distances` defines it."""
MIN_POSE_DISTANCE_M = 0.14
"""The smallest distance between two poses, or between one and the other's mirror image."""
MIN_NEGATIVE_DISTANCE_M = 0.18
"""The smallest distance of a negative example from every pose."""
_CANDIDATE_STRIDE, _NEGATIVE_STRIDE = 4, 120
_LEFT_SMPL_JOINTS = {"shoulder": 16, "elbow": 18, "wrist": 20, "hip": 1, "knee": 4, "ankle": 7, "toe": 10}
"""The joint on the right side has the next index."""
_COMPARED_JOINTS = [15, 18, 19, 20, 21, 4, 5, 7, 8]
"""The head, elbows, wrists, knees and ankles."""
_MIRRORED_ORDER = [0, 2, 1, 4, 3, 6, 5, 8, 7]


class MotionTake(NamedTuple):
    """One recording, with the pelvis above the origin and the hips facing the camera in every frame."""

    dancer: str
    joints: FloatArray
    """By frame, the 24 SMPL joints in metres."""
    head_rotations: FloatArray
    shapes: FloatArray
    """By frame, the compared joints relative to the pelvis."""

    @property
    def is_held_out(self) -> bool:
        """Whether the dancer is the third of a genre. Each genre's dancers have consecutive numbers."""
        return int(self.dancer[1:]) % 3 == 0


class PoseInstance(NamedTuple):
    """One frame of one take."""

    take: MotionTake
    frame_index: int

    def compute_world_joints(self) -> FloatArray:
        """Return the joints of the synthetic dancer in this frame."""
        limbs = {
            f"{side}_{name}": self.take.joints[self.frame_index, index + offset]
            for offset, side in enumerate(("left", "right"))
            for name, index in _LEFT_SMPL_JOINTS.items()
        }
        return add_extremity_joints(limbs, self.take.head_rotations[self.frame_index])


def read_take(path: Path) -> MotionTake:
    """Return the take in the .npz file `path`."""
    with np.load(path) as take:
        joints, head_rotations = take["joints"].astype(float), Rotation.from_rotvec(take["head_rotvec"])
    x, _, z = (joints[:, 1] - joints[:, 2]).T
    to_camera = Rotation.from_rotvec(np.outer(np.arctan2(z, x), (0, 1, 0)))
    joints = (joints - joints[:, :1] * (1, 0, 1)) @ to_camera.as_matrix().mT
    shapes = joints[:, _COMPARED_JOINTS] - joints[:, :1]
    return MotionTake(path.name.split("_")[3], joints, (to_camera * head_rotations).as_matrix(), shapes)


def measure_distances(shapes: FloatArray, others: FloatArray) -> FloatArray:
    """Return the root mean square joint distance in metres from each of `shapes` to each of `others`."""
    row_length = 3 * len(_COMPARED_JOINTS)
    return (
        cdist(shapes.reshape(-1, row_length), others.reshape(-1, row_length)) / len(_COMPARED_JOINTS) ** 0.5
    )


def select_poses(aist_directory: Path) -> tuple[dict[str, list[PoseInstance]], list[PoseInstance]]:
    """Return the instances of each selected pose in `aist_directory`, and frames of none of them."""
    candidates = _list_candidates(aist_directory)
    candidates.sort(key=lambda candidate: -sum(not instance.take.is_held_out for instance in candidate[1]))
    instances_by_name: dict[str, list[PoseInstance]] = {}
    selected_shapes = np.empty((0, len(_COMPARED_JOINTS), 3))
    for shape, instances in candidates:
        if (
            len(instances_by_name) < POSE_COUNT
            and any(instance.take.is_held_out for instance in instances)
            and (measure_distances(selected_shapes, shape) >= MIN_POSE_DISTANCE_M).all()
        ):
            instances_by_name[f"pose{len(instances_by_name):03}"] = instances
            selected_shapes = np.concatenate([selected_shapes, [shape, shape[_MIRRORED_ORDER] * (-1, 1, 1)]])
    negatives = [
        PoseInstance(take, index)
        for take in map(read_take, sorted(aist_directory.glob("*_sFM_*.npz")))
        for index in range(_NEGATIVE_STRIDE // 2, len(take.shapes), _NEGATIVE_STRIDE)
        if measure_distances(selected_shapes, take.shapes[index]).min() >= MIN_NEGATIVE_DISTANCE_M
    ]
    return instances_by_name, negatives


def _list_candidates(aist_directory: Path) -> list[tuple[FloatArray, list[PoseInstance]]]:
    """Return the shape and the instances of each candidate pose in `aist_directory`."""
    takes_by_phrase = defaultdict(list)
    for path in sorted(aist_directory.glob("*_sBM_*.npz")):
        genre, *_, phrase = path.stem.split("_")
        takes_by_phrase[genre, phrase].append(read_take(path))
    candidates = []
    for takes in takes_by_phrase.values():
        shapes = np.concatenate([take.shapes[::_CANDIDATE_STRIDE] for take in takes if not take.is_held_out])
        distances_by_take = [measure_distances(shapes, take.shapes) for take in takes]
        for row, shape in enumerate(shapes):
            instances = [
                PoseInstance(take, int(distances[row].argmin()))
                for take, distances in zip(takes, distances_by_take, strict=True)
                if distances[row].min() <= MAX_INSTANCE_DISTANCE_M
            ]
            candidates.append((shape, instances))
    return candidates
