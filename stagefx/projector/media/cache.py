"""Preloads a show's backgrounds in compressed form, and opens them off the render thread."""

import io
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from tempfile import SpooledTemporaryFile
from typing import NamedTuple

from PIL import Image

from stagefx.core.errors import ErrorCode, StagefxError
from stagefx.core.projector_state import BackgroundImage, Rgb
from stagefx.projector.media.image_source import OVERSCAN_RATIO, BackgroundSource, PanZoomSource
from stagefx.projector.rendering.geometry import Size, compute_fit_rects
from stagefx.projector.rendering.surfaces import convert_image_to_surface, create_surface
from stagefx.storage.media.file_types import is_moving_background
from stagefx.storage.media.images import open_image

MAX_MEMORY_BYTES = 4 * 2**20
"""Beyond this size the cache moves to a temporary file, so memory does not grow with the show."""
_JPEG_QUALITY = 95
_MAX_DECODE_RATIO = 2
"""Twice the screen's longer side suffices to fill it with a portrait image or a moderate panorama."""


class _CacheEntry(NamedTuple):
    offset: int
    size_bytes: int
    source_mtime_ns: int


class BackgroundCache:
    """Stores each image fitted to `size` as a JPEG: a tenth of the raw size, and about a frame to decode.

    With `is_static`, images do not pan or zoom, and a video stays on its first frame.
    """

    def __init__(self, size: Size, is_static: bool) -> None:
        self._size, self._is_static = size, is_static
        self._spool = SpooledTemporaryFile(MAX_MEMORY_BYTES)  # noqa: SIM115
        self._spool_lock = threading.Lock()
        self._entries: dict[BackgroundImage, _CacheEntry] = {}
        self._errors: dict[BackgroundImage, StagefxError] = {}
        # Separate executors, so that a cue never queues behind preloading.
        self._preload_executor = ThreadPoolExecutor(1, "preload")
        self._open_executor = ThreadPoolExecutor(1, "open")
        self._preload_futures: list[Future[None]] = []

    @property
    def errors(self) -> tuple[StagefxError, ...]:
        return tuple(self._errors.copy().values())

    @property
    def pending_preload_count(self) -> int:
        self._preload_futures = [future for future in self._preload_futures if not future.done()]
        return len(self._preload_futures)

    def preload_backgrounds(self, backgrounds: tuple[BackgroundImage, ...]) -> None:
        """Replace the preload queue with `backgrounds`. A cached file is read again if it was modified."""
        for future in self._preload_futures:
            future.cancel()
        self._errors = {}
        self._preload_futures = [
            self._preload_executor.submit(self._preload_background, background)
            for background in dict.fromkeys(backgrounds)
        ]

    def open_background(self, background: BackgroundImage | Rgb) -> Future[BackgroundSource | None]:
        """Start opening the file or plain colour `background`.

        For an unreadable file the result is None, and the cause is added to `errors`.
        """
        return self._open_executor.submit(self._open_source, background)

    def close(self) -> None:
        """Stop the threads and delete the cached data."""
        self._preload_executor.shutdown(cancel_futures=True)
        self._open_executor.shutdown(cancel_futures=True)
        self._spool.close()

    def _open_source(self, background: BackgroundImage | Rgb) -> BackgroundSource | None:
        if not isinstance(background, BackgroundImage):
            surface = create_surface(self._size)
            surface.fill(background)
            return BackgroundSource(surface)
        try:
            is_video = is_moving_background(background.file)
            source = self._open_video_source(background) if is_video else self._open_image_source(background)
        except StagefxError as error:
            self._errors[background] = error
            return None
        self._errors.pop(background, None)
        return source

    def _open_video_source(self, background: BackgroundImage) -> BackgroundSource:
        # Imported lazily, so that a show without video does not pay for FFmpeg's memory.
        from stagefx.projector.media.video_source import VideoBackgroundSource

        source = VideoBackgroundSource(background, self._size)
        if not self._is_static:
            return source
        source.close()
        return BackgroundSource(source.surface)

    def _open_image_source(self, background: BackgroundImage) -> BackgroundSource:
        surface = convert_image_to_surface(
            self._read_entry(background) or self._load_fitted_image(background)
        )
        if self._has_motion(background):
            return PanZoomSource(surface, self._size, background.motion)
        return BackgroundSource(surface)

    def _has_motion(self, background: BackgroundImage) -> bool:
        return background.motion != "still" and not self._is_static

    def _load_fitted_image(self, background: BackgroundImage) -> Image.Image:
        scale = OVERSCAN_RATIO if self._has_motion(background) else 1
        size = (round(self._size[0] * scale), round(self._size[1] * scale))
        image = open_image(background.file, max_side_px=_MAX_DECODE_RATIO * max(size))
        crop, target = compute_fit_rects(image.size, size, background.fit)
        box = (crop.left, crop.top, min(crop.right, image.width), min(crop.bottom, image.height))
        image = image.resize(target.size, Image.Resampling.BICUBIC, box)
        fitted = Image.new("RGB", size)
        fitted.paste(image, target.topleft, image if image.mode == "RGBA" else None)
        return fitted

    def _preload_background(self, background: BackgroundImage) -> None:
        """Cache `background` if it is an image. A video is only opened, to report errors before its cue."""
        if is_moving_background(background.file):
            if source := self._open_source(background):
                source.close()
            return
        try:
            mtime_ns = background.file.stat().st_mtime_ns
            entry = self._entries.get(background)
            if entry is None or entry.source_mtime_ns != mtime_ns:
                self._write_entry(background, mtime_ns)
        except StagefxError as error:
            self._errors[background] = error
        except OSError as error:
            self._errors[background] = StagefxError(
                f"{background.file}: it cannot be read ({error.strerror})",
                code=ErrorCode.FILE_UNREADABLE,
                remedy="restore the file, or check its permissions",
            )

    def _write_entry(self, background: BackgroundImage, mtime_ns: int) -> None:
        jpeg = io.BytesIO()
        self._load_fitted_image(background).save(jpeg, "JPEG", quality=_JPEG_QUALITY, subsampling="4:4:4")
        with self._spool_lock:
            try:
                offset = self._spool.seek(0, io.SEEK_END)
                self._entries[background] = _CacheEntry(offset, self._spool.write(jpeg.getvalue()), mtime_ns)
                self._spool.flush()
            except OSError:
                # The disk is full. Uncached images are decoded from their source files.
                self._entries.clear()
                self._spool = SpooledTemporaryFile(MAX_MEMORY_BYTES)  # noqa: SIM115

    def _read_entry(self, background: BackgroundImage) -> Image.Image | None:
        with self._spool_lock:
            if entry := self._entries.get(background):
                self._spool.seek(entry.offset)
                return Image.open(io.BytesIO(self._spool.read(entry.size_bytes)))
        return None
