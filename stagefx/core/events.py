"""The inputs of the cue logic. Times are seconds on the engine's monotonic clock."""

from dataclasses import dataclass
from typing import Literal

from stagefx.core.actions import CancelledCueRecord
from stagefx.core.observations import FrameObservation

OperatorCommand = Literal[
    "go",
    "back",
    "next",
    "jump",
    "start_from",
    "arm",
    "disarm",
    "hold",
    "resume",
    "panic",
    "blackout",
    "end_blackout",
]


@dataclass(frozen=True, slots=True)
class StartEvent:
    """The first event of a run. Version 1 journals also record a recovery with it."""

    at_s: float
    is_armed: bool = False
    standby_cue: str | None = None
    """The cue to stand by on, if not the first."""
    is_finished: bool = False
    """The last cue had already fired."""
    is_blackout: bool = False


@dataclass(frozen=True, slots=True)
class RecoveryEvent:
    """The first event of a run that resumes from a checkpoint. The show is always disarmed."""

    at_s: float
    standby_index: int
    is_blackout: bool
    background_name: str | None
    """The image of the set that a trigger's `background: next` continues from."""
    blackout_step_count: int
    """How many of the last steps of `blackout.start` have yet to run."""
    cancelled_cues: tuple[CancelledCueRecord, ...]
    """The cues that had been fired and had not reached their first step."""


@dataclass(frozen=True, slots=True)
class FrameEvent:
    """Vision's result for one frame has arrived."""

    at_s: float
    observation: FrameObservation


@dataclass(frozen=True, slots=True)
class TimerEvent:
    """A deadline of the cue logic has been reached. A spurious one has no effect."""

    at_s: float


@dataclass(frozen=True, slots=True)
class OperatorCommandEvent:
    """A command from the operator, from the keyboard, a page or a remote control."""

    at_s: float
    command: OperatorCommand
    cue: str | None = None
    """The target of `jump` and `start_from`. With `go`, the cue that the sender saw on standby."""
    origin: str = "keyboard"


@dataclass(frozen=True, slots=True)
class DeskCueEvent:
    """A desk reports that it fired one of its own cues, whatever caused that."""

    at_s: float
    output_name: str
    cue: str
    cue_list: str | None = None


Event = StartEvent | RecoveryEvent | FrameEvent | TimerEvent | OperatorCommandEvent | DeskCueEvent
