"""Finding the labelled files of an examples directory, and estimating the keypoints in each."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

import cv2
import numpy as np

from stagefx.camera.video_reader import VideoReader
from stagefx.core.arrays import FloatArray, ImageArray
from stagefx.core.cpu import count_usable_cores
from stagefx.core.errors import Diagnostic, ErrorCode, StagefxError
from stagefx.core.limits import MAX_NAME_LENGTH
from stagefx.core.observations import PoseKind, VisionRequirements
from stagefx.core.performer import HandKeypoints
from stagefx.core.progress import ProgressCallback, ignore_progress
from stagefx.inference.model_store import fetch_show_models
from stagefx.inference.sessions import SessionConfig
from stagefx.recognition.mudra_features import pack_hand_views
from stagefx.recognition.pose_features import pack_body_keypoints, pack_hand_keypoints
from stagefx.storage.formats.pose_file import NO_POSE_LABEL, PoseExample
from stagefx.storage.media.file_types import is_video
from stagefx.storage.media.images import ImageDecodeError, find_media_files, is_hidden_name, read_image
from stagefx.training.dancer_selection import select_dancer
from stagefx.training.diagnostics import list_damage_warnings
from stagefx.training.video_sampling import sample_video_frames
from stagefx.vision.still_image_estimator import StillImageEstimator

MAX_EXAMPLE_SIDE_PX = 1920
UNREADABLE_VIDEO_REASON = "it is not a video that can be read"


@dataclass(frozen=True)
class ExampleReaderConfig:
    """Tuning values for estimating keypoints in example files."""

    target_frames_per_video: int = 150
    """A long video is sampled more sparsely, so that it gives about this many frames."""


_CONFIG = ExampleReaderConfig()


class KeypointObservation(NamedTuple):
    """The keypoints that were estimated in one image or video frame of the file `path`."""

    path: Path
    values: FloatArray | None
    """The result of `pack_body_keypoints`, or a stack of one or two `pack_hand_keypoints`, clearest first."""
    rejection_reason: str | None = None
    """Why `values` is None or, if it is not, why it may belong to the wrong person."""
    views: FloatArray | None = None
    """For each hand in `values`, the result of `pack_hand_views`."""


def find_labeled_media(examples_directory: Path) -> dict[str, list[Path]]:
    """Return the images and videos under each subdirectory of `examples_directory`, by its name."""
    paths = find_media_files(examples_directory)
    paths_by_label: dict[str, list[Path]] = {
        normalize_label(child.name): []
        for child in sorted(examples_directory.iterdir())
        if child.is_dir() and not is_hidden_name(child.name)
    }
    for path in paths:
        if path.parent != examples_directory:
            paths_by_label[normalize_label(path.relative_to(examples_directory).parts[0])].append(path)
    if not any(paths_by_label[label] for label in paths_by_label.keys() - {NO_POSE_LABEL}):
        raise StagefxError(
            f"{examples_directory} has no examples",
            code=ErrorCode.INSUFFICIENT_DATA,
            remedy=f"give each pose a directory of images or videos, such as {examples_directory / 'tree'}",
        )
    return paths_by_label


def normalize_label(directory_name: str) -> str:
    """Return the label that `directory_name` gives, as a show file spells it."""
    # macOS stores file names decomposed (NFD), whereas a show file has them composed (NFC).
    label = normalize("NFC", directory_name).strip()
    if len(label) > MAX_NAME_LENGTH:
        raise StagefxError(
            f'the name "{label}" is longer than {MAX_NAME_LENGTH} characters',
            code=ErrorCode.LIMIT_EXCEEDED,
            remedy="shorten it",
        )
    return NO_POSE_LABEL if label.lower() == NO_POSE_LABEL else label


def require_examples(
    labels: Iterable[str], examples: Sequence[PoseExample], diagnostics: Sequence[Diagnostic]
) -> None:
    """Raise StagefxError, with `diagnostics` as the explanation, if one of `labels` is not in `examples`."""
    covered_labels = {NO_POSE_LABEL, *(example.name for example in examples)}
    if missing_labels := [f'"{label}"' for label in labels if label not in covered_labels]:
        lines = [f"there is no usable example of {', '.join(missing_labels)}", *map(str, diagnostics)]
        raise StagefxError("\n".join(lines), code=ErrorCode.INSUFFICIENT_DATA)


def list_observations(
    paths: Sequence[Path], kind: PoseKind, progress: ProgressCallback = ignore_progress
) -> list[KeypointObservation]:
    """Return all that `iterate_observations` yields for `paths` and `kind`."""
    return list(iterate_observations(paths, kind, progress))


def iterate_observations(
    paths: Sequence[Path],
    kind: PoseKind,
    progress: ProgressCallback = ignore_progress,
    warnings: list[Diagnostic] | None = None,
    dancer_index: int | None = None,
) -> Iterator[KeypointObservation]:
    """Yield the keypoints of `kind` in `paths`, in order, and append damaged videos to `warnings`.

    An image gives one observation, and a video one for each sampled frame that shows a person. A file
    with no keypoints gives one observation that holds the reason. `dancer_index` is as in
    `select_dancer`.
    """
    if not paths:
        return
    warnings = [] if warnings is None else warnings
    fetch_show_models(progress, VisionRequirements(hands=kind == "hand"))
    # One thread for each file in parallel is faster than all threads on one file at a time.
    cv2.setNumThreads(1)
    estimator = StillImageEstimator(session_config=SessionConfig(thread_count=1))
    estimate_image = partial(_estimate_image, estimator, kind, dancer_index)
    worker_count = count_usable_cores()
    with ThreadPoolExecutor(worker_count) as executor:
        observations_by_file = executor.map(
            lambda path: _estimate_file(estimate_image, path, warnings),
            paths,
            buffersize=2 * worker_count,
        )
        for completed_count, observations in enumerate(observations_by_file, 1):
            yield from observations
            progress("Estimating keypoints", completed_count, len(paths))


def read_example_image(path: Path) -> ImageArray:
    """Return the image file `path` in BGR, downscaled to at most `MAX_EXAMPLE_SIDE_PX`."""
    return np.asarray(cv2.cvtColor(read_image(path, MAX_EXAMPLE_SIDE_PX), cv2.COLOR_RGB2BGR))


def observe_hands(
    estimator: StillImageEstimator, path: Path, image: ImageArray, hands: Sequence[HandKeypoints]
) -> KeypointObservation:
    """Return the observation of `hands` in `image` from the file `path`, with their views by `estimator`."""
    keypoints = np.array([pack_hand_keypoints(hand) for hand in hands])
    views = np.array([pack_hand_views(estimator.estimate_hand_views(image, hand)) for hand in hands])
    return KeypointObservation(path, keypoints, views=views)


def _estimate_file(
    estimate_image: Callable[[Path, ImageArray], KeypointObservation],
    path: Path,
    warnings: list[Diagnostic],
) -> list[KeypointObservation]:
    try:
        if not is_video(path):
            return [estimate_image(path, read_example_image(path))]
        video = VideoReader(path)
    except ImageDecodeError as error:
        return [KeypointObservation(path, None, error.reason)]
    except StagefxError:
        return [KeypointObservation(path, None, UNREADABLE_VIDEO_REASON)]
    observations_by_time = {
        frame.at_s: estimate_image(path, frame.image)
        for frame in sample_video_frames(video, _CONFIG.target_frames_per_video)
    }
    warnings.extend(list_damage_warnings(video))
    # Until the next keyframe, a damaged video shows artifacts of limbs at their earlier positions.
    intact_observations = [
        observation for at_s, observation in observations_by_time.items() if not video.is_damaged_at(at_s)
    ]
    if not intact_observations:
        return [KeypointObservation(path, None, "all of its sampled frames are damaged")]
    detections = [observation for observation in intact_observations if observation.values is not None]
    return detections or intact_observations[:1]


def _estimate_image(
    estimator: StillImageEstimator, kind: PoseKind, dancer_index: int | None, path: Path, image: ImageArray
) -> KeypointObservation:
    if kind == "hand":
        if hands := estimator.estimate_hands(image):
            return observe_hands(estimator, path, image, hands)
        reason = "no hand is seen; gloves, henna, jewellery or blur can hide one"
        return KeypointObservation(path, None, reason)
    if not (people := list(map(pack_body_keypoints, estimator.detect_performers(image)))):
        return KeypointObservation(path, None, "nobody is seen")
    selection = select_dancer(people, dancer_index)
    return KeypointObservation(path, people[selection.person_index], selection.rejection_reason)
