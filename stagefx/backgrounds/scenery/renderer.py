"""Rendering a scenery family as an image, at any phase of its loop."""

import zlib
from dataclasses import dataclass

import numpy as np

from stagefx.backgrounds.scenery.catalog import SCENERY_FAMILIES
from stagefx.backgrounds.scenery.color_scheme import Mood, create_color_scheme, parse_colors
from stagefx.backgrounds.scenery.drawing.scene import Scene
from stagefx.backgrounds.scenery.finishing import FrameFinisher
from stagefx.core.arrays import ImageArray
from stagefx.core.errors import ErrorCode, StagefxError

_MIN_SIDE_PX = 16
_MAX_PIXEL_COUNT = 4096 * 2304
_MAX_ASPECT_RATIO = 12
_HAZE_TONE = 0.7


@dataclass(frozen=True)
class SceneryRequest:
    """Determines a scene. Sizes of the same aspect ratio give the same composition."""

    family: str
    """A key of `SCENERY_FAMILIES`."""
    seed: int = 0
    palette: tuple[str, ...] = ()
    """The dancer's colours as `#rrggbb`, with the costume's main colour first."""
    mood: Mood | None = None
    """If None, consecutive seeds cycle through the family's moods."""


class SceneryRenderer:
    """Draws the static layers of `request` once, at `size` (width and height in pixels), then any frame."""

    def __init__(self, request: SceneryRequest, size: tuple[int, int]) -> None:
        _validate_request(request, size)
        family, palette = SCENERY_FAMILIES[request.family], parse_colors(request.palette)
        family_seed = zlib.crc32(request.family.encode())
        color_rng, composition_rng = np.random.default_rng([request.seed, family_seed]).spawn(2)
        mood = request.mood or family.moods[(request.seed + family_seed) % len(family.moods)]
        self._scene = Scene(size, create_color_scheme(palette, mood, color_rng), mood, composition_rng)
        family.draw_scene(self._scene)
        self._scene.discard_empty_regions()
        first_frame = self._scene.compose_frame(0)
        self._finisher = FrameFinisher(first_frame, palette, self._scene.ramp.map_tones(_HAZE_TONE))
        self.still = self._finisher.finish_frame(first_frame)
        """The frame at phase 0."""

    def render_frame(self, phase: float) -> ImageArray:
        """Return the RGB frame at `phase`, which goes from 0 to 1 during one loop."""
        return self._finisher.finish_frame(self._scene.compose_frame(phase))


def render_still(request: SceneryRequest, size: tuple[int, int]) -> ImageArray:
    """Return the scene of `request` as an RGB image of `size`, which is width and height in pixels."""
    return SceneryRenderer(request, size).still


def _validate_request(request: SceneryRequest, size: tuple[int, int]) -> None:
    if request.family not in SCENERY_FAMILIES:
        raise StagefxError(
            f"unknown scenery family {request.family!r}; expected one of {', '.join(SCENERY_FAMILIES)}",
            code=ErrorCode.UNKNOWN_NAME,
        )
    if request.seed < 0:
        raise StagefxError(
            f"scenery seed {request.seed} is negative",
            code=ErrorCode.INVALID_ARGUMENT,
            remedy="use 0 or more",
        )
    if (
        min(size) < _MIN_SIDE_PX
        or size[0] * size[1] > _MAX_PIXEL_COUNT
        or max(size) > _MAX_ASPECT_RATIO * min(size)
    ):
        raise StagefxError(
            f"scenery size {size[0]}x{size[1]} is out of range",
            code=ErrorCode.LIMIT_EXCEEDED,
            remedy=f"use sides of {_MIN_SIDE_PX} px or more, in a ratio of at most {_MAX_ASPECT_RATIO}:1, "
            f"and at most {_MAX_PIXEL_COUNT:,} pixels",
        )
