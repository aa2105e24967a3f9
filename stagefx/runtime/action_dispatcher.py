"""Routing of the cue logic's actions to the desks, the workers and the operator's log."""

from collections.abc import Iterable, Mapping

from stagefx.consoles.manager import ConsoleManager
from stagefx.core.actions import Action, FadeMusic, PlayMusic, SendCommand, StopMusic, UpdateProjector
from stagefx.runtime.operator_log import OperatorLog
from stagefx.runtime.recovery.dmx_looks import DmxLookTracker
from stagefx.runtime.workers.group import WorkerGroup
from stagefx.show.schema.outputs import AnyOutputSettings


class ActionDispatcher:
    """Executes actions without blocking. Commands for `outputs` are deferred until they are open."""

    def __init__(
        self,
        outputs: Mapping[str, AnyOutputSettings],
        consoles: ConsoleManager,
        workers: WorkerGroup,
        operator_log: OperatorLog,
    ) -> None:
        self.dmx_looks = DmxLookTracker(outputs)
        self._consoles, self._workers, self._operator_log = consoles, workers, operator_log
        self._are_outputs_open = False
        self._deferred_commands: list[SendCommand] = []

    def dispatch_actions(self, actions: Iterable[Action]) -> None:
        """Execute each of `actions`, in order."""
        for action in actions:
            match action:
                case SendCommand():
                    self._send_command(action)
                    self.dmx_looks.record_send(action)
                case UpdateProjector(command):
                    self._workers.projector.apply_command(command)
                case PlayMusic() | FadeMusic() | StopMusic():
                    self._workers.music.send_action(action)
                case _:
                    self._operator_log.log_record(action)

    def flush_deferred_commands(self) -> None:
        """Send the deferred commands, and all later ones at once. Call it when the outputs are open."""
        self._are_outputs_open = True
        for action in self._deferred_commands:
            self._send_command(action)
        self._deferred_commands.clear()

    def update_outputs(self, outputs: Mapping[str, AnyOutputSettings], is_blackout: bool) -> None:
        """Migrate the DMX looks to the edited `outputs`, and apply `is_blackout` to any that are new."""
        self.dmx_looks.update_outputs(outputs)
        self._consoles.set_blackout(is_blackout)

    def _send_command(self, action: SendCommand) -> None:
        if not self._are_outputs_open:
            self._deferred_commands.append(action)
        elif action.cause:
            self._consoles.send_command(action.output_name, action.command)
        else:
            self._consoles.stream_command(action.output_name, action.command)
