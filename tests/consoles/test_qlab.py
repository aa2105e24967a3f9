"""QLab's login, confirmations and workspace selection."""

import json
from contextlib import asynccontextmanager

import pytest

from stagefx.consoles.drivers.qlab import QLabDriver
from stagefx.core.console_commands import (
    DeskCueReport,
    FireCue,
    FireNextCue,
    OscCommand,
)
from stagefx.show.loader import parse_show
from support.console_harness import (
    ScriptedDesk,
    build_osc_packet,
    build_output_yaml,
    open_harness,
)
from support.polling import wait_until_async

PASSCODE = "0123"


def get_qlab_replies(address, *arguments):
    login_result = "ok:view|control" if arguments == (PASSCODE,) else "badpass"
    status = "error" if address == "/cue/99/start" else "ok"
    data = login_result if address == "/connect" else ""
    yield f"/reply{address}", json.dumps({"status": status, "data": data})
    if address == "/cue/1.10/start":
        yield "/qlab/event/workspace/cue/start", "1.1", "Another cue", "id-1", "Audio"
        yield "/qlab/event/workspace/cue/start", "1.10", "The sent cue", "id-2", "Audio"


@asynccontextmanager
async def connect_to_qlab(passcode=PASSCODE):
    """Yield a fake QLab, and a harness whose output logs in to it with `passcode`."""
    async with (
        ScriptedDesk("slip", get_qlab_replies) as desk,
        open_harness(build_output_yaml(desk.port, f"type: qlab, passcode: {passcode}")) as harness,
    ):
        yield desk, harness


async def test_login_is_first_message():
    async with connect_to_qlab() as (desk, harness):
        await harness.wait_for_state("up")
        assert desk.received_messages[0] == ("/connect", PASSCODE)


async def test_cue_numbers_are_compared_as_text():
    async with connect_to_qlab() as (_, harness):
        await harness.wait_for_state("up")
        harness.send_commands(FireCue("1.10"))
        await wait_until_async(lambda: harness.health.confirmed)
        assert harness.get_events(DeskCueReport) == [DeskCueReport("desk", FireCue("1.1"))]


async def test_error_reply_fails_cue():
    async with connect_to_qlab() as (_, harness):
        await harness.wait_for_state("up")
        harness.send_commands(FireCue("99"))
        await wait_until_async(lambda: "failed" in harness.get_delivery_states(FireCue("99")))
        assert harness.events[-1].reason == "QLab could not start cue 99"


async def test_go_on_unnumbered_cue_is_confirmed():
    async with connect_to_qlab() as (desk, harness):
        await harness.wait_for_state("up")
        harness.send_commands(FireNextCue())
        desk.send_message("/qlab/event/workspace/cue/start", "", "Rain", "id-3", "Audio")
        await wait_until_async(lambda: "confirmed" in harness.get_delivery_states(FireNextCue()))
        assert harness.get_events(DeskCueReport) == []


def test_command_reaches_one_workspace_or_is_refused():
    driver = QLabDriver(parse_show(build_output_yaml(53000, "type: qlab")).outputs["desk"])

    def receive_reply(address, data):
        driver.parse_feedback(build_osc_packet(address, json.dumps({"status": "ok", "data": data})))

    def report_workspaces(**ports):
        data = [{"uniqueID": key, "displayName": key.lower(), "port": port} for key, port in ports.items()]
        receive_reply("/reply/workspaces", data)

    receive_reply("/reply/connect", "ok:view|control")
    assert OscCommand("/workspaces") in driver.build_ping()
    report_workspaces(A=53000, B=53000)
    with pytest.raises(ValueError, match=r"set `workspace` to A \(a\) or B \(b\)"):
        driver.build_packets(FireNextCue())
    report_workspaces(A=53000, B=54000)
    assert driver.build_packets(FireNextCue()) == [build_osc_packet("/go")]
    report_workspaces(A=53000, B=53000)
    assert driver.build_packets(FireNextCue()) == [build_osc_packet("/workspace/A/go")]
    assert driver.fault is None


async def test_wrong_passcode_is_sent_only_once(monkeypatch):
    monkeypatch.setattr(QLabDriver, "ping_interval_s", 0.2)
    async with connect_to_qlab(passcode="9") as (desk, harness):
        await wait_until_async(lambda: "refused the passcode" in harness.health.detail)
        attempt_count = desk.received_messages.count(("/connect", "9"))
        desk.writers[0].close()
        await wait_until_async(
            lambda: len(desk.writers) > 1 and desk.received_messages.count(("/thump",)) > 2
        )
        assert desk.received_messages.count(("/connect", "9")) == attempt_count == 1
