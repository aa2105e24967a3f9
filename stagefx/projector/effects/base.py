"""The interface that every effect implements."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

from pygame import Surface

from stagefx.core.projector_state import Rgb
from stagefx.projector.effects.performer_smoothing import SmoothedPerformer


@dataclass(frozen=True, slots=True)
class EffectContext:
    """The parameters of one effect, and the performers that it follows, in one frame."""

    now_s: float
    step_s: float
    """The time since the previous frame."""
    level: float
    size: float
    color: Rgb
    performers: list[SmoothedPerformer]
    performer_number: int | None
    """The one performer that the effect follows, or None for all."""
    image: Surface | None
    """The current frame of the effect's image, at the screen's size. None unless it has loaded."""


class EffectRenderer(ABC):
    """Draws one effect. An instance exists only while the effect's level is above 0."""

    default_color: ClassVar[Rgb]
    """Used if the cue specifies no colour."""

    @property
    def has_residual_motion(self) -> bool:
        """Whether the effect is still animating without any performer."""
        return False

    @abstractmethod
    def draw_effect(self, canvas: Surface, scratch: Surface, context: EffectContext) -> None:
        """Draw the frame that `context` describes on `canvas`. `scratch` is a buffer of the same size."""
