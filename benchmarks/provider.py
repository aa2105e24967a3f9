"""Milliseconds a 1080p frame for 1 and 8 drawn performers who never stand still, on the CPU or CUDA."""

import argparse
import time

import numpy as np

from stagefx.core.arrays import ImageArray
from stagefx.core.observations import VisionRequirements
from stagefx.demo.synthetic.dancer_renderer import COSTUMES, DancerView
from stagefx.demo.synthetic.frames import SyntheticDancer, render_frame, render_studio_backdrop
from stagefx.demo.synthetic.poses import POSES, DanceStep, SyntheticDance
from stagefx.inference.sessions import SessionConfig
from stagefx.vision.tracking.tracker import PerformerTracker

FRAME_COUNT, WARM_UP_FRAME_COUNT = 150, 45


def render_ensemble_frames(performer_count: int) -> list[ImageArray]:
    """Return 1080p frames of `performer_count` synthetic dancers in continuous motion."""
    steps = [DanceStep(name, 0.5, 0) for name in [*POSES] * 2]
    dancers = [
        SyntheticDancer(
            SyntheticDance(steps),
            DancerView((index + 0.5) / performer_count, 0.95 - 0.45 * (index % 2), 0.33),
            costume,
        )
        for index, costume in zip(range(performer_count), COSTUMES.values(), strict=False)
    ]
    backdrop = render_studio_backdrop(1920, 1080)
    return [render_frame(backdrop, dancers, index / 30)[0] for index in range(FRAME_COUNT)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("providers", nargs="+", choices=("cpu", "cuda"))
    providers = parser.parse_args().providers
    print("provider  performers  hands  followed  median ms  99th percentile")
    for performer_count in (1, 8):
        frames = render_ensemble_frames(performer_count)
        for provider, hands in ((provider, hands) for provider in providers for hands in (False, True)):
            requirements, times_ms, tracked_counts = VisionRequirements(hands=hands), [], []
            tracker = PerformerTracker(
                performer_count, session_config=SessionConfig(provider), max_requirements=requirements
            )
            for index, image in enumerate(frames):
                start_s = time.perf_counter()
                tracked_counts.append(len(tracker.track_frame(image, index / 30, requirements)))
                times_ms.append(1000 * (time.perf_counter() - start_s))
            median, percentile_99 = np.percentile(times_ms[WARM_UP_FRAME_COUNT:], (50, 99))
            print(
                f"{tracker.provider:<10}{performer_count:<12}{'yes' if hands else 'no':<7}"
                f"{np.mean(tracked_counts[WARM_UP_FRAME_COUNT:]):<10.1f}{median:<11.1f}{percentile_99:.1f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
