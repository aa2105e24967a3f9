"""A network camera: MJPEG over HTTP, or any protocol that FFmpeg supports."""

import re
import urllib.request
from collections.abc import Iterator
from http.client import HTTPException, HTTPResponse
from typing import BinaryIO, override
from urllib.error import URLError

import av
from av.container import InputContainer

from stagefx.camera.sources.base import CapturedFrame, FrameSource
from stagefx.core.clock import get_time_s
from stagefx.core.diagnostics.redaction import redact_url
from stagefx.core.errors import ErrorCode, StagefxError
from stagefx.storage.media.containers import require_supported_protocol, select_video_stream
from stagefx.storage.media.damage_tracking import DamageTracker
from stagefx.storage.media.frame_conversion import convert_frames
from stagefx.storage.media.video import DecodedFrame, get_sample_aspect_ratio

MAX_JPEG_BYTES = 32 << 20
_MAX_HEADER_LINE_BYTES = 4096
_READ_CHUNK_BYTES = 1 << 16
_READ_TIMEOUT_S = 2.0
_PROBE_TIMEOUT_S = 5.0
_JPEG_PART_TERMINATOR = b"\xff\xd9\r\n"
_LOW_LATENCY_OPTIONS = {
    # TCP loses no packets. FFmpeg falls back to UDP if the camera rejects it.
    "rtsp_flags": "prefer_tcp",
    "fflags": "nobuffer",
    "flags": "low_delay",
    "analyzeduration": "500000",
}


def read_multipart_jpegs(stream: BinaryIO, boundary: bytes) -> Iterator[bytes]:
    """Yield each part of the multipart `stream`, delimited by `boundary`, as soon as its last byte arrives.

    A truncated part is discarded. Raises `StagefxError` if a part declares more than `MAX_JPEG_BYTES`.
    """
    content_length, is_in_headers = 0, False
    while line := stream.readline(_MAX_HEADER_LINE_BYTES):
        name, colon, value = line.partition(b":")
        is_in_headers |= bool(colon)
        if name.lower() == b"content-length" and re.fullmatch(rb"\s*\d{1,12}\s*", value):
            content_length = int(value)
        elif is_in_headers and not line.strip():
            if content_length > MAX_JPEG_BYTES:
                raise StagefxError(
                    f"a streamed frame of {content_length} bytes is over {MAX_JPEG_BYTES >> 20} MB",
                    code=ErrorCode.LIMIT_EXCEEDED,
                    remedy="lower the camera's resolution",
                )
            part = stream.read(content_length) if content_length else _read_unsized_part(stream, boundary)
            if part and len(part) >= content_length:
                yield part
            content_length, is_in_headers = 0, False


def _read_unsized_part(stream: BinaryIO, boundary: bytes) -> bytes:
    """Return a part of `stream` that declares no length, read up to the JPEG's end marker.

    Waiting for the next `boundary` would add one frame of latency.
    """
    part = bytearray()
    while len(part) < MAX_JPEG_BYTES and (line := stream.readline(_READ_CHUNK_BYTES)):
        if line.strip().strip(b"-") == boundary and line.startswith(b"--"):
            return bytes(part)
        part += line
        if part.endswith(_JPEG_PART_TERMINATOR):
            return bytes(part)
    return b""


def _decode_live_frames(container: InputContainer, stream: av.VideoStream) -> Iterator[DecodedFrame]:
    """Yield the frames of `stream` in `container` without buffering.

    Unlike in a file, a read error ends the connection.
    """
    damage_tracker = DamageTracker(stream.cctx)
    for packet in container.demux(stream):
        for frame, is_damaged in damage_tracker.decode_packet(packet):
            yield DecodedFrame(get_time_s(), frame, get_sample_aspect_ratio(stream), is_damaged=is_damaged)


class NetworkStreamSource(FrameSource):
    """The stream at `url`. MJPEG over HTTP bypasses FFmpeg, so that dropped frames are never decoded."""

    def __init__(self, url: str) -> None:
        require_supported_protocol(url)
        scheme, separator, address = url.partition("://")
        self._url = scheme.lower() + separator + address
        # The whole query string is omitted, since a token can have any parameter name.
        self._redacted_url = redact_url(url, keep_user_name=False).partition("?")[0]

    @override
    def read_frames(self) -> Iterator[CapturedFrame]:
        try:
            if re.match(r"https?://[^/@]+(/|$)", self._url, re.IGNORECASE):
                with self._open_http_response() as response:
                    if response.headers.get_content_maintype() == "multipart":
                        boundary = (response.headers.get_boundary() or "").strip("-").encode()
                        for jpeg in read_multipart_jpegs(response, boundary):
                            yield CapturedFrame(get_time_s(), jpeg)
                        return
        except (OSError, HTTPException, ValueError) as error:
            cause = error.reason if isinstance(error, URLError) else error
            if isinstance(cause, TimeoutError):
                raise TimeoutError from error
            raise self._create_read_error(getattr(cause, "strerror", None) or cause) from error
        yield from self._read_with_ffmpeg()

    def _open_http_response(self) -> HTTPResponse:
        # A camera is on the venue's local network, so the machine's web proxy must not be used.
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        return opener.open(self._url, timeout=_READ_TIMEOUT_S)

    def _read_with_ffmpeg(self) -> Iterator[CapturedFrame]:
        timeouts_s = _PROBE_TIMEOUT_S, _READ_TIMEOUT_S
        try:
            with av.open(self._url, options=_LOW_LATENCY_OPTIONS, timeout=timeouts_s) as container:
                if (stream := select_video_stream(container)) is None:
                    raise StagefxError(
                        f"the stream {self._redacted_url} holds no video",
                        code=ErrorCode.UNSUPPORTED_FORMAT,
                        remedy="use the address of the camera's video stream",
                    )
                for decoded, image in convert_frames(_decode_live_frames(container, stream)):
                    yield CapturedFrame(get_time_s(), image, is_damaged=decoded.is_damaged)
        except av.ExitError as error:
            raise TimeoutError from error
        except av.FFmpegError as error:
            # The chained error is suppressed because its text includes the URL's password.
            raise self._create_read_error(error.strerror) from None

    def _create_read_error(self, reason: object) -> StagefxError:
        return StagefxError(
            f"cannot read the stream {self._redacted_url}: {reason}",
            code=ErrorCode.NETWORK_FAILURE,
            remedy="check the camera's address and its network connection",
        )
