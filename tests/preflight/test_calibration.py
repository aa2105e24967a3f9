"""Locating the screen in simulated camera frames, and saving the result."""

import cv2
import numpy as np
import pytest

from stagefx.camera.sources.base import CapturedFrame, FrameSource, ImageSequenceSource
from stagefx.core.clock import get_time_s
from stagefx.core.errors import StagefxError
from stagefx.core.projector_state import UNIT_SQUARE, ScreenConfig
from stagefx.preflight.calibration import calibrate_screen, generate_patterns, locate_screen, save_calibration
from stagefx.project.loader import load_project

SKEWED_CORNERS = ((0.2, 0.1), (0.85, 0.2), (0.8, 0.8), (0.15, 0.7))
FRAME_SIZE = (640, 360)


def simulate_camera_frame(pattern, corners, gain=0.5, seed=0):
    """Return a camera frame of `pattern`, scaled by `gain`, on a screen at `corners`.

    It has uneven ambient light, a lamp, and sensor noise generated from `seed`.
    """
    homography = cv2.getPerspectiveTransform(
        np.float32(UNIT_SQUARE) * np.float32(pattern.shape[1::-1]),
        np.float32(corners) * np.float32(FRAME_SIZE),
    )
    levels = cv2.warpPerspective(pattern, homography, FRAME_SIZE) * gain + np.linspace(20, 90, FRAME_SIZE[0])
    levels[5:25, 5:40] = 255
    gray = (levels + np.random.default_rng(seed).normal(0, 4, levels.shape)).clip(0, 255).astype(np.uint8)
    return cv2.cvtColor(gray, cv2.COLOR_GRAY2BGR)


def simulate_pattern_frames(corners, gain=0.5):
    return [
        simulate_camera_frame(pattern, corners, gain, seed)
        for seed, pattern in enumerate(generate_patterns())
    ]


class ScreenshotSource(FrameSource):
    """A camera aimed at the virtual display, whose frames are rotated anticlockwise by `rotation_deg`."""

    def __init__(self, take_screenshot, rotation_deg=0):
        self._take_screenshot, self._rotation_deg = take_screenshot, rotation_deg

    def read_frames(self):
        while True:
            captured_s = get_time_s()
            frame = simulate_camera_frame(self._take_screenshot()[::2, ::2, 1].copy(), UNIT_SQUARE)
            yield CapturedFrame(captured_s, np.ascontiguousarray(np.rot90(frame, self._rotation_deg // 90)))


@pytest.mark.parametrize(
    "corners",
    [
        SKEWED_CORNERS,
        ((0.9, 0.1), (0.1, 0.1), (0.15, 0.8), (0.85, 0.8)),
        ((-0.3, -0.1), (1.2, -0.1), (1.2, 1.05), (-0.3, 1.05)),
        ((0.4, 0.3), (0.6, 0.3), (0.6, 0.5), (0.4, 0.5)),
    ],
    ids=["skewed", "mirrored", "larger than the frame", "small"],
)
@pytest.mark.parametrize("gain", [0.12, 1])
def test_screen_corners_are_recovered(corners, gain):
    assert np.allclose(locate_screen(simulate_pattern_frames(corners, gain)).corners, corners, atol=0.008)


def test_moving_occluder_does_not_affect_corners():
    frames = simulate_pattern_frames(SKEWED_CORNERS)
    for index, frame in enumerate(frames):
        frame[60:330, 200 + 12 * index : 260 + 12 * index] = 170
    calibration = locate_screen(frames)
    assert calibration.inlier_count < 15
    assert np.allclose(calibration.corners, SKEWED_CORNERS, atol=0.008)


@pytest.mark.parametrize(
    "create_frames",
    [
        lambda: simulate_pattern_frames(SKEWED_CORNERS, gain=0),
        lambda: simulate_pattern_frames(((0, 0), (1, 0), (1, 3), (0, 3))),
        lambda: simulate_pattern_frames(SKEWED_CORNERS)[::-1],
    ],
    ids=["no screen", "one row", "reversed order"],
)
def test_too_few_dots_raise_error(create_frames):
    with pytest.raises(StagefxError, match="too few"):
        locate_screen(create_frames())


async def test_calibration_locates_keystoned_output_of_real_window(take_screenshot):
    source = ScreenshotSource(take_screenshot)
    calibration = await calibrate_screen(ScreenConfig(keystone=SKEWED_CORNERS), source, settle_s=0.7)
    assert np.allclose(calibration.corners, SKEWED_CORNERS, atol=0.008)


@pytest.mark.parametrize("rotation_deg", [90, 180, 270])
def test_calibrate_command_saves_corners_in_rotated_frame(
    take_screenshot, invoke_cli, tmp_path, monkeypatch, rotation_deg
):
    show_path, keystone = tmp_path / "show.yaml", [list(corner) for corner in SKEWED_CORNERS]
    show_path.write_text(f"vision: {{rotate: {rotation_deg}}}\nprojector: {{keystone: {keystone}}}\n")
    monkeypatch.setattr(
        "stagefx.camera.reader.open_source", lambda _: ScreenshotSource(take_screenshot, rotation_deg)
    )
    result = invoke_cli("calibrate", show_path)
    assert result.returncode == 0, result.stderr
    assert np.allclose(load_project(show_path).show.projector.seen_by_camera, SKEWED_CORNERS, atol=0.008)


@pytest.mark.parametrize("section", ["", "projector:\n  rear: true\n", "projector: {rear: true}\n"])
def test_saving_sets_corners_and_preserves_comments(tmp_path, section):
    show_path, calibration = tmp_path / "show.yaml", locate_screen(simulate_pattern_frames(SKEWED_CORNERS))
    show_path.write_text(f"name: Tour  # second cast\n{section}")
    save_calibration(calibration, show_path)
    expected = ScreenConfig(is_rear_projection=bool(section), corners_in_camera=calibration.corners)
    assert load_project(show_path).show.projector.screen == expected
    assert "# second cast" in show_path.read_text()


async def test_recorded_source_is_rejected():
    with pytest.raises(StagefxError, match="live camera"):
        await calibrate_screen(ScreenConfig(), ImageSequenceSource([], 30))
