"""Indexing images and the key frames of videos, with a cached embedding for each."""

from collections.abc import Container, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import batched
from pathlib import Path
from typing import NamedTuple
from warnings import catch_warnings

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from stagefx.backgrounds.embedding.cache import (
    EmbeddingCache,
    EmbeddingTable,
    FrameKey,
    open_embedding_cache,
    quantize_embeddings,
)
from stagefx.backgrounds.embedding.extractors import EmbeddingExtractor, normalize_rows
from stagefx.backgrounds.imaging.cropping import ImageSize, downscale_image, get_image_size, resize_image
from stagefx.camera.video_reader import VideoReader
from stagefx.core.arrays import FloatArray, ImageArray
from stagefx.core.cpu import count_usable_cores
from stagefx.core.errors import ErrorCode, StagefxError
from stagefx.core.progress import ProgressCallback
from stagefx.storage.media.file_types import is_video
from stagefx.storage.media.images import ImageDecodeError, find_media_files, open_image, read_image

_MAX_LISTED_ERRORS = 10


@dataclass(frozen=True)
class IndexingConfig:
    """Tuning values for decoding files and selecting the key frames of videos."""

    batch_size: int = 16
    min_side_px: int = 16
    decode_side_px: int = 400
    """The longer side at which an image is decoded for embedding."""
    max_key_frame_count: int = 48
    min_key_frame_interval_s: float = 1
    thumbnail_size: tuple[int, int] = (32, 32)
    """The size at which frames are compared."""
    max_blank_std: float = 3
    """A frame whose 8-bit levels vary no more than this is blank."""
    min_scene_change: float = 8
    """The mean absolute difference from the previous key frame, in 8-bit levels."""


_CONFIG = IndexingConfig()


class IndexedImage(NamedTuple):
    """A still image, or the frame of a video at `at_s`."""

    path: Path
    digest: str
    at_s: float | None = None

    @property
    def id(self) -> str:
        """The image's identifier, which depends on the file's content and not on `path`."""
        return self.digest if self.at_s is None else f"{self.digest}-{round(1000 * self.at_s)}"

    def __str__(self) -> str:
        return str(self.path) if self.at_s is None else f"{self.path} at {self.at_s:.1f} s"

    def open(self, max_side_px: int) -> Image.Image:
        """Decode the image, downscaled so that no side exceeds `max_side_px`."""
        if self.at_s is None:
            return open_image(self.path, max_side_px)
        return Image.fromarray(downscale_image(self._read_frame(self.at_s), max_side_px)[..., ::-1])

    def read_size(self) -> ImageSize:
        """Return the full size of the image as it is stored, which is before any EXIF rotation."""
        if self.at_s is not None:
            return get_image_size(self._read_frame(self.at_s))
        with catch_warnings(action="ignore"), Image.open(self.path) as image:
            return image.size

    def _read_frame(self, at_s: float) -> ImageArray:
        for frame in VideoReader(self.path):
            if frame.at_s >= at_s:
                return frame.image
        raise ImageDecodeError(self.path, f"it ends before {at_s:.1f} s")


@dataclass(frozen=True)
class ImageIndex:
    """Images, with their quantised embeddings in a table that may hold other images' too."""

    images: Sequence[IndexedImage]
    rows: NDArray[np.intp]
    """Each image's row in `table`."""
    table: EmbeddingTable

    def select_subset(self, indexes: NDArray[np.intp]) -> ImageIndex:
        """Return an index of the images at `indexes`, which shares the table."""
        return ImageIndex([self.images[index] for index in indexes], self.rows[indexes], self.table)

    def get_embeddings(self, indexes: slice | NDArray[np.intp] | list[int] = slice(None)) -> FloatArray:
        """Return the unit-norm embeddings of the images at `indexes`, by default all of them."""
        return normalize_rows(self.table[self.rows[indexes]].astype(np.float32))


def list_source_files(images: Sequence[IndexedImage]) -> list[Path]:
    """Return the paths of `images`, in order and without duplicates."""
    return list(dict.fromkeys(image.path for image in images))


def index_directory(
    directory: Path,
    extractor: EmbeddingExtractor,
    task_name: str,
    warnings: list[str],
    progress: ProgressCallback,
    excluded_paths: Container[Path] = (),
) -> ImageIndex:
    """Return the index of the files under `directory`, except `excluded_paths`. Raise if none is usable.

    `extractor`, `task_name`, `warnings` and `progress` are passed to `index_files`.
    """
    paths = [path for path in find_media_files(directory) if path not in excluded_paths]
    skip_warnings: list[str] = []
    image_index = index_files(paths, extractor, task_name, skip_warnings, progress)
    if not image_index.images:
        lines = [f"{directory} holds no photo or video that can be read", *skip_warnings[:_MAX_LISTED_ERRORS]]
        raise StagefxError("\n".join(lines), code=ErrorCode.INSUFFICIENT_DATA)
    warnings += skip_warnings
    return image_index


