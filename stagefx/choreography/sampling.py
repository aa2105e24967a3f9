"""Joints resampled from the camera's frame rate to the fixed rate of a choreography."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from stagefx.core.arrays import FloatArray
from stagefx.core.choreography import SAMPLE_RATE_HZ, STORED_JOINTS
from stagefx.core.performer import Performer

MAX_INTERPOLATED_GAP_S = 0.5


def stack_joints(
    joints_by_number: Mapping[int, FloatArray], scale: tuple[float, float], performer_count: int
) -> FloatArray:
    """Return `performer_count` rows of `STORED_JOINTS`, as x and y in frame heights and a confidence.

    `scale` converts the x and y of `joints_by_number` to frame heights. A performer not in view is NaN.
    """
    stacked = np.full((performer_count, len(STORED_JOINTS), 3), np.nan, np.float32)
    for number, joints in joints_by_number.items():
        stacked[number - 1] = joints[STORED_JOINTS] * (*scale, 1)
    return stacked


def stack_performers(
    performers: Sequence[Performer], aspect_ratio: float, performer_count: int
) -> FloatArray:
    """Return `stack_joints` of `performers` in `performer_count` rows, for a frame of `aspect_ratio`."""
    joints_by_number = {
        performer.number: performer.keypoints.fractions for performer in performers if performer.keypoints
    }
    return stack_joints(joints_by_number, (aspect_ratio, 1), performer_count)


def select_performer(joints: FloatArray, number: int | None) -> FloatArray:
    """Return the row of performer `number` from `joints` (..., performer, joint, 3), or all rows for None."""
    return joints if number is None else joints[..., number - 1 : number, :, :]


class JointResampler:
    """Interpolates frames at any rate into samples at `SAMPLE_RATE_HZ`, starting at the first frame."""

    def __init__(self) -> None:
        self._start_s = 0.0
        self._sample_count = 0
        self._previous: tuple[float, FloatArray] | None = None

    @property
    def latest_sample_s(self) -> float:
        return self._start_s + (self._sample_count - 1) / SAMPLE_RATE_HZ

    def add_frame(
        self, joints: FloatArray, at_s: float, max_sample_count: float = math.inf
    ) -> Iterator[FloatArray]:
        """Add the frame `joints` at `at_s`, and yield up to `max_sample_count` samples that are due by then.

        Samples in a gap between frames are NaN.
        """
        if self._previous is None:
            self._start_s = at_s
        (previous_s, previous), self._previous = self._previous or (at_s, joints), (at_s, joints)
        due_count = math.floor((at_s - self._start_s) * SAMPLE_RATE_HZ + 1e-6) + 1
        self._sample_count = int(max(self._sample_count, due_count - max_sample_count))
        gap_s = at_s - previous_s
        while self._sample_count < due_count:
            self._sample_count += 1
            if gap_s > MAX_INTERPOLATED_GAP_S:
                yield np.full_like(joints, np.nan)
            else:
                yield joints + (previous - joints) * ((at_s - self.latest_sample_s) / gap_s if gap_s else 0.0)


def resample_frames(frames: Iterable[tuple[float, FloatArray]]) -> FloatArray:
    """Return the samples of `frames`, which are pairs of a time and the result of `stack_joints`."""
    resampler = JointResampler()
    return np.array([sample for at_s, joints in frames for sample in resampler.add_frame(joints, at_s)])
