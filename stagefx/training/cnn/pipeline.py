"""Training the image CNN end to end: dataset checks, fitting, threshold calibration and export."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from stagefx.core.arrays import FloatArray
from stagefx.core.errors import Diagnostic, ErrorCode, StagefxError
from stagefx.core.progress import ProgressCallback, ignore_progress
from stagefx.storage.formats.model_metadata import CropSettings, ModelMetadata, get_checkpoint_path
from stagefx.storage.formats.pose_file import NO_POSE_LABEL
from stagefx.training.cnn.augmentation import ViewSettings
from stagefx.training.cnn.config import TrainingConfig
from stagefx.training.cnn.dataset import EMPTY_STAGE_LABEL, PoseDataset
from stagefx.training.cnn.onnx_export import export_onnx
from stagefx.training.cnn.preparation import create_view_settings, prepare_training
from stagefx.training.cnn.training_loop import FitResult, compute_logits, fit_model

_MIN_SAMPLES_PER_CLASS = 2
"""One for the training set and one for the validation set."""
_EXPORT_TEST_IMAGE_COUNT = 16


@dataclass(frozen=True)
class CnnQualityConfig:
    """The targets of threshold calibration, and the limits beyond which a run gets a warning."""

    threshold_range: tuple[float, float] = (0.6, 0.9)
    false_reject_rate: float = 0.05
    """The fraction of correctly classified validation samples that the threshold may reject."""
    max_threshold_from_positives: float = 0.75
    """With negative samples, the limit on the threshold from `false_reject_rate`.

    Validation samples resemble the training set, so their confidence is higher than that of a performance.
    """
    false_accept_rate: float = 0.02
    """The fraction of negative validation samples that the threshold may accept."""
    recommended_samples_per_class: int = 30
    max_unsegmented_fraction: float = 0.25
    """The limit on the fraction of samples whose background cannot be swapped."""
    min_validation_accuracy: float = 0.9


_CONFIG = CnnQualityConfig()


@dataclass(frozen=True)
class TrainingResult:
    """The outcome of `train_cnn`."""

    metadata: ModelMetadata
    validation_sample_count: int
    export_difference: float
    """The largest difference between the confidences of torch and of ONNX Runtime."""
    notes: tuple[str, ...]


def validate_dataset(dataset: PoseDataset, config: TrainingConfig) -> list[Diagnostic]:
    """Return the warnings to show before training on `dataset` with `config`. Raise if it is unusable."""
    sample_counts = Counter(sample.source.pose for sample in dataset.samples)
    _require_trainable_classes(dataset.class_names, sample_counts)
    diagnostics = []
    recommended_count = _CONFIG.recommended_samples_per_class
    if names := tuple(name for name in dataset.class_names if sample_counts[name] < recommended_count):
        listing = ", ".join(f"{name} ({sample_counts[name]})" for name in names)
        message = f"a CNN needs {recommended_count} or more images of a pose: {listing}"
        diagnostics.append(Diagnostic("too_few_examples", message, names=names))
    if not sample_counts[NO_POSE_LABEL]:
        message = "there are no negative examples, so other shapes will often pass for a pose"
        remedy = f"add the rest of the dance in {NO_POSE_LABEL}/"
        diagnostics.append(Diagnostic("no_negative_examples", message, remedy))
    unsegmented_count = sum(sample.mask_png is None for sample in dataset.samples)
    max_unsegmented_count = _CONFIG.max_unsegmented_fraction * len(dataset.samples)
    if config.swap_backgrounds and unsegmented_count > max_unsegmented_count:
        message = (
            f"the background of {unsegmented_count} of {len(dataset.samples)} images cannot be swapped,"
            " so a projection may mislead the CNN"
        )
        remedy = f"add the empty stage, from the same camera, in {EMPTY_STAGE_LABEL}/, or use a plain wall"
        diagnostics.append(Diagnostic("unsegmented_examples", message, remedy))
    return diagnostics


def _require_trainable_classes(class_names: tuple[str, ...], sample_counts: Counter[str]) -> None:
    if not class_names:
        raise StagefxError(
            "there is no pose to learn",
            code=ErrorCode.INSUFFICIENT_DATA,
            remedy="give each pose a directory of examples",
        )
    if names := [name for name in class_names if sample_counts[name] < _MIN_SAMPLES_PER_CLASS]:
        raise StagefxError(
            f"these poses have fewer than {_MIN_SAMPLES_PER_CLASS} readable images: {', '.join(names)}",
            code=ErrorCode.INSUFFICIENT_DATA,
            remedy="give each a video or several images",
        )
    if len(class_names) == 1 and not sample_counts[NO_POSE_LABEL]:
        raise StagefxError(
            f'"{class_names[0]}" is the only pose, so there is nothing to distinguish it from',
            code=ErrorCode.INSUFFICIENT_DATA,
            remedy=f"add the rest of the dance in {NO_POSE_LABEL}/",
        )


def train_cnn(
    dataset: PoseDataset,
    output_path: Path,
    config: TrainingConfig,
    progress: ProgressCallback = ignore_progress,
) -> TrainingResult:
    """Train a CNN on `dataset` with `config`, and write it to `output_path`.

    A checkpoint stays beside `output_path` until that is written, and an identical call resumes from it.
    Progress is reported to `progress`.
    """
    training_set, validation_set = dataset.split_for_validation()
    checkpoint_path = get_checkpoint_path(output_path)
    settings = create_view_settings(training_set, config)
    model, source = prepare_training(training_set, settings, config, progress)
    fit_result = fit_model(model, source, validation_set, config, checkpoint_path, progress)
    confidences = compute_logits(model, source.prepare_inputs(validation_set)).softmax(1)[:, :-1].numpy()
    metadata = ModelMetadata(
        class_names=dataset.class_names,
        threshold=calibrate_threshold(confidences, validation_set.get_labels()),
        input_width_px=settings.size_px,
        input_height_px=settings.size_px,
        stage_rect=dataset.stage,
        pooling=config.pooling,
        history=fit_result.history,
        fingerprints=tuple(sorted(dataset.compute_fingerprints())),
        crops=CropSettings(dataset.part, config.architecture, settings.searches_stage),
    )
    validation_count = len(validation_set.samples)
    test_samples = validation_set.samples[:: validation_count // _EXPORT_TEST_IMAGE_COUNT + 1]
    test_planes = [sample.extract_planes(settings.size_px, dataset.part) for sample in test_samples]
    export_difference = export_onnx(model, source.backbone, metadata, test_planes, output_path)
    checkpoint_path.unlink(missing_ok=True)
    notes = _format_notes(fit_result, dataset, settings, config)
    return TrainingResult(metadata, validation_count, export_difference, notes)


def _format_notes(
    fit_result: FitResult, dataset: PoseDataset, settings: ViewSettings, config: TrainingConfig
) -> tuple[str, ...]:
    notes = []
    if fit_result.resumed_epoch:
        notes.append(f"resumed after epoch {fit_result.resumed_epoch}")
    if settings.sided_names and not config.is_sided:
        names = ", ".join(settings.sided_names)
        notes.append(f"these look alike in a mirror, so each keeps its own side: {names}")
    if settings.searches_stage and dataset.part != "stage":
        notes.append(
            f"while nobody is tracked, this CNN searches the stage area for the {dataset.part};"
            " --no-search prevents that"
        )
    if fit_result.history[-1].validation_accuracy < _CONFIG.min_validation_accuracy:
        notes.append("this is too inaccurate for a show: add examples, or remove poses that look alike")
    return tuple(notes)


def calibrate_threshold(confidences: FloatArray, labels: list[int]) -> float:
    """Return the acceptance threshold for the validation set's `confidences` and `labels`.

    Where the false-reject and false-accept targets conflict, the higher threshold applies, because a
    wrong cue is worse than a missed one.
    """
    top_scores, expected_labels = confidences.max(1), np.array(labels)
    correct_scores = top_scores[confidences.argmax(1) == expected_labels]
    negative_scores = top_scores[expected_labels == confidences.shape[1]]
    threshold = float(np.quantile(correct_scores, _CONFIG.false_reject_rate)) if correct_scores.size else 1.0
    if negative_scores.size:
        threshold = max(
            min(threshold, _CONFIG.max_threshold_from_positives),
            float(np.quantile(negative_scores, 1 - _CONFIG.false_accept_rate)),
        )
    return float(np.clip(threshold, *_CONFIG.threshold_range))
