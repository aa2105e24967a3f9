"""Time and peak memory of each command, on small and large inputs. Needs GNU time and FFmpeg.

python -m benchmarks.commands DATA [--large]
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path

import cv2
import numpy as np

from benchmarks.harness.datasets import copy_labeled_images, shuffle_labeled_images
from benchmarks.on_stage import WARRIOR_VIDEO
from benchmarks.provider import render_ensemble_frames
from stagefx.camera.video_reader import VideoReader
from support.cli_runner import STAGEFX_COMMAND
from support.synthetic_dancers import write_video

Job = tuple[str, str]
"""A label, and the command's arguments."""


def create_small_jobs(data_directory: Path) -> Iterator[Job]:
    """Yield each job on small inputs from `data_directory`, writing the inputs as they are needed."""
    image_paths = shuffle_labeled_images(data_directory / "yoga5", seed=11)
    copy_labeled_images(image_paths, Path("five"))
    yield "--help", "--help"
    yield "new", "new first"
    yield (
        "teach, 5 photos",
        f"teach {copy_labeled_images({'tree': image_paths['tree']}, Path('one'))} -o one.poses",
    )
    yield "teach, 25 photos", "teach five -o yoga.poses"
    yield "recognize, 1 photo", f"recognize yoga.poses {image_paths['tree'][9]}"
    for count in (10, 1000):
        cue = "- {{number: {0}, when: {{pose: warrior2}}, do: [{{to: desk, cue: {0}}}]}}\n"
        header = "poses: yoga.poses\noutputs: {desk: {type: eos, host: 127.0.0.1}}\ncues:\n"
        Path(f"{count}.yaml").write_text(header + "".join(map(cue.format, range(1, count + 1))))
        yield f"check, {count:,} cues", f"check {count}.yaml"
    yield "rehearse, 26 s of 720p", f"rehearse 10.yaml {data_directory / WARRIOR_VIDEO}"
    yield "pack", "pack 10.yaml -o tour.zip"
    yield "unpack", "unpack tour.zip"
    large = (
        cv2.resize(frame.image, (3840, 2160))
        for frame in islice(VideoReader(data_directory / WARRIOR_VIDEO), 150)
    )
    yield "track, 150 frames of 4K", f"track {write_video(Path('4k.mp4'), large, preset='superfast')} --json"
    ensemble_path = write_video(Path("eight.mp4"), render_ensemble_frames(8))
    yield "track, 150 frames of 8 with hands", f"track {ensemble_path} --json --hands --performers 8"
    others = copy_labeled_images(shuffle_labeled_images(data_directory / "yoga5", 12), Path("others"))
    yield "evaluate, 25 photos", f"evaluate yoga.poses {others}"
    styles = shuffle_labeled_images(data_directory / "dance-hackerearth8", seed=11)
    copy_labeled_images({"dancer": styles["kathak"]}, Path())
    copy_labeled_images({name: paths[5:] for name, paths in styles.items()}, Path("library"), 12)
    for state in ("new", "cached"):
        yield f"recommend 5 of 96, {state}", f"recommend --dancer dancer --library library --top 5 -o {state}"
    yield "set list", "set list new"


def create_large_jobs(data_directory: Path) -> Iterator[Job]:
    """Yield each job on large inputs, which are generated from `data_directory`."""
    image_paths = shuffle_labeled_images(data_directory / "yoga5", seed=11)
    for name, paths in image_paths.items():
        Path("many", name).mkdir(parents=True)
        for index, path in enumerate(islice(cycle(paths), 400)):
            cv2.imwrite(f"many/{name}/{index}.jpg", cv2.imread(str(path)))
    yield "teach, 2,000 photos", "teach many -o many.poses"
    loop_command = [
        "ffmpeg",
        "-v",
        "error",
        "-stream_loop",
        "-1",
        "-i",
        data_directory / WARRIOR_VIDEO,
        "-t",
        "3600",
        "-c",
        "copy",
        "-an",
    ]
    subprocess.run([*loop_command, "hour.mp4"], check=True)
    yield "rehearse, an hour of 720p", "rehearse 1000.yaml hour.mp4"
    Path("vast").mkdir()
    rng, sources = (
        np.random.default_rng(0),
        [*data_directory.glob("scenes5/*"), *data_directory.glob("dance-*/*/*")],
    )
    for index, path in enumerate(islice(cycle(sources), 10_000)):
        left, top = rng.integers(40, size=2)
        cv2.imwrite(f"vast/{index}.jpg", cv2.imread(str(path))[top:, left:])
    for state in ("new", "cached"):
        yield f"recommend 10 of 10,000, {state}", f"recommend --dancer dancer --library vast -o vast-{state}"


def time_job(name: str, arguments: str) -> None:
    """Run stagefx with `arguments`, and print its time and peak memory under `name`."""
    command = ["/usr/bin/time", "-f", "%e %M", *STAGEFX_COMMAND, *arguments.split()]
    result = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    if result.returncode:
        raise SystemExit(f"{name} failed:\n{result.stderr}")
    seconds, kilobytes = map(float, result.stderr.split()[-2:])
    print(f"{name:<38}{seconds:8.2f} s{kilobytes / 1000:7.0f} MB", flush=True)


if __name__ == "__main__":
    directory = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as temporary_directory:
        os.chdir(temporary_directory)
        os.environ["STAGEFX_PHOTO_CACHE"] = str(Path(temporary_directory, "cache"))
        for create_jobs in (create_small_jobs, create_large_jobs)[: 1 + ("--large" in sys.argv)]:
            for job in create_jobs(directory):
                time_job(*job)
