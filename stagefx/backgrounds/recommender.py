"""Finding new backgrounds for a set: for each part of the story, library images, then generated scenery."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from stagefx.backgrounds.dancer_profile import DancerProfile
from stagefx.backgrounds.embedding.extractors import (
    COARSE_EXTRACTOR,
    EXTRACTORS_BY_METHOD,
    EmbeddingExtractor,
)
from stagefx.backgrounds.embedding.image_index import ImageIndex, index_directory, index_files
from stagefx.backgrounds.entry_factory import EntryFactory
from stagefx.backgrounds.library_selector import LibrarySelector
from stagefx.backgrounds.ranking.prefilter import needs_prefilter, prefilter_candidates
from stagefx.backgrounds.ranking.relevance import (
    CandidateShortlist,
    PreferenceExamples,
    build_shortlist,
    sample_reference_embeddings,
)
from stagefx.backgrounds.ranking.scene_ranking import SceneQuery, rank_scenes
from stagefx.backgrounds.rejection import format_rejections
from stagefx.backgrounds.scenery_selector import ScenerySelector, get_scene_family
from stagefx.backgrounds.semantics.story import StoryPart, allocate_counts, create_story_parts
from stagefx.backgrounds.set_store import list_generated_files
from stagefx.core.arrays import FloatArray
from stagefx.core.progress import ProgressCallback
from stagefx.core.unicode_paths import resolve_unicode_path
from stagefx.storage.formats.background_index import BackgroundEntry, SetBuildConfig, resolve_set_path
from stagefx.storage.formats.background_set import CONTACT_SHEET_FILE_NAME
from stagefx.storage.media.images import find_media_files

_PINNED_WEIGHT = 0.5
"""The total weight of the kept images, relative to that of the dancer's own images."""
_COMMONS_HINT = "`stagefx recommend --commons` adds openly licensed photos to the library"


class _SearchSpace(NamedTuple):
    """The images to rank, and what to rank them against."""

    library: ImageIndex
    reference_embeddings: FloatArray
    preferences: PreferenceExamples


