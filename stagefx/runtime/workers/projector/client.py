"""The engine's client of the projector worker and of the fallback window underneath it."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import override

from stagefx.core.clock import get_time_s
from stagefx.core.errors import StagefxError
from stagefx.core.performer import Performer
from stagefx.core.projector_state import (
    BLACK,
    EFFECT_NAMES,
    FIGURE_EFFECT_NAMES,
    BackgroundImage,
    ChangeEffects,
    Corners,
    EffectName,
    Overlay,
    ProjectorCommand,
    ProjectorState,
    ScreenConfig,
    SetProjectorParameter,
    format_color,
)
from stagefx.ipc.supervisor import WorkerSupervisor
from stagefx.project.loader import LoadedShow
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
from stagefx.runtime.operator_log import ActiveFaults
from stagefx.runtime.snapshot import ProjectorSnapshot
from stagefx.runtime.workers.base import WorkerClient, get_overload_faults
from stagefx.runtime.workers.projector.messages import (
    FALLBACK_ROLE,
    PROJECTOR_MODULE,
    ProjectorExtensionMessage,
    ProjectorWorkerConfig,
)
from stagefx.show.schema.controls import ProjectorTarget
from stagefx.show.schema.root import Show
from stagefx.show.schema.steps.projector import EffectStep


def uses_projector_effects(show: Show) -> bool:
    """Return whether `show` has an effect step, or a control that drives the projector."""
    step_lists = [show.blackout.start, show.blackout.end]
    step_lists += [cue.do for cue in show.cues] + [trigger.do for trigger in show.triggers]
    has_control = any(isinstance(control.drive, ProjectorTarget) for control in show.controls)
    return has_control or any(isinstance(step, EffectStep) for steps in step_lists for step in steps)


def requires_projector(loaded_show: LoadedShow) -> bool:
    """Return whether `loaded_show` projects anything. If not, no window may cover a display with black."""
    show, compiled = loaded_show.show, loaded_show.compiled
    is_configured = show.backgrounds is not None or "projector" in show.model_fields_set
    has_content = bool(compiled.images or compiled.overlays or compiled.background_colors)
    return is_configured or has_content or uses_projector_effects(show)


class ProjectorClient(WorkerClient):
    """Sends projector commands, and tracks `state` even without a window, since a new process starts from it.

    `on_open` receives a log message when the window first opens, and `on_health_change` is called when a
    process fails. `on_stop` receives None after Ctrl+Q in the window, or the error if no window can open.
    """

    def __init__(
        self,
        state: ProjectorState,
        handover_path: Path,
        on_open: Callable[[str], None],
        on_health_change: Callable[[], None],
        on_stop: Callable[[StagefxError | None], None],
        module: str = PROJECTOR_MODULE,
    ) -> None:
        self.state = state
        self._handover_path, self._module = handover_path, module
        self._on_open, self._on_health_change, self._on_stop = on_open, on_health_change, on_stop
        self._projector: WorkerSupervisor | None = None
        self._fallback: WorkerSupervisor | None = None
        self._fallback_pid: int | None = None
        self._screen = ScreenConfig()
        self._images: tuple[BackgroundImage, ...] = ()
        self._overlays: tuple[Overlay, ...] = ()
        self._fade_out_ends_s: dict[EffectName, float] = {}
        """An effect that is off in `state` still follows the performers until its time here."""
        self._status: ProjectorStatus | None = None
        self._display_number: int | None = None

    @property
    @override
    def supervisors(self) -> tuple[WorkerSupervisor, ...]:
        return tuple(filter(None, (self._projector, self._fallback)))

    @property
    def needs_silhouette(self) -> bool:
        return self._projector is not None and any(map(self._is_effect_visible, FIGURE_EFFECT_NAMES))

    def apply_show(self, loaded_show: LoadedShow) -> None:
        """Apply the screen settings and images of `loaded_show`, and open the window if it needs one."""
        screen = loaded_show.show.projector.screen
        if screen.display != self._screen.display:
            self._display_number = None
        self._screen, self._images = screen, loaded_show.compiled.images
        self._overlays = loaded_show.compiled.overlays
        if self.supervisors:
            self._broadcast_message(
                ReconfigureProjector(self._get_pinned_screen(), self._images, self._overlays)
            )
        elif requires_projector(loaded_show):
            if screen.window_size:
                self._start_projector()
            else:
                self._start_fallback()

    def apply_command(self, command: ProjectorCommand) -> None:
        """Apply `command` to `state` and to the windows. The fallback window renders no effects."""
        previous_state, self.state = self.state, self.state.apply_command(command)
        if isinstance(command, ChangeEffects):
            for effect in command.effects:
                if previous_state.get_effect(effect.name).level > 0:
                    self._fade_out_ends_s[effect.name] = get_time_s() + command.fade_s
        if not isinstance(command, SetProjectorParameter) or command.parameter == "brightness":
            self._broadcast_message(command)
        elif self._projector:
            self._projector.send(command)

    def send_performers(self, performers: tuple[Performer, ...], aspect_ratio: float) -> None:
        """Send the `performers` of a frame with `aspect_ratio` to the projector, if an effect is visible."""
        if any(map(self._is_effect_visible, EFFECT_NAMES)):
            self.send_if_ready(UpdatePerformers(performers, aspect_ratio))

    def preview_keystone(self, corners: Corners | None) -> None:
        """Show the test card with `corners`, or return to the show's image if it is None."""
        self.send_if_ready(PreviewKeystone(corners))

    def send_if_ready(self, message: ProjectorMessage | ProjectorExtensionMessage) -> None:
        """Send a `message` that is not part of `state`, or drop it while the projector is down."""
        if self._projector and self._projector.is_ready:
            self._projector.send(message)

    def get_snapshot(self) -> ProjectorSnapshot:
        """Return the state of the process, and the image that is visible."""
        state, snapshot = self.state, ProjectorSnapshot("off", None)
        if state.image and not state.is_blackout:
            snapshot = ProjectorSnapshot("off", state.image.file.name, image_path=str(state.image.file))
        elif state.background_color != BLACK and not state.is_blackout:
            color_text = format_color(state.background_color)
            snapshot = ProjectorSnapshot("off", color_text, image_path=color_text)
        if self._projector and self._projector.is_ready and (status := self._status):
            return replace(
                snapshot, state="ok", fps=status.fps, is_limiting_flashes=status.is_limiting_flashes
            )
        if self.supervisors:
            return replace(snapshot, state="restarting" if self._status else "starting")
        return snapshot

    @override
    def get_faults(self) -> ActiveFaults:
        if self._projector and self._projector.error:
            return {"projector restarting": f"The projector is restarting: {self._projector.error}"}
        faults = {text: f"Projector: {text}" for text in self._status.error_messages} if self._status else {}
        if self._fallback and self._fallback.error:
            faults["fallback restarting"] = (
                f"The projector's fallback window is restarting: {self._fallback.error}"
            )
        return faults | get_overload_faults(self._projector)

    @override
    async def close(self) -> None:
        await asyncio.gather(*(supervisor.close(StopProjector()) for supervisor in self.supervisors[::-1]))

    def _is_effect_visible(self, name: EffectName) -> bool:
        return self.state.get_effect(name).level > 0 or get_time_s() < self._fade_out_ends_s.get(name, 0)

    def _broadcast_message(self, message: ProjectorMessage) -> None:
        for supervisor in self.supervisors:
            supervisor.send(message)

    def _get_pinned_screen(self) -> ScreenConfig:
        """Return the screen settings, pinned to the display that is in use.

        The default is the last display, which may now be the operator's.
        """
        return replace(self._screen, display=self._screen.display or self._display_number)

    def _create_worker_config(self, is_fallback: bool) -> ProjectorWorkerConfig:
        setup = ProjectorSetup(
            self._get_pinned_screen(), self._images, self.state, is_fallback, self._overlays
        )
        return ProjectorWorkerConfig(setup, self._handover_path)

    def _start_projector(self) -> None:
        self._projector = WorkerSupervisor(
            "projector",
            lambda: self._create_worker_config(is_fallback=False),
            self._handle_projector_status,
            self._handle_projector_fault,
            self._module,
        )

    def _start_fallback(self) -> None:
        """Open the fallback window first, which stacks it underneath without either window taking focus."""
        self._fallback = WorkerSupervisor(
            FALLBACK_ROLE,
            lambda: self._create_worker_config(is_fallback=True),
            self._handle_fallback_status,
            self._handle_fallback_fault,
            PROJECTOR_MODULE,
        )

    def _handle_projector_status(self, status: ProjectorStatus) -> None:
        is_first_status, self._status = self._status is None, status
        self._display_number = None if self._screen.window_size else status.display_number
        if is_first_status:
            width_px, height_px = status.size
            self._on_open(f"Projector on display {status.display_number}, {width_px} by {height_px}")
            with suppress(OSError):
                self._handover_path.touch()
        if status.is_stop_requested:
            self._on_stop(None)

    def _handle_fallback_status(self, status: ProjectorStatus) -> None:
        assert self._fallback
        if self._projector is None:
            self._start_projector()
        elif self._fallback_pid != self._fallback.pid:
            self._projector.send(RaiseWindow())
        self._fallback_pid = self._fallback.pid
        if status.is_stop_requested:
            self._on_stop(None)

    def _handle_projector_fault(self, error: StagefxError, is_fatal: bool) -> None:
        if is_fatal:
            self._on_stop(error)
        self._on_health_change()

    def _handle_fallback_fault(self, error: StagefxError, is_fatal: bool) -> None:
        """Report the fallback's `error`, and start the projector without a fallback unless `is_fatal`."""
        if self._projector is None and not is_fatal:
            self._start_projector()
        self._handle_projector_fault(error, is_fatal and self._projector is None)
