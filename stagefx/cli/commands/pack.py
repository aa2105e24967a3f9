"""The `stagefx pack` command."""

from pathlib import Path
from typing import Annotated

import typer

from stagefx.cli.output import display_progress, print_message, report_backups

HELP = "Make one archive of a show, its poses, pictures, music and networks."


def run_command(
    show_or_directory: Annotated[Path, typer.Argument(metavar="show", help="The show file, or its folder.")],
    output_path: Annotated[
        Path | None, typer.Option("-o", "--output", help="The archive. The default is beside the show.")
    ] = None,
    include_secrets: Annotated[
        bool, typer.Option("--with-secrets", help="Include the camera's login and desk passcodes.")
    ] = False,
    include_originals: Annotated[
        bool, typer.Option("--with-originals", help="Include the set's source photos and rejected pictures.")
    ] = False,
) -> None:
    """Write the show `show_or_directory` and its files and models to the archive `output_path`.

    `include_secrets` keeps the credentials, and `include_originals` adds the set's source images.
    """
    from stagefx.project.archive.bundled_models import use_bundled_models
    from stagefx.project.archive.writer import get_default_archive_path, write_archive
    from stagefx.project.template import find_show_file

    show_path = find_show_file(show_or_directory)
    default_archive_path = get_default_archive_path(show_path)
    archive_path = output_path or default_archive_path
    if archive_path.is_dir():
        archive_path /= default_archive_path.name
    use_bundled_models(show_path)
    with report_backups(archive_path), display_progress() as progress:
        summary = write_archive(show_path, archive_path, progress, include_secrets, include_originals)
    if summary.has_withheld_secrets:
        print_message(
            "Passwords and passcodes were withheld: type them in after unpacking, or use --with-secrets."
        )
    for relocated_path in summary.relocated_paths:
        print_message(f"{relocated_path} has a new path inside the archive")
    print_message(
        f"Packed {summary.file_count} files, {summary.size_bytes / 1e6:.0f} MB. `stagefx unpack` opens it."
    )
    print(archive_path)
