"""Counts false fires in videos and motion captures with no enrolled pose, mirrored, relit and retimed.

python -m benchmarks.false_fires DATA [FIRST_SEED]

It counts again with the first condition of each dance as a run-through, on the other conditions.
"""

import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from benchmarks.harness.datasets import enroll_images, shuffle_labeled_images
from benchmarks.harness.frame_sequences import (
    TimedFrames,
    TrackedFrames,
    apply_lighting,
    read_video_frames,
    render_capture_frames,
    track_frames,
)
from benchmarks.harness.motion_capture import MotionCapture
from benchmarks.harness.table import print_table
from stagefx.core.arrays import FloatArray
from stagefx.core.observations import FrameObservation
from stagefx.core.performer import Performer
from stagefx.recognition.held_shapes import HeldShapeCollector
from stagefx.recognition.keypoint_filter import KeypointFilter
from stagefx.recognition.motion_gate import MotionGatedMatcher
from stagefx.recognition.pose_matcher import PoseMatcher
from stagefx.rehearsal.example_check import find_trigger_fires
from stagefx.rehearsal.simulation import RehearsalFiredRecord
from stagefx.storage.formats.pose_file import NO_POSE_LABEL, PoseExample, PoseLibrary
from stagefx.training.enrollment.held_frames import select_negative_examples
from stagefx.training.example_video import VideoSample

ENROLLMENT_COUNT = 20
CONDITIONS = ((1.0, "studio", 0), (0.7, "dim", 180), (1.4, "blue", 30), (0.85, "red", -40))
"""Tempo, light, and the camera's angle on a capture. At any angle but 0, a video is mirrored."""


def iterate_performances(path: Path) -> Iterator[tuple[str, TimedFrames]]:
    """Yield a description and the frames of the video or capture `path` in each of `CONDITIONS`."""
    for seed, (tempo, light, yaw_deg) in enumerate(CONDITIONS):
        if path.suffix == ".bvh":
            frames = enumerate(render_capture_frames(MotionCapture(path), tempo, yaw_deg, seed)[1])
            timed_frames: TimedFrames = (
                (at_s, apply_lighting(image, light, index)) for index, (at_s, image) in frames
            )
        else:
            timed_frames = read_video_frames(path, tempo, light, mirrored=bool(yaw_deg))
        yield f"{path.parent.name}/{path.stem}, x{tempo}, {light}", timed_frames


def extract_negatives(run_through: TrackedFrames) -> tuple[FloatArray, list[PoseExample]]:
    """Return the held shapes of `run_through`, and its examples as a clip in `_none`."""
    keypoint_filter, collector, samples = KeypointFilter(), HeldShapeCollector(), []
    for at_s, performers in run_through:
        keypoints_by_track = keypoint_filter.filter_performers(performers, at_s)
        collector.add_frame(keypoints_by_track, at_s)
        samples.append(VideoSample(at_s, list(keypoints_by_track.values())))
    examples = [
        PoseExample(NO_POSE_LABEL, "", frame) for frame in select_negative_examples(samples[::2], None)
    ]
    return collector.stack_shapes(), examples


def find_fires(poses: PoseLibrary, tracked_frames: TrackedFrames) -> list[RehearsalFiredRecord]:
    """Return the fires in `tracked_frames` of a trigger at default settings on each of `poses`."""
    matcher = MotionGatedMatcher(PoseMatcher(poses))

    def iterate_observations() -> Iterator[FrameObservation]:
        for at_s, performers in tracked_frames:
            matches = matcher.match_performers(performers, at_s)
            subjects = (Performer(1, track_id, (0, 0), None, (match,)) for track_id, match in matches.items())
            yield FrameObservation(at_s, tuple(subjects))

    return find_trigger_fires(poses.thresholds, "body", iterate_observations())


def count_fires(
    enrollments: Sequence[PoseLibrary],
    performances: Sequence[tuple[str, TrackedFrames]],
    performer_count: int,
) -> Iterator[tuple[str, float, int]]:
    """Yield a trial's name, its dancers' minutes and its fires, for each of `performances` of one dance.

    The fires are those of all `enrollments`. Each performance has `performer_count` dancers.
    """
    held_shapes, negatives = extract_negatives(performances[0][1])
    for index, (description, tracked_frames) in enumerate(performances):
        counts = Counter[str]()
        for poses in enrollments:
            fires = find_fires(poses, tracked_frames)
            counts["all performances"] += len(fires)
            for fire in fires:
                print(f"{description}: {fire.name} at {fire.at_s:.1f} s, score {fire.score:.2f}", flush=True)
            if index:
                counts["later ones, no run-through"] += len(fires)
                for trial, library in (
                    ("later ones, taught run-through", replace(poses, held_shapes=(held_shapes,))),
                    (
                        "later ones, run-through in _none",
                        replace(poses, examples=(*poses.examples, *negatives)),
                    ),
                ):
                    # Negative examples only lower scores, so they cannot add a fire where there was none.
                    counts[trial] += len(fires and find_fires(library, tracked_frames))
        minutes = performer_count * tracked_frames[-1][0] / 60
        yield from ((trial, minutes, count) for trial, count in counts.items())


def main(data_directory: Path, first_seed: int) -> None:
    enrollments = [
        enroll_images(shuffle_labeled_images(data_directory / "yoga5", seed))
        for seed in range(first_seed, first_seed + ENROLLMENT_COUNT)
    ]
    totals: dict[str, tuple[float, int]] = {}
    for path in sorted([*data_directory.glob("video/*/*.mp4"), *data_directory.glob("bvh/*/*.bvh")]):
        if path.stem.startswith("warrior"):
            continue
        performer_count = 1 + (path.parent.name == "group")
        performances = [
            (name, track_frames(frames, performer_count)) for name, frames in iterate_performances(path)
        ]
        for trial, minutes, count in count_fires(enrollments, performances, performer_count):
            total_minutes, total_count = totals.get(trial, (0.0, 0))
            totals[trial] = total_minutes + minutes, total_count + count
    print_table(
        (f"{ENROLLMENT_COUNT} enrolments of five poses", "minutes", "fires", "an hour, each"),
        [
            (trial, minutes, count, 60 * count / minutes / ENROLLMENT_COUNT)
            for trial, (minutes, count) in totals.items()
        ],
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 11)
