"""The QLC+ endpoint, which presses a cue's toggle button only if that button is off.

A QLC+ toggle button inverts its state on every press, and has no input that only turns it on. A release
changes nothing and makes the button report its state, so a release serves as a state query.
"""

import asyncio
from collections import deque
from contextlib import AsyncExitStack, suppress
from enum import Enum, auto
from typing import NamedTuple, override

from stagefx.consoles.config import ConsoleConfig
from stagefx.consoles.drivers.base import CueInactiveReport, DeskFeedback
from stagefx.consoles.drivers.qlcplus import QlcPlusDriver
from stagefx.consoles.endpoint import ConsoleEventCallback
from stagefx.consoles.network_output import NetworkDeskEndpoint
from stagefx.consoles.transport.osc_codec import encode_osc_message
from stagefx.consoles.transport.udp import UdpConnection
from stagefx.core.clock import get_time_s
from stagefx.core.console_commands import ConsoleCommand, DeliveryState, FireCue, SetFaderLevel
from stagefx.core.diagnostics.task_monitor import start_monitored_task
from stagefx.show.schema.output_types.desks import QlcPlusSettings


class _ButtonState(Enum):
    ON = auto()
    OFF = auto()
    UNKNOWN = auto()


class _FeedbackSupport(Enum):
    UNTESTED = auto()
    PRESENT = auto()
    ABSENT = auto()
    """A query timed out, and no button has ever reported its state."""


class _QueuedCommand(NamedTuple):
    command: ConsoleCommand
    queued_s: float


