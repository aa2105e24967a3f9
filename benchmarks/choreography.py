"""Choreography following under each disturbance: the share of marks that would fire on time, and wrongly."""

import argparse
import csv
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.harness.frame_sequences import read_video_frames, render_capture_frames
from benchmarks.harness.joint_recordings import (
    KEY,
    JointRecording,
    create_reference,
    follow_recording,
    track_recording,
)
from benchmarks.harness.motion_capture import MotionCapture
from stagefx.choreography.reference import ChoreographyReference
from stagefx.core.arrays import FloatArray
from stagefx.cues.choreography.marks import ChoreographyMark

FPS = 30
MARK_INTERVAL_S = 0.5
ON_TIME_S, WRONG_S = 0.25, 1.0
RECOVERY_S = 4.0
"""The delay before marks are scored, after a recording starts in mid-piece or is cut."""
DRAWN_SPAN_S = (0, 15)


class Trial(NamedTuple):
    """A performance to follow, with its reference and each frame's true position."""

    disturbance: str
    reference: ChoreographyReference
    recording: JointRecording
    positions_s: FloatArray
    """The true position in the reference for each frame of `recording`; NaN where no mark is scored."""


def retime_recording(
    recording: JointRecording, positions_s: FloatArray, source_times_s: FloatArray
) -> tuple[JointRecording, FloatArray]:
    """Return `recording` and `positions_s` with a frame for each of `source_times_s`, at `FPS`."""
    indexes = recording.times_s.searchsorted(source_times_s).clip(max=len(recording.times_s) - 1)
    return JointRecording(np.arange(len(indexes)) / FPS, recording.joints[indexes]), positions_s[indexes]


def generate_timing_perturbations(
    reference: ChoreographyReference, recording: JointRecording, positions_s: FloatArray, scale: float
) -> Iterator[Trial]:
    """Yield trials on `reference` that retime `recording` and its ground truth `positions_s`.

    `scale` is the ratio of the recording's duration to the reference's.
    """
    end_s = recording.times_s[-1]
    whole_s = np.arange(0, end_s, 1 / FPS)
    for name, tempo in (("half tempo", 0.5), ("double tempo", 2)):
        yield Trial(
            name,
            reference,
            *retime_recording(recording, positions_s, np.arange(0, end_s, tempo * scale / FPS)),
        )
    paused_s = np.sort(np.concatenate([whole_s, np.repeat([0.4 * end_s, 0.7 * end_s], 4 * FPS)]))
    yield Trial("two pauses of 4 s", reference, *retime_recording(recording, positions_s, paused_s))
    yield Trial(
        "10 s wait before the start",
        reference,
        *retime_recording(recording, positions_s, np.r_[np.zeros(10 * FPS), whole_s]),
    )

    hidden, hidden_positions_s = retime_recording(recording, positions_s, whole_s)
    is_hidden = np.abs(whole_s - 0.6 * end_s) < 1.5
    hidden.joints[is_hidden], hidden_positions_s[is_hidden] = np.nan, np.nan
    yield Trial("dancer lost for 3 s", reference, hidden, hidden_positions_s)

    for name, left_s in (("start in mid-piece", 0), ("a quarter cut out", 0.35 * end_s)):
        resumed_s = left_s + 0.25 * end_s
        kept_s = whole_s[(whole_s < left_s) | (whole_s >= resumed_s)]
        cut, cut_positions_s = retime_recording(recording, positions_s, kept_s)
        cut_positions_s[(kept_s >= resumed_s) & (kept_s < resumed_s + RECOVERY_S)] = np.nan
        yield Trial(name, reference, cut, cut_positions_s)


