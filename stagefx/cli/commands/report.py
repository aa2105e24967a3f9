"""The `stagefx report` command."""

from pathlib import Path
from typing import Annotated

import typer

from stagefx.cli.json_rows import encode_report_row
from stagefx.cli.output import print_json_row, print_message, report_backups
from stagefx.cli.parameters import (
    JournalArgument,
)

HELP = "List a performance's cues, misses and dropouts."


def run_command(
    journal_or_show_path: JournalArgument,
    output_path: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write an HTML page too.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print a line of JSON for each entry.")] = False,
) -> None:
    """Print the performance report for the journal of `journal_or_show_path`, in JSON if `as_json`.

    If `output_path` is given, an HTML report is written to it.
    """
    from stagefx.journal.writer import find_journal
    from stagefx.reports.html import REPORT_FILE
    from stagefx.reports.performance.journal_parser import read_performance
    from stagefx.reports.performance.renderer import format_performance_text, write_performance_report
    from stagefx.storage.output_files import validate_output

    if output_path:
        validate_output(output_path, REPORT_FILE)
    performance = read_performance(find_journal(journal_or_show_path))
    if as_json:
        for entry in performance.entries:
            print_json_row(encode_report_row(entry))
    else:
        print(format_performance_text(performance))
    if output_path:
        with report_backups(output_path):
            write_performance_report(output_path, performance)
        print_message(f"Wrote {output_path}")
