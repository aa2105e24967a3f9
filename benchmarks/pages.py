"""Measures the overhead of open operator pages on a running show, and their GO-to-packet latency.

python -m benchmarks.pages
"""

import asyncio
import json
import shutil
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing, nullcontext
from typing import Any

import aiohttp
import numpy as np
from playwright.async_api import async_playwright
from yarl import URL

from benchmarks.harness.live_show import CAMERA_SIZE, create_show_environment
from benchmarks.harness.table import print_table
from benchmarks.live import measure_pose_latencies_ms, write_show
from support.cli_runner import render_jpeg_frames, start_show_process
from support.fake_cameras import MjpegCamera, run_mjpeg_camera
from support.fake_consoles import FakeUdpConsole, find_free_udp_port
from support.polling import wait_until_async

PAGE_COUNT, ROUND_COUNT, POSE_COUNT, GO_COUNT = 5, 3, 15, 100


@asynccontextmanager
async def simulate_remote_pages(address: str) -> AsyncIterator[None]:
    """Connect clients to `address` that request what a browser does, but render nothing. One never reads."""

    async def run_client(session: aiohttp.ClientSession, is_stalled: bool) -> None:
        async with session.ws_connect(URL(address).with_path("/feed", keep_query=True)) as websocket:
            for channel in ("state", "frame"):
                await websocket.send_json({"want": channel})
            if is_stalled:
                await asyncio.Future()
            async for message in websocket:
                await websocket.send_json({"want": "state" if isinstance(message.data, str) else "frame"})

    async with aiohttp.ClientSession() as session, asyncio.TaskGroup() as group:
        pages = [group.create_task(run_client(session, number == 0)) for number in range(PAGE_COUNT)]
        yield
        for task in pages:
            task.cancel()


@asynccontextmanager
async def open_chromium_pages(address: str, count: int = PAGE_COUNT) -> AsyncIterator[Any]:
    """Open `count` visible pages on `address` and yield the first. Of several, the last is paused."""
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=shutil.which("chromium"))
        pages = [await browser.new_page() for _ in range(count)]
        for page in pages:
            await page.goto(address)
        await asyncio.sleep(2)
        if count > 1:
            debugger = await pages[-1].context.new_cdp_session(pages[-1])
            for method in ("Debugger.enable", "Debugger.pause"):
                await debugger.send(method)
        yield pages[0]


async def measure_latencies(
    address: str, camera: MjpegCamera, desk: FakeUdpConsole
) -> list[tuple[object, ...]]:
    """Return rows of latency from `camera` and from the GO key to `desk`, with pages open on `address`."""
    scenarios = {
        "no page": nullcontext,
        f"{PAGE_COUNT} pages on other devices, one stalled": simulate_remote_pages,
        f"{PAGE_COUNT} pages in Chromium on this machine, one stalled": open_chromium_pages,
    }
    delays_ms: dict[str, list[float]] = {name: [] for name in scenarios}
    for name in [*scenarios] * ROUND_COUNT:
        async with scenarios[name](address):
            delays_ms[name] += await asyncio.to_thread(measure_pose_latencies_ms, camera, desk, POSE_COUNT)
    rows = [(f"frame to packet, {name}", times) for name, times in delays_ms.items()]

    async with open_chromium_pages(address, 1) as page:
        await page.evaluate(
            "addEventListener('keydown', e => self.at = performance.timeOrigin + e.timeStamp)"
        )
        presses_ms, epoch_s = [], time.time() - time.perf_counter()
        for _ in range(GO_COUNT):
            await asyncio.sleep(0.3)
            packet_count = len(desk.packets)
            await page.keyboard.press("Space")
            await wait_until_async(lambda packet_count=packet_count: len(desk.packets) > packet_count)
            presses_ms.append(1000 * (epoch_s + desk.packets[packet_count][0]) - await page.evaluate("at"))
    rows.append(("GO key in Chromium to packet", presses_ms))
    return [(name, *np.percentile(times, (50, 90, 100)).tolist()) for name, times in rows]


def main() -> None:
    cues = [{"number": number, "do": {"to": "desk", "osc": "/go"}} for number in range(GO_COUNT)]
    trigger = "triggers: [{name: a, when: {pose: warrior, hold: 0ms}, do: {to: desk, osc: /a}}]"
    with (
        create_show_environment() as directory,
        run_mjpeg_camera(render_jpeg_frames("star", CAMERA_SIZE)) as camera,
        closing(FakeUdpConsole()) as desk,
    ):
        show = write_show(directory, desk.port, find_free_udp_port(), f"{trigger}\ncues: {json.dumps(cues)}")
        with start_show_process(show, "--source", camera.url, "--armed", "--headless") as show_process:
            show_process.wait_for_log("camera ok")
            address = next(line for line in show_process.log_lines if "Operator page" in line).split()[-1]
            rows = asyncio.run(measure_latencies(address, camera, desk))
            show_process.stop()
    print_table(("ms", "median", "90th", "worst"), rows)


if __name__ == "__main__":
    main()
