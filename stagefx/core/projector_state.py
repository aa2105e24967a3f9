"""The projector's state, and the commands that change it."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, cast, get_args

Rgb = tuple[int, int, int]
Point = tuple[float, float]
Corners = tuple[Point, Point, Point, Point]
"""Top left, top right, bottom right and bottom left, in fractions of an image from its top left."""

ImageFit = Literal["fill", "contain", "stretch"]
ImageMotion = Literal["still", "drift", "zoom_in", "zoom_out", "pan_left", "pan_right"]
Transition = Literal["crossfade", "dip", "wipe", "iris", "dissolve", "push"]
TitlePosition = Literal["top", "centre", "bottom"]
MaskShape = Literal["oval", "rectangle"]
EffectName = Literal["spot", "silhouette", "trails", "particles", "live", "fill"]
ProjectorParameter = Literal[
    "brightness",
    "spot",
    "spot_size",
    "silhouette",
    "silhouette_size",
    "trails",
    "trails_size",
    "particles",
    "particles_size",
    "live",
    "live_size",
    "fill",
    "fill_size",
]
"""What a continuous control can drive, from 0 to 1. An effect's bare name is its level."""

EFFECT_NAMES: tuple[EffectName, ...] = get_args(EffectName)
FIGURE_EFFECT_NAMES: tuple[EffectName, ...] = ("silhouette", "live", "fill")
"""The effects that draw a performer's segmentation mask, and so project a human figure."""
BLACK: Rgb = (0, 0, 0)
UNIT_SQUARE: Corners = ((0.0, 0.0), (1.0, 0.0), (1.0, 1.0), (0.0, 1.0))


def format_color(color: Rgb) -> str:
    """Return `color` in the form #rrggbb."""
    return f"#{bytes(color).hex()}"


@dataclass(frozen=True, slots=True)
class ScreenConfig:
    """The projector's display, and its geometry relative to the screen and the camera."""

    display: int | None = None
    """Counted from 1. None is the last one, which is the projector wherever there are two."""
    window_size: tuple[int, int] | None = None
    """The size of a window, or None for the whole display."""
    keystone: Corners = UNIT_SQUARE
    """Where the image's corners go in the projector's beam, as the audience sees it."""
    is_rear_projection: bool = False
    corners_in_camera: Corners = UNIT_SQUARE
    """Where the image's corners are in the camera's frame."""


@dataclass(frozen=True, slots=True)
class BackgroundImage:
    """A still image or a looping video, and how it is scaled and animated."""

    file: Path
    fit: ImageFit = "fill"
    motion: ImageMotion = "still"


@dataclass(frozen=True, slots=True)
class EffectState:
    """The settings of one effect that follows the performers. It is off at level 0."""

    name: EffectName
    level: float = 0.0
    size: float = 0.5
    color: Rgb | None = None
    """None gives the effect's own colours."""
    performer: int | None = None
    """None follows everyone."""
    image: BackgroundImage | None = None
    """What `fill` displays inside the body."""


@dataclass(frozen=True, slots=True)
class Title:
    """Text over the background and the effects."""

    text: str
    size: float = 0.1
    """The font size in screen heights. Text that would overflow the screen is reduced."""
    color: Rgb = (255, 255, 255)
    position: TitlePosition = "centre"
    font: str | Path | None = None
    """A family name or a font file. Characters that it lacks come from the other installed fonts."""

    @property
    def file(self) -> Path | None:
        return self.font if isinstance(self.font, Path) else None


@dataclass(frozen=True, slots=True)
class ScreenMask:
    """Limits the whole frame to a shape, or to the white parts of an image file."""

    shape: MaskShape | Path
    area: tuple[float, float, float, float] = (0.0, 0.0, 1.0, 1.0)
    """The shape's left, top, right and bottom, in fractions of the screen."""
    softness: float = 0.3
    """From 0 for a sharp edge to 1 for one that reaches the shape's centre."""
    is_inverted: bool = False

    @property
    def file(self) -> Path | None:
        return self.shape if isinstance(self.shape, Path) else None


