"""The vision worker: it runs the frame loop on the latest camera frame, and sends each observation."""

import gc
import threading
from collections.abc import Callable

import cv2

from stagefx.camera.monitored_camera import MonitoredCamera
from stagefx.camera.reader import CameraReader, open_source
from stagefx.camera.sources.base import FrameSourceFactory
from stagefx.core.arrays import ImageArray
from stagefx.core.clock import get_time_s
from stagefx.core.errors import ErrorCode, StagefxError
from stagefx.core.observations import VisionRequirements
from stagefx.ipc.channel import IpcChannel
from stagefx.perception.frame_loop import FrameLoop
from stagefx.runtime.workers.vision.messages import (
    CameraHeartbeat,
    ModelsReady,
    PreviewRequest,
    SourceEnded,
    VisionMessage,
    VisionWorkerConfig,
)
from stagefx.vision.projected_people.content import ProjectedContent
from stagefx.vision.projected_people.person_filter import ProjectedPersonFilter

_HEARTBEAT_INTERVAL_S = 0.1
_MAX_PREVIEW_SIZE_PX = 480
_PREVIEW_JPEG_QUALITY = 70


class VisionWorker:
    """Connects `frame_loop` and its `person_filter` to the engine, to which it writes with `send_message`."""

    def __init__(
        self,
        frame_loop: FrameLoop,
        person_filter: ProjectedPersonFilter,
        send_message: Callable[[VisionMessage], None],
    ) -> None:
        self._frame_loop, self._person_filter, self._send_message = frame_loop, person_filter, send_message
        self._latest_image: ImageArray | None = None

    def handle_message(self, message: VisionRequirements | ProjectedContent | PreviewRequest) -> None:
        """Apply or answer `message`. It runs on the reader thread, so a preview delays no frame."""
        if isinstance(message, VisionRequirements):
            self._frame_loop.requirements = message
        elif isinstance(message, ProjectedContent):
            self._person_filter.set_content(message)
        elif (image := self._latest_image) is not None:
            self._send_message(_encode_preview(image))

    def process_frames(self, camera: MonitoredCamera) -> None:
        """Send an observation for each frame of `camera`, and periodic heartbeats, until its source ends."""
        last_heartbeat_s = 0.0
        for frame in self._frame_loop.process_camera(camera, _HEARTBEAT_INTERVAL_S):
            if frame is not None:
                self._send_message(frame.observation)
                self._latest_image = frame.image
            if (now_s := get_time_s()) - last_heartbeat_s >= _HEARTBEAT_INTERVAL_S:
                last_heartbeat_s, reader = now_s, camera.reader
                open_error = None if reader.received_count else reader.error_message
                self._send_message(CameraHeartbeat(camera.get_health(), reader.source.identity, open_error))


def run_worker(config: VisionWorkerConfig, channel: IpcChannel) -> None:
    """Load the models for `config`, then process its source and report through `channel`."""
    create_source = _prepare_source(config)
    person_filter = ProjectedPersonFilter(config.projected_content, config.settings.stage)
    frame_loop = FrameLoop(
        config.pose_files, config.settings, config.max_requirements, person_filter, config.with_pixels
    )
    frame_loop.requirements = config.requirements
    worker = VisionWorker(frame_loop, person_filter, channel.send)
    channel.start_reader(worker.handle_message)
    provider = frame_loop.load_tracking_models()
    person_filter.wait_for_startup_scan()
    source = create_source()
    gc.freeze()  # A full collection of the libraries' objects would take longer than a frame.
    channel.send(ModelsReady(provider))
    reader = CameraReader(source, config.settings.rotate)
    worker.process_frames(MonitoredCamera(reader, config.settings.performers))
    if reader.error_message:  # The message already ends with its remedy.
        raise StagefxError(reader.error_message, code=ErrorCode.DEVICE_UNAVAILABLE)
    channel.send(SourceEnded())
    threading.Event().wait()  # An exit would be reported as a crash, so the engine ends this process.


def _prepare_source(config: VisionWorkerConfig) -> FrameSourceFactory:
    """Return a factory of the source of `config`, which must not start until the models are warmed up.

    A named source is resolved at once, so that a missing file is reported before the models are loaded.
    """
    if not isinstance(config.source, str):
        return config.source
    source = open_source(config.source, config.device_identity, config.playback_offset_s)
    return lambda: source


def _encode_preview(image: ImageArray) -> bytes:
    scale = min(1.0, _MAX_PREVIEW_SIZE_PX / max(image.shape))
    resized_image = cv2.resize(image, None, fx=scale, fy=scale)
    return cv2.imencode(".jpg", resized_image, [cv2.IMWRITE_JPEG_QUALITY, _PREVIEW_JPEG_QUALITY])[1].tobytes()
