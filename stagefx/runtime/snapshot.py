"""Immutable views of a running show for displays. Every field can be serialised as JSON."""

from dataclasses import dataclass
from math import ceil
from typing import Literal, Self

from stagefx.consoles.endpoint import EndpointHealth
from stagefx.core.camera_health import CameraHealth
from stagefx.core.observations import MatchSubject
from stagefx.core.performer import Performer, PoseMatch
from stagefx.cues.state import ShowMode
from stagefx.cues.status import CueStatus

_KEYPOINT_DECIMALS = 4

type LogLineKind = Literal["fired", "notice", "warning"]


@dataclass(frozen=True, slots=True)
class OperatorLogLine:
    """One line of the operator's log."""

    number: int
    """A sequence number from 1, by which a reader identifies the new lines."""
    time: str
    """The local time, such as "19:30:05"."""
    text: str
    kind: LogLineKind


@dataclass(frozen=True, slots=True)
class PerformerSnapshot:
    """A performer in the latest frame. Coordinates are fractions of the frame."""

    number: int
    position: tuple[float, float]
    keypoints: list[list[float]]
    """x, y and confidence for each of `JOINT_NAMES`. It is empty for a trained CNN's classification."""
    matches: tuple[PoseMatch, ...]

    @classmethod
    def from_observation(cls, subject: MatchSubject) -> Self:
        """Return a snapshot of `subject`, with its NumPy values converted to built-in floats."""
        keypoints = subject.keypoints if isinstance(subject, Performer) else None
        rows = keypoints.fractions.tolist() if keypoints else []
        return cls(
            subject.number,
            (float(subject.position[0]), float(subject.position[1])),
            [[round(value, _KEYPOINT_DECIMALS) for value in row] for row in rows],
            tuple(PoseMatch(match.name, float(match.score), match.hand) for match in subject.matches),
        )


@dataclass(frozen=True, slots=True)
class LatencySnapshot:
    """The latency from capture to decision, over the most recent frames."""

    median_ms: float
    p95_ms: float
    """The 95th percentile."""
    budget_ms: float
    overrun_count: int
    """The number of frames over the budget since the start of the run."""
    shed_features: tuple[str, ...]
    """A description of each feature that load shedding has disabled."""


@dataclass(frozen=True, slots=True)
class ProjectorSnapshot:
    """The state of the projector process, and the image that it shows."""

    state: Literal["off", "starting", "ok", "restarting"]
    image_name: str | None
    """The image's file name or a plain colour as #rrggbb, or None if the screen is black."""
    fps: float | None = None
    """None while the image is static."""
    is_limiting_flashes: bool = False
    image_path: str | None = None
    """The image's full path, or the plain colour."""


@dataclass(frozen=True, slots=True)
class EngineSnapshot:
    """The state of a running show at one instant."""

    show_name: str
    revision: int
    """The number of live edits that have been loaded."""
    is_ready: bool
    """The models are warmed up, so the show can be armed. GO works before that."""
    cues: CueStatus
    camera: CameraHealth
    provider: str
    performers: tuple[PerformerSnapshot, ...]
    latency: LatencySnapshot
    projector: ProjectorSnapshot
    outputs: tuple[EndpointHealth, ...]
    faults: tuple[str, ...]
    """The message of each active fault."""
    log_lines: tuple[OperatorLogLine, ...]
    """The latest lines, oldest first."""
    mode_label: str
    """The result of `format_mode`, which every display shows."""


def format_mode(status: CueStatus, is_ready: bool) -> str:
    """Return the label for the mode of `status`. Unless `is_ready`, a disarmed show is warming up."""
    match status.mode:
        case ShowMode.DISARMED:
            return "Disarmed" if is_ready else "Warming up"
        case ShowMode.ARMING:
            return f"Arming in {ceil(status.countdown_s or 0)}"
        case ShowMode.ARMED:
            return "Armed"
        case ShowMode.HELD:
            return "Holding"
