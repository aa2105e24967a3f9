"""Shared fixtures: synthetic images and videos, a virtual display and a private network namespace."""

import io
import os
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from functools import partial

import pytest

from stagefx.training.cnn.openmp import disable_openmp_spinning
from support.display import start_virtual_display

_NAMESPACE_VARIABLE = "STAGEFX_TEST_IN_OWN_NETWORK"
_UNSHARE_COMMAND = ("unshare", "--map-root-user", "--net")


@pytest.fixture(autouse=True)
def isolate_state_directory(monkeypatch, tmp_path_factory):
    """Set `STAGEFX_STATE` to a temporary directory, so that no test touches the user's journals or log."""
    monkeypatch.setenv("STAGEFX_STATE", str(tmp_path_factory.mktemp("state")))


@pytest.fixture(autouse=True)
def isolate_registered_secrets(monkeypatch):
    """Reset the registered secrets, so that one test's passcode is not redacted from another's messages."""
    monkeypatch.setattr("stagefx.core.diagnostics.redaction._registered_secrets", set())


@pytest.fixture(scope="session", autouse=True)
def isolate_caches(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("STAGEFX_PHOTO_CACHE", str(tmp_path_factory.mktemp("photo-cache")))
        patch.setenv("STAGEFX_TRACKING_CACHE", str(tmp_path_factory.mktemp("tracking-cache")))
        yield


@pytest.fixture(scope="session")
def invoke_cli():
    """Return a function that runs the command `arguments` in this process, to avoid reloading torch."""
    from stagefx.cli.main import main

    def invoke_main(*arguments):
        with (
            redirect_stdout(io.StringIO()) as out,
            redirect_stderr(io.StringIO()) as err,
            pytest.MonkeyPatch.context() as patch,
            pytest.raises(SystemExit) as exit_info,
        ):
            patch.setattr(sys, "argv", ["stagefx", *map(str, arguments)])
            main()
        return subprocess.CompletedProcess(arguments, exit_info.value.code, out.getvalue(), err.getvalue())

    return invoke_main


@pytest.fixture(scope="session")
def backgrounds_directory(tmp_path_factory):
    """The demo's six generated backgrounds."""
    from stagefx.demo.synthetic.backgrounds import write_backgrounds

    write_backgrounds(directory := tmp_path_factory.mktemp("scenes"))
    return directory


@pytest.fixture(scope="session")
def examples_directory(tmp_path_factory):
    """`<pose>/<n>.jpg`: five images each of star, tree and warrior. Copy it before changing it."""
    from stagefx.demo.synthetic.frames import write_examples

    return write_examples(tmp_path_factory.mktemp("examples"), ("star", "tree", "warrior"))


@pytest.fixture(scope="session")
def poses_file(examples_directory, tmp_path_factory):
    """The pose file enrolled from `examples_directory`."""
    from stagefx.storage.formats.pose_file import write_pose_file
    from stagefx.training.enrollment.poses import enroll_examples

    path = tmp_path_factory.mktemp("taught") / "drawn.poses"
    write_pose_file(path, enroll_examples(examples_directory, "body").poses)
    return path


@pytest.fixture(scope="session")
def warrior_video(tmp_path_factory):
    """A 4 s video of a dancer who holds the warrior pose from 1.5 s to 3 s, and is otherwise at rest."""
    from stagefx.demo.synthetic.poses import REST, DanceStep
    from support.synthetic_dancers import create_dancer, write_dance_video

    dancer = create_dancer(DanceStep(REST, 0, 1), DanceStep("warrior", 0.5, 1.5), DanceStep(REST, 0.5, 0.5))
    return write_dance_video(tmp_path_factory.mktemp("clips") / "warrior.mp4", [dancer])


@pytest.fixture
def xvfb(monkeypatch):
    """A new 1280 by 720 display, which child processes find in DISPLAY."""
    with start_virtual_display() as display:
        monkeypatch.setenv("DISPLAY", display)
        monkeypatch.setenv("SDL_VIDEODRIVER", "x11")
        yield display


@pytest.fixture
def take_screenshot(xvfb):
    """Return a function that captures the RGB pixels of the display `xvfb`."""
    import numpy as np
    from PIL import ImageGrab

    return lambda: np.asarray(ImageGrab.grab(xdisplay=xvfb))


def pytest_configure(config):
    disable_openmp_spinning()  # Collection imports torch.
    config.addinivalue_line("markers", "own_network: run in a network namespace that has only loopback")


def pytest_collection_modifyitems(items):
    for item in items:
        if item.get_closest_marker("own_network") and _NAMESPACE_VARIABLE not in os.environ:
            # The fixtures run in the namespace too, since they may start a desk that broadcasts.
            item.setup, item.runtest = lambda: None, partial(_run_in_network_namespace, item)


def _run_in_network_namespace(item):
    if subprocess.run([*_UNSHARE_COMMAND, "true"], capture_output=True).returncode:
        pytest.skip("this machine does not allow network namespaces")
    result = subprocess.run(
        [
            *(*_UNSHARE_COMMAND, "sh", "-c", 'ip link set lo up && exec "$@"', "sh"),
            *(sys.executable, "-m", "pytest", "-q", "-rs", "-p", "no:cacheprovider", item.nodeid),
        ],
        cwd=item.config.rootpath,
        env={**os.environ, _NAMESPACE_VARIABLE: "1"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    if result.returncode:
        pytest.fail(result.stdout, pytrace=False)
    if "1 skipped" in result.stdout:
        pytest.skip(result.stdout)
