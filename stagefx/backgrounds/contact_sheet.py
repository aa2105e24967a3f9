"""Rendering a set's contact sheet: each background with its original, its name and its palette."""

import io
import math
from dataclasses import dataclass
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont, ImageOps

from stagefx.core.unicode_paths import resolve_unicode_path
from stagefx.storage.formats.background_index import BackgroundEntry
from stagefx.storage.formats.background_set import BackgroundSet
from stagefx.storage.media.images import ImageDecodeError, open_image


@dataclass(frozen=True)
class ContactSheetStyle:
    """The dimensions and colours of a contact sheet."""

    thumbnail_size: tuple[int, int] = (384, 216)
    original_size: tuple[int, int] = (88, 72)
    original_border_px: int = 2
    column_count: int = 4
    max_narrow_row_count: int = 10
    """A set that would need more rows gets twice as many columns."""
    gap_px: int = 16
    caption_height_px: int = 46
    swatch_size: tuple[int, int] = (40, 10)
    swatch_gap_px: int = 4
    text_offset_px: int = 22
    """The offset of the text from the bottom of the thumbnail."""
    font_size_px: int = 16
    max_name_length: int = 26
    background_color: str = "#1e1b2e"
    text_color: str = "#f6f5f9"
    kept_text_color: str = "#7fe0b0"
    jpeg_quality: int = 90


_STYLE = ContactSheetStyle()


def render_contact_sheet(background_set: BackgroundSet) -> bytes:
    """Return a JPEG with a tile for each image in the sequence of `background_set`."""
    tile_count = max(1, len(background_set.entries))
    is_narrow = tile_count <= _STYLE.column_count * _STYLE.max_narrow_row_count
    column_count = min(tile_count, _STYLE.column_count * (1 if is_narrow else 2))
    gap_px, (width, height) = _STYLE.gap_px, _STYLE.thumbnail_size
    x_stride, y_stride = width + gap_px, height + _STYLE.caption_height_px + gap_px
    sheet_size = gap_px + column_count * x_stride, gap_px + math.ceil(tile_count / column_count) * y_stride
    sheet = Image.new("RGB", sheet_size, _STYLE.background_color)
    for index, entry in enumerate(background_set.entries):
        row, column = divmod(index, column_count)
        tile = _render_tile(background_set.directory, entry, index + 1)
        sheet.paste(tile, (gap_px + column * x_stride, gap_px + row * y_stride))
    buffer = io.BytesIO()
    sheet.save(buffer, "JPEG", quality=_STYLE.jpeg_quality)
    return buffer.getvalue()


def _render_tile(set_directory: Path, entry: BackgroundEntry, position: int) -> Image.Image:
    width, height = _STYLE.thumbnail_size
    tile = Image.new("RGB", (width, height + _STYLE.caption_height_px), _STYLE.background_color)
    draw, font = ImageDraw.Draw(tile), ImageFont.load_default(_STYLE.font_size_px)
    if thumbnail := _load_thumbnail(set_directory, entry.file, _STYLE.thumbnail_size):
        tile.paste(ImageOps.pad(thumbnail, _STYLE.thumbnail_size))
    else:
        draw.text((width / 2, height / 2), "missing", _STYLE.text_color, font, anchor="mm")
    swatch_width, swatch_height = _STYLE.swatch_size
    for index, color in enumerate(entry.palette):
        left, top = index * (swatch_width + _STYLE.swatch_gap_px), height + _STYLE.swatch_gap_px
        draw.rectangle((left, top, left + swatch_width, top + swatch_height), color)
    caption = f"{position}  {entry.name[: _STYLE.max_name_length]}{'  (kept)' if entry.kept else ''}"
    caption_color = _STYLE.kept_text_color if entry.kept else _STYLE.text_color
    draw.text((0, height + _STYLE.text_offset_px), caption, caption_color, font)
    if entry.before and (original := _load_thumbnail(set_directory, entry.before, _STYLE.original_size)):
        inset = ImageOps.expand(original, _STYLE.original_border_px, _STYLE.background_color)
        tile.paste(inset, (width - inset.width, tile.height - inset.height))
    return tile


def _load_thumbnail(set_directory: Path, file: str, size: tuple[int, int]) -> Image.Image | None:
    """Return the image `file` in `set_directory` scaled to fit `size`, or None if it is unreadable."""
    path = resolve_unicode_path(set_directory, file)
    try:
        return ImageOps.contain(open_image(path, max(size)).convert("RGB"), size)
    except ImageDecodeError:
        return None
