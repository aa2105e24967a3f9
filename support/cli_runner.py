"""Running the stagefx command as a subprocess, and the images that such runs need."""

import itertools
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from functools import cache

import psutil
from pythonosc.osc_message_builder import build_msg

from support.polling import DEFAULT_TIMEOUT_S, wait_until

STAGEFX_COMMAND = (sys.executable, "-m", "stagefx")


def run_cli(*arguments):
    """Run stagefx with `arguments` until it exits, and return the `CompletedProcess` with its text output."""
    command = [*STAGEFX_COMMAND, *map(str, arguments)]
    return subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8", timeout=120
    )


class ShowProcess:
    """A `stagefx run` subprocess for `show_path` with `flags`, controlled over OSC on `remote_port`."""

    def __init__(self, show_path, *flags, remote_port=None):
        self.log_lines = []
        self.process = psutil.Popen(
            [*STAGEFX_COMMAND, "run", str(show_path), *map(str, flags)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        self._remote_address = "127.0.0.1", remote_port
        self._remote_socket = socket.socket(type=socket.SOCK_DGRAM)
        self._orphaned_workers, self._log_times_s = [], []
        self._log_reader = threading.Thread(target=self._read_log, daemon=True)
        self._log_reader.start()

    def count_log_lines(self, text, start_index=0):
        """Return how many log lines from `start_index` contain `text`."""
        return sum(text in line for line in self.log_lines[start_index:])

    def get_log_time_s(self, text, start_index=0):
        """Return the arrival time of the first log line from `start_index` that contains `text`."""
        indices = range(start_index, len(self.log_lines))
        return next(self._log_times_s[index] for index in indices if text in self.log_lines[index])

    def wait_for_log(self, text, start_index=0):
        """Wait for a log line from `start_index` that contains `text`, or fail and show the log."""
        with suppress(TimeoutError):
            wait_until(lambda: self.count_log_lines(text, start_index) or not self._log_reader.is_alive())
        assert self.count_log_lines(text, start_index), f"no {text!r} in:\n{self._get_log_tail()}"

    def send_remote_command(self, action, *arguments):
        """Press and release `action` with `arguments`, and return the wall-clock send time in ns."""
        address = f"/stagefx/{action}"
        packet = build_msg(address, list(arguments) or 1).dgram
        sent_ns = time.time_ns()
        self._remote_socket.sendto(packet, self._remote_address)
        self._remote_socket.sendto(build_msg(address, [0]).dgram, self._remote_address)
        return sent_ns

    def find_worker(self, role):
        """Return the worker process with `role`, or None if it is not running."""
        for child in self.process.children():
            with suppress(psutil.Error):
                if child.cmdline()[-1:] == [role]:
                    return child
        return None

    def list_processes(self):
        """Return the engine's process, followed by its workers."""
        return [self.process, *self.process.children()]

    def kill_engine(self):
        """Kill the engine's process only. `close` kills the workers that outlive it."""
        self._orphaned_workers = self.process.children()
        self.process.kill()
        self.process.wait()

    def wait_for_summary(self):
        """Wait until the process exits with status 0, and return its standard output."""
        assert self.process.wait(DEFAULT_TIMEOUT_S) == 0, self._get_log_tail()
        self._log_reader.join()
        return self.process.stdout.read()

    def stop(self):
        """End the run with SIGTERM, and return its summary."""
        self.process.terminate()
        return self.wait_for_summary()

    def close(self):
        """Kill the engine and its workers if they are still running."""
        if self.process.poll() is None:
            self.kill_engine()
        for worker in self._orphaned_workers:
            with suppress(psutil.Error):
                worker.kill()
        self._remote_socket.close()

    def _get_log_tail(self):
        return "".join(self.log_lines[-40:])

    def _read_log(self):
        for line in self.process.stderr:
            self._log_times_s.append(time.perf_counter())
            self.log_lines.append(line)


@contextmanager
def start_show_process(show_path, *flags, remote_port=None, ready_text="Operator page"):
    """Yield a `ShowProcess` of `show_path`, `flags` and `remote_port` once it has logged `ready_text`."""
    show_process = ShowProcess(show_path, *flags, remote_port=remote_port)
    try:
        show_process.wait_for_log(ready_text)
        yield show_process
    finally:
        show_process.close()


@cache
def render_jpeg_frames(pose, size=(640, 360)):
    """Return five JPEGs of `size` that show the synthetic dancer in `pose`, or at rest if it is None.

    The frames differ only in their sensor noise.
    """
    from support.fake_cameras import encode_jpeg
    from support.synthetic_dancers import REST, DanceStep, create_dancer, render_frames

    dancer = create_dancer(DanceStep(pose or REST, 0, 1))
    return [encode_jpeg(image) for _, image, _ in itertools.islice(render_frames([dancer], size), 1, 6)]


def write_solid_images(directory, **colors_by_name):
    """Write `<name>.png` to `directory` for each RGB triple in `colors_by_name`."""
    from PIL import Image

    for name, color in colors_by_name.items():
        Image.new("RGB", (320, 180), color).save(directory / f"{name}.png")
