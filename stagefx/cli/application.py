"""The Typer application: the list of commands, and their help."""

import importlib
from typing import Any, override

import typer
from typer.core import TyperGroup

_DESCRIPTION = "Follow a dance by camera, fire lighting cues and change projected backgrounds."
_MAX_SUMMARY_LENGTH = 200
_COMMAND_NAMES_BY_HEADING = {
    "Start here": ("demo", "studio", "new"),
    "Dances and poses": ("teach", "recognize", "track", "train", "evaluate"),
    "Backgrounds": ("library", "recommend", "set"),
    "Before the show": ("check", "rehearse", "doctor", "calibrate"),
    "The show": ("run", "report", "replay"),
    "On tour": ("models", "pack", "unpack", "schema"),
}
"""Each names a module of `stagefx.cli.commands` with `run_command` and `HELP`, or with `command_group`."""


class _SectionedHelpGroup(TyperGroup):
    """Lists commands under headings, each with its whole first sentence, which Typer would truncate."""

    @override
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        sections = {"Commands": tuple(self.commands)} if ctx.parent else _COMMAND_NAMES_BY_HEADING
        for heading, names in sections.items():
            rows = [(name, self.commands[name].get_short_help_str(_MAX_SUMMARY_LENGTH)) for name in names]
            with formatter.section(heading):
                formatter.write_dl(rows)


def create_app(command_name: str) -> typer.Typer:
    """Return an application with only `command_name`, or with every command if that name is unknown.

    Each registered command adds to the start-up time.
    """
    app = typer.Typer(
        cls=_SectionedHelpGroup,
        description=_DESCRIPTION,
        callback=lambda: None,  # Without a callback, Typer makes a single command the root.
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,  # Rich formatting would double the time that `--help` takes.
    )
    all_names = [name for names in _COMMAND_NAMES_BY_HEADING.values() for name in names]
    for name in [command_name] if command_name in all_names else all_names:
        module = importlib.import_module(f"stagefx.cli.commands.{name}")
        if hasattr(module, "command_group"):
            app.add_typer(module.command_group, name=name, cls=_SectionedHelpGroup)
        else:
            app.command(name, description=module.HELP)(module.run_command)
    return app
