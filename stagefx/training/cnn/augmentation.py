"""Data augmentation: a random crop, background, lighting and sensor noise for each training view."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from stagefx.core.arrays import FloatArray, ImageArray
from stagefx.training.cnn.dataset import PoseDataset, TrainingSample
from stagefx.training.cnn.synthetic_backgrounds import render_random_background
from stagefx.vision.estimators.image_classifier import encode_box
from stagefx.vision.preprocessing.crops import RotatedCrop, extract_crop
from stagefx.vision.preprocessing.subject_crops import compute_stage_crop, extract_patch, preprocess_patch

IGNORED_LABEL = -100
"""The label of a view that trains only the box. It is the default `ignore_index` of torch's losses."""


@dataclass(frozen=True)
class AugmentationConfig:
    """Probabilities and ranges of the augmentations. Shifts are relative to the side of a crop."""

    negative_class_weight_range: tuple[float, float] = (1, 20)
    pose_classes_per_negative: float = 3
    """Negative samples weigh as one class for each this many poses, since they vary more than a pose."""
    empty_probability: float = 0.03
    """The view shows only a background, which makes it a negative."""
    splice_probability: float = 0.07
    """The view joins the halves of two poses, which makes it a negative."""
    misaligned_probability: float = 0.1
    """The view is misaligned with its subject, as after wrong joints, and trains the box."""
    stage_probability: float = 0.15
    """The view shows the whole stage area, and trains the box. It applies only if the CNN searches."""
    max_shift: float = 0.035
    max_log_scale: float = 0.08
    max_rotation_rad: float = 0.06
    max_hand_rotation_rad: float = 0.3
    upright_hand_probability: float = 0.1
    """A hand is cropped without its rotation, which is unknown when the hand model misses it."""
    max_misaligned_shift: float = 0.35
    max_misaligned_log_scale: float = 0.65
    max_stage_log_scale: float = 0.25
    max_stage_position: float = 0.4
    """The limit on the subject's offset from the centre of a view of the stage area."""
    min_negative_offset: float = 0.25
    """A view is a negative if its `RotatedCrop.measure_offset` from the subject exceeds this."""
    background_swap_probability: float = 0.75
    synthetic_background_count: int = 400
    own_background_probability: float = 0.35
    """The background is one of the dataset's own, if it has any."""
    background_scale_range: tuple[float, float] = (0.4, 1.2)
    max_projector_spill: float = 0.5
    """Front projection also lights the dancer: the background's maximum weight, in half of the views."""
    channel_mix_probability: float = 0.4
    channel_mix_sharpness: float = 3
    """The scale of the random logits from which the channel-mixing matrix is computed."""
    log_gain_range: tuple[float, float] = (-0.6, 0.25)
    max_log_channel_gain: float = 0.25
    downscale_probability: float = 0.25
    min_downscale_ratio: float = 0.3
    """The resolution of a distant subject, relative to the input's."""
    max_noise_std: float = 4
    gamma_range: tuple[float, float] = (0.75, 1.35)


_CONFIG = AugmentationConfig()
_NO_BOX = np.full(3, np.nan, np.float32)
_LEVELS = np.linspace(0, 1, 256)


class TrainingView(NamedTuple):
    """One input of the CNN, with its targets."""

    planes: FloatArray
    """As from `preprocess_patch`."""
    label: int
    """A flipped pose has a label of its own, as `merge_mirrored_logits` describes."""
    box: FloatArray
    """As from `encode_box`, or NaN if there is no subject."""


class _Layer(NamedTuple):
    """A patch and its opacity, which is 255 throughout if the patch keeps its own background."""

    patch: ImageArray
    alpha: ImageArray


@dataclass(frozen=True)
class ViewSettings:
    """The choices of a training run that affect its views."""

    size_px: int
    swap_backgrounds: bool
    searches_stage: bool
    sided_names: tuple[str, ...]
    """The poses that are never flipped."""


