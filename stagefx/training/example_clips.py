"""What to teach from: the files of an examples directory, or named times in one video."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from stagefx.camera.video_reader import VideoReader
from stagefx.core.choreography import format_position
from stagefx.core.errors import ErrorCode, StagefxError
from stagefx.show.schema.field_types import parse_duration_s
from stagefx.storage.formats.pose_file import NO_POSE_LABEL
from stagefx.training.examples import find_labeled_media, normalize_label

_MARK_EXAMPLE = "--at salute=0:12.5"


class TimeSpan(NamedTuple):
    """An interval of a video. A single moment has equal ends."""

    start_s: float
    end_s: float

    def contains_time(self, at_s: float, moment_radius_s: float) -> bool:
        """Return whether `at_s` is in this interval, or within `moment_radius_s` of this single moment."""
        margin_s = moment_radius_s if self.start_s == self.end_s else 0.0
        return self.start_s - margin_s <= at_s <= self.end_s + margin_s

    def __str__(self) -> str:
        return "-".join(dict.fromkeys(map(format_position, self)))


class ExampleClip(NamedTuple):
    """An image or a video that shows `label`, or the part `span` of a video."""

    label: str
    path: Path
    span: TimeSpan | None = None


class ExampleClipSet(NamedTuple):
    """The examples of one `teach` command."""

    directory: Path
    """The stored sources of the examples are relative to this."""
    labels: list[str]
    """It includes the label of an empty subdirectory."""
    clips: list[ExampleClip]

    def get_source(self, clip: ExampleClip) -> str:
        """Return the path of `clip` as a pose file stores it."""
        return clip.path.relative_to(self.directory).as_posix()


def find_examples(path: Path, marks: Sequence[str] = ()) -> ExampleClipSet:
    """Return the examples in the directory `path`, or those that `marks` name in the video `path`.

    Each of `marks` is `NAME=TIME` or `NAME=START-END`.
    """
    if not marks and not path.is_file():
        paths_by_label = find_labeled_media(path)
        clips = [ExampleClip(label, file) for label, files in paths_by_label.items() for file in files]
        return ExampleClipSet(path, list(paths_by_label), clips)
    if path.is_dir():
        raise StagefxError(
            f"--at names a time in one video, and {path} is a directory",
            code=ErrorCode.INVALID_ARGUMENT,
            remedy="give the video in its place",
        )
    clips = [ExampleClip(label, path, span) for label, span in dict.fromkeys(map(_parse_mark, marks))]
    if all(clip.label == NO_POSE_LABEL for clip in clips):
        raise StagefxError(
            f"{path} is a file, and no --at names a pose in it",
            code=ErrorCode.INVALID_ARGUMENT,
            remedy=f"give a video with {_MARK_EXAMPLE}, or a directory with a subdirectory for each pose",
        )
    video = VideoReader(path)
    duration_s = video.frame_count / video.fps
    for label, _, span in clips:
        if span and 0 < duration_s < span.start_s:
            raise StagefxError(
                f'"{label}" is marked at {span}, but {path} ends at {format_position(duration_s)}',
                code=ErrorCode.INVALID_ARGUMENT,
                remedy="write minutes and seconds as 1:23.4, or seconds as 83.4s",
            )
    return ExampleClipSet(path.parent, list(dict.fromkeys(clip.label for clip in clips)), clips)


def _parse_mark(mark: str) -> tuple[str, TimeSpan]:
    name, _, times = mark.rpartition("=")
    label = normalize_label(name)
    start, separator, end = times.replace("\N{EN DASH}", "-").partition("-")
    try:
        if not label:
            raise ValueError(f"it needs a name, as in {_MARK_EXAMPLE}")
        span = TimeSpan(parse_duration_s(start), parse_duration_s(end if separator else start))
        if span.end_s < span.start_s:
            raise ValueError("it ends before it starts")
    except ValueError as error:
        raise StagefxError(f'--at "{mark}": {error}', code=ErrorCode.INVALID_ARGUMENT) from error
    return label, span
