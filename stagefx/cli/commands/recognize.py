"""The `stagefx recognize` command."""

from pathlib import Path
from typing import Annotated

import typer

from stagefx.cli.output import display_progress, print_json_row

HELP = "Name the pose in each photo, or say that it is unknown."


def run_command(
    poses_path: Annotated[Path, typer.Argument(metavar="poses", help="A file from `teach` or `train`.")],
    paths: Annotated[list[Path], typer.Argument(help="Photos, or folders of them.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print a line of JSON for each photo.")] = False,
) -> None:
    """Classify each image under `paths` with `poses_path`, and print the results, in JSON if `as_json`."""
    from stagefx.core.observations import ACCEPTANCE_THRESHOLD, VisionRequirements
    from stagefx.evaluation.prediction import find_image_files, predict_poses
    from stagefx.inference.model_store import fetch_show_models

    image_paths = find_image_files(paths)
    with display_progress() as progress:
        fetch_show_models(progress, VisionRequirements())
    for path, match, error_message in predict_poses(poses_path, image_paths):
        nearest_name, score = (match.name, match.score) if match else (None, 0.0)
        pose_name = nearest_name if score >= ACCEPTANCE_THRESHOLD else None
        if match and match.is_mirror_only:
            error_message = f"it matches {nearest_name} only in a mirror"
        if as_json:
            row = {"file": str(path), "pose": pose_name, "nearest": nearest_name, "score": round(score, 4)}
            print_json_row(row | ({"problem": error_message} if error_message else {}))
        else:
            label = pose_name or f"unknown, nearest {nearest_name}"
            prediction = f"{label} ({score:.2f})" if match else None
            print(f"{path}: {'; '.join(filter(None, (prediction, error_message)))}")
