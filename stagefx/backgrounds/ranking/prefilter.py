"""Reducing a large library with coarse embeddings, so that the slow models embed a few hundred images."""

from dataclasses import dataclass
from typing import NamedTuple

from stagefx.backgrounds.embedding.extractors import COARSE_EXTRACTOR, SIGLIP_EXTRACTOR
from stagefx.backgrounds.embedding.image_index import ImageIndex, index_files, list_source_files
from stagefx.backgrounds.ranking.diverse_selection import select_diverse_candidates
from stagefx.backgrounds.ranking.relevance import PreferenceExamples, build_shortlist
from stagefx.core.arrays import FloatArray
from stagefx.core.progress import ProgressCallback


@dataclass(frozen=True)
class PrefilterConfig:
    """When a library is prefiltered, and how much of it is retained."""

    max_unfiltered_file_count: int = 700
    candidates_per_selection: int = 35
    max_candidate_count: int = 350
    """Exceeded only to retain `min_candidates_per_selection` for each image requested."""
    min_candidates_per_selection: int = 6
    reference_sample_count: int = 150


_CONFIG = PrefilterConfig()


class PrefilterResult(NamedTuple):
    """The retained images, with `SIGLIP_EXTRACTOR`'s embeddings."""

    library: ImageIndex
    reference_embeddings: FloatArray
    """A sample of the whole library. Whitening by the candidates alone would cancel the dancer's style."""


def needs_prefilter(file_count: int) -> bool:
    """Return whether `file_count` exceeds `max_unfiltered_file_count`, the limit for the slow models."""
    return file_count > _CONFIG.max_unfiltered_file_count


def prefilter_candidates(
    coarse_library: ImageIndex, preferences: PreferenceExamples, count: int, progress: ProgressCallback
) -> PrefilterResult:
    """Return enough candidates for `preferences` to select `count` images, and a reference sample.

    `coarse_library` holds `COARSE_EXTRACTOR`'s embeddings. Progress is reported to `progress`.
    """

    def embed_coarsely(group: ImageIndex) -> ImageIndex:
        return index_files(
            list_source_files(group.images), COARSE_EXTRACTOR, "Indexing the examples", [], progress
        )

    coarse_preferences = preferences.map_groups(embed_coarsely)
    shortlist = build_shortlist("styles", coarse_library, coarse_preferences.to_vectors())
    candidate_count = max(
        min(_CONFIG.max_candidate_count, _CONFIG.candidates_per_selection * count),
        _CONFIG.min_candidates_per_selection * count,
    )
    selections = select_diverse_candidates(
        shortlist,
        candidate_count,
        coarse_preferences.get_excluded_embeddings(),
        COARSE_EXTRACTOR.duplicate_similarity,
        measure_penalty=lambda _: 0,
    )
    candidates = [coarse_library.images[shortlist.library_indexes[index]] for index, *_ in selections]
    # The lowest digests are an unbiased sample that barely changes as the library grows.
    images_by_digest = sorted(coarse_library.images, key=lambda image: image.digest)
    reference_paths = list_source_files(images_by_digest[: _CONFIG.reference_sample_count])
    reference_index = index_files(reference_paths, SIGLIP_EXTRACTOR, "Sampling the library", [], progress)
    retained_paths = [*reference_paths, *list_source_files(candidates)]
    library = index_files(retained_paths, SIGLIP_EXTRACTOR, "Indexing the best candidates", [], progress)
    return PrefilterResult(library, reference_index.get_embeddings())
