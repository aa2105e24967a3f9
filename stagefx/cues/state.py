"""The immutable state of the cue logic, grouped by subject. Every wait is a deadline stored here."""

from collections.abc import Mapping
from enum import Enum, StrEnum, auto
from typing import Literal, NamedTuple

from stagefx.core.actions import Action, FireSource
from stagefx.core.choreography import FollowerKey, PositionEstimate, PositionHint
from stagefx.core.echo_filter import EchoFilter
from stagefx.cues.compilation.compiler import DeskCueKey
from stagefx.cues.compilation.step_compiler import ActionSchedule
from stagefx.cues.condition_matcher import IDLE, MatcherState, ObservedFrame
from stagefx.cues.config import DESK_FEEDBACK
from stagefx.storage.formats.background_index import BackgroundEntry

RunKind = Literal["cue", "trigger", "blackout", "end_blackout", "closing"]

CAMERA_TIMEOUT_S = 0.5
"""With no new frame for this long, the retained frames no longer describe the stage."""


class ShowMode(StrEnum):
    """Whether the dance can fire cues. GO fires a cue in every mode."""

    DISARMED = "disarmed"
    ARMING = "arming"
    """The arming countdown is running."""
    ARMED = "armed"
    """The only mode in which conditions fire and controls send."""
    HELD = "held"
    """Armed, but ignoring the dance until the operator resumes."""


class ArmingCountdown(NamedTuple):
    """The pending exit from `ShowMode.ARMING`."""

    deadline_s: float
    next_mode: ShowMode = ShowMode.ARMED
    """`HELD` if the operator requested a hold during the countdown."""


class LastFiredCue(NamedTuple):
    """The most recently fired cue."""

    number: str
    at_s: float
    source: FireSource
    is_guard_lifted: bool = False
    """Whether `go_guard` no longer counts from `at_s`, as after the operator has moved standby."""


class ScheduleRun(NamedTuple):
    """One execution of a schedule. It owns the schedule's delayed actions."""

    kind: RunKind
    name: str
    """The cue's number or the trigger's name, and otherwise empty."""
    original_name: str
    """`name` when the run started, before any live edit."""
    started_s: float
    schedule: ActionSchedule
    previous_background: BackgroundEntry | None
    previous_last_fired: LastFiredCue | None

    @property
    def is_blackout(self) -> bool:
        return self.kind in ("blackout", "end_blackout")


class PendingAction(NamedTuple):
    """An action of `run` that is due at `at_s`."""

    at_s: float
    action: Action
    run: ScheduleRun


class MarkPhase(Enum):
    """The observed position of the dance relative to the standby cue's choreography mark."""

    UNKNOWN = auto()
    APPROACHING = auto()
    """A confident estimate has been before the mark."""
    PASSED = auto()
    """The dance has passed the mark, and the miss has been reported."""


class MissAlert(Enum):
    """The condition until which a missed cue stays on standby. The value is the operator's alert."""

    UNTIL_GO = "Cue {number} was missed; GO takes it"
    UNTIL_SKIPPED = "Cue {number} was missed; GO takes it until standby moves on"


class SkippedCueRange(NamedTuple):
    """The consecutive missed choreography cues that standby has passed since the last cue fired."""

    first_index: int
    at_s: float
    """The time at which a position estimate last moved standby."""


class StandbyState(NamedTuple):
    """The standby cue and its progress. Moving standby replaces all of it."""

    cue_index: int = 0
    """Equal to the cue count at the end of the cue list."""
    since_s: float | None = None
    """The origin of a `listen` window, or None until the show is armed or a cue fires."""
    matcher_state: MatcherState = IDLE
    follow_deadline_s: float | None = None
    """The time at which the previous cue's `follow` fires this cue."""
    has_timed_out: bool = False
    """Whether the cue's `missed` timeout has expired."""
    mark_phase: MarkPhase = MarkPhase.UNKNOWN
    skipped_range: SkippedCueRange | None = None
    alert: MissAlert | None = None


class FrameHistory(NamedTuple):
    """The most recent frames from vision."""

    frames: tuple[ObservedFrame, ...] = ()
    """The frames, oldest first."""
    all_visible_s: float = 0.0
    """The capture time of the last frame that showed all of the newest frame's `performer_count`."""
    is_stale: bool = False
    """Whether the newest frame arrived later than the show's `stale_after`."""


