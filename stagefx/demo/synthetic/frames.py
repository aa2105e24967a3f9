"""Renders synthetic dancers as camera frames and still images."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from stagefx.core.arrays import FloatArray, ImageArray
from stagefx.demo.synthetic.dancer_renderer import COSTUMES, DancerAppearance, DancerView, draw_dancer
from stagefx.demo.synthetic.kinematics import BodyPose, LimbAngles, compute_world_joints
from stagefx.demo.synthetic.poses import POSES, SyntheticDance
from stagefx.storage.atomic_write import write_atomically

_NOISE_OFFSETS = 61


class SyntheticDancer(NamedTuple):
    """A dance, with the viewpoint and costume in which it is rendered."""

    dance: SyntheticDance
    view: DancerView = DancerView()
    costume: DancerAppearance = COSTUMES["crimson"]


def render_studio_backdrop(width: int = 960, height: int = 540) -> ImageArray:
    """Return a BGR image of `width` by `height` with a pale wall above a wooden floor."""
    stops = (0, 0.76, 0.77, 1)
    channels = (176, 208, 104, 128), (168, 204, 134, 164), (162, 200, 166, 198)
    column = np.stack([np.interp(np.linspace(0, 1, height), stops, levels) for levels in channels], axis=1)
    return np.repeat(column.astype(np.uint8)[:, None], width, axis=1)


def add_sensor_noise(frame: ImageArray, index: int) -> ImageArray:
    """Return `frame` plus the noise pattern `index`, since identical frames indicate a frozen camera."""
    noise = _generate_noise(frame.size + _NOISE_OFFSETS * 1009)[index % _NOISE_OFFSETS * 1009 :][: frame.size]
    return np.asarray(cv2.add(frame, noise.reshape(frame.shape), dtype=cv2.CV_8U))


@cache
def _generate_noise(size: int) -> np.ndarray:
    return np.random.default_rng(0).integers(-3, 4, size, dtype=np.int8)


def render_frame(
    backdrop: ImageArray, dancers: Sequence[SyntheticDancer], time_s: float
) -> tuple[ImageArray, list[FloatArray]]:
    """Return `dancers` over `backdrop` at `time_s`, and each one's ground-truth joints in pixels.

    A dancer who stands lower in the frame is drawn in front.
    """
    frame, joints = backdrop.copy(), {}
    for index, dancer in sorted(enumerate(dancers), key=lambda entry: entry[1].view.floor):
        pose, offset_x = dancer.dance.sample_pose(time_s)
        view = dancer.view._replace(x=dancer.view.x + offset_x)
        joints[index] = draw_dancer(frame, compute_world_joints(pose), view, dancer.costume)
    return add_sensor_noise(frame, round(time_s * 1000)), [joints[index] for index in range(len(dancers))]


def render_example_image(pose: BodyPose, variation: int) -> ImageArray:
    """Return an image of `pose`. `variation` seeds the costume, the viewpoint and small limb errors."""
    random = np.random.default_rng(variation)
    limbs: dict[str, Any] = {
        name: LimbAngles(*(limb + random.normal(0, 2.5, 4)))
        for name, limb in zip(pose._fields, pose[:4], strict=False)
    }
    view = DancerView(
        random.uniform(0.45, 0.55), 0.94, random.uniform(0.58, 0.68), *random.uniform((-18, 0), (18, 9))
    )
    frame = render_studio_backdrop(640, 540)
    draw_dancer(
        frame,
        compute_world_joints(pose._replace(**limbs)),
        view,
        [*COSTUMES.values()][variation % len(COSTUMES)],
    )
    return add_sensor_noise(frame, variation)


def write_examples(directory: Path, names: Sequence[str] = tuple(POSES), count: int = 5) -> Path:
    """Write `count` images of each of `names` as `directory/<pose>/<n>.jpg`, and return `directory`."""
    for name in names:
        for variation in range(count):
            _, jpeg = cv2.imencode(".jpg", render_example_image(POSES[name], variation))
            write_atomically(directory / name / f"{variation + 1}.jpg", jpeg.tobytes())
    return directory
