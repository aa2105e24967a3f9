"""The trained networks: the CNN of Kishore et al., and the head that follows a frozen backbone."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple, override

import torch
from torch import Tensor, nn
from torch.nn import functional

from stagefx.storage.formats.model_metadata import PoolingMethod

_KERNEL_SIZES = (5, 3, 4, 7)
_CHANNEL_COUNTS = (24, 48, 64, 96)
_STRIDES = (2, 1, 2, 1)
_DENSE_UNIT_COUNT = 256
_HEAD_CHANNEL_COUNT = 48
_BOX_CHANNEL_COUNT = 16
_BOX_OUTPUT_SCALE = 0.5
_DROPOUT_PROBABILITY = 0.2
_POOLING_EPSILON = 1e-6
_VARIANCE_EPSILON = 1e-4
_pool_max = partial(functional.max_pool2d, kernel_size=2, ceil_mode=True)
_pool_mean = partial(functional.avg_pool2d, kernel_size=2, ceil_mode=True)


class PoolingLayer(nn.Module):
    """Max, mean or stochastic pooling over 2 by 2 windows."""

    def __init__(self, method: PoolingMethod) -> None:
        super().__init__()
        self.method = method

    @override
    def forward(self, feature_maps: Tensor) -> Tensor:
        if self.method == "max":
            return _pool_max(feature_maps)
        if self.method == "mean":
            return _pool_mean(feature_maps)
        if not self.training:
            return _pool_mean(feature_maps * feature_maps) / (_pool_mean(feature_maps) + _POOLING_EPSILON)
        # Dividing by exponential noise makes each activation the maximum in proportion to its value.
        with torch.no_grad():
            _, indexes = _pool_max(feature_maps / -torch.rand_like(feature_maps).log(), return_indices=True)
        return feature_maps.flatten(2).gather(2, indexes.flatten(2)).view_as(indexes)


def standardize_channels(images: Tensor) -> Tensor:
    """Return `images` with zero mean and unit variance in each channel, to offset dim or tinted light."""
    centered = images - images.mean((2, 3), keepdim=True)
    return centered / (centered.square().mean((2, 3), keepdim=True) + _VARIANCE_EPSILON).sqrt()


class NetworkOutput(NamedTuple):
    """The output of a `CropNetwork` for a batch."""

    logits: Tensor
    """One for each pose and one for no pose, and then the same for mirror images."""
    cell_logits: Tensor
    """For each cell of a grid over the crop, the evidence that the subject's centre is in it."""
    cell_boxes: Tensor
    """For each cell, its estimate of the subject's box, as from `encode_box`."""
    feature_maps: Sequence[Tensor]


def merge_mirrored_logits(logits: Tensor) -> Tensor:
    """Return one logit for each class from `logits`, whose second half is for the classes' mirror images.

    A pose and its mirror image share few features, so one output for both is learned far less accurately.
    """
    return torch.unflatten(logits, 1, (2, -1)).logsumexp(1)


class BoxHead(nn.Module):
    """Locates the subject in a feature map with `channel_count` channels that is `cell_count` cells wide."""

    cell_centers: Tensor

    def __init__(self, channel_count: int, cell_count: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            _create_convolution(channel_count, _BOX_CHANNEL_COUNT, 3), nn.Conv2d(_BOX_CHANNEL_COUNT, 4, 1)
        )
        self.register_buffer("cell_centers", compute_cell_centers(cell_count), persistent=False)

    @override
    def forward(self, feature_maps: Tensor) -> tuple[Tensor, Tensor]:
        outputs = self.layers(feature_maps).flatten(2)
        return outputs[:, 0], outputs[:, 1:] * _BOX_OUTPUT_SCALE + self.cell_centers


def compute_cell_centers(cell_count: int) -> Tensor:
    """Return rows of x, y and 0 for a grid `cell_count` cells wide, in coordinates that run from -1 to 1."""
    positions = (2 * torch.arange(cell_count) + 1) / cell_count - 1
    y, x = torch.meshgrid(positions, positions, indexing="ij")
    return torch.stack([x, y, torch.zeros_like(x)]).flatten(1)


