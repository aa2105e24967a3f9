"""Steps that change the projector's background or effects."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from stagefx.core.limits import MAX_PERFORMERS
from stagefx.core.projector_state import (
    BackgroundImage,
    ChangeBackground,
    ChangeBackgroundLevel,
    ChangeEffects,
    EffectName,
    EffectState,
    ImageFit,
    ImageMotion,
    ProjectorState,
    Rgb,
    Transition,
)
from stagefx.show.schema.field_types import NormalizedLevel, NormalizedName, RgbColor, Seconds
from stagefx.show.schema.projector import ProjectorSettings
from stagefx.show.schema.section import ShowSection


class BackgroundStep(ShowSection):
    """A step that changes the projected background."""

    background: NormalizedName
    """next, black, preshow, closing, a name from the set, a file, a colour, or best (with a pose or mood)."""
    pose: NormalizedName | None = None
    """With `background: best`, the pose that the picture should suit."""
    mood: NormalizedName | None = None
    """With `background: best`, the mood that the picture should suit."""
    level: NormalizedLevel = 1.0
    """How bright it is. Effects and titles keep their own levels."""
    fade: Seconds | None = None
    """How long the change takes. This and the keys below default to the `projector` section's."""
    transition: Transition | None = None
    motion: ImageMotion | None = None
    fit: ImageFit | None = None

    @model_validator(mode="after")
    def _validate_theme(self) -> Self:
        theme_count = (self.pose is not None) + (self.mood is not None)
        if self.background.casefold() == "best" and theme_count != 1:
            raise ValueError('"background: best" needs either a pose or a mood to be best for')
        if self.background.casefold() != "best" and theme_count:
            raise ValueError('a pose or a mood chooses the picture only with "background: best"')
        return self

    def build_command(self, source: Path | Rgb, defaults: ProjectorSettings) -> ChangeBackground:
        """Return the command that shows the file or colour `source`. Unset keys come from `defaults`."""
        fade_s, transition = defaults.get_fade_s(self.fade), self.transition or defaults.transition
        if not isinstance(source, Path):
            return ChangeBackground(None, fade_s, transition, source, self.level)
        image = BackgroundImage(source, self.fit or defaults.fit, self.motion or defaults.motion)
        return ChangeBackground(image, fade_s, transition, level=self.level)


class BackgroundLevelStep(ShowSection):
    """A step that dims or restores the background that is showing."""

    background_level: NormalizedLevel
    """How bright the background is, until the next one. Effects and titles keep their own levels."""
    fade: Seconds | None = None

    def build_command(self, defaults: ProjectorSettings) -> ChangeBackgroundLevel:
        """Return the command that sets this level. An unset `fade` comes from `defaults`."""
        return ChangeBackgroundLevel(self.background_level, defaults.get_fade_s(self.fade))


class EffectStep(ShowSection):
    """A step that sets or removes a projected effect."""

    effect: Literal[EffectName, "none"]
    """The layer to set, or none to take them all away."""
    level: NormalizedLevel = 1.0
    """How strong it is. 0 takes it away."""
    size: NormalizedLevel = 0.5
    """The spot's width, a body's glow, the trails' length, the particles' number or the echoes' delay."""
    colour: RgbColor | None = None
    image: NormalizedName | None = None
    """With `effect: fill`, what the body shows: a name from the set, or a photo or video file."""
    performer: int | None = Field(default=None, ge=1, le=MAX_PERFORMERS)
    """Follow this performer only."""
    fade: Seconds | None = None

    @model_validator(mode="after")
    def _validate_image(self) -> Self:
        if self.effect == "fill" and self.level > 0 and self.image is None:
            raise ValueError("`effect: fill` needs the `image` to show inside the body")
        if self.effect != "fill" and self.image is not None:
            raise ValueError(f"`image` goes only with `effect: fill`, not with `effect: {self.effect}`")
        return self

    def build_command(self, image_path: Path | None, defaults: ProjectorSettings) -> ChangeEffects:
        """Return the command that sets this effect, with `image` resolved to `image_path`.

        An unset `fade` comes from `defaults`.
        """
        fade_s, image = defaults.get_fade_s(self.fade), BackgroundImage(image_path) if image_path else None
        if self.effect == "none":
            return ChangeEffects(ProjectorState().effects, fade_s)
        return ChangeEffects(
            (EffectState(self.effect, self.level, self.size, self.colour, self.performer, image),), fade_s
        )
