"""A virtual X display."""

import subprocess
from contextlib import contextmanager


@contextmanager
def start_virtual_display(size=(1280, 720), *options):
    """Run Xvfb with a screen of `size` and further command-line `options`, and yield its DISPLAY name."""
    command = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-noreset", *options]
    command += ["-screen", "0", "{}x{}x24".format(*size)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            yield f":{int(server.stdout.readline())}"
        finally:
            server.terminate()
