"""The recogniser report: accuracy, the confusion matrix, score distributions and the worst errors."""

from collections import Counter
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes

from stagefx.core.arrays import ImageArray
from stagefx.core.normalized_rect import FULL_FRAME
from stagefx.core.observations import ACCEPTANCE_THRESHOLD
from stagefx.evaluation.recognizer_metrics import EvaluationTrial, RecognizerEvaluation
from stagefx.reports.html import HeadlineMetric, StatusBadge, Tone, encode_thumbnail_uri, write_page
from stagefx.reports.plots import draw_heat_map, render_plot
from stagefx.training.cnn.dataset import iterate_stage_images

METRIC_LABELS = {
    "accuracy": ("Accuracy", "the nearest pose is the right one"),
    "accepted": ("Would fire", "right, and sure enough"),
    "wrong": ("Wrong pose fires", "taken for another pose"),
    "false_accepts": ("False accepts", "of pictures of no taught pose"),
}
"""The label and description of each metric."""

_MAX_ERROR_EXAMPLES = 18
_MAX_MATRIX_CLASSES = 30
_MAX_SAFE_ERROR_RATE = 0.03
_HISTOGRAM_BIN_COUNT = 20
_PLOT_SIZE_INCHES = (5.4, 4.6)


@dataclass(frozen=True, slots=True)
class _ErrorExample:
    image_uri: str
    file_name: str
    outcome: StatusBadge
    nearest_match: str


def format_percent(fraction: float | None) -> str:
    """Return `fraction` as a percentage, or "untested" if it is None."""
    return "untested" if fraction is None else f"{fraction:.1%}"


def write_recognizer_report(
    path: Path, evaluation: RecognizerEvaluation, recognizer_name: str, *extra_sections: Markup
) -> None:
    """Write the HTML report of `evaluation` for `recognizer_name` to `path`, ending with `extra_sections`."""
    person_count = len({trial.source.person for trial in evaluation.trials} - {""})
    write_page(
        path,
        "How well poses are recognised",
        "recognizer.html",
        subtitle=f"{recognizer_name}: {len(evaluation.trials)} unseen pictures"
        + (f" of {person_count} people" if person_count else ""),
        metrics=[
            HeadlineMetric(format_percent(value), *METRIC_LABELS[key], _select_metric_severity(key, value))
            for key, value in evaluation.compute_metrics().items()
        ],
        warnings=_collect_warnings(evaluation),
        confusion_plot=_plot_confusion_matrix(evaluation),
        score_plot=_plot_score_histogram(evaluation),
        pose_rows=[_build_pose_row(evaluation, name) for name in evaluation.class_names],
        error_examples=[
            _build_error_example(trial, evaluation) for trial in _select_worst_trials(evaluation)
        ],
        extra_sections=extra_sections,
    )


def load_trial_image(trial: EvaluationTrial, evaluation: RecognizerEvaluation) -> ImageArray:
    """Return the BGR image of `trial`, with the crop that the recogniser of `evaluation` uses."""
    stage_rect = evaluation.metadata.stage_rect if evaluation.metadata else FULL_FRAME
    return next(islice(iterate_stage_images(trial.source.path, stage_rect), trial.sample_index, None))


def _collect_warnings(evaluation: RecognizerEvaluation) -> list[str]:
    warnings = [str(warning) for warning in evaluation.notes]
    if evaluation.compute_metrics()["false_accepts"] is None:
        warnings.append("False accepts are untested: add pictures of the rest of the dance in _none/.")
    if excluded_trials := evaluation.training_set_trials:
        accuracy = format_percent(evaluation.compute_metrics(excluded_trials)["accuracy"])
        warnings.append(
            f"{len(excluded_trials)} pictures are left out, since it learned from them or from their dancer."
            f" Its accuracy on those is {accuracy}."
        )
    return warnings


def _build_pose_row(evaluation: RecognizerEvaluation, pose_name: str) -> list[object]:
    trials = [trial for trial in evaluation.trials if trial.source.pose == pose_name]
    metrics = evaluation.compute_metrics(trials)
    return [
        pose_name,
        len(trials),
        *(format_percent(metrics[key]) for key in ("accuracy", "accepted", "wrong")),
    ]


