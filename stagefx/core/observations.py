"""What vision reports about one frame, and what the cue logic requires of it."""

from dataclasses import dataclass, replace
from typing import ClassVar, Literal

from stagefx.core.choreography import FollowerKey, PositionEstimate, PositionHint
from stagefx.core.performer import Performer, PoseMatch

ACCEPTANCE_THRESHOLD = 0.5
"""Every recogniser scales its scores so that its calibrated threshold has this value."""

STILLNESS_WINDOW_S = 0.3
"""The length of history from which a body's motion is measured."""

PoseKind = Literal["body", "hand", "movement", "picture", "choreography"]
"""What a pose was taught from. "picture" is a class of the trainable CNN."""


@dataclass(frozen=True, slots=True)
class FrameClassification:
    """The results of the trained CNNs, which classify the whole stage area rather than a performer."""

    number: ClassVar[int] = 0
    """Journals and `--json` output attribute these results to performer 0."""
    track_id: ClassVar[int] = 0

    position: tuple[float, float]
    """The bottom centre of the stage area, in fractions of the frame."""
    matches: tuple[PoseMatch, ...]


type MatchSubject = Performer | FrameClassification
"""Anything that has pose matches."""


@dataclass(frozen=True, slots=True)
class FrameObservation:
    """Vision's whole result for one frame."""

    captured_s: float
    performers: tuple[Performer, ...] = ()
    classification: FrameClassification | None = None
    positions: tuple[PositionEstimate, ...] = ()
    """One for each of the show's choreography followers."""
    aspect_ratio: float = 16 / 9
    """The frame's width over its height."""
    is_frozen: bool = False
    """Whether the cue logic must ignore the frame, as when the camera repeated its previous one."""
    hidden_numbers: tuple[int, ...] = ()
    """The performers who are on stage but covered by a partner. They are not among `performers`."""

    @property
    def subjects(self) -> tuple[MatchSubject, ...]:
        """The performers, followed by the classification if there is one."""
        return (*self.performers, self.classification) if self.classification else self.performers

    def drop_keypoints(self) -> FrameObservation:
        """Return a copy whose performers have neither keypoints nor silhouettes."""
        performers = [Performer(p.number, p.track_id, p.position, None, p.matches) for p in self.performers]
        return replace(self, performers=tuple(performers))


@dataclass(frozen=True, slots=True)
class VisionRequirements:
    """The optional work to do on a frame. Load shedding turns these off."""

    search: bool = True
    """Search for more performers while some are tracked. An empty stage is always searched."""
    hands: bool = False
    silhouette: bool = False
    followers: tuple[FollowerKey, ...] = ()
    """The choreography followers to create. They run on every frame, whatever the load."""
    hint: PositionHint | None = None
