"""Measures the screen's corners in the camera's frame by projecting structured light.

Each dot of a grid encodes its own ID in binary over a sequence of patterns. Every correspondence is therefore
unambiguous, even in a mirrored view or with dots that are occluded or outside the frame.
"""

import asyncio
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from stagefx.camera.reader import OPEN_TIMEOUT_S, CameraReader
from stagefx.camera.sources.base import FrameSource
from stagefx.core.arrays import FloatArray, ImageArray
from stagefx.core.clock import get_time_s
from stagefx.core.errors import ErrorCode, StagefxError
from stagefx.core.progress import ProgressCallback, ignore_progress
from stagefx.core.projector_state import UNIT_SQUARE, BackgroundImage, ChangeBackground, Corners, ScreenConfig
from stagefx.ipc.supervisor import WorkerSupervisor
from stagefx.preflight.camera_errors import create_camera_error
from stagefx.projector.messages import ProjectorSetup, StopProjector
from stagefx.runtime.workers.projector.messages import (
    HANDOVER_FILE_NAME,
    PROJECTOR_MODULE,
    ProjectorWorkerConfig,
)
from stagefx.show.schema.projector import ProjectorSettings
from stagefx.show.yaml.editor import set_yaml_value
from stagefx.show.yaml.parser import read_show_text
from stagefx.storage.atomic_write import write_atomically
from stagefx.storage.backups import create_backup

SETTLE_TIME_S = 1.5
"""The delay between displaying a pattern and capturing it, which covers a network camera's latency."""

_DOT_POSITIONS = np.array([(x, y) for y in (0.15, 0.5, 0.85) for x in (0.1, 0.3, 0.5, 0.7, 0.9)])
"""The dots' positions in fractions of the screen. A dot's ID is its index plus 1."""
_ID_BIT_COUNT = 4
_PATTERN_SIZE = (1280, 720)
_DOT_RADIUS_PX = 44
_READY_POLL_INTERVAL_S = 0.02
_FRAME_TIMEOUT_S = 0.1


@dataclass(frozen=True, slots=True)
class DotDetectionConfig:
    """Tuning values for detecting the dots and fitting a homography to them."""

    blur_kernel_px: int = 5
    min_contrast: float = 12
    """The rise in grey level, from 0 to 255, that a pixel of a dot needs."""
    min_peak_ratio: float = 0.35
    peak_quantile: float = 0.9995
    """The rise must also reach `min_peak_ratio` of the rise at this quantile."""
    max_blob_count: int = 3 * len(_DOT_POSITIONS)
    """Only this many of the largest blobs are decoded."""
    min_inlier_count: int = 6
    max_reprojection_error: float = 0.012
    """The RANSAC threshold, as a fraction of the screen."""


_DETECTION_CONFIG = DotDetectionConfig()


@dataclass(frozen=True)
class ScreenCalibration:
    """The screen's corners in fractions of the camera's frame, with the quality of the fit."""

    corners: Corners
    inlier_count: int
    mean_error: float
    """The inliers' mean reprojection error, as a fraction of the screen."""


def generate_patterns() -> list[ImageArray]:
    """Return greyscale images with no dots, with all dots, and then with the dots that have each ID bit."""
    dot_ids = np.arange(1, len(_DOT_POSITIONS) + 1)
    patterns = []
    for id_mask in (0, 2**_ID_BIT_COUNT - 1, *(1 << bit for bit in range(_ID_BIT_COUNT))):
        pattern = np.zeros(_PATTERN_SIZE[::-1], np.uint8)
        for x, y in (_DOT_POSITIONS[dot_ids & id_mask > 0] * _PATTERN_SIZE).astype(int).tolist():
            cv2.circle(pattern, (x, y), _DOT_RADIUS_PX, (255,), cv2.FILLED, cv2.LINE_AA)
        patterns.append(pattern)
    return patterns


def locate_screen(
    images: Sequence[ImageArray], config: DotDetectionConfig = _DETECTION_CONFIG
) -> ScreenCalibration:
    """Return the calibration from `images`, which are the camera's BGR frames of `generate_patterns`.

    `config` holds the detection thresholds.
    """
    camera_points, screen_points = _decode_dots(images, config)
    if len(camera_points) < config.min_inlier_count:
        raise _create_too_few_dots_error(len(camera_points))
    homography, inlier_mask = cv2.findHomography(
        camera_points, screen_points, cv2.RANSAC, config.max_reprojection_error
    )
    is_inlier = inlier_mask.ravel() > 0
    inlier_count = int(is_inlier.sum())
    max_row_count = int(np.unique(screen_points[is_inlier, 1], return_counts=True)[1].max(initial=0))
    # A homography is determined only if at least two points are not collinear with the rest.
    if inlier_count < max(config.min_inlier_count, max_row_count + 2):
        raise _create_too_few_dots_error(inlier_count)
    residuals = cv2.perspectiveTransform(camera_points[None], homography)[0] - screen_points
    corners = (
        cv2.perspectiveTransform(np.array([UNIT_SQUARE]), np.linalg.inv(homography))[0].round(4).tolist()
    )
    try:
        settings = ProjectorSettings(seen_by_camera=corners)
    except ValueError:
        raise StagefxError(
            f"the camera sees the screen too small, or too far from the side: its corners are at {corners}",
            code=ErrorCode.INSUFFICIENT_DATA,
            remedy="move the camera closer, or in front of the screen",
        ) from None
    mean_error = float(np.hypot(*residuals[is_inlier].T).mean())
    return ScreenCalibration(settings.seen_by_camera, inlier_count, mean_error)


