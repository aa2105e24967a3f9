"""Loading `EXAMPLES/<pose>/[<person>/]*` with the crop around each subject, and splitting the dataset."""

import hashlib
import math
import statistics
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from stagefx.camera.video_reader import VideoReader
from stagefx.core.arrays import FloatArray, ImageArray
from stagefx.core.cpu import count_usable_cores
from stagefx.core.errors import ErrorCode, StagefxError
from stagefx.core.normalized_rect import FULL_FRAME, NormalizedRect
from stagefx.core.observations import VisionRequirements
from stagefx.core.progress import ProgressCallback, ignore_progress
from stagefx.inference.model_store import fetch_show_models
from stagefx.inference.sessions import SessionConfig
from stagefx.storage.formats.model_metadata import CnnPart
from stagefx.storage.formats.pose_file import NO_POSE_LABEL
from stagefx.storage.media.file_types import is_video
from stagefx.storage.media.images import find_media_files
from stagefx.storage.result_cache import hash_file
from stagefx.training.cnn.foreground_masks import find_foreground_mask
from stagefx.training.examples import find_labeled_media, read_example_image
from stagefx.training.video_sampling import sample_video_frames
from stagefx.vision.estimators.image_classifier import crop_image
from stagefx.vision.preprocessing.crops import RotatedCrop
from stagefx.vision.preprocessing.subject_crops import (
    compute_enclosing_crop,
    compute_stage_crop,
    extract_patch,
    preprocess_patch,
)
from stagefx.vision.subject_detector import SubjectDetector

EMPTY_STAGE_LABEL = "_empty"
MAX_SAMPLE_COUNT = 30_000
_FINGERPRINT_LENGTH = 16


@dataclass(frozen=True)
class DatasetConfig:
    """Tuning values for loading and splitting a dataset."""

    stored_crop_side_px: int = 224
    """An image is stored at a scale at which its subject's crop is at most this wide."""
    max_stored_side_px: int = 1024
    jpeg_quality: int = 93
    max_detection_offset: float = 0.12
    """A detected crop is replaced by the foreground's if its `RotatedCrop.measure_offset` exceeds this."""
    min_segmented_fraction: float = 0.85
    """Masks are trusted over joints if this fraction of the images has one. Scenery gives false masks."""
    part_sample_count: int = 12
    """The part is inferred from about this many files."""
    min_close_up_ratio: float = 0.4
    """An image is a close-up if a hand's crop exceeds this fraction of its shorter side."""
    segmentation_side_px: int = 216
    """The shorter side at which the foreground is segmented."""
    max_background_count: int = 300
    """Applies separately to images of the empty stage and to projected images."""
    validation_fraction: float = 0.15
    min_people_for_holdout: int = 5
    """With this many people, the validation set consists of whole people."""


_CONFIG = DatasetConfig()


@dataclass(frozen=True)
class LabeledFile:
    """An image or video, with the labels that its directories give it."""

    path: Path
    pose: str
    person: str
    """The name of the directory below the pose's, or empty."""

    def compute_fingerprints(self) -> set[str]:
        """Return digests of the file's content and of `person`, which detect overlap with a training set."""
        digests = [hash_file(self.path)]
        if self.person:
            digests.append(hashlib.sha256(self.person.casefold().encode(errors="replace")).hexdigest())
        return {digest[:_FINGERPRINT_LENGTH] for digest in digests}


@dataclass(frozen=True)
class TrainingSample:
    """One subject in an image or video frame. The pixels are compressed, since a dataset stays in memory."""

    source: LabeledFile
    jpeg: bytes
    """The stage area."""
    mask_png: bytes | None
    """The foreground; None if segmentation failed."""
    crop: RotatedCrop
    """The subject, in the pixels of `jpeg`."""
    is_detected: bool
    """Whether the pose or hand model found the subject."""

    def decode_image(self) -> ImageArray:
        """Return the stage area in BGR."""
        return cv2.imdecode(np.frombuffer(self.jpeg, np.uint8), cv2.IMREAD_COLOR)

    def extract_planes(self, size_px: int, part: CnnPart) -> FloatArray:
        """Return the unaugmented input of a CNN that reads `part` at a width of `size_px`."""
        return preprocess_patch(extract_patch(self.decode_image(), self.crop, size_px), part)

    def decode_mask(self) -> ImageArray | None:
        """Return the foreground mask at the size of the image, if there is one."""
        if self.mask_png is None:
            return None
        return cv2.imdecode(np.frombuffer(self.mask_png, np.uint8), cv2.IMREAD_GRAYSCALE)


