"""The frame loop that `run`, `doctor`, `rehearse` and the studio share.

Each frame passes through decoding, the health verdict, tracking, recognition and the choreography followers,
and becomes one `FrameObservation`. For a video file, the stages up to tracking are cached.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from stagefx.camera.health_monitor import FrameVerdict
from stagefx.camera.monitored_camera import ClassifiedFrame, MonitoredCamera
from stagefx.choreography.follower_group import FollowerGroup
from stagefx.core.arrays import ImageArray
from stagefx.core.observations import FrameObservation, VisionRequirements
from stagefx.core.performer import Performer, PixelKeypoints
from stagefx.core.progress import ProgressCallback
from stagefx.perception.recognizer import FrameRecognizer
from stagefx.show.schema.vision import VisionSettings
from stagefx.vision.projected_people.person_filter import ProjectedPersonFilter
from stagefx.vision.silhouette_refinement import refine_silhouette
from stagefx.vision.tracking.tracking_stage import TrackedFrame, TrackingStage
from stagefx.vision.tracking.video_tracking import VideoTracker


class ProcessedFrame(NamedTuple):
    """The result of one iteration of the frame loop on a camera."""

    observation: FrameObservation
    image: ImageArray
    """The rotated frame, at its decoded size."""
    verdict: FrameVerdict


class FrameLoop:
    """Turns frames into observations, with the poses in `pose_files` and a show's `settings`.

    `max_requirements` is the most that `requirements` will ever be, and names the choreography followers.
    `person_filter` rejects projected people in a camera's frames; a `VideoTracker` has its own.
    `with_pixels` adds the performer's own image to each silhouette.
    """

    def __init__(
        self,
        pose_files: Sequence[Path],
        settings: VisionSettings,
        max_requirements: VisionRequirements,
        person_filter: ProjectedPersonFilter | None = None,
        with_pixels: bool = False,
    ) -> None:
        self.requirements = max_requirements
        """The optional work to do on the next frame. Another thread may replace it."""
        self.is_paused = False
        """While set, a camera's frames are decoded and classified, but no model runs on them."""
        self.followers = FollowerGroup(pose_files, max_requirements.followers, settings.performers)
        self._settings, self._max_requirements = settings, max_requirements
        self._person_filter, self._with_pixels = person_filter, with_pixels
        self._recognizer = FrameRecognizer(pose_files, settings)
        self._tracking_stage: TrackingStage | None = None
        self._last_evidence = FrameObservation(0.0)

    def load_tracking_models(self) -> str:
        """Load and warm the tracking models before the first frame needs them, and return their provider."""
        return self._get_tracking_stage().provider

    def process_camera(self, camera: MonitoredCamera, timeout_s: float) -> Iterator[ProcessedFrame | None]:
        """Process the latest frame of `camera` repeatedly, until its source ends.

        Yields None if no new frame arrives within `timeout_s`, so that the caller can report or stop.
        """
        while not camera.reader.has_ended:
            if (frame := camera.read_frame(timeout_s, self.requirements)) is None:
                yield None
                continue
            observation = self._process_live_frame(frame)
            yield ProcessedFrame(observation, frame.image, frame.verdict)
            # This follows the yield so that it adds nothing to the observation's latency.
            if frame.verdict.is_evidence:
                camera.update_decode_scale(observation.performers)

    def process_video(
        self, tracker: VideoTracker, progress: ProgressCallback, task: str, with_images: bool = False
    ) -> Iterator[tuple[TrackedFrame, FrameObservation]]:
        """Process every frame of the video of `tracker`, and report to `progress` under the name `task`.

        Cached frames are decoded again only if `with_images` is set or a trained CNN reads them.
        """
        for frame in tracker.iterate_frames(progress, task, with_images or self._recognizer.requires_image):
            yield frame, self._observe_frame(frame)

    def process_image(self, image: ImageArray, at_s: float) -> FrameObservation:
        """Return the observation of `image`, as if the camera had delivered it as a fresh frame at `at_s`."""
        return self._process_live_frame(ClassifiedFrame(0, at_s, image, FrameVerdict.FRESH))

    def _get_tracking_stage(self) -> TrackingStage:
        """Return the tracking stage, creating it on first use, since cached tracking needs no model."""
        if self._tracking_stage is None:
            self._tracking_stage = TrackingStage(self._settings, self._max_requirements, self._person_filter)
        return self._tracking_stage

    def _process_live_frame(self, frame: ClassifiedFrame) -> FrameObservation:
        if self.is_paused:
            height, width = frame.image.shape[:2]
            return FrameObservation(frame.at_s, aspect_ratio=width / height, is_frozen=True)
        figure_filter = self._person_filter.figure_filter if self._person_filter else None
        if figure_filter:
            figure_filter.advance_time(frame.at_s)
        tracked_frame = self._get_tracking_stage().process_frame(frame, self.requirements)
        if figure_filter:
            figure_filter.record_performers(tracked_frame.performers)
        performers = [
            self._refine_silhouette(performer, frame.image) for performer in tracked_frame.performers
        ]
        return self._observe_frame(tracked_frame._replace(performers=performers))

    def _refine_silhouette(
        self, performer: Performer[PixelKeypoints], image: ImageArray
    ) -> Performer[PixelKeypoints]:
        if performer.silhouette is None:
            return performer
        joints = performer.keypoints.normalize_joints().fractions
        return replace(
            performer, silhouette=refine_silhouette(image, performer.silhouette, joints, self._with_pixels)
        )

    def _observe_frame(self, frame: TrackedFrame) -> FrameObservation:
        """Return the observation of `frame`, from recognition and the choreography followers.

        If `frame.verdict.is_evidence` is False, return the previous observation, marked as frozen.
        """
        at_s, aspect_ratio = frame.at_s, frame.size[0] / frame.size[1]
        if not frame.verdict.is_evidence:
            return replace(self._last_evidence, captured_s=at_s, aspect_ratio=aspect_ratio, is_frozen=True)
        if frame.verdict is FrameVerdict.DARK:
            observation = FrameObservation(at_s, aspect_ratio=aspect_ratio)
        else:
            observation = self._recognizer.recognize_performers(
                frame.performers, frame.size, at_s, frame.image
            )
        self._last_evidence = observation = replace(observation, hidden_numbers=frame.hidden_numbers)
        hint = self.requirements.hint
        positions = self.followers.process_frame(observation.performers, aspect_ratio, at_s, hint)
        return replace(observation, positions=positions)
