"""Duets with ground truth, made by compositing two solos."""

from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from benchmarks.harness.motion_capture import MotionCapture
from stagefx.camera.video_reader import VideoReader
from stagefx.core.arrays import FloatArray, ImageArray
from stagefx.core.joints import JOINT_INDEX, LIMB_JOINTS
from stagefx.core.observations import VisionRequirements
from stagefx.demo.synthetic.dancer_renderer import COSTUMES, DancerView, draw_dancer, project_body
from stagefx.demo.synthetic.frames import add_sensor_noise, render_studio_backdrop
from stagefx.inference.sessions import SessionConfig
from stagefx.vision.tracking.tracker import PerformerTracker

FPS, FRAME_COUNT = 30, 110
SIZE = (640, 360)
HEIGHT_PX = 220
"""A dancer's approximate standing height."""
SESSION_CONFIG = SessionConfig("cpu", thread_count=1)

_FLOOR_PX, _REAR_OFFSET_PX = 335, -10
_HIP_JOINTS = [JOINT_INDEX["left_hip"], JOINT_INDEX["right_hip"]]
_WITH_SILHOUETTE = VisionRequirements(silhouette=True)


class DancerLayer(NamedTuple):
    """One dancer in a frame of `SIZE`."""

    image: ImageArray
    alpha: ImageArray
    joints: FloatArray

    def translate_by(self, dx: int, dy: int) -> DancerLayer:
        """Return this layer moved by `dx` and `dy` pixels."""
        affine = np.array([[1.0, 0, dx], [0, 1, dy]])
        image, alpha = (cv2.warpAffine(plane, affine, SIZE) for plane in self[:2])
        return DancerLayer(image, alpha, self.joints + affine[:, 2])


def extract_filmed_layers(video_path: Path, start_index: int) -> list[DancerLayer]:
    """Return the soloist of `video_path` from frame `start_index`, centred, with their tracked joints."""
    tracker = PerformerTracker(session_config=SESSION_CONFIG, max_requirements=_WITH_SILHOUETTE)
    samples = [
        (frame.image, performer)
        for frame in islice(VideoReader(video_path), start_index, start_index + FRAME_COUNT)
        for performer in tracker.track_frame(frame.image, frame.at_s, _WITH_SILHOUETTE)
    ]
    limb_ys = np.array([performer.keypoints.pixels[LIMB_JOINTS, 1] for _, performer in samples])
    floor_y = np.median(limb_ys.max(axis=1))
    scale = 0.78 * HEIGHT_PX / (floor_y - np.percentile(limb_ys[:, 0], 10))  # The shoulders' height
    layers = []
    for image, performer in samples:
        points, silhouette = performer.keypoints.pixels[:, :2], performer.silhouette
        assert silhouette
        offset = (SIZE[0] / 2, _FLOOR_PX) - scale * np.array([points[_HIP_JOINTS, 0].mean(), floor_y])
        to_layer = np.column_stack([scale * np.eye(2), offset])
        mask_to_image = silhouette.mask_to_frame * [[image.shape[1]], [image.shape[0]]]
        alpha = cv2.warpAffine(silhouette.mask, to_layer @ np.vstack([mask_to_image, (0, 0, 1)]), SIZE)
        layers.append(DancerLayer(cv2.warpAffine(image, to_layer, SIZE), alpha, scale * points + offset))
    return layers


def render_drawn_layers(capture_path: Path, costume: str, start_index: int) -> list[DancerLayer]:
    """Return the BVH file `capture_path` from frame `start_index`, drawn in `costume` and centred."""
    _, bodies = MotionCapture(capture_path).sample_performance(1, FPS, seed=0)
    layers = []
    for body in bodies[start_index : start_index + FRAME_COUNT]:
        centered_body = body - body[_HIP_JOINTS].mean(axis=0) * (1, 0, 1)
        view = DancerView(0.5, _FLOOR_PX / SIZE[1], HEIGHT_PX / SIZE[1])
        on_black, on_white = (np.full((*SIZE[::-1], 3), level, np.uint8) for level in (0, 255))
        for image in (on_black, on_white):
            draw_dancer(image, centered_body, view, COSTUMES[costume])
        alpha = 255 - cv2.subtract(on_white, on_black)[..., 0]
        layers.append(DancerLayer(on_black, alpha, project_body(centered_body, view, SIZE)[:, :2]))
    return layers


def composite_duet(
    front_layers: Sequence[DancerLayer], rear_layers: Sequence[DancerLayer], gaps: Sequence[float]
) -> Iterator[tuple[ImageArray, tuple[DancerLayer, DancerLayer]]]:
    """Yield each frame of `front_layers` over `rear_layers`, and both layers as they are positioned in it.

    `gaps` gives the rear dancer's distance to the right, in `HEIGHT_PX`, at equal intervals of the duet.
    """
    backdrop = render_studio_backdrop(*SIZE)
    frame_gaps = np.interp(np.linspace(0, len(gaps) - 1, FRAME_COUNT), range(len(gaps)), gaps)
    for index, (front, rear, gap) in enumerate(zip(front_layers, rear_layers, frame_gaps, strict=False)):
        dx = round(gap * HEIGHT_PX / 2)
        layers, image = (front.translate_by(-dx, 0), rear.translate_by(dx, _REAR_OFFSET_PX)), backdrop
        for layer in layers[::-1]:
            weights = layer.alpha.astype(np.float32) / 255
            image = cv2.blendLinear(layer.image, image, weights, 1 - weights)
        yield add_sensor_noise(image, index), layers