class ViewRenderer:
    """Renders class-balanced, augmented views of `dataset` with `settings`."""

    def __init__(self, dataset: PoseDataset, settings: ViewSettings) -> None:
        self._dataset, self._settings = dataset, settings
        self._labels, self._negative_label = np.array(dataset.get_labels()), len(dataset.class_names)
        weights = 1 / np.bincount(self._labels)[self._labels]
        weights[self._labels == self._negative_label] *= np.clip(
            self._negative_label / _CONFIG.pose_classes_per_negative, *_CONFIG.negative_class_weight_range
        )
        self._cumulative_weights = np.cumsum(weights) / weights.sum()
        rng, size_px = np.random.default_rng(0), settings.size_px
        self._synthetic_backgrounds = [
            render_random_background(rng, size_px // 2, size_px // 2)
            for _ in range(_CONFIG.synthetic_background_count)
        ]
        self._noise = rng.normal(0, 16, (2 * size_px, size_px, 3)).astype(np.int8)

    def render_view(self, *seed: int) -> TrainingView:
        """Return the view that `seed` identifies."""
        rng = np.random.default_rng(seed)
        sample, label = self._select_sample(rng)
        is_swapped = self._settings.swap_backgrounds and rng.random() < _CONFIG.background_swap_probability
        image = sample.decode_image()
        crop, is_aligned = self._sample_crop(rng, sample.crop, compute_stage_crop(image))
        layer, box = self._extract_layer(sample, image, crop, is_swapped), encode_box(crop, sample.crop)
        if not is_aligned:
            is_negative = sample.crop.measure_offset(crop) > _CONFIG.min_negative_offset
            label = self._negative_label if is_negative else IGNORED_LABEL
        elif rng.random() < _CONFIG.empty_probability:
            layer.alpha[:], label, box = 0, self._negative_label, _NO_BOX
        elif rng.random() < _CONFIG.splice_probability:
            label = self._splice_layer(rng, layer, label, is_swapped)
        patch = self._apply_camera_response(rng, self._composite_layer(rng, layer))
        if sample.source.pose not in self._settings.sided_names and rng.random() < 0.5:
            patch, box = cv2.flip(patch, 1), box * np.array([-1, 1, 1], np.float32)
            if 0 <= label < self._negative_label:
                label += self._negative_label + 1
        return TrainingView(preprocess_patch(patch, self._dataset.part), label, box)

    def _select_sample(self, rng: np.random.Generator) -> tuple[TrainingSample, int]:
        index = int(self._cumulative_weights[:-1].searchsorted(rng.random()))
        return self._dataset.samples[index], int(self._labels[index])

    def _sample_crop(
        self, rng: np.random.Generator, subject: RotatedCrop, stage: RotatedCrop
    ) -> tuple[RotatedCrop, bool]:
        """Return a crop from `rng` that contains `subject` in `stage`, and whether it is aligned with it."""
        part, choice = self._dataset.part, rng.random()
        if part != "stage" and choice < _CONFIG.misaligned_probability:
            max_shift, max_log_scale = _CONFIG.max_misaligned_shift, _CONFIG.max_misaligned_log_scale
            return _jitter_crop(rng, subject, max_shift, max_log_scale, _CONFIG.max_rotation_rad), False
        if part != "stage" and self._settings.searches_stage and choice > 1 - _CONFIG.stage_probability:
            centered = RotatedCrop(subject.x, subject.y, stage.side_px)
            return _jitter_crop(
                rng, centered, _CONFIG.max_stage_position, _CONFIG.max_stage_log_scale, 0
            ), False
        if part == "hand" and rng.random() < _CONFIG.upright_hand_probability:
            subject = subject._replace(rotation_rad=0)
        max_rotation_rad = _CONFIG.max_hand_rotation_rad if part == "hand" else _CONFIG.max_rotation_rad
        return _jitter_crop(rng, subject, _CONFIG.max_shift, _CONFIG.max_log_scale, max_rotation_rad), True

    def _extract_layer(
        self, sample: TrainingSample, image: ImageArray, crop: RotatedCrop, is_swapped: bool
    ) -> _Layer:
        """Return `crop` of `image` of `sample`, with a transparent background if `is_swapped`."""
        patch = extract_patch(image, crop, self._settings.size_px)
        if is_swapped and (mask := sample.decode_mask()) is not None:
            return _Layer(patch, extract_patch(mask, crop, len(patch)))
        return _Layer(patch, np.full(patch.shape[:2], 255, np.uint8))

    def _splice_layer(self, rng: np.random.Generator, layer: _Layer, label: int, is_swapped: bool) -> int:
        """Replace half of `layer`, which shows `label`, with that of another class; return the new label."""
        other, other_label = self._select_sample(rng)
        if other_label == label:
            return label
        other_layer = self._extract_layer(other, other.decode_image(), other.crop, is_swapped)
        for target, source in zip(layer, other_layer, strict=True):
            target[:, : len(target) // 2] = source[:, : len(target) // 2]
        return self._negative_label

    def _composite_layer(self, rng: np.random.Generator, layer: _Layer) -> ImageArray:
        """Return `layer`, relit, over a background from `rng`."""
        foreground = _jitter_colors(rng, layer.patch)
        if layer.alpha.min() == 255:
            return foreground
        background = self._sample_background(rng)
        if (spill := rng.uniform(-1, 1) * _CONFIG.max_projector_spill) > 0:
            lit = cv2.multiply(foreground, background, scale=1 / 255)
            foreground = cv2.addWeighted(foreground, 1 - spill, lit, spill, 0)
        opacity = layer.alpha / np.float32(255)
        return cv2.blendLinear(foreground, background, opacity, 1 - opacity)

    def _sample_background(self, rng: np.random.Generator) -> ImageArray:
        is_own = self._dataset.backgrounds and rng.random() < _CONFIG.own_background_probability
        images = self._dataset.backgrounds if is_own else self._synthetic_backgrounds
        image = images[rng.integers(len(images))]
        x, y = rng.random(2) * image.shape[1::-1]
        crop = RotatedCrop(x, y, rng.uniform(*_CONFIG.background_scale_range) * max(image.shape[:2]))
        return _jitter_colors(rng, extract_crop(image, crop, self._settings.size_px, cv2.BORDER_REFLECT))

    def _apply_camera_response(self, rng: np.random.Generator, patch: ImageArray) -> ImageArray:
        """Return `patch` with a resolution, sensor noise and gamma from `rng`."""
        size_px = len(patch)
        if rng.random() < _CONFIG.downscale_probability:
            ratio = rng.uniform(_CONFIG.min_downscale_ratio, 1)
            patch = cv2.resize(cv2.resize(patch, None, fx=ratio, fy=ratio), (size_px, size_px))
        noise = self._noise[rng.integers(size_px) :][:size_px]
        noise_weight = rng.uniform(0, _CONFIG.max_noise_std) / 16
        noisy = cv2.addWeighted(patch, 1, noise, noise_weight, 0, dtype=cv2.CV_8U)
        return cv2.LUT(noisy, np.rint(255 * _LEVELS ** rng.uniform(*_CONFIG.gamma_range)).astype(np.uint8))


def _jitter_crop(
    rng: np.random.Generator,
    crop: RotatedCrop,
    max_shift: float,
    max_log_scale: float,
    max_rotation_rad: float,
) -> RotatedCrop:
    """Return `crop` with changes from `rng` of up to `max_shift`, `max_log_scale` and `max_rotation_rad`."""
    dx, dy, log_scale, rotation = rng.uniform(-1, 1, 4).tolist()
    side_px = crop.side_px * math.exp(max_log_scale * log_scale)
    x, y = crop.x + dx * max_shift * side_px, crop.y + dy * max_shift * side_px
    return RotatedCrop(x, y, side_px, crop.rotation_rad + max_rotation_rad * rotation)


def _jitter_colors(rng: np.random.Generator, image: ImageArray) -> ImageArray:
    mix = np.eye(3)
    if rng.random() < _CONFIG.channel_mix_probability:
        mix = np.exp(_CONFIG.channel_mix_sharpness * rng.uniform(-1, 1, (3, 3)))
        mix /= mix.sum(1, keepdims=True)
    log_gains = rng.uniform(*_CONFIG.log_gain_range) + _CONFIG.max_log_channel_gain * rng.uniform(
        -1, 1, (3, 1)
    )
    return cv2.transform(image, mix * np.exp(log_gains))
