"""The values that the cue logic and the choreography follower exchange."""

from dataclasses import dataclass
from typing import NamedTuple

from stagefx.core.joints import JOINT_INDEX

SAMPLE_RATE_HZ = 20
MAX_DURATION_S = 3660
"""An hour, with a minute to spare for starting and stopping the camera."""
MIN_CONFIDENCE = 0.9
"""A position with a lower confidence fires no cue."""

STORED_JOINTS = [
    JOINT_INDEX["nose"],
    *(
        JOINT_INDEX[f"{side}_{name}"]
        for name in ("shoulder", "elbow", "wrist", "hip", "knee", "ankle", "ear", "toe")
        for side in ("left", "right")
    ),
]


class FollowerKey(NamedTuple):
    """Identifies one follower: a choreography, and the performer to follow, or None for all in view."""

    choreography: str
    performer: int | None = None


class PositionEstimate(NamedTuple):
    """A follower's result for one frame."""

    key: FollowerKey
    position_s: float
    """The time in the run-through that the frame corresponds to."""
    tempo: float
    """Seconds of the run-through per second of the performance. It is near 0 in a pause."""
    confidence: float
    """The probability that `position_s` is right to within half a second."""
    progress: float
    """`position_s` as a fraction of the run-through's duration."""
    hint_serial: int = 0
    """The `PositionHint.serial` that the follower had last received."""

    @property
    def is_confident(self) -> bool:
        return self.confidence >= MIN_CONFIDENCE

    @property
    def remaining_s(self) -> float:
        """The time from `position_s` to the end, derived from `progress` since journals store no duration."""
        return self.position_s * (1 - self.progress) / (self.progress or 1)


@dataclass(frozen=True, slots=True)
class PositionHint:
    """The operator's statement that the dance is between `start_s` and `end_s` of `choreography`."""

    serial: int
    """A follower applies each serial once."""
    choreography: str
    start_s: float
    end_s: float


def format_position(position_s: float) -> str:
    """Return `position_s` as a show file writes it, such as 1:23.4."""
    minutes, tenths = divmod(round(10 * max(0.0, position_s)), 600)
    return f"{minutes}:{tenths / 10:04.1f}"
