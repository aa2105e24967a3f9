"""Tests of MJPEG parsing and of network cameras, on loopback."""

import io
import itertools
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import av
import numpy as np
import pytest

from stagefx.camera.reader import CameraReader, open_source
from stagefx.camera.sources.network_stream import read_multipart_jpegs
from stagefx.camera.video_reader import VideoReader
from stagefx.core.errors import StagefxError
from support.fake_cameras import create_noisy_image, encode_jpeg, encode_multipart_part
from support.media_files import create_rgb_frame, encode_video, zero_bytes
from support.polling import wait_until
from support.rtsp_camera import run_rtsp_camera

RED_BGR = (20, 20, 200)


def receive_over_tcp(content):
    """Return the frames that a stream source decodes from `content`, served on loopback."""
    with socket.create_server(("127.0.0.1", 0)) as server, ThreadPoolExecutor() as executor:
        source = open_source(f"tcp://127.0.0.1:{server.getsockname()[1]}")
        future = executor.submit(list, source.read_frames())
        with server.accept()[0] as connection:
            connection.sendall(content)
    return future.result()


@pytest.mark.parametrize("has_length", [True, False])
def test_part_is_yielded_before_next_boundary_arrives(has_length):
    receiver, sender = socket.socketpair()
    with receiver, sender:
        receiver.settimeout(30)
        parts = read_multipart_jpegs(receiver.makefile("rb"), b"frame")
        for seed in range(3):
            jpeg = encode_jpeg(create_noisy_image(seed=seed))
            sender.sendall(encode_multipart_part(jpeg, has_length))
            assert next(parts).rstrip(b"\r\n") == jpeg


def test_truncated_part_is_discarded():
    content = encode_multipart_part(encode_jpeg(create_noisy_image()))[:-50]
    assert list(read_multipart_jpegs(io.BytesIO(content), b"frame")) == []


def test_oversized_part_is_rejected_before_it_is_read():
    with pytest.raises(StagefxError, match="over 32 MB"):
        next(read_multipart_jpegs(io.BytesIO(b"--frame\r\nContent-Length: 99999999999\r\n\r\n"), b"frame"))


@pytest.mark.parametrize(
    "url",
    [
        "http://127.0.0.1:{}/live?key=secret",
        "rtsp://me:secret@127.0.0.1:{}/live",
        "rtmp://127.0.0.1:{}/live/secret4f9Xq2LmZ7",
    ],
)
def test_connection_error_names_stream_without_credentials(url):
    with socket.socket() as bound_socket:
        bound_socket.bind(("127.0.0.1", 0))
        with pytest.raises(StagefxError, match=r"stream \w+://(\*+@)?127.0.0.1:\d+/live") as error_info:
            next(open_source(url.format(bound_socket.getsockname()[1])).read_frames())
    assert "secret" not in str(error_info.value)


def test_h264_stream_is_decoded_without_affecting_later_file_decoding(warrior_video):
    content = io.BytesIO()
    with av.open(content, "w", "mpegts") as container:
        stream = container.add_stream("h264", 30, {"tune": "zerolatency", "g": "5"}, width=64, height=48)
        for _ in range(90):
            container.mux(
                stream.encode(av.VideoFrame.from_ndarray(np.full((48, 64, 3), RED_BGR, np.uint8), "bgr24"))
            )
    frames = receive_over_tcp(content.getvalue())
    assert len(frames) > 45
    assert frames[-1].decode_image()[0, 0] == pytest.approx(RED_BGR, abs=8)
    video = VideoReader(warrior_video.path)
    assert sum(1 for _ in video) == video.frame_count


@pytest.mark.parametrize("is_streamed", [False, True])
def test_frames_after_data_loss_are_flagged_until_next_keyframe(tmp_path, is_streamed):
    texture = np.random.default_rng(0).integers(0, 256, (96, 128, 3))
    frames = [create_rgb_frame(np.roll(texture, index, axis=1)) for index in range(150)]
    path = encode_video(tmp_path / "a.ts", frames, options={"g": "25", "bf": "0", "sc_threshold": "0"})
    zero_bytes(path, 0.5, 0.03)
    decoded_frames = receive_over_tcp(path.read_bytes()) if is_streamed else VideoReader(path)
    flags = [frame.is_damaged for frame in decoded_frames]
    assert [is_damaged for is_damaged, _ in itertools.groupby(flags)] == [False, True, False]


def test_unsupported_protocol_is_named_in_error():
    with pytest.raises(StagefxError, match="does not support nosuch://"):
        open_source("nosuch://127.0.0.1:9")


@pytest.mark.parametrize("transport", ["udp", "tcp"])
def test_rtsp_camera_is_read_over_its_only_transport(transport):
    with run_rtsp_camera(transport, RED_BGR[::-1]) as url, closing(CameraReader(open_source(url))) as reader:
        assert wait_until(lambda: reader.read_latest(0.1)).decode_image()[0, 0] == pytest.approx(
            RED_BGR, abs=8
        )
