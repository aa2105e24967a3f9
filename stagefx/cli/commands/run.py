"""The `stagefx run` command."""

import sys
from typing import Annotated

import typer

from stagefx.cli.parameters import DEFAULT_HOST, MAX_PORT, ShowArgument, SourceOption
from stagefx.cli.process_settings import set_termination_handler

HELP = "Run a show."


def run_command(
    show_path: ShowArgument,
    source: SourceOption = None,
    is_headless: Annotated[bool, typer.Option("--headless", help="Open no projector window.")] = False,
    arm_when_ready: Annotated[
        bool, typer.Option("--armed", help="Arm as soon as the networks are warm.")
    ] = False,
    start_cue: Annotated[
        str | None,
        typer.Option("--from", metavar="CUE", help="Stand by on this cue, with its picture and DMX."),
    ] = None,
    skip_recovery: Annotated[
        bool, typer.Option("--fresh", help="Start from the top, even after a crash.")
    ] = False,
    host: Annotated[
        str, typer.Option("--host", help="The address to serve the operator page on.")
    ] = DEFAULT_HOST,
    port: Annotated[
        int | None, typer.Option("--port", min=0, max=MAX_PORT, help="The operator page's port.")
    ] = None,
) -> None:
    """Run the show `show_path` until it stops, and serve its operator page on `host` and `port`.

    `source` overrides the show's camera, and `is_headless` opens no projector window. `arm_when_ready` arms
    the show without the operator, `start_cue` is the first standby cue, and `skip_recovery` ignores the
    recovery checkpoint.
    """
    set_termination_handler(sys.exit)  # A signal before the engine has started is a normal exit.
    from stagefx.cli.show_runner import run_show
    from stagefx.project.archive.bundled_models import use_bundled_models
    from stagefx.project.loader import load_project
    from stagefx.runtime.engine import EngineOptions

    use_bundled_models(show_path)
    options = EngineOptions(
        source, is_headless, arm_when_ready, start_cue, recover_after_crash=not skip_recovery
    )
    run_show(load_project(show_path.absolute()), options, host=host, port=port)