def generate_video_trials(data_directory: Path) -> Iterator[Trial]:
    """Yield trials on the recording pairs in `data_directory`, by different dancers and aligned by audio."""
    with (data_directory / "takes/alignment.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    other_dances = [
        track_recording(read_video_frames(data_directory / f"video/solo/{name}_solo.mp4"))
        for name in ("kathak", "yakshagana")
    ]
    for row in rows:
        directory, scale = data_directory / "takes" / row["group"], float(row["scale"])
        reference = create_reference(track_recording(read_video_frames(directory / "a.mp4")))
        variants = {"as filmed": {}, "mirrored": {"mirrored": True}, "blue light": {"light": "blue"}}
        for name, options in variants.items():
            recording = track_recording(read_video_frames(directory / "b.mp4", **options))
            positions_s = (recording.times_s - float(row["offset_s"])) / scale
            positions_s[(positions_s < float(row["start_s"])) | (positions_s > float(row["end_s"]))] = np.nan
            yield Trial(name, reference, recording, positions_s)
            if not options:
                yield from generate_timing_perturbations(reference, recording, positions_s, scale)
        for recording in other_dances:
            yield Trial("another dance", reference, recording, np.full(len(recording.times_s), np.nan))


def generate_rendered_trials(data_directory: Path) -> Iterator[Trial]:
    """Yield trials on the captures in `data_directory`, each rendered with its own costume and timing."""
    for path in sorted(data_directory.glob("bvh/indian/*.bvh")):
        capture = MotionCapture(path)
        reference_capture_s, timed_frames = render_capture_frames(capture, 1, 0, 0, DRAWN_SPAN_S)
        run_through = track_recording(timed_frames)
        for seed, (name, yaw_deg) in enumerate(
            (("drawn: understudy and costume", 0), ("drawn: also 20° aside", 20)), 1
        ):
            capture_s, timed_frames = render_capture_frames(capture, 1, yaw_deg, seed, DRAWN_SPAN_S)
            positions_s = np.interp(capture_s, reference_capture_s, run_through.times_s)
            positions_s[positions_s < 2] = np.nan
            yield Trial(name, create_reference(run_through), track_recording(timed_frames), positions_s)


def generate_ensemble_trials(data_directory: Path) -> Iterator[Trial]:
    """Yield trials on the unison duets in `data_directory`. Each enrols one of the two dancers."""
    for name in ("bharatanatyam_duet", "studio_duet"):
        duet = track_recording(read_video_frames(data_directory / f"video/group/{name}.mp4"), 2)
        reference = create_reference(JointRecording(duet.times_s, duet.joints[:, :1]))
        positions_s = np.where(duet.times_s < 2, np.nan, duet.times_s)
        yield Trial(
            "duet: the other dancer", reference, JointRecording(duet.times_s, duet.joints[:, 1:]), positions_s
        )
        yield Trial("duet: both dancers", reference, duet, positions_s)


def score_trial(trial: Trial) -> Iterator[tuple[float, float]]:
    """Yield the due time and the fire time of each mark of `trial`, with NaN for one that does not occur."""
    estimates, times_s = follow_recording(trial.reference, trial.recording), trial.recording.times_s
    confident = [
        (at_s, estimate) for at_s, estimate in zip(times_s, estimates, strict=True) if estimate.is_confident
    ]
    before, after = trial.positions_s[:-1], trial.positions_s[1:]
    for mark_s in np.arange(1, trial.reference.duration_s, MARK_INTERVAL_S).tolist():
        mark = ChoreographyMark(KEY, mark_s, 0.0, None)
        due_s = times_s[1:][(before < mark_s) & (mark_s <= after)]
        fired_s = next((at_s for at_s, estimate in confident if mark.is_current(estimate)), np.nan)
        if len(due_s) or trial.disturbance == "another dance":
            yield due_s[0] if len(due_s) else np.nan, fired_s


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data_directory, results = parser.parse_args().data, defaultdict(list)
    for generate_trials in (generate_video_trials, generate_rendered_trials, generate_ensemble_trials):
        for trial in generate_trials(data_directory):
            results[trial.disturbance] += score_trial(trial)
    print(f"{'disturbance':<32}{'marks':>6}{'on time':>9}{'unfired':>9}{'wrong':>7}")
    for name, pairs in results.items():
        due_s, fired_s = np.array(pairs).T
        errors_s, is_unfired = np.abs(fired_s - due_s), np.isnan(fired_s)
        wrong_count = np.count_nonzero(~is_unfired & ~(errors_s <= WRONG_S))
        print(
            f"{name:<32}{len(pairs):>6}{np.mean(errors_s <= ON_TIME_S):>9.0%}"
            f"{is_unfired.mean():>9.0%}{wrong_count:>7}"
        )


if __name__ == "__main__":
    main()
