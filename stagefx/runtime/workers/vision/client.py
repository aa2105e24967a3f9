"""The engine's client of the vision worker."""

from collections.abc import Callable
from dataclasses import replace
from typing import override

from stagefx.core.camera_health import CameraHealth
from stagefx.core.clock import get_time_s
from stagefx.core.errors import ErrorCode, StagefxError
from stagefx.core.observations import FrameObservation, VisionRequirements
from stagefx.cues.state import CAMERA_TIMEOUT_S
from stagefx.cues.vision_requirements import get_max_requirements
from stagefx.ipc.supervisor import WorkerSupervisor
from stagefx.project.loader import LoadedShow
from stagefx.runtime.latency_budget import LatencyBudget, LatencyHistogram
from stagefx.runtime.operator_log import ActiveFaults
from stagefx.runtime.snapshot import LatencySnapshot, PerformerSnapshot
from stagefx.runtime.workers.base import WorkerClient, get_overload_faults
from stagefx.runtime.workers.projector.client import uses_projector_effects
from stagefx.runtime.workers.vision.messages import (
    VISION_MODULE,
    CameraHeartbeat,
    ModelsReady,
    PreviewRequest,
    SourceEnded,
    SourceSelector,
    VisionMessage,
    VisionWorkerConfig,
)
from stagefx.runtime.workers.vision.preview import PreviewPublisher
from stagefx.vision.projected_people.content import collect_projected_content

NO_CAMERA = "none"
"""The source name that disables vision."""


def resolve_frame_source(loaded_show: LoadedShow, override: SourceSelector | None) -> SourceSelector | None:
    """Return `override` or else the camera of `loaded_show`, or None if the show is to run on GO alone."""
    if override is None and not _requires_camera(loaded_show):
        return None
    source = loaded_show.camera_source if override is None else override
    return None if isinstance(source, str) and source.casefold() == NO_CAMERA else source


def _requires_camera(loaded_show: LoadedShow) -> bool:
    show = loaded_show.show
    has_conditions = bool(show.poses or show.triggers) or any(cue.when for cue in show.cues)
    return has_conditions or loaded_show.compiled.requires_joints or uses_projector_effects(show)


