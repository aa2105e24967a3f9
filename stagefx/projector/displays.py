"""Enumerates the connected displays and selects the projector's."""

import os
from dataclasses import dataclass

import pygame

from stagefx.core.errors import ErrorCode, StagefxError
from stagefx.core.projector_state import ScreenConfig
from stagefx.projector.rendering.geometry import Size

_SDL_HINTS = {
    "SDL_VIDEO_MINIMIZE_ON_FOCUS_LOSS": "0",
    "SDL_VIDEO_ALLOW_SCREENSAVER": "0",
    # Keyboard focus must stay with the operator's GO key.
    "SDL_WINDOW_NO_ACTIVATION_WHEN_SHOWN": "1",
    # The animation into a macOS Space would expose the desktop.
    "SDL_VIDEO_MAC_FULLSCREEN_SPACES": "0",
    # SDL would convert SIGTERM to a close request, which the window ignores.
    "SDL_NO_SIGNAL_HANDLERS": "1",
    "SDL_WINDOWS_DPI_AWARENESS": "permonitorv2",
}
_HEADLESS_DRIVERS = ("dummy", "offscreen", "evdev")
_BLANKING_INHIBITING_DRIVERS = ("x11", "windows", "cocoa")


@dataclass(frozen=True, slots=True)
class DisplayInfo:
    """SDL's video driver, and the size of each connected display."""

    driver: str
    sizes: list[Size]
    can_inhibit_blanking: bool
    """Also False on Wayland, where the compositor decides and SDL does not report the result."""


def query_displays() -> DisplayInfo:
    """Initialise SDL's video subsystem and return the displays. Call it on the main thread."""
    os.environ.update(_SDL_HINTS)
    try:
        pygame.display.init()
    except pygame.error as error:
        raise _create_no_display_error(str(error)) from None
    driver = pygame.display.get_driver()
    if driver in _HEADLESS_DRIVERS and os.environ.get("SDL_VIDEODRIVER") != driver:
        raise _create_no_display_error(f"the only video driver is {driver}")
    if driver == "x11":
        # Shared memory suffices to present finished frames. SDL would otherwise load OpenGL.
        os.environ.setdefault("SDL_FRAMEBUFFER_ACCELERATION", "0")
    return DisplayInfo(driver, pygame.display.get_desktop_sizes(), driver in _BLANKING_INHIBITING_DRIVERS)


def select_display_index(screen: ScreenConfig, display_count: int) -> int:
    """Return the index of the display for `screen`, out of `display_count`.

    The default is the last display for fullscreen output, and the operator's first one for a window.
    """
    display_number = screen.display or (1 if screen.window_size else display_count)
    if not 1 <= display_number <= display_count:
        raise StagefxError(
            f"the show asks for display {display_number}, and this machine has {display_count}",
            code=ErrorCode.DEVICE_UNAVAILABLE,
            remedy="connect the projector and extend the desktop to it, "
            'or change "display" under "projector"',
        )
    return display_number - 1


def find_display_after_hotplug(index: int, old_sizes: list[Size], new_sizes: list[Size]) -> int | None:
    """Return the index in `new_sizes` of display `index` of `old_sizes`, or None if it may be disconnected.

    pygame identifies displays only by size. In an ambiguous case, no output is safer than covering the
    operator's controls.
    """
    size = old_sizes[index]
    if len(new_sizes) < len(old_sizes) and new_sizes.count(size) < old_sizes.count(size):
        return None
    if new_sizes.count(size) == old_sizes.count(size) == 1:
        return new_sizes.index(size)
    return index if index < len(new_sizes) else None


def _create_no_display_error(cause: str) -> StagefxError:
    return StagefxError(
        f"there is no display for the projector ({cause})",
        code=ErrorCode.DEVICE_UNAVAILABLE,
        remedy="connect one, or run with --headless",
    )
