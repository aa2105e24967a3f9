"""Converting one library image into a background for the projector, with the result cached."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from stagefx.backgrounds.embedding.cache import load_or_compute
from stagefx.backgrounds.embedding.extractors import SIGLIP_EXTRACTOR, normalize_rows
from stagefx.backgrounds.embedding.image_index import IndexedImage
from stagefx.backgrounds.imaging.cropping import (
    CropConstraints,
    ImageSize,
    compute_saliency,
    create_box_mask,
    downscale_image,
    encode_background_jpeg,
    find_best_crop,
    get_image_size,
    resize_image,
    trim_border,
)
from stagefx.backgrounds.imaging.palette import extract_hex_palette
from stagefx.backgrounds.imaging.quality_metrics import (
    MAX_UPSCALE,
    THUMBNAIL_SIDE_PX,
    compute_upscale,
    measure_sharpness,
)
from stagefx.backgrounds.imaging.text_detection import detect_text_boxes
from stagefx.backgrounds.inpainting.person_removal import remove_people
from stagefx.backgrounds.inpainting.segmentation import detect_faces, segment_people
from stagefx.backgrounds.rejection import ImageRejectedError, RejectionReason
from stagefx.core.arrays import FloatArray, ImageArray
from stagefx.core.progress import ProgressCallback
from stagefx.storage.formats.background_index import SetBuildConfig


@dataclass(frozen=True)
class ImagePipelineConfig:
    """Tuning values for preparing a background."""

    decode_scale: float = 1.3
    """Relative to the size that covers the screen, so that a smaller crop needs no enlargement."""
    original_side_px: int = 640
    """The size of the copy of the source that a set stores."""
    text_margin: tuple[float, float] = (0.05, 0.02)
    """The horizontal and vertical margins of text that a crop avoids, as fractions of the image."""
    min_retained_fraction: float = 0.55
    """A crop of a smaller fraction of the source may show something else, so it is embedded again."""
    face_saliency_fraction: float = 0.5
    """A face weighs this fraction of the whole image's saliency."""
    head_margin: float = 0.7
    """The head's extent from the face's centre, in face sizes. Upwards it is `head_top_margin`."""
    head_top_margin: float = 1.1


_CONFIG = ImagePipelineConfig()


class SourcePreview(NamedTuple):
    """What can be known about a source image without a model. The field names are cache keys."""

    thumbnail: ImageArray
    size: ImageSize
    """The source's full size."""


class PreparedImage(NamedTuple):
    """An encoded background, with what a set and the ranking need to know about it."""

    jpeg: bytes
    original_jpeg: bytes
    """A small copy of the source, with its people."""
    palette: tuple[str, ...]
    thumbnail: ImageArray
    sharpness: float
    has_removed_people: bool
    inpainting_penalty: float
    embedding: FloatArray | None
    """SigLIP's embedding of the background, or None if that of the source applies."""


def load_preview(source: IndexedImage) -> SourcePreview:
    """Return the cached preview of `source`."""

    def compute_record() -> dict[str, Any]:
        thumbnail = _flatten_alpha(source.open(THUMBNAIL_SIDE_PX))
        size = sorted(source.read_size(), reverse=thumbnail.shape[1] > thumbnail.shape[0])
        return {"thumbnail": thumbnail, "size": size}

    record = load_or_compute(("preview", source.id), compute_record)
    return SourcePreview(record["thumbnail"], tuple(record["size"].tolist()))


def prepare_image(source: IndexedImage, config: SetBuildConfig, progress: ProgressCallback) -> PreparedImage:
    """Return `source` converted to a background with `config`, reporting to `progress`.

    The result is cached, as is an `ImageRejectedError`.
    """

    # The strings in `cache_key` and the keys of the record are part of the cache format.
    def compute_record() -> dict[str, Any]:
        try:
            prepared = _process_image(source, config, progress)
        except ImageRejectedError as error:
            return {"rejection": error.reason.name}
        record = {name: value for name, value in prepared._asdict().items() if value is not None}
        return record | {"jpeg": np.void(prepared.jpeg), "original_jpeg": np.void(prepared.original_jpeg)}

    cache_key = "background", source.id, config.size, config.keep_people, config.is_baseline
    record = load_or_compute(cache_key, compute_record)
    if "rejection" in record:
        raise ImageRejectedError(RejectionReason[record["rejection"].item()])
    return PreparedImage(
        jpeg=record["jpeg"].item(),
        original_jpeg=record["original_jpeg"].item(),
        palette=tuple(record["palette"].tolist()),
        thumbnail=record["thumbnail"],
        sharpness=record["sharpness"].item(),
        has_removed_people=record["has_removed_people"].item(),
        inpainting_penalty=record["inpainting_penalty"].item(),
        embedding=record.get("embedding"),
    )


