"""The tracking stage for a video file, whose results are computed once and then read from a cache."""

import json
from collections.abc import Iterator, Sequence
from itertools import groupby, repeat

import numpy as np
from numpy.typing import NDArray

from stagefx.camera.health_monitor import CameraHealthMonitor, FrameVerdict
from stagefx.camera.monitored_camera import ClassifiedFrame
from stagefx.camera.rotation import rotate_image
from stagefx.camera.video_reader import VideoReader
from stagefx.core.arrays import ImageArray
from stagefx.core.joints import JOINT_NAMES, LIMB_JOINTS
from stagefx.core.limits import MAX_PERFORMERS
from stagefx.core.observations import VisionRequirements
from stagefx.core.performer import (
    HAND_EMBEDDING_SIZE,
    HandKeypoints,
    PixelKeypoints,
    Side,
    create_tracked_performer,
)
from stagefx.core.progress import ProgressCallback
from stagefx.inference.model_store import fetch_show_models
from stagefx.show.schema.vision import VisionSettings
from stagefx.storage.media.video import DamagedInterval
from stagefx.storage.result_cache import hash_file, hash_packages, read_cache, write_cache
from stagefx.vision.projected_people.content import NO_PROJECTED_CONTENT, ProjectedContent
from stagefx.vision.projected_people.person_filter import ProjectedPersonFilter
from stagefx.vision.tracking.hand_tracker import SIDES
from stagefx.vision.tracking.tracking_stage import TrackedFrame, TrackingStage

_VERDICTS = tuple(FrameVerdict)
_BODY_FIELDS = [
    ("index", "<i4"),
    ("at_s", "<f8"),
    ("size", "<i4", 2),
    ("verdict", "u1"),
    ("is_hidden", "?", MAX_PERFORMERS),
    ("number", "<i4"),  # 0 in the only row of a frame that has no performers.
    ("track_id", "<i4"),
    ("pixels", "<f4", (len(JOINT_NAMES), 3)),
    ("world", "<f4", (len(JOINT_NAMES), 3)),
    ("limb_flow", "<f4", (len(LIMB_JOINTS), 2)),
]
_HAND_FIELDS = [
    ("hand_points", "<f4", (2, 21, 3)),
    ("hand_scores", "<f4", (2, 2)),
    ("hand_embeddings", "u1", (2, HAND_EMBEDDING_SIZE)),
]
_CACHED_PACKAGES = ("camera", "core", "inference", "models", "storage", "vision")
"""The packages whose code or models affect the cached results."""