def index_files(
    paths: Sequence[Path],
    extractor: EmbeddingExtractor,
    task_name: str,
    warnings: list[str],
    progress: ProgressCallback,
) -> ImageIndex:
    """Index `paths`, running `extractor` on those that are not cached and saving each batch.

    An unusable file is skipped and appended to `warnings`. Of identical files, only the first is indexed.
    Progress is reported to `progress` under `task_name`.
    """
    with (
        open_embedding_cache(extractor.name, extractor.dimension) as cache,
        ThreadPoolExecutor(count_usable_cores()) as executor,
    ):
        paths_by_digest: dict[str, Path] = {}
        for start in range(0, len(paths), _CONFIG.batch_size):
            decodings = {}
            for path in paths[start : start + _CONFIG.batch_size]:
                try:
                    digest = _get_file_digest(cache, path)
                except StagefxError as error:
                    warnings.append(f"skipped {error}")
                    continue
                if digest not in paths_by_digest and not cache.get_frame_rows(digest):
                    decodings[digest] = executor.submit(_decode_file, path)
                paths_by_digest.setdefault(digest, path)
            frames: dict[FrameKey, ImageArray] = {}
            for digest, decoding in decodings.items():
                try:
                    frames |= {(digest, at_s): image for at_s, image in decoding.result()}
                except StagefxError as error:
                    warnings.append(f"skipped {error}")
                    del paths_by_digest[digest]
            if frames:
                batches = batched(frames.values(), _CONFIG.batch_size, strict=False)
                embeddings = np.vstack([extractor.embed_images(batch, progress) for batch in batches])
                cache.add_embeddings(list(frames), quantize_embeddings(embeddings))
            progress(task_name, min(start + _CONFIG.batch_size, len(paths)), len(paths))
        rows_by_image = {
            IndexedImage(path, digest, at_s): row
            for digest, path in paths_by_digest.items()
            for at_s, row in cache.get_frame_rows(digest)
        }
        return ImageIndex(
            list(rows_by_image), np.fromiter(rows_by_image.values(), np.intp), cache.map_table()
        )


def _get_file_digest(cache: EmbeddingCache, path: Path) -> str:
    try:
        if not path.is_file():
            raise ImageDecodeError(path, "it is not a file, or is a broken link")
        return cache.get_digest(path)
    except OSError as error:
        raise ImageDecodeError(path, f"it cannot be read ({error.strerror})") from error


def _decode_file(path: Path) -> Sequence[tuple[float | None, ImageArray]]:
    """Return the time and RGB pixels of each image to index in `path`; the time is None for a still."""
    if is_video(path):
        return _extract_key_frames(path)
    image = read_image(path, _CONFIG.decode_side_px)
    if min(image.shape[:2]) < _CONFIG.min_side_px:
        raise ImageDecodeError(path, "it is too small or too narrow to be a photo")
    return [(None, image)]


def _extract_key_frames(path: Path) -> list[tuple[float, ImageArray]]:
    """Return evenly spaced frames of the video `path` that are not blank and differ from the last one."""
    video = VideoReader(path)
    duration_s = video.frame_count / video.fps
    interval_s = max(_CONFIG.min_key_frame_interval_s, duration_s / _CONFIG.max_key_frame_count)
    key_frames: list[tuple[float, ImageArray]] = []
    next_sample_s, previous_thumbnail = 0.0, None
    for frame in video:
        if frame.at_s < next_sample_s:
            continue
        next_sample_s = frame.at_s + interval_s
        thumbnail = resize_image(frame.image, _CONFIG.thumbnail_size)
        if _is_new_scene(thumbnail, previous_thumbnail):
            image = np.ascontiguousarray(downscale_image(frame.image, _CONFIG.decode_side_px)[..., ::-1])
            key_frames.append((frame.at_s, image))
            previous_thumbnail = thumbnail
        if len(key_frames) == _CONFIG.max_key_frame_count:
            break
    if not key_frames:
        raise ImageDecodeError(path, "its frames are blank")
    return key_frames


def _is_new_scene(thumbnail: ImageArray, previous_thumbnail: ImageArray | None) -> bool:
    if thumbnail.std() <= _CONFIG.max_blank_std:
        return False
    if previous_thumbnail is None:
        return True
    return cv2.absdiff(thumbnail, previous_thumbnail).mean() > _CONFIG.min_scene_change
