"""The additional sections of a recogniser report for a trained image CNN."""

from collections.abc import Mapping
from pathlib import Path

import cv2
import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from stagefx.core.arrays import FloatArray, ImageArray
from stagefx.evaluation.recognizer_metrics import RecognizerEvaluation
from stagefx.inference.sessions import DEFAULT_SESSION_CONFIG
from stagefx.reports.evaluation.recognizer import load_trial_image
from stagefx.reports.html import encode_thumbnail_uri, render_template
from stagefx.reports.plots import render_plot
from stagefx.storage.formats.model_metadata import ModelMetadata
from stagefx.vision.estimators.image_classifier import ImageClassifier
from stagefx.vision.preprocessing.subject_crops import extract_patch

_DISPLAYED_MAP_COUNT = 8
_TILE_WIDTH_PX = 128
_TILE_GAP_PX = 4
_MAX_STRIP_WIDTH_PX = 2000


def render_training_curves(metadata: ModelMetadata) -> Markup:
    """Return the section that plots accuracy and loss by epoch, from the history in `metadata`."""
    training_loss, training_accuracy, validation_loss, validation_accuracy = np.array(metadata.history).T
    return render_template(
        "cnn_training.html",
        is_pretrained=metadata.crops and metadata.crops.architecture == "pretrained",
        pooling=metadata.pooling,
        width_px=metadata.input_width_px,
        height_px=metadata.input_height_px,
        accuracy_plot=_plot_history(100 * training_accuracy, 100 * validation_accuracy, "Accuracy, %"),
        loss_plot=_plot_history(training_loss, validation_loss, "Loss"),
    )


def render_feature_maps(
    model_path: Path, metadata: ModelMetadata, evaluation: RecognizerEvaluation
) -> Markup:
    """Return the section with the feature maps of `model_path` for the top-scoring trial of `evaluation`.

    `metadata` gives the model's format.
    """
    best_trial = max(evaluation.trials, key=lambda trial: trial.match.score if trial.match else 0)
    image = load_trial_image(best_trial, evaluation)
    classifier = ImageClassifier(model_path, DEFAULT_SESSION_CONFIG)
    _, crop = classifier.classify_still(image) or classifier.classify_stage(image)
    patch = extract_patch(image, crop, _TILE_WIDTH_PX) if metadata.crops else image
    layers = [
        (encode_thumbnail_uri(_tile_feature_maps(patch, output), _MAX_STRIP_WIDTH_PX), len(output))
        for output in classifier.run_model(image, crop)
        if output.ndim == 3
    ]
    return render_template("cnn_feature_maps.html", layers=layers, displayed_count=_DISPLAYED_MAP_COUNT)


def render_comparisons(
    accuracy_by_method: Mapping[str, float], accuracy_by_person_count: Mapping[int, float]
) -> Markup:
    """Return the section that plots `accuracy_by_method` and, unless empty, `accuracy_by_person_count`."""

    def draw_method_bars(axes: Axes) -> None:
        bars = axes.barh(
            list(accuracy_by_method), [100 * accuracy for accuracy in accuracy_by_method.values()]
        )
        axes.bar_label(bars, fmt="%.1f", padding=3)
        axes.set(xlabel="Accuracy, %", xlim=(0, 110))
        axes.invert_yaxis()

    def draw_learning_curve(axes: Axes) -> None:
        person_counts = list(accuracy_by_person_count)
        axes.plot(
            person_counts, [100 * accuracy for accuracy in accuracy_by_person_count.values()], marker="o"
        )
        axes.set(xlabel="People trained on", ylabel="Accuracy, %", ylim=(0, 102), xticks=person_counts)

    plots = [render_plot(draw_method_bars)]
    if accuracy_by_person_count:
        plots.append(render_plot(draw_learning_curve))
    return render_template("cnn_comparisons.html", plots=plots)


def _plot_history(training_values: FloatArray, validation_values: FloatArray, y_label: str) -> str:
    def draw_curves(axes: Axes) -> None:
        epochs = np.arange(1, len(training_values) + 1)
        axes.plot(epochs, training_values, label="Training")
        axes.plot(epochs, validation_values, label="Validation")
        axes.set(xlabel="Epoch", ylabel=y_label, ylim=(0, None))
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.legend()

    return render_plot(draw_curves)


def _tile_feature_maps(image: ImageArray, feature_maps: FloatArray) -> ImageArray:
    """Return a BGR strip of the input `image` followed by the `feature_maps` with the highest variance."""
    selected = feature_maps[np.argsort(-feature_maps.std((1, 2)))[:_DISPLAYED_MAP_COUNT]]
    normalized = (255 * selected / selected.max((1, 2), keepdims=True).clip(1e-6)).astype(np.uint8)
    tile_size = _TILE_WIDTH_PX, round(_TILE_WIDTH_PX * image.shape[0] / image.shape[1])
    tiles = [image, *(cv2.applyColorMap(feature_map, cv2.COLORMAP_MAGMA) for feature_map in normalized)]
    tiles = [cv2.resize(tile, tile_size, interpolation=cv2.INTER_NEAREST) for tile in tiles]
    return np.hstack(
        [np.pad(tile, ((0, 0), (0, _TILE_GAP_PX), (0, 0)), constant_values=255) for tile in tiles]
    )
