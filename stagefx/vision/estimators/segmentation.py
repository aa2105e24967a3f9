"""Postprocessing of the pose model's segmentation head."""

import numpy as np

from stagefx.core.arrays import FloatArray, ImageArray
from stagefx.core.silhouette import Silhouette
from stagefx.vision.estimators.detector import apply_sigmoid
from stagefx.vision.preprocessing.crops import RotatedCrop


def create_silhouette(image: ImageArray, crop: RotatedCrop, mask_logits: FloatArray) -> Silhouette:
    """Return the silhouette that `mask_logits`, of shape (1, size, size), describe in `crop` of `image`."""
    mask_to_frame = crop.get_affine_to_frame(mask_logits.shape[-1]) / [[image.shape[1]], [image.shape[0]]]
    return Silhouette((255 * apply_sigmoid(mask_logits[0])).astype(np.uint8), mask_to_frame)
