"""Matching texts with the families of generated scenery, by their descriptions and by their appearance."""

import re
from collections.abc import Mapping
from functools import cache
from importlib import resources

import numpy as np

from stagefx.backgrounds.commons.vocabulary import STOP_WORDS
from stagefx.backgrounds.embedding.extractors import normalize_rows
from stagefx.backgrounds.scenery.catalog import SCENERY_FAMILIES
from stagefx.backgrounds.semantics.content import compute_text_matches
from stagefx.backgrounds.semantics.text_embeddings import embed_texts
from stagefx.core.arrays import FloatArray

BUNDLED_FILE_NAME = "scenery_embeddings.npz"


@cache
def load_family_embeddings() -> Mapping[str, FloatArray]:
    """Return the mean SigLIP embedding of each family's scenes, from `tools/scenery_embeddings.py`."""
    with resources.files("stagefx.models").joinpath(BUNDLED_FILE_NAME).open("rb") as file:
        return dict(np.load(file))


def match_families(text_embeddings: FloatArray) -> FloatArray:
    """Return the standard score of each of `SCENERY_FAMILIES` (columns) for each of `text_embeddings`."""
    groups = [embed_texts(family.descriptions) for family in SCENERY_FAMILIES.values()]
    # All texts share a large component, which would favour the vaguest descriptions.
    mean = np.vstack(groups).mean(0)
    queries = normalize_rows(text_embeddings - mean)
    by_description = np.column_stack([(queries @ normalize_rows(group - mean).T).max(1) for group in groups])
    images = normalize_rows(
        np.array([load_family_embeddings()[name] for name in SCENERY_FAMILIES], np.float32)
    )
    by_appearance = compute_text_matches(images, text_embeddings).T
    return _standardize_rows(_standardize_rows(by_description) + _standardize_rows(by_appearance))


def match_family_keywords(text: str) -> FloatArray:
    """Return each family's share of the words of `text`. A word is divided among the families that use it."""
    word_sets = [_extract_stems(" ".join(family.descriptions)) for family in SCENERY_FAMILIES.values()]
    stems = sorted(_extract_stems(text))
    has_word = np.array([[stem in words for stem in stems] for words in word_sets], np.float32)
    return (has_word / has_word.sum(0).clip(1)).sum(1)


def _extract_stems(text: str) -> set[str]:
    return {word.removesuffix("s") for word in re.findall(r"[a-z]+", text.lower()) if word not in STOP_WORDS}


def _standardize_rows(scores: FloatArray) -> FloatArray:
    return (scores - scores.mean(1, keepdims=True)) / scores.std(1, keepdims=True)
