"""Tracking of two dancers who touch or cross, in duets composited from filmed and drawn solos.

python -m benchmarks.partners DATA
"""

import sys
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from benchmarks.harness.composited_duets import (
    FPS,
    HEIGHT_PX,
    SESSION_CONFIG,
    SIZE,
    DancerLayer,
    composite_duet,
    extract_filmed_layers,
    render_drawn_layers,
)
from benchmarks.harness.table import print_table
from stagefx.core.arrays import FloatArray, ImageArray
from stagefx.core.joints import LIMB_JOINTS, MIRRORED_JOINTS
from stagefx.vision.tracking.tracker import PerformerTracker

GAPS_BY_PATH = {
    "touch": (0.9, 0.8, 0.35, 0.25, 0.2, 0.3, 0.25, 0.8),
    "cross": (0.9, 0.8, 0.35, 0.1, -0.1, -0.3, -0.6, -0.8),
}
FILMED_PAIRS = {
    "k-pop": (("takes/kpop_home/a.mp4", 200), ("takes/kpop_home/b.mp4", 300)),
    "sattriya, street": (("video/solo/sattriya_solo.mp4", 30), ("takes/street_halfspeed/b.mp4", 300)),
    "baduanjin": (("takes/baduanjin_2/b.mp4", 300), ("takes/baduanjin_2/a.mp4", 250)),
    "sattriya twice": (("video/solo/sattriya_solo.mp4", 230), ("video/solo/sattriya_solo.mp4", 120)),
}
DRAWN_PAIRS = {
    "salsa": (("bvh/salsa/05.bvh", "crimson", 100), ("bvh/salsa/10.bvh", "teal", 100)),
    "salsa, one costume": (("bvh/salsa/12.bvh", "saffron", 100), ("bvh/salsa/05.bvh", "saffron", 250)),
}
CONTACT_DISTANCE_PX = 0.5 * HEIGHT_PX
MAX_JOINT_ERROR_PX = 0.1 * HEIGHT_PX
MIN_CONFIDENCE = 0.5
MIN_MERGED_JOINT_COUNT = 2
OUTCOMES = ("correct", "merged", "wrong", "hidden", "lost")

type Duet = Iterable[tuple[ImageArray, Sequence[DancerLayer]]]


def measure_joint_errors(keypoints: FloatArray, layer: DancerLayer) -> FloatArray:
    """Return the distance of each limb joint in `keypoints` from that of `layer`, on its nearer side."""
    candidates = np.array([layer.joints[LIMB_JOINTS], layer.joints[[*MIRRORED_JOINTS]][LIMB_JOINTS]])
    return np.linalg.norm(candidates - keypoints[LIMB_JOINTS, :2], axis=2).min(axis=0)


def classify_body(keypoints: FloatArray, layers: Sequence[DancerLayer]) -> tuple[int, str]:
    """Return the index in `layers` of the dancer nearest to `keypoints`, and the body's outcome.

    Among its confident joints that are far from that dancer's, a merged body has two on the partner, and a
    wrong one has two anywhere.
    """
    errors_px = np.array([measure_joint_errors(keypoints, layer) for layer in layers])
    dancer_index = int(errors_px.mean(axis=1).argmin())
    is_wrong = (errors_px[dancer_index] > MAX_JOINT_ERROR_PX) & (keypoints[LIMB_JOINTS, 2] >= MIN_CONFIDENCE)
    columns, rows = np.clip(keypoints[LIMB_JOINTS, :2].astype(int), 0, np.subtract(SIZE, 1)).T
    is_on_partner = layers[1 - dancer_index].alpha[rows, columns] > 0
    if (is_wrong & is_on_partner).sum() >= MIN_MERGED_JOINT_COUNT:
        return dancer_index, "merged"
    return dancer_index, "wrong" if is_wrong.sum() >= MIN_MERGED_JOINT_COUNT else "correct"


def count_outcomes(duet: Duet) -> Counter[str]:
    """Return the number of each of `OUTCOMES` during contact in `duet`, and the other totals."""
    tracker, counts = PerformerTracker(2, session_config=SESSION_CONFIG), Counter[str]()
    dancers_by_track: dict[int, int] = {}
    numbers_by_dancer: dict[int, int] = {}
    for index, (image, layers) in enumerate(duet):
        start_cpu_s = time.process_time()
        performers = tracker.track_frame(image, index / FPS)
        counts.update(frames=1, cpu_us=round(1e6 * (time.process_time() - start_cpu_s)))
        front_x, rear_x = (layer.joints[LIMB_JOINTS, 0].mean() for layer in layers)
        is_contact = abs(front_x - rear_x) < CONTACT_DISTANCE_PX
        for performer in performers:
            dancer_index, outcome = classify_body(performer.keypoints.pixels, layers)
            counts["handovers"] += dancers_by_track.get(performer.track_id, dancer_index) != dancer_index
            dancers_by_track[performer.track_id] = dancer_index
            if is_contact:
                counts[outcome] += 1
                confidences = performer.keypoints.pixels[LIMB_JOINTS, 2]
                counts["confident"] += int((confidences >= MIN_CONFIDENCE).sum())
            else:
                counts["switches"] += (
                    numbers_by_dancer.get(dancer_index, performer.number) != performer.number
                )
                numbers_by_dancer[dancer_index] = performer.number
        if is_contact:
            hidden_count = len(tracker.hidden_numbers)
            counts.update(bodies=2, hidden=hidden_count, lost=2 - len(performers) - hidden_count)
    return counts


def format_row(name: str, counts: Counter[str]) -> tuple[object, ...]:
    """Return the table row `name` for `counts`."""
    return (
        name,
        *(100 * counts[outcome] / counts["bodies"] for outcome in OUTCOMES),
        100 * counts["confident"] / (counts["bodies"] * len(LIMB_JOINTS)),
        counts["handovers"],
        counts["switches"],
        counts["cpu_us"] / 1000 / counts["frames"],
    )


def load_pairs(data_directory: Path) -> Iterator[tuple[str, list[list[DancerLayer]]]]:
    """Yield the name and both dancers' layers of each pair, from the solos in `data_directory`."""
    for name, clips in FILMED_PAIRS.items():
        yield name, [extract_filmed_layers(data_directory / path, start) for path, start in clips]
    for name, captures in DRAWN_PAIRS.items():
        yield (
            name,
            [render_drawn_layers(data_directory / path, costume, start) for path, costume, start in captures],
        )


def main(data_directory: Path) -> None:
    counts_by_duet = {
        f"{name}: {path}": count_outcomes(composite_duet(front_layers, rear_layers, gaps))
        for name, (front_layers, rear_layers) in load_pairs(data_directory)
        for path, gaps in GAPS_BY_PATH.items()
    }
    counts_by_duet["all"] = sum(counts_by_duet.values(), Counter[str]())
    print("A handover is a track that changes dancer. A switch is a dancer whose number changes.")
    percentages = (f"{name} %" for name in (*OUTCOMES, "confident joints"))
    print_table(
        ("duet", *percentages, "handovers", "switches", "CPU ms a frame"),
        [format_row(name, counts) for name, counts in counts_by_duet.items()],
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
