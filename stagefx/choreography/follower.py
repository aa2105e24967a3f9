"""Live, causal following of one choreography: position, tempo and confidence for every frame."""

from stagefx.choreography.observation import SampleObserver
from stagefx.choreography.reference import ChoreographyReference
from stagefx.choreography.sampling import JointResampler, select_performer
from stagefx.choreography.tracking import PositionTracker
from stagefx.core.arrays import FloatArray
from stagefx.core.choreography import SAMPLE_RATE_HZ, FollowerKey, PositionEstimate, PositionHint

_MAX_CATCH_UP_SAMPLE_COUNT = 5 * SAMPLE_RATE_HZ
"""The maximum number of samples by which the position is extrapolated across a gap between frames."""


class ChoreographyFollower:
    """Estimates the position in one choreography from one frame after another."""

    def __init__(self, key: FollowerKey, reference: ChoreographyReference) -> None:
        self._key, self._reference = key, reference
        self._resampler, self._observer = JointResampler(), SampleObserver()
        self._tracker = PositionTracker(reference)
        self._hint_serial: int | None = None

    def apply_hint(self, hint: PositionHint | None) -> None:
        """Move the position distribution to the interval of `hint`, unless its serial was already applied."""
        serial = hint.serial if hint else 0
        if serial == self._hint_serial:
            return
        self._hint_serial = serial
        if hint is None or hint.choreography != self._key.choreography:
            return
        last_index = len(self._reference) - 1
        first, last = (
            min(max(0, round(at_s * SAMPLE_RATE_HZ)), last_index) for at_s in (hint.start_s, hint.end_s)
        )
        self._tracker.apply_interval_hint(first, last)

    def process_frame(self, joints: FloatArray, at_s: float) -> PositionEstimate:
        """Return the estimate at `at_s`, given that frame's `joints` from `stack_joints`."""
        joints = select_performer(joints, self._key.performer)
        for sample in self._resampler.add_frame(joints, at_s, _MAX_CATCH_UP_SAMPLE_COUNT):
            self._tracker.process_observation(self._observer.observe_sample(sample))
        sample_index, tempo, *_ = self._tracker.estimate
        position_s = sample_index / SAMPLE_RATE_HZ + tempo * (at_s - self._resampler.latest_sample_s)
        progress = min(1.0, position_s / self._reference.duration_s)
        # Rounding keeps the journal short. The cue logic sees the rounded values, so a replay is exact.
        rounded_values = (
            round(position_s, 3),
            round(tempo, 3),
            round(self._tracker.confidence, 3),
            round(progress, 5),
        )
        return PositionEstimate(self._key, *rounded_values, self._hint_serial or 0)
