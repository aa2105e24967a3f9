"""The validated parameters of one run that fills a library."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from stagefx.backgrounds.commons.queries import extract_keywords
from stagefx.core.errors import ErrorCode, StagefxError

MAX_THEME_COUNT = 30
MAX_IMAGES_PER_THEME = 100
MIN_SIDE_PX, MAX_SIDE_PX = 64, 8192

_CONTACT_PATTERN = re.compile(r"(?=[!-'*-~]{1,200}\Z)(https?://.+\..+|.+@.+\..+)")
"""A URL or an email address, in printable ASCII without the parentheses that delimit a header's comment."""


@dataclass(frozen=True)
class LibraryRequest:
    """The images that a library should hold. Construction raises `StagefxError` for an invalid value."""

    themes: Sequence[str]
    images_per_theme: int = 12
    size: tuple[int, int] = (1920, 1080)
    """The projector's resolution, which each image must cover without enlargement."""
    allow_share_alike: bool = True
    contact: str = ""
    """The user's email address or website, which is sent in the User-Agent header."""

    def __post_init__(self) -> None:
        width, height = self.size
        for is_valid, message in (
            (
                len(self.themes) <= MAX_THEME_COUNT,
                f"there are {len(self.themes)} themes, and the limit is {MAX_THEME_COUNT}",
            ),
            (
                1 <= self.images_per_theme <= MAX_IMAGES_PER_THEME,
                f"--count {self.images_per_theme} is not from 1 to {MAX_IMAGES_PER_THEME}",
            ),
            (
                min(self.size) >= MIN_SIDE_PX and max(self.size) <= MAX_SIDE_PX,
                f"--size {width}x{height} has a side that is not from {MIN_SIDE_PX} to {MAX_SIDE_PX} pixels",
            ),
            (
                not self.contact or _CONTACT_PATTERN.fullmatch(self.contact),
                f"--contact {self.contact!r:.80} is not an ASCII email address or http(s) URL",
            ),
        ):
            if not is_valid:
                raise StagefxError(message, code=ErrorCode.INVALID_ARGUMENT)
        for theme in self.themes:
            extract_keywords(theme)
