"""Tests of the threaded camera reader, and of the sources that play stored frames."""

import queue
from contextlib import closing

import cv2
import numpy as np
import pytest

from stagefx.camera.reader import CameraReader, open_source
from stagefx.camera.sources.base import CapturedFrame, FrameSource, ImageSequenceSource
from stagefx.core.clock import get_time_s
from stagefx.core.errors import StagefxError
from support.fake_cameras import create_noisy_image, encode_jpeg, run_mjpeg_camera
from support.polling import wait_until


class QueueSource(FrameSource):
    """Yields what the test puts in a queue, and otherwise blocks. Each `read_frames` call adds a queue."""

    def __init__(self):
        self.queues = []

    def read_frames(self):
        self.queues.append(content_queue := queue.SimpleQueue())
        while (content := content_queue.get()) is not None:
            yield CapturedFrame(get_time_s(), content)


def test_slow_consumer_gets_latest_frame_and_drops_are_counted(monkeypatch):
    monkeypatch.setattr("stagefx.camera.reader.STALL_TIMEOUT_S", 60)
    with closing(CameraReader(source := QueueSource())) as reader:
        content_queue = wait_until(lambda: source.queues)[0]
        for sent_count in range(3, 300, 3):
            for number in range(sent_count - 2, sent_count + 1):
                content_queue.put(b"%d" % number)
            wait_until(lambda sent_count=sent_count: reader.received_count == sent_count)
            assert reader.read_latest(0).content == b"%d" % sent_count
        assert reader.read_latest(0) is None
        assert reader.dropped_count == 2 * 99


def test_stalled_source_is_reopened_and_abandoned_thread_is_ignored(monkeypatch):
    monkeypatch.setattr("stagefx.camera.reader.STALL_TIMEOUT_S", 0.02)
    with closing(CameraReader(source := QueueSource())) as reader:
        wait_until(lambda: source.queues)[0].put(b"first")
        wait_until(lambda: reader.read_latest(0.01) is None and len(source.queues) == 2)
        source.queues[0].put(b"from the abandoned thread")
        source.queues[1].put(b"from the new thread")
        assert reader.read_latest(30).content == b"from the new thread"
        assert reader.received_count == 2


def test_permanently_blocking_driver_raises_instead_of_leaking_threads(monkeypatch):
    monkeypatch.setattr("stagefx.camera.reader.OPEN_TIMEOUT_S", 0.001)
    with closing(CameraReader(QueueSource())) as reader, pytest.raises(StagefxError, match="does not answer"):
        wait_until(lambda: reader.read_latest(0.01))


def test_image_sequence_plays_in_real_time_and_ends():
    start_s, frames = get_time_s(), []
    source = ImageSequenceSource([create_noisy_image(seed=seed) for seed in range(6)], fps=50)
    with closing(CameraReader(source)) as reader:
        wait_until(lambda: frames.append(reader.read_latest(0.01)) or reader.has_ended)
    last_frame = [frame for frame in frames if frame][-1]
    assert np.array_equal(last_frame.decode_image(), create_noisy_image(seed=5))
    assert last_frame.captured_s - start_s >= 0.1


def test_video_file_resumes_from_start_offset(tmp_path):
    writer = cv2.VideoWriter(str(tmp_path / "a.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 50, (64, 48))
    for level in range(0, 200, 20):
        writer.write(create_noisy_image(level))
    writer.release()
    frames = open_source(str(tmp_path / "a.avi"), start_s=0.13).read_frames()
    assert [round(frame.decode_image().mean() / 20) for frame in frames] == [7, 8, 9]


def read_mean_level(reader, timeout_s):
    frame = reader.read_latest(timeout_s)
    return frame and round(frame.decode_image().mean())


def test_mjpeg_stream_recovers_after_stall(monkeypatch):
    monkeypatch.setattr("stagefx.camera.reader.STALL_TIMEOUT_S", 0.1)
    with (
        run_mjpeg_camera([encode_jpeg(create_noisy_image(60))]) as server,
        closing(CameraReader(open_source(server.url))) as reader,
    ):
        assert read_mean_level(reader, 30) == 60
        server.jpeg_frames = []
        assert wait_until(lambda: reader.read_latest(0.2) is None)
        server.jpeg_frames = [encode_jpeg(create_noisy_image(200))]
        assert wait_until(lambda: read_mean_level(reader, 0.05) == 200)


def test_corrupt_jpeg_decodes_to_none():
    assert CapturedFrame(0, b"not a JPEG").decode_image() is None


@pytest.mark.parametrize("is_jpeg", [False, True])
@pytest.mark.parametrize("rotation_deg", [90, 180, 270])
def test_frames_are_rotated_clockwise(rotation_deg, is_jpeg):
    image = np.zeros((48, 64, 3), np.uint8)
    image[:16, :16] = 255
    with closing(CameraReader(source := QueueSource(), rotation_deg)) as reader:
        wait_until(lambda: source.queues)[0].put(encode_jpeg(image) if is_jpeg else image)
        rotated_image = reader.read_latest(30).decode_image()
    assert np.array_equal(rotated_image > 128, np.rot90(image, -rotation_deg // 90) > 128)
