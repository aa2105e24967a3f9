"""The cue sheet: the parts of a show that the operator page receives once for each revision."""

import hashlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TypedDict

from stagefx.core.actions import UpdateProjector
from stagefx.core.joints import BONES
from stagefx.core.normalized_rect import NormalizedRect
from stagefx.core.projector_state import BLACK, BackgroundImage, ChangeBackground, Rgb, format_color
from stagefx.cues.compilation.compiler import CompiledCue, CompiledShow
from stagefx.cues.status import describe_condition
from stagefx.project.loader import LoadedShow
from stagefx.show.schema.field_types import NAMED_COLORS
from stagefx.show.schema.steps.console import DeskStep
from stagefx.show.schema.steps.overlays import MaskStep, TitleStep
from stagefx.show.schema.steps.projector import BackgroundLevelStep, BackgroundStep, EffectStep
from stagefx.show.schema.steps.union import MusicStep, Step, WaitStep

_BLACK_IMAGE_KEY = "black"
_COLOR_NAMES = {color: name for name, color in NAMED_COLORS.items()}
_MAX_TITLE_LENGTH = 40


class CueSheetRow(TypedDict):
    """One cue, formatted for display."""

    number: str
    label: str
    when: str | None
    """None for a cue that only GO fires."""
    does: list[str]
    picture: str | None
    """The key of the first background that the cue shows, or None if it changes none."""


class CueSheetImage(TypedDict):
    """The display name and the file suffix of one background."""

    name: str
    suffix: str


class CueSheet(TypedDict):
    """The cues, the backgrounds by key, and the geometry of the camera overlay."""

    cues: list[CueSheetRow]
    pictures: dict[str, CueSheetImage]
    zones: Mapping[str, NormalizedRect]
    bones: Sequence[tuple[int, int]]


def compute_image_key(path: Path | str) -> str:
    """Return an identifier for `path` that a URL can contain without revealing the directory."""
    return hashlib.sha256(str(path).encode(errors="replace")).hexdigest()[:16]


def index_image_sources(compiled: CompiledShow) -> dict[str, Path | Rgb]:
    """Return the file or plain colour of each background of `compiled`, by its key."""
    return {
        **{compute_image_key(image.file): image.file for image in compiled.images},
        **{compute_image_key(format_color(color)): color for color in compiled.background_colors},
    }


def build_cue_sheet(loaded_show: LoadedShow) -> CueSheet:
    """Return the cue sheet of `loaded_show`. An image outside the background set is named by its stem."""
    names_by_path: dict[Path, str] = {}
    if background_set := loaded_show.background_set:
        entries = background_set.index.list_entries()
        names_by_path = {background_set.get_image_path(entry): entry.name for entry in entries}
    images = {
        key: CueSheetImage(name=names_by_path.get(source, source.stem), suffix=source.suffix.lower())
        if isinstance(source, Path)
        else CueSheetImage(name=_COLOR_NAMES.get(source, format_color(source)), suffix=".svg")
        for key, source in index_image_sources(loaded_show.compiled).items()
    }
    return CueSheet(
        cues=[_build_row(cue) for cue in loaded_show.compiled.cues],
        pictures=images,
        zones=loaded_show.show.zones,
        bones=BONES,
    )


def _build_row(cue: CompiledCue) -> CueSheetRow:
    config = cue.config
    return CueSheetRow(
        number=config.number,
        label=config.label,
        when=describe_condition(config.when) if config.when else None,
        does=[_describe_step(step) for step in config.do],
        picture=_find_first_image_key(cue),
    )


def _find_first_image_key(cue: CompiledCue) -> str | None:
    for scheduled in cue.schedule.actions:
        match scheduled.action:
            case UpdateProjector(command=ChangeBackground(image=BackgroundImage(file))):
                return compute_image_key(file)
            case UpdateProjector(command=ChangeBackground(color=color)):
                return _BLACK_IMAGE_KEY if color == BLACK else compute_image_key(format_color(color))
    return None


def _describe_step(step: Step) -> str:
    match step:
        case DeskStep():
            command = f"cue {step.cue}" if step.cue else step.osc or ""
            return f"{step.to} {command}".strip()
        case BackgroundStep():
            return f"background {step.background}" + (f" at {step.level:.0%}" if step.level < 1 else "")
        case BackgroundLevelStep():
            return f"background to {step.background_level:.0%}"
        case EffectStep():
            return f"effect {step.effect} {step.image or '' if step.level else 'off'}".strip()
        case TitleStep():
            return f"title {_quote_title(step.title)}" if step.has_text else "title off"
        case MaskStep():
            return "mask off" if step.mask == "none" else f"mask {Path(step.mask).name}"
        case MusicStep():
            return f"music {step.music.name}"
        case WaitStep():
            return f"wait {step.wait:g} s"


def _quote_title(text: str) -> str:
    """Return the start of `text` on one line, isolated so that right-to-left text reorders no other step."""
    line = " ".join(text.split())
    start = line if len(line) <= _MAX_TITLE_LENGTH else f"{line[:_MAX_TITLE_LENGTH]}…"
    return f'"\N{FIRST STRONG ISOLATE}{start}\N{POP DIRECTIONAL ISOLATE}"'
