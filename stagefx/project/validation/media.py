"""Validating a show's camera, backgrounds and music with the decoders that play them.

A decoder is imported only if the show has a file that needs it.
"""

import os
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from stagefx.core.errors import StagefxError
from stagefx.cues.compilation.step_compiler import StepCompiler
from stagefx.project.validation.files import validate_file
from stagefx.project.validation.overlays import validate_overlay_contents
from stagefx.project.validation.traversal import iterate_background_steps, iterate_steps
from stagefx.show.camera_source import classify_source
from stagefx.show.diagnostics import KeyPath, ValidationIssue
from stagefx.show.schema.field_types import resolve_show_path
from stagefx.show.schema.root import Show
from stagefx.show.schema.steps.projector import EffectStep
from stagefx.show.schema.steps.union import MusicStep
from stagefx.storage.media.file_types import MAX_IMAGE_PIXELS, is_moving_background

_JPEG_END_MARKER = b"\xff\xd9"


def validate_media(show: Show, step_compiler: StepCompiler, directory: Path) -> Iterator[ValidationIssue]:
    """Yield an issue for each camera or file of `show` that cannot be played.

    `step_compiler` resolves backgrounds, and a camera file's path is relative to `directory`.
    """
    yield from _convert_error_to_issue(("camera",), _validate_camera, show.camera, directory)
    for path, key_path in _list_backgrounds(show, step_compiler).items():
        if _is_readable(path):
            yield from _convert_error_to_issue(key_path, _validate_background, path)
    yield from validate_overlay_contents(show, directory)
    get_duration_s = cache(_probe_music)
    for key_path, step in iterate_steps(show):
        if isinstance(step, MusicStep) and step.operation == "play" and _is_readable(step.music):
            try:
                duration_s = get_duration_s(step.music)
            except StagefxError as error:
                yield ValidationIssue((*key_path, "music"), str(error))
                continue
            if 0 < duration_s <= step.start:
                message = f"`start` is {step.start:g} s, but {step.music.name} ends at {duration_s:.1f} s"
                yield ValidationIssue((*key_path, "start"), message)


def _convert_error_to_issue[*Arguments](
    key_path: KeyPath, validate: Callable[[*Arguments], None], *arguments: *Arguments
) -> Iterator[ValidationIssue]:
    try:
        validate(*arguments)
    except StagefxError as error:
        yield ValidationIssue(key_path, str(error))


def _is_readable(path: Path) -> bool:
    """Return False if `path` is missing or empty, which `validate_file` has already reported."""
    return not any(validate_file(path, ()))


def _list_backgrounds(show: Show, step_compiler: StepCompiler) -> dict[Path, KeyPath]:
    """Return each image or video of `show` that `step_compiler` resolves, with its first key path."""
    key_paths: dict[Path, KeyPath] = {}
    if background_set := step_compiler.background_set:
        key_paths = dict.fromkeys(
            map(background_set.get_image_path, background_set.entries), ("backgrounds",)
        )
    for key_path, step in iterate_background_steps(show):
        with suppress(ValueError):
            if isinstance(path := step_compiler.resolve_background(step, None), Path):
                key_paths.setdefault(path, key_path)
    for key_path, any_step in iterate_steps(show):
        with suppress(ValueError):
            if isinstance(any_step, EffectStep) and (file := step_compiler.resolve_effect_image(any_step)):
                key_paths.setdefault(file, (*key_path, "image"))
    return key_paths


def _validate_camera(source: str, directory: Path) -> None:
    source_type = classify_source(source, directory)
    if source_type == "stream":
        from stagefx.storage.media.containers import require_supported_protocol

        require_supported_protocol(source)
    elif source_type == "device_name" and source.casefold() != "none":
        from stagefx.camera.sources.device import find_camera_index, list_attached_cameras

        find_camera_index(source, list_attached_cameras())
    elif source_type == "file" and _is_readable(path := resolve_show_path(directory, source)):
        from stagefx.storage.media.video import probe_video

        probe_video(path)


def _validate_background(path: Path) -> None:
    if is_moving_background(path):
        from stagefx.storage.media.video import probe_video, require_projectable_size

        require_projectable_size(probe_video(path))
    elif not _is_complete_image(path):
        from stagefx.storage.media.images import open_image

        open_image(path, max_side_px=16)


def _is_complete_image(path: Path) -> bool:
    """Return whether `path` is a complete JPEG or PNG file, without decoding: a set would take seconds."""
    from PIL import Image

    with (
        suppress(OSError, ValueError, SyntaxError, Image.DecompressionBombError),
        warnings.catch_warnings(action="ignore"),
        path.open("rb") as file,
        Image.open(file, formats=("JPEG", "PNG")) as image,
    ):
        if image.width * image.height > MAX_IMAGE_PIXELS:
            return False
        if image.format == "PNG":
            image.verify()
            return True
        file.seek(-len(_JPEG_END_MARKER), os.SEEK_END)
        return file.read() == _JPEG_END_MARKER
    return False


def _probe_music(path: Path) -> float:
    from stagefx.storage.media.audio import probe_audio

    return probe_audio(path)
