"""The `stagefx unpack` command."""

from pathlib import Path
from typing import Annotated

import typer

from stagefx.cli.output import display_progress, print_message, print_warnings

HELP = "Unpack a show, ready to run with no internet."


def run_command(
    archive_path: Annotated[Path, typer.Argument(metavar="archive", help="An archive from `stagefx pack`.")],
    output_directory: Annotated[
        Path | None,
        typer.Argument(
            metavar="folder", help="A new or empty folder. The default is named after the archive."
        ),
    ] = None,
) -> None:
    """Extract `archive_path` into `output_directory`, by default one named after it, and check the show."""
    from stagefx.project.archive.extractor import extract_archive
    from stagefx.project.validation.summary import check_show

    default_directory = Path(archive_path.stem.removesuffix(".stagefx"))
    with display_progress() as progress:
        show_path = extract_archive(archive_path, output_directory or default_directory, progress)
    print(show_path)
    summary, warnings = check_show(show_path)
    print_warnings(warnings)
    print_message(summary)
