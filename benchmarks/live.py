"""`stagefx run` with a 720p camera and a 1080p screen: start-up, memory, GO to packet, frame to packet.

python -m benchmarks.live
"""

import random
import socket
import struct
import time
from contextlib import closing
from pathlib import Path

import numpy as np

from benchmarks.harness.live_show import (
    BACKGROUND_COUNT,
    CAMERA_SIZE,
    create_show_environment,
    measure_pss_mb,
    render_moving_dancer,
)
from benchmarks.harness.table import print_table
from support.cli_runner import render_jpeg_frames, start_show_process
from support.fake_cameras import MjpegCamera, run_mjpeg_camera
from support.fake_consoles import FakeUdpConsole, find_free_udp_port
from support.polling import wait_until

START_COUNT, GO_COUNT, POSE_COUNT = 5, 1000, 30
_SO_TIMESTAMPNS = 35


def write_show(directory: Path, port: int, remote_port: int, body: str) -> Path:
    """Write a show of `body` to `directory`, with a desk on `port` and a remote on `remote_port`."""
    header = f"poses: drawn.poses\ngo_guard: 0s\nremote: {{port: {remote_port}}}\n"
    (show := directory / "show.yaml").write_text(
        f"{header}outputs: {{desk: {{type: osc, port: {port}}}}}\n{body}"
    )
    return show


def format_background_cues(first_steps: str = "") -> str:
    """Return a cue for each background. The first cue also runs `first_steps`."""
    return "cues:\n" + "".join(
        f"  - {{number: {n + 1}, do: [{'' if n else first_steps}{{background: {n}.jpg, fade: 500ms}}]}}\n"
        for n in range(BACKGROUND_COUNT)
    )


def measure_startup(directory: Path, camera: MjpegCamera) -> list[tuple[object, ...]]:
    """Return rows for the time until a show in `directory` is ready, with `camera` as its source."""
    show = write_show(directory, find_free_udp_port(), find_free_udp_port(), format_background_cues())
    ready_s, projector_s = [], []
    for _ in range(START_COUNT):
        start_s = time.perf_counter()
        with start_show_process(show, "--source", camera.url, ready_text="") as show_process:
            show_process.wait_for_log("Projector on")
            show_process.wait_for_log("Ready")
            ready_s.append(show_process.get_log_time_s("Ready") - start_s)
            projector_s.append(show_process.get_log_time_s("Projector on") - start_s)
            show_process.stop()
    return [
        (f"ready to arm, median of {START_COUNT}, s", float(np.median(ready_s)), "3"),
        ("projector running, s", float(np.median(projector_s)), ""),
    ]


def measure_memory(
    directory: Path, camera: MjpegCamera, name: str, first_steps: str
) -> list[tuple[object, ...]]:
    """Return rows named `name` for the peak memory of a show in `directory` that reads `camera`.

    Its first cue also runs `first_steps`.
    """
    show = write_show(
        directory,
        find_free_udp_port(),
        remote_port := find_free_udp_port(),
        format_background_cues(first_steps),
    )
    samples = []
    with start_show_process(
        show, "--source", camera.url, remote_port=remote_port, ready_text="Projector on"
    ) as show_process:
        show_process.wait_for_log("Ready")
        for _ in range(BACKGROUND_COUNT):
            show_process.send_remote_command("go")
            for _ in range(3):
                time.sleep(0.25)
                samples.append(measure_pss_mb(show_process))
        show_process.wait_for_log(f"Cue {BACKGROUND_COUNT} fired")
        show_process.stop()
    peak = max(samples, key=lambda sample: sum(sample.values()))
    parts = [(f"  {role}", round(size), "") for role, size in peak.items()]
    return [(f"peak PSS, {name}, MB", round(sum(peak.values())), "600"), *parts]


def measure_go_latency(directory: Path, camera: MjpegCamera) -> list[tuple[object, ...]]:
    """Return rows for the GO-to-packet latency of a show in `directory` that reads `camera`.

    The arrival time is the kernel's timestamp on the desk's socket.
    """
    cues = "cues:\n" + "".join(f"  - {{number: {n}, do: {{to: desk, osc: /{n}}}}}\n" for n in range(GO_COUNT))
    delays_ms = []
    with socket.socket(type=socket.SOCK_DGRAM) as desk:
        desk.bind(("127.0.0.1", 0))
        desk.settimeout(5)
        desk.setsockopt(socket.SOL_SOCKET, _SO_TIMESTAMPNS, 1)
        show = write_show(directory, desk.getsockname()[1], remote_port := find_free_udp_port(), cues)
        with start_show_process(show, "--source", camera.url, remote_port=remote_port) as show_process:
            show_process.wait_for_log("camera ok")
            for _ in range(GO_COUNT):
                time.sleep(random.uniform(0.055, 0.075))  # The remote accepts 20 commands per second.
                sent_ns = show_process.send_remote_command("go")
                seconds, nanoseconds = struct.unpack("ll", desk.recvmsg(1024, 64)[1][0][2])
                delays_ms.append((seconds * 10**9 + nanoseconds - sent_ns) / 1e6)
            show_process.stop()
    return [
        ("GO to packet while vision runs, median, ms", float(np.median(delays_ms)), ""),
        ("GO to packet, 99th percentile, ms", float(np.percentile(delays_ms, 99)), "2"),
    ]


def measure_pose_latencies_ms(camera: MjpegCamera, desk: FakeUdpConsole, count: int) -> list[float]:
    """Return `count` times from `camera` switching to a pose until the packet reaches `desk`."""
    delays_ms = []
    for _ in range(count):
        time.sleep(0.8)
        packet_count, camera.jpeg_frames = len(desk.packets), render_jpeg_frames("warrior", CAMERA_SIZE)
        wait_until(lambda packet_count=packet_count: len(desk.packets) > packet_count)
        delays_ms.append(1000 * (desk.packets[packet_count][0] - camera.switched_s))
        camera.jpeg_frames = render_jpeg_frames("star", CAMERA_SIZE)
    return delays_ms


def measure_frame_latency(directory: Path, camera: MjpegCamera) -> list[tuple[object, ...]]:
    """Return rows for the time from a frame leaving `camera` to the packet, for a show in `directory`."""
    trigger = "triggers: [{name: a, when: {pose: warrior, hold: 0ms}, do: {to: desk, osc: /a}}]"
    camera.jpeg_frames = render_jpeg_frames("star", CAMERA_SIZE)
    with closing(FakeUdpConsole()) as desk:
        show = write_show(directory, desk.port, find_free_udp_port(), trigger)
        with start_show_process(
            show, "--source", camera.url, "--armed", ready_text="camera ok"
        ) as show_process:
            delays_ms = measure_pose_latencies_ms(camera, desk, POSE_COUNT)
            show_process.stop()
    return [
        ("frame sent to packet, median, ms", float(np.median(delays_ms)), ""),
        ("frame sent to packet, 90th percentile, ms", float(np.percentile(delays_ms, 90)), ""),
    ]


def main() -> None:
    extra_steps = "{effect: trails}, {effect: silhouette}, {music: track.wav}, "
    with create_show_environment() as directory, run_mjpeg_camera(render_moving_dancer()) as camera:
        rows = [
            *measure_startup(directory, camera),
            *measure_memory(directory, camera, f"{BACKGROUND_COUNT} backgrounds", ""),
            *measure_memory(directory, camera, "with trails, silhouette and music", extra_steps),
            *measure_go_latency(directory, camera),
            *measure_frame_latency(directory, camera),
        ]
    print_table(("", "measured", "at most"), rows)


if __name__ == "__main__":
    main()