def _select_metric_severity(key: str, value: float | None) -> Tone:
    if value is None:
        return "warn"
    if key in ("wrong", "false_accepts"):
        return "good" if value <= _MAX_SAFE_ERROR_RATE else "bad"
    return "plain"


def _plot_confusion_matrix(evaluation: RecognizerEvaluation) -> str:
    """Return the plot of the confusion matrix of `evaluation`.

    Beyond `_MAX_MATRIX_CLASSES` classes, those with the fewest errors are merged.
    """
    trials, all_names = evaluation.trials, evaluation.class_names
    error_counts = Counter(trial.source.pose for trial in trials if trial.accepted_name != trial.source.pose)
    names = sorted(sorted(all_names, key=lambda name: -error_counts[name])[:_MAX_MATRIX_CLASSES])
    indices = dict.fromkeys(all_names, len(names)) | {name: index for index, name in enumerate(names)}
    labels = [*names, "other poses"] if len(all_names) > len(names) else names
    counts = np.zeros((len(labels) + 1,) * 2, int)
    for trial in trials:
        counts[indices.get(trial.source.pose, -1), indices.get(trial.accepted_name or "", -1)] += 1

    def draw_matrix(axes: Axes) -> None:
        fractions = counts / counts.sum(1, keepdims=True).clip(1)
        row_labels, column_labels = [*labels, "no pose"], [*labels, "unknown"]
        draw_heat_map(
            axes, fractions, row_labels, column_labels, lambda row, column: str(counts[row, column] or "")
        )
        axes.set(xlabel="Answer", ylabel="Shown")

    return render_plot(draw_matrix, _PLOT_SIZE_INCHES)


def _plot_score_histogram(evaluation: RecognizerEvaluation) -> str:
    matches = [(trial.match, trial.source.pose) for trial in evaluation.trials if trial.match]
    correct_scores = [match.score for match, expected in matches if match.name == expected]
    incorrect_scores = [match.score for match, expected in matches if match.name != expected]

    def draw_histogram(axes: Axes) -> None:
        bin_edges = np.linspace(0, 1, _HISTOGRAM_BIN_COUNT + 1).tolist()
        axes.hist(
            [correct_scores, incorrect_scores], bin_edges, label=["The right pose", "Another pose, or none"]
        )
        axes.axvline(ACCEPTANCE_THRESHOLD, color="black", linewidth=1, linestyle="--")
        axes.set(xlabel="Score", ylabel="Pictures")
        axes.legend()

    return render_plot(draw_histogram, _PLOT_SIZE_INCHES)


def _select_worst_trials(evaluation: RecognizerEvaluation) -> list[EvaluationTrial]:
    """Return the misclassified trials of `evaluation`, one for each file, by descending score.

    That order puts false accepts before misses.
    """
    errors = [
        trial
        for trial in evaluation.trials
        if trial.accepted_name != trial.source.pose
        and (trial.accepted_name or trial.source.pose in evaluation.class_names)
    ]
    errors.sort(key=lambda trial: -(trial.match.score if trial.match else 0))
    worst_by_file: dict[Path, EvaluationTrial] = {}
    for trial in errors:
        worst_by_file.setdefault(trial.source.path, trial)
    return list(worst_by_file.values())[:_MAX_ERROR_EXAMPLES]


def _build_error_example(trial: EvaluationTrial, evaluation: RecognizerEvaluation) -> _ErrorExample:
    if trial.accepted_name:
        outcome = StatusBadge(f"fires {trial.accepted_name}", "bad")
    else:
        outcome = StatusBadge("unknown" if trial.match else "nobody found", "warn")
    return _ErrorExample(
        image_uri=encode_thumbnail_uri(load_trial_image(trial, evaluation)),
        file_name=f"{trial.source.pose}/{trial.source.path.name}",
        outcome=outcome,
        nearest_match=f"{trial.match.name} {trial.match.score:.2f}" if trial.match else "",
    )
