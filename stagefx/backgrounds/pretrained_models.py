"""The pretrained torch models, built from pinned weights and local configurations with no other download."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
import transformers
from safetensors.torch import load_file
from tokenizers import Tokenizer

from stagefx.backgrounds.imaging.cropping import ImageSize, resize_image
from stagefx.core.arrays import FloatArray, ImageArray
from stagefx.core.errors import ErrorCode, StagefxError
from stagefx.core.progress import ProgressCallback
from stagefx.inference.model_store import fetch_model

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()

_DEVICE = torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
_HAS_BFLOAT16 = _DEVICE.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
_IMAGENET_MEAN, _IMAGENET_STD = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)
_IMAGENET_INPUT_SIZE = (224, 224)
_COCO_CLASS_COUNT = 91
_COCO_PERSON_LABEL = 1

_models_by_type: dict[object, Any] = {}


def load_shared_model[Model](
    model_type: Callable[[ProgressCallback], Model], progress: ProgressCallback
) -> Model:
    """Return the process's one instance of `model_type`, loading it on first use.

    Progress is reported to `progress`.
    """
    if model_type not in _models_by_type:
        _models_by_type[model_type] = model_type(progress)
    return _models_by_type[model_type]


def _load_pretrained(
    model_class: Any,
    config: Any,
    weights_name: str,
    progress: ProgressCallback,
    convert_key: Callable[[str], str] = str,
) -> Any:
    weights = {
        convert_key(key): tensor for key, tensor in load_file(fetch_model(weights_name, progress)).items()
    }
    model, loading_info = model_class.from_pretrained(
        None, config=config, state_dict=weights, output_loading_info=True
    )
    if loading_info["missing_keys"]:
        raise StagefxError(
            f"transformers {transformers.__version__} cannot load the model {weights_name}",
            code=ErrorCode.MISSING_DEPENDENCY,
            remedy="reinstall stagefx with its studio extra",
        )
    return model.to(_DEVICE).eval()


@contextmanager
def _enter_inference_mode() -> Iterator[None]:
    with torch.inference_mode(), torch.autocast("cpu", torch.bfloat16, enabled=_HAS_BFLOAT16):
        yield


def _preprocess_images(
    images: Sequence[ImageArray],
    size: ImageSize,
    mean: FloatArray | float = _IMAGENET_MEAN,
    std: FloatArray | float = _IMAGENET_STD,
) -> torch.Tensor:
    pixels = np.stack([resize_image(image, size) for image in images]).astype(np.float32)
    return torch.from_numpy((pixels / 255 - mean) / std).permute(0, 3, 1, 2).to(_DEVICE)


def _convert_to_numpy(tensor: torch.Tensor) -> FloatArray:
    return tensor.float().cpu().numpy()


class DinoEmbedder:
    """DINOv2 base, whose class token represents an image's appearance."""

    WEIGHTS_NAME = "photo_features"
    HEAD_COUNT = 12
    HEAD_DIMENSION = 64
    PATCH_SIDE_PX = 14
    PRETRAINING_SIDE_PX = 518
    GRID_SIDE = 16
    """The side of a square image in patches. Other shapes get about as many patches."""
    MAX_ASPECT_RATIO = 4

    def __init__(self, progress: ProgressCallback) -> None:
        config = transformers.Dinov2Config(
            hidden_size=self.HEAD_COUNT * self.HEAD_DIMENSION,
            num_attention_heads=self.HEAD_COUNT,
            image_size=self.PRETRAINING_SIDE_PX,
            patch_size=self.PATCH_SIDE_PX,
        )
        self._model = _load_pretrained(transformers.Dinov2Model, config, self.WEIGHTS_NAME, progress)

    def embed_images(self, images: Sequence[ImageArray]) -> FloatArray:
        """Return a row for each of `images`. Aspect ratios are kept, so there is a batch for each shape."""
        input_sizes = [self._compute_input_size(image) for image in images]
        embeddings = np.empty((len(images), self._model.config.hidden_size), np.float32)
        for batch_input_size in set(input_sizes):
            indexes = [index for index, size in enumerate(input_sizes) if size == batch_input_size]
            with _enter_inference_mode():
                batch = _preprocess_images([images[index] for index in indexes], batch_input_size)
                embeddings[indexes] = _convert_to_numpy(self._model(batch).last_hidden_state)[:, 0]
        return embeddings

    def _compute_input_size(self, image: ImageArray) -> ImageSize:
        aspect_ratio = np.clip(
            image.shape[1] / image.shape[0], 1 / self.MAX_ASPECT_RATIO, self.MAX_ASPECT_RATIO
        )
        scale = float(aspect_ratio**0.5)
        column_count, row_count = round(self.GRID_SIDE * scale), round(self.GRID_SIDE / scale)
        return column_count * self.PATCH_SIDE_PX, row_count * self.PATCH_SIDE_PX


class SmallDinoEmbedder(DinoEmbedder):
    """DINOv2 small at a low resolution, for prefiltering a large library."""

    WEIGHTS_NAME = "photo_glance"
    HEAD_COUNT = 6
    GRID_SIDE = 9


class SiglipEmbedder:
    """SigLIP's vision encoder, whose output represents an image's semantics."""

    INPUT_SIZE = (160, 160)
    """Half as many patches as in training, for half the cost. The model fails at smaller sizes."""

    def __init__(self, progress: ProgressCallback) -> None:
        config = transformers.SiglipVisionConfig()
        self._model = _load_pretrained(transformers.SiglipVisionModel, config, "photo_meaning", progress)

    def embed_images(self, images: Sequence[ImageArray]) -> FloatArray:
        """Return a row for each of `images`."""
        with _enter_inference_mode():
            batch = _preprocess_images(images, self.INPUT_SIZE, mean=0.5, std=0.5)
            return _convert_to_numpy(self._model(batch, interpolate_pos_encoding=True).pooler_output)


