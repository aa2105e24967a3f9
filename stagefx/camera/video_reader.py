"""Sequential reading of a video file, at the speed of the consumer."""

from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from stagefx.core.arrays import ImageArray
from stagefx.core.cpu import count_usable_cores
from stagefx.storage.media.frame_conversion import convert_frames
from stagefx.storage.media.video import DamagedInterval, open_video, probe_video

_MAX_LISTED_INTERVALS = 5


@dataclass(frozen=True, slots=True)
class TimestampedFrame:
    """One decoded frame of a video file."""

    index: int
    """The frame's 0-based index, which also counts damaged frames that were skipped."""
    at_s: float
    image: ImageArray
    is_damaged: bool = False
    """The frame lies between a data loss and the next keyframe, so it may be distorted."""


class VideoReader:
    """Reads `path` as upright BGR frames with square pixels. Timestamps are kept, even at a variable rate."""

    def __init__(self, path: Path) -> None:
        self.path = path
        properties = probe_video(path)
        self.fps = properties.fps
        self.frame_count = properties.frame_count
        """The container's estimate of the number of frames."""
        self.damaged_intervals: list[DamagedInterval] = []
        """The intervals that the latest iteration has encountered."""

    def __iter__(self) -> Iterator[TimestampedFrame]:
        return self.read_frames()

    def read_frames(self, start_s: float = 0.0) -> Generator[TimestampedFrame]:
        """Yield the frames from `start_s`, decoding one ahead. Indexes count from the keyframe before it."""
        with closing(self._decode_frames(start_s)) as frames, ThreadPoolExecutor(1, "decode") as executor:
            next_frame = executor.submit(next, frames, None)
            while (frame := next_frame.result()) is not None:
                next_frame = executor.submit(next, frames, None)
                yield frame

    def is_damaged_at(self, at_s: float) -> bool:
        """Return whether `at_s` lies in one of `damaged_intervals`."""
        return any(start_s <= at_s < end_s for start_s, end_s in self.damaged_intervals)

    def format_damage_warnings(self) -> list[str]:
        """Return a warning that names the file and its `damaged_intervals`, or [] if it has none."""
        return [f"{self.path} {description}"] if (description := self.describe_damage()) else []

    def describe_damage(self) -> str:
        """Return a clause that lists `damaged_intervals`, to follow a file name, or "" if there are none."""
        if not (intervals := self.damaged_intervals):
            return ""
        ranges = [f"from {start_s:.1f} s to {end_s:.1f} s" for start_s, end_s in intervals]
        if (unlisted_count := len(ranges) - _MAX_LISTED_INTERVALS) > 0:
            ranges[_MAX_LISTED_INTERVALS:] = [f"and in {unlisted_count} more intervals"]
        return f"is damaged {', '.join(ranges)}; frames there are skipped or may be distorted"

    def _decode_frames(self, start_s: float) -> Generator[TimestampedFrame]:
        index = 0
        with open_video(self.path, count_usable_cores()) as decoder:
            self.damaged_intervals = decoder.damaged_intervals
            for decoded, image in convert_frames(decoder.decode_frames(start_s)):
                index += decoded.skipped_count
                if decoded.at_s >= start_s:
                    yield TimestampedFrame(index, decoded.at_s, image, decoded.is_damaged)
                index += 1
