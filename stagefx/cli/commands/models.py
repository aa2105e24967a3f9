"""The `stagefx models` command."""

from typing import Annotated

import typer

from stagefx.cli.output import display_progress

HELP = "Fetch the networks now, for a venue with no internet. STAGEFX_MODELS chooses the folder."


def run_command(
    include_studio_models: Annotated[
        bool, typer.Option("--studio", help="Also those that build backgrounds.")
    ] = False,
) -> None:
    """Download any missing show model and print the paths; studio models too if `include_studio_models`."""
    from stagefx.inference.model_store import fetch_model, load_model_manifest

    models = [model for model in load_model_manifest().values() if include_studio_models or not model.studio]
    with display_progress() as progress:
        paths = [fetch_model(model.name, progress) for model in models]
    for model, path in zip(models, paths, strict=True):
        print(f"{model.name:<20}{path.stat().st_size / 1e6:6.1f} MB  {model.licence:<12}{path}")
