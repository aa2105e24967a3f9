"""Reports a command's errors: one message on the terminal, and the traceback in the diagnostic log."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from stagefx.cli.output import print_message, print_message_in_background
from stagefx.core.diagnostics.error_monitor import describe_exception, monitor_errors
from stagefx.core.diagnostics.log_file import LogFileHandler, get_log_path, install_log_handler
from stagefx.core.errors import StagefxError

logger = logging.getLogger(__name__)


@contextmanager
def report_errors(command_name: str) -> Iterator[None]:
    """Enable the diagnostic log, and turn an exception in `command_name` into a message and status 1."""
    handler = LogFileHandler()
    try:
        with install_log_handler(handler):
            try:
                with monitor_errors(_print_background_error, include_libraries=True):
                    yield
            except Exception:
                logger.exception("Command %r failed", command_name)
                raise
    except StagefxError as error:
        print_message(f"error: {error}")
        # A script or an editor that parses `file:line: message` diagnostics gets nothing else.
        if sys.stderr.isatty():
            print_message(_format_log_reference(handler))
        sys.exit(1)
    except Exception as error:
        print_message(f"error: unexpected {describe_exception(error)}\n{_format_log_reference(handler)}")
        sys.exit(1)


def _format_log_reference(handler: LogFileHandler) -> str:
    if handler.write_error:
        return f"The details could not be written to {get_log_path()}: {handler.write_error}"
    return f"Details are in {get_log_path()}"


def _print_background_error(message: str) -> None:
    # The caller may be the engine's event loop, which must not block.
    print_message_in_background(f"error: {message}")
