"""Frame sequences under simulated stage conditions, and the tracker's output for them."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np

from benchmarks.harness.motion_capture import MotionCapture
from stagefx.camera.health_monitor import FrameVerdict
from stagefx.camera.monitored_camera import ClassifiedFrame
from stagefx.camera.video_reader import VideoReader
from stagefx.core.arrays import ImageArray
from stagefx.core.observations import VisionRequirements
from stagefx.core.performer import Performer, PixelKeypoints
from stagefx.demo.synthetic.dancer_renderer import COSTUMES, DancerView, draw_dancer
from stagefx.demo.synthetic.frames import add_sensor_noise, render_studio_backdrop
from stagefx.show.schema.vision import VisionSettings
from stagefx.vision.tracking.tracking_stage import TrackingStage

FPS = 24
LIGHTING_GAINS = {
    "studio": (1, 1, 1),
    "dim": (0.15, 0.15, 0.15),
    "blue": (0.6, 0.12, 0.06),
    "red": (0.06, 0.1, 0.6),
}
"""Gains for blue, green and red."""

TimedFrames = Iterable[tuple[float, ImageArray]]
TrackedFrames = list[tuple[float, list[Performer[PixelKeypoints]]]]


def apply_lighting(image: ImageArray, light: str, index: int) -> ImageArray:
    """Return `image` with the channel gains of `light`, and the noise pattern `index`."""
    return (
        image
        if light == "studio"
        else add_sensor_noise(cv2.transform(image, np.diag(LIGHTING_GAINS[light])), index)
    )


def downscale_and_pad_image(image: ImageArray, height_px: int = 240) -> ImageArray:
    """Return `image` scaled to `height_px`, on a 1080p frame of its mean colour."""
    scaled = cv2.resize(image, None, None, *[height_px / len(image)] * 2, cv2.INTER_AREA)
    stage = np.full((1080, 1920, 3), cv2.mean(image)[:3], np.uint8)
    stage[700 : 700 + scaled.shape[0], 1100 : 1100 + scaled.shape[1]] = scaled
    return stage


def read_video_frames(
    video_path: Path, tempo: float = 1, light: str = "studio", mirrored: bool = False
) -> TimedFrames:
    """Yield the frames of `video_path` at `tempo` under `light`, flipped if `mirrored`."""
    for frame in VideoReader(video_path):
        image = cv2.flip(frame.image, 1) if mirrored else frame.image
        yield frame.at_s / tempo, apply_lighting(image, light, frame.index)


def render_capture_frames(
    capture: MotionCapture, tempo: float, yaw_deg: float, seed: int, span_s: tuple[float, float] = (0, np.inf)
) -> tuple[list[float], TimedFrames]:
    """Return each frame's time in `capture`, and the frames of `span_s` at `tempo` from `yaw_deg`.

    `seed` selects the costume and the random variation of the performance.
    """
    times_s, bodies = capture.sample_performance(tempo, FPS, seed)
    indices = np.flatnonzero((span_s[0] <= times_s) & (times_s <= span_s[1]))
    view, costume = DancerView(0.5, 0.85, 0.55, yaw_deg), [*COSTUMES.values()][seed % len(COSTUMES)]

    def generate_frames() -> Iterator[tuple[float, ImageArray]]:
        backdrop = render_studio_backdrop(800, 450)
        for frame_index, index in enumerate(indices):
            draw_dancer(frame := backdrop.copy(), bodies[index], view, costume)
            yield frame_index / FPS, add_sensor_noise(frame, frame_index)

    return times_s[indices].tolist(), generate_frames()


def track_frames(timed_frames: TimedFrames, performer_count: int = 1) -> TrackedFrames:
    """Return the time and tracked performers, up to `performer_count`, of each frame of `timed_frames`."""
    requirements = VisionRequirements()
    stage = TrackingStage(VisionSettings(performers=performer_count), requirements)
    return [
        (
            at_s,
            stage.process_frame(
                ClassifiedFrame(index, at_s, image, FrameVerdict.FRESH), requirements
            ).performers,
        )
        for index, (at_s, image) in enumerate(timed_frames)
    ]
