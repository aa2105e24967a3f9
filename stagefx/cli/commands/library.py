"""The `stagefx library` command."""

from pathlib import Path
from typing import Annotated

import typer

from stagefx.cli.output import display_progress, print_json_row, print_message, print_warnings
from stagefx.cli.size_option import parse_size
from stagefx.core.errors import ErrorCode, StagefxError

HELP = "Download openly licensed scenery from Wikimedia Commons, with credits for the programme."


def run_command(
    directory: Annotated[Path, typer.Argument(metavar="DIR", help="The library. It is created if absent.")],
    themes: Annotated[
        list[str] | None,
        typer.Option(
            "--theme",
            metavar="TEXT",
            help='A scene in words, such as "a river at dawn". Repeat it for several.',
        ),
    ] = None,
    dancer_directory: Annotated[
        Path | None, typer.Option("--dancer", help="Add themes that suit these photos, which are never sent.")
    ] = None,
    images_per_theme: Annotated[int, typer.Option("--count", help="How many images for each theme.")] = 12,
    size_text: Annotated[str, typer.Option("--size", help="The projector's pixels.")] = "1920x1080",
    allow_share_alike: Annotated[
        bool, typer.Option("--share-alike/--no-share-alike", help="Accept CC BY-SA images.")
    ] = True,
    contact: Annotated[
        str,
        typer.Option(
            "--contact",
            envvar="STAGEFX_CONTACT",
            help="Your email address or website, sent to Wikimedia, which then allows faster searches.",
        ),
    ] = "",
    is_dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print each theme's keywords, and send nothing.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print a line of JSON for each image.")] = False,
) -> None:
    """Fill `directory` with `images_per_theme` images for each of `themes`, and list them.

    `dancer_directory` adds suggested themes. `size_text`, `allow_share_alike` and `contact` are the fields of
    `LibraryRequest`. `is_dry_run` stops before the first request, and `as_json` selects JSON output.
    """
    from dataclasses import replace

    from stagefx.backgrounds.commons.library import PROGRAMME_FILE_NAME, fill_library
    from stagefx.backgrounds.commons.queries import extract_keywords
    from stagefx.backgrounds.commons.request import LibraryRequest

    if not (themes or dancer_directory):
        raise StagefxError(
            "neither --theme nor --dancer is given",
            code=ErrorCode.INVALID_ARGUMENT,
            remedy='name a scene, as in --theme "a river at dawn"',
        )
    request = LibraryRequest(
        themes or [], images_per_theme, parse_size(size_text), allow_share_alike, contact
    )
    if dancer_directory:
        request = replace(request, themes=[*request.themes, *_suggest_themes(dancer_directory)])
    if is_dry_run:
        for theme in request.themes:
            keywords = " ".join(extract_keywords(theme))
            if as_json:
                print_json_row({"words": keywords})
            else:
                print(keywords)
        return
    with display_progress() as progress:
        images, downloaded_count, warnings = fill_library(directory, request, print_message, progress)
    print_warnings(warnings)
    if not images:
        raise StagefxError("no usable image was found for any theme", code=ErrorCode.INSUFFICIENT_DATA)
    for path, record in images.items():
        credit = record.credit
        if as_json:
            print_json_row({"image": str(path), "words": record.keywords, **credit.model_dump()})
        else:
            print(f"{path}  {credit.license_name}  {credit.author}")
    print_message(f"Downloaded: {downloaded_count}. The credits are in {directory / PROGRAMME_FILE_NAME}")
    if any(record.credit.is_share_alike for record in images.values()):
        print_message("An altered CC BY-SA image must keep that licence; --no-share-alike excludes them.")


def _suggest_themes(dancer_directory: Path) -> list[str]:
    from stagefx.backgrounds.semantics.dance_styles import suggest_themes

    warnings: list[str] = []
    with display_progress() as progress:
        themes = suggest_themes(dancer_directory, warnings, progress)
    print_warnings(warnings)
    print_message(f"The dancer's photos suggest: {'; '.join(themes)}")
    return themes
