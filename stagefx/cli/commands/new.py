"""The `stagefx new` command."""

from pathlib import Path
from typing import Annotated

import typer

from stagefx.cli.output import print_message

HELP = "Start a commented show file."


def run_command(
    show_or_directory: Annotated[
        Path, typer.Argument(metavar="folder", help="The show's folder, or a .yaml file to write.")
    ],
) -> None:
    """Create a show from the template at `show_or_directory`, and print the show file's path."""
    from stagefx.project.template import create_show_from_template, find_show_file

    show_path = find_show_file(show_or_directory)
    create_show_from_template(show_path)
    print(show_path)
    print_message("Edit it by hand, or open it with `stagefx studio`.")
