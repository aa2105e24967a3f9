"""Decoding of a music track on a thread, so that the audio callback never waits for a file."""

import logging
import threading
from pathlib import Path

from stagefx.core.errors import StagefxError
from stagefx.storage.media.audio import FRAME_BYTES, SAMPLE_RATE_HZ, decode_audio, probe_audio

_MAX_BUFFER_BYTES = 3 * SAMPLE_RATE_HZ * FRAME_BYTES

logger = logging.getLogger(__name__)


class TrackBuffer:
    """Buffers the samples of `path` from `start_s`. Raises `StagefxError` if the file cannot be decoded."""

    def __init__(self, path: Path, start_s: float, is_looping: bool) -> None:
        duration_s = probe_audio(path)
        self.error_message: str | None = None
        """The reason why decoding stopped before the end of the track."""
        self._buffer = bytearray()
        self._condition = threading.Condition()
        self._is_closed = False
        start_s = start_s % duration_s if is_looping and duration_s else start_s
        threading.Thread(target=self._decode_track, args=(path, start_s, is_looping), daemon=True).start()

    def read_samples(self, byte_count: int) -> bytes:
        """Return up to `byte_count` bytes without blocking; fewer at the end of the track."""
        with self._condition:
            samples = bytes(self._buffer[:byte_count])
            del self._buffer[:byte_count]
            self._condition.notify()
        return samples

    def close(self) -> None:
        """Stop the decoding thread."""
        with self._condition:
            self._is_closed = True
            self._condition.notify()

    def _decode_track(self, path: Path, start_s: float, is_looping: bool) -> None:
        try:
            self._fill_buffer(path, start_s)
            while is_looping and not self._is_closed:
                self._fill_buffer(path, 0.0)
        except StagefxError as error:
            logger.warning("Decoding %s failed", path, exc_info=True)
            self.error_message = str(error)

    def _fill_buffer(self, path: Path, start_s: float) -> None:
        for block in decode_audio(path, start_s):
            with self._condition:
                self._condition.wait_for(lambda: self._is_closed or len(self._buffer) < _MAX_BUFFER_BYTES)
                if self._is_closed:
                    return
                self._buffer += block
