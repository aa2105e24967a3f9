"""The schema of `set.json`, the human-readable index of a background set."""

import os
import unicodedata
from collections.abc import Iterable, Mapping
from operator import not_
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator

from stagefx.core.unicode_paths import resolve_unicode_path

MAX_IMAGE_COUNT = 500
MAX_NAME_LENGTH = 120
MAX_DESCRIPTION_LENGTH = 300
GENERATED_CREDIT = "painted by stagefx"
RESERVED_NAMES = frozenset({"next", "best", "black", "preshow", "closing"})
"""The keywords of a `background` step."""

RankingMethod = Literal["styles", "mean", "nearest", "colour"]
ThemeKind = Literal["pose", "mood"]


def normalize_name(name: str) -> str:
    """Return the comparison key of `name`, which ignores case and the Unicode normalisation form."""
    return unicodedata.normalize("NFC", name.strip()).casefold()


def make_relative_path(path: Path, set_directory: Path) -> str:
    """Return `path` relative to `set_directory`, so that both can move together; absolute across drives."""
    path, set_directory = path.parent.resolve() / path.name, set_directory.resolve()
    is_same_drive = path.drive == set_directory.drive
    return Path(os.path.relpath(path, set_directory) if is_same_drive else path).as_posix()


def resolve_set_path(stored_path: str, set_directory: Path) -> Path:
    """Return the absolute path for `stored_path`, a path in the index of the set in `set_directory`."""
    return Path(os.path.normpath(resolve_unicode_path(set_directory.resolve(), stored_path)))


def _validate_contained_path(file: str) -> str:
    # Users exchange sets, so an index must not refer to outside files. Windows' rules cover both slashes.
    path = PureWindowsPath(file)
    if path.anchor or ".." in path.parts or not path.parts or "\0" in file:
        raise ValueError(f"the file must lie inside the set's directory, and {file!r:.80} does not")
    return path.as_posix()


def _validate_name(name: str) -> str:
    has_control_character = any(unicodedata.category(character) == "Cc" for character in name)
    if has_control_character or not 0 < len(name.strip()) <= MAX_NAME_LENGTH:
        raise ValueError(f"a name is one line of 1 to {MAX_NAME_LENGTH} characters, not {name!r:.80}")
    return unicodedata.normalize("NFC", name.strip())


def _validate_description(text: str) -> str:
    description = " ".join(text.split())
    if not 0 < len(description) <= MAX_DESCRIPTION_LENGTH:
        raise ValueError(
            f"a description has 1 to {MAX_DESCRIPTION_LENGTH} characters, not {len(description)}"
        )
    return description


def _reject_reserved_name(name: str) -> str:
    if normalize_name(name) in RESERVED_NAMES:
        raise ValueError(f'"{name}" cannot name a picture, since it means something else in a cue')
    return name


_ContainedPath = Annotated[str, AfterValidator(_validate_contained_path)]
_Name = Annotated[str, AfterValidator(_validate_name)]
_ImageName = Annotated[_Name, AfterValidator(_reject_reserved_name)]
_Description = Annotated[str, AfterValidator(_validate_description)]
_SideLengthPx = Annotated[int, Field(ge=64, le=8192)]
_HexColor = Annotated[str, Field(pattern=r"^#[0-9a-fA-F]{6}$")]


class _IndexModel(BaseModel):
    """An immutable JSON object of `set.json`. Each field's alias is its stored key, which never changes."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        defer_build=True,
        serialize_by_alias=True,
        validate_by_name=True,
    )

    def copy_with(self, **field_values: object) -> Self:
        """Return a copy with `field_values` replaced, without validating them."""
        return self.model_copy(update=field_values)


class BackgroundEntry(_IndexModel):
    """The index entry of one background image."""

    name: _ImageName = Field(alias="name")
    file: _ContainedPath = Field(alias="file")
    palette: tuple[_HexColor, ...] = Field(alias="palette", min_length=1)
    """The image's colours, the most suitable for lighting first."""
    credit: str = Field(default="", alias="credit")
    kept: bool = Field(default=False, alias="kept")
    """Whether the user pinned it. A rebuild keeps its index and ranks similar images higher."""
    id: str = Field(default="", alias="id")
    """Derived from the source's content, so it is independent of `name`."""
    source: str = Field(default="", alias="source")
    source_s: float | None = Field(default=None, alias="source_s")
    """The timestamp of the frame, if `source` is a video."""
    before: _ContainedPath | None = Field(default=None, alias="before")
    """A thumbnail of the source before people were removed."""
    resembles: str | None = Field(default=None, alias="resembles")
    score: float = Field(default=0, alias="score")
    former_names: tuple[_ImageName, ...] = Field(default=(), alias="former_names", exclude_if=not_)
    """Its name before each rename. These remain valid in cues."""
    loop: _ContainedPath | None = Field(default=None, alias="loop")
    """A video that is projected instead of `file`, which is then a still of it."""
    theme: str = Field(default="", alias="theme", exclude_if=not_)
    """The one of `SetBuildConfig.themes` that it was selected for."""

    @property
    def stored_files(self) -> tuple[str, ...]:
        """Every file in the set's directory that belongs to this entry."""
        return tuple(filter(None, (self.file, self.loop, self.before)))

    @property
    def has_attribution(self) -> bool:
        """Whether `credit` names an author, instead of being a default."""
        return self.credit not in ("", GENERATED_CREDIT, PurePosixPath(self.source).name)

    @property
    def is_generated(self) -> bool:
        """Whether a build drew it, so that it has no source."""
        return bool(self.id) and not self.source

    @property
    def all_names(self) -> tuple[str, ...]:
        return self.name, *self.former_names

    @property
    def key(self) -> str:
        """The identifier by which a theme refers to this entry."""
        return self.id or self.file

    @property
    def is_pinned(self) -> bool:
        """Whether a rebuild keeps it. An entry without `id` was added manually, and cannot be rebuilt."""
        return self.kept or not self.id

    @property
    def palette_rgb(self) -> tuple[tuple[int, int, int], ...]:
        return tuple((int(text[1:3], 16), int(text[3:5], 16), int(text[5:], 16)) for text in self.palette)