@dataclass(frozen=True)
class PoseDataset:
    """Samples of the classes `class_names` and of no pose, cropped to `stage`."""

    class_names: tuple[str, ...]
    samples: tuple[TrainingSample, ...]
    part: CnnPart
    stage: NormalizedRect = FULL_FRAME
    backgrounds: tuple[ImageArray, ...] = ()
    """Images without people, which augmentation composites behind the foregrounds."""
    skip_reasons: tuple[str, ...] = ()

    def get_labels(self) -> list[int]:
        """Return each sample's index in `class_names`, or `len(class_names)` for no pose."""
        labels_by_name = {name: label for label, name in enumerate(self.class_names)}
        return [labels_by_name.get(sample.source.pose, len(labels_by_name)) for sample in self.samples]

    def measure_undetected_fraction(self) -> float:
        """Return the fraction of the samples of a pose in which no subject was detected."""
        return statistics.fmean(
            not sample.is_detected for sample in self.samples if sample.source.pose != NO_POSE_LABEL
        )

    def list_people(self) -> list[str]:
        """Return the sorted names of the people in the samples."""
        return sorted({sample.source.person for sample in self.samples} - {""})

    def select_people(self, people: Sequence[str]) -> PoseDataset:
        """Return the subset with the samples of `people`. An empty name selects samples with no person."""
        samples = tuple(sample for sample in self.samples if sample.source.person in people)
        return replace(self, samples=samples)

    def compute_fingerprints(self) -> set[str]:
        """Return the fingerprints of all the samples' files and people."""
        sources = {sample.source for sample in self.samples}
        return {fingerprint for source in sources for fingerprint in source.compute_fingerprints()}

    def split_for_validation(self) -> tuple[PoseDataset, PoseDataset]:
        """Return the training set and the validation set.

        The validation set holds whole people if there are enough, or else each class's last samples.
        """
        people = self.list_people()
        if len(people) >= _CONFIG.min_people_for_holdout:
            training_count = len(people) - round(len(people) * _CONFIG.validation_fraction)
            training_set = self.select_people(["", *people[:training_count]])
            validation_set = self.select_people(people[training_count:])
            if set(training_set.get_labels()) == set(self.get_labels()) == set(validation_set.get_labels()):
                return training_set, validation_set
        samples_by_pose = defaultdict(list)
        for sample in self.samples:
            samples_by_pose[sample.source.pose].append(sample)
        training_samples, validation_samples = [], []
        for samples in samples_by_pose.values():
            training_count = max(1, len(samples) - math.ceil(len(samples) * _CONFIG.validation_fraction))
            training_samples += samples[:training_count]
            validation_samples += samples[training_count:]
        return (
            replace(self, samples=tuple(training_samples)),
            replace(self, samples=tuple(validation_samples)),
        )


def find_labeled_files(examples_directory: Path) -> list[LabeledFile]:
    """Return each image and video in the subdirectories of `examples_directory`, with its labels."""
    files = []
    for pose, paths in find_labeled_media(examples_directory).items():
        for path in paths:
            _, *subdirectories, _ = path.relative_to(examples_directory).parts
            person = unicodedata.normalize("NFC", subdirectories[0]) if subdirectories else ""
            files.append(LabeledFile(path, pose, person))
    return files


def iterate_stage_images(path: Path, stage: NormalizedRect = FULL_FRAME) -> Iterator[ImageArray]:
    """Yield the region `stage` of the image `path`, or of each sampled frame of the video `path`, in BGR."""
    if is_video(path):
        yield from (crop_image(frame.image, stage) for frame in sample_video_frames(VideoReader(path)))
    else:
        yield crop_image(read_example_image(path), stage)


