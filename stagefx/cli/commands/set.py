"""The `stagefx set` commands."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from stagefx.cli.output import display_progress, print_message, report_backups
from stagefx.cli.parameters import SetJsonOption
from stagefx.cli.set_listing import print_background_set
from stagefx.core.errors import ErrorCode, StagefxError

if TYPE_CHECKING:
    from stagefx.backgrounds.set_editor import ImageOperationName
    from stagefx.storage.formats.background_index import ThemeKind

command_group = typer.Typer(no_args_is_help=True, description="Look at and edit a set of backgrounds.")

_SetArgument = Annotated[Path, typer.Argument(metavar="SET")]
_NameArgument = Annotated[
    str, typer.Argument(metavar="name", help="A picture's name, as `stagefx set list` shows it.")
]

_HELP_BY_OPERATION: dict[ImageOperationName, str] = {
    "keep": "Hold pictures in their places through every rebuild, and steer it towards them.",
    "release": "Let a rebuild replace kept pictures again.",
    "reject": "Take pictures out, and steer every rebuild away from them.",
    "restore": "Bring rejected or retired pictures back, at the end.",
}


@command_group.command("list", description="Show the pictures in order.")
def list_images(set_directory: _SetArgument, as_json: SetJsonOption = False) -> None:
    """Print the active images of the set in `set_directory` in order, in JSON if `as_json`."""
    from stagefx.storage.formats.background_set import read_background_set

    print_background_set(read_background_set(set_directory), as_json=as_json)


def _register_operation(operation_name: ImageOperationName) -> None:
    @command_group.command(operation_name, description=_HELP_BY_OPERATION[operation_name])
    def apply_operation(set_directory: _SetArgument, names: list[str]) -> None:
        from stagefx.backgrounds.set_editor import IMAGE_OPERATIONS

        print_background_set(IMAGE_OPERATIONS[operation_name](set_directory, *names))


for _operation_name in _HELP_BY_OPERATION:
    _register_operation(_operation_name)


@command_group.command(
    "move", description="Put a picture in another place, where 1 is the first, and keep it."
)
def move_image(
    set_directory: _SetArgument,
    name: _NameArgument,
    position: Annotated[int, typer.Argument(metavar="place")],
) -> None:
    """Move the image `name` of the set in `set_directory` to `position`, counted from 1, and pin it."""
    from stagefx.backgrounds import set_editor

    print_background_set(set_editor.move_image(set_directory, name, position))


@command_group.command("name", description="Give a picture the name that cues will use, and keep it.")
def rename_image(set_directory: _SetArgument, name: _NameArgument, new_name: str) -> None:
    """Rename the image `name` of the set in `set_directory` to `new_name`, and pin it."""
    from stagefx.backgrounds import set_editor

    print_background_set(set_editor.rename_image(set_directory, name, new_name))


@command_group.command("credit", description="Record whom to credit for a picture, and keep it.")
def set_credit(set_directory: _SetArgument, name: _NameArgument, text: str) -> None:
    """Set the credit of the image `name` of the set in `set_directory` to `text`, and pin the image."""
    from stagefx.backgrounds import set_editor

    print_background_set(set_editor.set_image_credit(set_directory, name, text))


@command_group.command("more", description="Add more like a picture right after it, and keep them all.")
def add_similar_images(
    set_directory: _SetArgument,
    name: _NameArgument,
    image_count: Annotated[int, typer.Option("--count", min=1)] = 3,
    as_json: SetJsonOption = False,
) -> None:
    """Insert `image_count` images similar to `name` after it in `set_directory`, and pin them all.

    The resulting set is printed, in JSON if `as_json`.
    """
    from stagefx.backgrounds import set_builder

    with display_progress() as progress:
        background_set, warnings = set_builder.add_similar_images(set_directory, name, image_count, progress)
    print_background_set(background_set, warnings, as_json)


@command_group.command(
    "rebuild", description="Recommend again from the same folders, steered by what was kept and rejected."
)
def rebuild_set(set_directory: _SetArgument, as_json: SetJsonOption = False) -> None:
    """Rebuild the set in `set_directory` from its stored options, and print it, in JSON if `as_json`."""
    from stagefx.backgrounds import set_builder
    from stagefx.storage.formats.background_set import INDEX_FILE_NAME

    with report_backups(set_directory / INDEX_FILE_NAME), display_progress() as progress:
        background_set, warnings = set_builder.rebuild_set(set_directory, progress)
    print_background_set(background_set, warnings, as_json)


@command_group.command(
    "mood",
    description="Name a mood in words or by a folder of example photos, "
    "so that a cue can ask for the picture that suits it.",
)
def add_mood(
    set_directory: _SetArgument,
    name: str,
    examples_directory: Annotated[Path | None, typer.Argument(metavar="photos")] = None,
    words: Annotated[
        str | None, typer.Option("--words", metavar="TEXT", help="The mood in English, if its name is not.")
    ] = None,
) -> None:
    """Add the mood theme `name` to `set_directory`.

    It is defined by the images in `examples_directory`, or by `words`, or else by `name` itself.
    """
    if examples_directory and words:
        raise StagefxError(
            f'the mood "{name}" is given both by photos and by --words',
            code=ErrorCode.INVALID_ARGUMENT,
            remedy="give one of them",
        )
    _add_themes(set_directory, "mood", {name: examples_directory or words or name})


@command_group.command(
    "poses",
    description="Find the picture that suits each pose, from the folder of examples that taught them.",
)
def add_pose_themes(
    set_directory: _SetArgument, examples_directory: Annotated[Path, typer.Argument(metavar="examples")]
) -> None:
    """Add a theme to the set in `set_directory` for each pose subdirectory of `examples_directory`."""
    from stagefx.training.examples import find_labeled_media

    names = [name for name in find_labeled_media(examples_directory) if not name.startswith("_")]
    _add_themes(set_directory, "pose", {name: examples_directory / name for name in names})


def _add_themes(set_directory: Path, kind: ThemeKind, definitions_by_name: Mapping[str, Path | str]) -> None:
    """Add a theme of `kind` to the set in `set_directory` for each of `definitions_by_name`.

    Only the first addition makes a backup.
    """
    from stagefx.backgrounds.ranking.themes import add_theme

    for index, (name, definition) in enumerate(definitions_by_name.items()):
        with display_progress() as progress:
            background_set, warnings = add_theme(
                set_directory, kind, name, definition, progress, back_up=index == 0
            )
        for warning in warnings:
            print_message(warning)
        best_entry = background_set.find_best_entry_for_theme(kind, name)
        print(f"{name}: {best_entry.name if best_entry else 'the set is empty'}")
