"""The fixed texts that images are compared with, which are read from `vocabulary.toml`."""

import tomllib
from collections.abc import Mapping, Sequence
from importlib import resources
from typing import Literal

type ContentClass = Literal["scenery", "bare", "person", "text", "object"]

_DOCUMENT = tomllib.loads(resources.files(__package__).joinpath("vocabulary.toml").read_text("utf-8"))

CAPTIONS_BY_CONTENT_CLASS: Mapping[ContentClass, Sequence[str]] = _DOCUMENT["content"]
SETTINGS_BY_STYLE: Mapping[str, Sequence[str]] = _DOCUMENT["styles"]
"""The scenes that suit each dance style, the most characteristic first."""
STYLE_CAPTIONS = tuple(f"a photo of {style} dance" for style in SETTINGS_BY_STYLE)
