"""Conversion of operator commands, desk feedback and vision results into events for the cue logic."""

from stagefx.core.clock import get_time_s
from stagefx.core.console_commands import ConsoleEvent, DeliveryReport, DeskCueReport
from stagefx.core.events import DeskCueEvent, FrameEvent, OperatorCommand, OperatorCommandEvent, StartEvent
from stagefx.core.observations import FrameObservation
from stagefx.runtime.event_processor import EventProcessor
from stagefx.runtime.operator_log import OperatorLog
from stagefx.runtime.workers.group import WorkerGroup

COMMAND_LINE_ORIGIN = "command line"
_AUTO_ARM_CANCELLING_COMMANDS: frozenset[OperatorCommand] = frozenset({"disarm", "hold", "panic"})


class InputRouter:
    """Timestamps each input and passes it to `processor`. `should_auto_arm` arms once vision is ready."""

    def __init__(
        self,
        processor: EventProcessor,
        workers: WorkerGroup,
        operator_log: OperatorLog,
        should_auto_arm: bool,
    ) -> None:
        self._processor, self._workers, self._operator_log = processor, workers, operator_log
        self._should_auto_arm = should_auto_arm

    def submit_command(self, command: OperatorCommand, cue: str | None, origin: str) -> None:
        """Apply `command` from `origin`, with `cue` as its target. Arming needs vision to be ready."""
        if command == "arm" and not self._workers.vision.is_ready:
            self._operator_log.log_warning("Not armed: the networks are still warming up")
            return
        if command in _AUTO_ARM_CANCELLING_COMMANDS:
            self._should_auto_arm = False
        self._processor.handle_event(OperatorCommandEvent(get_time_s(), command, cue, origin))

    def arm_if_requested(self) -> None:
        """Arm the show if `should_auto_arm` was given and the operator has not cancelled it."""
        if not self._should_auto_arm:
            return
        if self._processor.is_at_start:
            # An armed start matches a rehearsal: it has no countdown and no earlier frames.
            self._processor.handle_event(StartEvent(get_time_s(), is_armed=True))
            self._operator_log.log_message("Armed")
        else:
            self.submit_command("arm", None, COMMAND_LINE_ORIGIN)

    def handle_observation(self, observation: FrameObservation) -> None:
        """Pass `observation` to the cue logic, then record its latency and forward it to the projector."""
        now_s = get_time_s()
        # The cue logic receives only what the journal stores, so that a replay is exact.
        requires_keypoints = self._processor.loaded_show.compiled.requires_joints
        self._processor.handle_event(
            FrameEvent(now_s, observation if requires_keypoints else observation.drop_keypoints())
        )
        if not observation.is_frozen:
            self._workers.vision.budget.record_latency(now_s - observation.captured_s, now_s)
            self._workers.projector.send_performers(observation.performers, observation.aspect_ratio)

    def handle_console_event(self, event: ConsoleEvent) -> None:
        """Log `event` if it is a delivery report, and otherwise pass it to the cue logic."""
        match event:
            case DeliveryReport():
                self._operator_log.log_delivery(event)
            case DeskCueReport(output_name=output_name, command=command):
                self._processor.handle_event(
                    DeskCueEvent(get_time_s(), output_name, command.cue, command.cue_list)
                )
            case _:
                self.submit_command(event.action, event.cue, event.source)
