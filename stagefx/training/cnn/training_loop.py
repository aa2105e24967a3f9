"""The training loop, which can be interrupted at any time and resumes from its last complete epoch."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

from stagefx.core.progress import ProgressCallback, ignore_progress
from stagefx.storage.formats.model_metadata import EpochMetrics
from stagefx.training.cnn.augmentation import IGNORED_LABEL
from stagefx.training.cnn.batches import BatchSource
from stagefx.training.cnn.checkpoint import TrainingCheckpoint, compute_run_digest
from stagefx.training.cnn.config import TrainingConfig
from stagefx.training.cnn.dataset import PoseDataset
from stagefx.training.cnn.model import CropNetwork, NetworkOutput, compute_cell_centers, merge_mirrored_logits

_INFERENCE_BATCH_SIZE = 64
_SEED_STRIDE = 1_000_003
"""Larger than any epoch count, so that no two runs share an epoch's seed."""
_CELL_LOSS_WEIGHT = 0.5


@dataclass(frozen=True)
class FitResult:
    """The outcome of `fit_model`."""

    history: tuple[EpochMetrics, ...]
    resumed_epoch: int
    """The number of epochs that were restored from a checkpoint."""


def select_torch_device() -> torch.device:
    """Return the available accelerator, or else the CPU."""
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


def fit_model(
    model: CropNetwork,
    source: BatchSource,
    validation_set: PoseDataset,
    config: TrainingConfig,
    checkpoint_path: Path | None = None,
    progress: ProgressCallback = ignore_progress,
) -> FitResult:
    """Train `model` in place on the batches of `source`, and leave it on the CPU in evaluation mode.

    After each epoch, measure it on `validation_set` and save it to `checkpoint_path`, if there is one.
    `config` holds the hyperparameters. Progress is reported to `progress`.
    """
    device = select_torch_device()
    model.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimizer = torch.optim.AdamW(model.parameters(), weight_decay=config.weight_decay, fused=True)
    checkpoint = None
    if checkpoint_path:
        run_digest = compute_run_digest(asdict(config), source.dataset, model)
        checkpoint = TrainingCheckpoint(checkpoint_path, run_digest, model, optimizer)
    history = checkpoint.restore_state() if checkpoint else []
    resumed_epoch = len(history)
    validation_inputs = source.prepare_inputs(validation_set)
    validation_labels = torch.tensor(validation_set.get_labels())
    for epoch in range(resumed_epoch, config.epoch_count):
        progress(f"Training on {device.type.upper()}", epoch, config.epoch_count)
        training_metrics = _train_epoch(model, optimizer, source, config, epoch)
        validation_metrics = _compute_metrics(compute_logits(model, validation_inputs), validation_labels)
        history.append(EpochMetrics(*training_metrics.tolist(), *validation_metrics.tolist()))
        if checkpoint:
            checkpoint.save(history)
    model.to("cpu", memory_format=torch.contiguous_format).eval()  # type: ignore[call-overload]
    return FitResult(tuple(history), resumed_epoch)


def _train_epoch(
    model: CropNetwork,
    optimizer: torch.optim.Optimizer,
    source: BatchSource,
    config: TrainingConfig,
    epoch: int,
) -> Tensor:
    """Train `model` with `optimizer` for the epoch `epoch`, and return the mean loss and accuracy.

    `source` supplies the batches. `config` sets the seed and the learning rate schedule.
    """
    # Seeding each epoch makes a resumed run identical to an uninterrupted one.
    torch.manual_seed(config.seed * _SEED_STRIDE + epoch)
    model.train()
    device, metrics = next(model.parameters()).device, []
    for step in range(epoch * config.batches_per_epoch, (epoch + 1) * config.batches_per_epoch):
        run_fraction = (step + 1) / (config.epoch_count * config.batches_per_epoch)
        schedule = min(run_fraction / config.warm_up_fraction, (1 + math.cos(math.pi * run_fraction)) / 2)
        optimizer.param_groups[0]["lr"] = config.learning_rate * schedule
        inputs, labels, boxes = source.sample_batch(step)
        output, labels = _run_model(model, inputs), labels.to(device)
        class_loss = functional.cross_entropy(output.logits, labels, label_smoothing=config.label_smoothing)
        optimizer.zero_grad()
        (class_loss + _compute_box_loss(output, boxes.to(device))).backward()  # type: ignore[no-untyped-call]
        optimizer.step()
        logits, is_labeled = merge_mirrored_logits(output.logits.detach()), labels != IGNORED_LABEL
        metrics.append(_compute_metrics(logits[is_labeled], labels[is_labeled] % logits.shape[1]))
    return torch.stack(metrics).mean(0)


@torch.no_grad()
def compute_logits(model: CropNetwork, inputs: Sequence[Tensor]) -> Tensor:
    """Return each class's logit from `model`, in evaluation mode, for each row of `inputs`."""
    model.eval()
    batches = zip(*(torch.split(rows, _INFERENCE_BATCH_SIZE) for rows in inputs), strict=True)
    return merge_mirrored_logits(torch.cat([_run_model(model, batch).logits.cpu() for batch in batches]))


def _run_model(model: CropNetwork, inputs: Sequence[Tensor]) -> NetworkOutput:
    device = next(model.parameters()).device
    return model(*(rows.to(device, torch.float32, memory_format=torch.channels_last) for rows in inputs))


def _compute_box_loss(output: NetworkOutput, boxes: Tensor) -> Tensor:
    """Return the loss of the cells of `output` that are near the centre of each of `boxes`, unless NaN."""
    has_box, cell_count = boxes[:, 0].isfinite(), math.isqrt(output.cell_logits.shape[1])
    targets = boxes[has_box, :, None]
    offsets = (targets - compute_cell_centers(cell_count).to(boxes.device))[:, :2] * cell_count / 2
    weights = (-offsets.square().sum(1)).softmax(1)
    errors = (output.cell_boxes[has_box] - targets).abs().sum(1)
    cell_loss = functional.cross_entropy(output.cell_logits[has_box], weights)
    return _CELL_LOSS_WEIGHT * cell_loss + (weights * errors).sum(1).mean()


def _compute_metrics(logits: Tensor, labels: Tensor) -> Tensor:
    """Return the cross-entropy loss and the accuracy of `logits` for `labels`."""
    accuracy = (logits.argmax(1) == labels).float().mean()
    return torch.stack([functional.cross_entropy(logits, labels), accuracy])
