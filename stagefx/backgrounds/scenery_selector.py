"""Choosing the generated scenes that suit a dancer and a part of the story."""

import itertools
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from stagefx.backgrounds.dancer_profile import DancerProfile
from stagefx.backgrounds.embedding.image_index import IndexedImage
from stagefx.backgrounds.imaging.costume_contrast import compute_color_penalty
from stagefx.backgrounds.imaging.cropping import ImageSize, downscale_image
from stagefx.backgrounds.imaging.palette import find_dominant_colors, format_hex_colors
from stagefx.backgrounds.imaging.quality_metrics import THUMBNAIL_SIDE_PX, is_bare, is_near_duplicate
from stagefx.backgrounds.scenery.catalog import SCENERY_FAMILIES
from stagefx.backgrounds.scenery.color_scheme import Mood
from stagefx.backgrounds.scenery.renderer import SceneryRequest, render_still
from stagefx.backgrounds.semantics.scenery_matching import match_families, match_family_keywords
from stagefx.backgrounds.semantics.story import StoryPart
from stagefx.backgrounds.semantics.text_embeddings import embed_texts
from stagefx.core.arrays import ImageArray
from stagefx.storage.formats.background_index import BackgroundEntry

_ID_PATTERN = re.compile(r"scenery-(?P<family>\w+)-(?P<seed>\d+)\b")
_WORDS_BY_TIME_OF_DAY = {
    Mood.DAWN: r"dawn|sunrise|daybreak|morning|sun rises",
    Mood.DUSK: r"dusk|sunset|twilight|evening|sun (?:sets|goes down)",
    Mood.NIGHT: r"(?:mid)?night|moon(?:lit|light)?|star(?:s|ry|lit)|dark(?:ness)?",
    Mood.DAY: r"day(?:light)?|noon|midday|sunny|sunlit",
}


@dataclass(frozen=True)
class ScenerySelectionConfig:
    """Tuning values for choosing scenes. Scores are in standard deviations across the families."""

    profile_weight_with_theme: float = 0.2
    mood_weight: float = 0.6
    keyword_weight: float = 1
    """The score for a word of the theme in a family's descriptions. Names can dominate a text's embedding."""
    repeat_cost: float = 3
    """The score that a family loses for each of its scenes in the set."""
    repeat_cost_with_theme: float = 0.45
    rejection_repeat_count: int = 2
    """A rejected scene counts as this many scenes of its family."""
    variant_count: int = 4
    """The number of variants that are previewed for each scene."""
    max_variant_count: int = 12
    """If all of this many variants are defective, the family is passed over."""
    preview_side_px: int = 384
    defect_penalty: float = 100
    same_colors_weight: float = 1.5
    same_colors_distance: float = 30
    """The difference in mean 8-bit RGB below which two scenes look alike in colour."""


_CONFIG = ScenerySelectionConfig()


class SelectedScene(NamedTuple):
    """A scene to render, and the dancer's image that its palette comes from."""

    request: SceneryRequest
    palette_source: IndexedImage

    @property
    def id(self) -> str:
        """The identifier of its entry in a set. It differs whenever the scene does."""
        request = self.request
        return f"scenery-{request.family}-{request.seed}:{request.mood or ''}:{self.palette_source.id}"


class _Variant(NamedTuple):
    penalty: float
    scene: SelectedScene
    thumbnail: ImageArray


def get_scene_family(entry: BackgroundEntry) -> str | None:
    """Return the scenery family of `entry`, or None if it has none."""
    match = _ID_PATTERN.match(entry.id)
    return match["family"] if match and match["family"] in SCENERY_FAMILIES else None


