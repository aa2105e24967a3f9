"""A long show in real time with random faults. It fails on a lost, doubled or wrong cue, or on a leak.

python -m benchmarks.soak --minutes 60
"""

import argparse
import random
import statistics
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import psutil
from pythonosc.udp_client import SimpleUDPClient

from benchmarks.harness.fault_injection import CameraFeed, FaultInjector
from benchmarks.harness.live_show import BACKGROUND_COUNT, CAMERA_SIZE, create_show_environment
from benchmarks.harness.table import print_table
from stagefx.journal.reader import read_journal
from stagefx.journal.replay import replay_journal
from stagefx.journal.writer import find_journal
from stagefx.runtime.workers.projector.messages import FALLBACK_ROLE
from support.cli_runner import ShowProcess, render_jpeg_frames, start_show_process
from support.fake_cameras import run_mjpeg_camera
from support.fake_consoles import FakeTcpConsole, FakeUdpConsole, find_free_udp_port
from support.polling import wait_until

CUE_COUNT = 500
POSES = ("star", "tree", "warrior")
REST_S, CUE_TIMEOUT_S, MAX_ATTEMPT_COUNT = 0.45, 2.0, 8
HELD_GO_FRACTION, HELD_GO_S, HELD_GO_RATE_HZ = 0.3, (0.5, 3.0), 60
NO_KILL_INTERVAL = (0.25, 0.9)
"""No worker is killed in this fraction of the run, since restarts would hide a leak."""
MAX_GROWTH_MB, MAX_HANDLE_GROWTH, MAX_LATENCY_RATIO = 15, 2, 1.25

ResourceSample = tuple[float, dict[str, tuple[float, int]]]
"""The fraction of the run that has elapsed, and each process's private megabytes and handles."""


def write_show(directory: Path, poses: list[str | None], ports: tuple[int, int, int]) -> Path:
    """Write a show to `directory` with a cue for each of `poses`, or a GO-only cue for None.

    `ports` are those of the remote control, the UDP desk and the TCP desk.
    """
    lines = [
        "poses: drawn.poses\ngo_guard: 100ms\nremote: {{port: {}}}\noutputs:\n"
        "  desk: {{type: osc, port: {}}}\n"
        "  lights: {{type: osc, transport: tcp, framing: length, port: {}}}".format(*ports),
        "controls: [{name: arms, follow: spread, rate: 5, drive: {to: lights, osc: /arms}}]",
        "cues:",
    ]
    for number, pose in enumerate(poses):
        steps = [f"{{to: desk, osc: /{number}}}", f"{{to: lights, osc: /{number}}}"]
        if number % 7 == 0:
            steps.append(f"{{background: {number % BACKGROUND_COUNT}.jpg, fade: 400ms}}")
        if number % 25 == 0:
            steps.append("{music: track.wav, fade: 1s}")
        when = f"when: {{pose: {pose}, hold: 100ms}}, " if pose else ""
        lines.append(f"  - {{number: {number}, {when}do: [{', '.join(steps)}]}}")
    (show := directory / "show.yaml").write_text("\n".join(lines) + "\n")
    return show


