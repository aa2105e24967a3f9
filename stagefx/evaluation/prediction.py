"""Classifying still images with a pose library or a trained CNN."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from stagefx.core.errors import ErrorCode, StagefxError
from stagefx.core.performer import PoseMatch
from stagefx.core.progress import ProgressCallback, ignore_progress
from stagefx.inference.sessions import DEFAULT_SESSION_CONFIG
from stagefx.recognition.mudra_matcher import ImageMatcher
from stagefx.storage.formats.model_metadata import is_cnn_path
from stagefx.storage.formats.pose_file import PoseLibrary, read_pose_file
from stagefx.storage.media.file_types import IMAGE_SUFFIXES, is_video
from stagefx.storage.media.images import ImageDecodeError, find_media_files
from stagefx.training.examples import iterate_observations, read_example_image
from stagefx.vision.estimators.image_classifier import ImageClassifier, crop_image


class ImagePrediction(NamedTuple):
    """The best match for the image `path`, or None with the reason why there is none."""

    path: Path
    match: PoseMatch | None
    rejection_reason: str | None = None


def find_image_files(paths: Sequence[Path]) -> list[Path]:
    """Return the files among `paths`, and the images under its directories. A video is an error."""
    image_paths = []
    for path in paths:
        if path.is_file() and is_video(path):
            raise StagefxError(
                f"{path} is a video",
                code=ErrorCode.UNSUPPORTED_FORMAT,
                remedy="use `stagefx rehearse` to play a show against one",
            )
        matches = [path] if path.is_file() else find_media_files(path, IMAGE_SUFFIXES)
        if not matches:
            raise StagefxError(
                f"{path} holds no photos",
                code=ErrorCode.INSUFFICIENT_DATA,
                remedy="give image files, or a directory that holds some",
            )
        image_paths += matches
    return image_paths


def read_static_poses(path: Path) -> PoseLibrary:
    """Return the pose library in `path`. Raise StagefxError if it is of a kind that needs a video."""
    poses = read_pose_file(path)
    if poses.part in ("movement", "choreography"):
        content = "movements" if poses.part == "movement" else "a choreography"
        raise StagefxError(
            f"{path} holds {content}, which no photo can show",
            code=ErrorCode.UNSUPPORTED_FORMAT,
            remedy="use `stagefx rehearse` with a recording",
        )
    return poses


def predict_poses(
    recognizer_path: Path, image_paths: Sequence[Path], progress: ProgressCallback = ignore_progress
) -> Iterator[ImagePrediction]:
    """Yield a prediction for each of `image_paths`, from the pose file or CNN `recognizer_path`."""
    if is_cnn_path(recognizer_path):
        yield from _predict_with_cnn(ImageClassifier(recognizer_path, DEFAULT_SESSION_CONFIG), image_paths)
        return
    poses = read_static_poses(recognizer_path)
    matcher = ImageMatcher(poses)
    for path, keypoints, rejection_reason, views in iterate_observations(image_paths, poses.part, progress):
        yield ImagePrediction(path, matcher.match_pose(keypoints, views), rejection_reason)


def _predict_with_cnn(classifier: ImageClassifier, image_paths: Sequence[Path]) -> Iterator[ImagePrediction]:
    for path in image_paths:
        try:
            image = crop_image(read_example_image(path), classifier.metadata.stage_rect)
        except ImageDecodeError as error:
            yield ImagePrediction(path, None, error.reason)
        else:
            result = classifier.classify_still(image)
            reason = "no hand is seen" if classifier.metadata.part == "hand" else "nobody is seen"
            yield ImagePrediction(path, result.match) if result else ImagePrediction(path, None, reason)
