"""Opening media files with FFmpeg and selecting their streams. Importing this module does not load NumPy."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

import av
from av.container import InputContainer
from av.stream import Disposition

from stagefx.core.errors import ErrorCode, StagefxError

StreamType = Literal["video", "audio"]

_FILE_OPTIONS = {
    # A playlist in a local file must not open a network connection.
    "protocol_whitelist": "file",
    # AVI has no timestamps. Reading by its index keeps the frame times correct after damaged bytes.
    "fflags": "+sortdts",
}
_TEXT_ART_FORMATS = frozenset({"tty", "bin", "xbin", "adf", "idf"})
"""FFmpeg renders text files as video with these demuxers."""


class MediaError(StagefxError):
    """`path` cannot be decoded as `stream_type`, because of `cause` if one is known."""

    def __init__(self, path: Path, stream_type: StreamType, cause: str | None = None) -> None:
        expected = "a video" if stream_type == "video" else "an audio file"
        description = f"not {expected} that can be read" + (f": {cause}" if cause else "")
        self.reason = f"it is {description}"
        """The message without `path`."""
        super().__init__(
            f"{path} is {description}",
            code=ErrorCode.UNSUPPORTED_FORMAT,
            remedy=f"export it again as {'MP4' if stream_type == 'video' else 'WAV'}",
        )


@contextmanager
def open_container(path: Path, stream_type: StreamType) -> Iterator[InputContainer]:
    """Open `path`, detecting the format from its content.

    Any FFmpeg error, in the `with` block too, becomes a `MediaError` for `stream_type`.
    """
    if not path.is_file():
        raise StagefxError(
            f"{path} {'is not a file' if path.exists() else 'does not exist'}",
            code=ErrorCode.FILE_NOT_FOUND,
            remedy="check the path",
        )
    try:
        with av.open(str(path.absolute()), container_options=_FILE_OPTIONS) as container:
            if container.format.name in _TEXT_ART_FORMATS:
                raise MediaError(path, stream_type, "it contains text")
            yield container
    except av.InvalidDataError as error:
        raise MediaError(path, stream_type) from error
    except av.FFmpegError as error:
        raise MediaError(path, stream_type, error.strerror or str(error)) from error


def select_video_stream(container: InputContainer) -> av.VideoStream | None:
    """Return the first decodable video stream of `container`, or None.

    Cover art is ignored, and a stream with several frames is preferred.
    """
    streams = [
        stream
        for stream in container.streams.video
        if stream.cctx and not stream.disposition & Disposition.attached_pic
    ]
    return min(streams, key=lambda stream: stream.frames == 1, default=None)


def select_audio_stream(container: InputContainer) -> av.AudioStream | None:
    """Return the first decodable audio stream of `container`, or None."""
    return next((stream for stream in container.streams.audio if stream.cctx), None)


def has_stream(path: Path, stream_type: StreamType) -> bool:
    """Return whether `path` contains a stream of `stream_type`. A still image is not a video stream."""
    try:
        with open_container(path, stream_type) as container:
            if stream_type == "audio":
                return select_audio_stream(container) is not None
            stream, format_name = select_video_stream(container), container.format.name
            is_image_format = format_name == "image2" or format_name.endswith("_pipe")
            return stream is not None and stream.frames != 1 and not is_image_format
    except StagefxError:
        return False


def require_supported_protocol(url: str) -> None:
    """Raise `StagefxError` if FFmpeg has no protocol for the scheme of `url`. No connection is attempted."""
    scheme = url.partition("://")[0].lower()
    try:
        # FFmpeg looks the protocol up first, and then rejects it because the whitelist names none.
        av.open(f"{scheme}://127.0.0.1", container_options={"protocol_whitelist": "none"}).close()
    except av.ProtocolNotFoundError:
        raise StagefxError(
            f"the installed FFmpeg does not support {scheme}:// streams",
            code=ErrorCode.UNSUPPORTED_FORMAT,
            remedy="send the camera's stream by rtsp://, rtmp://, http:// or udp://",
        ) from None
    except av.FFmpegError:
        return
