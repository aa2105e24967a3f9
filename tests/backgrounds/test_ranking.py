"""Ranking and selection on synthetic embeddings, with no model."""

import numpy as np
import pytest

from stagefx.backgrounds.embedding.cache import quantize_embeddings
from stagefx.backgrounds.embedding.extractors import normalize_rows
from stagefx.backgrounds.embedding.image_index import ImageIndex
from stagefx.backgrounds.ranking.diverse_selection import select_diverse_candidates
from stagefx.backgrounds.ranking.relevance import RELEVANCE_CONFIG, PreferenceVectors, build_shortlist

DIMENSION, STYLE_COUNT = 64, 8
STYLE_CENTERS = np.random.default_rng(0).normal(size=(STYLE_COUNT, DIMENSION))
NO_EMBEDDINGS = np.zeros((0, DIMENSION), np.float32)


def sample_embeddings(styles, seed):
    """Return an embedding around the centre of each of `styles`, with noise generated from `seed`."""
    noise = np.random.default_rng(seed).normal(size=(len(styles), DIMENSION))
    return normalize_rows((STYLE_CENTERS[styles] + 0.7 * noise).astype(np.float32))


def select_indexes(
    embeddings, positives, negatives=NO_EMBEDDINGS, excluded=NO_EMBEDDINGS, measure_penalty=lambda index: 0
):
    """Return the indexes of the ten `embeddings` that the `styles` method selects.

    `positives` and `negatives` are the examples. `excluded` and `measure_penalty` are passed to the
    selection.
    """
    library = ImageIndex(
        [None] * len(embeddings), np.arange(len(embeddings)), quantize_embeddings(embeddings)
    )
    preferences = PreferenceVectors(positives, np.ones(len(positives)), negatives)
    shortlist = build_shortlist("styles", library, preferences)
    selections = select_diverse_candidates(
        shortlist, 10, excluded, 0.95, lambda index: measure_penalty(shortlist.library_indexes[index])
    )
    return np.array([shortlist.library_indexes[index] for index, *_ in selections])


@pytest.mark.parametrize("library_size", [200, 2 * RELEVANCE_CONFIG.shortlist_size])
def test_selection_covers_both_positive_styles_and_no_other(library_size):
    library = sample_embeddings(np.arange(library_size) % STYLE_COUNT, 1)
    indexes = select_indexes(library, sample_embeddings([2] * 6 + [5] * 4, 2))
    assert set(indexes % STYLE_COUNT) == {2, 5}


def test_negative_examples_reduce_selections_of_their_style():
    library = sample_embeddings(np.arange(200) % STYLE_COUNT, 1)
    positives = sample_embeddings([2] * 5 + [5] * 5, 2)
    baseline_styles = select_indexes(library, positives) % STYLE_COUNT
    penalized_styles = select_indexes(library, positives, sample_embeddings([5] * 3, 3)) % STYLE_COUNT
    assert (penalized_styles == 5).sum() < (baseline_styles == 5).sum()


def test_duplicate_excluded_and_unusable_images_are_not_selected():
    distinct = sample_embeddings(np.arange(160) % STYLE_COUNT, 1)
    examples = distinct[[2, 10]]
    indexes = select_indexes(
        np.vstack([distinct, distinct]),
        examples,
        excluded=examples,
        measure_penalty=lambda index: None if index % 160 == 18 else 0,
    )
    assert len(set(indexes % 160)) == 10
    assert not set(indexes % 160) & {2, 10, 18}
