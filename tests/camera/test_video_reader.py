"""Tests of reading video files."""

from fractions import Fraction

import av
import numpy as np
import pytest

from stagefx.camera.video_reader import VideoReader
from stagefx.core.errors import StagefxError


def write_marker_video(path, timestamps_ms, rotation_deg=0):
    """Write a video with the display rotation `rotation_deg` to `path`, and return `path`.

    It has a frame with a white top left corner at each of `timestamps_ms`.
    """
    image = np.zeros((48, 64, 3), np.uint8)
    image[:16, :16] = 255
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", 30, width=64, height=48, time_base=Fraction(1, 1000))
        stream.cctx.time_base = Fraction(1, 1000)
        stream.set_display_rotation(rotation_deg)
        for timestamp_ms in timestamps_ms:
            frame = av.VideoFrame.from_ndarray(image, "bgr24")
            frame.pts = timestamp_ms
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def test_variable_frame_rate_timestamps_are_preserved(tmp_path):
    timestamps_ms = [0, 33, 66, 200, 400, 433, 466, 900]
    video = VideoReader(write_marker_video(tmp_path / "नृत्य é.MP4", timestamps_ms))
    assert [round(1000 * frame.at_s) for frame in video] == timestamps_ms


def test_display_rotation_is_applied(tmp_path):
    (frame,) = VideoReader(write_marker_video(tmp_path / "phone.mov", [0], rotation_deg=-90))
    assert frame.image.shape == (64, 48, 3)
    assert frame.image[4, -4].min() > 200


@pytest.mark.parametrize(
    ("content", "cause"), [(None, "does not exist"), (b"", "not a video"), (b"x" * 999, "not a video")]
)
def test_unreadable_file_raises_error_with_cause(tmp_path, content, cause):
    path = tmp_path / "video.mp4"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(StagefxError, match=cause):
        VideoReader(path)
