"""The soak's faults, injected one at a time into its own processes, camera, desk and files."""

import os
import random
import re
import resource
import subprocess
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial
from pathlib import Path

from benchmarks.harness.live_show import CAMERA_SIZE
from stagefx.journal.writer import find_journal
from stagefx.runtime.workers.projector.messages import FALLBACK_ROLE
from support.cli_runner import ShowProcess, render_jpeg_frames
from support.fake_cameras import MjpegCamera, create_noisy_image, encode_jpeg
from support.fake_consoles import FakeTcpConsole
from support.polling import wait_until

FAULT_GAP_S, FAULT_DURATION_S = (3.0, 12.0), (0.3, 4.0)
RECOVERY_S = 2.0
"""The recovery time after a fault, during which it still counts as active."""
BUSY_PROCESSES_PER_CORE, MIN_STARVATION_S = 10, 3.0
_CUE_MARGIN = 20
"""An upper bound on the number of cues that fire during one fault."""
_BUSY_LOOP = "import time\nend_s = time.monotonic() + 30\nwhile time.monotonic() < end_s: pass"


class CameraFeed:
    """The frames that the fake camera sends: a pose, unless a fault replaces it."""

    def __init__(self, camera: MjpegCamera) -> None:
        self._camera, self._lock = camera, threading.Lock()
        self._pose: str | None = None
        self._corrupted_frames: list[bytes] | None = None

    def show_pose(self, pose: str | None) -> None:
        """Send frames of `pose`, or of the rest pose for None, as soon as no fault is active."""
        with self._lock:
            self._pose = pose
            self._camera.jpeg_frames = (
                render_jpeg_frames(pose, CAMERA_SIZE)
                if self._corrupted_frames is None
                else self._corrupted_frames
            )

    @contextmanager
    def corrupt_frames(self, corrupt: Callable[[list[bytes]], list[bytes]]) -> Iterator[None]:
        """Send `corrupt(frames)` instead of the current frames, inside the context."""
        with self._lock:
            self._camera.jpeg_frames = self._corrupted_frames = corrupt(self._camera.jpeg_frames)
        yield
        with self._lock:
            self._corrupted_frames, self._camera.jpeg_frames = (
                None,
                render_jpeg_frames(self._pose, CAMERA_SIZE),
            )


