"""Selecting the best candidates of a shortlist whose finished backgrounds are fit to project."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from stagefx.backgrounds.dancer_profile import DancerProfile
from stagefx.backgrounds.embedding.extractors import EXTRACTORS_BY_METHOD
from stagefx.backgrounds.embedding.image_index import IndexedImage
from stagefx.backgrounds.image_pipeline import PreparedImage, load_preview, prepare_image
from stagefx.backgrounds.imaging.costume_contrast import compute_color_penalty
from stagefx.backgrounds.imaging.quality_metrics import (
    MAX_UPSCALE,
    compute_upscale,
    has_plain_backdrop,
    is_bare,
    is_near_duplicate,
)
from stagefx.backgrounds.ranking.diverse_selection import select_diverse_candidates
from stagefx.backgrounds.ranking.relevance import CandidateShortlist
from stagefx.backgrounds.ranking.scene_ranking import shows_people, shows_scenery, shows_theme
from stagefx.backgrounds.rejection import ImageRejectedError, RejectionReason
from stagefx.backgrounds.semantics.story import StoryPart
from stagefx.core.arrays import FloatArray
from stagefx.core.progress import ProgressCallback
from stagefx.storage.formats.background_index import SetBuildConfig

PREPARATION_TASK = "Preparing backgrounds"


@dataclass(frozen=True)
class LibrarySelectionConfig:
    """Tuning values for judging candidates. A penalty of 1 is clearly visible."""

    attempts_per_selection: int = 6
    """The number of images that are prepared is at most this for each one requested, plus the extra count."""
    extra_attempt_count: int = 20
    penalty_per_octave: float = 0.5
    """The penalty for each doubling of the source's size."""
    sharpness_range: tuple[float, float] = (1.27, 1.55)
    """An image is rejected below the first value, and has no blur penalty above the second."""
    max_blur_penalty: float = 1
    max_color_penalty: float = 2
    max_color_penalty_with_theme: float = 3.5
    """Higher, since a story may call for snow or for a sunset in the costume's colour."""


_CONFIG = LibrarySelectionConfig()


class SelectedImage(NamedTuple):
    """A source image that was selected, with its embedding and its background."""

    source: IndexedImage
    embedding: FloatArray
    prepared: PreparedImage
    score: float


@dataclass
class LibrarySelector:
    """Selects images for `config` and `profile`. None duplicates an exclusion or an earlier selection."""

    config: SetBuildConfig
    profile: DancerProfile
    excluded_ids: set[str]
    excluded_embeddings: FloatArray
    progress: ProgressCallback
    rejections: dict[IndexedImage, RejectionReason] = field(default_factory=dict)
    _selections: list[SelectedImage] = field(default_factory=list)

    def select_images(
        self, images: Sequence[IndexedImage], shortlist: CandidateShortlist, part: StoryPart, count: int
    ) -> list[SelectedImage]:
        """Return up to `count` of the `images` in `shortlist` for `part`, best first.

        The method of Wen et al. and its baselines rank by similarity alone, and judge no background.
        """
        is_judged = not self.config.is_baseline

        def screen_candidate(index: int) -> float | None:
            source = images[shortlist.library_indexes[index]]
            if source.id in self.excluded_ids:
                return None
            try:
                return self._judge_source(source, shortlist.embeddings[index]) if is_judged else 0
            except ImageRejectedError as error:
                self.rejections[source] = error.reason
                return None

        first_index = len(self._selections)
        self.progress(PREPARATION_TASK, 0, count)
        for index, score, penalty_weight in select_diverse_candidates(
            shortlist,
            _CONFIG.attempts_per_selection * count + _CONFIG.extra_attempt_count,
            np.vstack([self.excluded_embeddings, *(selection.embedding for selection in self._selections)]),
            EXTRACTORS_BY_METHOD[self.config.method].duplicate_similarity,
            screen_candidate,
            diversify=is_judged,
        ):
            source, embedding = images[shortlist.library_indexes[index]], shortlist.embeddings[index]
            try:
                prepared = prepare_image(source, self.config, self.progress)
                penalty = self._judge_background(prepared, embedding, part) if is_judged else 0
            except ImageRejectedError as error:
                self.rejections[source] = error.reason
                continue
            self._selections.append(
                SelectedImage(source, embedding, prepared, score - penalty_weight * penalty)
            )
            self.progress(PREPARATION_TASK, len(self._selections) - first_index, count)
            if len(self._selections) - first_index == count:
                break
        self.progress(PREPARATION_TASK, count, count)
        return sorted(self._selections[first_index:], key=lambda selection: -selection.score)

    def _judge_source(self, source: IndexedImage, embedding: FloatArray) -> float:
        """Return the penalty of `source` from its preview and `embedding`, or raise `ImageRejectedError`."""
        thumbnail, size = load_preview(source)
        if (upscale := compute_upscale(size, self.config.size)) > MAX_UPSCALE:
            raise ImageRejectedError(RejectionReason.TOO_SMALL)
        penalty = _CONFIG.penalty_per_octave * math.log2(max(1, upscale))
        if shows_people(embedding):
            if self.config.keep_people:
                return penalty
            if has_plain_backdrop(thumbnail):
                raise ImageRejectedError(RejectionReason.BARE)
        return penalty + compute_color_penalty(thumbnail, self.profile.costume_pixels)

    def _judge_background(
        self, prepared: PreparedImage, source_embedding: FloatArray, part: StoryPart
    ) -> float:
        """Return the penalty of `prepared` as a background for `part`, or raise `ImageRejectedError`.

        `source_embedding` reveals a performer whom the detector misses, such as one in a mask.
        """
        if shows_people(source_embedding) and not (prepared.has_removed_people or self.config.keep_people):
            raise ImageRejectedError(RejectionReason.UNCERTAIN_PERSON)
        embedding = source_embedding if prepared.embedding is None else prepared.embedding
        if reason := self._find_defect(prepared, embedding, part):
            raise ImageRejectedError(reason)
        blur_penalty = np.interp(prepared.sharpness, _CONFIG.sharpness_range, (_CONFIG.max_blur_penalty, 0))
        return prepared.inpainting_penalty + float(blur_penalty)

    def _find_defect(
        self, prepared: PreparedImage, embedding: FloatArray, part: StoryPart
    ) -> RejectionReason | None:
        thumbnail = prepared.thumbnail
        if is_bare(thumbnail):
            return RejectionReason.BARE
        if prepared.sharpness < _CONFIG.sharpness_range[0]:
            return RejectionReason.BLURRED
        if not self.config.keep_people:
            if shows_people(embedding):
                return RejectionReason.RESIDUAL_PERSON
            if not shows_scenery(embedding, part):
                return RejectionReason.NOT_SCENERY
            if not shows_theme(embedding, part):
                return RejectionReason.OFF_THEME
            max_penalty = _CONFIG.max_color_penalty_with_theme if part.theme else _CONFIG.max_color_penalty
            if compute_color_penalty(thumbnail, self.profile.costume_pixels) > max_penalty:
                return RejectionReason.CAMOUFLAGE
        if any(is_near_duplicate(thumbnail, other.prepared.thumbnail) for other in self._selections):
            return RejectionReason.DUPLICATE
        return None