class CropNetwork(nn.Module):
    """A network that takes one or more batched tensors, and returns a `NetworkOutput`."""


class PoseCnn(CropNetwork):
    """The network of Kishore et al. for images `size_px` wide, a multiple of 16, with a `BoxHead` added."""

    def __init__(self, class_count: int, size_px: int, pooling: PoolingMethod) -> None:
        super().__init__()
        self.convolutions = nn.ModuleList(
            map(
                _create_convolution,
                (3, *_CHANNEL_COUNTS[:-1]),
                _CHANNEL_COUNTS,
                _KERNEL_SIZES,
                _STRIDES,
                strict=True,
            )
        )
        self.pool = PoolingLayer(pooling)
        cell_count = size_px // 8
        self.classifier = _create_dense_layers(_CHANNEL_COUNTS[-1] * (cell_count // 2) ** 2, class_count)
        self.box_head = BoxHead(_CHANNEL_COUNTS[-1], cell_count)

    @override
    def forward(self, images: Tensor) -> NetworkOutput:
        first = self.convolutions[0](standardize_channels(images))
        second = self.convolutions[1](first)
        third = self.convolutions[2](self.pool(second))
        fourth = self.convolutions[3](third)
        cell_logits, cell_boxes = self.box_head(fourth)
        logits = self.classifier(self.pool(fourth).flatten(1))
        return NetworkOutput(logits, cell_logits, cell_boxes, [first, second, third, fourth])


class FeatureHead(CropNetwork):
    """The trained layers after a `FrozenBackbone` whose outputs have `shapes`.

    The second feature map is half as wide as the first. Any further one is a pooled vector.
    """

    def __init__(self, class_count: int, shapes: Sequence[tuple[int, ...]]) -> None:
        super().__init__()
        (fine_channel_count, cell_count, _), (coarse_channel_count, *_), *vector_shapes = shapes
        self.fine = _create_convolution(fine_channel_count, _HEAD_CHANNEL_COUNT, 1)
        self.coarse = _create_convolution(coarse_channel_count, _HEAD_CHANNEL_COUNT, 1)
        self.vector_norms = nn.ModuleList(nn.BatchNorm2d(shape[0]) for shape in vector_shapes)
        input_count = 2 * _HEAD_CHANNEL_COUNT * (cell_count // 2) ** 2 + sum(
            shape[0] for shape in vector_shapes
        )
        self.classifier = _create_dense_layers(input_count, class_count)
        self.box_head = BoxHead(_HEAD_CHANNEL_COUNT, cell_count)

    @override
    def forward(self, fine_maps: Tensor, coarse_maps: Tensor, *vectors: Tensor) -> NetworkOutput:
        fine, coarse = self.fine(fine_maps), self.coarse(coarse_maps)
        normalized_vectors = [norm(vector) for norm, vector in zip(self.vector_norms, vectors, strict=True)]
        features = [maps.flatten(1) for maps in (_pool_mean(fine), coarse, *normalized_vectors)]
        cell_logits, cell_boxes = self.box_head(fine + functional.interpolate(coarse, scale_factor=2))
        return NetworkOutput(self.classifier(torch.cat(features, 1)), cell_logits, cell_boxes, [fine, coarse])


def _create_convolution(in_channels: int, out_channels: int, kernel_size: int, stride: int = 1) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(in_channels, out_channels, kernel_size, stride, (kernel_size - 1) // 2, bias=False),
        nn.BatchNorm2d(out_channels),
        nn.ReLU(),
    )


def _create_dense_layers(input_count: int, class_count: int) -> nn.Module:
    return nn.Sequential(
        nn.Dropout(_DROPOUT_PROBABILITY),
        nn.Linear(input_count, _DENSE_UNIT_COUNT, bias=False),
        nn.BatchNorm1d(_DENSE_UNIT_COUNT),
        nn.ReLU(),
        nn.Linear(_DENSE_UNIT_COUNT, 2 * class_count),
    )
