"""Compiling steps to timed actions, with values such as `background: next` resolved to files."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from pydantic import TypeAdapter, ValidationError

from stagefx.core.actions import Action, FadeMusic, PlayMusic, SendCommand, StopMusic, UpdateProjector
from stagefx.core.projector_state import BLACK, Rgb
from stagefx.show.schema.field_types import NAMED_COLORS, RgbColor, resolve_show_path
from stagefx.show.schema.projector import ProjectorSettings
from stagefx.show.schema.steps.console import DeskStep
from stagefx.show.schema.steps.overlays import MaskStep, TitleStep
from stagefx.show.schema.steps.projector import BackgroundLevelStep, BackgroundStep, EffectStep
from stagefx.show.schema.steps.union import MusicStep, Step, WaitStep
from stagefx.show.suggestions import find_closest_match, format_suggestion
from stagefx.storage.formats.background_index import BackgroundEntry, ThemeKind
from stagefx.storage.formats.background_set import BackgroundSet


class TimedAction(NamedTuple):
    """An action, and its delay from the moment at which its cue or trigger fires."""

    delay_s: float
    action: Action


class ActionSchedule(NamedTuple):
    """The compiled steps of one cue, trigger or blackout."""

    actions: tuple[TimedAction, ...]
    background: BackgroundEntry | None
    """The set's current entry after these actions. `next` continues from it, and its palette applies."""


@dataclass(frozen=True)
class StepCompiler:
    """Compiles steps against one show's directory, projector settings and background set."""

    show_directory: Path
    projector_settings: ProjectorSettings
    background_set: BackgroundSet | None = None

    def resolve_background(
        self, step: BackgroundStep, current: BackgroundEntry | None
    ) -> BackgroundEntry | Path | Rgb:
        """Return the set's entry, the file or the colour that `step` names. `next` follows `current`.

        Raises ValueError if the name cannot be resolved.
        """
        name, keyword, background_set = step.background, step.background.casefold(), self.background_set
        if keyword in ("preshow", "closing"):
            if not (name := getattr(self.projector_settings, keyword)):
                raise ValueError(
                    f"`projector.{keyword}` is not set; name the {keyword} picture under `projector:`"
                )
            keyword = name.casefold()
        if keyword == "black":
            return BLACK
        if image := self._find_image(name):
            return image
        if keyword.startswith("#") or keyword.replace(" ", "_") in NAMED_COLORS:
            return _parse_color(name)
        if not background_set or not background_set.entries:
            suggestion = (
                format_suggestion(name, NAMED_COLORS) if find_closest_match(name, NAMED_COLORS) else ""
            )
            raise ValueError(f'"{name}" needs `backgrounds:` to name a set with pictures in it{suggestion}')
        if keyword == "next":
            return background_set.get_next_entry(current)
        if keyword == "best":
            return _find_best_entry(background_set, step)
        valid_names = ["next", "black", *(entry.name for entry in background_set.entries)]
        raise ValueError(f'the set has no picture "{name}"{format_suggestion(name, valid_names)}')

    def resolve_effect_image(self, step: EffectStep) -> Path | None:
        """Return the file of the `image` of `step`, if it has one. Raises ValueError if it is unknown."""
        if step.image is None:
            return None
        if image := self._find_image(step.image):
            return self._get_image_path(image)
        entries = self.background_set.entries if self.background_set else ()
        suggestion = format_suggestion(step.image, (entry.name for entry in entries))
        raise ValueError(f'"{step.image}" is neither a file nor an image of the set{suggestion}')

    def compile_steps(
        self, steps: Iterable[Step], cause: str, background: BackgroundEntry | None, delay_s: float = 0
    ) -> ActionSchedule:
        """Return the schedule of `steps`, starting after `delay_s` with `background` as the current entry.

        `cause` names the owner in each console command. Raises ValueError as `resolve_background` does.
        """
        actions, settings = [], self.projector_settings
        for step in steps:
            action: Action
            match step:
                case WaitStep():
                    delay_s += step.wait
                    continue
                case DeskStep():
                    palette = background.palette_rgb if background and step.uses_palette else ()
                    action = SendCommand(step.to, step.build_command(palette), cause)
                case BackgroundStep():
                    source = self.resolve_background(step, background)
                    if isinstance(source, BackgroundEntry):
                        background, source = source, self._get_image_path(source)
                    action = UpdateProjector(step.build_command(source, settings))
                case BackgroundLevelStep():
                    action = UpdateProjector(step.build_command(settings))
                case EffectStep():
                    action = UpdateProjector(step.build_command(self.resolve_effect_image(step), settings))
                case TitleStep() | MaskStep():
                    action = UpdateProjector(step.build_command(self.show_directory, settings))
                case MusicStep():
                    action = _compile_music_step(step)
            actions.append(TimedAction(delay_s, action))
        return ActionSchedule(tuple(actions), background)

    def _find_image(self, name: str) -> BackgroundEntry | Path | None:
        """Return the set's entry `name`, or else its path if `name` has a suffix."""
        if self.background_set and (entry := self.background_set.find_by_name(name)):
            return entry
        return resolve_show_path(self.show_directory, name) if Path(name).suffix else None

    def _get_image_path(self, image: BackgroundEntry | Path) -> Path:
        if isinstance(image, Path):
            return image
        assert self.background_set
        return self.background_set.get_image_path(image)


def _parse_color(text: str) -> Rgb:
    try:
        return TypeAdapter(RgbColor).validate_python(text)
    except ValidationError:
        raise ValueError(f'"{text}" is not a colour like "#ff8800" or amber') from None


def _find_best_entry(background_set: BackgroundSet, step: BackgroundStep) -> BackgroundEntry:
    kind: ThemeKind = "pose" if step.pose else "mood"
    theme = step.pose or step.mood or ""
    if entry := background_set.find_best_entry_for_theme(kind, theme):
        return entry
    suggestion = format_suggestion(theme, background_set.index.get_themes(kind))
    subcommand = "poses" if step.pose else "mood"
    raise ValueError(f'the set has no {kind} "{theme}" (`stagefx set {subcommand}` adds one){suggestion}')


def _compile_music_step(step: MusicStep) -> Action:
    if step.operation == "play":
        return PlayMusic(step.music, step.volume, step.fade, step.start, step.loop)
    return FadeMusic(step.volume, step.fade) if step.operation == "fade" else StopMusic(step.fade)