class VisionClient(WorkerClient):
    """Passes each frame's result to `on_observation`, and tracks the camera's health and the latency.

    `on_health_change` is called when the process becomes ready or fails. `on_stop` receives None when the
    source ends, or the error if vision cannot start. With `retry_on_open_failure`, a camera that does not
    open is a fault rather than such an error.
    """

    def __init__(
        self,
        source_override: SourceSelector | None,
        on_observation: Callable[[FrameObservation], None],
        on_health_change: Callable[[], None],
        on_stop: Callable[[StagefxError | None], None],
        retry_on_open_failure: bool,
    ) -> None:
        self.health = CameraHealth("off")
        self.provider = ""
        self.budget = LatencyBudget()
        self.preview = PreviewPublisher()
        self._source_override, self._retry_on_open_failure = source_override, retry_on_open_failure
        self._on_observation, self._on_health_change = on_observation, on_health_change
        self._on_stop = on_stop
        self._supervisor: WorkerSupervisor | None = None
        self._config: VisionWorkerConfig | None = None
        self._requirements = VisionRequirements()
        self._device_identity: str | None = None
        self._first_capture_s: float | None = None
        self._latest_observation: FrameObservation | None = None

    @property
    @override
    def supervisors(self) -> tuple[WorkerSupervisor, ...]:
        return (self._supervisor,) if self._supervisor else ()

    @property
    def is_ready(self) -> bool:
        """Whether the models are warmed up, or the show uses no camera."""
        return self._supervisor is None or self._supervisor.is_ready

    async def apply_show(self, loaded_show: LoadedShow, has_changed_poses: bool = False) -> None:
        """Start, restart or stop the process to match `loaded_show`. `has_changed_poses` forces a restart."""
        show, previous_config = loaded_show.show, self._config
        self.budget.budget_s = show.latency_budget
        if (source := resolve_frame_source(loaded_show, self._source_override)) is None:
            await self.close()
            return
        max_requirements = get_max_requirements(loaded_show.compiled)
        content = collect_projected_content(show, loaded_show.compiled.images, source)
        self._config = VisionWorkerConfig(
            source,
            tuple(show.poses),
            show.vision,
            max_requirements,
            projected_content=content,
            with_pixels="live" in loaded_show.compiled.effect_names,
        )
        if previous_config is None or previous_config.source != source:
            self._device_identity = self._first_capture_s = None
        if self._supervisor is None:
            self.health = CameraHealth()
            self._supervisor = WorkerSupervisor(
                "vision", self._create_worker_config, self._handle_message, self._handle_fault, VISION_MODULE
            )
        elif has_changed_poses or self._config != previous_config:
            self._supervisor.request_restart()
        elif previous_config and content != previous_config.projected_content:
            self._supervisor.send(content)

    def send_requirements(self, requirements: VisionRequirements) -> None:
        """Send `requirements` to the process if they changed, reduced by the current load-shedding level."""
        requirements = self.budget.apply_load_shedding(requirements, get_time_s())
        if self._supervisor and requirements != self._requirements:
            self._requirements = requirements
            self._supervisor.send(requirements)

    def get_performers(self) -> tuple[PerformerSnapshot, ...]:
        """Return the subjects of the latest frame, or none if that frame is frozen or stale."""
        latest = self._latest_observation
        if latest and not latest.is_frozen and get_time_s() - latest.captured_s < CAMERA_TIMEOUT_S:
            return tuple(map(PerformerSnapshot.from_observation, latest.subjects))
        return ()

    def get_latency(self) -> LatencySnapshot:
        """Return the latency statistics of the most recent frames."""
        budget, histogram = self.budget, LatencyHistogram(self.budget.recent_latencies_s)
        median_ms, p95_ms = histogram.get_percentile_ms(0.5), histogram.get_percentile_ms(0.95)
        return LatencySnapshot(
            median_ms, p95_ms, 1000 * budget.budget_s, budget.overrun_count, budget.shed_features
        )

    @override
    def get_faults(self) -> ActiveFaults:
        if self._supervisor and (error := self._supervisor.error):
            return {"vision restarting": f"Vision is restarting, and GO still works: {error}"}
        faults = {f"camera {self.health.state}": self.health.detail} if self.health.detail else {}
        if features := self.budget.shed_features:
            faults["over the latency budget"] = f"Over the latency budget; shedding {' and '.join(features)}"
        return faults | get_overload_faults(self._supervisor)

    @override
    async def close(self) -> None:
        supervisor, self._supervisor = self._supervisor, None
        self.health = replace(self.health, state="off", detail="", fps=0.0)
        if supervisor:
            await supervisor.close()

    def _create_worker_config(self) -> VisionWorkerConfig:
        assert self._config
        return replace(
            self._config,
            requirements=self._requirements,
            device_identity=self._device_identity,
            playback_offset_s=0.0 if self._first_capture_s is None else get_time_s() - self._first_capture_s,
        )

    def _handle_message(self, message: VisionMessage) -> None:
        match message:
            case FrameObservation():
                self._handle_observation(message)
            case CameraHeartbeat():
                self._handle_heartbeat(message)
            case ModelsReady():
                self.provider = message.provider
                self._on_health_change()
            case SourceEnded():
                self._on_stop(None)
            case bytes():
                self.preview.publish_jpeg(message)

    def _handle_observation(self, observation: FrameObservation) -> None:
        self._on_observation(observation)
        self._latest_observation = observation
        if self._first_capture_s is None:
            self._first_capture_s = observation.captured_s
        if self._supervisor and self.preview.claim_request(get_time_s()):
            self._supervisor.send(PreviewRequest())

    def _handle_heartbeat(self, heartbeat: CameraHeartbeat) -> None:
        self.health, self._device_identity = heartbeat.health, heartbeat.device_identity
        if heartbeat.open_error and self._latest_observation is None and not self._retry_on_open_failure:
            remedy = f"pass `--source {NO_CAMERA}` to run on GO alone"
            self._on_stop(
                StagefxError(heartbeat.open_error, code=ErrorCode.DEVICE_UNAVAILABLE, remedy=remedy)
            )

    def _handle_fault(self, error: StagefxError, is_fatal: bool) -> None:
        self.health = replace(self.health, state="starting", detail="", fps=0.0)
        if is_fatal:
            self._on_stop(error)
        self._on_health_change()
