"""The baselines of Kishore et al., each trained on one training set and measured on one test set."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, override

import cv2
import numpy as np
from sklearn.ensemble import AdaBoostClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from torch import Tensor, nn

from stagefx.core.arrays import FloatArray, ImageArray
from stagefx.core.errors import ErrorCode, StagefxError
from stagefx.core.progress import ProgressCallback, ignore_progress
from stagefx.storage.formats.model_metadata import CnnArchitecture, ModelMetadata, PoolingMethod
from stagefx.training.cnn.config import TrainingConfig
from stagefx.training.cnn.dataset import PoseDataset, TrainingSample, load_dataset
from stagefx.training.cnn.model import BoxHead, CropNetwork, NetworkOutput, standardize_channels
from stagefx.training.cnn.pipeline import validate_dataset
from stagefx.training.cnn.preparation import create_view_settings, prepare_training
from stagefx.training.cnn.training_loop import compute_logits, fit_model
from stagefx.vision.preprocessing.subject_crops import extract_patch

_LENET_INPUT_SIDE_PX = 32
_PRETRAINED_METHOD_NAME = "CNN, pretrained backbone"

type BaselineMethod = Callable[[PoseDataset, PoseDataset, TrainingConfig], FloatArray]
"""Takes a training set and a test set, and returns each test sample's score for each label."""


@dataclass(frozen=True)
class HogBaselineConfig:
    """The hyperparameters of the HOG features and of the classifiers that read them."""

    input_side_px: int = 64
    cell_side_px: int = 8
    orientation_count: int = 9
    svm_regularization: float = 10
    """The parameter C."""
    tree_depth: int = 5
    tree_count: int = 300
    hidden_unit_count: int = 128
    max_mlp_iterations: int = 1000


_CONFIG = HogBaselineConfig()


class BaselineComparison(NamedTuple):
    """Accuracy on the test set's samples of a pose."""

    accuracy_by_method: dict[str, float]
    accuracy_by_person_count: dict[int, float]
    """For the CNN, by the number of people in its training set. Empty if the examples name no people."""


class LeNet(CropNetwork):
    """LeNet-5 at its original input size, with ReLU and max pooling."""

    def __init__(self, class_count: int) -> None:
        super().__init__()
        self.convolutions = nn.Sequential(
            nn.AdaptiveAvgPool2d(_LENET_INPUT_SIDE_PX),
            *(nn.Conv2d(3, 6, 5), nn.ReLU(), nn.MaxPool2d(2)),
            *(nn.Conv2d(6, 16, 5), nn.ReLU(), nn.MaxPool2d(2)),
        )
        self.classifier = nn.Sequential(
            nn.Linear(400, 120), nn.ReLU(), nn.Linear(120, 84), nn.ReLU(), nn.Linear(84, 2 * class_count)
        )
        self.box_head = BoxHead(16, 5)

    @override
    def forward(self, images: Tensor) -> NetworkOutput:
        feature_maps = self.convolutions(standardize_channels(images))
        cell_logits, cell_boxes = self.box_head(feature_maps)
        return NetworkOutput(
            self.classifier(feature_maps.flatten(1)), cell_logits, cell_boxes, [feature_maps]
        )


