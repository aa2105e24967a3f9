"""The demo's camera: a frame source that renders the synthetic dancer."""

from collections.abc import Iterator
from itertools import cycle
from pathlib import Path

import cv2
import numpy as np

from stagefx.camera.sources.base import FrameSource, ImageSequenceSource
from stagefx.core.arrays import ImageArray
from stagefx.demo.shared_state import FEET_Y, STAGE_SIZE, SharedSpriteBuffer
from stagefx.demo.synthetic.dance import DANCE, compute_performance_positions_s
from stagefx.demo.synthetic.dancer_renderer import COSTUMES, DancerView, draw_dancer
from stagefx.demo.synthetic.frames import add_sensor_noise, render_studio_backdrop
from stagefx.demo.synthetic.kinematics import compute_world_joints
from stagefx.demo.synthetic.primitives import composite_layer

_FPS = 30
CAMERA_VIEW = DancerView(0.5, FEET_Y / STAGE_SIZE[1], 0.56)


def open_dance_source(sprite_path: Path, is_looping: bool) -> FrameSource:
    """Return a source that plays the dance, repeatedly if `is_looping`, and writes to `sprite_path`."""
    return ImageSequenceSource(_render_frames(SharedSpriteBuffer(sprite_path), is_looping), _FPS)


def _render_frames(sprite_buffer: SharedSpriteBuffer, is_looping: bool) -> Iterator[ImageArray]:
    backdrop = (render_studio_backdrop(*STAGE_SIZE) * (0.5, 0.36, 0.34)).astype(np.uint8)
    layer = np.zeros((*backdrop.shape[:2], 4), np.uint8)
    positions_s = compute_performance_positions_s(_FPS)
    for index, position_s in enumerate(cycle(positions_s) if is_looping else positions_s):
        pose, offset_x = DANCE.sample_pose(position_s)
        draw_dancer(
            layer,
            compute_world_joints(pose),
            CAMERA_VIEW._replace(x=CAMERA_VIEW.x + offset_x),
            COSTUMES["crimson"],
        )
        left, top, width, height = cv2.boundingRect(cv2.extractChannel(layer, 3))
        box = np.s_[top : top + height, left : left + width]
        sprite_buffer.write_sprite(layer[box], left, top)
        frame = add_sensor_noise(backdrop, index)
        composite_layer(frame[box], layer[box])
        layer[box] = 0
        yield frame
