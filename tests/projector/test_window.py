"""The projector's window on a real X server, and the selection of its display."""

import ctypes
import os
import subprocess
import sys
from pathlib import Path

import pygame
import pytest

from stagefx.core.clock import get_time_s
from stagefx.core.errors import ErrorCode, StagefxError
from stagefx.core.projector_state import ChangeBackground, ProjectorState, ScreenConfig
from stagefx.projector.displays import find_display_after_hotplug, select_display_index
from stagefx.projector.messages import ProjectorSetup, ReconfigureProjector
from stagefx.projector.render_loop import ProjectorController
from support.polling import wait_until
from support.projector_surfaces import is_close_to_color

RED, BLUE = (255, 0, 0), (0, 0, 255)


@pytest.fixture
def create_projector(xvfb, create_solid_background):
    """Return a factory of controllers for `screen` with a red background, and restore SDL's environment."""
    original_environment, controllers = dict(os.environ), []

    def create_controller(screen=None):
        setup = ProjectorSetup(screen or ScreenConfig(), (), ProjectorState(create_solid_background("red")))
        controllers.append(ProjectorController(setup, get_time_s()))
        return controllers[-1]

    yield create_controller
    for controller in controllers:
        controller.close()
    pygame.display.quit()
    os.environ.clear()
    os.environ.update(original_environment)


def render_until(projector, condition):
    def render_and_check():
        projector.render_frame(get_time_s())
        return condition()

    return wait_until(render_and_check, timeout_s=20)


def run_xdotool(*arguments):
    return subprocess.run(["xdotool", *arguments], capture_output=True, text=True).stdout.strip()


def focus_window(projector):
    render_until(projector, lambda: projector.is_ready)
    run_xdotool("windowfocus", "--sync", run_xdotool("getmouselocation").rpartition(":")[2])
    render_until(projector, pygame.key.get_focused)


def load_sdl_library():
    """Return the SDL library that pygame has already loaded."""
    mappings = Path("/proc/self/maps").read_text().splitlines()
    return ctypes.CDLL(next(line.split()[-1] for line in mappings if "libSDL2-" in line))


def test_window_fills_display_and_crossfades(create_projector, take_screenshot, create_solid_background):
    projector = create_projector()
    render_until(projector, lambda: is_close_to_color(take_screenshot(), RED))
    assert projector.get_status(0).size == (1280, 720)
    projector.handle_message(ChangeBackground(create_solid_background("blue"), 0.5), get_time_s())
    projector._compositor.wait_for_background()
    start_s = get_time_s()
    projector.render_frame(start_s)
    projector.render_frame(start_s + 0.25)
    assert is_close_to_color(take_screenshot(), (128, 0, 128))
    projector.render_frame(start_s + 0.6)
    assert is_close_to_color(take_screenshot(), BLUE)


def test_window_ignores_other_keys_close_requests_and_focus_loss(
    create_projector, take_screenshot, create_solid_background
):
    projector = create_projector()
    focus_window(projector)
    run_xdotool("key", "Escape", "q", "space", "click", "1")
    pygame.event.post(pygame.event.Event(pygame.WINDOWCLOSE))
    pygame.event.post(pygame.event.Event(pygame.QUIT))
    operator_window = pygame.Window("operator", (50, 50), (0, 0))
    operator_window.focus()
    projector.handle_message(ChangeBackground(create_solid_background("blue"), 0.3), get_time_s())
    render_until(projector, lambda: is_close_to_color(take_screenshot()[60:], BLUE))
    operator_window.destroy()
    assert not projector.get_status(0).is_stop_requested


def test_fullscreen_window_disables_cursor_minimizing_and_screen_saver(create_projector):
    projector = create_projector()
    render_until(projector, lambda: projector.is_ready)
    assert not pygame.mouse.get_visible()
    assert not load_sdl_library().SDL_GetHintBoolean(b"SDL_VIDEO_MINIMIZE_ON_FOCUS_LOSS", True)
    assert not load_sdl_library().SDL_IsScreenSaverEnabled()


