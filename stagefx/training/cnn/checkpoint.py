"""The state of an unfinished training run, stored as safetensors so that loading it needs no pickle."""

import hashlib
import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import safetensors.torch
import torch
from safetensors import SafetensorError
from torch import Tensor, nn

from stagefx.storage.atomic_write import write_atomically
from stagefx.storage.backups import create_backup, list_backups
from stagefx.storage.formats.model_metadata import METADATA_FORMAT_VERSION, EpochMetrics
from stagefx.training.cnn.dataset import PoseDataset

_HISTORY_KEY_PREFIX = "history of "
"""`CHECKPOINT_FILE_TYPE` identifies a checkpoint by this text."""


def compute_run_digest(settings: Mapping[str, object], dataset: PoseDataset, model: nn.Module) -> str:
    """Return a digest of the JSON values `settings`, the content of `dataset` and the shape of `model`."""
    description = {
        "version": METADATA_FORMAT_VERSION,
        "settings": settings,
        "tensor_shapes": {name: list(tensor.shape) for name, tensor in model.state_dict().items()},
        "part": dataset.part,
        "labels": dataset.get_labels(),
    }
    digest = hashlib.sha256(json.dumps(description, sort_keys=True).encode())
    for image in dataset.backgrounds:
        digest.update(image.tobytes())
    for sample in dataset.samples:
        digest.update(sample.jpeg + (sample.mask_png or b""))
    return digest.hexdigest()


class TrainingCheckpoint:
    """Saves and restores the model and optimizer of the one run that `run_digest` names."""

    def __init__(
        self,
        path: Path,
        run_digest: str,
        model: nn.Module,
        optimizer: torch.optim.Optimizer,
    ) -> None:
        self._path = path
        self._history_key = _HISTORY_KEY_PREFIX + run_digest
        self._model = model
        self._optimizer = optimizer

    def save(self, history: list[EpochMetrics]) -> None:
        """Write the current state, with the metrics `history` of the completed epochs."""
        tensors = {self._history_key: torch.tensor(history)}
        tensors |= self._model.state_dict()
        for parameter_index, state in self._optimizer.state_dict()["state"].items():
            tensors |= {f"{parameter_index}:{name}": tensor for name, tensor in state.items()}
        cpu_tensors = {name: tensor.cpu().contiguous() for name, tensor in tensors.items()}
        write_atomically(self._path, safetensors.torch.save(cpu_tensors))

    def restore_state(self) -> list[EpochMetrics]:
        """Load this run's state from the checkpoint or a backup of it, and return the completed epochs.

        Another run's checkpoint is backed up first, so that a mistyped option cannot discard its epochs.
        """
        tensors = self._read_tensors(self._path)
        if not tensors:
            tensors = next(filter(None, map(self._read_tensors, list_backups(self._path).values())), {})
            create_backup(self._path)
        if not tensors:
            return []
        self._model.load_state_dict({name: tensors[name] for name in self._model.state_dict()})
        optimizer_state = self._optimizer.state_dict()
        for index, parameter in enumerate(self._model.parameters()):
            # The fused optimizer requires its moments to have the parameter's memory layout.
            moments = {
                name: torch.empty_like(parameter).copy_(tensors[f"{index}:{name}"])
                for name in ("exp_avg", "exp_avg_sq")
            }
            optimizer_state["state"][index] = {"step": tensors[f"{index}:step"], **moments}
        self._optimizer.load_state_dict(optimizer_state)
        return [EpochMetrics(*row) for row in tensors[self._history_key].tolist()]

    def _read_tensors(self, path: Path) -> dict[str, Tensor]:
        """Return the tensors in `path`, or an empty dict if it is unreadable or belongs to another run."""
        with suppress(OSError, SafetensorError):
            tensors = safetensors.torch.load(path.read_bytes())
            if self._history_key in tensors:
                return tensors
        return {}