def _process_image(source: IndexedImage, config: SetBuildConfig, progress: ProgressCallback) -> PreparedImage:
    source_size = load_preview(source).size
    decode_side_px = _CONFIG.decode_scale * compute_upscale(source_size, config.size) * max(source_size)
    original = _flatten_alpha(source.open(max(math.ceil(decode_side_px), _CONFIG.original_side_px)))
    image = trim_border(original)
    constraints = _create_constraints(image, config)
    saliency = _compute_saliency_with_faces(image) if config.keep_people else compute_saliency(image)
    if not (window := find_best_crop(saliency, get_image_size(image), constraints)):
        raise ImageRejectedError(
            RejectionReason.TEXT if constraints.excluded_masks else RejectionReason.TOO_SMALL
        )
    crop, penalty = image[window], 0.0
    person_mask = np.zeros((1, 1), bool) if config.keep_people else segment_people(image, progress)
    # Trees and rocks make the detector uncertain too, so SigLIP decides, unless it is not in use.
    if person_mask is None and config.is_baseline:
        raise ImageRejectedError(RejectionReason.UNCERTAIN_PERSON)
    has_people = False
    if person_mask is not None and person_mask.any():
        has_people = True
        crop, penalty = remove_people(image, person_mask, constraints, not config.is_baseline, progress)
    background = resize_image(crop, config.size)
    is_changed = has_people or crop.size < _CONFIG.min_retained_fraction * original.size
    needs_embedding = is_changed and not (config.is_baseline or config.keep_people)
    thumbnail = downscale_image(background, THUMBNAIL_SIDE_PX)
    return PreparedImage(
        jpeg=encode_background_jpeg(background),
        original_jpeg=encode_background_jpeg(downscale_image(original, _CONFIG.original_side_px)),
        palette=extract_hex_palette(Image.fromarray(thumbnail)),
        thumbnail=thumbnail,
        sharpness=measure_sharpness(background),
        has_removed_people=has_people,
        inpainting_penalty=penalty,
        embedding=normalize_rows(SIGLIP_EXTRACTOR.embed_images([background], progress))[0]
        if needs_embedding
        else None,
    )


def _flatten_alpha(image: Image.Image) -> ImageArray:
    """Return the RGB pixels of `image` over black, since a transparent pixel projects no light."""
    if image.mode == "RGBA":
        image = Image.alpha_composite(Image.new("RGBA", image.size, "black"), image).convert("RGB")
    return np.asarray(image)


def _create_constraints(image: ImageArray, config: SetBuildConfig) -> CropConstraints:
    """Return the constraints on a crop of `image`: none for a baseline `config`, or else size and text."""
    if config.is_baseline:
        return CropConstraints(config.size)
    margin = np.array(_CONFIG.text_margin)
    boxes = detect_text_boxes(image) + np.concatenate([-margin, margin])
    text_masks = (create_box_mask(boxes, get_image_size(image)),) if len(boxes) else ()
    return CropConstraints(config.size, config.size[0] / MAX_UPSCALE, text_masks)


def _compute_saliency_with_faces(image: ImageArray) -> FloatArray:
    """Return the saliency of `image` with extra weight on heads, which a crop would otherwise cut off."""
    saliency = compute_saliency(image)
    scale = len(saliency) / len(image)
    top_left_margins = np.array([_CONFIG.head_margin, _CONFIG.head_top_margin])
    for face in detect_faces(image):
        left, top = (scale * (face.center - face.size_px * top_left_margins)).clip(0).astype(int)
        right, bottom = (scale * (face.center + _CONFIG.head_margin * face.size_px)).clip(0).astype(int)
        head_region = saliency[top:bottom, left:right]
        head_region += _CONFIG.face_saliency_fraction * face.score * saliency.size / max(1, head_region.size)
    return saliency
