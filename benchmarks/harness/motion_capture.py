"""Motion capture from BVH files, retargeted to the synthetic dancer."""

from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from stagefx.core.arrays import FloatArray
from stagefx.demo.synthetic.kinematics import add_extremity_joints, create_rotation_matrix
from tools.bvh import read_bvh

_BVH_JOINT_NAMES = {
    "shoulder": "Shldr",
    "elbow": "ForeArm",
    "wrist": "Hand",
    "hip": "Thigh",
    "knee": "Shin",
    "ankle": "Foot",
    "toe": "Foot end",
}
_LEG_M = 0.83
_JOINT_ERROR_DEG, _AMPLITUDE_SPREAD, _TEMPO_SPREAD = 6.0, 0.12, 0.2


class MotionCapture:
    """One BVH recording."""

    def __init__(self, path: Path) -> None:
        self._joints, self._channels, self._period_s = read_bvh(path)
        self.duration_s = (len(self._channels) - 1) * self._period_s

    def sample_performance(self, tempo: float, fps: float, seed: int) -> tuple[FloatArray, list[FloatArray]]:
        """Return each frame's time in the capture and its world joints, at `tempo` and `fps`.

        `seed` varies the tempo, each joint's angle and the amplitude, since no two performances are equal.
        """
        random, frame_count = np.random.default_rng(seed), round(2 * self.duration_s / tempo * fps)

        def generate_smooth_noise(column_count: int) -> FloatArray:
            knots = random.normal(size=(column_count, 2 + round(frame_count / fps)))
            return np.stack(
                [np.interp(np.arange(frame_count) / fps, range(len(row)), row) for row in knots], 1
            )

        times_s = np.cumsum(tempo / fps * np.exp(_TEMPO_SPREAD * generate_smooth_noise(1)[:, 0]))
        times_s = times_s[times_s < self.duration_s]
        channels = self._channels[np.rint(times_s / self._period_s).astype(int)]
        positions, rotations, column = {}, {}, 3
        for name, parent, offset, order in self._joints:
            positions[name] = (
                positions[parent] + rotations[parent].apply(offset) if parent else channels[:, :3]
            )
            if order:
                rotation = Rotation.from_euler(order, channels[:, column : column + 3], degrees=True)
                column += 3
                if parent:
                    mean_rotation = rotation.mean()
                    scaled = (mean_rotation.inv() * rotation).as_rotvec(True) * random.normal(
                        1, _AMPLITUDE_SPREAD
                    )
                    error_deg = _JOINT_ERROR_DEG * generate_smooth_noise(3)[: len(times_s)]
                    rotation = (
                        rotations[parent] * mean_rotation * Rotation.from_rotvec(scaled + error_deg, True)
                    )
                rotations[name] = rotation
        return times_s, self._compute_world_joints(positions, rotations["head"].as_matrix())

    def _compute_world_joints(self, positions: dict[str, FloatArray], heads: FloatArray) -> list[FloatArray]:
        leg_length = sum(
            np.linalg.norm(offset) for name, _, offset, _ in self._joints if name in ("lShin", "lFoot")
        )
        origin = positions["hip"].mean(axis=0) * (1, 0, 1)
        x, _, z = (positions["lShldr"] - positions["rShldr"]).mean(axis=0)
        to_audience = create_rotation_matrix(1, np.degrees(np.arctan2(z, x)))
        limbs = {
            f"{side}_{joint_name}": (positions[side[0] + bvh_name] - origin)
            @ to_audience.T
            * _LEG_M
            / leg_length
            for side in ("left", "right")
            for joint_name, bvh_name in _BVH_JOINT_NAMES.items()
        }
        return [
            add_extremity_joints({name: trajectory[n] for name, trajectory in limbs.items()}, head)
            for n, head in enumerate(to_audience @ heads)
        ]
