"""Encoding and decoding events as JSON values, precisely enough that a replay gives the same actions.

The tags, the keys and the order of array items are a stored format, independent of Python names.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from stagefx.core.actions import CancelledCueRecord
from stagefx.core.choreography import FollowerKey, PositionEstimate
from stagefx.core.events import (
    DeskCueEvent,
    Event,
    FrameEvent,
    OperatorCommandEvent,
    RecoveryEvent,
    StartEvent,
    TimerEvent,
)
from stagefx.core.observations import FrameClassification, FrameObservation, MatchSubject
from stagefx.core.performer import NormalizedKeypoints, Performer, PoseMatch


def encode_event(event: Event) -> dict[str, Any]:
    """Return the journal row of `event`. Silhouettes are not stored."""
    match event:
        case FrameEvent():
            return _encode_frame(event)
        case TimerEvent():
            return {"event": "Tick", "at_s": event.at_s}
        case OperatorCommandEvent():
            return {
                "event": "Pressed",
                "at_s": event.at_s,
                "button": event.command,
                "cue": event.cue,
                "origin": event.origin,
            }
        case DeskCueEvent():
            return {
                "event": "DeskFired",
                "at_s": event.at_s,
                "output": event.output_name,
                "cue": event.cue,
                "cue_list": event.cue_list,
            }
        case StartEvent():
            return {
                "event": "Started",
                "at_s": event.at_s,
                "armed": event.is_armed,
                "standby": event.standby_cue,
                "finished": event.is_finished,
                "blackout": event.is_blackout,
            }
        case RecoveryEvent():
            return {
                "event": "Recovered",
                "at_s": event.at_s,
                "standby_index": event.standby_index,
                "blackout": event.is_blackout,
                "background": event.background_name,
                "blackout_step_count": event.blackout_step_count,
                "cancelled_cues": [[record.cue, record.fired_s] for record in event.cancelled_cues],
            }


def _encode_frame(event: FrameEvent) -> dict[str, Any]:
    observation = event.observation
    row = {
        "event": "Saw",
        "at_s": event.at_s,
        "captured_s": observation.captured_s,
        "sightings": [_encode_subject(subject) for subject in observation.subjects],
        "frozen": observation.is_frozen,
        "aspect": observation.aspect_ratio,
    }
    if observation.positions:
        row["positions"] = [_encode_estimate(estimate) for estimate in observation.positions]
    if observation.hidden_numbers:
        row["hidden"] = list(observation.hidden_numbers)
    return row


def _encode_subject(subject: MatchSubject) -> list[object]:
    keypoints = subject.keypoints if isinstance(subject, Performer) else None
    return [
        subject.number,
        subject.track_id,
        [float(coordinate) for coordinate in subject.position],
        [
            [match.name, float(match.score), match.hand, match.is_mirror_only, match.is_transient]
            for match in subject.matches
        ],
        None if keypoints is None else keypoints.fractions.tolist(),
    ]


def _encode_estimate(estimate: PositionEstimate) -> list[object]:
    return [
        [estimate.key.choreography, estimate.key.performer],
        estimate.position_s,
        estimate.tempo,
        estimate.confidence,
        estimate.progress,
        estimate.hint_serial,
    ]


def decode_event(row: Mapping[str, Any]) -> Event:
    """Return the event of `row`, which `encode_event` has produced or `validate_row` has accepted."""
    at_s = row["at_s"]
    match row["event"]:
        case "Saw":
            return FrameEvent(at_s, _decode_observation(row))
        case "Tick":
            return TimerEvent(at_s)
        case "Pressed":
            return OperatorCommandEvent(at_s, row["button"], row["cue"], row["origin"])
        case "DeskFired":
            return DeskCueEvent(at_s, row["output"], row["cue"], row["cue_list"])
        case "Started":
            return StartEvent(at_s, row["armed"], row["standby"], row["finished"], row["blackout"])
        case "Recovered":
            return RecoveryEvent(
                at_s,
                row["standby_index"],
                row["blackout"],
                row["background"],
                row["blackout_step_count"],
                tuple(CancelledCueRecord(cue, fired_s) for cue, fired_s in row["cancelled_cues"]),
            )
    raise ValueError(f"row['event'] has the unknown tag {row['event']!r}")


def _decode_observation(row: Mapping[str, Any]) -> FrameObservation:
    performers, classification = [], None
    for number, track_id, (x, y), match_rows, joint_rows in row["sightings"]:
        matches = tuple(PoseMatch(*match_row) for match_row in match_rows)
        if number == FrameClassification.number:
            classification = FrameClassification((x, y), matches)
        else:
            keypoints = None if joint_rows is None else NormalizedKeypoints(np.array(joint_rows, dtype=float))
            performers.append(Performer(number, track_id, (x, y), keypoints, matches))
    positions = tuple(
        PositionEstimate(FollowerKey(*key), *values) for key, *values in row.get("positions", ())
    )
    return FrameObservation(
        row["captured_s"],
        tuple(performers),
        classification,
        positions,
        row["aspect"],
        row["frozen"],
        tuple(row.get("hidden", ())),
    )
