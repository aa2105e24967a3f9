"""The camera's state, as the operator's displays show it."""

from dataclasses import dataclass
from typing import Literal

CameraState = Literal["starting", "ok", "slow", "too dark", "frozen", "lost", "off"]


@dataclass(frozen=True, slots=True)
class CameraHealth:
    """The state, frame rate and resolution of the camera."""

    state: CameraState = "starting"
    detail: str = ""
    """A sentence for the operator, unless `state` is ok."""
    fps: float = 0.0
    size: tuple[int, int] = (0, 0)
    dropped: int = 0