def test_ctrl_q_requests_stop(create_projector):
    projector = create_projector()
    focus_window(projector)
    assert not projector.get_status(0).is_stop_requested
    run_xdotool("key", "ctrl+q")
    assert render_until(projector, lambda: projector.get_status(0).is_stop_requested)


def test_window_closes_when_display_disconnects_and_reopens_when_it_reconnects(
    create_projector, take_screenshot, create_solid_background, monkeypatch
):
    # Xvfb cannot disconnect a display, so SDL's list of displays is replaced.
    sizes = [(1280, 720), (1440, 900)]
    monkeypatch.setattr(pygame.display, "get_desktop_sizes", lambda: list(sizes))
    projector = create_projector(ScreenConfig(display=1))
    render_until(projector, lambda: is_close_to_color(take_screenshot(), RED))
    del sizes[0]
    render_until(projector, lambda: not take_screenshot().any())
    assert "display 1 is disconnected" in projector.get_status(0).error_messages[0]
    projector.handle_message(ChangeBackground(create_solid_background("blue")), get_time_s())
    sizes.insert(0, (1280, 720))
    render_until(projector, lambda: is_close_to_color(take_screenshot(), BLUE))
    assert not projector.get_status(0).error_messages


def test_reconfigure_to_missing_display_keeps_window_and_reports_error(create_projector, take_screenshot):
    projector = create_projector()
    render_until(projector, lambda: projector.is_ready)
    projector.handle_message(ReconfigureProjector(ScreenConfig(display=3), ()), get_time_s())
    render_until(projector, lambda: is_close_to_color(take_screenshot(), RED))
    assert "display 3" in projector.get_status(0).error_messages[0]


def test_reconfigure_switches_from_fullscreen_to_window(create_projector, take_screenshot):
    projector = create_projector()
    render_until(projector, lambda: projector.is_ready)
    projector.handle_message(ReconfigureProjector(ScreenConfig(window_size=(320, 180)), ()), get_time_s())
    assert render_until(projector, lambda: (take_screenshot()[..., 0] > 200).sum() == 320 * 180)


def test_render_loop_reports_status_and_stops_without_importing_opencv(xvfb):
    program = """
import sys
import stagefx.projector.media.video_source
import stagefx.runtime.workers.projector.process
from stagefx.projector.messages import ProjectorSetup, StopProjector
from stagefx.projector.render_loop import run_render_loop
statuses = []
run_render_loop(
    ProjectorSetup(), lambda: [StopProjector() for status in statuses if status.is_ready], statuses.append
)
print(statuses[-1].size, "cv2" in sys.modules)
"""
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=60)
    assert result.stdout.endswith("(1280, 720) False\n"), result.stderr


def test_missing_display_raises_error_with_remedy(create_projector, monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER"):
        monkeypatch.delenv(name, raising=False)
    with pytest.raises(StagefxError, match=r"no display.*--headless") as error_info:
        create_projector()
    assert error_info.value.code == ErrorCode.DEVICE_UNAVAILABLE


@pytest.mark.parametrize(
    ("screen", "expected_index"),
    [(ScreenConfig(), 2), (ScreenConfig(display=2), 1), (ScreenConfig(window_size=(64, 64)), 0)],
)
def test_display_defaults_to_last_for_fullscreen_and_first_for_window(screen, expected_index):
    assert select_display_index(screen, 3) == expected_index


@pytest.mark.parametrize(
    ("old_sizes", "new_sizes", "expected_index"),
    [
        ("ab", "a", None),
        ("aa", "a", None),
        ("ab", "ba", 0),
        ("ab", "acb", 2),
        ("ab", "ac", 1),
        ("ab", "b", 0),
    ],
)
def test_display_is_identified_by_size_after_hotplug(old_sizes, new_sizes, expected_index):
    assert find_display_after_hotplug(1, list(old_sizes), list(new_sizes)) == expected_index