class ShowDriver:
    """Acts as dancer and operator, firing the cue list repeatedly."""

    def __init__(
        self,
        show_process: ShowProcess,
        camera_feed: CameraFeed,
        desk: FakeUdpConsole,
        injector: FaultInjector,
        rng: random.Random,
        remote_port: int,
    ) -> None:
        self._remote_port = remote_port
        self._show_process, self._camera_feed, self._desk, self._injector, self._rng = (
            show_process,
            camera_feed,
            desk,
            injector,
            rng,
        )
        self.performed: list[tuple[str, bool]] = []
        """Each cue's address, and whether a fault was active."""
        self.counts: Counter[str] = Counter()

    def perform_cue(self, number: int, pose: str | None) -> None:
        """Fire cue `number` with `pose`, or with GO if that is None, retrying and counting failures."""
        start_s, packet_count = time.monotonic(), len(self._desk.packets)
        if number == 0:
            self._jump_to_first_cue()
        if self._rng.random() < 0.2:
            self._hold_pose(self._rng.choice([other for other in POSES if other != pose]))
        for attempt in range(MAX_ATTEMPT_COUNT):
            attempt_s, line_count = time.monotonic(), len(self._show_process.log_lines)
            self._hold_pose(None)
            if len(self._desk.packets) > packet_count:
                self.counts["wrong"] += attempt == 0
                break
            self._camera_feed.show_pose(pose) if pose else self._press_go()
            with suppress(TimeoutError):
                wait_until(lambda: len(self._desk.packets) > packet_count, CUE_TIMEOUT_S if pose else 10)
                break
            # A pose that a fault masked, or a GO that was refused as stale, is repeated.
            is_stale_go = self._show_process.count_log_lines("Refused `go`", line_count)
            is_caused_by_fault = (pose or is_stale_go) and self._injector.was_active_since(attempt_s)
            self.counts["retaken" if is_caused_by_fault else "lost"] += 1
            if not is_caused_by_fault:
                print(
                    f"cue {number} ({pose}) was lost after:",
                    *self._show_process.log_lines[-8:],
                    sep="  ",
                    file=sys.stderr,
                )
        else:
            raise SystemExit(f"cue {number} never fired:\n{''.join(self._show_process.log_lines[-30:])}")
        self.counts["by pose" if pose else "by GO"] += 1
        self.performed.append((f"/{number}", self._injector.was_active_since(start_s)))

    def _jump_to_first_cue(self) -> None:
        """Repeat the jump until it is accepted, since one that is sent during a stall is refused."""
        line_count = len(self._show_process.log_lines)
        for _ in range(MAX_ATTEMPT_COUNT):
            self._show_process.send_remote_command("jump", "0")
            with suppress(TimeoutError):
                wait_until(
                    lambda: self._show_process.count_log_lines("Standing by on cue 0", line_count),
                    CUE_TIMEOUT_S,
                )
                return

    def _press_go(self) -> None:
        """Send a GO press, which is sometimes held by repeating its value as TouchDesigner does."""
        if self._rng.random() >= HELD_GO_FRACTION:
            self._show_process.send_remote_command("go")
            return
        self.counts["held"] += 1
        with SimpleUDPClient("127.0.0.1", self._remote_port) as client:
            for _ in range(round(self._rng.uniform(*HELD_GO_S) * HELD_GO_RATE_HZ)):
                client.send_message("/stagefx/go", 1)
                time.sleep(1 / HELD_GO_RATE_HZ)
            client.send_message("/stagefx/go", 0)

    def _hold_pose(self, pose: str | None) -> None:
        self._camera_feed.show_pose(pose)
        time.sleep(REST_S)


def measure_resources(show_process: ShowProcess) -> dict[str, tuple[float, int]]:
    """Return the private megabytes and the handle count of each process of `show_process`, by role."""
    usage = {}
    for process in show_process.list_processes():
        with suppress(psutil.Error, IndexError):
            role = "engine" if process.pid == show_process.process.pid else process.cmdline()[-1]
            usage[role] = process.memory_full_info().uss / 1e6, process.num_fds() + process.num_threads()
    return usage


