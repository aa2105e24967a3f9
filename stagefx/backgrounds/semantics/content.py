"""Zero-shot classification of what an image shows, and its match with a text, from SigLIP's embeddings."""

from collections.abc import Mapping

import numpy as np

from stagefx.backgrounds.semantics.text_embeddings import embed_texts
from stagefx.backgrounds.semantics.vocabulary import CAPTIONS_BY_CONTENT_CLASS, ContentClass
from stagefx.core.arrays import FloatArray

_LOGIT_SCALE = 100
"""Converts a cosine similarity between an image and a text to a logit."""


def compute_caption_probabilities(image_embeddings: FloatArray, caption_embeddings: FloatArray) -> FloatArray:
    """Return, for each of `image_embeddings`, a probability distribution over `caption_embeddings`."""
    logits = _LOGIT_SCALE * image_embeddings @ caption_embeddings.T
    likelihoods = np.exp(logits - logits.max(-1, keepdims=True))
    return likelihoods / likelihoods.sum(-1, keepdims=True)


def classify_content(image_embeddings: FloatArray) -> Mapping[ContentClass, FloatArray]:
    """Return the probability of each content class, for each of `image_embeddings`."""
    captions = [caption for group in CAPTIONS_BY_CONTENT_CLASS.values() for caption in group]
    probabilities = compute_caption_probabilities(image_embeddings, embed_texts(captions))
    group_ends = np.cumsum([len(group) for group in CAPTIONS_BY_CONTENT_CLASS.values()])
    groups = np.split(probabilities, group_ends[:-1], axis=-1)
    return {name: group.sum(-1) for name, group in zip(CAPTIONS_BY_CONTENT_CLASS, groups, strict=True)}


def compute_text_matches(image_embeddings: FloatArray, text_embeddings: FloatArray) -> FloatArray:
    """Return the match of each of `image_embeddings` (rows) with each of `text_embeddings` (columns).

    A match is a standard score against the image's similarities to the scenery captions, so one threshold
    applies to every image and library.
    """
    baselines = image_embeddings @ embed_texts(CAPTIONS_BY_CONTENT_CLASS["scenery"]).T
    similarities = image_embeddings @ text_embeddings.T
    return (similarities - baselines.mean(-1, keepdims=True)) / baselines.std(-1, keepdims=True)
