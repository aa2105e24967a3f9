"""Detection of movements enrolled from three examples, at other tempos and angles and in real videos.

python -m benchmarks.movements DATA
"""

import sys
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks.harness.frame_sequences import (
    TrackedFrames,
    read_video_frames,
    render_capture_frames,
    track_frames,
)
from benchmarks.harness.motion_capture import MotionCapture
from stagefx.core.observations import ACCEPTANCE_THRESHOLD
from stagefx.recognition.motion_features import FixedRateResampler
from stagefx.recognition.movement_matcher import MovementMatcher
from stagefx.recognition.pose_features import pack_body_keypoints
from stagefx.storage.formats.pose_file import PoseExample, PoseLibrary
from stagefx.training.enrollment.movements import calibrate_movements, trim_still_samples

PHRASE_S, END_TOLERANCE_S = 3.0, 1.0
PHRASE_STARTS = (0.25, 0.6)
"""As fractions of a capture or a video."""
ENROLLMENT_CONDITIONS = ((0.9, -10), (1.0, 0), (1.1, 10))
TRIALS = ((0.7, 0), (1.4, 0), (1.0, 20), (1.0, -40))
"""Tempo and camera angle."""
VIDEO_NAMES = ("phone_dance", "run_in_place", "silhouette_on_projection")


def create_example(name: str, tracked_frames: TrackedFrames) -> PoseExample:
    """Return the example of the movement `name` that `tracked_frames` shows."""
    resampler = FixedRateResampler()
    samples = [
        sample
        for at_s, performers in tracked_frames
        for performer in performers
        for sample in resampler.resample_frame(pack_body_keypoints(performer), at_s)
    ]
    return PoseExample(name, name, trim_still_samples(np.array(samples)))


def find_matches(movements: PoseLibrary, tracked_frames: TrackedFrames) -> list[tuple[str, int]]:
    """Return the name and frame index of each match of `movements` in `tracked_frames`.

    As with a cue, a movement must be released before it can match again.
    """
    matcher, last_s, matches = MovementMatcher(movements), {}, []
    for frame_index, (at_s, performers) in enumerate(tracked_frames):
        for match in matcher.match_performers(performers, at_s).values():
            if match.score >= ACCEPTANCE_THRESHOLD:
                matches += [(match.name, frame_index)] * (at_s - last_s.get(match.name, -np.inf) > 0.5)
                last_s[match.name] = at_s
    return matches


def select_phrase_spans(name: str, duration_s: float) -> dict[str, tuple[float, float]]:
    """Return the phrases to enrol from the recording `name` of `duration_s`."""
    return {f"{name} {n}": (s * duration_s, s * duration_s + PHRASE_S) for n, s in enumerate(PHRASE_STARTS)}


def report_trial(
    trial: str,
    movements: PoseLibrary,
    spans: dict[str, tuple[float, float]],
    runs: Sequence[tuple[str, Sequence[float], TrackedFrames]],
) -> None:
    """Print the detections of `movements` in `runs` under the label `trial`, against the true `spans`.

    A phrase can recur within its own style, so only a match in another style is certainly false.
    """
    detected_names, same_style_count, other_style_count, start_s = set(), 0, 0, time.perf_counter()
    for source, times_s, tracked_frames in runs:
        for name, frame in find_matches(movements, tracked_frames):
            if name.startswith(source) and abs(times_s[frame] - spans[name][1]) <= END_TOLERANCE_S:
                detected_names.add(name)
            elif name.split("/")[0] == source.split("/")[0]:
                same_style_count += 1
            else:
                other_style_count += 1
    frame_ms = (
        1000 * (time.perf_counter() - start_s) / sum(len(tracked_frames) for *_, tracked_frames in runs)
    )
    minutes = sum(tracked_frames[-1][0] for *_, tracked_frames in runs) / 60
    print(
        f"{trial:28}{len(detected_names):5} of {len(spans):<4}"
        f"{same_style_count:10}{other_style_count:13}{minutes:9.1f}{frame_ms:9.2f}"
    )


def benchmark_motion_capture(directory: Path) -> None:
    """Enrol phrases from the BVH files in `directory`, and detect them at other tempos and angles."""
    captures = {
        f"{path.parent.name}/{path.stem}": MotionCapture(path) for path in sorted(directory.rglob("*.bvh"))
    }
    spans, examples = {}, []
    for source, capture in captures.items():
        for name, span in select_phrase_spans(source, capture.duration_s).items():
            spans[name] = span
            for seed, condition in enumerate(ENROLLMENT_CONDITIONS):
                examples.append(
                    create_example(
                        name, track_frames(render_capture_frames(capture, *condition, seed, span)[1])
                    )
                )
    movements, _ = calibrate_movements(examples)
    for seed, (tempo, yaw_deg) in enumerate(TRIALS, len(ENROLLMENT_CONDITIONS)):
        dances = {
            source: render_capture_frames(capture, tempo, yaw_deg, seed)
            for source, capture in captures.items()
        }
        runs = [
            (source, times_s, track_frames(timed_frames))
            for source, (times_s, timed_frames) in dances.items()
        ]
        report_trial(f"capture, x{tempo}, {yaw_deg} degrees", movements, spans, runs)


def benchmark_videos(video_paths: Sequence[Path]) -> None:
    """Enrol one example from each of `video_paths`, and detect it with a new tempo, light and side."""
    spans, examples = {}, []
    for video_path in video_paths:
        tracked_frames = track_frames(read_video_frames(video_path))
        for name, (start_s, end_s) in select_phrase_spans(
            f"{video_path.stem}/", tracked_frames[-1][0]
        ).items():
            spans[name] = start_s, min(end_s, tracked_frames[-1][0])
            examples.append(
                create_example(name, [frame for frame in tracked_frames if start_s <= frame[0] <= end_s])
            )
    movements, _ = calibrate_movements(examples)
    for tempo, light in ((0.7, "dim"), (1.4, "blue")):
        tracks = {
            video_path: track_frames(read_video_frames(video_path, tempo, light, mirrored=True))
            for video_path in video_paths
        }
        runs = [
            (f"{video_path.stem}/", [tempo * at_s for at_s, _ in tracked_frames], tracked_frames)
            for video_path, tracked_frames in tracks.items()
        ]
        report_trial(f"clips, x{tempo}, {light}, mirrored", movements, spans, runs)


def main(data_directory: Path) -> None:
    print(f"{'':28}   spotted    own style  other style  minutes  ms/frame")
    benchmark_motion_capture(data_directory / "bvh")
    benchmark_videos([data_directory / f"video/solo/{name}.mp4" for name in VIDEO_NAMES])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