def load_dataset(
    examples_directory: Path,
    part: CnnPart | None = None,
    stage: NormalizedRect = FULL_FRAME,
    backgrounds_directory: Path | None = None,
    progress: ProgressCallback = ignore_progress,
) -> PoseDataset:
    """Load the region `stage` of the files in `examples_directory`, skipping those that are unreadable.

    `part` is the subject to crop; by default the hand in close-ups of hands, and otherwise the body.
    `backgrounds_directory` holds projected images. Progress is reported to `progress`.
    """
    files = find_labeled_files(examples_directory)
    pose_files = [file for file in files if file.pose != EMPTY_STAGE_LABEL]
    reader = _TolerantImageReader()
    empty_stages = reader.read_backgrounds(
        [file.path for file in files if file.pose == EMPTY_STAGE_LABEL], stage
    )
    projected_images = _read_projected_images(reader, backgrounds_directory) if backgrounds_directory else []
    fetch_show_models(progress, VisionRequirements(hands=True))
    cv2.setNumThreads(1)  # One thread for each image in parallel is faster than all threads on one image.
    detector = SubjectDetector(SessionConfig(thread_count=1))
    if part is None:
        paths = [file.path for file in pose_files if file.pose != NO_POSE_LABEL]
        paths = paths[:: len(paths) // _CONFIG.part_sample_count + 1]
        images = [image for path in paths for image in islice(reader.iterate_images(path, stage), 1)]
        part = _infer_part(detector, images)

    def iterate_labeled_images() -> Iterator[tuple[LabeledFile, ImageArray]]:
        for completed_count, file in enumerate(pose_files):
            progress("Reading examples", completed_count, len(pose_files))
            yield from ((file, image) for image in reader.iterate_images(file.path, stage))

    candidates, worker_count = [], count_usable_cores()
    with ThreadPoolExecutor(worker_count) as executor:
        for image_samples in executor.map(
            lambda entry: _create_samples(entry[0], entry[1], part, detector, empty_stages),
            iterate_labeled_images(),
            buffersize=2 * worker_count,
        ):
            candidates += image_samples
            if len(candidates) > MAX_SAMPLE_COUNT:
                raise StagefxError(
                    f"{examples_directory} holds more than {MAX_SAMPLE_COUNT:,} images and sampled frames",
                    code=ErrorCode.LIMIT_EXCEEDED,
                    remedy="remove some examples, or shorten the videos",
                )
    class_names = sorted(find_labeled_media(examples_directory).keys() - {NO_POSE_LABEL, EMPTY_STAGE_LABEL})
    backgrounds, skip_reasons = tuple(empty_stages + projected_images), tuple(reader.error_messages.values())
    return PoseDataset(
        tuple(class_names), _select_samples(candidates), part, stage, backgrounds, skip_reasons
    )


class _TolerantImageReader:
    """Reads images and video frames, and records each file's error instead of raising it."""

    def __init__(self) -> None:
        self.error_messages: dict[Path, str] = {}

    def iterate_images(self, path: Path, region: NormalizedRect) -> Iterator[ImageArray]:
        """Yield `region` of each image in `path`, up to the first error."""
        try:
            yield from iterate_stage_images(path, region)
        except StagefxError as error:
            self.error_messages[path] = str(error)

    def read_backgrounds(self, paths: Sequence[Path], region: NormalizedRect) -> list[ImageArray]:
        """Return `region` of up to `max_background_count` downscaled images, sampled evenly from `paths`."""
        count_per_file = max(1, _CONFIG.max_background_count // max(1, len(paths)))
        return [
            _downscale_for_segmentation(image)
            for path in paths[:: math.ceil(len(paths) / _CONFIG.max_background_count) or 1]
            for image in islice(self.iterate_images(path, region), count_per_file)
        ]


def _read_projected_images(reader: _TolerantImageReader, directory: Path) -> list[ImageArray]:
    if images := reader.read_backgrounds(find_media_files(directory), FULL_FRAME):
        return images
    raise StagefxError(
        f"{directory} holds no backgrounds that can be read",
        code=ErrorCode.INSUFFICIENT_DATA,
        remedy="give --backgrounds a directory of images or videos",
    )


def _infer_part(detector: SubjectDetector, images: Sequence[ImageArray]) -> CnnPart:
    """Return "hand" if `detector` finds a close-up of a hand in most of `images`, and otherwise "body"."""
    close_up_count = sum(
        any(
            crop.side_px > _CONFIG.min_close_up_ratio * min(image.shape[:2])
            for crop in detector.detect_crops(image, "hand")
        )
        for image in images
    )
    return "hand" if 2 * close_up_count > len(images) else "body"


def _downscale_for_segmentation(image: ImageArray) -> ImageArray:
    scale = min(1, _CONFIG.segmentation_side_px / min(image.shape[:2]))
    return cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)


class _SampleCandidates(NamedTuple):
    """The two versions of a sample, which differ if its joints and its foreground mask disagree."""

    from_mask: TrainingSample
    from_joints: TrainingSample


def _select_samples(candidates: Sequence[_SampleCandidates]) -> tuple[TrainingSample, ...]:
    """Return the samples of `candidates` from their masks if nearly all have one, or else from joints."""
    segmented_count = sum(candidate.from_mask.mask_png is not None for candidate in candidates)
    is_trusted = segmented_count >= _CONFIG.min_segmented_fraction * len(candidates)
    return tuple(from_mask if is_trusted else from_joints for from_mask, from_joints in candidates)


def _create_samples(
    file: LabeledFile,
    image: ImageArray,
    part: CnnPart,
    detector: SubjectDetector,
    empty_stages: Sequence[ImageArray],
) -> list[_SampleCandidates]:
    """Return a sample for each `part` that `detector` finds in `image` of `file`, or one if it finds none.

    The foreground before `empty_stages` or a plain wall gives the crop if nothing is detected, or if the
    joints disagree with it, as they do under a large costume or beside a prop.
    """
    mask = find_foreground_mask(_downscale_for_segmentation(image), empty_stages)
    detected_crops = detector.detect_crops(image, part)
    joint_crops = mask_crops = detected_crops or [compute_stage_crop(image)]
    if mask is not None and (part == "body" or (part == "hand" and not detected_crops)):
        left, top, width, height = np.multiply(cv2.boundingRect(mask), len(image) / len(mask))
        foreground_crop = compute_enclosing_crop(np.array([(left, top), (left + width, top + height)]))
        if not detected_crops:
            joint_crops = mask_crops = [foreground_crop]
        elif foreground_crop.measure_offset(detected_crops[0]) > _CONFIG.max_detection_offset:
            mask_crops = [foreground_crop]
    crop_side_px = min(joint_crops[0].side_px, mask_crops[0].side_px)
    scale = min(
        1, _CONFIG.stored_crop_side_px / crop_side_px, _CONFIG.max_stored_side_px / max(image.shape[:2])
    )
    size = [max(1, round(scale * side_px)) for side_px in image.shape[1::-1]]
    stored_image = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
    jpeg = cv2.imencode(".jpg", stored_image, (cv2.IMWRITE_JPEG_QUALITY, _CONFIG.jpeg_quality))[1].tobytes()
    mask_png = None if mask is None else cv2.imencode(".png", cv2.resize(mask, size))[1].tobytes()

    def create_sample(crop: RotatedCrop, is_masked: bool) -> TrainingSample:
        stored_crop = RotatedCrop(scale * crop.x, scale * crop.y, scale * crop.side_px, crop.rotation_rad)
        return TrainingSample(file, jpeg, mask_png if is_masked else None, stored_crop, bool(detected_crops))

    return [
        _SampleCandidates(create_sample(mask_crop, True), create_sample(joint_crop, joint_crop == mask_crop))
        for mask_crop, joint_crop in zip(mask_crops, joint_crops, strict=True)
    ]
