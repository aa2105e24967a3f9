"""The background source for a video or an animated image."""

from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor, wait
from typing import override

import av
from pygame import image

from stagefx.core.arrays import ImageArray
from stagefx.core.errors import StagefxError
from stagefx.core.projector_state import BackgroundImage
from stagefx.projector.media.image_source import BackgroundSource
from stagefx.projector.rendering.geometry import Size, compute_fit_rects
from stagefx.projector.rendering.surfaces import create_surface
from stagefx.storage.media.containers import MediaError
from stagefx.storage.media.frame_conversion import convert_frames
from stagefx.storage.media.video import DecodedFrame, open_video, require_projectable_size
from stagefx.storage.media.video_color import FilterSpec

_MAX_DROPPED_FRAMES = 3
"""The maximum number of consecutive overdue frames that are dropped."""
_MAX_LAG_S = 0.25
"""A longer delay is a stall, and shifts the video's timeline."""
_THREAD_COUNT = 2


class VideoBackgroundSource(BackgroundSource):
    """Loops the file of `background` without audio, decoding one frame ahead on its own thread."""

    def __init__(self, background: BackgroundImage, size: Size) -> None:
        super().__init__(create_surface(size))
        self._background = background
        self._time_offset_s = self._drop_before_s = 0.0
        self._frames = convert_frames(self._loop_frames(), "bgra", self._build_geometry, _THREAD_COUNT)
        self._draw_image(self._decode_image()[1])
        self._executor = ThreadPoolExecutor(1, "video")
        self._next_image = self._executor.submit(self._decode_image)

    @override
    def advance_time(self, elapsed_s: float) -> bool:
        if self.error_message or not self._next_image.done():
            return False
        try:
            due_s, pixels = self._next_image.result()
        except StagefxError as error:
            self.error_message = str(error)
            return False
        # After a stall, playback resumes from the same frame instead of fast-forwarding.
        self._time_offset_s = max(self._time_offset_s, elapsed_s - due_s - _MAX_LAG_S)
        if due_s > elapsed_s - self._time_offset_s:
            return False
        self._draw_image(pixels)
        self._drop_before_s = elapsed_s - self._time_offset_s
        self._next_image = self._executor.submit(self._decode_image)
        return True

    @override
    def wait_for_frame(self) -> None:
        wait([self._next_image])

    @override
    def close(self) -> None:
        self._executor.submit(self._frames.close)
        self._executor.shutdown(wait=False)

    def _draw_image(self, pixels: ImageArray) -> None:
        """Centre the BGRA `pixels` on `surface`, composited over black."""
        layer = image.frombuffer(pixels.data, (pixels.shape[1], pixels.shape[0]), "BGRA")
        self.surface.fill(0)
        self.surface.blit(layer, layer.get_rect(center=self.surface.get_rect().center))

    def _decode_image(self) -> tuple[float, ImageArray]:
        try:
            decoded, pixels = next(self._frames)
        except av.FFmpegError as error:
            raise MediaError(self._background.file, "video", error.strerror or str(error)) from error
        return decoded.at_s, pixels

    def _loop_frames(self) -> Generator[DecodedFrame]:
        """Yield the file's frames endlessly. Overdue frames are dropped here, before they are converted."""
        loop_start_s, dropped_count = 0.0, 0
        while True:
            with open_video(self._background.file, _THREAD_COUNT) as decoder:
                require_projectable_size(decoder)
                for decoded in decoder.decode_frames():
                    is_overdue = loop_start_s + decoder.end_s <= self._drop_before_s
                    if is_overdue and dropped_count < _MAX_DROPPED_FRAMES:
                        dropped_count += 1
                    else:
                        dropped_count = 0
                        yield decoded._replace(at_s=loop_start_s + decoded.at_s)
                loop_start_s += decoder.end_s

    def _build_geometry(self, width: float, height: float) -> list[FilterSpec]:
        source, target = compute_fit_rects((width, height), self.surface.size, self._background.fit)
        return [
            ("crop", f"ceil(iw*{source.w / width:.5f}):ceil(ih*{source.h / height:.5f}):exact=1"),
            ("scale", f"{target.w}:{target.h}:flags=bilinear"),
        ]
