"""Writes the bundled embedding of each scenery family. Run it after adding a family or changing its subject.

python -m tools.scenery_embeddings
"""

from pathlib import Path

import numpy as np

from stagefx.backgrounds.embedding.extractors import SIGLIP_EXTRACTOR, normalize_rows
from stagefx.backgrounds.scenery.catalog import SCENERY_FAMILIES
from stagefx.backgrounds.scenery.renderer import SceneryRequest, render_still
from stagefx.backgrounds.semantics.scenery_matching import BUNDLED_FILE_NAME
from stagefx.core.arrays import FloatArray
from stagefx.core.progress import ignore_progress

SEED_COUNT = 4
SIZE = (384, 216)


def embed_family(name: str) -> FloatArray:
    """Return the mean embedding of the first scenes of the family `name`, which cover all of its moods."""
    images = [render_still(SceneryRequest(name, seed), SIZE) for seed in range(SEED_COUNT)]
    return normalize_rows(SIGLIP_EXTRACTOR.embed_images(images, ignore_progress)).mean(0).astype(np.float16)


if __name__ == "__main__":
    path = Path(__file__).parents[1] / "models" / BUNDLED_FILE_NAME
    np.savez_compressed(path, allow_pickle=False, **{name: embed_family(name) for name in SCENERY_FAMILIES})
