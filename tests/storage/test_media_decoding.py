"""Decoding video: timestamps, damaged data, geometry and colour."""

import io

import av
import numpy as np
import pytest
from av.video.reformatter import ColorPrimaries, ColorTrc
from PIL import Image

from stagefx.camera.video_reader import VideoReader
from stagefx.core.errors import StagefxError
from stagefx.storage.media.file_types import is_video
from stagefx.storage.media.images import find_media_files
from stagefx.web.studio.thumbnails import create_thumbnail
from support.media_files import (
    create_rgb_frame,
    create_yuv_frame,
    encode_audio,
    encode_video,
    zero_bytes,
)

BT601, BT709, BT2020 = (0.299, 0.587, 0.114), (0.2126, 0.7152, 0.0722), (0.2627, 0.678, 0.0593)
BT709_TO_BT2020 = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.088, 0.8956]])
FRAME_COUNT = 100


def read_first_rgb(path):
    return next(iter(VideoReader(path))).image[..., ::-1].astype(int)


def write_numbered_video(path, codec="libx264", **settings):
    """Encode `path` with `codec` and `settings`. Frame N has grey level 2N + 20 on top and noise below."""
    images = np.random.default_rng(0).integers(0, 255, (FRAME_COUNT, 64, 96, 3))
    images[:, :32] = 2 * np.arange(FRAME_COUNT)[:, None, None, None] + 20
    options = {"crf": "12"} if codec in ("libx264", "libx265") else {}
    options |= {"x265-params": "log-level=none:keyint=10:min-keyint=10"} if codec == "libx265" else {}
    frames = [create_rgb_frame(image) for image in images]
    return encode_video(path, frames, codec, options, gop_size=10, qmax=20, **settings)


def read_frame_number(frame):
    return (frame.image[:16].mean() - 20) / 2


FORMATS = [
    ("a.mp4", "libx264", {}),
    ("a.mov", "libx265", {}),
    ("a.mkv", "libx264", {}),
    ("a.ts", "libx264", {}),
    ("a.avi", "mjpeg", {"pix_fmt": "yuvj420p"}),
]


@pytest.mark.parametrize(("name", "codec", "settings"), FORMATS)
def test_damaged_bytes_are_reported_and_later_frames_keep_their_times(tmp_path, name, codec, settings):
    path = write_numbered_video(tmp_path / name, codec, **settings)
    reader = VideoReader(path)
    assert [frame.index for frame in reader] == list(range(FRAME_COUNT))
    assert reader.format_damage_warnings() == []

    reader = VideoReader(zero_bytes(path, 0.33))
    frames = list(reader)
    assert 75 <= len(frames) < FRAME_COUNT
    later_frames = frames[-45:]
    assert [frame.index for frame in later_frames] == list(range(55, FRAME_COUNT))
    assert [frame.at_s for frame in later_frames] == pytest.approx(np.arange(55, FRAME_COUNT) / 25)
    assert list(map(read_frame_number, later_frames)) == pytest.approx(range(55, FRAME_COUNT), abs=1.6)
    [(start_s, end_s)] = reader.damaged_intervals
    assert 0.8 < start_s < end_s < 2.2
    [warning] = reader.format_damage_warnings()
    assert f"{name} is damaged from {start_s:.1f} s to {end_s:.1f} s" in warning


def test_avi_with_b_frames_has_uniform_times(tmp_path):
    frames = [create_rgb_frame(np.full((48, 64, 3), 2 * index)) for index in range(30)]
    reader = VideoReader(encode_video(tmp_path / "a.avi", frames, options={"bf": "3"}))
    assert [frame.at_s for frame in reader] == pytest.approx(np.arange(30) / 25)


def test_truncated_file_is_reported_as_damaged_to_its_end(tmp_path):
    path = write_numbered_video(tmp_path / "a.mkv")
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    reader = VideoReader(path)
    assert 40 < len(list(reader)) < 60
    assert reader.damaged_intervals == [pytest.approx((2, 4), abs=0.4)]


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_reading_starts_at_requested_time(tmp_path, name):
    frame = next(VideoReader(write_numbered_video(tmp_path / name)).read_frames(2.19))
    assert (frame.at_s, read_frame_number(frame)) == (pytest.approx(2.2), pytest.approx(55, abs=1.6))


@pytest.mark.parametrize(("at_s", "expected_number"), [(None, 49), (1.0, 25), (99.0, 98)])
def test_studio_thumbnail_shows_requested_time(tmp_path, at_s, expected_number):
    thumbnail = Image.open(io.BytesIO(create_thumbnail(write_numbered_video(tmp_path / "a.mp4"), 96, at_s)))
    assert (np.asarray(thumbnail)[:16].mean() - 20) / 2 == pytest.approx(expected_number, abs=2)


