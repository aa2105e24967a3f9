"""The analysis of a video that is independent of a show's cues, computed once and then cached."""

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from stagefx.camera.video_reader import VideoReader
from stagefx.choreography.alignment import align_recording
from stagefx.choreography.reference import ChoreographyReference
from stagefx.choreography.sampling import resample_frames, select_performer, stack_performers
from stagefx.choreography.unreliable_intervals import UnreliableInterval, find_unreliable_intervals
from stagefx.core.arrays import FloatArray
from stagefx.core.choreography import FollowerKey
from stagefx.core.events import FrameEvent
from stagefx.core.observations import MatchSubject, VisionRequirements
from stagefx.core.progress import ProgressCallback
from stagefx.cues.vision_requirements import get_max_requirements
from stagefx.journal.event_codec import decode_event, encode_event
from stagefx.perception.frame_loop import FrameLoop
from stagefx.project.loader import LoadedShow
from stagefx.storage.media.video import DamagedInterval
from stagefx.storage.result_cache import hash_file, hash_packages, read_cache, write_cache
from stagefx.vision.projected_people.content import collect_projected_content
from stagefx.vision.tracking.tracking_stage import TrackedFrame
from stagefx.vision.tracking.video_tracking import VideoTracker

FrameHandler = Callable[[FrameEvent, TrackedFrame | None, tuple[MatchSubject, ...]], None]
"""Takes a frame's event and, unless that came from the cache, the frame and its subjects with keypoints."""

_TASK_NAME = "Rehearsing"
_CACHED_PACKAGES = ("choreography", "journal", "perception", "recognition", "rehearsal")
"""The packages that affect the cached results, in addition to those that affect tracking."""


@dataclass(frozen=True)
class RecordingAlignment:
    """The position in a choreography of each sample of a video, estimated offline from the whole video."""

    positions_s: FloatArray
    """NaN for an unaligned sample, and throughout if the video shows another dance."""
    unreliable_intervals: tuple[UnreliableInterval, ...]
    """The intervals of the choreography in which the position is hard to estimate."""

    @property
    def is_same_dance(self) -> bool:
        return not np.isnan(self.positions_s).all()


def analyze_video(
    loaded_show: LoadedShow,
    video: VideoReader,
    progress: ProgressCallback,
    handle_frame: FrameHandler,
    with_images: bool,
) -> Mapping[FollowerKey, RecordingAlignment]:
    """Call `handle_frame` for each frame of `video`, and return an alignment per follower of `loaded_show`.

    Frames include images if `with_images`, and progress is reported to `progress`.
    Afterwards the video's `damaged_intervals` are complete, even if
    the results came from the cache.
    """
    show, keys = loaded_show.show, loaded_show.compiled.follower_keys
    # Hands are tracked throughout, since a cue's margin is measured after its listening window has closed.
    requirements = VisionRequirements(hands=get_max_requirements(loaded_show.compiled).hands, followers=keys)
    projected_content = collect_projected_content(show, loaded_show.compiled.images, video.path)
    tracker = VideoTracker(video, show.vision, requirements.hands, projected_content=projected_content)
    code_digest = hash_packages(*(f"stagefx.{name}" for name in _CACHED_PACKAGES))
    cache_key = tracker.cache_key, [hash_file(path) for path in show.poses], keys, code_digest
    if not with_images and (content := read_cache(cache_key)):
        return dict(zip(keys, _replay_cached_analysis(content, video, progress, handle_frame), strict=True))

    frame_loop, event_lines = FrameLoop(show.poses, show.vision, requirements), bytearray()

    def process_frames() -> Iterator[tuple[float, FloatArray]]:
        for frame, observation in frame_loop.process_video(tracker, progress, _TASK_NAME, with_images):
            # Keypoints fire no cue, and an hour of them would exhaust the memory.
            event = FrameEvent(frame.at_s, observation.drop_keypoints())
            event_lines.extend(f"{json.dumps(encode_event(event))}\n".encode())
            handle_frame(event, frame, observation.subjects)
            if keys:
                performers = () if observation.is_frozen else observation.performers
                yield (
                    frame.at_s,
                    stack_performers(performers, observation.aspect_ratio, show.vision.performers),
                )

    samples, references = resample_frames(process_frames()), frame_loop.followers.references
    alignments = {
        key: _align_samples(references[key.choreography], samples, key.performer, progress) for key in keys
    }
    rows = [
        (alignment.positions_s.tolist(), alignment.unreliable_intervals) for alignment in alignments.values()
    ]
    write_cache(
        cache_key, event_lines + f"{json.dumps(video.damaged_intervals)}\n{json.dumps(rows)}".encode()
    )
    return alignments


def _replay_cached_analysis(
    content: bytes, video: VideoReader, progress: ProgressCallback, handle_frame: FrameHandler
) -> list[RecordingAlignment]:
    """Pass each event in the cache entry `content` to `handle_frame`, and return the entry's alignments.

    This also restores the damaged intervals of `video`, and reports to `progress`.
    """
    *event_lines, damage_line, alignment_line = content.splitlines()
    video.damaged_intervals = [DamagedInterval(*times) for times in json.loads(damage_line)]
    for completed_count, line in enumerate(event_lines, 1):
        event = decode_event(json.loads(line))
        assert isinstance(event, FrameEvent)
        handle_frame(event, None, ())
        progress(_TASK_NAME, completed_count, len(event_lines))
    return [_decode_alignment(row) for row in json.loads(alignment_line)]


def _align_samples(
    reference: ChoreographyReference,
    samples: FloatArray,
    performer_number: int | None,
    progress: ProgressCallback,
) -> RecordingAlignment:
    selected = select_performer(samples, performer_number)
    positions_s, _, is_same_dance = align_recording(reference, selected, progress, "Aligning the whole take")
    return RecordingAlignment(
        np.where(is_same_dance, positions_s, np.nan), tuple(find_unreliable_intervals(reference))
    )


def _decode_alignment(row: list[list[Any]]) -> RecordingAlignment:
    positions_s, interval_rows = row
    return RecordingAlignment(
        np.array(positions_s), tuple(UnreliableInterval(*interval_row) for interval_row in interval_rows)
    )
