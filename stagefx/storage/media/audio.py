"""Decoding an audio file into stereo samples, skipping damaged data."""

import math
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from itertools import chain, groupby
from pathlib import Path

import av
from av.container import InputContainer

from stagefx.storage.media.containers import MediaError, open_container, select_audio_stream
from stagefx.storage.media.demuxer import get_duration_s, read_packets

SAMPLE_RATE_HZ = 44_100
FRAME_BYTES = 4
"""A sample frame is two 16-bit samples in native byte order."""
_PRE_ROLL_S = 0.5
"""Lossy decoders need earlier packets before their output is exact."""
_GAP_RANGE_S = (0.05, 60.0)
"""A timestamp gap in this range is lost data. A smaller one is rounding, a larger one a discontinuity."""


def probe_audio(path: Path) -> float:
    """Decode the start of `path`, and return its duration in seconds, or 0 if it declares none."""
    with open_container(path, "audio") as container:
        _decode_first_frame(path, container)
        return get_duration_s(container)


def decode_audio(path: Path, start_s: float = 0.0) -> Generator[bytes]:
    """Yield the sample frames of `path` from `start_s`, with silence for lost data to keep the timing."""
    with open_container(path, "audio") as container:
        stream, first_frame, frames = _decode_first_frame(path, container)
        origin_s = first_frame.time or 0.0
        if start_s > _PRE_ROLL_S:
            container.seek(int((origin_s + start_s - _PRE_ROLL_S) / float(stream.time_base)), stream=stream)
            frames = _decode_frames(container, stream)
            if (frame_after_seek := next(frames, None)) is None:
                return
            first_frame = frame_after_seek
        first_s = (first_frame.time or origin_s) - origin_s
        skip_bytes = round((start_s - first_s) * SAMPLE_RATE_HZ) * FRAME_BYTES
        if skip_bytes < 0:
            yield bytes(-skip_bytes)
        with closing(_resample_frames(chain([first_frame], frames))) as blocks:
            for block in blocks:
                if skip_bytes < len(block):
                    yield block[max(0, skip_bytes) :]
                skip_bytes -= len(block)


def _decode_first_frame(
    path: Path, container: InputContainer
) -> tuple[av.AudioStream, av.AudioFrame, Iterator[av.AudioFrame]]:
    """Return the audio stream of `container`, its first frame and an iterator over the other frames.

    Raises `MediaError` for `path` if no frame can be decoded.
    """
    if (stream := select_audio_stream(container)) is None:
        raise MediaError(path, "audio", "it has no audio stream in a supported codec")
    frames = _decode_frames(container, stream)
    if (first_frame := next(frames, None)) is None:
        raise MediaError(path, "audio", "no sample can be decoded")
    return stream, first_frame, frames


def _decode_frames(container: InputContainer, stream: av.AudioStream) -> Iterator[av.AudioFrame]:
    packets = (packet for packet in read_packets(container, stream) if packet is not None)
    for packet in chain(packets, [None]):
        with suppress(av.FFmpegError):
            yield from stream.decode(packet)


def _resample_frames(frames: Iterator[av.AudioFrame]) -> Generator[bytes]:
    """Yield `frames` as 16-bit stereo at `SAMPLE_RATE_HZ`, filling timestamp gaps with silence."""
    end_s = None
    for (_, layout, _), group in groupby(
        frames, lambda frame: (frame.format.name, frame.layout.name, frame.sample_rate)
    ):
        # FFmpeg would play mono 3 dB below its level.
        options = {"rematrix_volume": str(math.sqrt(2))} if av.AudioLayout(layout).nb_channels == 1 else None
        resampler = av.AudioResampler("s16", "stereo", SAMPLE_RATE_HZ, options=options)
        for frame in chain(group, [None]):
            if frame is not None and frame.time is not None:
                if end_s is not None and _GAP_RANGE_S[0] < frame.time - end_s < _GAP_RANGE_S[1]:
                    yield bytes(round((frame.time - end_s) * SAMPLE_RATE_HZ) * FRAME_BYTES)
                end_s = frame.time + frame.samples / frame.sample_rate
            for output in resampler.resample(frame):
                yield bytes(output.planes[0])[: output.samples * FRAME_BYTES]
