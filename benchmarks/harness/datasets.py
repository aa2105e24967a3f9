"""Random selections of labelled images, and poses enrolled from them."""

import random
import shutil
import tempfile
from pathlib import Path

from stagefx.core.observations import PoseKind
from stagefx.storage.formats.pose_file import PoseLibrary
from stagefx.training.enrollment.poses import enroll_examples
from stagefx.training.examples import find_labeled_media


def shuffle_labeled_images(directory: Path, seed: int) -> dict[str, list[Path]]:
    """Return the paths in each subdirectory of `directory`, shuffled with `seed`."""
    rng = random.Random(seed)
    return {name: rng.sample(paths, len(paths)) for name, paths in find_labeled_media(directory).items()}


def copy_labeled_images(image_paths: dict[str, list[Path]], directory: Path, count: int = 5) -> Path:
    """Copy the first `count` of each label's `image_paths` to `directory/<label>/`; return `directory`."""
    for name, paths in image_paths.items():
        (directory / name).mkdir(parents=True)
        for path in paths[:count]:
            shutil.copy(path, directory / name)
    return directory


def enroll_images(image_paths: dict[str, list[Path]], part: PoseKind = "body", count: int = 5) -> PoseLibrary:
    """Return the poses of kind `part` enrolled from the first `count` of each label's `image_paths`."""
    with tempfile.TemporaryDirectory() as temporary_directory:
        return enroll_examples(copy_labeled_images(image_paths, Path(temporary_directory), count), part).poses
