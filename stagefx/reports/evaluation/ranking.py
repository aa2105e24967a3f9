"""The background ranking report: each method's precision, and the similarity between classes."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray
from sklearn.manifold import TSNE

from stagefx.backgrounds.embedding.extractors import EXTRACTORS_BY_METHOD
from stagefx.core.arrays import FloatArray
from stagefx.core.progress import ProgressCallback, ignore_progress
from stagefx.evaluation.retrieval_metrics import (
    PRECISION_CUTOFFS,
    RetrievalDataset,
    compute_class_similarity,
    compute_precision,
    compute_precision_bounds,
    load_retrieval_dataset,
)
from stagefx.reports.html import HeadlineMetric, write_page
from stagefx.reports.plots import SERIES_COLORS, draw_heat_map, render_plot
from stagefx.storage.formats.background_index import RankingMethod

METHOD_TITLES: Mapping[RankingMethod, str] = {
    "styles": "stagefx",
    "mean": "Wen et al.: mean profile",
    "nearest": "Nearest own photo",
    "colour": "Colour histogram",
}
_MARKERS = "o^s"
_MAX_PLOTTED_CLASSES = len(_MARKERS) * len(SERIES_COLORS)
_MAX_TSNE_POINTS = 2000
_MAX_TSNE_PERPLEXITY = 30
_CLASS_PLOT_SIZE_INCHES = (5.4, 4.8)


@dataclass(frozen=True)
class RankingEvaluation:
    """The results of every ranking method on a directory with one subdirectory for each class."""

    directory: Path
    dataset: RetrievalDataset
    precision: Mapping[RankingMethod, FloatArray]
    """The precision by class, then by each of `PRECISION_CUTOFFS`."""
    warnings: list[str]


def evaluate_ranking(directory: Path, progress: ProgressCallback = ignore_progress) -> RankingEvaluation:
    """Measure the precision of each ranking method on the classes in `directory`, reporting to `progress`."""
    warnings: list[str] = []
    datasets = {
        method: load_retrieval_dataset(directory, EXTRACTORS_BY_METHOD[method], warnings, progress)
        for method in METHOD_TITLES
    }
    precision = {method: compute_precision(method, dataset, progress) for method, dataset in datasets.items()}
    return RankingEvaluation(directory, datasets["styles"], precision, list(dict.fromkeys(warnings)))


def write_ranking_report(path: Path, evaluation: RankingEvaluation) -> None:
    """Write the HTML report of `evaluation` to `path`."""
    dataset, test_masks = evaluation.dataset, evaluation.dataset.create_test_masks()
    curves = {METHOD_TITLES[method]: by_class.mean(0) for method, by_class in evaluation.precision.items()}
    bounds = {name.capitalize(): curve for name, curve in compute_precision_bounds(dataset).items()}
    class_sizes = np.bincount(dataset.labels, minlength=len(dataset.class_names))
    plotted_labels = np.sort(np.argsort(-class_sizes, kind="stable")[:_MAX_PLOTTED_CLASSES])
    write_page(
        path,
        "How well backgrounds are ranked",
        "ranking.html",
        subtitle=f"{evaluation.directory.resolve().name}: {len(dataset.labels)} photos"
        f" in {len(dataset.class_names)} folders",
        metrics=[
            HeadlineMetric(f"{curve[0]:.1%}", title, f"precision at {PRECISION_CUTOFFS[0]}")
            for title, curve in curves.items()
        ],
        cutoffs=list(PRECISION_CUTOFFS),
        pool_size=int(test_masks[0].sum()),
        split_count=len(test_masks),
        precision_plot=_plot_precision(curves, bounds),
        precision_rows=[
            [title, *(f"{value:.1%}" for value in curve)] for title, curve in (curves | bounds).items()
        ],
        max_plotted_classes=_MAX_PLOTTED_CLASSES,
        similarity_plot=_plot_similarity(dataset, plotted_labels),
        embedding_plot=_plot_embeddings(dataset, plotted_labels),
        method_titles=list(curves),
        class_rows=[
            [
                name,
                class_sizes[label],
                *(f"{by_class[label, 0]:.0%}" for by_class in evaluation.precision.values()),
            ]
            for label, name in enumerate(dataset.class_names)
        ],
        warnings=evaluation.warnings,
    )


def _plot_precision(curves: Mapping[str, FloatArray], bounds: Mapping[str, FloatArray]) -> str:
    def draw_curves(axes: Axes) -> None:
        for title, curve in curves.items():
            axes.plot(PRECISION_CUTOFFS, 100 * curve, marker="o", markersize=3, label=title)
        for (title, curve), line_style in zip(bounds.items(), ("--", ":"), strict=True):
            axes.plot(
                PRECISION_CUTOFFS, 100 * curve, line_style, color=SERIES_COLORS[-1], linewidth=1, label=title
            )
        axes.set(xlabel="K", ylabel="Precision at K, %", ylim=(0, None))
        axes.legend()

    return render_plot(draw_curves, (9, 3.4))


def _plot_similarity(dataset: RetrievalDataset, labels: NDArray[np.intp]) -> str:
    """Return a heat map of the mean cosine similarity between the classes `labels` of `dataset`."""
    names = [dataset.class_names[label] for label in labels]
    similarities = compute_class_similarity(dataset)[np.ix_(labels, labels)]

    def draw_matrix(axes: Axes) -> None:
        draw_heat_map(
            axes, similarities, names, names, lambda row, column: f"{similarities[row, column]:.2f}"
        )

    return render_plot(draw_matrix, _CLASS_PLOT_SIZE_INCHES)


def _plot_embeddings(dataset: RetrievalDataset, labels: NDArray[np.intp]) -> str:
    """Return a t-SNE scatter plot of the images of the classes `labels` in `dataset`."""
    indices = np.flatnonzero(np.isin(dataset.labels, labels))
    indices = indices[:: math.ceil(len(indices) / _MAX_TSNE_POINTS)]
    tsne = TSNE(perplexity=min(_MAX_TSNE_PERPLEXITY, (len(indices) - 1) / 3), metric="cosine", random_state=0)
    points = tsne.fit_transform(dataset.library.get_embeddings(indices))

    def draw_points(axes: Axes) -> None:
        handles = []
        for series_index, label in enumerate(labels):
            marker_index, color_index = divmod(series_index, len(SERIES_COLORS))
            x, y = points[dataset.labels[indices] == label].T
            color, marker = SERIES_COLORS[color_index], _MARKERS[marker_index]
            handles.append(axes.scatter(x, y, s=16, color=color, marker=marker, linewidths=0))
        axes.set_axis_off()
        names = [dataset.class_names[label] for label in labels]
        axes.legend(handles, names, loc="upper center", bbox_to_anchor=(0.5, 0), ncols=4, columnspacing=0.5)

    return render_plot(draw_points, _CLASS_PLOT_SIZE_INCHES)
