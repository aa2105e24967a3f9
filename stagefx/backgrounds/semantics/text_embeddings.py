"""SigLIP's embeddings of texts. Those of the fixed texts are bundled, so most builds need no text model."""

from collections.abc import Iterable, Mapping
from functools import cache, partial
from importlib import resources

import numpy as np

from stagefx.backgrounds.embedding.cache import load_or_compute
from stagefx.backgrounds.embedding.extractors import normalize_rows
from stagefx.core.arrays import FloatArray
from stagefx.core.progress import ProgressCallback, ignore_progress

BUNDLED_FILE_NAME = "text_embeddings.npz"


def embed_texts(texts: Iterable[str], progress: ProgressCallback = ignore_progress) -> FloatArray:
    """Return a unit-norm row for each of `texts`, comparable with the embeddings of `SIGLIP_EXTRACTOR`.

    `progress` receives the download of the model, which only a text that is neither bundled nor cached needs.
    """
    bundled = load_bundled_embeddings()
    rows = [
        bundled[text]
        if text in bundled
        else load_or_compute(("text", text), partial(_compute_record, text, progress))["embedding"]
        for text in texts
    ]
    return normalize_rows(np.array(rows, np.float32))


@cache
def load_bundled_embeddings() -> Mapping[str, FloatArray]:
    """Return the embeddings that `tools/text_embeddings.py` has computed, by their texts."""
    with resources.files("stagefx.models").joinpath(BUNDLED_FILE_NAME).open("rb") as file:
        arrays = np.load(file)
        return dict(zip(arrays["texts"].tolist(), arrays["embeddings"], strict=True))


def _compute_record(text: str, progress: ProgressCallback) -> dict[str, FloatArray]:
    from stagefx.backgrounds.pretrained_models import SiglipTextEmbedder, load_shared_model

    return {"embedding": load_shared_model(SiglipTextEmbedder, progress).embed_text(text)}