class ScenerySelector:
    """Chooses scenes for `profile` and `screen_size`, unlike `retained_entries` and `rejected_entries`."""

    def __init__(
        self,
        profile: DancerProfile,
        screen_size: ImageSize,
        retained_entries: Sequence[BackgroundEntry],
        rejected_entries: Sequence[BackgroundEntry],
    ) -> None:
        self._profile = profile
        width, height = np.array(screen_size) * _CONFIG.preview_side_px // max(screen_size)
        self._preview_size = int(width), int(height)
        entries = [*retained_entries, *list(rejected_entries) * _CONFIG.rejection_repeat_count]
        self._family_counts = Counter(map(get_scene_family, entries))
        matches = filter(None, (_ID_PATTERN.match(entry.id) for entry in entries))
        self._used_seeds = {(match["family"], int(match["seed"])) for match in matches}
        self._thumbnails: list[ImageArray] = []

    def select_scene(self, part: StoryPart, family: str | None = None) -> SelectedScene:
        """Return the next scene for `part`. `family` overrides the choice of its family."""
        scores = self._score_families(part)
        repeat_cost = _CONFIG.repeat_cost_with_theme if part.theme else _CONFIG.repeat_cost
        ranked_families = sorted(
            scores, key=lambda name: repeat_cost * self._family_counts[name] - scores[name]
        )
        variants = []
        for name in [family] if family else ranked_families[:3]:
            variants.append(self._select_variant(name, _find_time_of_day([part.theme, part.mood])))
            if variants[-1].penalty < _CONFIG.defect_penalty:
                break
        _, scene, thumbnail = min(variants, key=lambda variant: variant.penalty)
        self._family_counts[scene.request.family] += 1
        self._used_seeds.add((scene.request.family, scene.request.seed))
        self._thumbnails.append(thumbnail)
        return scene

    def _score_families(self, part: StoryPart) -> Mapping[str, float]:
        settings = self._profile.settings
        weights = np.fromiter(settings.values(), float)
        scores = (match_families(embed_texts(settings)) * np.sqrt(weights)[:, None]).max(0)
        if part.theme_embedding is not None:
            scores = (
                _CONFIG.profile_weight_with_theme * scores + match_families(part.theme_embedding[None])[0]
            )
            scores += _CONFIG.keyword_weight * match_family_keywords(part.theme)
        if part.mood_embedding is not None:
            scores += _CONFIG.mood_weight * match_families(part.mood_embedding[None])[0]
        return dict(zip(SCENERY_FAMILIES, scores.tolist(), strict=True))

    def _select_variant(self, family: str, time_of_day: Mood | None) -> _Variant:
        """Return the best of a few unused seeds of `family` at `time_of_day`, judged by their previews."""
        costumes = list(self._profile.costume_pixels_by_image.items())
        # The first seed depends on the dancer, so that two dancers do not share a composition.
        seeds = itertools.count(int(costumes[0][0].digest[:4], 16))
        unused_seeds = (seed for seed in seeds if (family, seed) not in self._used_seeds)
        variants: list[_Variant] = []
        for index, seed in enumerate(itertools.islice(unused_seeds, _CONFIG.max_variant_count)):
            source, pixels = costumes[(len(self._thumbnails) * _CONFIG.variant_count + index) % len(costumes)]
            request = SceneryRequest(
                family, seed, format_hex_colors(find_dominant_colors(pixels)), time_of_day
            )
            thumbnail = downscale_image(render_still(request, self._preview_size), THUMBNAIL_SIDE_PX)
            variants.append(
                _Variant(self._compute_penalty(thumbnail), SelectedScene(request, source), thumbnail)
            )
            variants.sort(key=lambda variant: variant.penalty)
            if len(variants) >= _CONFIG.variant_count and variants[0].penalty < _CONFIG.defect_penalty:
                break
        return variants[0]

    def _compute_penalty(self, thumbnail: ImageArray) -> float:
        recent_thumbnails = self._thumbnails[-_CONFIG.max_variant_count :]
        is_defective = is_bare(thumbnail) or any(
            is_near_duplicate(thumbnail, other) for other in recent_thumbnails
        )
        distances = [
            np.linalg.norm(thumbnail.mean((0, 1)) - other.mean((0, 1))) for other in recent_thumbnails
        ]
        return (
            _CONFIG.defect_penalty * is_defective
            + _CONFIG.same_colors_weight
            * max(0, 1 - float(min(distances, default=np.inf)) / _CONFIG.same_colors_distance)
            + compute_color_penalty(thumbnail, self._profile.costume_pixels)
        )


def _find_time_of_day(texts: Iterable[str]) -> Mood | None:
    """Return the first time of day that one of `texts` names, or None."""
    matches = (
        time_of_day
        for text in texts
        for time_of_day, words in _WORDS_BY_TIME_OF_DAY.items()
        if re.search(rf"\b(?:{words})\b", text, re.IGNORECASE)
    )
    return next(matches, None)
