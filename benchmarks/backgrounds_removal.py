"""Measures segmentation overlap, and inpainting error against the original pixels.

python -m benchmarks.backgrounds_removal DATA
"""

import sys
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from stagefx.backgrounds.imaging.cropping import BooleanMask, get_image_size, resize_map
from stagefx.backgrounds.inpainting import segmentation
from stagefx.backgrounds.inpainting.poisson_fill import inpaint_image
from stagefx.core.arrays import FloatArray, ImageArray
from stagefx.core.progress import ignore_progress
from stagefx.storage.media.images import find_media_files, read_image

INPAINTERS = {
    "stagefx": lambda image_path, mask: inpaint_image(image_path, mask).image,
    "Telea": lambda image_path, mask: cv2.inpaint(image_path, mask.astype(np.uint8), 5, cv2.INPAINT_TELEA),
    "Navier-Stokes": lambda image_path, mask: cv2.inpaint(
        image_path, mask.astype(np.uint8), 5, cv2.INPAINT_NS
    ),
}


def read_reference_mask(path: Path) -> BooleanMask:
    """Return the dataset's mask at `path` as booleans."""
    levels = np.asarray(Image.open(path).convert("L"))
    return levels > levels.max() / 2


def benchmark_segmentation(directory: Path) -> None:
    """Print the overlap of the predicted and the reference masks of `directory`."""
    rows = []
    for path in find_media_files(directory / "images"):
        expected_mask = read_reference_mask(directory / "masks" / f"{path.stem}.png")
        actual_mask = segmentation.segment_people(read_image(path), ignore_progress)
        if actual_mask is None or not actual_mask.any():
            rows.append((0.0, 0.0))
            continue
        mask = segmentation.build_inpainting_mask(actual_mask)
        rows.append(
            (
                (actual_mask & expected_mask).sum() / (actual_mask | expected_mask).sum(),
                (mask & expected_mask).sum() / expected_mask.sum(),
            )
        )
    overlap, covered = np.array(rows).T
    print(f"{len(rows)} photos: mean overlap (IoU) {overlap.mean():.1%}, median {np.median(overlap):.1%}")
    print(
        f"holes cover {covered.mean():.1%} of a person; over 99% in {np.mean(covered > 0.99):.0%} of photos"
    )


def _compute_gradient_magnitude(image: ImageArray) -> FloatArray:
    gray = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY).astype(np.float32)
    return np.hypot(cv2.Sobel(gray, -1, 1, 0), cv2.Sobel(gray, -1, 0, 1))


def benchmark_inpainting(backgrounds_directory: Path, masks_directory: Path) -> None:
    """Print each method's error on `backgrounds_directory`, with outlines from `masks_directory`.

    Each outline is scaled to two thirds of the image's height.
    """
    outlines, rng = find_media_files(masks_directory), np.random.default_rng(0)
    rows: dict[str, list[tuple[float, float]]] = {name: [] for name in INPAINTERS}
    for index, path in enumerate(find_media_files(backgrounds_directory)[::5]):
        image_path, outline = read_image(path), read_reference_mask(outlines[index % len(outlines)])
        left, top, width, height = cv2.boundingRect(outline.astype(np.uint8))
        image_width, mask_height = get_image_size(image_path)[0], 2 * len(image_path) // 3
        mask_width = min(image_width // 2, round(mask_height * width / height))
        x, y = rng.integers(image_width - mask_width), rng.integers(len(image_path) - mask_height)
        mask = np.zeros(image_path.shape[:2], bool)
        mask[y : y + mask_height, x : x + mask_width] = (
            resize_map(outline[top : top + height, left : left + width], (mask_width, mask_height)) > 0
        )
        for name, inpaint in INPAINTERS.items():
            inpainted = inpaint(image_path * ~mask[..., None], mask)
            texture = (
                _compute_gradient_magnitude(inpainted)[mask].mean()
                / _compute_gradient_magnitude(image_path)[mask].mean()
            )
            rows[name].append((cv2.absdiff(inpainted, image_path)[mask].mean(), texture))
    print(f"{len(rows['Telea'])} holes: mean error out of 255, and median share of edge strength kept")
    for name, measured in rows.items():
        errors, textures = np.array(measured).T
        print(f"{name:<14}{errors.mean():6.1f}{np.median(textures):6.0%}")


if __name__ == "__main__":
    data_directory = Path(sys.argv[1])
    benchmark_inpainting(data_directory / "scenes5", data_directory / "street-masks" / "masks")
    benchmark_segmentation(data_directory / "street-masks")