class FaultInjector:
    """Injects random faults into a running show, and counts them."""

    def __init__(
        self,
        show_process: ShowProcess,
        camera_feed: CameraFeed,
        desk: FakeTcpConsole,
        show: Path,
        rng: random.Random,
        get_standby_index: Callable[[], int],
    ) -> None:
        self.starved_restart_count = 0
        self._get_standby_index = get_standby_index
        self.counts: Counter[str] = Counter()
        self._show_process, self._desk, self._show, self._rng = show_process, desk, show, rng
        self._active_until_s = 0.0
        dark = [encode_jpeg(create_noisy_image(3, seed, CAMERA_SIZE[::-1])) for seed in range(3)]
        self._faults: dict[str, Callable[[], AbstractContextManager[None]]] = {
            "camera silent": partial(camera_feed.corrupt_frames, lambda _: []),
            "camera frozen": partial(camera_feed.corrupt_frames, lambda frames: frames[:1]),
            "camera dark": partial(camera_feed.corrupt_frames, lambda _: dark),
            "camera garbled": partial(
                camera_feed.corrupt_frames, lambda frames: [frame[:100] for frame in frames]
            ),
            "desk unplugged": self._disconnect_desk,
            "disk full": self._fill_disk,
            "engine frozen": self._suspend_engine,
            "show edited": self._edit_show,
            "cues renumbered": partial(self._renumber_cues, inserts_cue=False),
            "cue inserted": partial(self._renumber_cues, inserts_cue=True),
            "show saved in two parts": self._save_in_two_parts,
            "CPU starved": self._starve_cpu,
        }
        self._worker_faults = {
            f"{role} {fault_name}": partial(self._disrupt_worker, role, method_name)
            for role in ("vision", "projector", FALLBACK_ROLE, "music")
            for method_name, fault_name in (("kill", "killed"), ("suspend", "frozen"))
        }

    def was_active_since(self, since_s: float) -> bool:
        """Return whether a fault was active at any time after `since_s`."""
        return since_s < self._active_until_s

    def inject_faults(self, stop_event: threading.Event, may_kill_workers: Callable[[], bool]) -> None:
        """Inject faults until `stop_event` is set. Workers are targets only while `may_kill_workers()`."""
        while not stop_event.wait(self._rng.uniform(*FAULT_GAP_S)):
            faults = self._worker_faults if may_kill_workers() and self._rng.random() < 0.8 else self._faults
            name = self._rng.choice(list(faults))
            self._active_until_s = float("inf")
            with faults[name]():
                time.sleep(self._rng.uniform(*FAULT_DURATION_S))
            self._active_until_s = time.monotonic() + RECOVERY_S
            self.counts[name] += 1

    @contextmanager
    def _disrupt_worker(self, role: str, method_name: str) -> Iterator[None]:
        line_count = len(self._show_process.log_lines)
        getattr(wait_until(lambda: self._show_process.find_worker(role)), method_name)()
        yield
        self._show_process.wait_for_log(f"Cleared: {role} restarting", line_count)

    @contextmanager
    def _disconnect_desk(self) -> Iterator[None]:
        self._desk.close()
        yield
        self._desk.start_listening()

    @contextmanager
    def _fill_disk(self) -> Iterator[None]:
        """Limit the engine's file size inside the context, so that its writes fail as on a full disk."""
        engine = self._show_process.process
        original_limits = engine.rlimit(resource.RLIMIT_FSIZE)
        engine.rlimit(
            resource.RLIMIT_FSIZE, (find_journal(self._show).stat().st_size + 100, original_limits[1])
        )
        yield
        engine.rlimit(resource.RLIMIT_FSIZE, original_limits)

    @contextmanager
    def _suspend_engine(self) -> Iterator[None]:
        self._show_process.process.suspend()
        yield
        self._show_process.process.resume()

    @contextmanager
    def _edit_show(self) -> Iterator[None]:
        """Save an invalid edit, and then a valid one."""
        text = self._show.read_text()
        self._show.write_text(f"{text}hodl: 1\n")
        yield
        self._show.write_text(f"{text}# edited\n")

    def _read_cue_lines(self) -> tuple[str, list[str]]:
        """Return the text before the first cue, and one line for each cue."""
        header, separator, body = self._show.read_text().partition("cues:\n")
        return header + separator, [line for line in body.splitlines(keepends=True) if line.startswith("  -")]

    def _save_and_wait(self, text: str) -> None:
        line_count = len(self._show_process.log_lines)
        self._show.write_text(text)
        self._show_process.wait_for_log("Loaded the edit", line_count)

    @contextmanager
    def _renumber_cues(self, inserts_cue: bool) -> Iterator[None]:
        """Offset every cue number except the jump target 0. If `inserts_cue`, add a cue before standby."""
        header, lines = self._read_cue_lines()
        offset = self._rng.randint(1, 3)
        edited_lines = [
            re.sub(r"(?<=number: )[1-9]\d*", lambda match: str(int(match[0]) + offset), line)
            for line in lines
        ]
        if inserts_cue:
            standby_index = self._get_standby_index()
            index = max(0, standby_index - 1) if standby_index < len(lines) - 2 * _CUE_MARGIN else 0
            edited_lines.insert(index, "  - {number: 1, do: {to: desk, osc: /inserted}}\n")
        self._save_and_wait(header + "".join(edited_lines))
        yield
        self._save_and_wait(header + "".join(lines))

    @contextmanager
    def _save_in_two_parts(self) -> Iterator[None]:
        """Save the show in two writes, the first a valid show that ends before standby or well after it."""
        header, lines = self._read_cue_lines()
        standby_index = self._get_standby_index()
        line_count = self._rng.choice([self._rng.randint(0, standby_index), standby_index + _CUE_MARGIN])
        self._show.write_text(header + "".join(lines[:line_count]))
        yield
        with self._show.open("a") as file:
            file.writelines(lines[line_count:])

    @contextmanager
    def _starve_cpu(self) -> Iterator[None]:
        """Starve the show of CPU time. Each restart counts as a failure, since a slow worker is healthy."""
        line_count = len(self._show_process.log_lines)
        with ExitStack() as stack:
            for _ in range(BUSY_PROCESSES_PER_CORE * (os.process_cpu_count() or 1)):
                process = stack.enter_context(subprocess.Popen([sys.executable, "-S", "-c", _BUSY_LOOP]))
                stack.callback(process.kill)
            time.sleep(MIN_STARVATION_S)
            yield
        self.starved_restart_count += self._show_process.count_log_lines(" is restarting", line_count)
