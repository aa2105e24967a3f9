"""Tests one output of the show, outside a run."""

import asyncio
from typing import TypedDict

from stagefx.consoles.manager import ConsoleManager
from stagefx.core.console_commands import ConsoleEvent, DeliveryReport, DeliveryState
from stagefx.core.errors import ErrorCode, StagefxError
from stagefx.show.schema.root import Show
from stagefx.show.schema.steps.console import DeskStep
from stagefx.web.json_encoding import JsonObject, encode_endpoint_health

_RESPONSE_WAIT_S = 1.5
"""The time allowed for a desk to confirm a command, and for the user to see a fixture respond."""


class ProbeDelivery(TypedDict):
    """The last delivery report for the test command."""

    state: DeliveryState
    reason: str


class ProbeResponse(TypedDict):
    """The output's health after the test, and the delivery of the command if one was sent."""

    health: JsonObject
    delivery: ProbeDelivery | None


async def probe_output(show: Show, output_name: str, step: DeskStep | None) -> ProbeResponse:
    """Connect to the output `output_name` of `show`, send `step` unless it is None, and disconnect."""
    if output_name not in show.outputs:
        raise StagefxError(
            f'the show has no valid output "{output_name}"',
            code=ErrorCode.UNKNOWN_NAME,
            remedy="correct its mistakes under Show file",
        )
    events: list[ConsoleEvent] = []
    async with ConsoleManager({output_name: show.outputs[output_name]}, None, events.append) as manager:
        await manager.wait_for_status()
        if step:
            manager.send_command(output_name, step.build_command())
            await asyncio.sleep(_RESPONSE_WAIT_S)
        health = manager.get_health()[0]
    report = next((event for event in reversed(events) if isinstance(event, DeliveryReport)), None)
    delivery = ProbeDelivery(state=report.state, reason=report.reason) if report else None
    return ProbeResponse(health=encode_endpoint_health(health), delivery=delivery)
