"""A closed loop in which a simulated camera sees the projector's output behind the performers."""

from collections import deque
from typing import NamedTuple

import cv2
import numpy as np
from pygame import surfarray

from stagefx.core.observations import VisionRequirements
from stagefx.core.projector_state import UNIT_SQUARE, ChangeBackground, ChangeEffects, ScreenConfig
from stagefx.perception.frame_loop import FrameLoop
from stagefx.projector.compositor import Compositor
from stagefx.show.schema.vision import VisionSettings
from stagefx.vision.projected_people.content import ProjectedContent
from stagefx.vision.projected_people.person_filter import ProjectedPersonFilter

FRAME_SIZE = (854, 480)
WALL = ((0.12, 0.02), (0.88, 0.04), (0.87, 0.78), (0.13, 0.8))
"""A screen that ends at about the performers' knees."""
_SCREEN_SIZE = (640, 360)
_LATENCY_FRAMES = 3
_BACKGROUND_COLOR = (70, 90, 130)


class StageLayer(NamedTuple):
    """What stands in front of the screen: a BGR `image` of `FRAME_SIZE`, and its `alpha` from 0 to 1."""

    image: np.ndarray
    alpha: np.ndarray


def run_feedback_loop(layers, fps, effect, max_performers, is_calibrated, has_filter=True, corners=WALL):
    """Yield the camera's frame and its performers for each of `layers`, which are `fps` apart.

    The screen at `corners` shows `effect` for up to `max_performers`. The show knows those corners if
    `is_calibrated`, and rejects projected people if `has_filter`.
    """
    person_filter = ProjectedPersonFilter(ProjectedContent((), corners if is_calibrated else None))
    settings = VisionSettings(performers=max_performers, provider="cpu", threads=1)
    frame_loop = FrameLoop(
        [], settings, VisionRequirements(silhouette=True), person_filter if has_filter else None, True
    )
    homography = cv2.getPerspectiveTransform(
        *(
            np.multiply(*pair, dtype=np.float32)
            for pair in ((UNIT_SQUARE, _SCREEN_SIZE), (corners, FRAME_SIZE))
        )
    )
    delayed_outputs = deque(maxlen=_LATENCY_FRAMES)
    noise = np.random.default_rng(0).integers(0, 6, (7, *FRAME_SIZE[::-1], 3), np.uint8)
    screen = ScreenConfig(corners_in_camera=corners if is_calibrated else UNIT_SQUARE)
    with Compositor(_SCREEN_SIZE, screen) as compositor:
        compositor.apply_command(ChangeBackground(None, color=_BACKGROUND_COLOR), 0)
        compositor.apply_command(ChangeEffects((effect,)), 0)
        for index, (image, alpha) in enumerate(layers):
            compositor.wait_for_background()
            compositor.render_frame(index / fps)
            delayed_outputs.append(surfarray.array3d(compositor.surface).swapaxes(0, 1)[..., ::-1].copy())
            wall = cv2.convertScaleAbs(
                cv2.warpPerspective(delayed_outputs[0], homography, FRAME_SIZE), None, 0.85, 22
            )
            frame = cv2.add(cv2.blendLinear(image, wall, alpha, 1 - alpha), noise[index % len(noise)])
            observation = frame_loop.process_image(frame, index / fps)
            compositor.update_performers(observation.performers, index / fps, observation.aspect_ratio)
            yield frame, observation.performers
