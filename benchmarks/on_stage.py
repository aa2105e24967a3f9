"""The warrior video through `stagefx run` in real time, relit and downscaled into 1080p.

python -m benchmarks.on_stage DATA
"""

import os
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from benchmarks.harness.datasets import enroll_images, shuffle_labeled_images
from benchmarks.harness.frame_sequences import LIGHTING_GAINS, apply_lighting, downscale_and_pad_image
from benchmarks.harness.table import print_table
from stagefx.camera.video_reader import VideoReader
from stagefx.journal.reader import read_journal
from stagefx.journal.writer import find_journal
from stagefx.storage.formats.pose_file import write_pose_file
from support.cli_runner import STAGEFX_COMMAND
from support.fake_consoles import FakeUdpConsole
from support.synthetic_dancers import write_video

WARRIOR_VIDEO = "video/solo/warrior2_enter_hold_exit.mp4"


def run_show(directory: Path, video_path: Path) -> tuple[int, str, float, str]:
    """Run a show from `directory` on `video_path`.

    Return its packet count, fire times, detection time and coverage.
    """
    with closing(FakeUdpConsole()) as desk:
        (show := directory / "show.yaml").write_text(
            f"poses: yoga.poses\noutputs: {{desk: {{type: osc, port: {desk.port}}}}}\n"
            "triggers: [{name: a, when: {pose: warrior2}, do: {to: desk, osc: /a}}]"
        )
        command = [*STAGEFX_COMMAND, "run", show, "--source", video_path, "--headless", "--armed"]
        subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=True)
    frames = [row for row in read_journal(find_journal(show))[1] if row.get("event") == "Saw"]
    start_s, performer_frames = frames[0]["captured_s"], [row for row in frames if row["sightings"]]
    fired = [row for row in frames if any(action["is"] == "Fired" for action in row.get("actions", ()))]
    times = ", ".join(f"{row['at_s'] - start_s:.1f}" for row in fired)
    return (
        len(desk.packets),
        times,
        performer_frames[0]["at_s"] - start_s,
        f"{len(performer_frames) / len(frames):.0%}",
    )


def main(data_directory: Path, directory: Path) -> None:
    os.environ["STAGEFX_STATE"] = str(directory)
    write_pose_file(
        directory / "yoga.poses",
        enroll_images(shuffle_labeled_images(data_directory / "yoga5", seed=11), count=10),
    )
    rows = []
    for light in LIGHTING_GAINS:
        images = (
            apply_lighting(downscale_and_pad_image(frame.image), light, frame.index)
            for frame in VideoReader(data_directory / WARRIOR_VIDEO)
        )
        rows.append((light, *run_show(directory, write_video(directory / "stage.mp4", images))))
    print_table(("light", "fires", "at, s", "found after, s", "followed"), rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_directory:
        main(Path(sys.argv[1]), Path(temporary_directory))
