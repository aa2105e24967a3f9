"""The entry point of the `stagefx` command."""

import atexit
import gc
import io
import sys

from stagefx.cli.error_reporting import report_errors
from stagefx.cli.process_settings import skip_final_collection


def main() -> None:
    """Run the command that `sys.argv` names, and exit with its status."""
    atexit.register(skip_final_collection)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # The encoding of a Windows pipe cannot represent every pose name.
        sys.stdout.reconfigure(errors="backslashreplace")
    command_name = sys.argv[1] if len(sys.argv) > 1 else ""
    with report_errors(command_name):
        gc.disable()  # The imports create many long-lived objects, so collections would only add time.
        try:
            from stagefx.cli.application import create_app

            app = create_app(command_name)
        finally:
            gc.enable()
        app()
