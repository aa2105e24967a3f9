"""The pretrained models of an extracted archive, which stay in its directory and apply only to its show."""

import os
from pathlib import Path

MODELS_DIRECTORY_NAME = "stagefx-models"


def use_bundled_models(show_path: Path) -> None:
    """Select the models in the directory of `show_path`, if there are any and `STAGEFX_MODELS` is unset.

    It sets that environment variable, since worker processes load the models.
    """
    if (directory := show_path.absolute().parent / MODELS_DIRECTORY_NAME).is_dir():
        os.environ.setdefault("STAGEFX_MODELS", str(directory))
