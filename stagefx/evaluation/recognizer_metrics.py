"""Measuring a pose library or a trained CNN on a test set of labelled images and videos."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from stagefx.core.arrays import FloatArray
from stagefx.core.errors import ErrorCode, StagefxError
from stagefx.core.observations import ACCEPTANCE_THRESHOLD
from stagefx.core.performer import PoseMatch
from stagefx.core.progress import ProgressCallback, ignore_progress
from stagefx.evaluation.prediction import read_static_poses
from stagefx.inference.sessions import DEFAULT_SESSION_CONFIG
from stagefx.recognition.mudra_matcher import ImageMatcher
from stagefx.storage.formats.model_metadata import ModelMetadata, is_cnn_path, read_model_metadata
from stagefx.storage.formats.pose_file import PoseLibrary
from stagefx.training.cnn.dataset import LabeledFile, find_labeled_files, iterate_stage_images
from stagefx.training.examples import iterate_observations
from stagefx.vision.estimators.image_classifier import ImageClassifier

_IDENTICAL_KEYPOINT_TOLERANCE = 1e-3
_MAX_LISTED_ERRORS = 10


@dataclass(frozen=True)
class EvaluationTrial:
    """A recognizer's result for one image or sampled video frame."""

    source: LabeledFile
    match: PoseMatch | None
    """None if no person was detected, which counts as a miss."""
    is_in_training_set: bool
    """The recognizer was trained on this file or on this person."""
    sample_index: int = 0
    """The index among a video's sampled frames."""

    @property
    def accepted_name(self) -> str | None:
        """The predicted pose, or None for unknown."""
        return self.match.name if self.match and self.match.score >= ACCEPTANCE_THRESHOLD else None


@dataclass(frozen=True)
class RecognizerEvaluation:
    """A recognizer's results on a test set."""

    class_names: tuple[str, ...]
    trials: Sequence[EvaluationTrial]
    """Excludes `training_set_trials`."""
    training_set_trials: Sequence[EvaluationTrial]
    metadata: ModelMetadata | None
    """None unless the recognizer is a CNN."""
    notes: Sequence[str]

    def compute_metrics(self, trials: Sequence[EvaluationTrial] | None = None) -> dict[str, float | None]:
        """Return the rates over `trials`, by default `self.trials`. A rate with no relevant trial is None.

        The keys are those of `stagefx evaluate --json`.
        """
        trials = self.trials if trials is None else trials
        positives = [trial for trial in trials if trial.source.pose in self.class_names]
        negatives = [trial for trial in trials if trial.source.pose not in self.class_names]
        outcomes_by_metric = {
            "accuracy": [bool(trial.match and trial.match.name == trial.source.pose) for trial in positives],
            "accepted": [trial.accepted_name == trial.source.pose for trial in positives],
            "wrong": [trial.accepted_name not in (None, trial.source.pose) for trial in positives],
            "false_accepts": [bool(trial.accepted_name) for trial in negatives],
        }
        return {
            metric: float(np.mean(outcomes)) if outcomes else None
            for metric, outcomes in outcomes_by_metric.items()
        }


def evaluate_recognizer(
    recognizer_path: Path, test_directory: Path, progress: ProgressCallback = ignore_progress
) -> RecognizerEvaluation:
    """Run the pose file or CNN `recognizer_path` on `test_directory`, which has a directory for each pose.

    A directory whose name is not one of the recognizer's poses holds negative examples.
    """
    notes: list[str] = []
    if is_cnn_path(recognizer_path):
        metadata = read_model_metadata(recognizer_path)
        class_names = metadata.class_names
        classifier = ImageClassifier(recognizer_path, DEFAULT_SESSION_CONFIG)
        trials = list(_run_cnn_trials(classifier, find_labeled_files(test_directory), notes, progress))
    else:
        metadata, poses = None, read_static_poses(recognizer_path)
        class_names = tuple(poses.thresholds)
        trials = list(_run_keypoint_trials(poses, find_labeled_files(test_directory), notes, progress))
    if not trials:
        lines = [f"nothing in {test_directory} can be read", *notes[:_MAX_LISTED_ERRORS]]
        raise StagefxError("\n".join(lines), code=ErrorCode.INSUFFICIENT_DATA)
    test_trials = [trial for trial in trials if not trial.is_in_training_set]
    if not test_trials:
        raise StagefxError(
            f"{recognizer_path} learned from every picture or person in {test_directory}",
            code=ErrorCode.INSUFFICIENT_DATA,
            remedy="test it on other people",
        )
    test_names = {trial.source.pose for trial in test_trials if not trial.source.pose.startswith("_")}
    if unknown_names := sorted(test_names.difference(class_names)):
        notes.append(f"these were not taught, so the right answer is unknown: {', '.join(unknown_names)}")
    training_set_trials = [trial for trial in trials if trial.is_in_training_set]
    return RecognizerEvaluation(class_names, test_trials, training_set_trials, metadata, notes)


def _run_cnn_trials(
    classifier: ImageClassifier, files: Sequence[LabeledFile], notes: list[str], progress: ProgressCallback
) -> Iterator[EvaluationTrial]:
    training_fingerprints = set(classifier.metadata.fingerprints)
    for completed_count, file in enumerate(files, 1):
        try:
            images = iterate_stage_images(file.path, classifier.metadata.stage_rect)
            results = [classifier.classify_still(image) for image in images]
        except StagefxError as error:
            notes.append(f"skipped {error}")
        else:
            is_in_training_set = not training_fingerprints.isdisjoint(file.compute_fingerprints())
            for sample_index, result in enumerate(results):
                yield EvaluationTrial(
                    file, result.match if result else None, is_in_training_set, sample_index
                )
        progress("Classifying the images", completed_count, len(files))


def _run_keypoint_trials(
    poses: PoseLibrary, files: Sequence[LabeledFile], notes: list[str], progress: ProgressCallback
) -> Iterator[EvaluationTrial]:
    matcher = ImageMatcher(poses)
    files_by_path = {file.path: file for file in files}
    observations = list(iterate_observations(list(files_by_path), poses.part, progress))
    training_keypoints = np.array([_get_first_keypoints(example.values) for example in poses.examples])
    # Estimation is deterministic, so identical keypoints identify a training image under any file name.
    training_paths = {
        path
        for path, keypoints, _, _ in observations
        if keypoints is not None and _contains_keypoints(training_keypoints, _get_first_keypoints(keypoints))
    }
    training_people = {parts[1] for example in poses.examples if len(parts := example.source.split("/")) > 2}
    for path, keypoints, _, views in observations:
        if keypoints is None:
            # An unreadable file is skipped, whereas a readable one with no detection is a miss.
            try:
                next(iterate_stage_images(path), None)
            except StagefxError as error:
                notes.append(f"skipped {error}")
                continue
        file = files_by_path[path]
        match = matcher.match_pose(keypoints, views)
        yield EvaluationTrial(file, match, path in training_paths or file.person in training_people)


def _get_first_keypoints(keypoints: FloatArray) -> FloatArray:
    """Return `keypoints` if it is one body, or its first hand if it is a stack of hands."""
    return keypoints.reshape(-1, *keypoints.shape[-2:])[0]


def _contains_keypoints(candidates: FloatArray, keypoints: FloatArray) -> bool:
    return bool(np.abs(candidates - keypoints).max((1, 2)).min() < _IDENTICAL_KEYPOINT_TOLERANCE)
