"""One performer in one frame. Importing this module loads no NumPy."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from stagefx.core.joints import JOINT_INDEX, LIMB_JOINTS
from stagefx.core.silhouette import Silhouette

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from stagefx.core.arrays import FloatArray

Side = Literal["left", "right"]

HAND_KEYPOINT_COUNT = 21
HAND_EMBEDDING_SIZE = 672


@dataclass(frozen=True, slots=True)
class HandKeypoints:
    """The hand model's output for one hand."""

    points: FloatArray
    """21 rows of x, y and depth, all in pixels."""
    presence_score: float
    handedness_score: float
    """From 0 for a left hand to 1 for a right hand."""
    embedding: NDArray[np.uint8]
    """The model's last pooled layer, scaled so that its largest value is 255."""


@dataclass(frozen=True, slots=True)
class NormalizedKeypoints:
    """A performer's joints in coordinates that are independent of the frame's resolution."""

    fractions: FloatArray
    """A row for each of `JOINT_NAMES`: x and y in fractions of the frame, then confidence."""

    def compute_floor_position(self) -> tuple[float, float]:
        """Return the point below the hips that is level with the lowest limb joint."""
        joints = self.fractions
        hips_x = (joints[JOINT_INDEX["left_hip"], 0] + joints[JOINT_INDEX["right_hip"], 0]) / 2
        return float(hips_x), float(joints[LIMB_JOINTS, 1].max())


@dataclass(frozen=True, slots=True)
class PixelKeypoints:
    """A performer's joints and hands as the models output them, in the pixels of one frame."""

    pixels: FloatArray
    """A row for each of `JOINT_NAMES`: x and y in pixels, then confidence."""
    world: FloatArray
    """A row for each of `JOINT_NAMES`: metres from the hips, with x right, y down and z away."""
    frame_size: tuple[int, int]
    """The frame's width and height."""
    hands: Mapping[Side, HandKeypoints] = field(default_factory=dict)
    limb_flow: FloatArray | None = None
    """The result of `measure_limb_flow`, or None if it was not measured."""

    def normalize_joints(self) -> NormalizedKeypoints:
        """Return the joints in fractions of `frame_size`."""
        return NormalizedKeypoints(self.pixels / (*self.frame_size, 1))


@dataclass(frozen=True, slots=True)
class PoseMatch:
    """The nearest taught pose. It counts as showing only if `score` reaches the threshold."""

    name: str
    score: float
    """From 0 to 1, comparable between poses. A near tie with another pose lowers it."""
    hand: Side | None = None
    is_mirror_only: bool = False
    """The pose is sided, and only its mirror image matches."""
    is_transient: bool = False
    """Whether the limbs' motion exceeds the limit for a held pose at this score."""


@dataclass(frozen=True, slots=True)
class Performer[KeypointsT = NormalizedKeypoints | None]:
    """One performer in one frame.

    The tracker outputs `Performer[PixelKeypoints]`. Recognition adds `matches` and normalises the keypoints,
    which are None where they have been dropped, as in a journal.
    """

    number: int
    """From 1, left to right at first detection. A number is reused once its performer has left."""
    track_id: int
    """Never reused, and renewed whenever identity is ambiguous, so a hold belongs to one person."""
    position: tuple[float, float]
    """Where the performer touches the floor, in fractions of the frame from its top left."""
    keypoints: KeypointsT
    matches: tuple[PoseMatch, ...] = ()
    """At most one for the body, one for each hand, and one for a movement that is just ending."""
    silhouette: Silhouette | None = None


def create_tracked_performer(
    number: int, track_id: int, keypoints: PixelKeypoints, silhouette: Silhouette | None = None
) -> Performer[PixelKeypoints]:
    """Return performer `number` with `track_id` and `silhouette`, at the floor position of `keypoints`."""
    position = keypoints.normalize_joints().compute_floor_position()
    return Performer(number, track_id, position, keypoints, (), silhouette)
