"""The retrieval evaluation of Wen et al.: ranking one dancer's held-out images among all dancers' images."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stagefx.backgrounds.embedding.extractors import EmbeddingExtractor
from stagefx.backgrounds.embedding.image_index import ImageIndex, index_files
from stagefx.backgrounds.ranking.relevance import PreferenceVectors, build_shortlist
from stagefx.backgrounds.semantics.dance_styles import compute_style_projection
from stagefx.core.arrays import FloatArray
from stagefx.core.errors import ErrorCode, StagefxError
from stagefx.core.progress import ProgressCallback
from stagefx.storage.formats.background_index import RankingMethod
from stagefx.storage.media.images import find_media_files

PRECISION_CUTOFFS = (5, *range(10, 101, 10))


@dataclass(frozen=True)
class RetrievalProtocolConfig:
    """How the images are split into queries and a test set."""

    test_fraction: float = 0.2
    min_images_per_class: int = 5
    target_ranking_count: int = 40
    """With few classes the split is repeated, until each result is the mean of about this many rankings."""


_CONFIG = RetrievalProtocolConfig()


class RetrievalDataset(NamedTuple):
    """Embedded images, labelled by dancer or style."""

    class_names: list[str]
    library: ImageIndex
    labels: NDArray[np.intp]
    """Each image's index in `class_names`."""

    def create_test_masks(self) -> list[NDArray[np.bool_]]:
        """Return a mask of the test images for each split. It is seeded, so every method gets the same."""
        rng = np.random.default_rng(0)
        test_masks = []
        for _ in range(max(1, _CONFIG.target_ranking_count // len(self.class_names))):
            test_mask = np.zeros(len(self.labels), bool)
            for label in range(len(self.class_names)):
                indexes = np.flatnonzero(self.labels == label)
                test_count = round(_CONFIG.test_fraction * len(indexes))
                test_mask[rng.choice(indexes, test_count, replace=False)] = True
            test_masks.append(test_mask)
        return test_masks


def load_retrieval_dataset(
    directory: Path, extractor: EmbeddingExtractor, warnings: list[str], progress: ProgressCallback
) -> RetrievalDataset:
    """Embed the images in `directory` with `extractor`, with a class for each subdirectory.

    Unreadable files and classes that are too small are skipped and appended to `warnings`.
    """
    paths = [path for path in find_media_files(directory) if path.parent != directory]
    library = index_files(paths, extractor, f"Embedding the photos ({extractor.name})", warnings, progress)
    directory_names = [image.path.relative_to(directory).parts[0] for image in library.images]
    class_names, labels, image_counts = np.unique(directory_names, return_inverse=True, return_counts=True)
    min_count = _CONFIG.min_images_per_class
    is_usable = image_counts >= min_count
    warnings += [
        f"left out {directory / name}: it has fewer than {min_count} photos"
        for name in class_names[~is_usable]
    ]
    if is_usable.sum() < 2:
        raise StagefxError(
            f"{directory} has fewer than two directories of {min_count} or more photos",
            code=ErrorCode.INSUFFICIENT_DATA,
            remedy="give each dancer or style a directory",
        )
    indexes = np.flatnonzero(is_usable[labels])
    compacted_labels = (is_usable.cumsum() - 1)[labels[indexes]]
    return RetrievalDataset(class_names[is_usable].tolist(), library.select_subset(indexes), compacted_labels)


def compute_precision(
    method: RankingMethod, dataset: RetrievalDataset, progress: ProgressCallback
) -> FloatArray:
    """Return the precision of `method` on `dataset`, by class (rows) and `PRECISION_CUTOFFS` (columns)."""
    class_names, library, labels = dataset
    class_count, test_masks = len(class_names), dataset.create_test_masks()
    precision_sums = np.zeros((class_count, len(PRECISION_CUTOFFS)))
    for split_index, test_mask in enumerate(test_masks):
        test_set = library.select_subset(np.flatnonzero(test_mask))
        for label in range(class_count):
            progress(f"Ranking by {method}", split_index * class_count + label, len(test_masks) * class_count)
            queries = library.get_embeddings(np.flatnonzero(~test_mask & (labels == label)))
            preferences = PreferenceVectors(queries, np.ones(len(queries)), queries[:0])
            shortlist = build_shortlist(method, test_set, preferences, projection=compute_style_projection())
            ranking = shortlist.library_indexes[np.argsort(-shortlist.compute_relevance())]
            is_relevant = labels[test_mask][ranking] == label
            precision_sums[label] += [is_relevant[:cutoff].mean() for cutoff in PRECISION_CUTOFFS]
    return precision_sums / len(test_masks)


def compute_precision_bounds(dataset: RetrievalDataset) -> Mapping[str, FloatArray]:
    """Return the precision of a perfect ranking and of a random one on `dataset`, at each cutoff."""
    test_counts = np.bincount(dataset.labels[dataset.create_test_masks()[0]])
    retrieved_counts = np.minimum(PRECISION_CUTOFFS, test_counts.sum())
    return {
        "perfect": np.minimum(test_counts[:, None] / retrieved_counts, 1).mean(0),
        "chance": np.full(len(PRECISION_CUTOFFS), 1 / len(test_counts)),
    }


def compute_class_similarity(dataset: RetrievalDataset) -> FloatArray:
    """Return the mean cosine similarity between two distinct images, for each pair of `dataset`'s classes."""
    class_names, library, labels = dataset
    sums = np.array(
        [library.get_embeddings(np.flatnonzero(labels == label)).sum(0) for label in range(len(class_names))]
    )
    counts = np.bincount(labels)
    return (sums @ sums.T - np.diag(counts)) / (np.outer(counts, counts) - np.diag(counts))
