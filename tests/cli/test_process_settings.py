"""Process-wide settings that must precede the commands' imports."""

import subprocess
import sys

import pytest

# This prints the setting as it is when NumPy is first imported, which is when OpenBLAS reads it.
SCRIPT = """
import os, sys

def print_setting(event, arguments):
    if event == "import" and arguments[0] == "numpy":
        print(os.environ.get("OPENBLAS_NUM_THREADS"), flush=True)
        os._exit(0)

sys.addaudithook(print_setting)
from stagefx.cli.main import main
main()
"""


@pytest.mark.parametrize(
    ("command", "expected_setting"),
    [
        ("teach absent -o a.poses", "1"),
        ("rehearse absent.yaml absent.mp4", "1"),
        ("track absent.mp4", "None"),
    ],
)
def test_blas_threads_are_limited_before_numpy_is_imported(monkeypatch, command, expected_setting):
    monkeypatch.delenv("OPENBLAS_NUM_THREADS", raising=False)
    result = subprocess.run([sys.executable, "-c", SCRIPT, *command.split()], capture_output=True, text=True)
    assert result.stdout.strip() == expected_setting, result.stderr
