"""The OSC stream of joint coordinates and choreography positions."""

import re
from collections.abc import Iterator

from stagefx.core.actions import SendCommand
from stagefx.core.console_commands import OscCommand
from stagefx.core.joints import JOINT_INDEX
from stagefx.cues.choreography.positions import get_estimate
from stagefx.cues.compilation.compiler import CompiledShow
from stagefx.cues.state import CueState
from stagefx.cues.transition import Transition
from stagefx.show.schema.controls import OscStreamSettings

_RESERVED_OSC_CHARACTERS = re.compile(r"[\s#*,/?\[\]{}]")

type _OscMessage = tuple[str, tuple[float, ...]]
"""An address relative to the stream's, and its arguments."""


def stream_joints(compiled: CompiledShow, state: CueState, settings: OscStreamSettings) -> Transition:
    """Send the joints and the `compiled` show's positions in the newest frame of `state`.

    Nothing is sent unless `state` is listening and the `rate` of `settings` allows it.
    """
    now_s, due_s = state.now_s, state.continuous.next_stream_s
    if not state.is_listening or (due_s is not None and now_s < due_s):
        return Transition(state)
    prefix = settings.address.rstrip("/")
    messages = list(_iterate_joint_messages(state, settings))
    if compiled.follower_keys:
        messages += _iterate_position_messages(compiled, state)
    sends = tuple(
        SendCommand(settings.to, OscCommand(f"{prefix}/{address}", values)) for address, values in messages
    )

    # Deadlines advance by whole periods, so that jitter does not halve the rate of a camera at `rate`.
    period_s = 1 / settings.rate
    earliest_s = now_s + period_s / 2
    next_stream_s = earliest_s if due_s is None else max(due_s + period_s, earliest_s)
    return Transition(
        state._replace(continuous=state.continuous._replace(next_stream_s=next_stream_s)), sends
    )


def _iterate_joint_messages(state: CueState, settings: OscStreamSettings) -> Iterator[_OscMessage]:
    """Yield a message for each performer in `state` and joint in `settings`, or per performer if none."""
    for performer in state.recent_frames[-1].observation.performers:
        if performer.keypoints is None:
            continue
        fractions = performer.keypoints.fractions
        if not settings.joints:
            yield f"{performer.number}/joints", tuple(fractions.ravel().tolist())
        for name in dict.fromkeys(settings.joints):
            yield f"{performer.number}/{name}", tuple(fractions[JOINT_INDEX[name]].tolist())


def _iterate_position_messages(compiled: CompiledShow, state: CueState) -> Iterator[_OscMessage]:
    """Yield the confidence in `state` of each choreography of `compiled`.

    While it is confident, also yield its position, progress and tempo.
    """
    for key in compiled.follower_keys:
        if key.performer is not None or (estimate := get_estimate(state, key)) is None:
            continue
        address = f"choreography/{_RESERVED_OSC_CHARACTERS.sub('_', key.choreography)}"
        yield f"{address}/confidence", (estimate.confidence,)
        if estimate.is_confident:
            yield f"{address}/position", (estimate.position_s,)
            yield f"{address}/progress", (estimate.progress,)
            yield f"{address}/tempo", (estimate.tempo,)
