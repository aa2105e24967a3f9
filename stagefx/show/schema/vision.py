"""The `vision` section: search area, performer count and inference hardware."""

from contextlib import suppress
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, ValidationError, ValidatorFunctionWrapHandler, WrapValidator

from stagefx.core.limits import MAX_PERFORMERS
from stagefx.core.normalized_rect import FULL_FRAME, NormalizedRect
from stagefx.show.schema.section import ShowSection


def _parse_frame_rect(edges: object, parse_rect: ValidatorFunctionWrapHandler) -> NormalizedRect:
    with suppress(ValidationError):
        if isinstance(edges, list | tuple) and len(edges) == len(NormalizedRect._fields):
            rect = parse_rect(edges)
            if 0 <= rect.left < rect.right <= 1 and 0 <= rect.top < rect.bottom <= 1:
                return rect
    raise ValueError("an area is [left, top, right, bottom], in fractions of the picture from 0 to 1")


def _wrap_single_rect(rects: object) -> object:
    is_single_rect = isinstance(rects, list) and rects and not isinstance(rects[0], list | tuple)
    return [rects] if is_single_rect else rects


def _parse_rotation(value: object) -> int:
    if str(value).strip() not in ("0", "90", "180", "270"):
        raise ValueError(f'"{value}" is not a rotation; write 0, 90, 180 or 270, in degrees clockwise')
    return int(str(value))


FrameRect = Annotated[NormalizedRect, WrapValidator(_parse_frame_rect)]


class VisionSettings(ShowSection):
    """The area to search, the number of performers, and the hardware that runs the models."""

    performers: int = Field(default=1, ge=1, le=MAX_PERFORMERS)
    """How many people to follow at once."""
    stage: FrameRect = FULL_FRAME
    """Only someone whose feet are in this area is a performer."""
    exclude: Annotated[tuple[FrameRect, ...], BeforeValidator(_wrap_single_rect)] = ()
    """Someone whose feet are in one of these areas, such as the screen, is ignored."""
    rotate: Annotated[Literal[0, 90, 180, 270], BeforeValidator(_parse_rotation)] = 0
    """Degrees to rotate the camera's frames clockwise. Areas and zones refer to the rotated frame."""
    provider: Literal["auto", "cpu", "cuda"] = "auto"
    """Where the networks run. `cuda` fails if it does not work; `auto` then takes the CPU."""
    threads: int | None = Field(default=None, ge=1, le=64)
    """CPU threads for the networks. The default is the number of cores, up to four."""
