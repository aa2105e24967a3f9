"""The `stagefx check` command."""

import gc

from stagefx.cli.output import print_warnings
from stagefx.cli.parameters import ShowArgument

HELP = "Check a show file and everything that it refers to."


def run_command(show_path: ShowArgument) -> None:
    """Validate the show `show_path` and the files that it refers to, and print its warnings and summary."""
    gc.disable()  # The process is short-lived, so collections during its imports only add time.
    from stagefx.project.validation.summary import check_show

    summary, warnings = check_show(show_path)
    print_warnings(warnings)
    print(summary)