class TriggerState(NamedTuple):
    """The progress of all triggers."""

    matcher_states: Mapping[int, MatcherState] = {}
    """Matcher states by index in `CompiledShow.triggers`. Idle matchers are omitted."""
    last_fired_s: Mapping[str, float] = {}
    """The time at which each trigger last fired, by name."""
    passed_names: frozenset[str] = frozenset()
    """The position triggers whose marks have been reached since the dance last restarted."""


class FollowerReport(NamedTuple):
    """The estimates that one choreography follower has reported."""

    estimate: PositionEstimate | None = None
    """The estimate for the newest frame, or None until the follower has received the newest hint."""
    last_confident: PositionEstimate | None = None
    last_confident_s: float = 0.0
    """The time at which `last_confident` arrived, if there is one."""
    furthest_estimate: PositionEstimate | None = None
    """The furthest confident estimate since the dance last restarted."""
    is_following: bool = False
    """Whether the last notice to the operator said that the follower is confident."""


class ControlState(NamedTuple):
    """The output of one continuous control."""

    value: float
    target: float
    last_measured_s: float
    is_signal_lost: bool = False
    """Whether the measurement has timed out, so that `target` is the control's `safe` value."""
    last_sent_s: float | None = None


class ContinuousOutputState(NamedTuple):
    """The outputs that change from frame to frame."""

    controls: Mapping[str, ControlState] = {}
    """Control states by name. A control has no entry until its signal is first measured."""
    next_stream_s: float | None = None
    """The earliest time for the next joint stream messages, or None before the first."""
    cue_light_level: float = 0.0


class CueState(NamedTuple):
    """The complete state of the cue logic."""

    now_s: float = 0.0
    mode: ShowMode = ShowMode.DISARMED
    countdown: ArmingCountdown | None = None
    """Present exactly while `mode` is `ARMING`."""
    is_blackout: bool = False

    standby: StandbyState = StandbyState()
    last_fired: LastFiredCue | None = None
    last_go_s: float | None = None
    """The last GO, accepted or not, since the operator last moved standby."""

    pending_actions: tuple[PendingAction, ...] = ()
    """The pending actions, earliest first."""
    sent_desk_cues: EchoFilter[DeskCueKey] = EchoFilter(DESK_FEEDBACK.echo_window_s)
    music_origin_s: float | None = None
    """The time that corresponds to 0:00 of the current track, or None if none is playing."""
    background: BackgroundEntry | None = None
    """The set's entry from which a trigger's `background: next` continues."""

    history: FrameHistory = FrameHistory()
    triggers: TriggerState = TriggerState()
    followers: Mapping[FollowerKey, FollowerReport] = {}
    hint: PositionHint | None = None
    continuous: ContinuousOutputState = ContinuousOutputState()

    @property
    def is_armed(self) -> bool:
        """Whether the show is armed, including while it is held."""
        return self.mode in (ShowMode.ARMED, ShowMode.HELD)

    @property
    def is_listening(self) -> bool:
        return self.mode is ShowMode.ARMED

    @property
    def is_hold_requested(self) -> bool:
        """Whether the show is held, or will be when the countdown ends."""
        return (self.countdown.next_mode if self.countdown else self.mode) is ShowMode.HELD

    @property
    def standby_index(self) -> int:
        return self.standby.cue_index

    @property
    def follow_deadline_s(self) -> float | None:
        return self.standby.follow_deadline_s

    @property
    def guarding_cue(self) -> LastFiredCue | None:
        """`last_fired`, or None if its guard has been lifted."""
        return self.last_fired if self.last_fired and not self.last_fired.is_guard_lifted else None

    @property
    def recent_frames(self) -> tuple[ObservedFrame, ...]:
        return self.history.frames

    @property
    def current_frames(self) -> tuple[ObservedFrame, ...] | None:
        """`recent_frames`, or None if the camera has timed out."""
        frames = self.history.frames
        return frames if frames and self.now_s < frames[-1].captured_s + CAMERA_TIMEOUT_S else None

    def clear_go_guard(self) -> CueState:
        """Return a state in which neither the last GO nor the last cue suppresses a GO or a pose."""
        last_fired = self.last_fired and self.last_fired._replace(is_guard_lifted=True)
        return self._replace(last_fired=last_fired, last_go_s=None)

    def replace_matcher_state(self, matcher_state: MatcherState) -> CueState:
        """Return a state whose standby cue has `matcher_state`."""
        if matcher_state is self.standby.matcher_state:
            return self
        return self._replace(standby=self.standby._replace(matcher_state=matcher_state))