class BackgroundTheme(_IndexModel):
    """A ranking of the set's images for a pose or a mood, which example images or words define."""

    examples: str | None = Field(default=None, alias="examples")
    words: _Description | None = Field(default=None, alias="words")
    best: tuple[str, ...] = Field(alias="best")
    """Every entry's key in rank order, so that rejecting an image needs no inference."""


class SetBuildConfig(_IndexModel):
    """The options with which a set was built, stored so that an edit can rebuild or extend it."""

    dancer: str | None = Field(default=None, alias="dancer")
    library: str | None = Field(default=None, alias="library")
    style: str | None = Field(default=None, alias="style")
    friends: dict[str, Annotated[float, Field(gt=0, le=1)]] = Field(default={}, alias="friends")
    method: RankingMethod = Field(default="styles", alias="method")
    top: int = Field(default=10, alias="top", ge=1, le=MAX_IMAGE_COUNT)
    keep_people: bool = Field(default=False, alias="keep_people")
    fill_with_scenery: bool = Field(default=True, alias="paint_light")
    """Whether generated scenery completes a set for which the library has too few usable images."""
    size: tuple[_SideLengthPx, _SideLengthPx] = Field(default=(1920, 1080), alias="size")
    themes: tuple[_Description, ...] = Field(default=(), alias="themes", exclude_if=not_)
    """The scenes of the story, in order."""
    mood: _Description | None = Field(default=None, alias="mood")
    render_loops: bool = Field(default=False, alias="loops", exclude_if=not_)
    """Whether generated scenery is a video loop instead of a still."""

    @property
    def is_baseline(self) -> bool:
        """Whether `method` is Wen et al.'s or one of their baselines, which rank by similarity alone."""
        return self.method != "styles"

    def make_paths_relative(self, set_directory: Path) -> Self:
        """Return a copy whose paths are relative to `set_directory`."""

        def convert_path(path: str | None) -> str | None:
            return path and make_relative_path(resolve_set_path(path, set_directory), set_directory)

        return self.copy_with(
            dancer=convert_path(self.dancer),
            library=convert_path(self.library),
            style=convert_path(self.style),
            friends={convert_path(path): weight for path, weight in self.friends.items()},
        )


class BackgroundIndex(_IndexModel):
    """The content of `set.json`. Every path in it is relative to the set's directory."""

    pictures: tuple[BackgroundEntry, ...] = Field(default=(), alias="pictures")
    rejected: tuple[BackgroundEntry, ...] = Field(default=(), alias="rejected")
    retired: tuple[BackgroundEntry, ...] = Field(default=(), alias="retired", exclude_if=not_)
    """Entries that a rebuild replaced, oldest first. `next` and `best` skip them, but a cue can name one."""
    reserved_names: tuple[_Name, ...] = Field(default=(), alias="reserved_names", exclude_if=not_)
    """The names of images that are no longer stored, which a build assigns to no other image."""
    poses: dict[_Name, BackgroundTheme] = Field(default={}, alias="poses")
    moods: dict[_Name, BackgroundTheme] = Field(default={}, alias="moods")
    recipe: SetBuildConfig | None = Field(default=None, alias="recipe")

    @model_validator(mode="after")
    def _validate_unique_names(self) -> Self:
        normalized_names = set()
        for name in (name for entry in self.list_entries() for name in entry.all_names):
            if normalize_name(name) in normalized_names:
                raise ValueError(f'two pictures are named "{name}"')
            normalized_names.add(normalize_name(name))
        return self

    def list_entries(self) -> tuple[BackgroundEntry, ...]:
        """Return the active, rejected and retired entries, in that order."""
        return self.pictures + self.rejected + self.retired

    def get_themes(self, kind: ThemeKind) -> Mapping[str, BackgroundTheme]:
        """Return the themes of `kind` by name."""
        return self.poses if kind == "pose" else self.moods


def find_entry_by_name(entries: Iterable[BackgroundEntry], name: str) -> BackgroundEntry | None:
    """Return the first of `entries` whose current or former name matches `name`, or None."""
    normalized_name = normalize_name(name)
    return next((entry for entry in entries if normalized_name in map(normalize_name, entry.all_names)), None)


def get_first_error(error: ValidationError) -> tuple[str, str]:
    """Return the dotted key path and the message of the first failure in `error`."""
    details = error.errors()[0]
    return ".".join(map(str, details["loc"])), details["msg"].removeprefix("Value error, ")
