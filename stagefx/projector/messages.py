"""The messages between the engine and the projector process. Importing this module loads no pygame."""

from dataclasses import dataclass, field

from stagefx.core.performer import Performer
from stagefx.core.projector_state import (
    BackgroundImage,
    Corners,
    Overlay,
    ProjectorCommand,
    ProjectorState,
    ScreenConfig,
)


@dataclass(frozen=True, slots=True)
class ProjectorSetup:
    """The initial configuration and state of a projector process."""

    screen: ScreenConfig = field(default_factory=ScreenConfig)
    backgrounds: tuple[BackgroundImage, ...] = ()
    """Every background that the show can request, in cue order."""
    state: ProjectorState = field(default_factory=ProjectorState)
    is_fallback: bool = False
    """Display a still background beneath the main window, which is revealed if the main process exits."""
    overlays: tuple[Overlay, ...] = ()
    """Every title and mask that the show can request, in cue order."""


@dataclass(frozen=True, slots=True)
class ReconfigureProjector:
    """Applies the settings of a reloaded show, and keeps the current `ProjectorState`."""

    screen: ScreenConfig
    backgrounds: tuple[BackgroundImage, ...]
    overlays: tuple[Overlay, ...] = ()


@dataclass(frozen=True, slots=True)
class UpdatePerformers:
    """Delivers the performers of the latest camera frame to the effects."""

    performers: tuple[Performer, ...]
    aspect_ratio: float = 16 / 9
    """The frame's width over its height."""


@dataclass(frozen=True, slots=True)
class PreviewKeystone:
    """Displays the test card warped to `corners`. None restores the show's output and keystone."""

    corners: Corners | None


@dataclass(frozen=True, slots=True)
class RaiseWindow:
    """Raises the main window above a fallback window that has just opened."""


@dataclass(frozen=True, slots=True)
class StopProjector:
    """Ends the render loop."""


ProjectorMessage = (
    ProjectorCommand | ReconfigureProjector | UpdatePerformers | PreviewKeystone | RaiseWindow | StopProjector
)


@dataclass(frozen=True, slots=True)
class ProjectorStatus:
    """The projector's heartbeat. The render loop sends it, so it stops if rendering stalls."""

    is_ready: bool
    """The window is open and has displayed the initial state."""
    size: tuple[int, int]
    fps: float | None
    """None while the output is static, since no frames are rendered then."""
    pending_preload_count: int
    is_limiting_flashes: bool
    error_messages: tuple[str, ...]
    """The current faults, such as an unreadable background or a disconnected display."""
    display_number: int = 1
    """The 1-based display number. A restarted process reuses it, or it could cover the operator's one."""
    is_stop_requested: bool = False
    """Ctrl+Q was pressed in the window, which is the only way to stop if it covers the only display."""
