"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

DEFAULT_HOST = "127.0.0.1"
MAX_PORT = 65535

ShowArgument = Annotated[Path, typer.Argument(metavar="show", help="The show file.")]
JournalArgument = Annotated[
    Path, typer.Argument(metavar="journal", help="A journal, or a show file for its last performance.")
]
SourceOption = Annotated[
    str | None,
    typer.Option(
        "--source", help="A camera's number or name, a video file or a stream's URL; `none` runs on GO alone."
    ),
]
SetJsonOption = Annotated[bool, typer.Option("--json", help="Print a line of JSON for each background.")]