class VideoTracker:
    """Tracks `video` with a show's `settings`, searching for performers every `search_interval` frames.

    Hands are tracked if `with_hands`. The people in `projected_content` are ignored.
    """

    def __init__(
        self,
        video: VideoReader,
        settings: VisionSettings,
        with_hands: bool = False,
        search_interval: int = 1,
        projected_content: ProjectedContent = NO_PROJECTED_CONTENT,
    ) -> None:
        self._video, self._settings = video, settings
        self._with_hands, self._search_interval = with_hands, search_interval
        self._projected_content = projected_content
        self._row_type = np.dtype(_BODY_FIELDS + _HAND_FIELDS * with_hands)
        code_digest = hash_packages(*(f"stagefx.{name}" for name in _CACHED_PACKAGES))
        projection_key = (
            projected_content.screen_corners,
            [hash_file(path) for path in projected_content.files],
        )
        self.cache_key = (
            hash_file(video.path),
            settings,
            with_hands,
            search_interval,
            projection_key,
            code_digest,
        )

    def iterate_frames(
        self, progress: ProgressCallback, task: str, with_images: bool = False
    ) -> Iterator[TrackedFrame]:
        """Yield every frame, and report to `progress` under the name `task`.

        Cached frames have images only if `with_images`. Afterwards the video's `damaged_intervals` are
        complete, even if the frames came from the cache.
        """
        content = read_cache(self.cache_key)
        frames = self._track_frames(progress) if content is None else self._read_frames(content, with_images)
        for completed_count, frame in enumerate(frames, 1):
            yield frame
            progress(task, completed_count, max(self._video.frame_count, completed_count))

    def _track_frames(self, progress: ProgressCallback) -> Iterator[TrackedFrame]:
        max_requirements = VisionRequirements(hands=self._with_hands)
        fetch_show_models(progress, max_requirements)
        person_filter = ProjectedPersonFilter(self._projected_content, self._settings.stage)
        person_filter.wait_for_scan()
        stage, content = TrackingStage(self._settings, max_requirements, person_filter), bytearray()
        for frame in self._decode_frames():
            should_search = frame.sequence_number % self._search_interval == 0
            requirements = VisionRequirements(search=should_search, hands=self._with_hands)
            rows = self._encode_rows(stage.process_frame(frame, requirements))
            content += rows.tobytes()
            # Decoding the rows again gives the first run the same rounding as every later one.
            yield self._decode_rows(list(rows), frame.image)
        write_cache(self.cache_key, f"{json.dumps(self._video.damaged_intervals)}\n".encode() + content)

    def _read_frames(self, content: bytes, with_images: bool) -> Iterator[TrackedFrame]:
        damage_line, _, row_bytes = content.partition(b"\n")
        groups = groupby(np.frombuffer(row_bytes, self._row_type), key=lambda row: row["index"])
        images = (frame.image for frame in self._decode_frames()) if with_images else repeat(None)
        for (_, rows), image in zip(groups, images, strict=False):
            yield self._decode_rows(list(rows), image)
        self._video.damaged_intervals = [DamagedInterval(*times) for times in json.loads(damage_line)]

    def _decode_frames(self) -> Iterator[ClassifiedFrame]:
        monitor = CameraHealthMonitor(0.0, is_live=False)
        for frame in self._video:
            image = rotate_image(frame.image, self._settings.rotate)
            verdict = monitor.classify_frame(image, frame.at_s, frame.index + 1, frame.is_damaged)
            yield ClassifiedFrame(frame.index, frame.at_s, image, verdict)

    def _encode_rows(self, frame: TrackedFrame) -> NDArray[np.void]:
        rows = np.zeros(max(1, len(frame.performers)), self._row_type)
        rows["index"], rows["at_s"], rows["size"] = frame.index_in_video, frame.at_s, frame.size
        rows["verdict"] = _VERDICTS.index(frame.verdict)
        rows["is_hidden"][:, [number - 1 for number in frame.hidden_numbers]] = True
        for row, performer in zip(rows, frame.performers, strict=False):
            row["number"], row["track_id"] = performer.number, performer.track_id
            row["pixels"], row["world"] = performer.keypoints.pixels, performer.keypoints.world
            row["limb_flow"] = np.nan if (flow := performer.keypoints.limb_flow) is None else flow
            for side, hand in performer.keypoints.hands.items():
                row["hand_points"][SIDES.index(side)] = hand.points
                row["hand_scores"][SIDES.index(side)] = hand.presence_score, hand.handedness_score
                row["hand_embeddings"][SIDES.index(side)] = hand.embedding
        return rows

    def _decode_rows(self, rows: Sequence[np.void], image: ImageArray | None) -> TrackedFrame:
        first_row = rows[0]
        size = tuple(first_row["size"].tolist())
        performers = [
            create_tracked_performer(
                int(row["number"]),
                int(row["track_id"]),
                PixelKeypoints(
                    row["pixels"].astype(float),
                    row["world"].astype(float),
                    size,
                    self._decode_hands(row),
                    row["limb_flow"].astype(float),
                ),
            )
            for row in rows
            if row["number"]
        ]
        verdict = _VERDICTS[int(first_row["verdict"])]
        hidden_numbers = tuple((np.flatnonzero(first_row["is_hidden"]) + 1).tolist())
        return TrackedFrame(
            int(first_row["index"]),
            float(first_row["at_s"]),
            size,
            performers,
            image,
            verdict,
            hidden_numbers,
        )

    def _decode_hands(self, row: np.void) -> dict[Side, HandKeypoints]:
        if not self._with_hands:
            return {}
        hands = zip(
            SIDES, row["hand_points"], row["hand_scores"].tolist(), row["hand_embeddings"], strict=True
        )
        return {
            side: HandKeypoints(points.astype(float), presence_score, handedness_score, embedding)
            for side, points, (presence_score, handedness_score), embedding in hands
            if presence_score
        }
