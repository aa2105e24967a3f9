"""Convert the CMU motion captures, as BVH files, to one array of joint positions for `train`."""

import argparse
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from tools.bvh import read_bvh
from tools.motion_embedding.skeleton import CAPTURE_RATE_HZ

MAX_FRAME_COUNT = 560_000
MIN_CLIP_FRAME_COUNT = 2 * CAPTURE_RATE_HZ
LEG_LENGTH_M = 0.83
NOSE_OFFSET_M = (0.0, 0.04, 0.11)
_LIMB_NAMES = [
    side + name for name in ("Arm", "ForeArm", "Hand", "UpLeg", "Leg", "Foot") for side in ("Left", "Right")
]


def compute_joint_positions(path: Path) -> np.ndarray:
    """Return the nose and the twelve limb joints of each frame of `path`, in metres with y up."""
    joints, channels, _ = read_bvh(path, CAPTURE_RATE_HZ)
    leg_length = sum(
        np.linalg.norm(joint.offset) for joint in joints if joint.name in ("LeftLeg", "LeftFoot")
    )
    scale = LEG_LENGTH_M / leg_length
    positions, rotations, column = {}, {}, 3
    for name, parent, offset, rotation_order in joints:
        positions[name] = (
            positions[parent] + rotations[parent] @ (scale * offset) if parent else scale * channels[:, :3]
        )
        if rotation_order:
            angles = channels[:, column : column + 3]
            rotation = Rotation.from_euler(rotation_order, angles, degrees=True).as_matrix()
            rotations[name], column = rotations[parent] @ rotation if parent else rotation, column + 3
    nose = positions["Head"] + rotations["Head"] @ NOSE_OFFSET_M
    return np.stack([nose, *(positions[name] for name in _LIMB_NAMES)], axis=1)


def measure_pose_variety(clip: np.ndarray) -> float:
    """Return the variation of inter-joint distances in `clip`, which is low for walking and standing."""
    return float(np.linalg.norm(clip[::5, :, None] - clip[::5, None], axis=-1).std(axis=0).mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("capture_directory", type=Path)
    parser.add_argument("output", type=Path, help="the .npz file to write")
    arguments = parser.parse_args()
    clips = map(compute_joint_positions, sorted(arguments.capture_directory.rglob("*.bvh")))
    clips = [clip for clip in clips if len(clip) >= MIN_CLIP_FRAME_COUNT]
    clips.sort(key=measure_pose_variety, reverse=True)
    clips = clips[: np.searchsorted(np.cumsum([len(clip) for clip in clips]), MAX_FRAME_COUNT)]
    np.savez_compressed(
        arguments.output,
        positions_mm=np.rint(1000 * np.concatenate(clips)).clip(-32_000, 32_000).astype(np.int16),
        clip_lengths=[len(clip) for clip in clips],
    )
    print(f"{len(clips)} clips, {sum(map(len, clips)) / CAPTURE_RATE_HZ / 3600:.1f} hours")


if __name__ == "__main__":
    main()