class QlcPlusEndpoint(NetworkDeskEndpoint):
    """Makes `FireCue` idempotent. Commands that follow a cue wait for its query, to keep their order."""

    _driver: QlcPlusDriver
    _connection: UdpConnection

    def __init__(
        self, name: str, settings: QlcPlusSettings, emit_event: ConsoleEventCallback, config: ConsoleConfig
    ) -> None:
        super().__init__(name, QlcPlusDriver(settings), emit_event, config)
        self._query_config = config.button_query
        self._queue: deque[_QueuedCommand] = deque()
        self._queue_task: asyncio.Task[None] | None = None
        self._pending_queries: dict[FireCue, asyncio.Future[_ButtonState]] = {}
        self._feedback_support = _FeedbackSupport.UNTESTED
        self._latest_cues: dict[str | None, FireCue] = {}
        """By cue list, the cue that was turned on last, unless it has since been reported as off."""
        self._settled_s = 0.0
        """The time from which the buttons' states reflect the latest press."""

    @override
    async def run(self) -> None:
        connection_task = start_monitored_task(super().run(), f"QLC+ socket of {self.name}")
        try:
            await asyncio.wait([connection_task])
        finally:
            try:
                # A show's closing steps are sent immediately before its outputs close.
                if self._queue_task:
                    await asyncio.wait([self._queue_task])
            finally:
                connection_task.cancel()
                await asyncio.wait([connection_task])

    @override
    def _transmit_command(self, command: ConsoleCommand, is_streamed: bool) -> None:
        if is_streamed or not (self._queue or isinstance(command, FireCue)):
            super()._transmit_command(command, is_streamed)
            return
        self._connection.require_open()
        self._queue.append(_QueuedCommand(command, get_time_s()))
        if not self._queue_task or self._queue_task.done():
            self._queue_task = start_monitored_task(self._process_queue(), f"QLC+ queue of {self.name}")

    @override
    def _send_packets(self, command: ConsoleCommand) -> None:
        super()._send_packets(command)
        if not isinstance(command, SetFaderLevel):
            self._settled_s = get_time_s() + self._query_config.settling_time_s

    @override
    def _handle_feedback(self, feedback: DeskFeedback, now_s: float) -> None:
        if isinstance(feedback, FireCue):
            self._record_button_state(feedback, _ButtonState.ON)
        elif isinstance(feedback, CueInactiveReport):
            self._record_button_state(feedback.command, _ButtonState.OFF)
        # The temporary listener misses most feedback, so it cannot confirm commands or follow the operator.
        if self._has_feedback:
            super()._handle_feedback(feedback, now_s)

    def _record_button_state(self, cue: FireCue, state: _ButtonState) -> None:
        self._feedback_support = _FeedbackSupport.PRESENT
        if state is _ButtonState.ON:
            self._latest_cues[cue.cue_list] = cue
        elif self._is_latest_cue(cue):
            del self._latest_cues[cue.cue_list]
        if (reply := self._pending_queries.get(cue)) and not reply.done():
            reply.set_result(state)

    def _is_latest_cue(self, cue: FireCue) -> bool:
        return self._latest_cues.get(cue.cue_list) == cue

    async def _process_queue(self) -> None:
        while self._queue:  # Commands can be added while the listener closes.
            async with AsyncExitStack() as stack:
                can_query = self._has_feedback or await self._open_temporary_listener(stack)
                while self._queue:
                    await self._send_queued_command(self._queue[0], can_query)
                    self._queue.popleft()
                    if can_query and not self._queue:
                        await self._wait_until_settled()  # Receives the feedback of the last press.

    async def _open_temporary_listener(self, stack: AsyncExitStack) -> bool:
        """Listen on QLC+'s default feedback port until `stack` closes, and return whether that succeeded.

        The port is not kept open, because the show did not name it and another program may need it.
        """
        if port := self._driver.default_feedback_port:
            with suppress(OSError):
                await stack.enter_async_context(self._connection.open_temporary_listener(port))
                return True
        return False

    async def _wait_until_settled(self) -> None:
        if (remaining_s := self._settled_s - get_time_s()) > 0:
            await asyncio.sleep(remaining_s)

    async def _send_queued_command(self, queued: _QueuedCommand, can_query: bool) -> None:
        command = queued.command
        try:
            self._check_command_age(queued)
            if isinstance(command, FireCue):
                await self._turn_on_cue(queued, command, can_query)
            else:
                super()._transmit_command(command, is_streamed=False)
        except (OSError, ValueError) as error:
            self._report_unsent_command(command, "failed", str(error))

    def _check_command_age(self, queued: _QueuedCommand) -> None:
        """Raise TimeoutError if `queued` is older than `max_command_age_s`."""
        if (age_s := get_time_s() - queued.queued_s) > self._query_config.max_command_age_s:
            raise TimeoutError(f"the command was delayed by {age_s:.1f} s, so it was not sent")

    async def _turn_on_cue(self, queued: _QueuedCommand, cue: FireCue, can_query: bool) -> None:
        # Without feedback every query times out, so the delay is accepted only for a repeated cue.
        needs_query = self._feedback_support is not _FeedbackSupport.ABSENT or self._is_latest_cue(cue)
        should_query = can_query and needs_query
        if should_query:
            await self._wait_until_settled()
        # Recorded before the query, whose reply confirms a cue that is already on.
        self._expect_confirmation(cue)
        state = await self._query_button_state(cue) if should_query else _ButtonState.UNKNOWN
        if state is _ButtonState.UNKNOWN and self._is_latest_cue(cue):
            reason = (
                f"cue {cue.cue} was the last one fired and QLC+ does not report whether it is still on, so"
                " its toggle button was not pressed again; enable Feedback in QLC+ and set `feedback_port`"
            )
            self._report_unsent_command(cue, "unconfirmed", reason)
        elif state is not _ButtonState.ON:
            self._check_command_age(queued)
            self._send_packets(cue)
            self._latest_cues[cue.cue_list] = cue

    async def _query_button_state(self, cue: FireCue) -> _ButtonState:
        """Return the state of the button of `cue`, or UNKNOWN after `reply_timeout_s` without a reply."""
        self._connection.send(encode_osc_message(self._driver.build_state_query(cue)))
        reply = self._pending_queries[cue] = asyncio.get_running_loop().create_future()
        await asyncio.wait([reply], timeout=self._query_config.reply_timeout_s)
        del self._pending_queries[cue]
        if reply.done():
            return reply.result()
        if self._feedback_support is _FeedbackSupport.UNTESTED:
            self._feedback_support = _FeedbackSupport.ABSENT
        return _ButtonState.UNKNOWN

    def _report_unsent_command(self, command: ConsoleCommand, state: DeliveryState, reason: str) -> None:
        self._acknowledgements.pop_matching_command(command)
        self._report_delivery(command, state, reason)
