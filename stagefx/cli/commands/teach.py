"""The `stagefx teach` command."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from stagefx.cli.output import display_progress, print_message, print_warnings, report_backups
from stagefx.cli.process_settings import limit_blas_threads
from stagefx.core.errors import ErrorCode, StagefxError
from stagefx.core.limits import MAX_PERFORMERS

if TYPE_CHECKING:
    from stagefx.storage.formats.pose_file import PoseLibrary
    from stagefx.training.enrollment.poses import EnrollmentOptions

HELP = "Learn a choreography from one run-through, or poses from photos or times in a video."


def run_command(
    examples_path: Annotated[
        Path,
        typer.Argument(
            metavar="examples",
            help="A video, or a directory with videos or photos under each name.",
        ),
    ],
    output_path: Annotated[Path, typer.Option("-o", "--output", help="The poses file to write or replace.")],
    part: Annotated[
        Literal["body", "hand", "movement", "choreography"], typer.Option("--part", help="What to learn.")
    ] = "body",
    marks: Annotated[
        list[str] | None,
        typer.Option(
            "--at",
            metavar="NAME=TIME",
            help="A pose in the video, such as salute=0:12.5, or turn=0:20-0:23. Repeat it.",
        ),
    ] = None,
    dancer: Annotated[
        str | None,
        typer.Option(
            "--dancer", help="Whom to teach a pose from: left, right, or a number counted from the left."
        ),
    ] = None,
    is_sided: Annotated[bool, typer.Option("--sided", help="A mirror image is another pose.")] = False,
    max_performers: Annotated[
        int | None,
        typer.Option(
            "--performers",
            min=1,
            max=MAX_PERFORMERS,
            help="The most dancers to track in a run-through; 4 by default.",
        ),
    ] = None,
    rotation_deg: Annotated[
        Literal[0, 90, 180, 270],
        typer.Option("--rotate", help="Rotate a run-through clockwise, in degrees."),
    ] = 0,
) -> None:
    """Enrol the examples of `part` in `examples_path`, write the pose file `output_path`, and check it.

    `is_sided` distinguishes a pose from its mirror image. `marks`, `dancer`, `max_performers` and
    `rotation_deg` give the `EnrollmentOptions`.
    """
    limit_blas_threads()
    from stagefx.storage.formats.model_metadata import is_cnn_path
    from stagefx.storage.formats.pose_file import POSE_FILE_TYPE, list_dropped_names, write_pose_file
    from stagefx.storage.output_files import validate_output
    from stagefx.training.dancer_selection import parse_dancer_choice
    from stagefx.training.enrollment.poses import EnrollmentOptions, enroll_examples

    dancer_index = None if dancer is None else parse_dancer_choice(dancer)
    options = EnrollmentOptions(marks or (), dancer_index, max_performers, rotation_deg)
    _validate_options(part, is_sided, options)
    if is_cnn_path(output_path):
        raise StagefxError(
            f"a show would read {output_path} as a CNN",
            code=ErrorCode.INVALID_ARGUMENT,
            remedy="choose a name that ends in .poses",
        )
    validate_output(output_path, POSE_FILE_TYPE)
    with display_progress() as progress:
        result = enroll_examples(examples_path, part, is_sided, progress, options)
    dropped_names = ", ".join(list_dropped_names(output_path, result.poses))
    with report_backups(output_path):
        write_pose_file(output_path, result.poses)
        if dropped_names:
            print_warnings([f"dropped from {output_path}, as they were not taught again: {dropped_names}"])
    print_warnings(result.diagnostics)
    _print_summary(result.poses, output_path, examples_path, options)
    print_message(f"Wrote {output_path}")


def _validate_options(part: str, is_sided: bool, options: EnrollmentOptions) -> None:
    is_run_through = part == "choreography" or bool(options.marks)
    for option, is_given, is_applicable, scope in (
        (
            "--performers",
            options.performer_count,
            is_run_through and part != "movement",
            "--part choreography, or to a pose with --at",
        ),
        ("--rotate", options.rotation_deg, is_run_through, "--part choreography, or with --at"),
        ("--at", options.marks, part != "choreography", "a pose, a mudra or a movement"),
        (
            "--dancer",
            options.dancer_index is not None,
            part == "body" or (part == "hand" and bool(options.marks)),
            "a pose, or to a mudra with --at",
        ),
    ):
        if is_given and not is_applicable:
            raise StagefxError(
                f"{option} applies only to {scope}",
                code=ErrorCode.INVALID_ARGUMENT,
                remedy=f"remove {option}",
            )
    if is_sided and part == "choreography":
        raise StagefxError(
            "--sided does not apply to --part choreography, which also follows a mirror image",
            code=ErrorCode.INVALID_ARGUMENT,
            remedy="remove --sided",
        )


def _print_summary(
    library: PoseLibrary, output_path: Path, examples_path: Path, options: EnrollmentOptions
) -> None:
    if library.part == "choreography":
        from stagefx.training.enrollment.choreographies import summarize_choreographies

        print(*summarize_choreographies(library), sep="\n")
        return
    from stagefx.rehearsal.example_check import check_examples

    with display_progress() as progress:
        results = check_examples(output_path, examples_path, options, progress)
    print_warnings([warning for result in results for warning in result.diagnostics])
    descriptions = {result.name: f"; {result.describe_result()}" for result in results}
    for name, count in Counter(example.name for example in library.examples).items():
        print(f"{name}: {count} {'example' if count == 1 else 'examples'}{descriptions.get(name, '')}")