class SiglipTextEmbedder:
    """SigLIP's text encoder, whose output is comparable with that of `SiglipEmbedder`."""

    TOKEN_COUNT = 64
    """The model was trained on texts that are padded to this length with the end token."""
    END_TOKEN = "</s>"

    def __init__(self, progress: ProgressCallback) -> None:
        tokenizer_json = fetch_model("text_tokenizer", progress).read_text(encoding="utf-8")
        self._tokenizer = Tokenizer.from_str(tokenizer_json)
        self._tokenizer.enable_truncation(self.TOKEN_COUNT)
        end_token_id = self._tokenizer.token_to_id(self.END_TOKEN)
        self._tokenizer.enable_padding(length=self.TOKEN_COUNT, pad_id=end_token_id, pad_token=self.END_TOKEN)
        config = transformers.SiglipTextConfig()
        self._model = _load_pretrained(transformers.SiglipTextModel, config, "photo_meaning", progress)

    def embed_text(self, text: str) -> FloatArray:
        """Return the embedding of `text`."""
        token_ids = torch.tensor([self._tokenizer.encode(text).ids], device=_DEVICE)
        with _enter_inference_mode():
            return _convert_to_numpy(self._model(token_ids).pooler_output[0])


class ResNetEmbedder:
    """ResNet-50's pooled features, for the ranking method of Wen et al."""

    def __init__(self, progress: ProgressCallback) -> None:
        config = transformers.ResNetConfig()
        self._model = _load_pretrained(transformers.ResNetModel, config, "paper_features", progress)

    def embed_images(self, images: Sequence[ImageArray]) -> FloatArray:
        """Return a row for each of `images`."""
        with _enter_inference_mode():
            batch = _preprocess_images(images, _IMAGENET_INPUT_SIZE)
            return _convert_to_numpy(self._model(batch).pooler_output.flatten(1))


class DetrPersonDetector:
    """DETR with a ResNet-50 backbone, with COCO's classes reduced to person and other object."""

    MAX_SIDE_PX = 512
    MIN_SIDE_PX = 32

    def __init__(self, progress: ProgressCallback) -> None:
        backbone_config = transformers.ResNetConfig(out_features=["stage4"])
        config = transformers.DetrConfig(backbone_config=backbone_config, num_labels=_COCO_CLASS_COUNT)
        self._model = _load_pretrained(
            transformers.DetrForObjectDetection, config, "people_boxes", progress, _convert_timm_key
        )

    def detect_objects(self, image: ImageArray) -> FloatArray:
        """Return a row for each of DETR's queries on `image`.

        The columns are the normalised left, top, right and bottom, the probability of a person, and the
        probability of any other object.
        """
        height, width = image.shape[:2]
        scale = self.MAX_SIDE_PX / max(height, width)
        input_size = max(self.MIN_SIDE_PX, round(width * scale)), max(self.MIN_SIDE_PX, round(height * scale))
        with _enter_inference_mode():
            output = self._model(_preprocess_images([image], input_size))
        centers, sizes = np.hsplit(_convert_to_numpy(output.pred_boxes[0]), 2)
        probabilities = _convert_to_numpy(output.logits[0].float().softmax(-1))
        person_scores, no_object_scores = probabilities[:, _COCO_PERSON_LABEL], probabilities[:, -1]
        corners = centers - sizes / 2, centers + sizes / 2
        return np.column_stack([*corners, person_scores, 1 - person_scores - no_object_scores]).clip(0, 1)


def _convert_timm_key(key: str) -> str:
    """Return the transformers name of the backbone weight `key`, which has timm's naming.

    Loading it through timm would add torchvision as a dependency.
    """
    prefix, separator, suffix = key.partition("conv_encoder.model.")
    if not separator:
        return key
    suffix = suffix.replace("downsample.0", "shortcut.conv").replace("downsample.1", "shortcut.bn")
    *block_path, layer, parameter = suffix.split(".")
    layer_type = "convolution" if layer.startswith("conv") else "normalization"
    if not block_path:
        return f"{prefix}model.embedder.embedder.{layer_type}.{parameter}"
    branch = "shortcut" if "shortcut" in block_path else f"layer.{int(layer[-1]) - 1}"
    block = f"stages.{int(block_path[0][-1]) - 1}.layers.{block_path[1]}"
    return f"{prefix}model.encoder.{block}.{branch}.{layer_type}.{parameter}"


class SamSegmenter:
    """SAM 2, prompted with bounding boxes."""

    SIDE_PX = 512
    """Half of its training resolution: a quarter of the cost, and inpainting masks are dilated anyway."""

    def __init__(self, progress: ProgressCallback) -> None:
        config = transformers.Sam2Config(
            vision_config={"backbone_feature_sizes": [[self.SIDE_PX // stride] * 2 for stride in (4, 8, 16)]},
            prompt_encoder_config={"image_size": self.SIDE_PX},
        )
        self._model = _load_pretrained(transformers.Sam2Model, config, "people_masks", progress)

    def segment_boxes(self, image: ImageArray, boxes: FloatArray) -> FloatArray:
        """Return three candidate masks for each of the normalised `boxes` in `image`, as logit maps."""
        boxes_px = torch.tensor(boxes[None, :, :4] * self.SIDE_PX, dtype=torch.float32, device=_DEVICE)
        with _enter_inference_mode():
            output = self._model(_preprocess_images([image], (self.SIDE_PX,) * 2), input_boxes=boxes_px)
        return _convert_to_numpy(output.pred_masks[0])
