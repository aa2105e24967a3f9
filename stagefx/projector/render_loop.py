"""The main loop of the projector process: handle messages, render, present, report status and sleep."""

import time
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import replace

from stagefx.core.clock import get_time_s
from stagefx.core.errors import StagefxError
from stagefx.core.projector_state import BackgroundImage, ProjectorState, RestoreProjectorState, ScreenConfig
from stagefx.projector.compositor import Compositor
from stagefx.projector.messages import (
    PreviewKeystone,
    ProjectorMessage,
    ProjectorSetup,
    ProjectorStatus,
    RaiseWindow,
    ReconfigureProjector,
    StopProjector,
    UpdatePerformers,
)
from stagefx.projector.window import ProjectorWindow

FRAME_PERIOD_S = 1 / 60
_FALLBACK_FRAME_PERIOD_S = 0.05
_HEARTBEAT_INTERVAL_S = 0.1
_FLASH_INDICATOR_HOLD_S = 1.0
_MAX_FRAME_GAP_S = 0.25
"""A longer interval between frames means that the output was static, not that rendering was slow."""
_MIN_FPS_SAMPLE_COUNT = 6
_MAX_FPS_SAMPLE_COUNT = 60

type WindowFactory = Callable[[ScreenConfig, bool], ProjectorWindow]
"""Creates a window from the screen configuration and whether it is the fallback."""


def run_render_loop(
    setup: ProjectorSetup,
    receive_messages: Callable[[], Iterable[ProjectorMessage]],
    report_status: Callable[[ProjectorStatus], None],
    create_window: WindowFactory = ProjectorWindow,
) -> None:
    """Render `setup` in a window from `create_window` until `StopProjector`. Call it on the main thread.

    `receive_messages` returns the pending messages and must not block. `report_status` gets each heartbeat.
    """
    controller = ProjectorController(setup, get_time_s(), create_window)
    period_s = _FALLBACK_FRAME_PERIOD_S if setup.is_fallback else FRAME_PERIOD_S
    deadline_s = last_report_s = get_time_s()
    try:
        while True:
            for message in receive_messages():
                if isinstance(message, StopProjector):
                    return
                controller.handle_message(message, get_time_s())
            was_ready = controller.is_ready
            controller.render_frame(get_time_s())
            now_s = get_time_s()
            if controller.is_ready != was_ready or now_s - last_report_s >= _HEARTBEAT_INTERVAL_S:
                report_status(controller.get_status(now_s))
                last_report_s = now_s
            deadline_s = max(deadline_s + period_s, now_s)
            time.sleep(deadline_s - now_s)
    finally:
        controller.close()


class _FrameRateMeter:
    """Measures the frame rate over the latest uninterrupted run of frames."""

    def __init__(self) -> None:
        self._frame_times_s: deque[float] = deque(maxlen=_MAX_FPS_SAMPLE_COUNT)

    def record_frame(self, now_s: float) -> None:
        """Record a frame that was presented at `now_s`."""
        if self._frame_times_s and now_s - self._frame_times_s[-1] > _MAX_FRAME_GAP_S:
            self._frame_times_s.clear()
        self._frame_times_s.append(now_s)

    def get_fps(self, now_s: float) -> float | None:
        """Return the frame rate at `now_s`, or None if the output is static."""
        times_s = self._frame_times_s
        if len(times_s) < _MIN_FPS_SAMPLE_COUNT or now_s - times_s[-1] >= _MAX_FRAME_GAP_S:
            return None
        return (len(times_s) - 1) / (times_s[-1] - times_s[0])


