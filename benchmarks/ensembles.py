"""Identity switches and time per frame, on synthetic dancers and on the videos in DATA/video/group.

python -m benchmarks.ensembles [DATA]
"""

import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from stagefx.camera.video_reader import VideoReader
from stagefx.core.arrays import FloatArray, ImageArray
from stagefx.core.joints import LIMB_JOINTS
from stagefx.core.performer import Performer, PixelKeypoints
from stagefx.demo.synthetic.dancer_renderer import COSTUMES, DancerView
from stagefx.demo.synthetic.frames import SyntheticDancer, render_frame, render_studio_backdrop
from stagefx.demo.synthetic.poses import POSES, REST, DanceStep, SyntheticDance
from stagefx.vision.tracking.tracker import PerformerTracker

FPS, DURATION_S, HEIGHT = 30, 10, 0.3
SIZE = (1920, 1080)
MATCH_DISTANCE_PX = 0.1 * HEIGHT * SIZE[1]

CROSSING_S = {"studio_duet": (4.8, 6.2)}
"""The interval in which a duet swaps sides, model-labelled from its frames. The other duet has none."""

IdentifyPerformers = Callable[[list[Performer[PixelKeypoints]]], dict[int, Performer[PixelKeypoints]]]
Scene = Iterator[tuple[float, ImageArray, IdentifyPerformers]]


def render_ensemble_scene(count: int, same_costume: bool) -> Scene:
    """Yield frames of `count` dancers who swap positions and back, dressed identically if `same_costume`."""
    gap, names, dancers = min(0.3, 0.88 / count), [*POSES] * 3, []
    for dancer_index, costume in zip(range(count), COSTUMES.values(), strict=False):
        travel = gap * (-1) ** dancer_index
        steps = [
            *(
                DanceStep(REST, 0, 1.5),
                DanceStep(names[dancer_index], 0.6, 0.4),
                DanceStep(REST, 2.5, 0.3, travel=travel),
            ),
            *(
                DanceStep(names[dancer_index + 1], 0.6, 0.4),
                DanceStep(names[dancer_index + 3], 1.5, 0.5, travel=-travel),
                DanceStep(REST),
            ),
        ]
        view = DancerView(
            0.5 + gap * (dancer_index - (count - 1) / 2), 0.9 - 0.03 * (dancer_index % 2), HEIGHT
        )
        dancers.append(
            SyntheticDancer(SyntheticDance(steps), view, COSTUMES["saffron"] if same_costume else costume)
        )
    backdrop = render_studio_backdrop(*SIZE)
    for index in range(FPS * DURATION_S):
        image, expected_joints = render_frame(backdrop, dancers, index / FPS)
        yield index / FPS, image, partial(identify_by_joints, expected_joints)


def read_duet_scene(video_path: Path) -> Scene:
    """Yield the frames of `video_path`, with identities from the dancers' order outside the crossing."""
    meet_s, part_s = CROSSING_S.get(video_path.stem, (np.inf, np.inf))
    for frame in VideoReader(video_path):
        order = (0, 1) if frame.at_s < meet_s else (1, 0) if frame.at_s > part_s else ()
        yield frame.at_s, frame.image, partial(identify_by_order, order)


def identify_by_order(
    order: tuple[int, ...], performers: list[Performer[PixelKeypoints]]
) -> dict[int, Performer[PixelKeypoints]]:
    """Return `performers` by dancer index, given that `order` lists the dancers from left to right."""
    left_to_right = sorted(
        performers, key=lambda performer: performer.keypoints.pixels[LIMB_JOINTS, 0].mean()
    )
    return dict(zip(order, left_to_right, strict=True)) if len(performers) == len(order) else {}


def identify_by_joints(
    expected_joints: list[FloatArray], performers: list[Performer[PixelKeypoints]]
) -> dict[int, Performer[PixelKeypoints]]:
    """Return `performers` by the index of their `expected_joints`, omitting any ambiguous one."""
    matches = {}
    for performer in performers:
        centroid = performer.keypoints.pixels[LIMB_JOINTS, :2].mean(axis=0)
        distances_px = np.array(
            [np.linalg.norm(joints[LIMB_JOINTS].mean(axis=0) - centroid) for joints in expected_joints]
        )
        if distances_px.min() < MATCH_DISTANCE_PX and (distances_px < 2.5 * MATCH_DISTANCE_PX).sum() == 1:
            matches[int(distances_px.argmin())] = performer
    return matches


def measure_scene(name: str, count: int, scene: Scene) -> None:
    """Track `count` performers through `scene`, and print the identity errors and cost under `name`."""
    tracker, costs_ms, tracked_fractions, all_found_s = PerformerTracker(count), [], [], np.nan
    numbers_by_dancer: dict[int, int] = {}
    dancers_by_track: dict[int, int] = {}
    switch_count = handover_count = 0
    for at_s, image, identify in scene:
        start_s = time.perf_counter()
        performers = tracker.track_frame(image, at_s)
        costs_ms.append(1000 * (time.perf_counter() - start_s))
        tracked_fractions.append(len(performers) / count)
        if len(performers) == count:
            all_found_s = np.fmin(all_found_s, at_s)
        for dancer, performer in identify(performers).items():
            switch_count += numbers_by_dancer.get(dancer, performer.number) != performer.number
            handover_count += dancers_by_track.get(performer.track_id, dancer) != dancer
            numbers_by_dancer[dancer], dancers_by_track[performer.track_id] = performer.number, dancer
    median_ms, percentile_95_ms = np.percentile(costs_ms, (50, 95))
    print(
        f"{name:26}{count:7}{all_found_s:11.2f}{np.mean(tracked_fractions):9.0%}{switch_count:10}{handover_count:11}"
        f"{len(dancers_by_track):8}{median_ms:11.1f}{percentile_95_ms:9.1f}",
        flush=True,
    )


def main(data_directory: Path | None) -> None:
    print("A switch is a dancer whose number changes. A handover is a track, and so a hold, changing dancer.")
    print(f"{'':26} people  all in, s  tracked  switches  handovers  tracks  median ms  95th ms")
    for count in (1, 2, 4, 8):
        measure_scene("drawn, own costumes", count, render_ensemble_scene(count, same_costume=False))
    for count in (2, 4, 8):
        measure_scene("drawn, one costume", count, render_ensemble_scene(count, same_costume=True))
    for video_path in sorted((data_directory / "video/group").glob("*.mp4")) if data_directory else ():
        measure_scene(video_path.stem, 2, read_duet_scene(video_path))


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else None)
