"""The union of all steps, discriminated by their leading key, and the wait and music steps."""

from typing import Annotated, Self

from pydantic import Discriminator, Tag, model_validator

from stagefx.show.schema.field_types import NormalizedLevel, OneOrMany, Seconds, ShowPath
from stagefx.show.schema.section import ShowSection
from stagefx.show.schema.steps.console import DeskStep
from stagefx.show.schema.steps.overlays import MaskStep, TitleStep
from stagefx.show.schema.steps.projector import BackgroundLevelStep, BackgroundStep, EffectStep
from stagefx.show.suggestions import find_closest_match

_INVALID_KEYS_BY_OPERATION = {"play": set(), "fade": {"start", "loop"}, "stop": {"start", "loop", "volume"}}


class WaitStep(ShowSection):
    """A step that delays the steps after it."""

    wait: Seconds
    """How long to wait before the steps below."""


class MusicStep(ShowSection):
    """A step that plays, fades or stops music."""

    music: ShowPath
    """A file to play, `fade` to change the volume, or `stop`."""
    volume: NormalizedLevel = 1.0
    fade: Seconds = 0.0
    start: Seconds = 0.0
    """How far into the file to begin."""
    loop: bool = False

    @property
    def operation(self) -> str:
        """One of play, fade and stop."""
        name = self.music.name.lower()
        return name if name in ("fade", "stop") else "play"

    @model_validator(mode="after")
    def _validate_operation_keys(self) -> Self:
        if invalid_keys := _INVALID_KEYS_BY_OPERATION[self.operation] & self.model_fields_set:
            raise ValueError(f"`{min(invalid_keys)}` does not go with `music: {self.operation}`")
        if self.operation == "fade" and "volume" not in self.model_fields_set:
            raise ValueError("`music: fade` needs the `volume` to fade to; to fade out, use `music: stop`")
        return self


_STEP_TYPES_BY_KEY: dict[str, type[ShowSection]] = {
    "to": DeskStep,
    "background": BackgroundStep,
    "background_level": BackgroundLevelStep,
    "effect": EffectStep,
    "title": TitleStep,
    "mask": MaskStep,
    "music": MusicStep,
    "wait": WaitStep,
}
_LEADING_KEY_WEIGHT = 10
"""The score of a near match of the leading key, where any other valid key scores 1."""


def _get_step_tag(step: object) -> str:
    """Return the class name for `step`. If its leading key is misspelt, return the most similar class's."""
    if not isinstance(step, dict):
        return type(step).__name__
    leading_key = next((key for key in _STEP_TYPES_BY_KEY if key in step), None) or max(
        _STEP_TYPES_BY_KEY, key=lambda key: _score_step_type(key, step)
    )
    return _STEP_TYPES_BY_KEY[leading_key].__name__


def _score_step_type(leading_key: str, step: dict[str, object]) -> int:
    """Return how well the keys of `step` match the step type that `leading_key` selects."""
    fields = _STEP_TYPES_BY_KEY[leading_key].model_fields
    return sum(
        _LEADING_KEY_WEIGHT * bool(find_closest_match(key, [leading_key])) + (key in fields) for key in step
    )


Step = Annotated[
    Annotated[DeskStep, Tag("DeskStep")]
    | Annotated[BackgroundStep, Tag("BackgroundStep")]
    | Annotated[BackgroundLevelStep, Tag("BackgroundLevelStep")]
    | Annotated[EffectStep, Tag("EffectStep")]
    | Annotated[TitleStep, Tag("TitleStep")]
    | Annotated[MaskStep, Tag("MaskStep")]
    | Annotated[MusicStep, Tag("MusicStep")]
    | Annotated[WaitStep, Tag("WaitStep")],
    Discriminator(
        _get_step_tag,
        custom_error_type="step",
        custom_error_message="write a step like {to: desk, cue: 5} or {background: next}",
    ),
]
Steps = OneOrMany[Step]
