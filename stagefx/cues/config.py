"""Tuning values of the cue logic that a show file cannot set. Changing one changes how journals replay."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class FrameHistoryConfig:
    """Timing and retention limits of the frame history."""

    max_frame_interval_s: float = 0.26
    """A longer interval between two frames adds no time to a hold or a release."""
    history_span_s: float = 0.3
    """Frames are retained until they are this much older than the newest."""
    performer_count_timeout_s: float = 2.0
    """The duration for which an occluded performer still counts towards `who: everyone`."""


@dataclass(frozen=True, slots=True)
class HoldTrackingConfig:
    """Tolerances of holds and releases for noisy recognition."""

    hysteresis_ratio: float = 0.8
    """Down to this fraction of the threshold, a pose counts as not released, but its hold is paused."""
    dropout_timeout_s: float = 0.15
    """A hold survives this long without its pose."""
    movement_sync_tolerance_s: float = 0.5
    """Movements that end within this interval count as simultaneous."""
    ambiguity_penalty_s: float = 0.5
    """The extra hold required after a pose alternates with another, as left and right do in a turn."""
    untracked_release_rate: float = 0.4
    """Losing the track is weak evidence that the pose has ended, so its release runs at this rate."""


@dataclass(frozen=True, slots=True)
class KeyRepeatConfig:
    """Intervals that distinguish a held GO key from separate key presses."""

    initial_delay_s: float = 0.7
    """A terminal reports no key release, and X11 waits 660 ms before the first repeat."""
    max_interval_s: float = 0.12
    """GO commands at this interval or less are repeats, of which only the first is logged."""


@dataclass(frozen=True, slots=True)
class DeskFeedbackConfig:
    """Timing for the interpretation of a desk's reports of its own cues."""

    echo_window_s: float = 3.0
    """The window after a desk cue is sent in which a report of it is an echo, and does not move standby."""


@dataclass(frozen=True, slots=True)
class ChoreographyCueConfig:
    """Thresholds at which position estimates fire, miss and skip cues."""

    max_lateness_s: float = 0.35
    """A cue that is later than this, in performance time, is missed and does not fire."""
    min_lateness_tempo: float = 0.5
    """The lower bound of the tempo that converts `max_lateness_s` to choreography time."""
    min_running_tempo: float = 0.2
    """Below this tempo the dance is paused, and a drifting estimate must not fire a cue."""
    half_frame_s: float = 1 / 60
    """Added to each lead, so that a cue fires on the frame nearest to its mark."""
    skip_delay_s: float = 3.0
    """A missed cue stays on standby for this choreography time, so that a late GO does not fire the next."""
    min_standby_s: float = 1.0
    """A missed cue is skipped earlier if the next cue would otherwise be on standby for less than this."""
    go_tolerance_s: float = 1.0
    """The maximum expected distance between a cue's mark and the position at the operator's GO."""
    loss_notice_delay_s: float = 1.0
    """The operator is notified once a follower has lacked confidence for this long."""
    finished_progress: float = 0.97
    """Losing confidence at or after this progress means that the choreography has ended."""
    min_rewind_s: float = 5.0
    """A smaller backward step may be a correction by one repeat, which must not fire a trigger twice."""
    min_rewind_progress: float = 0.5
    """The equivalent of `min_rewind_s` for a short choreography, as a fraction of its duration."""
    countdown_span_s: float = 5.0
    """The standby cue's progress bar fills over this time before its mark."""


@dataclass(frozen=True, slots=True)
class ContinuousControlConfig:
    """Timeouts and thresholds of continuous controls."""

    signal_timeout_s: float = 0.5
    """Without a measurement for this long, a control moves to its `safe` value."""
    resolution: float = 0.002
    """A change below this fraction of a control's range is not sent."""
    max_step_s: float = 0.1
    """The most elapsed time that one smoothing step applies, unless the control's `rate` is slower."""


@dataclass(frozen=True, slots=True)
class SignalScaleConfig:
    """The measurement at which each control signal is 1. Lengths are in torso lengths, hips to shoulders."""

    full_height: float = 4.0
    full_spread: float = 2.8
    full_speed_per_s: float = 5.0
    full_tempo: float = 2.0
    torso_to_shoulder_ratio: float = 1.25
    """Gives the torso length from the shoulder width, which a bow towards the camera does not foreshorten."""
    min_speed_interval_s: float = 0.1
    """Speed is measured over at least this long, since jitter dominates between consecutive frames."""


@dataclass(frozen=True, slots=True)
class CueLightConfig:
    """The levels and timing of the cue light."""

    listening_level: float = 0.15
    """The level while a condition is listened for and its hold is empty."""
    blink_s: float = 0.5
    """The duration of each half of a countdown blink, and of the flash when a cue fires."""


@dataclass(frozen=True, slots=True)
class CueSimilarityConfig:
    """The weight that each equal part adds to the similarity of two cues, across a live edit."""

    content_weight: int = 1000
    label_weight: int = 6
    steps_weight: int = 6
    number_weight: int = 3
    condition_weight: int = 2


FRAME_HISTORY = FrameHistoryConfig()
HOLD_TRACKING = HoldTrackingConfig()
KEY_REPEAT = KeyRepeatConfig()
DESK_FEEDBACK = DeskFeedbackConfig()
CHOREOGRAPHY_CUES = ChoreographyCueConfig()
CONTINUOUS_CONTROLS = ContinuousControlConfig()
SIGNAL_SCALE = SignalScaleConfig()
CUE_LIGHT = CueLightConfig()
CUE_SIMILARITY = CueSimilarityConfig()
