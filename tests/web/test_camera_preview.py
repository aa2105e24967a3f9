"""The studio's camera preview, with a video file as the camera."""

import io
from contextlib import asynccontextmanager

import numpy as np
import pytest
from PIL import Image

from stagefx.camera.video_reader import VideoReader
from stagefx.core.observations import ACCEPTANCE_THRESHOLD
from stagefx.demo.synthetic.poses import DanceStep
from stagefx.web.studio.preview_controller import PreviewController
from stagefx.web.studio.workspace import ShowWorkspace
from support.polling import wait_until_async
from support.synthetic_dancers import create_dancer, render_frames, write_video

UPRIGHT_SIZE = (640, 360)
SIDEWAYS_SIZE = (360, 640)


@pytest.fixture(scope="module")
def sideways_video_path(tmp_path_factory):
    """Write a video of the warrior pose that needs `rotate: 90`, and return its path."""
    frames = render_frames([create_dancer(DanceStep("warrior", 0, 1))], UPRIGHT_SIZE)
    images = [np.ascontiguousarray(np.rot90(image)) for _, image, _ in frames]
    return write_video(tmp_path_factory.mktemp("camera") / "sideways.mp4", images)


@asynccontextmanager
async def open_preview(show_path):
    controller = PreviewController(ShowWorkspace(show_path), source_override=None)
    await controller.start_preview()
    try:
        yield controller
    finally:
        await controller.stop_preview()


def list_recognized_names(preview):
    matches = (match for performer in preview.performers for match in performer.matches)
    return [match.name for match in matches if match.score >= ACCEPTANCE_THRESHOLD]


async def read_preview_size(preview):
    return Image.open(io.BytesIO(await preview.wait_for_jpeg())).size


async def test_rotate_setting_applies_to_recognition_preview_and_captures(
    show_path, sideways_video_path, poses_file, tmp_path
):
    show_path.write_text(f"camera: {sideways_video_path}\nposes: {poses_file}\nvision: {{rotate: 90}}\n")
    async with open_preview(show_path) as controller:
        preview = controller.preview
        assert await wait_until_async(lambda: list_recognized_names(preview)) == ["warrior"]
        assert await read_preview_size(preview) == UPRIGHT_SIZE
        await preview.capture_image(tmp_path / "capture.jpg")
        await preview.capture_video(tmp_path / "capture.mp4", 0.3)
    assert Image.open(tmp_path / "capture.jpg").size == UPRIGHT_SIZE
    assert next(iter(VideoReader(tmp_path / "capture.mp4"))).image.shape[1::-1] == UPRIGHT_SIZE


async def test_edited_rotate_setting_applies_to_open_preview(show_path, sideways_video_path, poses_file):
    show_path.write_text(f"camera: {sideways_video_path}\n")
    async with open_preview(show_path) as controller:
        preview = controller.preview
        await wait_until_async(lambda: not preview.status_message)
        assert await read_preview_size(preview) == SIDEWAYS_SIZE

        show_path.write_text(f"camera: {sideways_video_path}\nposes: {poses_file}\nvision: {{rotate: 90}}\n")
        await controller.reload_config()
        assert await wait_until_async(lambda: list_recognized_names(preview)) == ["warrior"]
        assert await read_preview_size(preview) == UPRIGHT_SIZE


async def test_dark_frames_are_reported(show_path, tmp_path):
    video_path = write_video(tmp_path / "dark.mp4", [np.zeros((90, 160, 3), np.uint8)] * 30)
    show_path.write_text(f"camera: {video_path}\n")
    async with open_preview(show_path) as controller:
        assert await wait_until_async(lambda: "too dark" in controller.preview.status_message)


async def test_unreadable_source_is_reported(show_path):
    (show_path.parent / "camera.mp4").write_text("not a video")
    show_path.write_text("camera: camera.mp4\n")
    async with open_preview(show_path) as controller:
        assert await wait_until_async(lambda: "camera.mp4" in controller.preview.status_message)
