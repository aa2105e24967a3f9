"""Milliseconds a frame of following against an hour-long piece, while locked on and while searching."""

import argparse
import time
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.harness.frame_sequences import read_video_frames
from benchmarks.harness.joint_recordings import KEY, JointRecording, read_kinect_recording, track_recording
from stagefx.choreography.follower import ChoreographyFollower
from stagefx.choreography.reference import ChoreographyReference, build_reference
from stagefx.core.choreography import MIN_CONFIDENCE, SAMPLE_RATE_HZ

HOUR_SAMPLE_COUNT = 3600 * SAMPLE_RATE_HZ
REPEAT_COUNT = 5


def time_frames(name: str, reference: ChoreographyReference, recording: JointRecording) -> None:
    """Print as `name` the frame time and confidence of following `recording` against `reference`."""
    times_ms, confidences = np.zeros((REPEAT_COUNT, len(recording.joints))), np.zeros(len(recording.joints))
    for repeat_ms in times_ms:
        follower = ChoreographyFollower(KEY, reference)
        for index, at_s in enumerate(recording.times_s.tolist()):
            start_s = time.perf_counter()
            confidences[index] = follower.process_frame(recording.joints[index], at_s).confidence
            repeat_ms[index] = 1000 * (time.perf_counter() - start_s)
    means_ms, confident_s = times_ms.mean(axis=1), recording.times_s[confidences >= MIN_CONFIDENCE]
    print(
        f"{name:<24}mean {np.median(means_ms):.2f} ms ({means_ms.min():.2f} to {means_ms.max():.2f}),"
        f" p99 {np.percentile(times_ms, 99):.2f} ms; confident in {len(confident_s)} of {len(confidences)}"
        f" frames, from {confident_s.min(initial=np.inf):.1f} s"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data_directory = parser.parse_args().data
    run_through, recording = (
        track_recording(read_video_frames(data_directory / f"takes/kpop_home/{name}.mp4")) for name in "ab"
    )
    other_dance = track_recording(read_video_frames(data_directory / "video/solo/yakshagana_solo.mp4"))
    piece = run_through.resample_joints()
    adavus = np.concatenate(
        [read_kinect_recording(path).resample_joints() for path in sorted(data_directory.glob("adavu/*.npz"))]
    )
    filler = np.resize(adavus, (HOUR_SAMPLE_COUNT - len(piece), *adavus.shape[1:]))
    hour = np.concatenate([piece, filler])
    with threadpool_limits(1):  # As in the vision process.
        start_s = time.perf_counter()
        opening = build_reference(hour)
        print(f"Loading an hour takes {time.perf_counter() - start_s:.1f} s")
        time_frames("the opening", opening, recording)
        time_frames(
            "a start at 40 minutes",
            build_reference(np.roll(hour, 2400 * SAMPLE_RATE_HZ, axis=0)),
            recording,
        )
        time_frames("another dance", opening, other_dance)


if __name__ == "__main__":
    main()
