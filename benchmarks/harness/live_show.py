"""Shared code of the live benchmarks: show files, a virtual display and memory measurement."""

import os
import tempfile
import wave
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from benchmarks.projector import write_backgrounds
from stagefx.demo.synthetic.frames import write_examples
from stagefx.storage.formats.pose_file import write_pose_file
from stagefx.training.enrollment.poses import enroll_examples
from support.cli_runner import ShowProcess
from support.display import start_virtual_display
from support.fake_cameras import encode_jpeg
from support.synthetic_dancers import REST, DanceStep, create_dancer, render_frames

CAMERA_SIZE = (1280, 720)
BACKGROUND_COUNT = 20


@contextmanager
def create_show_environment() -> Iterator[Path]:
    """Start a 1080p display, and yield a directory with `drawn.poses`, `track.wav` and 20 backgrounds."""
    with tempfile.TemporaryDirectory() as temporary_directory, start_virtual_display((1920, 1080)) as display:
        directory = Path(temporary_directory)
        os.environ.update(STAGEFX_STATE=str(directory / "state"), DISPLAY=display, SDL_VIDEODRIVER="x11")
        os.environ["SDL_AUDIODRIVER"] = "dummy"
        examples_directory = write_examples(directory / "examples", ("star", "tree", "warrior"))
        write_pose_file(directory / "drawn.poses", enroll_examples(examples_directory, "body").poses)
        write_backgrounds(directory)
        with wave.open(str(directory / "track.wav"), "wb") as track:
            track.setparams((2, 2, 44100, 0, "NONE", ""))
            track.writeframes(bytes(4 * 44100 * 20))
        yield directory


def render_moving_dancer() -> list[bytes]:
    """Return a loop of 720p JPEGs with continuous motion, so that the pose model runs on every frame."""
    dancer = create_dancer(*(DanceStep(pose, 0.5, 0) for pose in ("star", "tree", "kite", "crescent", REST)))
    return [encode_jpeg(image) for _, image, _ in render_frames([dancer], CAMERA_SIZE)]


def measure_pss_mb(show_process: ShowProcess) -> dict[str, float]:
    """Return the proportional set size of each process of `show_process`, by role."""
    sizes = {}
    for process in show_process.list_processes():
        with suppress(psutil.Error):
            role = "engine" if process.pid == show_process.process.pid else process.cmdline()[-1]
            sizes[role] = process.memory_full_info().pss / 1e6
    return sizes
