"""A taught choreography as embeddings, and the evidence that a live sample gives for each position."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from stagefx.choreography.embedding import QUERY_TEMPOS, TAUGHT_TEMPO_INDEX, embed_samples
from stagefx.choreography.observation import (
    NOVELTY_LAG,
    SPEED_LAG,
    SampleObservation,
    compute_novelty,
    compute_speeds,
)
from stagefx.core.arrays import FloatArray
from stagefx.core.choreography import SAMPLE_RATE_HZ


@dataclass(frozen=True)
class EvidenceConfig:
    """Maps a cosine similarity to the log-likelihood ratio of one position against "another dance"."""

    slope: float = 1.55
    min_baseline: float = 0.445
    """The lower bound of the baseline, above which a similarity is evidence for a position."""
    baseline_margin: float = 0.08
    """The baseline's minimum margin over the sample's typical similarity to the current section."""
    trusted_baseline_drop: float = 0.16
    """The baseline's reduction once the dance is recognised, so that a different dancer is still followed."""
    commonness_weight: float = 0.3
    """The weight of the penalty on a position that is similar to much of its section."""
    min_log_ratio: float = -0.25
    """The lower bound of the log ratio, which limits the effect of a few frames of wrong joints."""
    max_log_ratio: float = 0.58
    """The upper bound. Close matches tie at it, so that repeats are counted and not chosen by similarity."""
    full_novelty: float = 0.22
    """The novelty at which a sample has full weight, if the piece's liveliness reaches `full_liveliness`."""
    full_liveliness: float = 0.4
    min_liveliness: float = 0.14
    min_novelty_weight: float = 0.07
    freeze_speed_ratio: float = 5.0
    freeze_speed_margin: float = 0.03
    """A freeze is a reference speed above `freeze_speed_ratio` times the live speed plus this margin."""
    freeze_log_ratio: float = -1.5
    """The log ratio of a freeze. Without it, the embedding's lag would let a cue fire during a freeze."""


_BASELINE_SHARPNESS = 12.0
_COMMONNESS_SHARPNESS = 5.0
_SECTION_SAMPLE_COUNT = 60 * SAMPLE_RATE_HZ
"""The length of a section for baseline statistics, since the movements vary over a long piece."""
_BASELINE_SAMPLE_COUNT = 400
_SPEED_SLACK = 1
DEFAULT_EVIDENCE_CONFIG = EvidenceConfig()


def _merge_recordings(recordings: Sequence[FloatArray]) -> FloatArray:
    """Return the mean embeddings (sample, performer, size) of `recordings`, which share one time base."""
    first, *others = map(embed_samples, recordings)
    total = first.copy()
    for other in others:
        # Performer numbers differ between recordings, so each role is assigned its most similar performer.
        similarities = np.einsum("srd,spd->srp", first, other) - 2 * ~other.any(axis=2)[:, None]
        matched = np.take_along_axis(other, similarities.argmax(axis=2)[..., None], axis=1)
        is_role_visible = first.any(axis=2, keepdims=True)
        total += matched * (is_role_visible | ~is_role_visible.any(axis=1, keepdims=True))
    return total / np.maximum(np.linalg.norm(total, axis=2, keepdims=True), 1e-9)


def compute_similarities(reference: FloatArray, live: FloatArray) -> FloatArray:
    """Return similarities (query, sample) of `live` (query, performer, :) to `reference` (sample, role, :).

    Each live performer is compared with the most similar role. The best performer counts as much as the
    mean of all, so that a bystander does not hide the dancer. All of `live` must be visible.
    """
    sample_count, role_count, size = reference.shape
    products = live.reshape(-1, size) @ reference.reshape(-1, size).T
    if role_count > 1:
        products = np.maximum.reduce([products[:, role::role_count] for role in range(role_count)])
    if live.shape[1] == 1:
        return products
    by_performer = products.reshape(len(live), -1, sample_count)
    return (by_performer.mean(axis=1) + by_performer.max(axis=1)) / 2


