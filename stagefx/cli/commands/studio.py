"""The `stagefx studio` command."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from stagefx.cli.output import print_message
from stagefx.cli.parameters import (
    DEFAULT_HOST,
    MAX_PORT,
)
from stagefx.cli.process_settings import (
    freeze_existing_objects,
    register_termination_callback,
    shorten_thread_switch_interval,
)

HELP = "Teach poses, choose backgrounds, write cues and run the show, in a browser."


def run_command(
    show_or_directory: Annotated[
        Path, typer.Argument(metavar="folder", help="The show's folder, new or not, or its file.")
    ],
    source: Annotated[
        str | None, typer.Option("--source", help="A camera, video or stream in place of the show's.")
    ] = None,
    host: Annotated[str, typer.Option("--host", help="The address to serve the studio on.")] = DEFAULT_HOST,
    port: Annotated[
        int | None, typer.Option("--port", min=0, max=MAX_PORT, help="The studio's port.")
    ] = None,
    open_browser: Annotated[
        bool, typer.Option("--browser/--no-browser", help="Open the studio in a browser.")
    ] = True,
) -> None:
    """Serve the studio for `show_or_directory` on `host` and `port`, creating the show if it is missing.

    `source` overrides the show's camera. `open_browser` opens the page in the default browser.
    """
    import asyncio

    from stagefx.project.archive.bundled_models import use_bundled_models
    from stagefx.project.template import create_show_from_template, find_show_file
    from stagefx.show.yaml.parser import read_show_text

    show_path = find_show_file(show_or_directory).resolve()
    if not show_path.exists():
        create_show_from_template(show_path)
    read_show_text(show_path)  # An unreadable file is reported here, before the server starts.
    use_bundled_models(show_path)
    shorten_thread_switch_interval()
    asyncio.run(_serve_until_terminated(show_path, host, port, source, open_browser))


async def _serve_until_terminated(
    show_path: Path, host: str, port: int | None, source: str | None, open_browser: bool
) -> None:
    import asyncio

    from stagefx.web.access_control import is_loopback
    from stagefx.web.studio.routes import serve_studio_page

    terminated = asyncio.Event()
    register_termination_callback(terminated.set)
    launch_browser = typer.launch if open_browser else None
    async with serve_studio_page(show_path, host, port, source, launch_browser) as url:
        print(f"Studio: {url}", flush=True)
        if not is_loopback(host):
            import segno

            segno.make_qr(url).terminal(sys.stderr, compact=True)
        print_message("Ctrl+C closes it, and any show that it is running.")
        freeze_existing_objects()
        await terminated.wait()
