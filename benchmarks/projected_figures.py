"""Whether the projector's copy of a dancer is tracked as a performer, and whether the dancer still is.

python -m benchmarks.projected_figures VIDEO:FIRST_FRAME...

Each video's dancer is cut out and placed before a simulated screen, which shows an effect that the real
vision and projector code derive from the same camera. She vanishes after 2 s, as when her light goes out.
"""

import sys
from collections.abc import Iterable, Sequence
from contextlib import closing
from itertools import islice, product
from pathlib import Path

import cv2
import numpy as np

from stagefx.camera.video_reader import VideoReader
from stagefx.core.observations import VisionRequirements
from stagefx.core.performer import Performer
from stagefx.core.projector_state import EffectState
from stagefx.perception.frame_loop import FrameLoop
from stagefx.show.schema.vision import VisionSettings
from support.projection_feedback import FRAME_SIZE, StageLayer, run_feedback_loop

FPS = 25
PRESENT_FRAME_COUNT, ABSENT_FRAME_COUNT = 50, 25
MAX_CENTER_ERROR = 0.05
"""A performer whose torso is farther than this from the dancer's, in fractions of the frame, is a copy."""
TORSO_JOINTS = [11, 12, 23, 24]
EMPTY_LAYER = StageLayer(np.zeros((*FRAME_SIZE[::-1], 3), np.uint8), np.zeros(FRAME_SIZE[::-1], np.float32))


def locate_torso(performer: Performer) -> np.ndarray:
    """Return the centre of the torso of `performer`, in fractions of the frame."""
    return performer.keypoints.fractions[TORSO_JOINTS, :2].mean(axis=0)


def cut_out_dancer(path: Path, first_frame: int) -> list[tuple[StageLayer, np.ndarray | None]]:
    """Return the layer and torso centre of the dancer in each frame of `path` from `first_frame`."""
    frame_loop = FrameLoop([], VisionSettings(threads=1), VisionRequirements(silhouette=True))
    results = []
    with closing(VideoReader(path).read_frames()) as frames:
        for index, frame in enumerate(islice(frames, first_frame, first_frame + PRESENT_FRAME_COUNT)):
            scale = FRAME_SIZE[1] / frame.image.shape[0]
            placement = np.array(
                ((scale, 0, (FRAME_SIZE[0] - scale * frame.image.shape[1]) / 2), (0, scale, 0))
            )
            image = cv2.warpAffine(frame.image, placement, FRAME_SIZE)
            performer = next(iter(frame_loop.process_image(image, index / FPS).performers), None)
            if performer is None or (silhouette := performer.silhouette) is None:
                results.append((EMPTY_LAYER, None))
                continue
            mask = cv2.warpAffine(
                silhouette.mask, silhouette.mask_to_frame * np.array(FRAME_SIZE)[:, None], FRAME_SIZE
            )
            results.append((StageLayer(image, mask / np.float32(255)), locate_torso(performer)))
    return results + [(EMPTY_LAYER, None)] * ABSENT_FRAME_COUNT


def count_frames(results: Iterable[Sequence[Performer]], centers: Sequence[np.ndarray | None]) -> np.ndarray:
    """Return how many frames of `results` have the dancer at `centers`, and how many have anyone else."""
    counts = np.zeros(2, int)
    for performers, center in zip(results, centers, strict=True):
        has_dancer = center is not None and any(
            np.linalg.norm(locate_torso(performer) - center) < MAX_CENTER_ERROR for performer in performers
        )
        counts += (has_dancer, len(performers) > has_dancer)
    return counts


def main(arguments: Sequence[str]) -> None:
    clips = [
        cut_out_dancer(Path(path), int(index))
        for path, _, index in (text.rpartition(":") for text in arguments)
    ]
    dancer_count = sum(center is not None for clip in clips for _, center in clip)
    print(f"[frames with the dancer, of {dancer_count}; frames with a copy, of {sum(map(len, clips))}]")
    for name, is_calibrated, max_performers in product(("silhouette", "live"), (False, True), (1, 2)):
        totals = np.zeros((2, 2), int)
        for clip, has_filter in product(clips, (False, True)):
            layers, centers = zip(*clip, strict=True)
            loop = run_feedback_loop(
                layers, FPS, EffectState(name, 1), max_performers, is_calibrated, has_filter
            )
            totals[int(has_filter)] += count_frames((performers for _, performers in loop), centers)
        setting = f"{name}, {'' if is_calibrated else 'un'}calibrated, performers {max_performers}"
        print(f"{setting:42} no filter {totals[0]}, filter {totals[1]}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
