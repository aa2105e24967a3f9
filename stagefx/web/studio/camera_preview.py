"""The studio's camera preview, which runs the frame loop on a thread and captures training examples."""

import asyncio
import threading
from contextlib import closing
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import av

from stagefx.camera.monitored_camera import MonitoredCamera
from stagefx.camera.reader import CameraReader, open_source
from stagefx.core.arrays import ImageArray
from stagefx.core.errors import ErrorCode, StagefxError
from stagefx.core.observations import VisionRequirements
from stagefx.perception.frame_loop import FrameLoop, ProcessedFrame
from stagefx.runtime.snapshot import PerformerSnapshot
from stagefx.show.schema.vision import VisionSettings
from stagefx.web.studio.thumbnails import encode_frame_as_jpeg

_PREVIEW_SIDE_PX = 720
_POLL_TIMEOUT_S = 0.2
_FRAME_TIMEOUT_S = 10.0
_CLOSE_TIMEOUT_S = 2.0
_RETRY_INTERVAL_S = 1.0

_VIDEO_NOMINAL_FPS = 30
_VIDEO_ENCODER_OPTIONS = {"preset": "ultrafast", "crf": "20"}
_VIDEO_TICKS_PER_SECOND = 1000
_BT601_COLORSPACE = 6
"""The matrix with which the encoder converts. Untagged HD video would be decoded as BT.709."""


class PreviewConfig(NamedTuple):
    """The parts of the show on which the preview depends."""

    source: str
    mtimes_by_pose_file: dict[Path, int]
    """Includes the modification times, so that a rewritten pose file compares unequal."""
    settings: VisionSettings
    requirements: VisionRequirements


class _PreviewFrame(NamedTuple):
    """A rotated, full-size BGR image and its capture time."""

    captured_s: float
    image: ImageArray


