"""The projector's SDL window, which stays on its own display and ignores close requests."""

import math

import pygame

from stagefx.core.errors import ErrorCode, StagefxError
from stagefx.core.projector_state import ScreenConfig
from stagefx.projector.displays import find_display_after_hotplug, query_displays, select_display_index
from stagefx.projector.rendering.geometry import Size

MAX_RENDER_PIXELS = 1920 * 1200
"""Frames for a larger display are rendered at this size and upscaled, which bounds time and memory."""

_REPAINT_EVENTS = (pygame.WINDOWEXPOSED, pygame.WINDOWSIZECHANGED, pygame.WINDOWRESTORED)


class ProjectorWindow:
    """The window for `screen`. It opens with its first frame, so that it is never displayed empty."""

    title = "stagefx projector"

    def __init__(self, screen: ScreenConfig, is_fallback: bool) -> None:
        self._window_size, self._is_fallback = screen.window_size, is_fallback
        self._is_fullscreen = screen.window_size is None
        self._initial_display_sizes = self._display_sizes = query_displays().sizes
        self._initial_display_index = select_display_index(screen, len(self._display_sizes))
        self._display_index: int | None = self._initial_display_index
        """None while the display is disconnected."""
        self._window: pygame.Window | None = None
        self._needs_repaint = True
        self.is_stop_requested = False
        self.display_number = self._initial_display_index + 1
        width, height = screen.window_size or self._display_sizes[self._initial_display_index]
        scale = min(1, math.sqrt(MAX_RENDER_PIXELS / (width * height)))
        self.render_size: Size = (round(width * scale), round(height * scale))

    @property
    def error_messages(self) -> tuple[str, ...]:
        if self._display_index is None:
            return (f"display {self.display_number} is disconnected; output resumes when it is reconnected",)
        return ()

    def is_stop_event(self, event: pygame.Event) -> bool:
        """Return whether `event` is Ctrl+Q."""
        return event.type == pygame.KEYDOWN and event.key == pygame.K_q and bool(event.mod & pygame.KMOD_CTRL)

    def poll_events(self) -> None:
        """Handle pending SDL events, and any display that has been connected or disconnected."""
        for event in pygame.event.get():
            if event.type in _REPAINT_EVENTS:
                self._needs_repaint = True
            elif event.type == pygame.WINDOWMINIMIZED and self._window and self._is_fullscreen:
                self._window.restore()
            elif self.is_stop_event(event):
                self.is_stop_requested = True
        if self._is_fullscreen and (sizes := pygame.display.get_desktop_sizes()) != self._display_sizes:
            # The window manager would otherwise move the window over the operator's controls.
            self.close()
            self._display_sizes = sizes
            self._display_index = find_display_after_hotplug(
                self._initial_display_index, self._initial_display_sizes, sizes
            )

    def present_frame(self, frame: pygame.Surface, has_changed: bool) -> None:
        """Display `frame`, scaled to the window, if it `has_changed` or the window needs repainting."""
        if self._display_index is None or not (has_changed or self._needs_repaint):
            return
        self._window = self._window or self._open_window(self._display_index)
        surface = self._window.get_surface()
        surface.blit(
            frame if surface.size == frame.size else pygame.transform.smoothscale(frame, surface.size)
        )
        self._window.flip()
        self._needs_repaint = False

    def raise_to_front(self) -> None:
        """Raise the window above others, if it is open."""
        if self._window:
            self._window.focus()

    def close(self) -> None:
        """Destroy the SDL window. The next `present_frame` opens another."""
        if self._window:
            self._window.destroy()
        self._window, self._needs_repaint = None, True

    def _open_window(self, display_index: int) -> pygame.Window:
        centered = pygame.WINDOWPOS_CENTERED | display_index
        try:
            window = pygame.Window(
                "stagefx fallback" if self._is_fallback else self.title,
                self._window_size or self._display_sizes[display_index],
                (centered, centered),
                fullscreen_desktop=self._is_fullscreen,
                # With a single display, the operator must still be able to switch to the controls.
                always_on_top=self._is_fullscreen and not self._is_fallback and len(self._display_sizes) > 1,
            )
        except pygame.error as error:
            raise StagefxError(
                f"the projector's window cannot be opened on display {display_index + 1}: {error}",
                code=ErrorCode.DEVICE_UNAVAILABLE,
                remedy="check the display's connection and driver, or run with --headless",
            ) from None
        pygame.mouse.set_visible(not self._is_fullscreen)
        pygame.display.set_allow_screensaver(False)
        return window
