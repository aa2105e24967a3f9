"""Precision at 10 for dancers of one style who have 1, 3 or 10 images.

python -m benchmarks.backgrounds_ranking DATA
"""

import sys
from pathlib import Path

import numpy as np

from stagefx.backgrounds.embedding.extractors import EXTRACTORS_BY_METHOD
from stagefx.backgrounds.ranking.diverse_selection import select_diverse_candidates
from stagefx.backgrounds.ranking.relevance import PreferenceVectors, build_shortlist
from stagefx.backgrounds.semantics.dance_styles import compute_style_projection
from stagefx.core.progress import ignore_progress
from stagefx.evaluation.retrieval_metrics import load_retrieval_dataset
from stagefx.storage.formats.background_index import RankingMethod

OWN_PHOTO_COUNTS = (1, 3, 10)
SPLIT_COUNT, TOP_COUNT = 6, 10


def measure_precision(directory: Path, method: RankingMethod, image_count: int) -> float:
    """Return the precision at 10 of `method` on `directory`, given `image_count` images of each style."""
    names, image_paths, labels = load_retrieval_dataset(
        directory, EXTRACTORS_BY_METHOD[method], [], ignore_progress
    )
    rng, hits = np.random.default_rng(1), []
    for _ in range(SPLIT_COUNT):
        permutations = [rng.permutation(np.flatnonzero(labels == style)) for style in range(len(names))]
        pool = np.concatenate([indices[max(OWN_PHOTO_COUNTS) :] for indices in permutations])
        for style, indices in enumerate(permutations):
            own_embeddings = image_paths.get_embeddings(indices[:image_count])
            candidates = build_shortlist(
                method,
                image_paths.select_subset(pool),
                PreferenceVectors(own_embeddings, np.ones(image_count), own_embeddings[:0]),
                projection=compute_style_projection(),
            )
            selections = select_diverse_candidates(
                candidates,
                TOP_COUNT,
                own_embeddings,
                EXTRACTORS_BY_METHOD[method].duplicate_similarity,
                lambda _: 0,
                method == "styles",
            )
            hits += [
                labels[pool[candidates.library_indexes[selection.candidate_index]]] == style
                for selection in selections
            ]
    return float(np.mean(hits))


if __name__ == "__main__":
    (styles_directory,) = Path(sys.argv[1]).glob("dance-*")
    print(f"{'own photos':<12}", *(f"{image_count:>6}" for image_count in OWN_PHOTO_COUNTS))
    for method in EXTRACTORS_BY_METHOD:
        print(
            f"{method:<12}",
            *(
                f"{measure_precision(styles_directory, method, image_count):6.1%}"
                for image_count in OWN_PHOTO_COUNTS
            ),
            flush=True,
        )