Overlay = Title | ScreenMask


@dataclass(frozen=True, slots=True)
class ChangeBackground:
    """Replaces the background through a transition."""

    image: BackgroundImage | None
    """None displays `color`."""
    fade_s: float = 0.0
    transition: Transition = "crossfade"
    color: Rgb = BLACK
    level: float = 1.0


@dataclass(frozen=True, slots=True)
class ChangeBackgroundLevel:
    """Fades the brightness of the current background, but not of effects or titles."""

    level: float
    fade_s: float = 0.0


@dataclass(frozen=True, slots=True)
class ChangeTitle:
    """Crossfades to `title`. None removes the current one."""

    title: Title | None
    fade_s: float = 0.0


@dataclass(frozen=True, slots=True)
class ChangeMask:
    """Crossfades to `mask`. None uncovers the whole screen."""

    mask: ScreenMask | None
    fade_s: float = 0.0


@dataclass(frozen=True, slots=True)
class ChangeEffects:
    """Replaces the effects in `effects`, and leaves the others unchanged."""

    effects: tuple[EffectState, ...]
    fade_s: float = 0.0


@dataclass(frozen=True, slots=True)
class SetProjectorParameter:
    """Sets one parameter at once, for a continuous control."""

    parameter: ProjectorParameter
    value: float


@dataclass(frozen=True, slots=True)
class SetProjectorBlackout:
    """Starts or ends a blackout. Cues still change the state beneath it."""

    is_active: bool
    fade_s: float = 0.0


@dataclass(frozen=True, slots=True)
class ProjectorState:
    """Everything that is on the screen once all fades have ended."""

    image: BackgroundImage | None = None
    effects: tuple[EffectState, ...] = tuple(EffectState(name) for name in EFFECT_NAMES)
    brightness: float = 1.0
    is_blackout: bool = False
    background_color: Rgb = BLACK
    """Displayed while `image` is None."""
    background_level: float = 1.0
    title: Title | None = None
    mask: ScreenMask | None = None

    def get_effect(self, name: EffectName) -> EffectState:
        """Return the settings of the effect `name`."""
        return next(effect for effect in self.effects if effect.name == name)

    def apply_command(self, command: ProjectorCommand) -> ProjectorState:
        """Return the state after `command`, ignoring its fade."""
        match command:
            case RestoreProjectorState(state):
                return state
            case ChangeBackground(image, color=color, level=level):
                return replace(self, image=image, background_color=color, background_level=level)
            case ChangeBackgroundLevel(level):
                return replace(self, background_level=level)
            case ChangeTitle(title):
                return replace(self, title=title)
            case ChangeMask(mask):
                return replace(self, mask=mask)
            case ChangeEffects(effects):
                effects_by_name = {effect.name: effect for effect in (*self.effects, *effects)}
                return replace(self, effects=tuple(effects_by_name.values()))
            case SetProjectorBlackout(is_active):
                return replace(self, is_blackout=is_active)
            case SetProjectorParameter("brightness", value):
                return replace(self, brightness=value)
            case SetProjectorParameter(parameter, value):
                name, _, is_size = parameter.partition("_")
                effect = self.get_effect(cast(EffectName, name))
                effect = replace(effect, size=value) if is_size else replace(effect, level=value)
                return self.apply_command(ChangeEffects((effect,)))


@dataclass(frozen=True, slots=True)
class RestoreProjectorState:
    """Replaces the whole state, after a jump, a recovery or a restart of the projector."""

    state: ProjectorState
    fade_s: float = 0.0


OPTIONAL_STORED_EFFECTS = (EffectState("live"), EffectState("fill"))
"""Journals and checkpoints omit these from a list of every effect, since earlier ones lack them."""

ProjectorCommand = (
    ChangeBackground
    | ChangeBackgroundLevel
    | ChangeTitle
    | ChangeMask
    | ChangeEffects
    | SetProjectorParameter
    | SetProjectorBlackout
    | RestoreProjectorState
)
