"""A compositor on a virtual clock, and synthetic inputs for it."""

import numpy as np
from PIL import Image
from pygame import surfarray

from stagefx.core.performer import NormalizedKeypoints, Performer
from stagefx.core.silhouette import Silhouette
from stagefx.demo.synthetic.kinematics import compute_world_joints
from stagefx.demo.synthetic.poses import POSES
from stagefx.projector.compositor import Compositor
from support.synthetic_dancers import write_video

WIDTH, HEIGHT = 320, 180
COSTUME_COLOR = (60, 200, 40)
_FPS = 60


class VirtualClockCompositor(Compositor):
    """A compositor whose clock advances by one frame period for each frame that it renders."""

    def __init__(self, screen=None, backgrounds=(), is_static=False):
        super().__init__((WIDTH, HEIGHT), screen, backgrounds, is_static)
        self.now_s = 0.0
        self.has_changed = False

    def apply_commands(self, *commands):
        """Apply `commands`, and return the next frame as rows of RGB."""
        for command in commands:
            self.apply_command(command, self.now_s)
        return self.render_frames(1 / _FPS)

    def render_frames(self, duration_s, *performers):
        """Render `duration_s` with `performers` in view, and return the last frame as rows of RGB."""
        for _ in range(round(duration_s * _FPS)):
            self.update_performers(performers, self.now_s)
            self.wait_for_background()
            self.has_changed = self.render_frame(self.now_s)
            self.now_s += 1 / _FPS
        return surfarray.array3d(self.surface).swapaxes(0, 1).astype(int)


def create_performer(x, number=1, track_id=1):
    """Return performer `number` with `track_id` at `x`, in the star pose with a rectangular silhouette."""
    points = compute_world_joints(POSES["star"])[:, :2] * (0.16, -0.28) + (x, 0.85)
    keypoints = NormalizedKeypoints(np.column_stack((points, np.ones(len(points)))))
    mask = np.zeros((64, 64), np.uint8)
    mask[8:56, 20:44] = 255
    pixels = np.where(mask[..., None], np.uint8((*COSTUME_COLOR[::-1], 255)), np.uint8(0))
    silhouette = Silhouette(mask, np.array([[0.3 / 64, 0, x - 0.15], [0, 0.6 / 64, 0.3]]), pixels)
    return Performer(number, track_id, (x, 0.85), keypoints, (), silhouette)


def is_close_to_color(pixels, color, tolerance=6):
    """Return whether every channel of `pixels` is within `tolerance` of `color`."""
    return np.abs(np.subtract(pixels, color)).max() <= tolerance


def write_color_video(path, colors, size=(64, 36)):
    """Write a 10 fps video to `path` with one solid frame of `size` for each of `colors`."""
    return write_video(path, (np.array(Image.new("RGB", size, color))[..., ::-1] for color in colors), 10)
