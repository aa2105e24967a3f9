"""Messages between the engine and the vision process. Importing this loads no OpenCV."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from stagefx.core.camera_health import CameraHealth
from stagefx.core.observations import FrameObservation, VisionRequirements
from stagefx.show.schema.vision import VisionSettings
from stagefx.vision.projected_people.content import NO_PROJECTED_CONTENT, ProjectedContent

if TYPE_CHECKING:
    from stagefx.camera.sources.base import FrameSourceFactory

VISION_MODULE = "stagefx.runtime.workers.vision.process"

type SourceSelector = str | FrameSourceFactory
"""A camera's number or name, a file path, a stream URL, or a picklable factory of a frame source."""


@dataclass(frozen=True, slots=True)
class VisionWorkerConfig:
    """The first message to a vision process."""

    source: SourceSelector
    pose_files: tuple[Path, ...]
    settings: VisionSettings
    max_requirements: VisionRequirements
    """Everything that the show can require, which determines the models to load."""
    requirements: VisionRequirements = field(default_factory=VisionRequirements)
    """The requirements for the first frame."""
    device_identity: str | None = None
    """The camera that the previous process used, whose number may have changed."""
    playback_offset_s: float = 0.0
    """The position at which a video file resumes after a restart."""
    projected_content: ProjectedContent = field(default=NO_PROJECTED_CONTENT, compare=False)
    """Excluded from comparison, because a running process takes a change as a message, without a restart."""
    with_pixels: bool = False
    """Whether each silhouette carries the performer's own image, for the `live` effect."""


@dataclass(frozen=True, slots=True)
class ModelsReady:
    """The models are loaded and warmed up on the execution provider `provider`."""

    provider: str


@dataclass(frozen=True, slots=True)
class CameraHeartbeat:
    """The camera's health, sent periodically whether or not frames arrive."""

    health: CameraHealth
    device_identity: str | None
    open_error: str | None
    """The reason why a source that has never delivered a frame cannot be opened."""


@dataclass(frozen=True, slots=True)
class SourceEnded:
    """A finite source, such as a video file, has delivered its last frame."""


@dataclass(frozen=True, slots=True)
class PreviewRequest:
    """Requests the latest frame, which the process sends as the bytes of a JPEG."""


type VisionMessage = FrameObservation | CameraHeartbeat | ModelsReady | SourceEnded | bytes
"""A message from the vision process."""
