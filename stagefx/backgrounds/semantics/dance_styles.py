"""Recognising the dance styles in a dancer's images, and the settings that suit them."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from stagefx.backgrounds.embedding.extractors import SIGLIP_EXTRACTOR
from stagefx.backgrounds.embedding.image_index import index_directory
from stagefx.backgrounds.semantics.content import compute_caption_probabilities
from stagefx.backgrounds.semantics.text_embeddings import embed_texts
from stagefx.backgrounds.semantics.vocabulary import SETTINGS_BY_STYLE, STYLE_CAPTIONS
from stagefx.core.arrays import FloatArray
from stagefx.core.optional_dependencies import require_studio_extra
from stagefx.core.progress import ProgressCallback


@dataclass(frozen=True)
class DanceStyleConfig:
    """Tuning values for inferring settings from dance styles."""

    style_gain: float = 2.5
    """The extra weight of the directions in which the embeddings of the styles' captions differ."""
    probability_exponent: float = 2
    """Above 1, so that the leading styles dominate those that they are confused with."""
    setting_decay: float = 0.88
    """The weight of a style's setting, relative to that of the one listed before it."""
    max_setting_count: int = 8
    suggestion_count: int = 4


_CONFIG = DanceStyleConfig()


@cache
def compute_style_projection() -> FloatArray:
    """Return a matrix that amplifies the differences between dance styles in a SigLIP embedding."""
    captions = embed_texts(STYLE_CAPTIONS)
    # Centring removes one dimension.
    basis = np.linalg.svd(captions - captions.mean(0), full_matrices=False).Vh[:-1]
    return np.eye(basis.shape[1], dtype=np.float32) + _CONFIG.style_gain * basis.T @ basis


def infer_settings(example_embeddings: FloatArray) -> dict[str, float]:
    """Return the settings that suit the dancer in `example_embeddings`, best first, with weights up to 1."""
    probabilities = compute_caption_probabilities(example_embeddings, embed_texts(STYLE_CAPTIONS)).mean(0)
    weights: defaultdict[str, float] = defaultdict(float)
    for settings, probability in zip(SETTINGS_BY_STYLE.values(), probabilities.tolist(), strict=True):
        for index, setting in enumerate(settings):
            weights[setting] += probability**_CONFIG.probability_exponent * _CONFIG.setting_decay**index
    best_settings = sorted(weights, key=weights.__getitem__, reverse=True)[: _CONFIG.max_setting_count]
    return {setting: weights[setting] / weights[best_settings[0]] for setting in best_settings}


def suggest_themes(dancer_directory: Path, warnings: list[str], progress: ProgressCallback) -> list[str]:
    """Return the best settings for the images in `dancer_directory`. All are from the fixed vocabulary.

    Unreadable files are appended to `warnings`, and progress is reported to `progress`.
    """
    require_studio_extra()
    task_name = "Reading the dancer's photos"
    examples = index_directory(dancer_directory, SIGLIP_EXTRACTOR, task_name, warnings, progress)
    return list(infer_settings(examples.get_embeddings()))[: _CONFIG.suggestion_count]
