"""The choices that precede a training run: input size, sided poses, stage search and the network itself."""

from dataclasses import dataclass
from itertools import compress

import numpy as np
import torch
from scipy.spatial.distance import cdist

from stagefx.core.arrays import FloatArray
from stagefx.core.progress import ProgressCallback, ignore_progress
from stagefx.storage.formats.pose_file import NO_POSE_LABEL
from stagefx.training.cnn.augmentation import ViewSettings
from stagefx.training.cnn.backbone import BACKBONE_SPECS, FrozenBackbone
from stagefx.training.cnn.batches import BatchSource
from stagefx.training.cnn.config import TrainingConfig
from stagefx.training.cnn.dataset import PoseDataset
from stagefx.training.cnn.model import CropNetwork, FeatureHead, PoseCnn


@dataclass(frozen=True)
class PreparationConfig:
    """The tuning values of `create_view_settings`."""

    paper_size_px: int = 64
    paper_stage_size_px: int = 96
    min_pretrained_size_px: int = 96
    min_undetected_fraction: float = 0.02
    """By default, a CNN searches the stage if this fraction of its examples shows no detectable body."""
    mirror_size_px: int = 128
    """The input width at which poses are compared with each other's mirror images."""
    mirror_samples_per_class: int = 6
    max_mirror_distance_ratio: float = 0.7
    """The largest distance from a pose's mirror image to another pose, relative to that between the two."""


_CONFIG = PreparationConfig()
_PAPER_SIZE_STEP_PX, _BACKBONE_SIZE_STEP_PX = 16, 32


def create_view_settings(dataset: PoseDataset, config: TrainingConfig) -> ViewSettings:
    """Return the settings for training on `dataset`, with the defaults of `config` resolved."""
    if config.architecture == "paper":
        default_size_px = _CONFIG.paper_stage_size_px if dataset.part == "stage" else _CONFIG.paper_size_px
        size_px, step_px = config.size_px or default_size_px, _PAPER_SIZE_STEP_PX
    else:
        size_px = config.size_px or BACKBONE_SPECS[dataset.part].default_size_px
        size_px, step_px = max(size_px, _CONFIG.min_pretrained_size_px), _BACKBONE_SIZE_STEP_PX
    searches_stage = config.searches_stage
    if searches_stage is None:
        # A camera may show a hand alone. For a body, a search would also accept a projected person.
        is_undetected = dataset.measure_undetected_fraction() >= _CONFIG.min_undetected_fraction
        searches_stage = dataset.part == "hand" or is_undetected
    return ViewSettings(
        round(size_px / step_px) * step_px,
        config.swap_backgrounds,
        searches_stage or dataset.part == "stage",
        (*dataset.class_names, NO_POSE_LABEL) if config.is_sided else find_mirror_pair_names(dataset),
    )


def prepare_training(
    dataset: PoseDataset,
    settings: ViewSettings,
    config: TrainingConfig,
    progress: ProgressCallback = ignore_progress,
) -> tuple[CropNetwork, BatchSource]:
    """Return the untrained network of `config`, and batches of `dataset` with `settings` and `progress`."""
    torch.manual_seed(config.seed)
    class_count = len(dataset.class_names) + 1
    if config.architecture == "paper":
        return PoseCnn(class_count, settings.size_px, config.pooling), BatchSource(dataset, settings, config)
    backbone = FrozenBackbone(dataset.part, settings.size_px)
    model = FeatureHead(class_count, backbone.output_shapes)
    return model, BatchSource(dataset, settings, config, backbone, progress)


def find_mirror_pair_names(dataset: PoseDataset) -> tuple[str, ...]:
    """Return the poses of `dataset` that are the mirror image of another, by their mean backbone features."""
    backbone = FrozenBackbone(dataset.part, _CONFIG.mirror_size_px)

    def compute_class_means(name: str) -> FloatArray:
        samples = [sample for sample in dataset.samples if sample.source.pose == name]
        samples = samples[:: len(samples) // _CONFIG.mirror_samples_per_class or 1]
        images = [sample.extract_planes(_CONFIG.mirror_size_px, dataset.part) for sample in samples]
        return np.array(
            [
                np.mean(
                    [backbone.run_model(planes[..., ::step].copy())[1].ravel() for planes in images], axis=0
                )
                for step in (1, -1)
            ]
        )

    names = sorted({sample.source.pose for sample in dataset.samples} - {NO_POSE_LABEL})
    means, mirrored_means = np.stack([compute_class_means(name) for name in names], axis=1)
    mirror_distances = cdist(mirrored_means, means)
    is_nearest = mirror_distances == mirror_distances.min(1, keepdims=True)
    is_pair = is_nearest & (mirror_distances < _CONFIG.max_mirror_distance_ratio * cdist(means, means))
    return tuple(compress(names, (is_pair & is_pair.T).any(1)))
