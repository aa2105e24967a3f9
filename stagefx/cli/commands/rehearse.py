"""The `stagefx rehearse` command."""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from stagefx.cli.output import display_progress, print_json_row, print_message, print_warnings, report_backups
from stagefx.cli.parameters import (
    ShowArgument,
)
from stagefx.cli.process_settings import limit_blas_threads

HELP = "Run a show against a recording, send nothing, and say how safe each cue is."


def run_command(
    show_path: ShowArgument,
    video_path: Annotated[
        Path, typer.Argument(metavar="video", help="A recording, best made with the show's camera.")
    ],
    as_json: Annotated[bool, typer.Option("--json", help="Print a line for each fire and score.")] = False,
    timeline_path: Annotated[
        Path | None, typer.Option("--timeline", help="Write the scores to this .html page.")
    ] = None,
    annotated_path: Annotated[
        Path | None, typer.Option("--annotated", help="Write what the show saw to this .mp4.")
    ] = None,
) -> None:
    """Simulate the show `show_path` against `video_path`, and print the results, in JSON if `as_json`.

    No command is sent. An HTML report is written to `timeline_path` and an annotated video to
    `annotated_path`, if they are given.
    """
    limit_blas_threads()
    from stagefx.project.archive.bundled_models import use_bundled_models
    from stagefx.project.loader import load_project
    from stagefx.rehearsal.json_encoding import encode_rehearsal_rows
    from stagefx.rehearsal.runner import run_rehearsal
    from stagefx.reports.html import REPORT_FILE
    from stagefx.reports.rehearsal.annotated_video import ANNOTATED_VIDEO_FILE, open_annotated_video
    from stagefx.reports.rehearsal.timeline import format_rehearsal_lines, write_rehearsal_report
    from stagefx.storage.output_files import validate_output

    for output_path, file_type in ((timeline_path, REPORT_FILE), (annotated_path, ANNOTATED_VIDEO_FILE)):
        if output_path:
            validate_output(output_path, file_type, (show_path, video_path))
    use_bundled_models(show_path)
    loaded_show = load_project(show_path)
    print_warnings(loaded_show.warnings)
    with (
        report_backups(annotated_path),
        display_progress() as progress,
        open_annotated_video(annotated_path) if annotated_path else nullcontext() as frame_callback,
    ):
        rehearsal = run_rehearsal(loaded_show, video_path, progress, frame_callback)
    if as_json:
        for row in encode_rehearsal_rows(rehearsal):
            print_json_row(row)
    print_line = print_message if as_json else print
    for line in format_rehearsal_lines(rehearsal):
        print_line(line)
    print_warnings(rehearsal.warnings)
    if timeline_path:
        with report_backups(timeline_path):
            write_rehearsal_report(timeline_path, rehearsal)
    for output_path in filter(None, (timeline_path, annotated_path)):
        print_message(f"Wrote {output_path}")
