"""Writes the bundled embeddings of the fixed texts. Only a text that the file lacks is computed.

python -m tools.text_embeddings
"""

from pathlib import Path

import numpy as np

from stagefx.backgrounds.scenery.catalog import SCENERY_FAMILIES
from stagefx.backgrounds.semantics.text_embeddings import BUNDLED_FILE_NAME, embed_texts
from stagefx.backgrounds.semantics.vocabulary import (
    CAPTIONS_BY_CONTENT_CLASS,
    SETTINGS_BY_STYLE,
    STYLE_CAPTIONS,
)


def list_fixed_texts() -> list[str]:
    """Return every text that a build compares images with, apart from the user's own."""
    groups = [*CAPTIONS_BY_CONTENT_CLASS.values(), *SETTINGS_BY_STYLE.values(), STYLE_CAPTIONS]
    groups += [family.descriptions for family in SCENERY_FAMILIES.values()]
    return sorted({text for group in groups for text in group})


if __name__ == "__main__":
    texts = list_fixed_texts()
    path = Path(__file__).parents[1] / "models" / BUNDLED_FILE_NAME
    np.savez_compressed(path, texts=texts, embeddings=embed_texts(texts).astype(np.float16))
