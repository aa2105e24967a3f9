"""The `projector` section: display selection, alignment, and defaults for background steps."""

import re
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from stagefx.core.projector_state import UNIT_SQUARE, Corners, ImageFit, ImageMotion, ScreenConfig, Transition
from stagefx.show.schema.field_types import NormalizedName, Seconds
from stagefx.show.schema.section import ShowSection

_MIN_CORNER_AREA = 0.002
_MAX_CAMERA_COORDINATE = 10
"""A corner may lie outside the camera's frame, but a larger value is probably in pixels."""


def _compute_corner_areas(corners: Corners) -> list[float]:
    """Return the signed area that each of `corners` spans with its neighbours; positive is clockwise."""
    triples = ((corners[index - 2], corners[index - 1], corners[index]) for index in range(4))
    return [(b[0] - a[0]) * (c[1] - b[1]) - (b[1] - a[1]) * (c[0] - b[0]) for a, b, c in triples]


def validate_keystone(corners: Corners) -> Corners:
    """Return `corners`, or raise `ValueError` unless they are convex, clockwise and in the unit square."""
    if not all(0 <= value <= 1 for corner in corners for value in corner):
        raise ValueError("a keystone corner is [x, y], in fractions of the projector's picture from 0 to 1")
    if min(_compute_corner_areas(corners)) < _MIN_CORNER_AREA:
        raise ValueError("the corners must go clockwise from the top left, with no dent and no crossing")
    return corners


def _validate_camera_corners(corners: Corners) -> Corners:
    if not all(abs(value) <= _MAX_CAMERA_COORDINATE for corner in corners for value in corner):
        raise ValueError("a corner is [x, y], in fractions of the camera's picture, not in pixels")
    # The order is anticlockwise for a camera that mirrors its frames or is behind the screen.
    areas = _compute_corner_areas(corners)
    if min(areas) < _MIN_CORNER_AREA and max(areas) > -_MIN_CORNER_AREA:
        raise ValueError("the corners must go round the picture in order, with no dent and no crossing")
    return corners


def _parse_window_size(value: object) -> object:
    if not isinstance(value, str):
        return value
    if match := re.fullmatch(r"(\d+)\s*[x\u00d7]\s*(\d+)", value.strip().lower()):
        return match.groups()
    raise ValueError(f'"{value}" is not a window size; write it like 1280x720')


_SideLengthPx = Annotated[int, Field(ge=64, le=8192)]
WindowSize = Annotated[
    tuple[_SideLengthPx, _SideLengthPx],
    BeforeValidator(_parse_window_size, json_schema_input_type=str | tuple[int, int]),
]


class ProjectorSettings(ShowSection):
    """The projector's display, alignment and default transitions."""

    display: int | None = Field(default=None, ge=1, le=16)
    """Which display to fill, counted from 1. The default is the last one."""
    window: WindowSize | None = None
    """Show a window of this size, like 1280x720, instead of filling the display."""
    keystone: Annotated[Corners, AfterValidator(validate_keystone)] = UNIT_SQUARE
    """Where the picture's corners go, clockwise from the top left, in fractions of the projector's beam."""
    rear: bool = False
    """Mirror the picture, for a projector behind the screen."""
    seen_by_camera: Annotated[Corners, AfterValidator(_validate_camera_corners)] = UNIT_SQUARE
    """Where the picture's corners are in the camera's frame. `stagefx calibrate` measures them."""
    preshow: NormalizedName | None = None
    """The background before the first cue: a name from the set, a file or a colour. The default is black."""
    closing: NormalizedName | None = None
    """The background that `background: closing` shows: a name from the set, a file or a colour."""
    fade: Seconds = 1.0
    """How long a background or an effect takes to arrive, where a step does not say."""
    transition: Transition = "crossfade"
    """How a background arrives, where a step does not say."""
    motion: ImageMotion = "still"
    """The slow pan or zoom over a photo, where a step does not say."""
    fit: ImageFit = "fill"
    """What to do with a picture of another shape: crop it (fill), add bars (contain) or stretch it."""
    font: NormalizedName | None = None
    """The font of titles, where a step does not say: an installed family's name, or a font file."""

    @property
    def screen(self) -> ScreenConfig:
        return ScreenConfig(self.display, self.window, self.keystone, self.rear, self.seen_by_camera)

    def get_fade_s(self, step_fade_s: float | None) -> float:
        """Return `step_fade_s`, or the default fade if it is None."""
        return self.fade if step_fade_s is None else step_fade_s