def measure_growth(samples: list[ResourceSample], role: str) -> list[tuple[float, float]]:
    """Return the memory and handles of `role`, as medians of the first and last sixth of its `samples`."""
    start, end = (0.1, 1.0) if role == "engine" else (NO_KILL_INTERVAL[0] + 0.05, NO_KILL_INTERVAL[1])
    usages = [usage[role] for progress, usage in samples if start <= progress <= end and role in usage]
    sixth = max(1, len(usages) // 6)
    return [
        (statistics.median(column[:sixth]), statistics.median(column[-sixth:]))
        for column in zip(*usages, strict=True)
    ]


def measure_latency_ms(journal: Path) -> tuple[float, float]:
    """Return the median latency in `journal` early and late in `NO_KILL_INTERVAL`, without stale frames."""
    frames = (row for row in read_journal(journal)[1] if row.get("event") == "Saw" and not row["frozen"])
    latencies_ms = [ms for row in frames if (ms := 1000 * (row["at_s"] - row["captured_s"])) < 250]
    latencies_ms = latencies_ms[
        round(NO_KILL_INTERVAL[0] * len(latencies_ms)) : round(NO_KILL_INTERVAL[1] * len(latencies_ms))
    ]
    return statistics.median(latencies_ms[: len(latencies_ms) // 6]), statistics.median(
        latencies_ms[-len(latencies_ms) // 6 :]
    )


def evaluate_cues(
    driver: ShowDriver, desk: FakeUdpConsole, lights: FakeTcpConsole
) -> list[tuple[str, object, bool]]:
    """Return a label, value and verdict for each check of `driver`'s cues against `desk` and `lights`."""
    expected_addresses, counts = [address for address, _ in driver.performed], driver.counts
    received = iter(address for address in lights.received_addresses if address != "/arms")
    next_received, missing = next(received, None), Counter[bool]()
    for address, during_fault in driver.performed:
        if address == next_received:
            next_received = next(received, None)
        else:
            missing[during_fault] += 1
    doubled = (Counter(desk.received_addresses) - Counter(expected_addresses)).total()
    return [
        ("cues by pose, by GO", f"{counts['by pose']}, {counts['by GO']}", True),
        ("GO presses that were held", counts["held"], True),
        ("poses and presses repeated after a fault", counts["retaken"], True),
        ("lost cues", counts["lost"], not counts["lost"]),
        ("wrong cues", counts["wrong"], not counts["wrong"]),
        ("doubled cues", doubled, not doubled),
        (
            "the UDP desk received every cue once, in order",
            desk.received_addresses == expected_addresses,
            desk.received_addresses == expected_addresses,
        ),
        ("cues that the TCP desk missed while unplugged", missing[True], True),
        ("that it missed otherwise", missing[False], not missing[False]),
        ("it received none late or twice", next_received is None, next_received is None),
    ]


def evaluate_health(
    samples: list[ResourceSample], journal: Path, cue_count: int
) -> list[tuple[str, object, bool]]:
    """Return a label, value and verdict for resource growth in `samples`, and for the replay of `journal`.

    `cue_count` is the expected number of fired cues.
    """
    rows: list[tuple[str, object, bool]] = []
    for role in ("engine", "vision", "projector", FALLBACK_ROLE, "music"):
        (early_mb, late_mb), (early, late) = measure_growth(samples, role)
        rows.append(
            (f"{role}: private MB", f"{early_mb:.1f} to {late_mb:.1f}", late_mb - early_mb <= MAX_GROWTH_MB)
        )
        rows.append(
            (f"{role}: files and threads", f"{early:g} to {late:g}", late - early <= MAX_HANDLE_GROWTH)
        )
    early, late = measure_latency_ms(journal)
    rows.append(
        ("capture to decision, median ms", f"{early:.1f} to {late:.1f}", late <= MAX_LATENCY_RATIO * early)
    )
    result = replay_journal(journal)
    is_exact = result.difference is None and result.is_complete and len(result.fired_records) == cue_count
    rows.append(("replay: events, actions", f"{result.event_count}, {result.action_count}", is_exact))
    return rows


def run_soak(minutes: float, seed: int) -> bool:
    """Run the show for `minutes` with the faults of `seed`, print the results and return True on a pass."""
    rng = random.Random(seed)
    poses = [rng.choice([*POSES, None]) for _ in range(CUE_COUNT)]
    for pose in (*POSES, None):
        render_jpeg_frames(pose, CAMERA_SIZE)
    with (
        create_show_environment() as directory,
        run_mjpeg_camera(render_jpeg_frames(None, CAMERA_SIZE)) as camera,
        closing(FakeUdpConsole()) as desk,
        closing(FakeTcpConsole()) as lights,
    ):
        show = write_show(directory, poses, (remote_port := find_free_udp_port(), desk.port, lights.port))
        with start_show_process(
            show, "--source", camera.url, "--armed", remote_port=remote_port, ready_text="camera ok"
        ) as show_process:
            show_process.wait_for_log("Projector on")
            start_s, stop_event, samples = time.monotonic(), threading.Event(), list[ResourceSample]()

            def get_progress() -> float:
                return (time.monotonic() - start_s) / (60 * minutes)

            injector = FaultInjector(
                show_process,
                camera_feed := CameraFeed(camera),
                lights,
                show,
                random.Random(seed + 1),
                lambda: len(desk.packets) % CUE_COUNT,
            )
            driver = ShowDriver(show_process, camera_feed, desk, injector, rng, remote_port)
            with ThreadPoolExecutor(1) as pool:
                injection = pool.submit(
                    injector.inject_faults,
                    stop_event,
                    lambda: not NO_KILL_INTERVAL[0] <= get_progress() <= NO_KILL_INTERVAL[1],
                )
                try:
                    while get_progress() < 1 and not injection.done():
                        number = len(driver.performed) % CUE_COUNT
                        driver.perform_cue(number, poses[number])
                        if number % 3 == 0:
                            samples.append((get_progress(), measure_resources(show_process)))
                        if number == CUE_COUNT - 1:
                            print(f"{get_progress():.0%}: {dict(driver.counts)}", file=sys.stderr, flush=True)
                finally:
                    stop_event.set()
                injection.result()
            time.sleep(1)
            show_process.stop()
        rows = [
            ("minutes", f"{minutes:g}", True),
            *((f"faults: {name}", count, True) for name, count in sorted(injector.counts.items())),
            (
                "workers restarted while starved",
                injector.starved_restart_count,
                not injector.starved_restart_count,
            ),
            *evaluate_cues(driver, desk, lights),
            *evaluate_health(samples, find_journal(show), len(driver.performed)),
        ]
    print_table(
        ("", "measured", ""),
        [(name, value, "" if has_passed else "FAILED") for name, value, has_passed in rows],
    )
    return all(has_passed for *_, has_passed in rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=60)
    parser.add_argument("--seed", type=int, default=0)
    sys.exit(not run_soak(**vars(parser.parse_args())))
