"""The state query before a QLC+ cue, against a model of its toggle buttons."""

import asyncio
from contextlib import asynccontextmanager

import pytest

from stagefx.consoles.config import (
    ButtonQueryConfig,
    ConsoleConfig,
)
from stagefx.consoles.transport.sockets import open_listener
from stagefx.core.console_commands import (
    DeliveryReport,
    DeskCueReport,
    FireCue,
    RunMacro,
    SetFaderLevel,
    StopCueList,
)
from support.console_harness import (
    ScriptedDesk,
    build_output_yaml,
    open_harness,
)
from support.fake_consoles import find_free_udp_port
from support.polling import wait_until_async

LONG_TIMEOUTS = ConsoleConfig(button_query=ButtonQueryConfig(reply_timeout_s=5, max_command_age_s=30))
CUE_ADDRESS = "/stagefx/cue/1"


class ToggleButtons:
    """Independent buttons that invert their state on a press, and report it after every message."""

    def __init__(self, *active_addresses):
        self.active_addresses = set(active_addresses)

    def handle_message(self, address, value):
        """Apply `value` to the button at `address`, and return its feedback."""
        if value:
            self.active_addresses ^= {address}
        return [(address, float(address in self.active_addresses))]


@asynccontextmanager
async def connect_to_buttons(buttons, config=LONG_TIMEOUTS):
    """Yield a fake desk with `buttons`, and a harness with `config` that receives its feedback."""
    port = find_free_udp_port()
    async with (
        ScriptedDesk(get_replies=buttons.handle_message, reply_port=port) as desk,
        open_harness(
            build_output_yaml(desk.port, f"type: qlcplus, feedback_port: {port}"), config
        ) as harness,
    ):
        yield desk, harness


def get_pressed_addresses(desk):
    return [address for address, value in desk.received_messages if value]


async def test_active_cue_is_confirmed_without_press():
    async with connect_to_buttons(ToggleButtons(CUE_ADDRESS)) as (desk, harness):
        harness.send_commands(FireCue("1"))
        await wait_until_async(lambda: harness.health.confirmed)
    assert get_pressed_addresses(desk) == []
    assert harness.get_events(DeskCueReport) == []


async def test_earlier_cue_outside_solo_frame_is_not_pressed_again():
    async with connect_to_buttons(ToggleButtons()) as (desk, harness):
        harness.send_commands(FireCue("1"), FireCue("2"), FireCue("1"))
        await wait_until_async(lambda: harness.health.confirmed == 3)
    assert get_pressed_addresses(desk) == [CUE_ADDRESS, "/stagefx/cue/2"]


async def test_cue_that_ended_without_feedback_is_pressed_again():
    async with connect_to_buttons(buttons := ToggleButtons()) as (desk, harness):
        for _ in range(2):
            harness.send_commands(FireCue("1"))
            await wait_until_async(lambda: buttons.active_addresses)
            buttons.active_addresses.clear()
    assert get_pressed_addresses(desk) == [CUE_ADDRESS] * 2


async def test_macro_is_pressed_every_time():
    async with connect_to_buttons(ToggleButtons()) as (desk, harness):
        harness.send_commands(RunMacro("1"), RunMacro("1"))
        await wait_until_async(lambda: len(desk.received_messages) == 4)
    assert get_pressed_addresses(desk) == ["/stagefx/macro/1"] * 2


async def test_queued_commands_are_sent_in_order_before_close():
    async with connect_to_buttons(ToggleButtons()) as (desk, harness):
        harness.send_commands(FireCue("1"), SetFaderLevel("1", 0.5), StopCueList())
    assert get_pressed_addresses(desk) == [CUE_ADDRESS, "/stagefx/fader/1", "/stagefx/stop"]


async def test_cue_older_than_max_command_age_fails_without_press():
    config = ConsoleConfig(button_query=ButtonQueryConfig(reply_timeout_s=0.1, max_command_age_s=0.05))
    async with connect_to_buttons(ToggleButtons(), config) as (desk, harness):
        desk.get_replies = lambda *_: ()
        harness.send_commands(FireCue("1"))
        await wait_until_async(lambda: "failed" in harness.get_delivery_states(FireCue("1")))
    assert get_pressed_addresses(desk) == []


async def test_repeated_cue_without_feedback_is_reported_instead_of_pressed():
    async with ScriptedDesk() as desk, open_harness(build_output_yaml(desk.port, "type: qlcplus")) as harness:
        harness.send_commands(FireCue("1"), FireCue("1"), FireCue("2"), FireCue("1"))
        await wait_until_async(lambda: len(desk.received_messages) == 6)
    assert get_pressed_addresses(desk) == [CUE_ADDRESS, "/stagefx/cue/2", CUE_ADDRESS]
    [report] = [report for report in harness.get_events(DeliveryReport) if report.state != "sent"]
    assert report.state == "unconfirmed"
    assert "`feedback_port`" in report.reason


@pytest.mark.own_network
async def test_default_feedback_port_is_released_after_cue():
    async with (
        ScriptedDesk(get_replies=ToggleButtons().handle_message, port=7700, reply_port=9000) as desk,
        open_harness("outputs: {desk: {type: qlcplus}}", LONG_TIMEOUTS) as harness,
    ):
        harness.send_commands(FireCue("1"))
        await wait_until_async(lambda: len(desk.received_messages) == 3)
        await asyncio.sleep(1)
        open_listener("127.0.0.1", 9000).close()
    assert desk.received_messages == [(CUE_ADDRESS, 0.0), (CUE_ADDRESS, 1.0), (CUE_ADDRESS, 0.0)]


@pytest.mark.own_network
async def test_cue_is_sent_when_default_feedback_port_is_busy():
    with open_listener("127.0.0.1", 9000):
        async with (
            ScriptedDesk(port=7700) as desk,
            open_harness("outputs: {desk: {type: qlcplus}}") as harness,
        ):
            harness.send_commands(FireCue("1"))
            await wait_until_async(lambda: len(desk.received_messages) == 2)
    assert desk.received_messages == [(CUE_ADDRESS, 1.0), (CUE_ADDRESS, 0.0)]
