"""Fake cameras: an MJPEG server on loopback, a scripted reader, and images with sensor noise."""

import http.server
import itertools
import threading
import time
from collections import deque
from contextlib import contextmanager, suppress
from types import SimpleNamespace

import cv2
import numpy as np


def create_noisy_image(level=120, seed=0, size=(48, 64)):
    """Return a BGR image of `size` (height, width) with mean `level` and Gaussian noise from `seed`."""
    return np.random.default_rng(seed).normal(level, 2, (*size, 3)).clip(0, 255).astype(np.uint8)


def encode_jpeg(image):
    """Return the BGR `image` as JPEG bytes."""
    return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()


def encode_multipart_part(content, has_length=True):
    """Return `content` as one part of an MJPEG stream, with a Content-Length header if `has_length`."""
    length_header = b"Content-Length: %d\r\n" % len(content) if has_length else b""
    return b"--frame\r\nContent-Type: image/jpeg\r\n%b\r\n%b\r\n" % (length_header, content)


class ScriptedCameraReader:
    """A synchronous substitute for `CameraReader` that delivers each of `captures` and then ends."""

    def __init__(self, captures, is_live=True, should_reopen_when_frozen=False):
        self.source = SimpleNamespace(
            is_live=is_live, nominal_fps=None, should_reopen_when_frozen=should_reopen_when_frozen
        )
        self.received_count = self.dropped_count = self.reopen_count = 0
        self.error_message = None
        self._captures = deque(captures)

    @property
    def has_ended(self):
        return not self._captures

    def read_latest(self, timeout_s):
        """Return the next capture immediately, whatever `timeout_s` is."""
        self.received_count += 1
        return self._captures.popleft()

    def reopen_source(self):
        """Count the call in `reopen_count`."""
        self.reopen_count += 1


class MjpegCamera(http.server.ThreadingHTTPServer):
    """Streams `jpeg_frames` cyclically at `fps`. A test may replace the list; an empty one sends nothing."""

    def __init__(self, jpeg_frames, fps):
        super().__init__(("127.0.0.1", 0), _MjpegRequestHandler)
        self.jpeg_frames, self.fps, self.is_closed, self.sent_count = jpeg_frames, fps, False, 0
        self.switched_s = None
        """The time at which the first frame of the current list was sent."""
        self.url = f"http://127.0.0.1:{self.server_port}/camera.mjpg"


class _MjpegRequestHandler(http.server.BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        self.end_headers()
        camera, previous_frames, due_s = self.server, None, time.perf_counter()
        with suppress(ConnectionError):
            for index in itertools.takewhile(lambda _: not camera.is_closed, itertools.count()):
                if jpeg_frames := camera.jpeg_frames:
                    content = encode_multipart_part(jpeg_frames[index % len(jpeg_frames)])
                    if jpeg_frames is not previous_frames:
                        previous_frames, camera.switched_s = jpeg_frames, time.perf_counter()
                    self.wfile.write(content)
                    camera.sent_count += 1
                due_s = max(due_s + 1 / camera.fps, now_s := time.perf_counter())
                time.sleep(due_s - now_s)

    def log_message(self, *_):
        """Suppress the request log."""


@contextmanager
def run_mjpeg_camera(jpeg_frames, fps=30):
    """Yield a running `MjpegCamera` that streams `jpeg_frames` at `fps`."""
    with MjpegCamera(jpeg_frames, fps) as camera:
        threading.Thread(target=camera.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield camera
        finally:
            camera.is_closed = True
            camera.shutdown()
