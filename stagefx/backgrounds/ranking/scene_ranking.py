"""Ranking a library by the backgrounds that its images would make, for a dancer and a part of the story."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stagefx.backgrounds.embedding.image_index import ImageIndex
from stagefx.backgrounds.ranking.relevance import CandidateShortlist, PreferenceVectors, build_shortlist
from stagefx.backgrounds.semantics.content import classify_content, compute_text_matches
from stagefx.backgrounds.semantics.dance_styles import compute_style_projection
from stagefx.backgrounds.semantics.story import StoryPart
from stagefx.backgrounds.semantics.text_embeddings import embed_texts
from stagefx.core.arrays import FloatArray


@dataclass(frozen=True)
class SceneRankingConfig:
    """Tuning values for ranking scenes. A match is a result of `compute_text_matches`."""

    min_person_probability: float = 0.3
    """An image with a higher probability shows people, and is judged only after their removal."""
    min_scenery_probability: float = 0.7
    min_scenery_probability_with_theme: float = 0.45
    min_theme_match: float = 1.7
    min_object_match: float = 3
    max_theme_deficit: float = 0.6
    """An image that matches another of the themes better by more than this is left for that theme."""
    relevance_per_match: float = 0.03
    """Converts a match to the unit of the similarity to the dancer's images."""
    theme_weight: float = 4
    mood_weight: float = 1.5
    scenery_weight: float = 2
    """The weight of the logarithm of the probability of scenery."""
    setting_weight: float = 1
    setting_rank_cost: float = 1.5
    """The match that a setting with a weight of 0 loses against one with a weight of 1."""
    min_people_fraction: float = 0.2
    people_per_selection: float = 1.5
    """Without a theme, images of people must be among the most relevant: this many for each background
    requested, or `min_people_fraction` of them."""
    block_row_count: int = 4096


_CONFIG = SceneRankingConfig()


class SceneQuery(NamedTuple):
    """What a background should suit."""

    preferences: PreferenceVectors
    settings: Mapping[str, float]
    """The weights of the scenes that suit the dancer. It may be empty."""
    part: StoryPart
    keep_people: bool


def shows_people(embeddings: FloatArray) -> NDArray[np.bool_]:
    """Return whether each of SigLIP's `embeddings` is of an image whose subject is a person."""
    return classify_content(embeddings)["person"] > _CONFIG.min_person_probability


def shows_scenery(embeddings: FloatArray, part: StoryPart) -> NDArray[np.bool_]:
    """Return whether each of SigLIP's `embeddings` is of scenery, and not of a wall, an object or text.

    An object counts as scenery if the theme of `part` names it.
    """
    threshold = _CONFIG.min_scenery_probability_with_theme if part.theme else _CONFIG.min_scenery_probability
    return _compute_scenery_probabilities(embeddings, part) > threshold


def shows_theme(embeddings: FloatArray, part: StoryPart) -> NDArray[np.bool_]:
    """Return whether each of SigLIP's `embeddings` belongs to the theme of `part`; all do if it has none."""
    if part.theme_embedding is None:
        return np.ones(embeddings.shape[:-1], bool)
    matches = compute_text_matches(embeddings, np.array([part.theme_embedding, *part.other_theme_embeddings]))
    return matches[..., 0] > np.maximum(_CONFIG.min_theme_match, matches.max(-1) - _CONFIG.max_theme_deficit)


def rank_scenes(
    library: ImageIndex, reference_embeddings: FloatArray, query: SceneQuery, count: int
) -> CandidateShortlist | None:
    """Return the images of `library` from which to select `count` backgrounds for `query`; None if none is.

    `reference_embeddings` is passed to `build_shortlist`.
    """
    starts = range(0, len(library.rows), _CONFIG.block_row_count)
    blocks = (library.get_embeddings(slice(start, start + _CONFIG.block_row_count)) for start in starts)
    is_person, is_scenery, is_on_theme = np.hstack(
        [
            [shows_people(block), shows_scenery(block, query.part), shows_theme(block, query.part)]
            for block in blocks
        ]
    )
    # The groups are ranked apart, since every image of a dancer is more like the examples than any scene is.
    groups = [is_person | is_scenery] if query.keep_people else [is_person, is_scenery & ~is_person]
    shortlists = []
    for group in groups:
        if not len(indexes := np.flatnonzero(group & is_on_theme)):
            continue
        shortlist = build_shortlist(
            "styles",
            library.select_subset(indexes),
            query.preferences,
            reference_embeddings,
            compute_style_projection(),
        )
        shortlist.library_indexes = indexes[shortlist.library_indexes]
        shortlist.offsets += _score_story(shortlist.embeddings, query.part)
        if group is is_person:
            shortlist = _retain_most_relevant(shortlist, count if not query.part.theme else len(indexes))
        elif not query.keep_people:
            shortlist.offsets += _score_scenery(shortlist.embeddings, query)
        shortlists.append(shortlist)
    if len(shortlists) > 1 and not query.part.theme:
        people, scenes = shortlists
        people.offsets += np.median(scenes.compute_relevance()) - people.compute_relevance().max()
    return CandidateShortlist.from_shortlists(shortlists) if shortlists else None


def _retain_most_relevant(shortlist: CandidateShortlist, count: int) -> CandidateShortlist:
    """Return the candidates in `shortlist` that are close enough to the dancer's style, given `count`."""
    retained_count = max(
        _CONFIG.people_per_selection * count, _CONFIG.min_people_fraction * len(shortlist.offsets)
    )
    return shortlist.select_subset(np.argsort(-shortlist.compute_relevance())[: math.ceil(retained_count)])


def _score_story(embeddings: FloatArray, part: StoryPart) -> FloatArray:
    """Return the relevance that each of `embeddings` gains from the theme and the mood of `part`."""
    scores = np.zeros(len(embeddings))
    for text_embedding, weight in (
        (part.theme_embedding, _CONFIG.theme_weight),
        (part.mood_embedding, _CONFIG.mood_weight),
    ):
        if text_embedding is not None:
            scores += weight * compute_text_matches(embeddings, text_embedding[None])[:, 0]
    return _CONFIG.relevance_per_match * scores


def _compute_scenery_probabilities(embeddings: FloatArray, part: StoryPart) -> FloatArray:
    probabilities = classify_content(embeddings)
    if part.theme_embedding is None:
        return probabilities["scenery"]
    is_named = compute_text_matches(embeddings, part.theme_embedding[None])[..., 0] > _CONFIG.min_object_match
    return probabilities["scenery"] + is_named * probabilities["object"]


def _score_scenery(embeddings: FloatArray, query: SceneQuery) -> FloatArray:
    """Return the relevance that each of `embeddings` gains as scenery and as a setting of `query`."""
    scores = _CONFIG.scenery_weight * np.log(_compute_scenery_probabilities(embeddings, query.part))
    if settings := query.settings:
        costs = _CONFIG.setting_rank_cost * (1 - np.fromiter(settings.values(), float))
        scores = scores + _CONFIG.setting_weight * (
            compute_text_matches(embeddings, embed_texts(settings)) - costs
        ).max(1)
    return _CONFIG.relevance_per_match * scores
