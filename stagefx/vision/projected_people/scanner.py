"""Finds the people in a background file, and caches their templates on disk."""

import hashlib
import os
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from stagefx.camera.video_reader import VideoReader
from stagefx.core.arrays import ImageArray
from stagefx.inference.sessions import SessionConfig
from stagefx.storage.media.file_types import is_moving_background
from stagefx.storage.media.images import open_image
from stagefx.storage.result_cache import hash_packages, read_cache, write_cache
from stagefx.vision.estimators.detector import PERSON_DETECTOR, SingleShotDetector
from stagefx.vision.estimators.pose import PoseEstimate, PoseEstimator, compute_person_crop
from stagefx.vision.preprocessing.tiles import build_tile_pyramid
from stagefx.vision.projected_people.templates import TEMPLATE_DTYPE, Templates, create_template
from stagefx.vision.tracking.tracker import PerformerTracker

_SCAN_SESSION_CONFIG = SessionConfig("cpu", 1)
"""One thread, because a scan can run beside the live tracker."""
_FINGERPRINT_BYTES = 1 << 20
_CACHE_HEADER = b"templates"
"""Distinguishes an entry with no templates from a cache miss."""


@dataclass(frozen=True, slots=True)
class BackgroundScanConfig:
    """Tuning values for finding people in backgrounds."""

    max_side_px: int = 960
    """Larger images are reduced to this size."""
    min_contrast: float = 2.0
    """The standard deviation of pixel values below which an image is blank, and is not searched."""
    tile_level_count: int = 2
    """The number of detector scales for an image. A person at a finer one is too small for the camera."""
    wide_tile_ratios: tuple[float, ...] = (1.5, 2.2)
    """Further tiles, larger than the image, which show it at the size that it has in a camera's frame."""
    min_detection_score: float = 0.3
    max_detection_count: int = 8
    """The maximum number of detections at each scale."""
    min_fit_quality: float = 0.2
    """Below the tracker's threshold, so that whoever the tracker could follow has a template."""
    max_video_people: int = 6
    min_frame_interval_s: float = 0.03
    """The interval between scanned video frames while a person is visible."""
    empty_frame_interval_s: float = 0.2
    """The interval between scanned video frames while no person is visible."""


class BackgroundScanner:
    """Extracts person templates from images and videos. The models are loaded on the first cache miss."""

    def __init__(self, config: BackgroundScanConfig | None = None) -> None:
        self._config = config or BackgroundScanConfig()

    def scan_file(self, path: Path) -> Templates:
        """Return the templates of the people in `path`. Raises `StagefxError` or `OSError` if unreadable."""
        cache_key = _compute_fingerprint(path), self._config, hash_packages("stagefx.vision")
        if content := read_cache(cache_key):
            return np.frombuffer(content, TEMPLATE_DTYPE, offset=len(_CACHE_HEADER))
        parts = self._scan_video(path) if is_moving_background(path) else self._scan_image(path)
        templates = np.concatenate([np.zeros(0, TEMPLATE_DTYPE), *parts])
        write_cache(cache_key, _CACHE_HEADER + templates.tobytes())
        return templates

    @cached_property
    def _detector(self) -> SingleShotDetector:
        return SingleShotDetector(PERSON_DETECTOR, _SCAN_SESSION_CONFIG)

    @cached_property
    def _estimator(self) -> PoseEstimator:
        return PoseEstimator(_SCAN_SESSION_CONFIG)

    def _scan_image(self, path: Path) -> list[Templates]:
        rgba = np.asarray(open_image(path, self._config.max_side_px).convert("RGBA"))
        # The projector composites transparency over black.
        image = (rgba[..., 2::-1] * (rgba[..., 3:] / np.float32(255))).astype(np.uint8, order="C")
        if image.std(axis=(0, 1)).max() < self._config.min_contrast or not (
            bodies := self._find_bodies(image)
        ):
            return []
        # The models are not symmetric, so the mirror image adds the fits that a mirrored view produces.
        mirrored = np.ascontiguousarray(image[:, ::-1])
        return [
            *(create_template(image, body.keypoints) for body in bodies),
            *(create_template(mirrored, body.keypoints) for body in self._find_bodies(mirrored)),
        ]

    def _find_bodies(self, image: ImageArray) -> list[PoseEstimate]:
        """Return every plausible fit in `image`, including several of one person."""
        config, bodies = self._config, []
        levels = build_tile_pyramid(*image.shape[1::-1])[: config.tile_level_count]
        full_tile = levels[0][0]
        wide_tiles = [
            full_tile._replace(side_px=ratio * full_tile.side_px) for ratio in config.wide_tile_ratios
        ]
        for tiles in (wide_tiles, *levels):
            detections = [
                detection
                for tile in tiles
                for detection in self._detector.detect_objects(image, [tile], config.min_detection_score)
            ]
            detections.sort(key=lambda detection: -detection.score)
            for detection in detections[: config.max_detection_count]:
                # The first fit only corrects the detector's approximate crop.
                (first_fit,) = self._estimator.estimate_poses(image, [compute_person_crop(detection)])
                if first_fit.quality >= config.min_fit_quality / 2:
                    bodies += self._estimator.estimate_poses(image, [first_fit.next_crop])
        return [body for body in bodies if body.quality >= config.min_fit_quality]

    def _scan_video(self, path: Path) -> list[Templates]:
        config, parts, next_scan_s = self._config, [], 0.0
        tracker = PerformerTracker(config.max_video_people, session_config=_SCAN_SESSION_CONFIG)
        with closing(VideoReader(path).read_frames()) as frames:
            for frame in frames:
                if frame.at_s < next_scan_s:
                    continue
                scale = min(1, config.max_side_px / max(frame.image.shape))
                size = [max(1, round(side * scale)) for side in frame.image.shape[1::-1]]
                image = np.asarray(cv2.resize(frame.image, size, interpolation=cv2.INTER_AREA), np.uint8)
                people = tracker.track_frame(image, frame.at_s)
                parts += [create_template(image, person.keypoints.pixels) for person in people]
                next_scan_s = frame.at_s + (
                    config.min_frame_interval_s if people else config.empty_frame_interval_s
                )
        return parts


def _compute_fingerprint(path: Path) -> tuple[int, str]:
    """Return the size of `path` and a digest of both its ends. Hashing a whole video would delay start-up."""
    with path.open("rb") as file:
        digest = hashlib.sha256(file.read(_FINGERPRINT_BYTES))
        size_bytes = file.seek(0, os.SEEK_END)
        file.seek(max(0, size_bytes - _FINGERPRINT_BYTES))
        digest.update(file.read())
    return size_bytes, digest.hexdigest()
