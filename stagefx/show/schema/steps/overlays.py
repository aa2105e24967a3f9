"""Steps that change the projector's title or mask."""

from pathlib import Path
from typing import Annotated, Self, cast, get_args

from pydantic import AfterValidator, Field, model_validator

from stagefx.core.normalized_rect import FULL_FRAME
from stagefx.core.projector_state import ChangeMask, ChangeTitle, MaskShape, ScreenMask, Title, TitlePosition
from stagefx.show.schema.field_types import (
    NormalizedLevel,
    NormalizedName,
    RgbColor,
    Seconds,
    resolve_show_path,
)
from stagefx.show.schema.projector import ProjectorSettings
from stagefx.show.schema.section import ShowSection
from stagefx.show.schema.vision import FrameRect
from stagefx.show.suggestions import format_suggestion

_FONT_SUFFIXES = (".ttf", ".otf", ".ttc", ".otc")
_MASK_KEYWORDS = (*get_args(MaskShape), "none")
_MAX_TITLE_LENGTH = 600
_MIN_TITLE_SIZE = 0.02


def _validate_title_size(size: float) -> float:
    if size < _MIN_TITLE_SIZE:
        raise ValueError(f"a title's size is at least {_MIN_TITLE_SIZE:.0%} of the screen's height")
    return size


def _validate_mask_name(name: str) -> str:
    if name.casefold() in _MASK_KEYWORDS:
        return name.casefold()
    if not Path(name).suffix:
        raise ValueError(f'"{name}" is neither a shape nor a file{format_suggestion(name, _MASK_KEYWORDS)}')
    return name


class TitleStep(ShowSection):
    """A step that shows or removes projected text."""

    title: str = Field(max_length=_MAX_TITLE_LENGTH)
    """The text, in any script and on any number of lines, or none to remove it."""
    size: Annotated[NormalizedLevel, AfterValidator(_validate_title_size)] = 0.1
    """The font size, as a fraction of the screen's height. Text that does not fit is made smaller."""
    colour: RgbColor | None = None
    """The default is white."""
    position: TitlePosition = "centre"
    font: NormalizedName | None = None
    """An installed family's name, or a font file. The default is the `projector` section's."""
    fade: Seconds | None = None

    @property
    def has_text(self) -> bool:
        return self.title.strip() not in ("none", "")

    def build_command(self, show_directory: Path, defaults: ProjectorSettings) -> ChangeTitle:
        """Return the command that sets this title. Unset keys come from `defaults`.

        A font file is relative to `show_directory`.
        """
        font: str | Path | None = self.font or defaults.font
        if isinstance(font, str) and font.lower().endswith(_FONT_SUFFIXES):
            font = resolve_show_path(show_directory, font)
        title = Title(self.title.strip(), self.size, self.colour or (255, 255, 255), self.position, font)
        return ChangeTitle(title if self.has_text else None, defaults.get_fade_s(self.fade))


class MaskStep(ShowSection):
    """A step that limits everything that is projected to a shape."""

    mask: Annotated[NormalizedName, AfterValidator(_validate_mask_name)]
    """oval, rectangle, an image file whose white parts stay visible, or none to remove the mask."""
    area: FrameRect = FULL_FRAME
    """The shape's [left, top, right, bottom], in fractions of the screen."""
    softness: NormalizedLevel | None = None
    """The width of the edge, from 0 for a sharp one. The default is 30% for a shape, and 0 for a file."""
    invert: bool = False
    """Hide the shape and show the rest."""
    fade: Seconds | None = None

    @model_validator(mode="after")
    def _validate_removal_keys(self) -> Self:
        if self.mask == "none" and (invalid_keys := self.model_fields_set - {"mask", "fade"}):
            raise ValueError(f"`{min(invalid_keys)}` does not go with `mask: none`")
        return self

    def build_command(self, show_directory: Path, defaults: ProjectorSettings) -> ChangeMask:
        """Return the command that sets this mask. An unset `fade` comes from `defaults`.

        An image file is relative to `show_directory`.
        """
        fade_s, is_file = defaults.get_fade_s(self.fade), self.mask not in _MASK_KEYWORDS
        if self.mask == "none":
            return ChangeMask(None, fade_s)
        shape = resolve_show_path(show_directory, self.mask) if is_file else cast(MaskShape, self.mask)
        softness = (0.0 if is_file else 0.3) if self.softness is None else self.softness
        return ChangeMask(ScreenMask(shape, self.area, softness, self.invert), fade_s)
