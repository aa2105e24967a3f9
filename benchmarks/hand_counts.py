"""The tracked frames and hands of one performer in each clip of DATA/video, and their cost.

python -m benchmarks.hand_counts DATA [MAX_FRAME_COUNT]
"""

import sys
import time
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from benchmarks.harness.table import print_table
from stagefx.camera.video_reader import VideoReader
from stagefx.core.observations import VisionRequirements
from stagefx.inference.sessions import SessionConfig
from stagefx.vision.estimators.hands import MIN_HAND_PRESENCE
from stagefx.vision.tracking.tracker import PerformerTracker

REQUIREMENTS = VisionRequirements(hands=True)
SESSION_CONFIG = SessionConfig("cpu", thread_count=1)


class ClipCounts(NamedTuple):
    """The tracker's totals for one clip."""

    frame_count: int
    tracked_frame_count: int
    hand_count: int
    confident_hand_count: int
    """The hands that reach `MIN_HAND_PRESENCE`, on which mudras are matched."""
    cpu_ms_per_frame: float


def count_hands(video_path: Path, max_frame_count: int | None) -> ClipCounts:
    """Return the totals for the first `max_frame_count` frames of `video_path`, or for all if it is None."""
    tracker = PerformerTracker(session_config=SESSION_CONFIG, max_requirements=REQUIREMENTS)
    start_cpu_s = time.process_time()
    frames = [
        tracker.track_frame(frame.image, frame.at_s, REQUIREMENTS)
        for frame in islice(VideoReader(video_path), max_frame_count)
    ]
    cpu_ms_per_frame = 1000 * (time.process_time() - start_cpu_s) / len(frames)
    hands = [
        hand
        for performers in frames
        for performer in performers
        for hand in performer.keypoints.hands.values()
    ]
    confident_hand_count = sum(hand.presence_score >= MIN_HAND_PRESENCE for hand in hands)
    return ClipCounts(len(frames), sum(map(bool, frames)), len(hands), confident_hand_count, cpu_ms_per_frame)


def main(data_directory: Path, max_frame_count: int | None) -> None:
    print_table(
        ("clip", "frames", "tracked", "hands", "confident hands", "CPU ms a frame"),
        [
            (video_path.stem, *count_hands(video_path, max_frame_count))
            for video_path in sorted(data_directory.glob("video/*/*.mp4"))
        ],
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else None)
