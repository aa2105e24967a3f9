"""Demuxing a file that may contain damaged bytes."""

from collections.abc import Iterator

import av
from av.container import InputContainer
from av.stream import Stream

_MAX_CONSECUTIVE_ERRORS = 100
_MAX_MATROSKA_OVERHEAD_BYTES = 512
_DURATION_TOLERANCE_S = 1.0


def read_packets[StreamT: Stream](
    container: InputContainer, stream: StreamT
) -> Iterator[av.Packet[StreamT] | None]:
    """Yield the packets of `stream` in `container`, and None wherever data is missing or unreadable."""
    # The Matroska demuxer resynchronizes without an error, so only the byte offsets reveal the loss.
    is_matroska = "matroska" in container.format.name
    end_offset: int | None = None
    end_s: float | None = None
    for packet in _demux_with_retries(container):
        if packet is None:
            yield None
            continue
        if is_matroska and packet.pos is not None:
            if end_offset is not None and packet.pos - end_offset > _MAX_MATROSKA_OVERHEAD_BYTES:
                yield None
            # Side data, such as an alpha plane, is stored in the block but not counted in `size`.
            size = packet.size + sum(side_data.data_size for side_data in packet.iter_sidedata())
            end_offset = max(end_offset or 0, packet.pos) + size
        if packet.pts is not None:
            end_s = max(end_s or 0.0, (packet.pts + (packet.duration or 0)) * float(packet.time_base))
        if packet.stream_index == stream.index:
            yield packet  # type: ignore[misc]
    if end_s is not None and end_s < get_duration_s(container) - _DURATION_TOLERANCE_S:
        yield None


def get_duration_s(container: InputContainer) -> float:
    """Return the duration that `container` declares, or 0 if it is unknown or only a bit-rate estimate."""
    is_estimate = container.duration_estimation_method == "bitrate"
    return 0.0 if is_estimate else (container.duration or 0) / av.time_base


def _demux_with_retries(container: InputContainer) -> Iterator[av.Packet[Stream] | None]:
    """Yield every non-empty packet of `container`, and None for each demuxer error."""
    error_count = 0
    while error_count < _MAX_CONSECUTIVE_ERRORS:
        try:
            for packet in container.demux():
                if packet.size:
                    error_count = 0
                    yield packet
            return
        except av.FFmpegError:
            error_count += 1
            yield None
