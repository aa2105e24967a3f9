"""A set's themes and mood as text embeddings, and the division of the set between the themes."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from stagefx.backgrounds.embedding.extractors import normalize_rows
from stagefx.backgrounds.semantics.text_embeddings import embed_texts
from stagefx.core.arrays import FloatArray
from stagefx.core.errors import ErrorCode, StagefxError
from stagefx.core.progress import ProgressCallback

_TEMPLATES = ("{}", "scenery: {}")
"""The second biases a line of a story towards its setting, and away from its characters."""


@dataclass(frozen=True)
class StoryPart:
    """What one run of consecutive backgrounds should show. The default has no theme and no mood."""

    theme: str = ""
    mood: str = ""
    theme_embedding: FloatArray | None = None
    mood_embedding: FloatArray | None = None
    other_theme_embeddings: Sequence[FloatArray] = ()


def validate_description(text: str) -> None:
    """Raise `StagefxError` unless `text` has a word in Latin letters, since the text model reads English."""
    if not re.search(r"[A-Za-z]{2}", text):
        raise StagefxError(
            f"{text!r:.80} has no English word, and images are matched with English text only",
            code=ErrorCode.INVALID_ARGUMENT,
            remedy='describe it in English, such as "a river at dawn"',
        )


def embed_description(text: str, progress: ProgressCallback) -> FloatArray:
    """Return the unit-norm embedding of the user's theme or mood `text`, reporting to `progress`."""
    validate_description(text)
    return normalize_rows(embed_texts((template.format(text) for template in _TEMPLATES), progress).sum(0))


def create_story_parts(themes: Sequence[str], mood: str, progress: ProgressCallback) -> list[StoryPart]:
    """Return a part with `mood` for each of `themes`, or one if there is none. Report to `progress`."""
    mood_embedding = embed_description(mood, progress) if mood else None
    embeddings = {theme: embed_description(theme, progress) for theme in themes}
    return [
        StoryPart(
            theme,
            mood,
            embeddings.get(theme),
            mood_embedding,
            [embedding for other_theme, embedding in embeddings.items() if other_theme != theme],
        )
        for theme in themes or [""]
    ]


def allocate_counts(parts: Sequence[StoryPart], count: int, retained_themes: Iterable[str]) -> list[int]:
    """Return how many of `count` new images each of `parts` gets, so that their totals are balanced.

    `retained_themes` has the theme of each image that stays in the set.
    """
    retained_counts, repeat_counts = Counter(retained_themes), Counter(part.theme for part in parts)
    initial_totals = np.array([retained_counts[part.theme] / repeat_counts[part.theme] for part in parts])
    counts = np.zeros(len(parts), int)
    for _ in range(count):
        counts[(initial_totals + counts).argmin()] += 1
    return list(counts.tolist())