class ProjectorController:
    """Owns a compositor and the window that presents its frames."""

    def __init__(
        self, setup: ProjectorSetup, now_s: float, create_window: WindowFactory = ProjectorWindow
    ) -> None:
        self.is_ready = False
        self._create_window = create_window
        self._is_fallback, self._screen, self._state = setup.is_fallback, setup.screen, setup.state
        self._window = create_window(setup.screen, setup.is_fallback)
        self._previous_window: ProjectorWindow | None = None
        """Stays open until its replacement has presented a frame."""
        self._reconfigure_errors: tuple[str, ...] = ()
        self._frame_rate = _FrameRateMeter()
        self._last_flash_limit_s: float | None = None
        self._is_loading_first_frame = True
        self._compositor = self._create_compositor(setup.backgrounds, now_s)
        self._compositor.preload_overlays(setup.overlays)

    def handle_message(self, message: ProjectorMessage, now_s: float) -> None:
        """Apply `message` at `now_s`. `StopProjector` is left to the caller."""
        match message:
            case UpdatePerformers(performers, aspect_ratio):
                self._compositor.update_performers(performers, now_s, aspect_ratio)
            case PreviewKeystone(corners):
                self._compositor.preview_keystone(corners)
            case ReconfigureProjector(screen, backgrounds, overlays):
                self._reconfigure_screen(screen, backgrounds, now_s)
                self._compositor.preload_overlays(overlays)
            case RaiseWindow():
                self._window.raise_to_front()
            case StopProjector():
                pass
            case _:
                self._state = self._state.apply_command(message)
                command = self._build_restore_command() if self._is_fallback else message
                self._compositor.apply_command(command, now_s)

    def render_frame(self, now_s: float) -> None:
        """Render and present the frame for `now_s`. A new window stays hidden until its background loads."""
        self._window.poll_events()
        has_changed = self._compositor.render_frame(now_s)
        if self._compositor.is_limiting_flashes:
            self._last_flash_limit_s = now_s
        self._is_loading_first_frame = self._is_loading_first_frame and self._compositor.is_loading
        if self._is_loading_first_frame:
            return
        self._window.present_frame(self._compositor.surface, has_changed)
        self.is_ready = True
        if self._previous_window:
            self._previous_window.close()
            self._previous_window = None
        if has_changed:
            self._frame_rate.record_frame(now_s)

    def get_status(self, now_s: float) -> ProjectorStatus:
        """Return the heartbeat for `now_s`."""
        window, compositor, last_limit_s = self._window, self._compositor, self._last_flash_limit_s
        return ProjectorStatus(
            is_ready=self.is_ready,
            size=compositor.surface.size,
            fps=self._frame_rate.get_fps(now_s),
            pending_preload_count=compositor.pending_preload_count,
            is_limiting_flashes=last_limit_s is not None and now_s - last_limit_s < _FLASH_INDICATOR_HOLD_S,
            error_messages=window.error_messages + self._reconfigure_errors + compositor.error_messages,
            display_number=window.display_number,
            is_stop_requested=window.is_stop_requested,
        )

    def close(self) -> None:
        """Close the window and release the compositor's files and threads."""
        self._window.close()
        self._compositor.close()

    def _build_restore_command(self) -> RestoreProjectorState:
        """Return a command that cuts to the current state. A fallback window displays no effects."""
        if self._is_fallback:
            return RestoreProjectorState(replace(self._state, effects=ProjectorState().effects))
        return RestoreProjectorState(self._state)

    def _create_compositor(self, backgrounds: tuple[BackgroundImage, ...], now_s: float) -> Compositor:
        compositor = Compositor(self._window.render_size, self._screen, backgrounds, self._is_fallback)
        compositor.apply_command(self._build_restore_command(), now_s)
        return compositor

    def _reconfigure_screen(
        self, screen: ScreenConfig, backgrounds: tuple[BackgroundImage, ...], now_s: float
    ) -> None:
        """Apply `screen` and `backgrounds` at `now_s`. If window creation fails, keep the current one."""
        self._reconfigure_errors = ()
        if screen.display != self._screen.display or screen.window_size != self._screen.window_size:
            try:
                window = self._create_window(screen, self._is_fallback)
            except StagefxError as error:
                self._reconfigure_errors = (str(error),)
            else:
                self._previous_window = self._previous_window or self._window
                self._window, self._screen, self._is_loading_first_frame = window, screen, True
                self._compositor.close()
                self._compositor = self._create_compositor(backgrounds, now_s)
                return
        self._compositor.configure_screen(screen, backgrounds)
