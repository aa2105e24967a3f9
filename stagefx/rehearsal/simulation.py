"""Runs the cue logic, armed, on recorded observations. Each GO-only cue fires as soon as it is on standby."""

from collections import defaultdict
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from stagefx.core.actions import FiredKind, FiredRecord, FireSource
from stagefx.core.choreography import FollowerKey, PositionEstimate
from stagefx.core.events import Event, FrameEvent, StartEvent, TimerEvent
from stagefx.cues.choreography.marks import ChoreographyMark
from stagefx.cues.compilation.compiler import CompiledShow
from stagefx.cues.condition_matcher import ObservedFrame
from stagefx.cues.rehearsal_go import fire_go_only_cues
from stagefx.cues.state import CueState
from stagefx.cues.state_machine import find_next_deadline, process_event
from stagefx.cues.status import is_listening_for_cue


class RehearsalFiredRecord(NamedTuple):
    """One firing of a cue or trigger, at a time of the recording."""

    at_s: float
    kind: FiredKind
    name: str
    source: FireSource
    """"go" marks a GO-only cue that the simulation fired."""
    score: float | None
    performer: int | None


class StandbyInterval(NamedTuple):
    """The standby cue from `start_s` until the next interval starts."""

    start_s: float
    standby_index: int
    is_listening: bool


def _extend_trigger_ranges(compiled_show: CompiledShow) -> CompiledShow:
    """Return `compiled_show` with each trigger's range extended past any GO-only cues that end it.

    A recording does not show when GO is pressed, so the trigger is rehearsed wherever it could be active.
    """
    last_indices = list(range(len(compiled_show.cues) + 1))
    for index in reversed(range(len(compiled_show.cues))):
        is_followed_into = index > 0 and compiled_show.cues[index - 1].config.follow is not None
        if not (compiled_show.cues[index].config.when or is_followed_into):
            last_indices[index] = last_indices[index + 1]

    def extend_range(active_range: range) -> range:
        return range(active_range.start, last_indices[active_range.stop - 1] + 1)

    return replace(
        compiled_show,
        triggers=tuple(
            trigger._replace(active_range=extend_range(trigger.active_range))
            for trigger in compiled_show.triggers
        ),
        position_triggers=tuple(
            trigger._replace(active_range=extend_range(trigger.active_range))
            for trigger in compiled_show.position_triggers
        ),
    )


class ShowSimulation:
    """The cue logic on a virtual clock, with a record of its fires, standby cues and frames."""

    def __init__(self, compiled_show: CompiledShow) -> None:
        self.compiled_show = _extend_trigger_ranges(compiled_show)
        self.state = CueState()
        self.fires: list[RehearsalFiredRecord] = []
        self.standby_intervals: list[StandbyInterval] = []
        self.frames: list[ObservedFrame] = []
        """Frozen frames are omitted, since the cue logic ignores them."""
        self.estimates: dict[FollowerKey, list[tuple[float, PositionEstimate]]] = defaultdict(list)
        self._process_event(StartEvent(0.0, is_armed=True))

    def process_frame(self, event: FrameEvent) -> None:
        """Process every timer that is due before `event`, and then `event` itself."""
        while (
            deadline_s := find_next_deadline(self.compiled_show, self.state)
        ) is not None and deadline_s < event.at_s:
            self._process_event(TimerEvent(deadline_s))
        self._process_event(event)
        if event.observation.is_frozen:
            return
        self.frames.append(self.state.recent_frames[-1])
        for estimate in event.observation.positions:
            self.estimates[estimate.key].append((event.at_s, estimate))

    def group_fires(self) -> dict[tuple[str, str], list[RehearsalFiredRecord]]:
        """Return the fires by kind and name, with an empty list for any that never fired."""
        groups: dict[tuple[str, str], list[RehearsalFiredRecord]] = defaultdict(list)
        for fire in self.fires:
            groups[fire.kind, fire.name].append(fire)
        return groups

    def find_window_spans(self, mark: ChoreographyMark) -> list[tuple[float, float]]:
        """Return the start and end of each time in which the follower was in the window of `mark`."""
        confident = (entry for entry in self.estimates[mark.key] if entry[1].is_confident)
        groups = groupby(confident, key=lambda entry: mark.is_current(entry[1]))
        spans = (list(entries) for is_inside, entries in groups if is_inside)
        return [(entries[0][0], entries[-1][0]) for entries in spans]

    def _process_event(self, event: Event) -> None:
        state, actions = process_event(self.compiled_show, self.state, event)
        state, go_actions = fire_go_only_cues(self.compiled_show, state)
        self.state = state
        self.fires += [
            RehearsalFiredRecord(
                event.at_s, record.kind, record.name, record.source, record.score, record.performer
            )
            for record in (*actions, *go_actions)
            if isinstance(record, FiredRecord)
        ]
        interval = StandbyInterval(
            event.at_s, state.standby_index, is_listening_for_cue(self.compiled_show, state)
        )
        if not self.standby_intervals or self.standby_intervals[-1][1:] != interval[1:]:
            self.standby_intervals.append(interval)
