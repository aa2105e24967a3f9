"""The `stagefx doctor` command."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from stagefx.cli.json_rows import encode_doctor_row
from stagefx.cli.output import print_json_row, print_message
from stagefx.cli.parameters import (
    SourceOption,
)

if TYPE_CHECKING:
    from stagefx.preflight.checks.result import CheckResult

HELP = "Check camera, light, latency, desks, display and files before a show. Fires nothing."

_COLORS_BY_STATUS = {"ok": "green", "warn": "yellow", "fail": "red"}


def run_command(
    show_path: Annotated[
        Path | None, typer.Argument(metavar="show", help="The show file. Without one, the machine alone.")
    ] = None,
    source: SourceOption = None,
    is_headless: Annotated[bool, typer.Option("--headless", help="Do not ask for a display.")] = False,
    duration_s: Annotated[
        float, typer.Option("--seconds", min=1.5, max=600, help="How long to watch the stage.")
    ] = 3.0,
    as_json: Annotated[bool, typer.Option("--json", help="Print a line of JSON for each check.")] = False,
) -> None:
    """Run the preflight checks for `show_path`, and print each result, in JSON if `as_json`.

    `source` overrides the show's camera, which is measured for `duration_s`. `is_headless` requires no
    display. No cue is fired, and the exit status is 1 if a check fails.
    """
    from stagefx.preflight.checks.runner import run_checks
    from stagefx.project.archive.bundled_models import use_bundled_models

    if show_path:
        use_bundled_models(show_path)
    counts: Counter[str] = Counter()
    for result in run_checks(show_path, source, is_headless, duration_s):
        counts[result.status] += 1
        if as_json:
            print_json_row(encode_doctor_row(result))
        else:
            _print_result(result)
    print_message(f"{counts['ok']} passed, {counts['warn']} to look at, {counts['fail']} failed")
    if counts["fail"]:
        raise typer.Exit(1)


def _print_result(result: CheckResult) -> None:
    from stagefx.runtime.run_summary import replace_control_characters

    status_label = typer.style(f"{result.status.upper():<4}", fg=_COLORS_BY_STATUS[result.status], bold=True)
    typer.echo(f"{status_label}  {replace_control_characters(f'{result.subject:<10}  {result.message}')}")
    if result.remedy:
        typer.echo(f"{'':18}remedy: {replace_control_characters(result.remedy)}")
