"""The `stagefx demo` command."""

from pathlib import Path
from typing import Annotated

import typer

from stagefx.cli.output import display_progress

HELP = "A whole show with no hardware: a drawn dancer, the real networks and a little desk."


def run_command(
    is_headless: Annotated[bool, typer.Option("--headless", help="Open no window.")] = False,
    duration_s: Annotated[
        float | None, typer.Option("--seconds", min=0, help="Dance for this long, instead of once through.")
    ] = None,
) -> None:
    """Run the demo show for `duration_s`, or for one pass if None, with no window if `is_headless`."""
    import socket
    import tempfile

    from stagefx.cli.show_runner import run_show
    from stagefx.demo.application import DemoApplication

    with (
        tempfile.TemporaryDirectory(prefix="stagefx-demo-") as directory,
        socket.socket(type=socket.SOCK_DGRAM) as console_socket,
    ):
        application = DemoApplication(Path(directory), console_socket)
        with display_progress() as progress:
            loaded_show = application.prepare_show(progress)
        options = application.create_engine_options(is_headless, duration_s)
        run_show(loaded_show, options, extension=application.run_mock_console)
