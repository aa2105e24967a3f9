"""Runs the live frame loop for a few seconds, and collects statistics for the camera checks."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from stagefx.camera.health_monitor import FrameVerdict, create_thumbnail
from stagefx.camera.monitored_camera import MonitoredCamera
from stagefx.core.arrays import FloatArray, ImageArray
from stagefx.core.camera_health import CameraHealth
from stagefx.core.clock import get_time_s
from stagefx.core.observations import ACCEPTANCE_THRESHOLD, FrameObservation
from stagefx.perception.frame_loop import FrameLoop, ProcessedFrame
from stagefx.preflight.camera_errors import create_camera_error
from stagefx.runtime.latency_budget import LatencyHistogram

FIRST_FRAME_TIMEOUT_S = 6.0
_FRAME_TIMEOUT_S = 0.1
_HIGHLIGHT_PERCENTILE = 95
_CLIPPED_LEVEL = 252
_MIRROR_TEST_FRAME_COUNT = 5
"""The tracker needs several frames to converge on the mirrored image."""


@dataclass
class CameraMeasurements:
    """Statistics over the measured frames. Each list has at most one value for a frame."""

    health: CameraHealth = field(default_factory=CameraHealth)
    latencies: LatencyHistogram = field(default_factory=LatencyHistogram)
    highlight_levels: list[float] = field(default_factory=list)
    """The highlight level (0 to 255) of the smallest performer or, on an empty stage, of the whole frame."""
    clipped_fractions: list[float] = field(default_factory=list)
    """The overexposed fraction of the same region."""
    performer_sizes_px: list[float] = field(default_factory=list)
    """The longer side of the smallest performer's bounding box, at the camera's full resolution."""
    max_performer_count: int = 0
    pose_counts: Counter[str] = field(default_factory=Counter)
    mirror_only_poses: set[str] = field(default_factory=set)
    sample_images: list[ImageArray] = field(default_factory=list)
    """The first frame and the latest one."""

    def add_frame(self, frame: ProcessedFrame, full_size: tuple[int, int]) -> None:
        """Add the statistics of `frame`, which may have been decoded at less than `full_size`."""
        region, performers = frame.image, frame.observation.performers
        self.sample_images[1:] = [frame.image]
        self.pose_counts.update(_get_matched_poses(frame.observation))
        self.max_performer_count = max(self.max_performer_count, len(performers))
        bodies = [performer.keypoints.fractions[:, :2] for performer in performers if performer.keypoints]
        if sizes_px := [float(np.ptp(points * full_size, axis=0).max()) for points in bodies]:
            self.performer_sizes_px.append(min(sizes_px))
            region = _crop_to_points(frame.image, bodies[np.argmin(sizes_px)])
        thumbnail = create_thumbnail(region)
        self.highlight_levels.append(float(np.percentile(thumbnail.max(2), _HIGHLIGHT_PERCENTILE)))
        self.clipped_fractions.append(float((thumbnail.min(2) >= _CLIPPED_LEVEL).mean()))


def measure_camera(camera: MonitoredCamera, frame_loop: FrameLoop, duration_s: float) -> CameraMeasurements:
    """Run `frame_loop` on `camera` for `duration_s` from its first frame. Raises if no frame arrives."""
    measurements, last_frame = CameraMeasurements(), None
    deadline_s = get_time_s() + FIRST_FRAME_TIMEOUT_S
    for frame in frame_loop.process_camera(camera, _FRAME_TIMEOUT_S):
        now_s = get_time_s()
        if frame is not None:
            if last_frame is None:
                deadline_s = now_s + duration_s
            last_frame = frame
            if frame.verdict is FrameVerdict.FRESH:
                measurements.latencies.add(now_s - frame.observation.captured_s)
            if frame.verdict.is_evidence:
                measurements.add_frame(frame, camera.full_size)
        if now_s >= deadline_s or (last_frame is None and camera.reader.error):
            break
    if last_frame is None:
        raise create_camera_error(camera.reader, FIRST_FRAME_TIMEOUT_S)
    measurements.health = camera.get_health()
    if measurements.performer_sizes_px and not _get_matched_poses(last_frame.observation):
        mirrored_poses = _match_mirror_image(frame_loop, last_frame.image)
        measurements.mirror_only_poses = mirrored_poses - measurements.pose_counts.keys()
    return measurements


def _match_mirror_image(frame_loop: FrameLoop, image: ImageArray) -> set[str]:
    mirrored = np.ascontiguousarray(image[:, ::-1])
    observations = [frame_loop.process_image(mirrored, get_time_s()) for _ in range(_MIRROR_TEST_FRAME_COUNT)]
    return _get_matched_poses(observations[-1])


def _get_matched_poses(observation: FrameObservation) -> set[str]:
    matches = (match for subject in observation.subjects for match in subject.matches)
    return {match.name for match in matches if match.score >= ACCEPTANCE_THRESHOLD}


def _crop_to_points(image: ImageArray, normalized_points: FloatArray) -> ImageArray:
    """Return the part of `image` that bounds `normalized_points`, which is at least one pixel."""
    size = image.shape[1::-1]
    points = normalized_points * size
    left, top = np.clip(points.min(0), 0, np.subtract(size, 1)).astype(int)
    right, bottom = np.maximum(points.max(0), (left + 1, top + 1)).astype(int)
    return image[top:bottom, left:right]
