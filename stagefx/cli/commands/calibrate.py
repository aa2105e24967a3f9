"""The `stagefx calibrate` command."""

from typing import Annotated

import typer

from stagefx.cli.output import display_progress, print_message
from stagefx.cli.parameters import ShowArgument

HELP = "Find the screen in the camera's picture, so that effects land on the dancer."


def run_command(
    show_path: ShowArgument,
    source: Annotated[
        str | None, typer.Option("--source", help="A camera's number or name, or a stream's URL.")
    ] = None,
) -> None:
    """Locate the screen in the frames of `source`, and save the calibration to the show `show_path`.

    If `source` is None, the show's camera is used.
    """
    import asyncio

    from stagefx.camera.reader import open_source
    from stagefx.preflight.calibration import calibrate_screen, save_calibration
    from stagefx.project.loader import load_project

    loaded_show = load_project(show_path)
    frame_source = open_source(source or loaded_show.camera_source)
    screen, rotation_deg = loaded_show.show.projector.screen, loaded_show.show.vision.rotate
    with display_progress() as progress:
        calibration = asyncio.run(calibrate_screen(screen, frame_source, progress, rotation_deg=rotation_deg))
    print(f"seen_by_camera: {[list(corner) for corner in calibration.corners]}")
    save_calibration(calibration, show_path)
    print_message(
        f"{calibration.inlier_count} dots agree, to {calibration.mean_error:.1%} of the screen. "
        f"Saved in {show_path}"
    )