def compute_hog_features(image: ImageArray) -> FloatArray:
    """Return the locally normalised histograms of oriented gradients of the BGR `image`, flattened."""
    cell_px, orientation_count = _CONFIG.cell_side_px, _CONFIG.orientation_count
    gray = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY).astype(np.float32)
    magnitudes, angles_rad = cv2.cartToPolar(cv2.Sobel(gray, -1, 1, 0), cv2.Sobel(gray, -1, 0, 1))
    bins = (angles_rad / np.pi * orientation_count).astype(int) % orientation_count
    votes = magnitudes[..., None] * (bins[..., None] == np.arange(orientation_count))
    histograms = votes.reshape(len(gray) // cell_px, cell_px, -1, cell_px, orientation_count).sum((1, 3))
    block_norms = np.sqrt(cv2.boxFilter(np.square(histograms).sum(2), -1, (3, 3)))
    return np.sqrt(histograms / (block_norms[..., None] + cell_px**2)).ravel()


def _run_neural_baseline(
    training_set: PoseDataset, test_set: PoseDataset, config: TrainingConfig, is_lenet: bool = False
) -> FloatArray:
    model, source = prepare_training(training_set, create_view_settings(training_set, config), config)
    if is_lenet:
        model = LeNet(len(training_set.class_names) + 1)
    # No threshold is calibrated, so nothing is held out and every method is trained on every sample.
    fit_model(model, source, replace(training_set, samples=training_set.samples[:1]), config)
    return compute_logits(model, source.prepare_inputs(test_set)).numpy()


def _create_cnn_method(
    architecture: CnnArchitecture, pooling: PoolingMethod = "stochastic", is_lenet: bool = False
) -> BaselineMethod:
    return lambda training_set, test_set, config: _run_neural_baseline(
        training_set, test_set, replace(config, architecture=architecture, pooling=pooling), is_lenet
    )


def _compute_sample_hog(sample: TrainingSample) -> FloatArray:
    return compute_hog_features(extract_patch(sample.decode_image(), sample.crop, _CONFIG.input_side_px))


def _run_hog_baseline(
    create_classifier: Callable[[], Any],
    training_set: PoseDataset,
    test_set: PoseDataset,
    config: TrainingConfig,
) -> FloatArray:
    class_count = len(training_set.class_names)
    positives = [
        (_compute_sample_hog(sample), label)
        for sample, label in zip(training_set.samples, training_set.get_labels(), strict=True)
        if label < class_count
    ]
    classifier = create_classifier().set_params(random_state=config.seed).fit(*zip(*positives, strict=True))
    predicted_labels = classifier.predict([_compute_sample_hog(sample) for sample in test_set.samples])
    return np.eye(class_count + 1)[predicted_labels]


def _create_adaboost() -> AdaBoostClassifier:
    tree = DecisionTreeClassifier(max_depth=_CONFIG.tree_depth, max_features="sqrt")
    return AdaBoostClassifier(tree, n_estimators=_CONFIG.tree_count)


def _create_mlp() -> MLPClassifier:
    return MLPClassifier((_CONFIG.hidden_unit_count,), max_iter=_CONFIG.max_mlp_iterations)


BASELINE_METHODS: dict[str, BaselineMethod] = {
    _PRETRAINED_METHOD_NAME: _create_cnn_method("pretrained"),
    "CNN, stochastic pooling": _create_cnn_method("paper", "stochastic"),
    "CNN, max pooling": _create_cnn_method("paper", "max"),
    "CNN, mean pooling": _create_cnn_method("paper", "mean"),
    "LeNet-5": _create_cnn_method("paper", is_lenet=True),
    "SVM on HOG": partial(_run_hog_baseline, partial(SVC, C=_CONFIG.svm_regularization)),
    "AdaBoost on HOG": partial(_run_hog_baseline, _create_adaboost),
    "Plain ANN on HOG": partial(_run_hog_baseline, _create_mlp),
}
"""The keys are public: `stagefx evaluate --compare --json` prints them."""


def measure_accuracy(
    method: BaselineMethod, training_set: PoseDataset, test_set: PoseDataset, config: TrainingConfig
) -> float:
    """Train `method` on `training_set` with `config`, and return its accuracy on the poses of `test_set`.

    As in the paper, the prediction is always a pose and never "unknown".
    """
    expected_labels = np.array(test_set.get_labels())
    predicted_labels = method(training_set, test_set, config)[:, :-1].argmax(1)
    return float(
        (predicted_labels == expected_labels)[expected_labels < len(training_set.class_names)].mean()
    )


def compare_baselines(
    training_set: PoseDataset,
    test_set: PoseDataset,
    config: TrainingConfig,
    progress: ProgressCallback = ignore_progress,
) -> BaselineComparison:
    """Measure on `test_set` every baseline, and the CNN trained on subsets of `training_set`'s people.

    The CNN trains with `config`, and reports to `progress`.
    """
    people = training_set.list_people()
    # The paper trains on 1, 5 and 8 of its dancers.
    person_counts = sorted({1, (len(people) + 3) // 4, (len(people) + 1) // 2} & set(range(1, len(people))))
    cnn_name = f"CNN, {config.pooling} pooling" if config.architecture == "paper" else _PRETRAINED_METHOD_NAME
    runs = [(method, training_set) for method in BASELINE_METHODS.values()]
    runs += [
        (BASELINE_METHODS[cnn_name], training_set.select_people(people[:count])) for count in person_counts
    ]
    accuracies = []
    for completed_count, (method, subset) in enumerate(runs):
        progress("Comparing methods", completed_count, len(runs))
        accuracies.append(measure_accuracy(method, subset, test_set, config))
    accuracy_by_method = dict(zip(BASELINE_METHODS, accuracies, strict=False))
    accuracy_by_person_count = dict(zip(person_counts, accuracies[len(BASELINE_METHODS) :], strict=True))
    if person_counts:
        accuracy_by_person_count[len(people)] = accuracy_by_method[cnn_name]
    return BaselineComparison(accuracy_by_method, accuracy_by_person_count)


def compare_baselines_on_directories(
    metadata: ModelMetadata,
    training_directory: Path,
    test_directory: Path,
    progress: ProgressCallback = ignore_progress,
) -> BaselineComparison:
    """Compare the baselines on the part, and with the pooling and epoch count, that `metadata` records.

    Files and people of `test_directory` that are also in `training_directory` are excluded.
    """
    training_set, test_set = (
        load_dataset(directory, metadata.part, metadata.stage_rect, progress=progress)
        for directory in (training_directory, test_directory)
    )
    architecture = metadata.crops.architecture if metadata.crops else "paper"
    config = TrainingConfig(architecture, metadata.pooling, len(metadata.history), searches_stage=False)
    validate_dataset(training_set, config)
    training_fingerprints = training_set.compute_fingerprints()
    test_sources = {
        source
        for source in {sample.source for sample in test_set.samples}
        if source.pose in training_set.class_names
        and training_fingerprints.isdisjoint(source.compute_fingerprints())
    }
    test_samples = tuple(sample for sample in test_set.samples if sample.source in test_sources)
    if len(training_set.class_names) < 2 or not test_samples:
        raise StagefxError(
            f"to compare, {training_directory} needs two or more poses,"
            f" and {test_directory} needs other images of them",
            code=ErrorCode.INSUFFICIENT_DATA,
        )
    return compare_baselines(training_set, replace(training_set, samples=test_samples), config, progress)
