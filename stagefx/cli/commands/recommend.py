"""The `stagefx recommend` command."""

import math
import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from stagefx.cli.output import display_progress, print_message, print_warnings, report_backups
from stagefx.cli.parameters import (
    SetJsonOption,
)
from stagefx.cli.set_listing import print_background_set
from stagefx.cli.size_option import parse_size
from stagefx.core.errors import ErrorCode, StagefxError

if TYPE_CHECKING:
    from stagefx.storage.formats.background_index import SetBuildConfig

HELP = "Build a set of backgrounds that suit a dancer's photos and a story in words."

_DEFAULT_FRIEND_WEIGHT = 0.3
_CANDIDATES_PER_BACKGROUND = 3
_MIN_CANDIDATES_PER_THEME = 8
_DEFAULT_LIBRARY_NAME = "commons-library"
"""The directory beside the set that `--commons` fills if no `--library` is given."""


def run_command(
    output_directory: Annotated[
        Path, typer.Option("--output", "-o", help="The set's folder. Its edits are kept.")
    ],
    dancer_directory: Annotated[
        Path | None, typer.Option("--dancer", help="The dancer's own photos.")
    ] = None,
    library_directory: Annotated[
        Path | None, typer.Option("--library", help="Photos and clips to choose from.")
    ] = None,
    themes: Annotated[
        list[str] | None,
        typer.Option(
            "--theme",
            metavar="TEXT",
            help='A scene in English, such as "a river at dawn". Repeat it in the order of the story.',
        ),
    ] = None,
    mood: Annotated[
        str | None, typer.Option("--mood", metavar="TEXT", help='The mood in English, such as "serene".')
    ] = None,
    image_count: Annotated[int, typer.Option("--top", help="How many backgrounds.")] = 10,
    style_directory: Annotated[
        Path | None, typer.Option("--style", help="A style's photos, if the dancer has few.")
    ] = None,
    friend_options: Annotated[
        list[str] | None,
        typer.Option(
            "--friend",
            metavar="DIR[=WEIGHT]",
            help=f"A friend's photos, weighing {_DEFAULT_FRIEND_WEIGHT} unless told.",
        ),
    ] = None,
    ranking_method: Annotated[
        Literal["styles", "mean", "nearest", "colour"],
        typer.Option(
            "--method", help="mean is Wen et al.'s ranking; nearest and colour are their baselines."
        ),
    ] = "styles",
    size_text: Annotated[str, typer.Option("--size", help="The projector's pixels.")] = "1920x1080",
    keep_people: Annotated[bool, typer.Option("--keep-people", help="Remove nobody.")] = False,
    fill_with_scenery: Annotated[
        bool,
        typer.Option(
            "--scenery/--no-scenery",
            "--paint-light/--no-paint-light",
            help="Complete the set with generated scenery if the library has too few fit photos.",
        ),
    ] = True,
    render_loops: Annotated[
        bool, typer.Option("--loops", help="Render generated scenery as slow video loops. It takes minutes.")
    ] = False,
    use_commons: Annotated[
        bool,
        typer.Option(
            "--commons",
            help="First fill the library from Wikimedia Commons. It sends only words: the themes, or else "
            "settings that suit the dancer's style.",
        ),
    ] = False,
    as_json: SetJsonOption = False,
) -> None:
    """Build a set of `image_count` backgrounds in `output_directory` and print it, in JSON if `as_json`.

    `ranking_method` ranks the images of `library_directory` against `themes`, `mood`, `dancer_directory`,
    `style_directory` and the weighted directories in `friend_options`. `size_text` is the output resolution.
    `keep_people`, `fill_with_scenery` and `render_loops` are the fields of `SetBuildConfig`. `use_commons`
    downloads images into the library first.
    """
    from pydantic import ValidationError

    from stagefx.backgrounds.set_builder import build_set, validate_build
    from stagefx.storage.formats.background_index import SetBuildConfig, get_first_error
    from stagefx.storage.formats.background_set import INDEX_FILE_NAME

    if use_commons and not library_directory:
        library_directory = output_directory.resolve().parent / _DEFAULT_LIBRARY_NAME
    try:
        config = SetBuildConfig(
            dancer=dancer_directory and str(dancer_directory.resolve()),
            library=library_directory and str(library_directory.resolve()),
            style=style_directory and str(style_directory.resolve()),
            friends=dict(map(_parse_weighted_directory, friend_options or ())),
            method=ranking_method,
            top=image_count,
            keep_people=keep_people,
            fill_with_scenery=fill_with_scenery,
            render_loops=render_loops,
            themes=tuple(themes or ()),
            mood=mood,
            size=parse_size(size_text),
        )
    except ValidationError as error:
        key_path, message = get_first_error(error)
        # The options for the fields `friends` and `themes` are `--friend` and `--theme`.
        option_name = key_path.partition(".")[0].removesuffix("s")
        raise StagefxError(f"--{option_name}: {message.lower()}", code=ErrorCode.INVALID_ARGUMENT) from error
    if use_commons and library_directory:
        validate_build(output_directory, config)
        _download_images(library_directory, config)
    with report_backups(output_directory / INDEX_FILE_NAME), display_progress() as progress:
        background_set, warnings = build_set(output_directory, config, progress)
    print_background_set(background_set, warnings, as_json)


def _download_images(library_directory: Path, config: SetBuildConfig) -> None:
    """Fill `library_directory` from Wikimedia Commons for the themes of `config`, or else for its dancer."""
    from stagefx.backgrounds.commons.library import fill_library
    from stagefx.backgrounds.commons.request import MAX_IMAGES_PER_THEME, LibraryRequest
    from stagefx.backgrounds.semantics.dance_styles import suggest_themes

    with display_progress() as progress:
        # The build reports the unreadable photos.
        themes = config.themes or suggest_themes(Path(config.dancer or config.style or ""), [], progress)
        candidate_count = math.ceil(_CANDIDATES_PER_BACKGROUND * config.top / len(themes))
        request = LibraryRequest(
            themes,
            min(max(candidate_count, _MIN_CANDIDATES_PER_THEME), MAX_IMAGES_PER_THEME),
            config.size,
            contact=os.environ.get("STAGEFX_CONTACT", ""),
        )
        print_warnings(fill_library(library_directory, request, print_message, progress).warnings)


def _parse_weighted_directory(text: str) -> tuple[str, float]:
    """Return the absolute directory and the weight in `text`, which has the form DIR or DIR=WEIGHT."""
    directory, _, weight = text.rpartition("=")
    if directory and weight.replace(".", "", 1).isdecimal():
        return str(Path(directory).resolve()), float(weight)
    return str(Path(text).resolve()), _DEFAULT_FRIEND_WEIGHT