@pytest.mark.parametrize(("rotation", "expected_size"), [(0, (128, 72)), (90, (72, 128))])
def test_non_square_pixels_are_resampled(tmp_path, rotation, expected_size):
    image = np.zeros((72, 96, 3))
    image[16:56, 32:62] = 255
    path = encode_video(
        tmp_path / "a.mp4", [create_rgb_frame(image)], options={"sar": "4/3"}, rotation=rotation
    )
    is_white = read_first_rgb(path)[..., 0] > 128
    assert is_white.shape[::-1] == expected_size
    assert (is_white.any(axis=0).sum(), is_white.any(axis=1).sum()) == pytest.approx((40, 40), abs=1)


@pytest.mark.parametrize("hflip", [False, True])
@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
def test_display_matrix_is_applied(tmp_path, rotation, hflip):
    image = np.zeros((48, 64, 3))
    image[:16, :16] = 255
    path = encode_video(tmp_path / "a.mov", [create_rgb_frame(image)], rotation=rotation, hflip=hflip)
    expected = np.rot90(image, rotation // 90)[:, :: -1 if hflip else 1]
    assert np.array_equal(read_first_rgb(path) > 128, expected > 128)


@pytest.mark.parametrize(
    ("size", "luma_weights", "tags"),
    [
        ((1280, 720), BT709, {}),
        ((720, 1280), BT709, {}),
        ((720, 576), BT601, {}),
        ((1280, 720), BT601, {"colorspace": 6}),
        ((64, 48), BT709, {"colorspace": 1}),
    ],
)
def test_color_matrix_follows_tag_or_else_resolution(tmp_path, size, luma_weights, tags):
    color = (40, 200, 60)
    frame = create_yuv_frame(np.divide(color, 255), luma_weights, size)
    path = encode_video(tmp_path / "a.mp4", [frame], options={"preset": "ultrafast"}, **tags)
    assert read_first_rgb(path)[9, 9] == pytest.approx(color, abs=4)


def encode_hlg(sdr_signal):
    light = 0.265 * BT709_TO_BT2020 @ sdr_signal**2
    logarithmic = 0.17883277 * np.log(np.maximum(12 * light - 0.28466892, 1e-9)) + 0.55991073
    return np.where(light <= 1 / 12, np.sqrt(3 * light), logarithmic)


def encode_pq(sdr_signal):
    power = (0.0203 * BT709_TO_BT2020 @ sdr_signal**2.4) ** 0.1593017578
    return ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375


@pytest.mark.parametrize(
    ("transfer", "encode_signal"), [(ColorTrc.ARIB_STD_B67, encode_hlg), (ColorTrc.SMPTE2084, encode_pq)]
)
def test_hdr_video_is_converted_to_sdr_colors(tmp_path, transfer, encode_signal):
    colors = np.array([(255, 255, 255), (110, 110, 110), (200, 60, 60), (70, 180, 90), (0, 0, 0)])
    frames = [create_yuv_frame(encode_signal(color / 255), BT2020, bit_depth=10) for color in colors]
    tags = {"colorspace": 9, "color_primaries": ColorPrimaries.BT2020, "color_trc": transfer}
    path = encode_video(tmp_path / "a.mov", frames, options={"qp": "0"}, pix_fmt="yuv420p10le", **tags)
    decoded = np.array([frame.image[9, 9, ::-1] for frame in VideoReader(path)])
    assert decoded == pytest.approx(colors, abs=8)


def test_interlaced_video_is_deinterlaced_without_losing_frames(tmp_path):
    images = np.zeros((6, 64, 128, 3))
    for index, image in enumerate(images):
        image[0::2, 16 * index : 16 * index + 8] = image[1::2, 16 * index + 8 : 16 * index + 16] = 255
    options = {"flags": "+ildct+ilme", "x264-params": "tff=1", "crf": "5"}
    frames = list(
        VideoReader(encode_video(tmp_path / "a.ts", [*map(create_rgb_frame, images)], options=options))
    )
    assert [frame.at_s for frame in frames] == pytest.approx(np.arange(6) / 25)
    with av.open(tmp_path / "a.ts") as container:
        combed_images = [frame.to_ndarray(format="bgr24") for frame in container.decode(video=0)]
    combing_before, combing_after = (
        np.abs(np.diff(np.array(sequence, float), axis=1)).mean()
        for sequence in (combed_images, [frame.image for frame in frames])
    )
    assert combing_after < 0.1 * combing_before


def test_videos_are_found_by_content(tmp_path):
    frames = [create_rgb_frame(np.zeros((48, 64, 3)))] * 3
    videos = [encode_video(tmp_path / "a.flv", frames), encode_video(tmp_path / "b.mp4", frames)]
    videos[1] = videos[1].rename(tmp_path / "b")
    (tmp_path / "notes.txt").write_text("not a video\n" * 300)
    audio_path = encode_audio(tmp_path / "audio_path.m4a", np.zeros(4800), "aac")
    assert find_media_files(tmp_path) == videos
    assert all(map(is_video, videos))
    for path, cause in ((audio_path, "no video stream"), (tmp_path / "notes.txt", "contains text")):
        with pytest.raises(StagefxError, match=cause):
            VideoReader(path)
