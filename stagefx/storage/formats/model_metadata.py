"""The metadata in a trained CNN's ONNX file: its class names, input size and training history."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, Literal, NamedTuple, get_args

from stagefx.core.errors import ErrorCode, StagefxError
from stagefx.core.file_errors import create_read_error
from stagefx.core.format_version import check_format_version
from stagefx.core.normalized_rect import NormalizedRect
from stagefx.storage.output_files import OutputFileType

METADATA_KEY = "stagefx network"
METADATA_FORMAT_VERSION = 2
MAX_METADATA_BYTES = 16 * 2**20
CNN_FILE_TYPE = OutputFileType(
    "a CNN from `stagefx train`", lambda file: METADATA_KEY in _read_metadata_props(file), (".onnx",)
)
CHECKPOINT_FILE_TYPE = OutputFileType(
    "a training checkpoint", lambda file: b'"history of ' in file.read(2**16)
)

_METADATA_PROPS_FIELD_NUMBER = 14
_VARINT_WIRE_TYPE = 0
_LENGTH_DELIMITED_WIRE_TYPE = 2
_MAX_VARINT_BYTES = 10

PoolingMethod = Literal["stochastic", "max", "mean"]
CnnArchitecture = Literal["pretrained", "paper"]
CnnPart = Literal["body", "hand", "stage"]
"""What a CNN reads: a crop around each performer, a crop around each hand, or the whole stage area."""


class EpochMetrics(NamedTuple):
    """The losses and accuracies after one training epoch."""

    training_loss: float
    training_accuracy: float
    validation_loss: float
    validation_accuracy: float


class CropSettings(NamedTuple):
    """How a CNN of format version 2 obtains its input."""

    part: CnnPart
    architecture: CnnArchitecture
    searches_stage: bool
    """Whether it locates its subject in the stage area when nobody is detected."""


@dataclass(frozen=True)
class ModelMetadata:
    """The values needed to run a trained CNN, interpret its output and evaluate it."""

    class_names: tuple[str, ...]
    threshold: float
    """The confidence below which the prediction is unknown."""
    input_width_px: int
    input_height_px: int
    stage_rect: NormalizedRect
    """The region to which each training example was cropped."""
    pooling: PoolingMethod
    history: tuple[EpochMetrics, ...]
    fingerprints: tuple[str, ...]
    """A digest of each person, image and video in the training set, to detect overlap with a test set."""
    crops: CropSettings | None = None
    """None in format version 1, whose input is the letterboxed stage area in BGR."""

    @property
    def part(self) -> CnnPart:
        """What the CNN reads."""
        return self.crops.part if self.crops else "stage"


def encode_model_metadata(metadata: ModelMetadata) -> str:
    """Return `metadata` as the JSON stored under `METADATA_KEY`. The keys and array orders are the format."""
    stage_rect = metadata.stage_rect
    history = [
        [epoch.training_loss, epoch.training_accuracy, epoch.validation_loss, epoch.validation_accuracy]
        for epoch in metadata.history
    ]
    crop_keys = {}
    if crops := metadata.crops:
        crop_keys = {"part": crops.part, "architecture": crops.architecture, "search": crops.searches_stage}
    return json.dumps(
        {
            "version": METADATA_FORMAT_VERSION if crops else 1,
            "names": metadata.class_names,
            "threshold": metadata.threshold,
            "width": metadata.input_width_px,
            "height": metadata.input_height_px,
            "stage": [stage_rect.left, stage_rect.top, stage_rect.right, stage_rect.bottom],
            "pooling": metadata.pooling,
            "history": history,
            "fingerprints": metadata.fingerprints,
            **crop_keys,
        }
    )


def is_cnn_path(path: Path) -> bool:
    """Return whether `path` has the suffix of a trained CNN."""
    return path.suffix.lower() in CNN_FILE_TYPE.suffixes


def get_checkpoint_path(cnn_path: Path) -> Path:
    """Return the file that holds the state of an unfinished training run for `cnn_path`."""
    return cnn_path.with_name(f"{cnn_path.name}.checkpoint")


def read_model_metadata(path: Path) -> ModelMetadata:
    """Read the metadata of the ONNX file `path`, without loading its weights."""
    try:
        with path.open("rb") as file:
            document = json.loads(_read_metadata_props(file)[METADATA_KEY])
        version = check_format_version(document["version"], METADATA_FORMAT_VERSION, path)
        return ModelMetadata(
            class_names=tuple(map(str, document["names"])),
            threshold=float(document["threshold"]),
            input_width_px=int(document["width"]),
            input_height_px=int(document["height"]),
            stage_rect=NormalizedRect(*document["stage"]),
            pooling=document["pooling"],
            history=tuple(EpochMetrics(*epoch) for epoch in document["history"]),
            fingerprints=tuple(document["fingerprints"]),
            crops=_decode_crop_settings(document) if version > 1 else None,
        )
    except OSError as error:
        raise create_read_error(path, error) from error
    except (KeyError, IndexError, ValueError, TypeError, RecursionError) as error:
        raise StagefxError(
            f"{path} is damaged, or was not written by `stagefx train`",
            code=ErrorCode.FILE_DAMAGED,
            remedy="restore a backup, or train it again",
        ) from error


def _decode_crop_settings(document: Mapping[str, Any]) -> CropSettings:
    if document["part"] not in get_args(CnnPart):
        raise ValueError(f"the part {document['part']!r} is unknown")
    return CropSettings(document["part"], document["architecture"], bool(document["search"]))


def _read_metadata_props(file: BinaryIO) -> dict[str, str]:
    """Return `ModelProto.metadata_props` from `file`, seeking past the other top-level protobuf fields."""
    # Importing `onnx` takes 0.7 s of CPU and loads NumPy, at the start of every `check` and `run`.
    file_size = os.fstat(file.fileno()).st_size
    properties = {}
    while file.tell() < file_size:
        field_number, wire_type = divmod(_read_varint(file), 8)
        length = _read_varint(file)
        if wire_type == _VARINT_WIRE_TYPE and field_number:
            continue
        if wire_type != _LENGTH_DELIMITED_WIRE_TYPE or file.tell() + length > file_size:
            raise ValueError(f"field {field_number} has the wire type {wire_type} and the length {length}")
        if field_number == _METADATA_PROPS_FIELD_NUMBER and length <= MAX_METADATA_BYTES:
            key = _read_string_field(file)
            properties[key] = _read_string_field(file)
        else:
            file.seek(length, os.SEEK_CUR)
    return properties


def _read_string_field(file: BinaryIO) -> str:
    _read_varint(file)  # The field's tag.
    return file.read(min(_read_varint(file), MAX_METADATA_BYTES)).decode()


def _read_varint(file: BinaryIO) -> int:
    value = 0
    for byte_index in range(_MAX_VARINT_BYTES):
        byte = file.read(1)[0]
        value |= (byte & 0x7F) << 7 * byte_index
        if byte < 0x80:
            return value
    raise ValueError(f"the varint before offset {file.tell()} is longer than {_MAX_VARINT_BYTES} bytes")
