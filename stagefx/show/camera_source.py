"""Interpreting the `camera` setting and the `--source` option."""

import re
from pathlib import Path
from typing import Literal

from stagefx.show.schema.field_types import resolve_show_path

SourceType = Literal["stream", "device_index", "file", "device_name"]


def classify_source(source: str, directory: Path) -> SourceType:
    """Return the type of `source`. A file's path is relative to `directory`."""
    if re.match(r"[A-Za-z][A-Za-z0-9+]+://", source):
        return "stream"
    if re.fullmatch(r"[0-9]{1,4}|/dev/(video|v4l/).*", source) or (
        source.startswith("/dev/") and Path(source).is_char_device()
    ):
        return "device_index"
    has_suffix = re.search(r"\.(?![0-9]+$)[A-Za-z0-9]{2,4}$", source)
    return "file" if has_suffix or resolve_show_path(directory, source).is_file() else "device_name"


def resolve_camera_source(source: str, directory: Path) -> str:
    """Return `source` resolved against `directory` if it is a file's path, and unchanged otherwise."""
    is_file = classify_source(source, directory) == "file"
    return str(resolve_show_path(directory, source)) if is_file else source