class ChoreographyReference:
    """The run-through that performances are compared with. `embeddings` are zero where nobody is in view."""

    def __init__(
        self, embeddings: FloatArray, speeds: FloatArray, config: EvidenceConfig = DEFAULT_EVIDENCE_CONFIG
    ) -> None:
        self.embeddings, self.speeds, self.config = embeddings, speeds, config
        self.performer_counts = embeddings.any(axis=2).sum(axis=1)
        self.is_visible = self.performer_counts > 0
        sections = np.array_split(embeddings, max(1, round(len(self) / _SECTION_SAMPLE_COUNT)))
        self._section_samples = list(map(_subsample_section, sections))
        commonness = np.concatenate(
            list(map(_compute_self_similarity, sections, self._section_samples, strict=True))
        )
        self._handicaps = config.commonness_weight * (commonness - commonness[self.is_visible].mean())
        novelties = compute_novelty(embeddings[NOVELTY_LAG:], embeddings[:-NOVELTY_LAG])
        liveliness = float(
            np.percentile(novelties[self.is_visible[NOVELTY_LAG:]], 75).clip(
                config.min_liveliness, config.full_liveliness
            )
        )
        self._full_novelty = config.full_novelty * liveliness / config.full_liveliness
        self._slopes = np.float32(config.slope) * self.is_visible

    def __len__(self) -> int:
        return len(self.embeddings)

    @property
    def duration_s(self) -> float:
        return (len(self) - 1) / SAMPLE_RATE_HZ

    def compute_novelty_weight(self, novelty: float) -> float:
        """Return the fraction of evidence that is new at `novelty`. A still sample adds no evidence."""
        return min(1.0, max(self.config.min_novelty_weight, novelty / self._full_novelty))

    def create_reversed(self) -> ChoreographyReference:
        """Return this reference with its samples in reverse order."""
        return ChoreographyReference(self.embeddings[::-1].copy(), self.speeds[::-1], self.config)

    def compute_baseline(self, queries: FloatArray, sample_index: float, trust: float) -> float:
        """Return the similarity to `queries` that is no evidence, in the section around `sample_index`.

        `trust` runs from 0, before the dance has been recognised, to 1.
        """
        config = self.config
        section = self._section_samples[int(sample_index * len(self._section_samples) / len(self))]
        at_taught_tempo = queries[TAUGHT_TEMPO_INDEX :: len(QUERY_TEMPOS)]
        typical = float(_compute_soft_maxima(section, at_taught_tempo, _BASELINE_SHARPNESS).max())
        return (
            max(typical + config.baseline_margin, config.min_baseline) - trust * config.trusted_baseline_drop
        )

    def compute_log_ratios(
        self, observation: SampleObservation, excesses: FloatArray, indexes: NDArray[np.intp]
    ) -> FloatArray:
        """Return the evidence (query, sample) of `observation` for the samples at `indexes`.

        `excesses` are the similarities of its queries to these samples, minus the baseline.
        """
        config = self.config
        log_ratios = (excesses - self._handicaps[indexes]) * self._slopes[indexes]
        log_ratios = np.minimum(np.maximum(log_ratios, config.min_log_ratio), config.max_log_ratio)
        log_ratios -= (1 - self.compute_novelty_weight(observation.novelty)) * log_ratios.max(initial=0)
        # A speed is NaN, and no freeze, for a performer who has just come into view.
        max_speed = config.freeze_speed_ratio * observation.speed + config.freeze_speed_margin
        log_ratios[:, self.speeds[indexes] > max_speed] = config.freeze_log_ratio
        return log_ratios


def _subsample_section(section: FloatArray) -> FloatArray:
    """Return at most `_BASELINE_SAMPLE_COUNT` visible embeddings of `section`, and at least one row."""
    visible = section[section.any(axis=(1, 2))]
    return visible[:: -(-len(visible) // _BASELINE_SAMPLE_COUNT)].copy() if len(visible) else section[:1]


def _compute_self_similarity(section: FloatArray, section_samples: FloatArray) -> FloatArray:
    """Return the similarity of the first visible role in each sample of `section` to `section_samples`."""
    leading_roles = section[np.arange(len(section)), section.any(axis=2).argmax(axis=1), None]
    return _compute_soft_maxima(section_samples, leading_roles, _COMMONNESS_SHARPNESS)


def _compute_soft_maxima(samples: FloatArray, queries: FloatArray, sharpness: float) -> FloatArray:
    """Return the log-mean-exp, with `sharpness`, of the similarities of each of `queries` to `samples`."""
    weights = np.exp(sharpness * compute_similarities(samples, queries))
    return np.log(weights.sum(axis=1) / weights.shape[1]) / sharpness


def build_reference(*recordings: FloatArray) -> ChoreographyReference:
    """Return the reference of `recordings`, each (sample, performer, joint, 3) on the first's time base."""
    first = recordings[0]
    earlier = first[np.maximum(np.arange(len(first)) - SPEED_LAG, 0)]
    slowest = np.nan_to_num(np.fmin.reduce(compute_speeds(first, earlier), axis=1))
    # The minimum over neighbouring samples allows for a dancer who stops a little early or late.
    neighbourhoods = np.lib.stride_tricks.sliding_window_view(
        np.pad(slowest, _SPEED_SLACK), 2 * _SPEED_SLACK + 1
    )
    return ChoreographyReference(_merge_recordings(recordings), neighbourhoods.min(axis=1))
