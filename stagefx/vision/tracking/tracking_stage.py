"""The tracking stage of the frame loop, which cameras and video files share."""

from dataclasses import replace
from typing import NamedTuple

from stagefx.camera.health_monitor import FrameVerdict
from stagefx.camera.monitored_camera import ClassifiedFrame
from stagefx.core.arrays import ImageArray
from stagefx.core.observations import VisionRequirements
from stagefx.core.performer import Performer, PixelKeypoints
from stagefx.inference.sessions import SessionConfig
from stagefx.show.schema.vision import VisionSettings
from stagefx.vision.projected_people.person_filter import ProjectedPersonFilter
from stagefx.vision.tracking.limb_flow import measure_limb_flow
from stagefx.vision.tracking.tracker import PerformerTracker


class TrackedFrame(NamedTuple):
    """The output of the tracking stage for one frame."""

    index_in_video: int
    at_s: float
    size: tuple[int, int]
    """The decoded width and height in pixels."""
    performers: list[Performer[PixelKeypoints]]
    image: ImageArray | None
    """None for a frame that is read from the tracking cache, unless images are requested."""
    verdict: FrameVerdict
    hidden_numbers: tuple[int, ...] = ()
    """As in `PerformerTracker.hidden_numbers`."""


class TrackingStage:
    """Tracks performers with a show's `settings`. It loads and warms the models of `max_requirements`.

    `person_filter` rejects the people in projected backgrounds.
    """

    def __init__(
        self,
        settings: VisionSettings,
        max_requirements: VisionRequirements,
        person_filter: ProjectedPersonFilter | None = None,
    ) -> None:
        session_config = SessionConfig(settings.provider, settings.threads)
        self._tracker = PerformerTracker(
            settings.performers,
            settings.stage,
            settings.exclude,
            session_config,
            max_requirements,
            person_filter.is_projected if person_filter else None,
        )
        self.provider = self._tracker.provider
        self._previous_image: ImageArray | None = None

    def process_frame(self, frame: ClassifiedFrame, requirements: VisionRequirements) -> TrackedFrame:
        """Track `frame` with `requirements`. Only a fresh frame runs the models and can have performers."""
        performers = []
        hidden_numbers: tuple[int, ...] = ()
        if frame.verdict is FrameVerdict.FRESH:
            performers = self._tracker.track_frame(frame.image, frame.at_s, requirements)
            performers = [self._attach_limb_flow(performer, frame.image) for performer in performers]
            self._previous_image, hidden_numbers = frame.image, tuple(self._tracker.hidden_numbers)
        height, width = frame.image.shape[:2]
        return TrackedFrame(
            frame.sequence_number,
            frame.at_s,
            (width, height),
            performers,
            frame.image,
            frame.verdict,
            hidden_numbers,
        )

    def _attach_limb_flow(
        self, performer: Performer[PixelKeypoints], image: ImageArray
    ) -> Performer[PixelKeypoints]:
        if self._previous_image is None:
            return performer
        flow = measure_limb_flow(self._previous_image, image, performer.keypoints.pixels)
        return replace(performer, keypoints=replace(performer.keypoints, limb_flow=flow))
