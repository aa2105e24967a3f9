"""The projector's state in a recovery checkpoint, with keys that are independent of Python names."""

from pathlib import Path
from typing import Annotated, Any, NotRequired, TypedDict

from pydantic import Field

from stagefx.core.projector_state import (
    BLACK,
    OPTIONAL_STORED_EFFECTS,
    BackgroundImage,
    ChangeEffects,
    EffectName,
    EffectState,
    ImageFit,
    ImageMotion,
    MaskShape,
    ProjectorState,
    ScreenMask,
    Title,
    TitlePosition,
)

_FiniteFloat = Annotated[float, Field(allow_inf_nan=False)]
_Byte = Annotated[int, Field(ge=0, le=255)]
StoredLevel = Annotated[float, Field(ge=0, le=1)]
StoredRgb = tuple[_Byte, _Byte, _Byte]


class _StoredFile(TypedDict):
    file: str


class _StoredImage(_StoredFile):
    fit: ImageFit
    motion: ImageMotion


class _StoredEffect(TypedDict):
    name: EffectName
    level: _FiniteFloat
    size: _FiniteFloat
    colour: StoredRgb | None
    performer: int | None
    picture: NotRequired[_StoredImage | None]


class _StoredTitle(TypedDict):
    text: str
    size: StoredLevel
    colour: StoredRgb
    position: TitlePosition
    font: str | _StoredFile | None


class _StoredMask(TypedDict):
    shape: MaskShape | _StoredFile
    area: tuple[StoredLevel, StoredLevel, StoredLevel, StoredLevel]
    softness: StoredLevel
    invert: bool


class StoredProjectorState(TypedDict):
    """The value of a checkpoint's `look` key."""

    picture: _StoredImage | None
    effects: list[_StoredEffect]
    brightness: _FiniteFloat
    blackout: bool
    colour: NotRequired[StoredRgb]
    picture_level: NotRequired[StoredLevel]
    title: NotRequired[_StoredTitle | None]
    mask: NotRequired[_StoredMask | None]


def encode_projector_state(state: ProjectorState) -> dict[str, Any]:
    """Return `state` in the shape of `StoredProjectorState`, without the optional keys that are unset."""
    optional_values = {
        "colour": None if state.background_color == BLACK else state.background_color,
        "picture_level": None if state.background_level == 1 else state.background_level,
        "title": state.title and _encode_title(state.title),
        "mask": state.mask and _encode_mask(state.mask),
    }
    return {
        "picture": _encode_image(state.image),
        "effects": [
            _encode_effect(effect) for effect in state.effects if effect not in OPTIONAL_STORED_EFFECTS
        ],
        "brightness": state.brightness,
        "blackout": state.is_blackout,
        **{key: value for key, value in optional_values.items() if value is not None},
    }


def decode_projector_state(stored: StoredProjectorState) -> ProjectorState:
    """Return the state in `stored`, with defaults for the keys and effects that it lacks."""
    title, mask = stored.get("title"), stored.get("mask")
    return ProjectorState(
        image=_decode_image(stored["picture"]),
        brightness=stored["brightness"],
        is_blackout=stored["blackout"],
        background_color=stored.get("colour", BLACK),
        background_level=stored.get("picture_level", 1.0),
        title=_decode_title(title) if title else None,
        mask=_decode_mask(mask) if mask else None,
    ).apply_command(ChangeEffects(tuple(map(_decode_effect, stored["effects"]))))


def _encode_image(image: BackgroundImage | None) -> _StoredImage | None:
    return _StoredImage(file=str(image.file), fit=image.fit, motion=image.motion) if image else None


def _decode_image(stored: _StoredImage | None) -> BackgroundImage | None:
    return BackgroundImage(Path(stored["file"]), stored["fit"], stored["motion"]) if stored else None


def _encode_effect(effect: EffectState) -> _StoredEffect:
    stored = _StoredEffect(
        name=effect.name,
        level=effect.level,
        size=effect.size,
        colour=effect.color,
        performer=effect.performer,
    )
    if effect.image:
        stored["picture"] = _encode_image(effect.image)
    return stored


def _decode_effect(stored: _StoredEffect) -> EffectState:
    image = _decode_image(stored.get("picture"))
    return EffectState(
        stored["name"], stored["level"], stored["size"], stored["colour"], stored["performer"], image
    )


def _encode_title(title: Title) -> _StoredTitle:
    font = _StoredFile(file=str(title.font)) if isinstance(title.font, Path) else title.font
    return _StoredTitle(
        text=title.text, size=title.size, colour=title.color, position=title.position, font=font
    )


def _decode_title(stored: _StoredTitle) -> Title:
    font = Path(stored["font"]["file"]) if isinstance(stored["font"], dict) else stored["font"]
    return Title(stored["text"], stored["size"], stored["colour"], stored["position"], font)


def _encode_mask(mask: ScreenMask) -> _StoredMask:
    shape = _StoredFile(file=str(mask.shape)) if isinstance(mask.shape, Path) else mask.shape
    return _StoredMask(shape=shape, area=mask.area, softness=mask.softness, invert=mask.is_inverted)


def _decode_mask(stored: _StoredMask) -> ScreenMask:
    shape = Path(stored["shape"]["file"]) if isinstance(stored["shape"], dict) else stored["shape"]
    return ScreenMask(shape, stored["area"], stored["softness"], stored["invert"])
