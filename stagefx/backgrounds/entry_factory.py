"""Creating the entries of a set, with their files, from selected library images and generated scenes."""

import hashlib
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from PIL import Image

from stagefx.backgrounds.commons.credits import format_credit
from stagefx.backgrounds.embedding.cache import load_or_compute
from stagefx.backgrounds.embedding.image_index import IndexedImage
from stagefx.backgrounds.imaging.cropping import (
    ImageSize,
    downscale_image,
    encode_background_jpeg,
    resize_image,
)
from stagefx.backgrounds.imaging.palette import extract_hex_palette
from stagefx.backgrounds.imaging.quality_metrics import THUMBNAIL_SIDE_PX
from stagefx.backgrounds.library_selector import SelectedImage
from stagefx.backgrounds.scenery.loop_writer import write_loop
from stagefx.backgrounds.scenery.renderer import SceneryRequest, render_still
from stagefx.backgrounds.scenery_selector import SelectedScene
from stagefx.backgrounds.set_names import derive_name
from stagefx.backgrounds.set_store import IMAGE_DIRECTORY_NAME, ORIGINAL_DIRECTORY_NAME
from stagefx.core.progress import ProgressCallback
from stagefx.storage.formats.background_index import (
    GENERATED_CREDIT,
    BackgroundEntry,
    SetBuildConfig,
    make_relative_path,
)
from stagefx.storage.formats.library_credits import read_image_credit

_FILE_DIGEST_LENGTH = 12
_SCORE_DECIMALS = 4
_MAX_RENDERED_PIXELS = 3840 * 2400
"""A scene for a larger screen is rendered with this many pixels, and enlarged."""


@dataclass
class EntryFactory:
    """Creates entries for the set in `set_directory`, without writing to it."""

    set_directory: Path
    config: SetBuildConfig
    progress: ProgressCallback
    new_files: dict[str, bytes] = field(default_factory=dict)
    """The entries' files by relative path, held in memory until the whole set is ready."""

    def create_library_entry(
        self, selection: SelectedImage, nearest_example: IndexedImage
    ) -> BackgroundEntry:
        """Return the entry of `selection`, which resembles `nearest_example`."""
        source, _, prepared, score = selection
        credit = read_image_credit(source.path)
        return BackgroundEntry(
            name=derive_name(source),
            id=source.id,
            file=self._add_file(IMAGE_DIRECTORY_NAME, prepared.jpeg),
            before=self._add_file(ORIGINAL_DIRECTORY_NAME, prepared.original_jpeg),
            palette=prepared.palette,
        ).copy_with(  # Validation would reject a file name that is not UTF-8.
            credit=format_credit(credit) if credit else source.path.name,
            source=make_relative_path(source.path, self.set_directory),
            source_s=source.at_s,
            resembles=make_relative_path(nearest_example.path, self.set_directory),
            score=round(score, _SCORE_DECIMALS),
        )

    def create_scenery_entry(self, scene: SelectedScene) -> BackgroundEntry:
        """Render `scene`, with its loop if the configuration asks for one, and return its entry."""
        width, height = self.config.size
        scale = min(1, (_MAX_RENDERED_PIXELS / (width * height)) ** 0.5)
        size = int(scale * width), int(scale * height)
        still = resize_image(render_still(scene.request, size), self.config.size)
        file = self._add_file(IMAGE_DIRECTORY_NAME, encode_background_jpeg(still))
        loop_file = None
        if self.config.render_loops:
            # The still's file name is a digest of the scene, so a change to its drawing invalidates the loop.
            record = load_or_compute(
                ("loop", file), lambda: {"mp4": np.void(self._encode_loop(scene.request, size))}
            )
            loop_file = self._add_file(IMAGE_DIRECTORY_NAME, record["mp4"].item(), ".mp4")
        return BackgroundEntry(
            name=scene.request.family.replace("_", "-"),
            id=scene.id,
            file=file,
            loop=loop_file,
            palette=extract_hex_palette(Image.fromarray(downscale_image(still, THUMBNAIL_SIDE_PX))),
            credit=GENERATED_CREDIT,
        ).copy_with(resembles=make_relative_path(scene.palette_source.path, self.set_directory))

    def _encode_loop(self, request: SceneryRequest, size: ImageSize) -> bytes:
        with tempfile.TemporaryDirectory() as directory:
            path = Path(directory, "loop.mp4")
            write_loop(request, size, path, progress=self.progress)
            return path.read_bytes()

    def _add_file(self, directory_name: str, content: bytes, suffix: str = ".jpg") -> str:
        """Add `content` to `new_files` under `directory_name`, and return its relative path with `suffix`.

        The file name is a content digest, so that it overwrites no other image.
        """
        file = f"{directory_name}/{hashlib.sha256(content).hexdigest()[:_FILE_DIGEST_LENGTH]}{suffix}"
        self.new_files[file] = content
        return file
