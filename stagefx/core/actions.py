"""The outputs of the cue logic: commands to execute and records to journal."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from stagefx.core.console_commands import ConsoleCommand
from stagefx.core.projector_state import ProjectorCommand

FireSource = Literal["pose", "go", "desk", "timer", "follow", "choreography"]
FiredKind = Literal["cue", "trigger"]
MissedPolicy = Literal["wait", "alert", "fire", "skip"]
NoticeCode = Literal[
    "armed",
    "arming",
    "blackout",
    "blackout_continues",
    "blackout_ended",
    "blackout_steps_cancelled",
    "choreography_ended",
    "choreography_found",
    "choreography_lost",
    "choreography_rewound",
    "cue_restarted",
    "cue_returned",
    "desk_early",
    "disarm_cancelled_follow",
    "disarmed",
    "edit_changed_follow",
    "edit_changed_standby",
    "edit_changed_steps",
    "edit_moved_standby",
    "edit_repeats_cues",
    "edit_skips_cues",
    "go_after_cue",
    "go_after_go",
    "go_after_skip",
    "go_at_end",
    "go_for_other_cue",
    "hold",
    "hold_ended",
    "hold_ignored",
    "panic",
    "pose_ignored",
    "stale_results",
    "standby_moved",
    "steps_cancelled",
    "trigger_cooldown",
    "trigger_missed",
    "unknown_cue",
]
"""Stored in journals: a code is never renamed or reused."""


@dataclass(frozen=True, slots=True)
class SendCommand:
    """Sends `command` to one of the show's outputs."""

    output_name: str
    command: ConsoleCommand
    cause: str | None = None
    """The cue or trigger, like "cue 12". None for the stream of values from a control."""


@dataclass(frozen=True, slots=True)
class UpdateProjector:
    """Sends `command` to the projector."""

    command: ProjectorCommand


@dataclass(frozen=True, slots=True)
class PlayMusic:
    """Plays `file`, replacing the current track."""

    file: Path
    volume: float = 1.0
    fade_s: float = 0.0
    start_s: float = 0.0
    is_looping: bool = False


@dataclass(frozen=True, slots=True)
class FadeMusic:
    """Fades the current track to `volume`."""

    volume: float
    fade_s: float = 0.0


@dataclass(frozen=True, slots=True)
class StopMusic:
    """Fades the current track out and stops it."""

    fade_s: float = 0.0


@dataclass(frozen=True, slots=True)
class FiredRecord:
    """Records that a cue or trigger fired. A cue whose source is the desk sent no commands."""

    kind: FiredKind
    name: str
    source: FireSource
    score: float | None = None
    performer: int | None = None
    delay_s: float | None = None
    """The latency from the capture of the triggering frame to the decision."""


@dataclass(frozen=True, slots=True)
class MissedCueRecord:
    """Records that a cue's condition timed out, or that the dance passed its mark."""

    cue: str
    outcome: MissedPolicy


@dataclass(frozen=True, slots=True)
class CancelledCueRecord:
    """Retracts the `FiredRecord` of a cue that was cancelled before its first step."""

    cue: str
    """The number that it had when it was fired."""
    fired_s: float


@dataclass(frozen=True, slots=True)
class OperatorNotice:
    """A line for the operator's log. Replay compares `code`, so `text` may be reworded."""

    code: NoticeCode
    text: str
    is_warning: bool = False


Action = (
    SendCommand
    | UpdateProjector
    | PlayMusic
    | FadeMusic
    | StopMusic
    | FiredRecord
    | MissedCueRecord
    | CancelledCueRecord
    | OperatorNotice
)
