"""The source of training batches: views rendered for each batch, or cached features of a frozen backbone."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from stagefx.core.arrays import FloatArray
from stagefx.core.progress import ProgressCallback, ignore_progress
from stagefx.training.cnn.augmentation import ViewRenderer, ViewSettings
from stagefx.training.cnn.backbone import FrozenBackbone
from stagefx.training.cnn.config import TrainingConfig
from stagefx.training.cnn.dataset import PoseDataset

_MIN_DRAWS_PER_VIEW = 4
"""A short run caches fewer views, since computing one costs more than many training steps on it."""


class TrainingBatch(NamedTuple):
    """The inputs of a `CropNetwork`, with the labels and boxes of their `TrainingView`."""

    inputs: list[Tensor]
    labels: Tensor
    boxes: Tensor


class BatchSource:
    """Supplies augmented batches of `dataset`, with `settings` and `config`.

    With a `backbone`, the inputs are its features of a fixed set of views, computed once with `progress`.
    """

    def __init__(
        self,
        dataset: PoseDataset,
        settings: ViewSettings,
        config: TrainingConfig,
        backbone: FrozenBackbone | None = None,
        progress: ProgressCallback = ignore_progress,
    ) -> None:
        self.dataset, self.backbone = dataset, backbone
        self._size_px, self._config, self._progress = settings.size_px, config, progress
        self._renderer = ViewRenderer(dataset, settings)

    def sample_batch(self, step: int) -> TrainingBatch:
        """Return the batch of `step`, from 0. It depends on no earlier call, so a run can resume."""
        batch_size = self._config.batch_size
        if not self.backbone:
            return self._render_views(step * batch_size, batch_size)
        inputs, labels, boxes = self._cached_views
        rng = np.random.default_rng((self._config.seed, step))
        indexes = torch.from_numpy(rng.integers(len(labels), size=batch_size))
        return TrainingBatch([rows[indexes] for rows in inputs], labels[indexes], boxes[indexes])

    def prepare_inputs(self, dataset: PoseDataset) -> list[Tensor]:
        """Return the inputs for all samples of `dataset`, without augmentation."""
        return self._compute_inputs(
            lambda index: dataset.samples[index].extract_planes(self._size_px, dataset.part),
            len(dataset.samples),
        )

    @cached_property
    def _cached_views(self) -> TrainingBatch:
        config, (min_count, max_count) = self._config, self._config.cached_view_range
        view_count = max(
            min_count,
            config.cached_views_per_class * len(self.dataset.class_names),
            config.cached_views_per_sample * len(self.dataset.samples),
        )
        drawn_count = config.epoch_count * config.batches_per_epoch * config.batch_size
        return self._render_views(0, min(view_count, max_count, drawn_count // _MIN_DRAWS_PER_VIEW))

    def _render_views(self, first_index: int, count: int) -> TrainingBatch:
        labels, boxes = np.empty(count, np.int64), np.empty((count, 3), np.float32)

        def render_planes(row: int) -> FloatArray:
            planes, labels[row], boxes[row] = self._renderer.render_view(self._config.seed, first_index + row)
            return planes

        inputs = self._compute_inputs(render_planes, count)
        return TrainingBatch(inputs, torch.from_numpy(labels), torch.from_numpy(boxes))

    def _compute_inputs(self, get_planes: Callable[[int], FloatArray], count: int) -> list[Tensor]:
        if self.backbone:
            return list(
                map(torch.from_numpy, self.backbone.compute_features(get_planes, count, self._progress))
            )
        return [torch.from_numpy(np.stack([get_planes(index) for index in range(count)]))]
