"""Validating a show's titles and masks. The typesetter is imported only if the show has a title."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path

from stagefx.core.errors import StagefxError
from stagefx.core.projector_state import Overlay, ScreenMask, Title
from stagefx.project.validation.files import validate_file
from stagefx.project.validation.traversal import iterate_steps
from stagefx.show.diagnostics import KeyPath, ValidationIssue
from stagefx.show.schema.root import Show
from stagefx.show.schema.steps.overlays import MaskStep, TitleStep


def validate_overlay_files(show: Show, directory: Path) -> Iterator[ValidationIssue]:
    """Yield an issue for each font file or mask image of `show` that is missing from `directory`."""
    overlays = _iterate_overlays(show, directory)
    for path, key_path in dict.fromkeys((overlay.file, key_path) for overlay, _, key_path in overlays):
        if path:
            yield from validate_file(path, key_path)


def validate_overlay_contents(show: Show, directory: Path) -> Iterator[ValidationIssue]:
    """Yield an issue for each title or mask of `show` that cannot be drawn, with files in `directory`."""
    texts_by_font: dict[tuple[str | Path | None, KeyPath], dict[KeyPath, str]] = defaultdict(dict)
    for overlay, step_key_path, source_key_path in _iterate_overlays(show, directory):
        if overlay.file and any(validate_file(overlay.file, ())):
            continue
        if isinstance(overlay, Title):
            texts_by_font[overlay.font, source_key_path][*step_key_path, "title"] = overlay.text
        else:
            yield from _validate_mask(overlay, source_key_path)
    for (font, font_key_path), texts in texts_by_font.items():
        yield from _validate_titles(font, font_key_path, texts)


def _iterate_overlays(show: Show, directory: Path) -> Iterator[tuple[Overlay, KeyPath, KeyPath]]:
    """Yield each overlay of `show` in `directory`, with the key paths of its step and its font or image."""
    for key_path, step in iterate_steps(show):
        if isinstance(step, TitleStep) and (title := step.build_command(directory, show.projector).title):
            yield title, key_path, (*key_path, "font") if step.font else ("projector", "font")
        elif isinstance(step, MaskStep) and (mask := step.build_command(directory, show.projector).mask):
            yield mask, key_path, (*key_path, "mask")


def _validate_titles(
    font: str | Path | None, font_key_path: KeyPath, texts: Mapping[KeyPath, str]
) -> Iterator[ValidationIssue]:
    """Yield an issue at `font_key_path` if `font` is unusable, or for each of `texts` that lacks glyphs."""
    from stagefx.projector.overlays.typesetting import open_typesetter

    try:
        with open_typesetter(font) as typesetter:
            for key_path, text in texts.items():
                try:
                    typesetter.require_glyphs(text)
                except StagefxError as error:
                    yield ValidationIssue(key_path, str(error))
    except StagefxError as error:
        yield ValidationIssue(font_key_path, str(error))


def _validate_mask(mask: ScreenMask, key_path: KeyPath) -> Iterator[ValidationIssue]:
    from stagefx.storage.media.images import open_image

    try:
        if mask.file:
            open_image(mask.file, max_side_px=16)
    except StagefxError as error:
        yield ValidationIssue(key_path, str(error))
