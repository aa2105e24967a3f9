"""Images and videos of synthetic dancers, with exact ground truth, which the real models can track."""

from dataclasses import dataclass
from pathlib import Path

import av
import cv2

from stagefx.demo.synthetic.dancer_renderer import COSTUMES, DancerView
from stagefx.demo.synthetic.frames import (
    SyntheticDancer,
    render_example_image,
    render_frame,
    render_studio_backdrop,
)
from stagefx.demo.synthetic.kinematics import BodyPose
from stagefx.demo.synthetic.poses import MOVEMENTS, POSES, REST, DanceStep, SyntheticDance


@dataclass(frozen=True)
class SyntheticVideo:
    """A video file and its ground truth."""

    path: Path
    fps: float
    joints: list
    """For each frame and each dancer, x and y in pixels for each of `JOINT_NAMES`."""
    holds: list
    """The first dancer's poses: the name, when it is reached and when it is left, in seconds."""


def write_example_image(path, pose, variation=0):
    """Write `pose`, a key of `POSES` or a `BodyPose`, to `path`. A `variation` from 5 is not enrolled."""
    body_pose = pose if isinstance(pose, BodyPose) else POSES[pose]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(path.suffix, render_example_image(body_pose, variation))[1].tobytes())
    return path


def create_dancer(*steps, tempo=1.0, view=DancerView(), costume="crimson"):  # noqa: B008
    """Return a dancer in `costume` who performs `steps` at `tempo`, rendered from `view`.

    A pose's name is a step of 0.8 s with a hold of 1.2 s.
    """
    steps = [DanceStep(step) if isinstance(step, str) else step for step in steps]
    return SyntheticDancer(SyntheticDance(steps, tempo), view, COSTUMES[costume])


def create_ensemble(*step_lists, height=0.4):
    """Return a dancer of `height` for each of `step_lists`, from left to right, each in its own costume."""
    return [
        create_dancer(*steps, view=DancerView((index + 0.5) / len(step_lists), 0.9, height), costume=costume)
        for index, (steps, costume) in enumerate(zip(step_lists, COSTUMES, strict=False))
    ]


def create_crossing_dancers(duration_s=3.0):
    """Return two dancers who swap positions in `duration_s`. The first starts left and passes in front."""
    return [
        create_dancer(
            DanceStep(REST, 0, 0.5),
            DanceStep(REST, duration_s, 0.5, travel=travel),
            view=view,
            costume=costume,
        )
        for view, travel, costume in (
            (DancerView(0.25, 0.95, 0.62), 0.5, "crimson"),
            (DancerView(0.75, 0.88, 0.56), -0.5, "teal"),
        )
    ]


def render_frames(dancers, size=(640, 360), fps=30, duration_s=None):
    """Yield the time, BGR image of `size` and ground-truth joints of each frame of `dancers` at `fps`.

    `duration_s` defaults to the duration of the longest dance.
    """
    backdrop = render_studio_backdrop(*size)
    duration_s = duration_s or max(dancer.dance.duration_s for dancer in dancers)
    for index in range(round(duration_s * fps)):
        yield index / fps, *render_frame(backdrop, dancers, index / fps)


def write_video(path, frames, fps=30, preset="ultrafast"):
    """Encode `frames` at `fps` as H.264 at `path`. A slower `preset` also increases the decoding time."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", fps, {"preset": preset, "crf": "17", "threads": "1"})
        for index, image in enumerate(frames):
            if not index:
                stream.cctx.height, stream.cctx.width = image.shape[:2]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, "bgr24")))
        container.mux(stream.encode())
    return path


def write_dance_video(path, dancers, size=(640, 360), fps=30, duration_s=None):
    """Write `dancers` to `path` at `size` and `fps`, and return the `SyntheticVideo`.

    `duration_s` defaults to the longest dance's, so it is required if `dancers` is empty.
    """
    joints = []

    def generate_images():
        for _, image, frame_joints in render_frames(dancers, size, fps, duration_s):
            joints.append(frame_joints)
            yield image

    write_video(path, generate_images(), fps)
    return SyntheticVideo(path, fps, joints, dancers[0].dance.holds if dancers else [])


def write_movement_examples(directory, names=tuple(MOVEMENTS), count=2):
    """Write `count` videos of each of `names` as `directory/<movement>/<n>.mp4`, varying tempo and view."""
    for name in names:
        for take_index, costume in zip(range(count), COSTUMES, strict=False):
            steps = DanceStep(REST, 0, 0.3), *MOVEMENTS[name], DanceStep(REST, 0, 0.3)
            view = DancerView(height=0.58, yaw_deg=10 * take_index - 5)
            dancer = create_dancer(*steps, tempo=1 + 0.15 * take_index, view=view, costume=costume)
            write_dance_video(directory / name / f"{take_index + 1}.mp4", [dancer], (480, 360), fps=20)
    return directory
