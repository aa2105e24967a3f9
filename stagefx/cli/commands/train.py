"""The `stagefx train` command."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from stagefx.cli.output import display_progress, print_message, print_warnings, report_backups
from stagefx.cli.process_settings import limit_blas_threads
from stagefx.core.errors import ErrorCode, StagefxError
from stagefx.core.normalized_rect import NormalizedRect
from stagefx.training.cnn.openmp import disable_openmp_spinning

HELP = "Train a CNN that reads pixels, for costumes that hide the joints. Run it again to resume."


def run_command(
    examples_directory: Annotated[
        Path,
        typer.Argument(metavar="examples", help="Photos or clips in EXAMPLES/<pose>/ or <pose>/<person>/."),
    ],
    output_path: Annotated[
        Path, typer.Option("--output", "-o", help="The network to write, ending in .onnx.")
    ],
    part: Annotated[
        Literal["body", "hand", "stage"] | None,
        typer.Option(
            "--part", help="What to crop. By default, the hand in close-ups, and otherwise the body."
        ),
    ] = None,
    architecture: Annotated[
        Literal["pretrained", "paper"] | None,
        typer.Option("--architecture", help="By default pretrained; paper is the network of Kishore et al."),
    ] = None,
    pooling: Annotated[
        Literal["stochastic", "max", "mean"] | None,
        typer.Option(
            "--pooling", help="For the paper's architecture, which it selects. By default stochastic."
        ),
    ] = None,
    epoch_count: Annotated[
        int | None, typer.Option("--epochs", min=1, max=10_000, help="By default 30, or 100 for the paper's.")
    ] = None,
    stage_text: Annotated[
        str,
        typer.Option(
            "--stage", help="The area to read: left, top, right and bottom, as fractions of the frame."
        ),
    ] = "0,0,1,1",
    input_side_px: Annotated[
        int | None,
        typer.Option("--size", min=32, max=256, help="The width of a crop in pixels, as the CNN reads it."),
    ] = None,
    backgrounds_directory: Annotated[
        Path | None, typer.Option("--backgrounds", help="Pictures that will be projected behind.")
    ] = None,
    swap_backgrounds: Annotated[
        bool, typer.Option("--swap/--no-swap", help="Put other backgrounds behind the performer.")
    ] = True,
    searches_stage: Annotated[
        bool | None,
        typer.Option(
            "--search/--no-search", help="Locate the performer in the stage while nobody is tracked."
        ),
    ] = None,
    is_sided: Annotated[bool, typer.Option("--sided", help="A mirror image is not the same pose.")] = False,
    seed: Annotated[int, typer.Option("--seed", min=0, max=10**6)] = 0,
) -> None:
    """Train a CNN on `examples_directory` for `epoch_count` epochs, and write it to `output_path`.

    Training resumes from a checkpoint if there is one. `architecture`, `pooling` and `input_side_px`
    configure the model, which reads `part` in the region `stage_text`, and locates it if `searches_stage`.
    `swap_backgrounds` and `backgrounds_directory` configure background augmentation, `is_sided` distinguishes
    a pose from its mirror image, and `seed` is the random seed.
    """
    limit_blas_threads()
    disable_openmp_spinning()
    from stagefx.core.optional_dependencies import require_studio_extra
    from stagefx.storage.formats.model_metadata import (
        CHECKPOINT_FILE_TYPE,
        CNN_FILE_TYPE,
        get_checkpoint_path,
    )
    from stagefx.storage.output_files import validate_output
    from stagefx.training.cnn.config import DEFAULT_EPOCH_COUNTS, TrainingConfig
    from stagefx.training.cnn.dataset import load_dataset

    validate_output(output_path, CNN_FILE_TYPE)
    validate_output(get_checkpoint_path(output_path), CHECKPOINT_FILE_TYPE)
    stage_rect = _parse_stage_rect(stage_text)
    if pooling and architecture == "pretrained":
        raise StagefxError(
            f"--pooling {pooling} applies only to --architecture paper",
            code=ErrorCode.INVALID_ARGUMENT,
            remedy="remove one of the two options",
        )
    architecture = architecture or ("paper" if pooling else "pretrained")
    config = TrainingConfig(
        architecture=architecture,
        pooling=pooling or TrainingConfig.pooling,
        epoch_count=epoch_count or DEFAULT_EPOCH_COUNTS[architecture],
        size_px=input_side_px,
        is_sided=is_sided,
        swap_backgrounds=swap_backgrounds,
        searches_stage=searches_stage,
        seed=seed,
    )
    require_studio_extra()
    with display_progress() as progress:
        dataset = load_dataset(examples_directory, part, stage_rect, backgrounds_directory, progress)
    for reason in dataset.skip_reasons:
        print_message(f"skipped {reason}")

    # This imports torch, which is slow, so errors in the examples are reported first.
    from stagefx.training.cnn.pipeline import train_cnn, validate_dataset

    print_warnings(validate_dataset(dataset, config))
    try:
        with report_backups(output_path), display_progress() as progress:
            result = train_cnn(dataset, output_path, config, progress)
    except KeyboardInterrupt:
        print_message("stopped; the same command carries on from the last whole epoch")
        raise
    for warning in result.notes:
        print_message(warning)
    validation_accuracy = result.metadata.history[-1].validation_accuracy
    print(
        f"{output_path}: {len(dataset.class_names)} poses from {len(dataset.samples)} crops of the"
        f" {dataset.part};"
        f" {validation_accuracy:.1%} right on the {result.validation_sample_count} kept back;"
        f" ONNX and torch differ by at most {result.export_difference:.0e}"
    )


def _parse_stage_rect(text: str) -> NormalizedRect:
    try:
        left, top, right, bottom = map(float, text.strip("[] ").replace(",", " ").split())
    except ValueError:
        left = top = right = bottom = 0
    if not (0 <= left < right <= 1 and 0 <= top < bottom <= 1):
        raise StagefxError(
            f"--stage is left,top,right,bottom from 0 to 1, not {text}",
            code=ErrorCode.INVALID_ARGUMENT,
            remedy="give four fractions, such as 0.2,0.1,0.8,1",
        )
    return NormalizedRect(left, top, right, bottom)
