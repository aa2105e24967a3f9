"""Decoding a video file or an animated image into timestamped frames, skipping damaged data."""

from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple, cast

import av
from av.container import InputContainer

from stagefx.core.errors import ErrorCode, StagefxError
from stagefx.storage.media.containers import MediaError, open_container, select_video_stream
from stagefx.storage.media.damage_tracking import DamageTracker
from stagefx.storage.media.demuxer import get_duration_s, read_packets

_DEFAULT_FPS = 30.0
_MAX_PROJECTED_PIXELS = 4096 * 2304
_TIMESTAMP_RESET_S = 1.0
"""A larger backward step is a discontinuity, as in concatenated transport streams."""
_ALPHA_DECODERS = {"vp8": "libvpx", "vp9": "libvpx-vp9"}
"""FFmpeg's native decoders ignore the alpha plane of a WebM file."""


class DecodedFrame(NamedTuple):
    """A decoder's output frame, with its timing and integrity."""

    at_s: float
    """The presentation time, from the start of the stream."""
    frame: av.VideoFrame
    sample_aspect_ratio: Fraction
    skipped_count: int = 0
    """The number of damaged frames between the previous frame and this one."""
    is_damaged: bool = False
    """Whether it may be predicted from damaged data. Such a frame can be displayed, but not tracked."""


class DamagedInterval(NamedTuple):
    """The time from the first lost frame to the next clean one. Frames in it may have artifacts."""

    start_s: float
    end_s: float


def get_sample_aspect_ratio(stream: av.VideoStream) -> Fraction:
    """Return the width of a pixel of `stream` divided by its height."""
    ratio = stream.sample_aspect_ratio
    return Fraction(ratio.numerator, ratio.denominator) if ratio else Fraction(1)


class VideoDecoder:
    """Decodes the video stream of the file `path`, which is open as `container`, in one pass."""

    def __init__(self, path: Path, container: InputContainer, thread_count: int) -> None:
        if (stream := select_video_stream(container)) is None:
            raise MediaError(path, "video", "it has no video stream in a supported codec")
        self.path, self._container, self._stream = path, container, stream
        self._codec = stream.cctx
        has_alpha = any(
            key.lower() == "alpha_mode" and value == "1" for key, value in stream.metadata.items()
        )
        if has_alpha and (decoder_name := _ALPHA_DECODERS.get(self._codec.name)):
            self._codec = cast(av.VideoCodecContext, av.CodecContext.create(decoder_name, "r"))
        self._codec.thread_type, self._codec.thread_count = "AUTO", thread_count
        self.size = stream.cctx.width, stream.cctx.height
        self.fps = float(stream.average_rate or stream.guessed_rate or _DEFAULT_FPS)
        self.duration_s = (stream.duration or 0) * float(stream.time_base) or get_duration_s(container)
        self.frame_count = stream.frames or round(self.duration_s * self.fps)
        """The container's estimate."""
        self.end_s = 0.0
        """The time at which the last decoded frame ends."""
        self.damaged_intervals: list[DamagedInterval] = []

    def decode_frames(self, seek_s: float = 0.0) -> Generator[DecodedFrame]:
        """Yield the frames from the last keyframe before `seek_s`, with strictly increasing times.

        Raises `MediaError` if `seek_s` is 0 and no frame can be decoded.
        """
        stream, period_s = self._stream, 1 / self.fps
        time_base, aspect_ratio = float(stream.time_base), get_sample_aspect_ratio(stream)
        origin_s = None if stream.start_time is None else stream.start_time * time_base
        # Only a container with an index is certain to seek to a keyframe that precedes the target.
        if seek_s and origin_s is not None and len(stream.index_entries):
            self._container.seek(int((origin_s + seek_s) / time_base), stream=stream)
        previous_s: float | None = None
        # AVI stores no presentation times, and those that FFmpeg generates for B-frames are out of order.
        is_avi = self._container.format.name == "avi"
        if is_avi and origin_s is not None:
            origin_s += self._codec.reorder_depth * period_s
        loss_s: float | None = None
        tracker, loss_count = DamageTracker(self._codec), 0
        for frame, is_damaged in self._decode_packets(tracker):
            if loss_s is None and tracker.loss_count > loss_count:
                loss_s = self.end_s
            loss_count = tracker.loss_count
            at_s = self.end_s
            if (timestamp := frame.dts if is_avi else frame.best_effort_timestamp) is not None:
                timestamp_s = timestamp * time_base
                if origin_s is None or timestamp_s - origin_s < (previous_s or 0.0) - _TIMESTAMP_RESET_S:
                    origin_s = timestamp_s - self.end_s
                at_s = max(0.0, timestamp_s - origin_s)
            skipped_count = 0
            if previous_s is not None:
                if at_s <= previous_s and loss_s is not None:
                    continue  # A decoder that has lost a reference frame can output frames out of order.
                at_s = at_s if at_s > previous_s else previous_s + period_s / 4
                skipped_count = max(0, round((at_s - previous_s) * self.fps) - 1) if loss_s is not None else 0
            if loss_s is not None and not is_damaged:
                self.damaged_intervals.append(DamagedInterval(loss_s, max(loss_s, at_s)))
                loss_s = None
            previous_s, self.end_s = at_s, at_s + (frame.duration * time_base or period_s)
            yield DecodedFrame(at_s, frame, aspect_ratio, skipped_count, is_damaged)
        if previous_s is None and not seek_s:
            raise MediaError(self.path, "video", "no frame can be decoded")
        if loss_s is not None or tracker.loss_count > loss_count:
            start_s = self.end_s if loss_s is None else loss_s
            self.damaged_intervals.append(DamagedInterval(start_s, max(self.end_s, self.duration_s)))

    def _decode_packets(self, tracker: DamageTracker) -> Iterator[tuple[av.VideoFrame, bool]]:
        """Yield each frame that `tracker` decodes, and whether it may have artifacts."""
        for packet in read_packets(self._container, self._stream):
            if packet is None:
                tracker.record_loss()
            else:
                yield from tracker.decode_packet(packet)
        yield from tracker.decode_packet(None)


@contextmanager
def open_video(path: Path, thread_count: int = 1) -> Iterator[VideoDecoder]:
    """Open `path` for decoding on `thread_count` threads. Raises `StagefxError` with the cause."""
    with open_container(path, "video") as container:
        yield VideoDecoder(path, container, thread_count)


def probe_video(path: Path) -> VideoDecoder:
    """Decode the first frame of `path`, and return the closed decoder for its stream properties."""
    with open_video(path) as decoder, closing(decoder.decode_frames()) as frames:
        next(frames)
        return decoder


def require_projectable_size(decoder: VideoDecoder) -> None:
    """Raise `StagefxError` if the frames of `decoder` are too large for the projector to decode in time."""
    width, height = decoder.size
    if width * height > _MAX_PROJECTED_PIXELS:
        raise StagefxError(
            f"{decoder.path} is {width} by {height} pixels, more than 4K",
            code=ErrorCode.LIMIT_EXCEEDED,
            remedy="export it at the projector's size",
        )
