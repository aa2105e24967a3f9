"""How often people in projected backgrounds are tracked, and whether real performers still are.

python -m benchmarks.projected_people PHOTO_DIRECTORY... VIDEO...

Each file is projected onto a simulated wall, with perspective, uneven gain, blur and sensor noise. Each video
is also used as the camera's view of a real performer, in a show that projects all the images.
"""

import sys
import time
from collections.abc import Iterable, Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from stagefx.camera.video_reader import VideoReader
from stagefx.core.arrays import ImageArray
from stagefx.core.projector_state import Corners
from stagefx.inference.sessions import SessionConfig
from stagefx.vision.projected_people.content import ProjectedContent
from stagefx.vision.projected_people.person_filter import ProjectedPersonFilter
from stagefx.vision.tracking.tracker import PerformerTracker

FRAME_SIZE = (960, 540)
WALL: Corners = ((0.14, 0.03), (0.86, 0.06), (0.85, 0.78), (0.15, 0.8))
PHOTOS_PER_DIRECTORY = 20
FRAMES_PER_PHOTO = 4
FRAMES_PER_VIDEO = 90
FPS = 30


def simulate_projection(image: ImageArray) -> ImageArray:
    """Return a camera frame of `image`, letterboxed on a 16:9 screen at `WALL`."""
    height, width = image.shape[:2]
    screen_size = np.array((16, 9)) * max(width / 16, height / 9)
    screen = np.array(((-1, -1), (1, -1), (1, 1), (-1, 1))) * screen_size / 2 + (width / 2, height / 2)
    homography = cv2.getPerspectiveTransform(
        screen.astype(np.float32), np.multiply(WALL, FRAME_SIZE, dtype=np.float32)
    )
    antialiased = cv2.GaussianBlur(image, (0, 0), max(0.3, screen_size[0] / 1400))
    levels = (cv2.warpPerspective(antialiased, homography, FRAME_SIZE) / np.float32(255)) ** 1.3
    gains = np.linspace(0.6, 0.9, FRAME_SIZE[0])[:, None] * (1, 0.9, 0.8)
    frame = cv2.GaussianBlur(255 * (levels * gains + 0.12), (0, 0), 0.9)
    return (frame + np.random.default_rng(0).normal(0, 4, frame.shape)).clip(0, 255).astype(np.uint8)


def count_tracked_frames(frames: Iterable[ImageArray], content: ProjectedContent) -> tuple[int, float]:
    """Return the number of `frames` with a performer, given `content`, and the CPU time per frame in ms."""
    person_filter = ProjectedPersonFilter(content)
    person_filter.wait_for_scan()
    tracker = PerformerTracker(
        session_config=SessionConfig("cpu", 1), is_projected=person_filter.is_projected
    )
    start_s = time.thread_time()
    results = [bool(tracker.track_frame(frame, index / FPS)) for index, frame in enumerate(frames)]
    return sum(results), 1000 * (time.thread_time() - start_s) / len(results)


def count_tracked_frames_per_setting(frames: Sequence[ImageArray], path: Path) -> list[int]:
    """Return the tracked `frames` with no filter, with the background `path` known, and also calibrated."""
    contents = ProjectedContent(), ProjectedContent((path,)), ProjectedContent((path,), WALL)
    return [count_tracked_frames(frames, content)[0] for content in contents]


def main(paths: Sequence[Path]) -> None:
    photo_paths: list[Path] = []
    print("projected people tracked: [no filter, uncalibrated, calibrated]")
    for directory in filter(Path.is_dir, paths):
        selected = sorted(directory.rglob("*.jpg"))[-PHOTOS_PER_DIRECTORY:]
        photo_paths += selected
        images = (np.asarray(cv2.imread(path), np.uint8) for path in selected)
        counts = [
            count_tracked_frames_per_setting([simulate_projection(image)] * FRAMES_PER_PHOTO, path)
            for image, path in zip(images, selected, strict=True)
        ]
        print(f"{directory.name}: {np.count_nonzero(counts, axis=0)} of {len(selected)} photos", flush=True)
    for path in filter(Path.is_file, paths):
        with closing(VideoReader(path).read_frames()) as video_frames:
            frames = [frame.image for frame in islice(video_frames, FRAMES_PER_VIDEO)]
        projected_counts = count_tracked_frames_per_setting(list(map(simulate_projection, frames)), path)
        print(f"{path.name}: {projected_counts} of {len(frames)} frames")
        for label, content in (
            ("no filter", ProjectedContent()),
            ("uncalibrated", ProjectedContent(tuple(photo_paths))),
        ):
            frame_count, frame_ms = count_tracked_frames(frames, content)
            print(
                f"    as a real performer, {label}: {frame_count} frames, {frame_ms:.1f} ms each", flush=True
            )


if __name__ == "__main__":
    main([Path(argument) for argument in sys.argv[1:]])
