"""The engine's core: it owns the cue state, passes each event to the cue logic and records the result."""

import asyncio
from dataclasses import replace

from stagefx.core.actions import Action, SendCommand, UpdateProjector
from stagefx.core.clock import get_time_s
from stagefx.core.events import Event, FrameEvent, StartEvent, TimerEvent
from stagefx.core.projector_state import SetProjectorParameter
from stagefx.cues.state import CueState
from stagefx.cues.state_machine import find_next_deadline, process_event
from stagefx.cues.vision_requirements import get_current_requirements
from stagefx.journal.event_codec import encode_event
from stagefx.journal.writer import JournalWriter
from stagefx.project.loader import LoadedShow
from stagefx.runtime.action_dispatcher import ActionDispatcher
from stagefx.runtime.lifecycle import RunLifecycle, RunPhase, StateChangeNotifier
from stagefx.runtime.recovery.manager import RecoveryManager
from stagefx.runtime.recovery.stage_state import capture_checkpoint
from stagefx.runtime.workers.group import WorkerGroup

_CHECKPOINT_INTERVAL_S = 1.0
"""Cues and operator commands save a checkpoint at once. This bounds the loss of continuous levels."""


class EventProcessor:
    """Applies events to the cue state of `loaded_show`, without ever blocking."""

    def __init__(
        self,
        loaded_show: LoadedShow,
        dispatcher: ActionDispatcher,
        workers: WorkerGroup,
        journal: JournalWriter,
        recovery: RecoveryManager,
        lifecycle: RunLifecycle,
        notifier: StateChangeNotifier,
    ) -> None:
        self.loaded_show = loaded_show
        self.revision = 0
        """The number of live edits that have been loaded."""
        self.cue_state = CueState()
        self.is_at_start = True
        """No command, desk, recovery or edit has affected the cue state."""
        self._dispatcher, self._workers, self._journal = dispatcher, workers, journal
        self._recovery, self._lifecycle, self._notifier = recovery, lifecycle, notifier
        self._deadline_s: float | None = None
        self._timer: asyncio.TimerHandle | None = None

    def handle_event(self, event: Event) -> None:
        """Apply `event`. Its actions are dispatched before any bookkeeping, to minimise their latency."""
        if self._lifecycle.phase is RunPhase.CLOSED:
            return
        self.cue_state, actions = process_event(self.loaded_show.compiled, self.cue_state, event)
        self._dispatcher.dispatch_actions(actions)
        self.is_at_start &= isinstance(event, StartEvent | FrameEvent | TimerEvent)
        is_notable = not isinstance(event, FrameEvent | TimerEvent) or not all(map(_is_continuous, actions))
        row = encode_event(event)
        self._journal.write(row | {"actions": actions} if actions else row, is_urgent=is_notable)
        if is_notable:
            self._save_checkpoint()
            self._notifier.notify_change()
        self.send_vision_requirements()
        self._schedule_timer()

    def replace_show(self, loaded_show: LoadedShow, cue_state: CueState) -> None:
        """Switch to the edited `loaded_show`, with `cue_state` already migrated to it."""
        self.loaded_show, self.cue_state = loaded_show, cue_state
        self.revision += 1
        self.is_at_start = False
        self._save_checkpoint()
        self._schedule_timer()

    def send_vision_requirements(self) -> None:
        """Send the vision worker the current requirements of the cue logic and the projector."""
        requirements = get_current_requirements(self.loaded_show.compiled, self.cue_state)
        if self._workers.projector.needs_silhouette:
            requirements = replace(requirements, silhouette=True)
        self._workers.vision.send_requirements(requirements)

    async def save_checkpoints_periodically(self) -> None:
        """Save a checkpoint at a fixed interval, until cancelled."""
        while True:
            await asyncio.sleep(_CHECKPOINT_INTERVAL_S)
            self._save_checkpoint()

    def _save_checkpoint(self) -> None:
        checkpoint = capture_checkpoint(
            self.loaded_show.compiled,
            self.cue_state,
            self._workers.projector.state,
            self._dispatcher.dmx_looks.get_output_looks(),
        )
        self._recovery.save_checkpoint(checkpoint)

    def _schedule_timer(self) -> None:
        """Schedule a `TimerEvent` for the cue logic's next deadline, replacing any earlier timer."""
        deadline_s = find_next_deadline(self.loaded_show.compiled, self.cue_state)
        if deadline_s == self._deadline_s:
            return
        if self._timer:
            self._timer.cancel()
        self._deadline_s, self._timer = deadline_s, None
        if deadline_s is not None:
            self._timer = asyncio.get_running_loop().call_later(deadline_s - get_time_s(), self._handle_timer)

    def _handle_timer(self) -> None:
        self._deadline_s = None
        self.handle_event(TimerEvent(get_time_s()))


def _is_continuous(action: Action) -> bool:
    """Return whether `action` is one value in a control's stream, rather than a discrete step."""
    if isinstance(action, UpdateProjector):
        return isinstance(action.command, SetProjectorParameter)
    return isinstance(action, SendCommand) and action.cause is None
