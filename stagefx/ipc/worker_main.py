"""The entry point of every subprocess: `python -m stagefx.ipc.worker_main MODULE ROLE`."""

import faulthandler
import logging
import os
import signal
import sys
from importlib import import_module

from stagefx.core.diagnostics.log_file import install_log_handler
from stagefx.ipc.channel import IpcChannel


def main() -> None:
    """Call `run_worker(config, channel)` in MODULE, with the first message as `config`.

    ROLE only labels the process in process listings. The parent copies standard error to its log.
    """
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent decides when its subprocesses end.
    faulthandler.enable()
    if sys.platform != "win32":
        faulthandler.register(signal.SIGUSR1)
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("%(levelname)s %(name)s %(message)s"))
    channel = IpcChannel()
    with install_log_handler(handler):
        try:
            import_module(sys.argv[1]).run_worker(channel.receive_message(), channel)
        except Exception as error:
            channel.exit_with_error(error)
    os._exit(0)  # A normal exit would join threads that may be stuck in a driver.


if __name__ == "__main__":
    main()
