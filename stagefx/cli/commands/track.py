"""The `stagefx track` command."""

from pathlib import Path
from typing import Annotated

import typer

from stagefx.cli.json_rows import encode_tracked_performer
from stagefx.cli.output import display_progress, print_json_row, print_message, print_warnings
from stagefx.core.clock import get_time_s
from stagefx.core.limits import MAX_PERFORMERS

HELP = "Follow the performers through a video, as a show would."


def run_command(
    video_path: Annotated[Path, typer.Argument(metavar="video")],
    as_json: Annotated[bool, typer.Option("--json", help="Print every frame's joints.")] = False,
    include_hands: Annotated[bool, typer.Option("--hands", help="Find 21 points on each hand too.")] = False,
    max_performers: Annotated[
        int, typer.Option("--performers", min=1, max=MAX_PERFORMERS, help="How many to follow.")
    ] = 1,
) -> None:
    """Track up to `max_performers` in `video_path`, and print the results, in JSON if `as_json`.

    `include_hands` adds hand keypoints.
    """
    from stagefx.camera.video_reader import VideoReader
    from stagefx.core.observations import VisionRequirements
    from stagefx.inference.model_store import fetch_show_models
    from stagefx.vision.tracking.tracker import PerformerTracker

    video = VideoReader(video_path)
    requirements = VisionRequirements(hands=include_hands)
    with display_progress() as progress:
        fetch_show_models(progress, requirements)
    tracker = PerformerTracker(max_performers, max_requirements=requirements)
    start_s = get_time_s()
    frame_count = performer_frame_count = 0
    for frame in video:
        performers = tracker.track_frame(frame.image, frame.at_s, requirements)
        hidden_numbers = tracker.hidden_numbers
        frame_count += 1
        performer_frame_count += bool(performers)
        if as_json:
            rows = [encode_tracked_performer(performer, include_hands) for performer in performers]
            time_s = round(frame.at_s, 4)
            print_json_row({"frame": frame.index, "time": time_s, "people": rows, "hidden": hidden_numbers})
        else:
            numbers = ", ".join(str(performer.number) for performer in performers)
            suffix = f"  hidden: {', '.join(map(str, hidden_numbers))}" if hidden_numbers else ""
            print(f"{frame.at_s:8.2f} s  performers: {numbers or 'none'}{suffix}")
    print_warnings(video.format_damage_warnings())
    mean_frame_ms = 1000 * (get_time_s() - start_s) / frame_count
    print_message(
        f"{frame_count} frames, {performer_frame_count} with a performer, "
        f"{mean_frame_ms:.1f} ms a frame on {tracker.provider}"
    )
