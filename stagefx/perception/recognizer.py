"""The recognition stage of the frame loop: from tracked performers to their pose matches."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from stagefx.core.arrays import ImageArray
from stagefx.core.normalized_rect import FULL_FRAME
from stagefx.core.observations import FrameClassification, FrameObservation
from stagefx.core.performer import Performer, PixelKeypoints, PoseMatch
from stagefx.inference.sessions import SessionConfig
from stagefx.recognition.body_matchers import create_body_matchers
from stagefx.recognition.mudra_features import pack_hand_views
from stagefx.recognition.mudra_matcher import MudraMatcher
from stagefx.recognition.pose_features import pack_hand_keypoints
from stagefx.show.schema.vision import VisionSettings
from stagefx.storage.formats.model_metadata import is_cnn_path
from stagefx.storage.formats.pose_file import read_pose_files
from stagefx.vision.estimators.hands import MIN_HAND_PRESENCE
from stagefx.vision.estimators.image_classifier import ImageClassifier, crop_image
from stagefx.vision.preprocessing.subject_crops import estimate_floor_y

_NOMINAL_HEIGHT_PX = 720


class FrameRecognizer:
    """Matches tracked performers against the poses, mudras, movements and trained CNNs in `pose_files`."""

    def __init__(self, pose_files: Sequence[Path], settings: VisionSettings) -> None:
        session_config = SessionConfig(settings.provider, settings.threads)
        self._stage, self._excluded_areas = settings.stage, settings.exclude
        self._classifiers = [
            ImageClassifier(path, session_config) for path in pose_files if is_cnn_path(path)
        ]
        keypoint_files = [path for path in pose_files if not is_cnn_path(path)]
        self._body_matchers = create_body_matchers(keypoint_files)
        hand_libraries = read_pose_files(keypoint_files, "hand")
        self._mudra_matcher = MudraMatcher(*hand_libraries) if hand_libraries else None

    @property
    def requires_image(self) -> bool:
        """Whether a trained CNN is loaded, which reads pixels rather than keypoints."""
        return bool(self._classifiers)

    def recognize_performers(
        self,
        performers: Sequence[Performer[PixelKeypoints]],
        size: Sequence[int],
        at_s: float,
        image: ImageArray | None,
    ) -> FrameObservation:
        """Return the observation of `performers` at `at_s`, in a frame of `size` (width, height).

        Only a trained CNN needs `image`.
        """
        # Movement features compare positions across frames, whose size changes with the decode scale.
        rescaled = [_scale_keypoints(performer, _NOMINAL_HEIGHT_PX / size[1]) for performer in performers]
        results = [matcher.match_performers(rescaled, at_s) for matcher in self._body_matchers]
        recognized = tuple(self._attach_matches(performer, results, image) for performer in performers)
        classification = None if image is None else self._classify_stage(image, bool(performers))
        return FrameObservation(at_s, recognized, classification, aspect_ratio=size[0] / size[1])

    def _attach_matches(
        self,
        performer: Performer[PixelKeypoints],
        results: Sequence[dict[int, PoseMatch]],
        image: ImageArray | None,
    ) -> Performer:
        """Return `performer` with normalised keypoints, its `results`, and its matches in `image`."""
        track_id = performer.track_id
        body_matches = [matches[track_id] for matches in results if track_id in matches]
        cnn_matches = [
            match
            for classifier in self._classifiers
            if image is not None and classifier.metadata.part != "stage"
            for match in classifier.classify_performer(image, performer.keypoints)
        ]
        return Performer(
            performer.number,
            track_id,
            performer.position,
            performer.keypoints.normalize_joints(),
            (*body_matches, *self._match_mudras(performer.keypoints), *cnn_matches),
            performer.silhouette,
        )

    def _match_mudras(self, keypoints: PixelKeypoints) -> list[PoseMatch]:
        hands = {
            side: hand for side, hand in keypoints.hands.items() if hand.presence_score >= MIN_HAND_PRESENCE
        }
        if not (self._mudra_matcher and hands):
            return []
        matches = self._mudra_matcher.match_hands(
            [pack_hand_keypoints(hand) for hand in hands.values()],
            [pack_hand_views([hand]) for hand in hands.values()],
        )
        return [replace(match, hand=side) for side, match in zip(hands, matches, strict=True)]

    def _classify_stage(self, image: ImageArray, has_performers: bool) -> FrameClassification | None:
        """Return the results in `image` that belong to no tracked performer, if there are any.

        A CNN of the whole stage always has one. Another CNN may search the stage unless `has_performers`.
        """
        stage, matches = self._stage, []
        position = (stage.left + stage.right) / 2, stage.bottom
        searches = []
        for classifier in self._classifiers:
            if classifier.metadata.part == "stage":
                area = classifier.metadata.stage_rect if stage == FULL_FRAME else stage
                matches.append(classifier.classify_stage(crop_image(image, area)).match)
            elif classifier.searches_stage and not has_performers:
                searches.append(_search_stage(classifier, image))
        searches = [search for search in searches if self._is_on_stage(*search[1])]
        if searches:
            _, position = max(searches, key=lambda search: search[0].score)
            matches += [match for match, _ in searches]
        return FrameClassification(position, tuple(matches)) if matches else None

    def _is_on_stage(self, x: float, y: float) -> bool:
        is_excluded = any(area.contains_point(x, y) for area in self._excluded_areas)
        return self._stage.contains_point(x, y) and not is_excluded


def _search_stage(classifier: ImageClassifier, image: ImageArray) -> tuple[PoseMatch, tuple[float, float]]:
    """Return the match of the subject that `classifier` locates in `image`, and its floor position.

    The search covers the CNN's own stage area, since the show's may mark only the floor.
    """
    area, (height, width) = classifier.metadata.stage_rect, image.shape[:2]
    match, crop = classifier.classify_stage(crop_image(image, area))
    return match, (area.left + crop.x / width, area.top + estimate_floor_y(crop) / height)


def _scale_keypoints(performer: Performer[PixelKeypoints], scale: float) -> Performer[PixelKeypoints]:
    pixels = performer.keypoints.pixels * (scale, scale, 1)
    width, height = performer.keypoints.frame_size
    frame_size = round(width * scale), round(height * scale)
    return replace(performer, keypoints=replace(performer.keypoints, pixels=pixels, frame_size=frame_size))
