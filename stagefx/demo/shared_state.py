"""What the demo's processes share: the stage geometry, the dancer's sprite and the status panel's data."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from stagefx.core.projector_state import Rgb
from stagefx.runtime.snapshot import EngineSnapshot
from stagefx.runtime.workers.projector.messages import ProjectorExtensionMessage

STAGE_SIZE = (1280, 576)
"""The audience's view, which is also the camera's."""
SCREEN_RECT = (128, 36, 1024, 468)
"""Left, top, width and height. The show's `seen_by_camera` gives the same rectangle in fractions."""
FEET_Y = 532

_SLOT_COUNT = 3
_BUFFER_DTYPE = np.dtype(
    [
        ("latest_slot", "i4"),
        ("boxes", "i4", (_SLOT_COUNT, 4)),
        ("pixels", "u1", (_SLOT_COUNT, STAGE_SIZE[1], STAGE_SIZE[0], 4)),
    ]
)


@dataclass(frozen=True)
class DemoStatus(ProjectorExtensionMessage):
    """The data that the window draws around the projector's image."""

    sprite_path: Path
    snapshot: EngineSnapshot
    cues: tuple[tuple[str, str, str], ...]
    """Each cue's number, label, and pose or time."""
    fixture_colors: tuple[Rgb, ...]
    master_level: float
    last_message: str


class SharedSpriteBuffer:
    """A ring buffer of the dancer as premultiplied BGRA, in a memory-mapped file.

    The vision worker writes it and the window reads it, since OpenCV and pygame must not share a process.
    """

    def __init__(self, path: Path, create: bool = False) -> None:
        self._buffer = np.memmap(path, _BUFFER_DTYPE, "w+" if create else "r+", shape=())

    def write_sprite(self, sprite: np.ndarray, left: int, top: int) -> None:
        """Store `sprite`, whose top left corner is at (`left`, `top`), as the latest."""
        slot, (height, width) = (self._buffer["latest_slot"] + 1) % _SLOT_COUNT, sprite.shape[:2]
        self._buffer["pixels"][slot, :height, :width] = sprite
        self._buffer["boxes"][slot] = left, top, width, height
        self._buffer["latest_slot"] = slot

    def read_latest_sprite(self) -> tuple[np.ndarray, int, int]:
        """Return a copy of the latest sprite, with its left and top. It is empty before the first write."""
        slot = int(self._buffer["latest_slot"])
        left, top, width, height = self._buffer["boxes"][slot].tolist()
        return np.array(self._buffer["pixels"][slot, :height, :width]), left, top
