"""Plots of live following beside the offline alignment, for pairs of takes that have no ground truth."""

import argparse
from collections.abc import Iterator
from itertools import groupby, pairwise
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from benchmarks.harness.frame_sequences import read_video_frames
from benchmarks.harness.joint_recordings import (
    JointRecording,
    create_reference,
    follow_recording,
    read_kinect_recording,
    track_recording,
)
from stagefx.choreography.alignment import align_recording
from stagefx.choreography.embedding import embed_samples
from stagefx.core.choreography import SAMPLE_RATE_HZ

COLUMN_COUNT = 4
AGREEMENT_S = 0.25


def generate_pairs(data_directory: Path) -> Iterator[tuple[str, JointRecording, JointRecording]]:
    """Yield a title, a run-through and a performance for each adavu and baduanjin in `data_directory`."""
    for _, paths in groupby(
        sorted(data_directory.glob("adavu/*.npz")), key=lambda path: path.stem.rpartition("_")[0]
    ):
        for first, second in pairwise(paths):
            yield (
                f"{first.stem} by {second.stem[-2:]}",
                read_kinect_recording(first),
                read_kinect_recording(second),
            )
    yield (
        "baduanjin_2",
        *(
            track_recording(read_video_frames(data_directory / f"takes/baduanjin_2/{name}.mp4"))
            for name in "ab"
        ),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("output", type=Path, help="the image to write")
    arguments = parser.parse_args()
    pairs = list(generate_pairs(arguments.data))
    row_count = -(-len(pairs) // COLUMN_COUNT)
    figure = Figure((5 * COLUMN_COUNT, 4 * row_count), layout="constrained")
    figure.suptitle(
        "Grey: similarity. Blue: offline alignment. Green and red: live position, confident and not."
    )
    figure.supxlabel("Performance, s")
    figure.supylabel("Run-through, s")
    print(f"{'pair':<32}{'confident':>10}{'of those, agreeing with the alignment':>40}")
    for index, (title, run_through, recording) in enumerate(pairs, 1):
        reference, samples = create_reference(run_through), recording.resample_joints()
        estimates, aligned_s = (
            follow_recording(reference, recording),
            align_recording(reference, samples).positions_s,
        )
        positions_s, is_confident = np.array([(each.position_s, each.is_confident) for each in estimates]).T
        sample_times_s = np.arange(len(samples)) / SAMPLE_RATE_HZ
        axes = figure.add_subplot(row_count, COLUMN_COUNT, index, title=title)
        similarities = reference.embeddings[:, 0] @ embed_samples(samples)[:, 0].T
        extent = (0, sample_times_s[-1], 0, reference.duration_s)
        axes.imshow(similarities, "Greys", vmin=0.2, vmax=1.4, origin="lower", aspect="auto", extent=extent)
        axes.plot(sample_times_s, aligned_s, ".", color="tab:blue", markersize=7, alpha=0.3)
        axes.scatter(recording.times_s, positions_s, 2, np.where(is_confident, "lime", "red"), zorder=3)
        errors_s = np.abs(positions_s - np.interp(recording.times_s, sample_times_s, aligned_s))[
            is_confident > 0
        ]
        print(f"{title:<32}{is_confident.mean():>10.0%}{np.mean(errors_s <= AGREEMENT_S):>40.0%}")
    figure.savefig(arguments.output)


if __name__ == "__main__":
    main()