class CameraPreview:
    """Processes the camera's frames until it is closed. A video file plays in a loop.

    Assigning to `config` applies it from the next frame.
    """

    def __init__(self, config: PreviewConfig) -> None:
        self.config = config
        self.performers: tuple[PerformerSnapshot, ...] = ()
        self.status_message = "Starting the camera"
        """Why there is no usable image, or "" if there is one."""
        self._event_loop = asyncio.get_running_loop()
        self._closed = threading.Event()
        self._frame_arrived = asyncio.Event()
        self._latest_frame: _PreviewFrame | None = None
        self._recording_count = 0
        self._frame_loop_cache: tuple[PreviewConfig, FrameLoop] | None = None
        self._thread = threading.Thread(target=self._process_until_closed, name="camera preview", daemon=True)
        self._thread.start()

    async def close(self) -> None:
        """Stop the thread, which releases the camera."""
        self._closed.set()
        await asyncio.to_thread(self._thread.join, _CLOSE_TIMEOUT_S)

    async def wait_for_jpeg(self) -> bytes:
        """Return the next frame as a downscaled JPEG."""
        frame = await self._wait_for_frame()
        return await asyncio.to_thread(encode_frame_as_jpeg, frame.image, _PREVIEW_SIDE_PX)

    async def capture_image(self, path: Path) -> None:
        """Write the next frame to `path` as a full-size JPEG."""
        image = (await self._wait_for_frame()).image
        await asyncio.to_thread(lambda: path.write_bytes(encode_frame_as_jpeg(image, max(image.shape))))

    async def capture_video(self, path: Path, duration_s: float) -> None:
        """Write the next `duration_s` to `path` as H.264. Recognition pauses, so that no frame is dropped."""
        self._recording_count += 1
        try:
            await self._encode_video(path, duration_s)
        finally:
            self._recording_count -= 1

    async def _encode_video(self, path: Path, duration_s: float) -> None:
        frame = await self._wait_for_frame()
        start_s, timestamp = frame.captured_s, -1
        with av.open(str(path), "w") as container:
            stream = container.add_stream("libx264", _VIDEO_NOMINAL_FPS, _VIDEO_ENCODER_OPTIONS)
            # Chroma subsampling requires even dimensions.
            stream.cctx.height, stream.cctx.width = (side // 2 * 2 for side in frame.image.shape[:2])
            stream.cctx.time_base = Fraction(1, _VIDEO_TICKS_PER_SECOND)
            stream.cctx.colorspace = _BT601_COLORSPACE
            while (elapsed_s := frame.captured_s - start_s) < duration_s:
                video_frame = av.VideoFrame.from_ndarray(frame.image, "bgr24")
                video_frame.pts = timestamp = max(timestamp + 1, round(elapsed_s * _VIDEO_TICKS_PER_SECOND))
                container.mux(await asyncio.to_thread(stream.encode, video_frame))
                frame = await self._wait_for_frame()
            container.mux(stream.encode())

    async def _wait_for_frame(self) -> _PreviewFrame:
        try:
            await asyncio.wait_for(self._frame_arrived.wait(), _FRAME_TIMEOUT_S)
        except TimeoutError:
            raise StagefxError(
                f"the camera gave no picture in {_FRAME_TIMEOUT_S:g} s ({self.status_message})",
                code=ErrorCode.DEVICE_UNAVAILABLE,
                remedy="check its connection, or choose another under Stage",
            ) from None
        assert self._latest_frame
        return self._latest_frame

    def _publish_frame(self, frame: _PreviewFrame) -> None:
        self._latest_frame = frame
        self._frame_arrived.set()
        self._frame_arrived.clear()

    def _process_until_closed(self) -> None:
        while not self._closed.is_set():
            try:
                self._process_source(self.config)
            except StagefxError as error:
                self.status_message, self.performers = str(error), ()
                self._closed.wait(_RETRY_INTERVAL_S)

    def _process_source(self, config: PreviewConfig) -> None:
        """Open the source in `config`, and process it until it ends, is replaced, or the preview closes."""
        self._get_frame_loop(config)  # The models load first, so that no frame waits for them.
        with closing(CameraReader(open_source(config.source), config.settings.rotate)) as reader:
            # Captured examples must have the full size.
            camera = MonitoredCamera(reader, config.settings.performers, allow_half_size=False)
            while not (self._closed.is_set() or reader.has_ended) and self.config.source == config.source:
                self._process_frames(camera, self.config)
            if reader.has_ended and not reader.received_count:
                raise StagefxError(
                    reader.error_message or "The camera sent no frames", code=ErrorCode.DEVICE_UNAVAILABLE
                )

    def _process_frames(self, camera: MonitoredCamera, config: PreviewConfig) -> None:
        """Process frames of `camera` until it ends, `config` is replaced, or the preview closes."""
        frame_loop = self._get_frame_loop(config)
        camera.reader.rotation_deg = config.settings.rotate
        for frame in frame_loop.process_camera(camera, _POLL_TIMEOUT_S):
            if self._closed.is_set() or self.config != config:
                return
            if frame:
                self._handle_frame(frame, camera)
            else:
                self._handle_timeout(camera)
            frame_loop.is_paused = self._recording_count > 0

    def _get_frame_loop(self, config: PreviewConfig) -> FrameLoop:
        """Return a frame loop for `config`, which is reused when a video file restarts."""
        if self._frame_loop_cache is None or self._frame_loop_cache[0] != config:
            frame_loop = FrameLoop(list(config.mtimes_by_pose_file), config.settings, config.requirements)
            frame_loop.load_tracking_models()
            self._frame_loop_cache = config, frame_loop
        return self._frame_loop_cache[1]

    def _handle_frame(self, frame: ProcessedFrame, camera: MonitoredCamera) -> None:
        health = camera.get_health()
        self.status_message = health.detail if health.state in ("too dark", "frozen") else ""
        self.performers = tuple(map(PerformerSnapshot.from_observation, frame.observation.subjects))
        if frame.verdict.is_evidence:  # A repeated or damaged frame must not become a training example.
            preview_frame = _PreviewFrame(frame.observation.captured_s, frame.image)
            self._event_loop.call_soon_threadsafe(self._publish_frame, preview_frame)

    def _handle_timeout(self, camera: MonitoredCamera) -> None:
        health = camera.get_health()
        is_opening = not (camera.reader.received_count or camera.reader.error_message)
        if health.state == "lost" and not is_opening:
            self.status_message, self.performers = health.detail, ()
