"""The signals that a control can follow, each from 0 to 1 and independent of the performer's image size."""

from collections.abc import Sequence
from math import dist, isfinite
from statistics import fmean

from stagefx.core.choreography import FollowerKey
from stagefx.core.joints import JOINT_INDEX
from stagefx.core.performer import Performer
from stagefx.cues.choreography.positions import get_confident_estimate, get_follower_report
from stagefx.cues.condition_matcher import ObservedFrame
from stagefx.cues.config import SIGNAL_SCALE
from stagefx.cues.state import CueState
from stagefx.show.schema.controls import ContinuousControl

MIN_JOINT_CONFIDENCE = 0.5
"""A joint with a lower confidence is treated as not visible."""

_WRISTS = ("left_wrist", "right_wrist")
_LIMB_JOINTS = (*_WRISTS, "left_elbow", "right_elbow", "left_knee", "right_knee", "left_ankle", "right_ankle")
_TORSO_JOINTS = ("left_shoulder", "right_shoulder", "left_hip", "right_hip")

type _JointPositions = dict[str, tuple[float, float]]


def measure_signal(control: ContinuousControl, state: CueState) -> float | None:
    """Return the signal of `control` in the newest frame of `state`, or None if it cannot be measured."""
    if control.choreography is not None:
        return _measure_choreography(control, state, FollowerKey(control.choreography, control.performer))
    frames = state.recent_frames
    values = [
        _measure_performer(control, performer, frames)
        for performer in frames[-1].observation.performers
        if control.performer in (None, performer.number)
    ]
    finite_values = [value for value in values if value is not None and isfinite(value)]
    return min(1.0, max(0.0, fmean(finite_values))) if finite_values else None


def _measure_choreography(control: ContinuousControl, state: CueState, key: FollowerKey) -> float | None:
    if control.follow == "progress":
        # Progress keeps its last confident value, since reverting to `safe` would rewind what it drives.
        last_confident = get_follower_report(state, key).last_confident
        return last_confident.progress if last_confident else None
    estimate = get_confident_estimate(state, key)
    return min(1.0, estimate.tempo / SIGNAL_SCALE.full_tempo) if estimate else None


def _measure_performer(
    control: ContinuousControl, performer: Performer, frames: Sequence[ObservedFrame]
) -> float | None:
    """Return the unclamped signal of `control` for `performer`, or None if a required joint is hidden.

    `frames` is the history from which speed is measured.
    """
    floor_x, floor_y = map(float, performer.position)
    if control.follow in ("across", "depth"):
        return floor_x if control.follow == "across" else floor_y
    aspect_ratio = frames[-1].observation.aspect_ratio
    if not (torso_length := _measure_torso_length(performer, aspect_ratio)):
        return None
    if control.follow == "energy":
        speed = _measure_limb_speed(performer, frames)
        return None if speed is None else speed / torso_length / SIGNAL_SCALE.full_speed_per_s
    joint_names = (control.joint,) if control.joint else _WRISTS
    points = list(_get_visible_joints(performer, joint_names, aspect_ratio).values())
    if control.follow == "spread":
        return dist(*points) / torso_length / SIGNAL_SCALE.full_spread if len(points) == 2 else None
    return (floor_y - min(y for _, y in points)) / torso_length / SIGNAL_SCALE.full_height if points else None


def _get_visible_joints(performer: Performer, names: Sequence[str], aspect_ratio: float) -> _JointPositions:
    """Return the position of each visible joint of `performer` among `names`, in frame heights.

    `aspect_ratio` converts x to that unit.
    """
    if performer.keypoints is None:
        return {}
    fractions = performer.keypoints.fractions
    rows = [(name, fractions[JOINT_INDEX[name]].tolist()) for name in names]
    return {
        name: (x * aspect_ratio, y) for name, (x, y, confidence) in rows if confidence >= MIN_JOINT_CONFIDENCE
    }


def _measure_torso_length(performer: Performer, aspect_ratio: float) -> float | None:
    joints = _get_visible_joints(performer, _TORSO_JOINTS, aspect_ratio)
    if len(joints) < len(_TORSO_JOINTS):
        return None
    left_shoulder, right_shoulder, left_hip, right_hip = joints.values()
    length = (dist(left_shoulder, left_hip) + dist(right_shoulder, right_hip)) / 2
    return max(length, SIGNAL_SCALE.torso_to_shoulder_ratio * dist(left_shoulder, right_shoulder))


def _measure_limb_speed(performer: Performer, frames: Sequence[ObservedFrame]) -> float | None:
    """Return the mean speed of the limb joints of `performer` over `frames`, in frame heights per second.

    Returns None without enough history.
    """
    now_s, aspect_ratio = frames[-1].captured_s, frames[-1].observation.aspect_ratio
    for frame in reversed(frames):
        if (interval_s := now_s - frame.captured_s) >= SIGNAL_SCALE.min_speed_interval_s:
            break
    else:
        return None
    previous = next(
        (other for other in frame.observation.performers if other.track_id == performer.track_id), None
    )
    if previous is None:
        return None
    start, end = (
        _get_visible_joints(subject, _LIMB_JOINTS, aspect_ratio) for subject in (previous, performer)
    )
    distances = [dist(start[name], point) for name, point in end.items() if name in start]
    return fmean(distances) / interval_s if distances else None