async def calibrate_screen(
    screen: ScreenConfig,
    source: FrameSource,
    progress: ProgressCallback = ignore_progress,
    settle_s: float = SETTLE_TIME_S,
    rotation_deg: int = 0,
) -> ScreenCalibration:
    """Project each pattern for `settle_s` with the keystone and mirroring of `screen`, and locate them.

    The corners refer to the frames of `source` after a clockwise rotation by `rotation_deg`. Progress is
    reported to `progress`.
    """
    if not source.is_live:
        raise StagefxError(
            "calibration needs a live camera, not a video file",
            code=ErrorCode.INVALID_ARGUMENT,
            remedy="name one with --source",
        )
    with tempfile.TemporaryDirectory() as directory:
        patterns = _write_patterns(Path(directory))
        worker_config = ProjectorWorkerConfig(
            ProjectorSetup(screen, patterns), Path(directory, HANDOVER_FILE_NAME)
        )
        projector = WorkerSupervisor(
            "projector", lambda: worker_config, _ignore_callback, _ignore_callback, PROJECTOR_MODULE
        )
        camera = CameraReader(source, rotation_deg)
        try:
            await _capture_image(camera)
            images = []
            for index, pattern in enumerate(patterns):
                progress("Capturing the patterns", index, len(patterns))
                await _wait_for_projector(projector)
                projector.send(ChangeBackground(pattern))
                await asyncio.sleep(settle_s)
                images.append(await _capture_image(camera))
        finally:
            camera.close()
            await projector.close(StopProjector())
    return locate_screen(images)


def save_calibration(calibration: ScreenCalibration, show_path: Path) -> None:
    """Set `projector.seen_by_camera` in `show_path` from `calibration`, preserving comments and layout."""
    text = set_yaml_value(read_show_text(show_path), ("projector", "seen_by_camera"), calibration.corners)
    create_backup(show_path)
    write_atomically(show_path, text.encode())


def _decode_dots(images: Sequence[ImageArray], config: DotDetectionConfig) -> tuple[FloatArray, FloatArray]:
    """Return the positions of the dots that are detected in `images` with the thresholds `config`.

    The first array is in fractions of the camera's frame, and the second in fractions of the screen.
    """
    kernel_size = (config.blur_kernel_px,) * 2
    baseline, *lit_images = (
        cv2.GaussianBlur(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), kernel_size, 0).astype(np.float32)
        for image in images
    )
    # Scaling the baseline compensates for automatic exposure, which falls when the dots appear.
    contrast, *bit_planes = (
        image - baseline * (np.median(image) + 1) / (np.median(baseline) + 1) for image in lit_images
    )
    threshold = max(config.min_contrast, config.min_peak_ratio * np.quantile(contrast, config.peak_quantile))
    _, labels, stats, centroids = cv2.connectedComponentsWithStats((contrast > threshold).astype(np.uint8))
    camera_points, screen_points = [], []
    for label in np.argsort(-stats[1:, cv2.CC_STAT_AREA])[: config.max_blob_count] + 1:
        blob_mask = labels == label
        bit_threshold = contrast[blob_mask].mean() / 2
        dot_id = sum(
            1 << bit for bit, plane in enumerate(bit_planes) if plane[blob_mask].mean() > bit_threshold
        )
        if dot_id:
            camera_points.append((centroids[label] + 0.5) / baseline.shape[::-1])
            screen_points.append(_DOT_POSITIONS[dot_id - 1])
    return np.array(camera_points), np.array(screen_points)


def _create_too_few_dots_error(dot_count: int) -> StagefxError:
    return StagefxError(
        f"the camera saw too few of the projector's {len(_DOT_POSITIONS)} dots ({dot_count} usable)",
        code=ErrorCode.INSUFFICIENT_DATA,
        remedy="point it at the screen, dim the lights and keep the stage still",
    )


def _write_patterns(directory: Path) -> tuple[BackgroundImage, ...]:
    backgrounds = []
    for index, pattern in enumerate(generate_patterns()):
        Image.fromarray(pattern).save(path := directory / f"{index}.png")
        backgrounds.append(BackgroundImage(path, "stretch"))
    return tuple(backgrounds)


def _ignore_callback(*_: object) -> None:
    """Discard a supervisor's callback, since `_wait_for_projector` polls its state."""


async def _wait_for_projector(projector: WorkerSupervisor) -> None:
    """Return once `projector` is ready, or raise the error that ended it."""
    while not projector.is_ready and not projector.error:  # noqa: ASYNC110
        await asyncio.sleep(_READY_POLL_INTERVAL_S)
    if projector.error:
        raise projector.error


async def _capture_image(camera: CameraReader) -> ImageArray:
    """Return the first frame that `camera` captures after this call."""
    start_s = get_time_s()
    while get_time_s() - start_s < OPEN_TIMEOUT_S and not camera.error:
        frame = await asyncio.to_thread(camera.read_latest, _FRAME_TIMEOUT_S)
        if frame and frame.captured_s >= start_s and (image := frame.decode_image()) is not None:
            return image
    raise create_camera_error(camera, OPEN_TIMEOUT_S)
