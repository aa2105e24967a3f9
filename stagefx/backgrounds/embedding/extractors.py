"""The embedding extractors, and the one that each ranking method uses."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from stagefx.core.arrays import FloatArray, ImageArray
from stagefx.core.progress import ProgressCallback
from stagefx.storage.formats.background_index import RankingMethod

_HISTOGRAM_BINS_PER_CHANNEL = 8


class EmbeddingExtractor(NamedTuple):
    """A function from RGB images to embeddings, and the properties of those."""

    name: str
    """The stem of its cache files."""
    dimension: int
    duplicate_similarity: float
    """The cosine similarity above which two images are near-duplicates."""
    embed_images: Callable[[Sequence[ImageArray], ProgressCallback], FloatArray]


def normalize_rows(vectors: FloatArray) -> FloatArray:
    """Return `vectors` with unit L2 norm along the last axis. A zero vector stays zero."""
    return vectors / np.sqrt(np.einsum("...i,...i", vectors, vectors)).clip(1e-9)[..., None]


# The models are imported on first use, so a run that finds everything in the cache never loads torch.
def _embed_with_dino(images: Sequence[ImageArray], progress: ProgressCallback) -> FloatArray:
    from stagefx.backgrounds.pretrained_models import DinoEmbedder, load_shared_model

    return load_shared_model(DinoEmbedder, progress).embed_images(images)


def _embed_with_small_dino(images: Sequence[ImageArray], progress: ProgressCallback) -> FloatArray:
    from stagefx.backgrounds.pretrained_models import SmallDinoEmbedder, load_shared_model

    return load_shared_model(SmallDinoEmbedder, progress).embed_images(images)


def _embed_with_siglip(images: Sequence[ImageArray], progress: ProgressCallback) -> FloatArray:
    from stagefx.backgrounds.pretrained_models import SiglipEmbedder, load_shared_model

    return load_shared_model(SiglipEmbedder, progress).embed_images(images)


def _embed_with_resnet(images: Sequence[ImageArray], progress: ProgressCallback) -> FloatArray:
    from stagefx.backgrounds.pretrained_models import ResNetEmbedder, load_shared_model

    return load_shared_model(ResNetEmbedder, progress).embed_images(images)


def _compute_color_histograms(images: Sequence[ImageArray], progress: ProgressCallback) -> FloatArray:
    bin_counts = [_HISTOGRAM_BINS_PER_CHANNEL] * 3
    histograms = [cv2.calcHist([image], [0, 1, 2], None, bin_counts, [0, 256] * 3) for image in images]
    # Without the square root, a black backdrop would dominate both the cosine and the int8 range.
    return np.sqrt(np.reshape(histograms, (len(images), -1)))


DINO_EXTRACTOR = EmbeddingExtractor("dino", 768, 0.92, _embed_with_dino)
COARSE_EXTRACTOR = EmbeddingExtractor("small-dino", 384, 0.92, _embed_with_small_dino)
SIGLIP_EXTRACTOR = EmbeddingExtractor("siglip-160", 768, 0.95, _embed_with_siglip)
RESNET_EXTRACTOR = EmbeddingExtractor("resnet", 2048, 0.96, _embed_with_resnet)
COLOR_EXTRACTOR = EmbeddingExtractor(
    "colour", _HISTOGRAM_BINS_PER_CHANNEL**3, 0.998, _compute_color_histograms
)
EXTRACTORS_BY_METHOD: Mapping[RankingMethod, EmbeddingExtractor] = {
    "styles": SIGLIP_EXTRACTOR,
    "mean": RESNET_EXTRACTOR,
    "nearest": RESNET_EXTRACTOR,
    "colour": COLOR_EXTRACTOR,
}
