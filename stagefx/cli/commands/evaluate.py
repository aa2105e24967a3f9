"""The `stagefx evaluate` command."""

from pathlib import Path
from typing import Annotated

import typer

from stagefx.cli.output import display_progress, print_json_row, print_message, report_backups
from stagefx.core.errors import ErrorCode, StagefxError
from stagefx.training.cnn.openmp import disable_openmp_spinning

HELP = "Write a report on a recogniser, from people it has not seen, or on the ranking of backgrounds."

_PRINTED_CUTOFFS = (5, 10, 20, 50, 100)


def run_command(
    paths: Annotated[
        list[Path],
        typer.Argument(
            metavar="[POSES] FOLDER",
            help="A file from `teach` or `train` and FOLDER/<pose>/*; or only FOLDER/<dancer or style>/*.",
        ),
    ],
    output_path: Annotated[Path, typer.Option("--output", "-o", help="The report.")] = Path(
        "evaluation.html"
    ),
    training_directory: Annotated[
        Path | None,
        typer.Option(
            "--compare", metavar="EXAMPLES", help="Also train the paper's other methods on these. Slow."
        ),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
) -> None:
    """Evaluate the recogniser or the background ranking in `paths`, and write a report to `output_path`.

    `training_directory` holds examples on which to train the baseline methods. `as_json` prints JSON.
    """
    from stagefx.core.optional_dependencies import require_studio_extra
    from stagefx.reports.html import REPORT_FILE
    from stagefx.storage.output_files import validate_output

    disable_openmp_spinning()
    validate_output(output_path, REPORT_FILE, paths)
    _validate_arguments(paths, training_directory)
    require_studio_extra()
    with report_backups(output_path):
        if len(paths) == 1:
            _report_ranking(paths[0], output_path, as_json)
        else:
            _report_recognizer(paths[0], paths[1], output_path, training_directory, as_json)
    print_message(f"wrote {output_path}")


def _validate_arguments(paths: list[Path], training_directory: Path | None) -> None:
    from stagefx.storage.formats.model_metadata import is_cnn_path

    if len(paths) > 2:
        raise StagefxError(
            f"{len(paths)} paths were given, and at most 2 are allowed",
            code=ErrorCode.INVALID_ARGUMENT,
            remedy="give one folder, with or without one file of poses before it",
        )
    if len(paths) == 1 and paths[0].is_file():
        raise StagefxError(
            "the argument FOLDER is missing",
            code=ErrorCode.INVALID_ARGUMENT,
            remedy=f"give the folder of pictures to test {paths[0]} on, after it",
        )
    if training_directory and not (len(paths) == 2 and is_cnn_path(paths[0])):
        raise StagefxError(
            f"--compare needs a network from `stagefx train`, and {paths[0]} is not one",
            code=ErrorCode.INVALID_ARGUMENT,
            remedy="give an .onnx file before the folder",
        )


def _report_ranking(directory: Path, output_path: Path, as_json: bool) -> None:
    from stagefx.evaluation.retrieval_metrics import PRECISION_CUTOFFS
    from stagefx.reports.evaluation.ranking import evaluate_ranking, write_ranking_report

    with display_progress() as progress:
        evaluation = evaluate_ranking(directory, progress)
    write_ranking_report(output_path, evaluation)
    for warning in evaluation.warnings:
        print_message(warning)
    for method, precisions in evaluation.precision.items():
        precision_by_cutoff = dict(zip(PRECISION_CUTOFFS, precisions.mean(0).round(4).tolist(), strict=True))
        if as_json:
            print_json_row({"method": method, "precision": precision_by_cutoff})
        else:
            columns = (f"  at {cutoff}: {precision_by_cutoff[cutoff]:6.1%}" for cutoff in _PRINTED_CUTOFFS)
            print(f"{method:<8}", *columns)


def _report_recognizer(
    poses_path: Path, test_directory: Path, output_path: Path, training_directory: Path | None, as_json: bool
) -> None:
    from stagefx.evaluation.recognizer_metrics import evaluate_recognizer
    from stagefx.reports.evaluation.cnn import render_comparisons, render_feature_maps, render_training_curves
    from stagefx.reports.evaluation.recognizer import METRIC_LABELS, format_percent, write_recognizer_report

    extra_sections, baseline_accuracies = [], {}
    with display_progress() as progress:
        evaluation = evaluate_recognizer(poses_path, test_directory, progress)
        if metadata := evaluation.metadata:
            extra_sections.append(render_training_curves(metadata))
            extra_sections.append(render_feature_maps(poses_path, metadata, evaluation))
        if metadata and training_directory:
            from stagefx.evaluation.baselines import compare_baselines_on_directories

            accuracy_by_method, accuracy_by_person_count = compare_baselines_on_directories(
                metadata, training_directory, test_directory, progress
            )
            extra_sections.append(render_comparisons(accuracy_by_method, accuracy_by_person_count))
            baseline_accuracies = accuracy_by_method | {
                f"CNN from {count} of the people": accuracy
                for count, accuracy in accuracy_by_person_count.items()
            }
    write_recognizer_report(output_path, evaluation, poses_path.name, *extra_sections)
    for warning in evaluation.notes:
        print_message(warning)
    if excluded_count := len(evaluation.training_set_trials):
        print_message(f"left out {excluded_count} pictures, since it learned from them or from their dancer")

    metrics = evaluation.compute_metrics()
    if as_json:
        comparison = {"compared": baseline_accuracies} if baseline_accuracies else {}
        print_json_row({"pictures": len(evaluation.trials), **metrics, **comparison})
        return
    metrics_by_label = {METRIC_LABELS[key][0]: fraction for key, fraction in metrics.items()}
    for label, fraction in (metrics_by_label | baseline_accuracies).items():
        print(f"{label:<28}{format_percent(fraction):>8}")
