"""Joint recordings of a choreography: tracked from videos or read from Kinect files, and followed."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from stagefx.choreography.follower import ChoreographyFollower
from stagefx.choreography.reference import ChoreographyReference, build_reference
from stagefx.choreography.sampling import resample_frames, stack_joints
from stagefx.core.arrays import FloatArray, ImageArray
from stagefx.core.choreography import FollowerKey, PositionEstimate
from stagefx.vision.tracking.tracker import PerformerTracker

KEY = FollowerKey("piece")
_KINECT_LIMBS = [
    side + name for name in ("Arm", "ForeArm", "Hand", "UpLeg", "Leg", "Foot") for side in ("Left", "Right")
]
_KINECT_JOINTS = ["Head", *_KINECT_LIMBS, "Head", "Head", "LeftToeBase", "RightToeBase"]
"""The nearest Kinect joint to each of `STORED_JOINTS`."""


class JointRecording(NamedTuple):
    """The stacked joints of each frame of one performance."""

    times_s: FloatArray
    joints: FloatArray
    """(frame, performer, joint, 3), as from `stack_joints`."""

    def resample_joints(self) -> FloatArray:
        """Return the joints at the choreography's sample rate."""
        return resample_frames(zip(self.times_s.tolist(), self.joints, strict=True))


def track_recording(
    timed_frames: Iterable[tuple[float, ImageArray]], performer_count: int = 1
) -> JointRecording:
    """Return the recording of up to `performer_count` performers that the tracker finds in `timed_frames`."""
    tracker, times_s, joints = PerformerTracker(performer_count), [], []
    for at_s, image in timed_frames:
        joints_by_number = {
            performer.number: performer.keypoints.pixels for performer in tracker.track_frame(image, at_s)
        }
        times_s.append(at_s)
        joints.append(stack_joints(joints_by_number, (1 / len(image), 1 / len(image)), performer_count))
    return JointRecording(np.array(times_s), np.array(joints))


def read_kinect_recording(path: Path) -> JointRecording:
    """Return the recording in the .npz file `path`, seen from the sensor without perspective."""
    with np.load(path) as recording:
        names = recording["joint_names"].tolist()
        joints = recording["joints"][:, None, [names.index(name) for name in _KINECT_JOINTS]].astype(
            np.float32
        )
        times_s = np.arange(len(joints)) / float(recording["fps"])
    return JointRecording(times_s, joints * np.float32([1, -1, 0]) + np.float32([0, 0, 1]))


def create_reference(recording: JointRecording) -> ChoreographyReference:
    """Return the reference that enrolling `recording` would produce."""
    return build_reference(recording.resample_joints())


def follow_recording(reference: ChoreographyReference, recording: JointRecording) -> list[PositionEstimate]:
    """Return a live follower's estimate in `reference` for each frame of `recording`."""
    follower = ChoreographyFollower(KEY, reference)
    return list(map(follower.process_frame, recording.joints, recording.times_s.tolist(), strict=True))