@dataclass
class BackgroundRecommender:
    """Finds backgrounds for the set in `set_directory`, without writing to it."""

    set_directory: Path
    config: SetBuildConfig
    rejected_entries: Sequence[BackgroundEntry]
    progress: ProgressCallback
    warnings: list[str] = field(default_factory=list)

    @cached_property
    def entry_factory(self) -> EntryFactory:
        """The factory that holds the files of the entries that were found."""
        return EntryFactory(self.set_directory, self.config, self.progress)

    @property
    def _extractor(self) -> EmbeddingExtractor:
        return EXTRACTORS_BY_METHOD[self.config.method]

    def find_entries(
        self,
        count: int,
        retained_entries: Sequence[BackgroundEntry],
        query_entry: BackgroundEntry | None = None,
    ) -> list[BackgroundEntry]:
        """Return up to `count` entries in story order, duplicating no rejected one or `retained_entries`.

        They are similar to `query_entry` if one is given, or else to the examples and `retained_entries`.
        """
        config = self.config
        themes = [query_entry.theme] if query_entry else config.themes
        parts = create_story_parts(list(filter(None, themes)), config.mood or "", self.progress)
        examples = self._index_examples()
        space = self._create_search_space(examples, count, retained_entries, query_entry)
        profile = DancerProfile(examples[0][0], self.progress)
        existing_ids = {entry.id for entry in (*retained_entries, *self.rejected_entries)}
        library_selector = LibrarySelector(
            config, profile, existing_ids, space.preferences.get_excluded_embeddings(), self.progress
        )
        scenery_selector = ScenerySelector(profile, config.size, retained_entries, self.rejected_entries)
        family = get_scene_family(query_entry) if query_entry else None
        part_counts = allocate_counts(parts, count, (entry.theme for entry in retained_entries))
        entries: list[BackgroundEntry] = []
        for part, part_count in zip(parts, part_counts, strict=True):
            # Without a library, at most half come from the dancer's own images.
            ranked_count = 0 if family else part_count if config.library else (part_count + 1) // 2
            settings = {} if query_entry or config.is_baseline else profile.settings
            query = SceneQuery(space.preferences.to_vectors(), settings, part, config.keep_people)
            part_entries = self._select_library_entries(space, query, library_selector, ranked_count)
            is_filled = family or not config.library or (config.fill_with_scenery and not config.is_baseline)
            if config.library and len(part_entries) < ranked_count:
                self.warnings.append(
                    _describe_shortfall(len(part_entries), part_count, part, bool(is_filled))
                )
            while is_filled and len(part_entries) < part_count:
                self.progress("Drawing scenery", len(part_entries), part_count)
                scene = scenery_selector.select_scene(part, family)
                part_entries.append(self.entry_factory.create_scenery_entry(scene))
                self.progress("Drawing scenery", len(part_entries), part_count)
            entries += (entry.copy_with(theme=part.theme) for entry in part_entries)
        if config.library:
            self.warnings += format_rejections(library_selector.rejections)
        if not config.library or (sum(not entry.is_generated for entry in entries) < count and not family):
            self.warnings.append(_COMMONS_HINT)
        return entries

    def _create_search_space(
        self,
        examples: Sequence[tuple[ImageIndex, float]],
        count: int,
        retained_entries: Sequence[BackgroundEntry],
        query_entry: BackgroundEntry | None,
    ) -> _SearchSpace:
        """Index the library, or else the first of the weighted `examples`, for selecting `count` images.

        `retained_entries` and `query_entry` are as in `find_entries`.
        """
        own_images = examples[0][0]
        library, is_coarse = self._index_library() or (own_images, False)
        if query_entry:
            positives = [(self._index_entries([query_entry]), 1.0)]
        else:
            positives = [*examples, (self._index_entries(retained_entries), _PINNED_WEIGHT)]
        excluded = [self._index_entries([*retained_entries, *self.rejected_entries])]
        if self.config.dancer and self.config.library:
            excluded.append(own_images)
        preferences = PreferenceExamples(
            [(group, weight) for group, weight in positives if group.images] or examples,
            self._index_entries(self.rejected_entries),
            excluded,
        )
        if is_coarse:
            return _SearchSpace(
                *prefilter_candidates(library, preferences, count, self.progress), preferences
            )
        return _SearchSpace(library, sample_reference_embeddings(library), preferences)

    def _select_library_entries(
        self, space: _SearchSpace, query: SceneQuery, selector: LibrarySelector, count: int
    ) -> list[BackgroundEntry]:
        """Return entries for up to `count` images of `space` that `selector` accepts for `query`."""
        if not (count and (shortlist := self._rank_library(space, query, count))):
            return []
        examples = space.preferences.positives[0][0]
        example_embeddings = examples.get_embeddings()
        return [
            self.entry_factory.create_library_entry(
                selection, examples.images[int((example_embeddings @ selection.embedding).argmax())]
            )
            for selection in selector.select_images(space.library.images, shortlist, query.part, count)
        ]

    def _rank_library(self, space: _SearchSpace, query: SceneQuery, count: int) -> CandidateShortlist | None:
        if self.config.is_baseline:
            return build_shortlist(self.config.method, space.library, query.preferences)
        return rank_scenes(space.library, space.reference_embeddings, query, count)

    def _index_examples(self) -> list[tuple[ImageIndex, float]]:
        """Return the index and weight of the `dancer`, `style` and `friends` directories, in that order."""
        config = self.config
        sources = [
            (config.dancer, "Reading the dancer's photos", 1.0),
            (config.style, "Reading the style's photos", 1.0),
            *((path, "Reading friends' photos", weight) for path, weight in config.friends.items()),
        ]
        return [
            (self._index_source_directory(path, self._extractor, task_name), weight)
            for path, task_name, weight in sources
            if path
        ]

    def _index_library(self) -> tuple[ImageIndex, bool] | None:
        """Return the library's index and whether its embeddings are coarse; None without a library."""
        if not (path := self.config.library):
            return None
        # The coarse model cannot compare an image with a theme.
        is_coarse = not (self.config.is_baseline or self.config.themes) and needs_prefilter(
            len(find_media_files(resolve_set_path(path, self.set_directory)))
        )
        extractor = COARSE_EXTRACTOR if is_coarse else self._extractor
        return self._index_source_directory(path, extractor, "Indexing the library"), is_coarse

    def _index_source_directory(self, path: str, extractor: EmbeddingExtractor, task_name: str) -> ImageIndex:
        """Index the directory `path` with `extractor`, reporting progress under `task_name`.

        The set's own output files, which may lie inside `path`, are excluded.
        """
        root = self.set_directory.resolve()
        output_paths = {root / file for file in (CONTACT_SHEET_FILE_NAME, *list_generated_files(root))}
        directory = resolve_set_path(path, root)
        return index_directory(directory, extractor, task_name, self.warnings, self.progress, output_paths)

    def _index_entries(self, entries: Sequence[BackgroundEntry]) -> ImageIndex:
        """Index the set's own copies of `entries`, so that an edit applies after its source is deleted."""
        paths = [resolve_unicode_path(self.set_directory, entry.before or entry.file) for entry in entries]
        return index_files(paths, self._extractor, "Reading the set", self.warnings, self.progress)


def _describe_shortfall(found_count: int, count: int, part: StoryPart, is_filled: bool) -> str:
    """Return a warning that the library gave `found_count` of `count` images for `part`.

    `is_filled` is whether generated scenery replaces the others.
    """
    subject = f'for "{part.theme}"' if part.theme else "asked for"
    remainder = "; the rest are generated scenery" if is_filled else ""
    return (
        f"the library has fit photos for only {found_count} of the {count} backgrounds {subject}{remainder}"
    )
