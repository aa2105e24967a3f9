"""Ranking a set's images by their similarity to a pose or a mood, given as example images or words."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from stagefx.backgrounds.embedding.extractors import (
    COLOR_EXTRACTOR,
    DINO_EXTRACTOR,
    SIGLIP_EXTRACTOR,
    EmbeddingExtractor,
)
from stagefx.backgrounds.embedding.image_index import index_directory, index_files
from stagefx.backgrounds.semantics.content import compute_text_matches
from stagefx.backgrounds.semantics.story import embed_description
from stagefx.backgrounds.set_store import update_set
from stagefx.core.arrays import FloatArray
from stagefx.core.errors import StagefxError
from stagefx.core.optional_dependencies import require_studio_extra
from stagefx.core.progress import ProgressCallback, ignore_progress
from stagefx.core.unicode_paths import resolve_unicode_path
from stagefx.storage.formats.background_index import (
    BackgroundIndex,
    BackgroundTheme,
    ThemeKind,
    make_relative_path,
    normalize_name,
    resolve_set_path,
)
from stagefx.storage.formats.background_set import BackgroundSet, SetBuildResult, read_background_set

_COLOR_WEIGHTS: Mapping[ThemeKind, float] = {"pose": 0.15, "mood": 1.0}
"""Relative to DINOv2's similarity. A mood depends on colour as much as on content, and a pose on shape."""


def add_theme(
    set_directory: Path,
    kind: ThemeKind,
    name: str,
    definition: Path | str,
    progress: ProgressCallback = ignore_progress,
    back_up: bool = True,
) -> SetBuildResult:
    """Rank the set `set_directory` against `definition`, and store that as the theme `name`.

    `definition` is a directory of example images, or a description in words.
    It replaces a theme of the same `kind` and name. `back_up` is False for the later steps of one command.
    Progress is reported to `progress`.
    """
    background_set = read_background_set(set_directory)
    require_studio_extra()
    warnings: list[str] = []
    if isinstance(definition, Path):
        scores = _match_examples(background_set, kind, definition, warnings, progress)
        theme = BackgroundTheme(best=()).copy_with(examples=make_relative_path(definition, set_directory))
    else:
        scores = _match_words(background_set, definition, warnings, progress)
        theme = BackgroundTheme(best=()).copy_with(words=definition)
    ranked_indexes = np.argsort(-scores, kind="stable").tolist()
    theme = theme.copy_with(best=tuple(background_set.entries[index].key for index in ranked_indexes))

    def transform_index(index: BackgroundIndex) -> BackgroundIndex:
        themes = {
            other_name: other_theme
            for other_name, other_theme in index.get_themes(kind).items()
            if normalize_name(other_name) != normalize_name(name)
        }
        themes[name] = theme
        return index.copy_with(poses=themes) if kind == "pose" else index.copy_with(moods=themes)

    return SetBuildResult(update_set(set_directory, transform_index, back_up=back_up), warnings)


def refresh_themes(result: SetBuildResult, progress: ProgressCallback) -> SetBuildResult:
    """Recompute each theme's ranking after the build `result`, reporting to `progress`.

    A theme whose examples are missing keeps its ranking.
    """
    background_set, warnings = result
    for kind in _COLOR_WEIGHTS:
        for name, theme in background_set.index.get_themes(kind).items():
            try:
                definition = (
                    resolve_set_path(theme.examples, background_set.directory)
                    if theme.examples
                    else theme.words or name
                )
                background_set, theme_warnings = add_theme(
                    background_set.directory, kind, name, definition, progress, back_up=False
                )
                warnings += theme_warnings
            except StagefxError as error:
                warnings.append(f'the {kind} "{name}" ranks only the earlier pictures: {error}')
    return SetBuildResult(background_set, warnings)


def _match_examples(
    background_set: BackgroundSet,
    kind: ThemeKind,
    examples_directory: Path,
    warnings: list[str],
    progress: ProgressCallback,
) -> FloatArray:
    """Return the similarity of each entry of `background_set` to the images in `examples_directory`."""
    # A pose is compared with the original, which shows the dancer, and a mood with the projected image.
    files = [
        entry.before if kind == "pose" and entry.before else entry.file for entry in background_set.entries
    ]
    scores = np.zeros(len(files))
    # The second pass would repeat the warnings of the first.
    passes = (DINO_EXTRACTOR, 1.0, warnings), (COLOR_EXTRACTOR, _COLOR_WEIGHTS[kind], list[str]())
    for extractor, weight, pass_warnings in passes:
        task_name = f"Reading the {kind}'s photos"
        examples = index_directory(examples_directory, extractor, task_name, pass_warnings, progress)
        embeddings = _embed_files(background_set.directory, files, extractor, pass_warnings, progress)
        scores += weight * embeddings @ examples.get_embeddings().mean(0)
    return scores


def _match_words(
    background_set: BackgroundSet, words: str, warnings: list[str], progress: ProgressCallback
) -> FloatArray:
    """Return how well each entry of `background_set` matches the description `words`."""
    text_embedding = embed_description(words, progress)
    files = [entry.file for entry in background_set.entries]
    embeddings = _embed_files(background_set.directory, files, SIGLIP_EXTRACTOR, warnings, progress)
    return compute_text_matches(embeddings, text_embedding[None])[:, 0]


def _embed_files(
    set_directory: Path,
    files: Sequence[str],
    extractor: EmbeddingExtractor,
    warnings: list[str],
    progress: ProgressCallback,
) -> FloatArray:
    """Return `extractor`'s embedding of each of `files` in `set_directory`, or NaN, which sorts last."""
    paths = [resolve_unicode_path(set_directory, file) for file in files]
    set_index = index_files(paths, extractor, "Reading the set", warnings, progress)
    embeddings = np.full((len(paths), extractor.dimension), np.nan, np.float32)
    embeddings[[paths.index(image.path) for image in set_index.images]] = set_index.get_embeddings()
    return embeddings
